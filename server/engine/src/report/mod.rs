//! The result of a review, as plain data. The server stores Reports, so fields may be added but never renamed or
//! removed.
//!
//! A [`Report`] lists a [`Change`] for each object and a [`Finding`] for each problem. Both point at fields with a
//! [`Path`], and a change holds its values as [`Shown`], which has no secrets in it.
//!
//! A [`Verification`] and an [`Apply`] say what came after the review. `untrusted` reads all three from JSON that another
//! program wrote.
//!
//! A sentence (`message`, `remedy`, `notes`) has text from the plan only between backticks, and that text has no
//! backtick or line break. [`code`] quotes such text, and [`spans`] splits a sentence for a renderer.

mod apply;
mod change;
mod finding;
mod outline;
mod path;
mod prose;
mod rule_ids;
mod shown;
mod sources;
mod untrusted;
mod verification;

pub use apply::{Apply, ApplyStatus, ResourceResult};
pub use change::{
    Change, Effect, Field, Link, Neighbour, ObjectName, Related, Route, Side, TextLine, Variation, is_workload,
};
pub use finding::{Finding, Location, Severity};
pub use outline::{Outline, OutlineLine, Overview, Sign};
pub use path::{Path, Step};
pub use prose::{Span, code, counted, spans};
pub(crate) use prose::{first_sentence, joined, listed, on_one_line};
pub(crate) use rule_ids::RULE_IDS;
pub use shown::{HIDDEN_PART, Shown, Syntax};
pub(crate) use shown::{UNKNOWN_TEXT, write_list, write_map};
pub use sources::{Basis, ClusterSource, Sources};
pub use untrusted::ReadError;
pub use verification::{Difference, Footnote, Match, Verification};

use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

pub const FORMAT_VERSION: u32 = 1;

/// The review of one plan.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Report {
    pub format_version: u32,
    pub verdict: Verdict,
    pub plan: PlanStatus,
    #[serde(default, skip_serializing_if = "Sources::is_plan_only")]
    pub sources: Sources,
    #[serde(default, skip_serializing_if = "Overview::is_empty")]
    pub overview: Overview,
    pub changes: Vec<Change>,
    /// Worst first, with the findings of one change side by side.
    pub findings: Vec<Finding>,
    /// What changed in the cluster since the last apply. The plan's author did not make these changes.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub drift: Vec<Drift>,
    /// Changed root outputs; each path starts with the output's name.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub outputs: Vec<Field>,
    /// Present if the review had a fingerprint key. Each change then has its own `fingerprints`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fingerprints: Option<Fingerprints>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Fingerprints {
    /// Only fingerprints under the same key can be compared.
    pub key_id: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub outputs: Vec<String>,
}

/// The overall result of a review, from best to worst.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, strum::IntoStaticStr)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Verdict {
    NoChanges,
    Ok,
    Warning,
    Danger,
}

impl Verdict {
    /// Works out a verdict from the worst finding. A plan that failed or left resources out may be missing changes, so
    /// it never gets `NoChanges`.
    pub fn of<'a>(has_changes: bool, is_incomplete: bool, findings: impl IntoIterator<Item = &'a Finding>) -> Self {
        match findings.into_iter().filter(|finding| !finding.checklist).map(|finding| finding.severity).max() {
            Some(Severity::Danger) => Verdict::Danger,
            Some(Severity::Warning) => Verdict::Warning,
            _ if has_changes || is_incomplete => Verdict::Ok,
            _ => Verdict::NoChanges,
        }
    }

    pub fn as_str(self) -> &'static str {
        self.into()
    }
}

/// What the plan says about itself.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct PlanStatus {
    /// The version of Terraform or OpenTofu that wrote the plan.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub terraform_version: Option<String>,
    /// Planning failed: the plan cannot be applied and may lack changes.
    pub errored: bool,
    /// Some resources got no planned action, through `-target` or a deferral.
    pub partial: bool,
    /// How many resources the plan leaves as they are.
    pub unchanged: usize,
}

/// An object that was changed or deleted outside Terraform.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Drift {
    pub address: String,
    #[serde(flatten)]
    pub object: ObjectName,
    #[serde(default, skip_serializing_if = "is_false")]
    pub deleted: bool,
    pub fields: Vec<Field>,
}

impl Report {
    /// Whether the apply has anything to do.
    pub fn has_changes(&self) -> bool {
        !self.changes.is_empty() || !self.outputs.is_empty()
    }

    /// One digest of all the hidden values at each address, if the Report has fingerprints. A release's objects share
    /// their release's address, so a changed Helm value changes their digest too.
    pub fn hidden_values(&self) -> HashMap<&str, String> {
        let Some(Fingerprints { key_id, .. }) = &self.fingerprints else { return HashMap::new() };
        let mut digests: HashMap<&str, Sha256> = HashMap::new();
        for change in &self.changes {
            let digest = digests.entry(&change.address).or_insert_with(|| Sha256::new_with_prefix(key_id));
            change.fingerprints.iter().for_each(|fingerprint| digest.update(fingerprint));
        }
        digests.into_iter().map(|(address, digest)| (address, hex::encode(&digest.finalize()[..16]))).collect()
    }

    /// Recomputes the verdict after the findings have changed.
    pub(crate) fn update_verdict(&mut self) {
        self.verdict = Verdict::of(self.has_changes(), self.plan.errored || self.plan.partial, &self.findings);
    }
}

fn is_false(flag: &bool) -> bool {
    !flag
}
