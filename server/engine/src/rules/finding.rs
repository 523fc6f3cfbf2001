//! What a rule's check returns.

use crate::predict::PredictedChange;
use crate::report::{Effect, Path, Severity};

/// A finding before it is masked. Its prose quotes the plan only through `code` and `label`.
pub(crate) struct RawFinding {
    /// The index of the subject that causes it.
    pub change: Option<usize>,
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

impl RawFinding {
    /// The first sentence of `message` says what happens, and stands alone as a headline.
    pub fn new(change: &PredictedChange, message: impl Into<String>, remedy: impl Into<String>) -> Self {
        RawFinding {
            change: Some(change.index),
            address: Some(change.resource.address.clone()),
            ..RawFinding::general(message, remedy)
        }
    }

    /// About the plan or its code, not one change.
    pub fn general(message: impl Into<String>, remedy: impl Into<String>) -> Self {
        RawFinding {
            change: None,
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
        RawFinding { path, ..self }
    }

    pub fn severity(self, severity: Severity) -> Self {
        RawFinding { severity: Some(severity), ..self }
    }

    pub fn snippet(self, snippet: String) -> Self {
        RawFinding { snippet: Some(snippet), ..self }
    }

    pub fn naming(mut self, names: impl IntoIterator<Item = String>) -> Self {
        self.names.extend(names);
        self
    }

    /// For a finding that relates `cause` to other objects: a deleted one may have been in another cluster.
    pub fn if_same_cluster(mut self, cause: &PredictedChange) -> Self {
        if cause.resource.cluster.is_uncertain {
            self.message.push_str(" The plan does not say which cluster it was in, so this may not happen.");
            self.severity = Some(self.severity.unwrap_or(Severity::Warning).min(Severity::Warning));
        }
        self
    }

    /// The apply ends in an error for this change.
    pub fn fails(self, reaches_cluster: bool) -> Self {
        RawFinding { outcome: Some((Effect::Fails, reaches_cluster)), ..self }
    }

    /// The change has another effect than the plan suggests.
    pub fn ends_as(self, effect: Effect) -> Self {
        RawFinding { outcome: Some((effect, effect != Effect::None)), ..self }
    }
}
