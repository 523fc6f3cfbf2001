//! What a rule's check returns: a finding that has no id yet, and whose secrets are not masked yet.

use crate::predict::PredictedChange;
use crate::report::{Basis, Effect, Path, Severity};

/// A finding before it is masked. Its prose quotes the plan only through `code` and `label`.
pub(crate) struct RawFinding {
    /// The index of the change that causes the finding.
    pub change: Option<usize>,
    pub address: Option<String>,
    /// `None` means the rule's severity.
    pub severity: Option<Severity>,
    pub path: Path,
    pub message: String,
    pub remedy: String,
    pub snippet: Option<String>,
    /// The other objects that the finding names, and whatever else distinguishes it from the rule's other findings.
    /// These strings are hashed into the id, so rewording one invalidates stored acknowledgements.
    pub names: Vec<String>,
    /// The effect that the change really has, and whether it reaches the cluster.
    pub outcome: Option<(Effect, bool)>,
    pub rests_on: Option<Basis>,
    /// `policy/NAME`, in place of the rule's id.
    pub own_rule: Option<String>,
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

    /// A finding about the plan or its code, rather than about one change.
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
            rests_on: None,
            own_rule: None,
        }
    }

    pub fn at(self, path: Path) -> Self {
        RawFinding { path, ..self }
    }

    pub fn severity(self, severity: Severity) -> Self {
        RawFinding { severity: Some(severity), ..self }
    }

    pub fn resting_on(self, rests_on: Option<Basis>) -> Self {
        RawFinding { rests_on, ..self }
    }

    pub fn snippet(self, snippet: String) -> Self {
        RawFinding { snippet: Some(snippet), ..self }
    }

    /// Adds to [`RawFinding::names`], and so changes the finding's id.
    pub fn naming(mut self, names: impl IntoIterator<Item = String>) -> Self {
        self.names.extend(names);
        self
    }

    /// Adds a caveat and lowers the severity if the plan does not say which cluster `cause` was in.
    pub fn if_same_cluster(mut self, cause: &PredictedChange) -> Self {
        if cause.may_be_in_any_cluster {
            self.message.push_str(
                " This may not happen, because the plan does not say which cluster the changed object was in.",
            );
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
