//! Describes why a change does not go as planned. The providers and `predict` find these problems, and the rules turn
//! them into findings.

use std::fmt::Display;

use crate::kube::KNOWN_VERSION;
use crate::report::{Basis, Path};

#[derive(Debug, Clone, PartialEq)]
pub struct Problem {
    pub kind: ProblemKind,
    pub path: Path,
    /// Completes a sentence that begins with the path, such as "is immutable". It has no final full stop.
    pub description: String,
    /// What to do about the problem, in whole sentences.
    pub fix: String,
    /// `None` if known values make the problem certain.
    pub doubt: Option<Doubt>,
    /// The first minor version of Kubernetes that has the problem.
    pub since: Option<u32>,
    /// The last minor version of Kubernetes that has the problem.
    pub until: Option<u32>,
    /// `None` if the problem follows from the plan alone.
    pub rests_on: Option<Basis>,
    /// A dry run passes all the same, because the provider or a later step of the API server causes the problem.
    pub escapes_dry_run: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ProblemKind {
    Invalid,
    /// A required field is missing. This is apart from `Invalid` because a patch may leave fields out.
    Missing,
    Immutable,
    /// The API server drops the field, or refuses the whole request if `is_refused`.
    UnknownField {
        is_refused: bool,
    },
    /// Another field manager owns the field.
    Conflict,
    /// An admission plugin, policy or webhook refuses the write.
    Admission,
    /// Admission refuses the delete. The description is a clause with no subject.
    DeleteRefused,
    /// The workload is accepted, and its pods are refused. The description is a clause with no subject.
    PodsRefused,
    /// About what an admission policy does to other objects. The description follows the policy's name.
    RefusesOthers,
    /// The cluster has an object of this name already. The description is whole sentences.
    Exists,
    /// `kubernetes_manifest` plans a different `object` once it knows a value, and Terraform stops before the request.
    Replanned,
    /// The API server stores something other than what `kubernetes_manifest` planned.
    Inconsistent,
    /// The apply succeeds, and leaves the field as it was.
    Ignored,
    /// The apply succeeds, but removes something that is still in the code.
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

/// Why a problem is not certain.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Doubt {
    /// Several changes compete, and the one that is applied last fails.
    OneOfSeveral,
    /// The outcome depends on something that the plan does not hold.
    Possible,
    /// The problem occurs only if the cluster is in an unusual state.
    Remote,
}

impl Problem {
    pub fn new(kind: ProblemKind, path: Path, description: impl Display, fix: impl Display) -> Self {
        let (description, fix) = (description.to_string(), fix.to_string());
        Problem {
            kind,
            path,
            description,
            fix,
            doubt: None,
            since: None,
            until: None,
            rests_on: None,
            escapes_dry_run: false,
        }
    }

    pub fn resting_on(self, basis: Basis) -> Self {
        Problem { rests_on: Some(basis), ..self }
    }

    pub fn escaping_dry_run(self) -> Self {
        Problem { escapes_dry_run: true, ..self }
    }

    pub fn doubted(self, doubt: Option<Doubt>) -> Self {
        Problem { doubt: doubt.or(self.doubt), ..self }
    }

    /// Whether the API server certainly answers with an error.
    pub fn is_refusal(&self) -> bool {
        self.would_refuse() && self.doubt.is_none()
    }

    /// Whether the API server answers with an error, if the problem does occur.
    pub fn would_refuse(&self) -> bool {
        matches!(
            self.kind,
            ProblemKind::Invalid
                | ProblemKind::Missing
                | ProblemKind::Immutable
                | ProblemKind::Conflict
                | ProblemKind::Admission
                | ProblemKind::Exists
                | ProblemKind::UnknownField { is_refused: true }
        )
    }

    /// Whether the problem applies to the team's version of Kubernetes. If the team states no version, a problem that
    /// only older versions have is kept, with `Doubt::Remote`.
    pub fn holds_in(&mut self, stated: Option<u32>) -> bool {
        let version = stated.unwrap_or(KNOWN_VERSION);
        let is_past = self.until.is_some_and(|last| version > last);
        if is_past {
            self.doubt = Some(Doubt::Remote);
        }
        self.since.is_none_or(|first| version >= first) && !(is_past && stated.is_some())
    }
}
