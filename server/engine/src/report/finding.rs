//! The part of a Report that says what is wrong: one finding for each problem that a rule raises.

use std::cmp::Reverse;
use std::collections::HashMap;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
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
    /// Where the Terraform code has the cause. The command fills this in, because the engine reads no files.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub location: Option<Location>,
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

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Location {
    /// From the root of the repository, with `/` between its parts.
    pub file: String,
    pub line: u32,
    /// The commit that has the file as it was read. Absent if the file has uncommitted edits.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub commit: Option<String>,
}

impl Location {
    /// `blob_url` is such as `https://github.com/acme/infra/blob`.
    pub fn url(&self, blob_url: &str) -> Option<String> {
        const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');
        Some(format!(
            "{blob_url}/{}/{}#L{}",
            self.commit.as_ref()?,
            utf8_percent_encode(&self.file, ESCAPED),
            self.line
        ))
    }
}

impl std::fmt::Display for Location {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{}:{}", self.file, self.line)
    }
}

impl Finding {
    /// Lower is more urgent. Among findings of one severity, a loss of data comes first, because no retry undoes it.
    pub fn urgency(&self) -> (Reverse<Severity>, u8) {
        let rank = match self.rule.as_str() {
            "plan-incomplete" => 0,
            "cascading-delete" | "crossplane-destroy" | "data-loss" => 1,
            _ => 2,
        };
        (Reverse(self.severity), rank)
    }

    /// Sorts findings worst first, with the findings of one change side by side. Ties keep their order.
    pub fn sort(findings: &mut [Finding]) {
        findings.sort_by_key(|finding| (finding.checklist, finding.urgency()));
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
