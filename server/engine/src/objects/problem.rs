//! One reason why a change does not go as planned.

use std::fmt::Display;

use crate::kube::KNOWN_VERSION;
use crate::report::Path;

#[derive(Debug, Clone, PartialEq)]
pub struct Problem {
    pub kind: ProblemKind,
    pub path: Path,
    /// Follows the path in a sentence.
    pub description: String,
    /// A sentence.
    pub fix: String,
    /// `None` where it is certain from known values.
    pub doubt: Option<Doubt>,
    /// The first minor version of Kubernetes of which it is true.
    pub since: Option<u32>,
    /// The last minor version of which it is true.
    pub until: Option<u32>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ProblemKind {
    Invalid,
    /// Invalid for what it leaves out, which a patch may.
    Missing,
    Immutable,
    /// The server drops the field, or, where `is_refused`, the whole request.
    UnknownField {
        is_refused: bool,
    },
    /// Another field manager owns the field.
    Conflict,
    /// `kubernetes_manifest` plans another `object` once it knows a value, and Terraform stops before the request.
    Replanned,
    /// The server stores something else than `kubernetes_manifest` planned.
    Inconsistent,
    /// The apply succeeds, and leaves the field as it was.
    Ignored,
    /// The apply succeeds, and removes what the code keeps.
    Lost,
    /// Helm's last operation on the release did not succeed.
    Unfinished,
    /// A chart refuses the release's values. The description is whole sentences.
    NotRendered,
    /// A chart could not be fetched or rendered. The description says why.
    NotLookedAt,
    /// A part of a chart has changed, and the apply does not deploy that part. The description is whole sentences.
    NotDeployed,
    /// A chart does not read one of the release's values. The description names the value.
    UnusedValue,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Doubt {
    /// The apply fails, at this change or at another, whichever comes last.
    OneOfSeveral,
    /// It hangs on something that the plan does not hold.
    Possible,
    /// It holds only in a state that is not the usual one.
    Remote,
}

impl Problem {
    pub fn new(kind: ProblemKind, path: Path, description: impl Display, fix: impl Display) -> Self {
        let (description, fix) = (description.to_string(), fix.to_string());
        Problem { kind, path, description, fix, doubt: None, since: None, until: None }
    }

    pub fn doubted(self, doubt: Option<Doubt>) -> Self {
        Problem { doubt: doubt.or(self.doubt), ..self }
    }

    /// The API server certainly answers with an error.
    pub fn is_refusal(&self) -> bool {
        self.would_refuse() && self.doubt.is_none()
    }

    /// The API server answers with an error, if the objection holds.
    pub fn would_refuse(&self) -> bool {
        matches!(
            self.kind,
            ProblemKind::Invalid
                | ProblemKind::Missing
                | ProblemKind::Immutable
                | ProblemKind::Conflict
                | ProblemKind::UnknownField { is_refused: true }
        )
    }

    /// Where no version is stated, what only older ones refuse stays as a doubt.
    pub fn holds_in(&mut self, stated: Option<u32>) -> bool {
        let version = stated.unwrap_or(KNOWN_VERSION);
        let is_past = self.until.is_some_and(|last| version > last);
        if is_past {
            self.doubt = Some(Doubt::Remote);
        }
        self.since.is_none_or(|first| version >= first) && !(is_past && stated.is_some())
    }
}
