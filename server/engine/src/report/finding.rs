//! The part of a Report that says what is wrong: one finding for each problem that a rule raises.

use std::cmp::Reverse;
use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use super::{Path, first_sentence, is_false};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    /// A hash of the rule, its object, that object's diff and the other objects that the finding names.
    pub id: String,
    pub rule: String,
    pub severity: Severity,
    /// The id of the change that causes the finding. Absent if the finding is about the plan or its code.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub change: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub address: Option<String>,
    /// The field that causes the finding. Empty if it is about the object as a whole.
    #[serde(default)]
    pub path: Path,
    /// What happens, in the first sentence, and then why.
    pub message: String,
    /// What to do instead.
    pub remedy: String,
    /// Terraform code, ready to paste.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub snippet: Option<String>,
    /// Absent if the finding rests on the plan alone.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rests_on: Option<super::Basis>,
    /// Advice on the code rather than on this change: shown folded, and never part of the verdict.
    #[serde(default, skip_serializing_if = "is_false")]
    pub checklist: bool,
}

impl Finding {
    /// Sorts findings worst first, with the findings of one change side by side. Ties keep their order.
    pub fn sort(findings: &mut [Finding]) {
        findings.sort_by_key(|finding| (finding.checklist, Reverse(finding.severity)));
        let mut first_places = HashMap::new();
        let mut place = 0;
        findings.sort_by_cached_key(|finding| {
            place += 1;
            match finding.change.clone().filter(|_| !finding.checklist) {
                Some(change) => *first_places.entry(change).or_insert(place),
                None => place,
            }
        });
    }

    /// Whether the finding says that the objects of a Helm release were not looked at. A summary must then not read as
    /// "no warnings".
    pub fn is_about_unseen_objects(&self) -> bool {
        self.rule == "chart-not-rendered"
    }

    /// The message's first sentence, and the rest.
    pub fn headline(&self) -> (&str, &str) {
        first_sentence(&self.message)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, strum::IntoStaticStr)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Severity {
    Note,
    /// A reviewer should look.
    Warning,
    /// A failure, an outage, lost data or admin rights.
    Danger,
}

impl Severity {
    pub fn as_str(self) -> &'static str {
        self.into()
    }
}
