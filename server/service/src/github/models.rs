//! The JSON that GitHub's REST API returns, reduced to the fields that kubeplan reads.

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Deserialize, Serialize)]
pub struct User {
    pub id: i64,
    pub login: String,
}

#[derive(Debug, Deserialize)]
pub struct Id {
    pub id: i64,
}

#[derive(Debug, Clone, Deserialize)]
pub struct AppProfile {
    pub slug: String,
    pub html_url: String,
    pub owner: Option<Account>,
    #[serde(default)]
    pub permissions: BTreeMap<String, String>,
    #[serde(default)]
    pub events: Vec<String>,
}

#[derive(Debug, Deserialize)]
pub struct Installation {
    pub id: i64,
    pub account: Option<Account>,
    pub suspended_at: Option<String>,
    #[serde(default)]
    pub permissions: BTreeMap<String, String>,
}

#[derive(Debug, Clone, Deserialize)]
pub struct Account {
    pub id: i64,
    /// An enterprise has none.
    pub login: Option<String>,
}

#[derive(Debug, Deserialize)]
pub struct Repository {
    pub id: i64,
    pub full_name: String,
    pub private: bool,
    pub default_branch: Option<String>,
    pub created_at: Option<DateTime<Utc>>,
}

#[derive(Debug, Deserialize)]
pub struct Pull {
    pub number: i32,
    pub state: String,
    pub title: String,
    #[serde(default)]
    pub draft: bool,
    pub merged_at: Option<DateTime<Utc>>,
    /// Before the merge, this is the commit of a trial merge.
    pub merge_commit_sha: Option<String>,
    /// Absent in a list of pull requests.
    pub merged_by: Option<User>,
    pub user: Option<User>,
    pub head: PullEnd,
    pub base: PullEnd,
    pub created_at: Option<DateTime<Utc>>,
}

#[derive(Debug, Deserialize)]
pub struct PullEnd {
    #[serde(rename = "ref")]
    pub branch: String,
    pub sha: String,
    /// Absent where a fork was deleted.
    pub repo: Option<Repository>,
}

#[derive(Debug, Deserialize)]
pub struct ChangedFile {
    pub filename: String,
    pub previous_filename: Option<String>,
}

#[derive(Debug, Deserialize)]
pub struct Comment {
    pub id: i64,
    #[serde(default)]
    pub body: String,
    pub user: Option<User>,
    pub performed_via_github_app: Option<Id>,
}

#[derive(Debug, Deserialize)]
pub struct CheckRun {
    pub id: i64,
    pub external_id: Option<String>,
    pub conclusion: Option<String>,
    pub output: Option<CheckOutput>,
}

#[derive(Debug, Deserialize)]
pub struct CheckOutput {
    pub title: Option<String>,
    pub summary: Option<String>,
}

/// A run of GitHub Actions, at its latest attempt.
#[derive(Debug, Clone, Deserialize)]
pub struct WorkflowRun {
    pub id: i64,
    /// Of its workflow's file.
    pub path: String,
    pub event: String,
    pub created_at: DateTime<Utc>,
    pub status: Option<String>,
    pub conclusion: Option<String>,
}

#[derive(Debug, Deserialize)]
pub struct Delivery {
    pub id: i64,
    pub guid: String,
    pub delivered_at: DateTime<Utc>,
    pub status_code: u16,
}

#[derive(Debug, Deserialize)]
pub struct HookConfig {
    pub url: Option<String>,
}
