//! What a rule is given, and what it hands back.

use std::cell::OnceCell;

use crate::graph::Graph;
use crate::objects::Subject;
use crate::plan::{Operation, Plan};
use crate::report::{Effect, Path, Severity};
use crate::secrets::Hunter;

pub(crate) struct Context<'a> {
    pub plan: &'a Plan,
    /// Every object of the plan, changed or not.
    pub subjects: &'a [Subject],
    pub hunter: &'a Hunter,
    pub(super) graph: OnceCell<Graph<'a>>,
}

impl<'a> Context<'a> {
    pub fn graph(&self) -> &Graph<'a> {
        self.graph.get_or_init(|| Graph::new(self.subjects))
    }

    /// The changed objects whose change the cluster sees, or would if it did not fail.
    pub fn effective(&self) -> impl Iterator<Item = &'a Subject> + use<'a> {
        self.changed().filter(|subject| subject.effect != Effect::None)
    }

    /// The objects that the apply acts on.
    pub fn changed(&self) -> impl Iterator<Item = &'a Subject> + use<'a> {
        let is_acted_on =
            |subject: &&Subject| !matches!(subject.operation, Operation::Keep | Operation::Forget | Operation::Read);
        self.subjects.iter().filter(is_acted_on).filter(|subject| subject.resource.deferred.is_none())
    }
}

/// A finding before it is masked. Its prose quotes the plan only through `code` and `label`.
pub(crate) struct Draft {
    /// The index of the subject that causes it.
    pub subject: Option<usize>,
    pub address: Option<String>,
    /// The rule's own unless set.
    pub severity: Option<Severity>,
    pub path: Path,
    pub message: String,
    pub remedy: String,
    pub snippet: Option<String>,
    /// The other objects that it names, and whatever else tells it from the rule's other findings.
    pub names: Vec<String>,
    /// The effect that the change really has, and whether it reaches the cluster.
    pub outcome: Option<(Effect, bool)>,
}

impl Draft {
    /// The first sentence of `message` says what happens, and stands alone as a headline.
    pub fn new(subject: &Subject, message: impl Into<String>, remedy: impl Into<String>) -> Self {
        Draft {
            subject: Some(subject.index),
            address: Some(subject.resource.address.clone()),
            ..Draft::general(message, remedy)
        }
    }

    /// About the plan or its code, not one change.
    pub fn general(message: impl Into<String>, remedy: impl Into<String>) -> Self {
        Draft {
            subject: None,
            address: None,
            severity: None,
            path: Path::default(),
            message: message.into(),
            remedy: remedy.into(),
            snippet: None,
            names: Vec::new(),
            outcome: None,
        }
    }

    pub fn at(self, path: Path) -> Self {
        Draft { path, ..self }
    }

    pub fn severity(self, severity: Severity) -> Self {
        Draft { severity: Some(severity), ..self }
    }

    pub fn snippet(self, snippet: String) -> Self {
        Draft { snippet: Some(snippet), ..self }
    }

    pub fn naming(mut self, names: impl IntoIterator<Item = String>) -> Self {
        self.names.extend(names);
        self
    }

    /// For a finding that relates `cause` to other objects: a deleted one may have been in another cluster.
    pub fn if_same_cluster(mut self, cause: &Subject) -> Self {
        if cause.resource.cluster.is_uncertain {
            self.message.push_str(" The plan does not say which cluster it was in, so this may not happen.");
            self.severity = Some(self.severity.unwrap_or(Severity::Warning).min(Severity::Warning));
        }
        self
    }

    /// The apply ends in an error for this change.
    pub fn fails(self, reaches_cluster: bool) -> Self {
        Draft { outcome: Some((Effect::Fails, reaches_cluster)), ..self }
    }

    /// The change has another effect than the plan suggests.
    pub fn ends_as(self, effect: Effect) -> Self {
        Draft { outcome: Some((effect, effect != Effect::None)), ..self }
    }
}
