//! The result of comparing a plan with the plans that were approved. The server stores it, so fields may be added but
//! never renamed or removed.

use serde::{Deserialize, Serialize};

use super::Field;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Verification {
    pub differences: Vec<Difference>,
    /// What may differ, and could have been compared with a key or an approved plan.
    pub undecided: Vec<Footnote>,
    /// What no two plans can be compared in, such as values that are known only after apply.
    pub not_compared: Vec<Footnote>,
    /// What differs for a harmless reason, such as a change that is already applied.
    pub notes: Vec<Footnote>,
}

/// Something that the apply would do and nobody approved, or the reverse.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Difference {
    pub address: String,
    /// A sentence.
    pub message: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub fields: Vec<Field>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Footnote {
    /// Absent if it is about the whole plan.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub address: Option<String>,
    /// A sentence, which names fields and quotes no value.
    pub message: String,
}

/// Whether a plan is the one that was approved.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::IntoStaticStr)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Match {
    Same,
    Different,
    CannotTell,
}

impl Match {
    pub fn as_str(self) -> &'static str {
        self.into()
    }
}

impl Verification {
    /// There is nothing to compare the plan with, for this reason.
    pub fn impossible(message: String) -> Self {
        Verification { undecided: vec![Footnote { address: None, message }], ..Verification::default() }
    }

    pub fn result(&self) -> Match {
        match (self.differences.is_empty(), self.undecided.is_empty()) {
            (false, _) => Match::Different,
            (true, false) => Match::CannotTell,
            (true, true) => Match::Same,
        }
    }
}
