//! What an apply did to each resource, with its errors masked. The server stores it, so fields may be added but never
//! renamed or removed.

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Apply {
    pub format_version: u32,
    /// Terraform finished, and reported no error.
    pub succeeded: bool,
    pub resources: Vec<ResourceResult>,
    /// Errors that belong to no resource, such as a stale plan.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub errors: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ResourceResult {
    pub address: String,
    /// Terraform's planned actions, such as `["delete", "create"]`.
    pub actions: Vec<String>,
    pub status: ApplyStatus,
    /// The actions that were completed. A replacement that fails may have deleted the old object.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub completed: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub errors: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::IntoStaticStr)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum ApplyStatus {
    // Ordered worst first.
    Failed,
    /// Terraform began, and neither finished nor failed. It was stopped, or did only half of a replacement.
    Unfinished,
    NotReached,
    Applied,
}

impl ApplyStatus {
    pub fn as_str(self) -> &'static str {
        self.into()
    }
}

impl Apply {
    pub fn with_status(&self, status: ApplyStatus) -> impl Iterator<Item = &ResourceResult> {
        self.resources.iter().filter(move |resource| resource.status == status)
    }
}

impl ResourceResult {
    /// Whether a replacement deleted the old object, and did not create the new one.
    pub fn is_left_deleted(&self) -> bool {
        self.status != ApplyStatus::Applied && self.actions.len() > 1 && self.completed == ["delete"]
    }
}
