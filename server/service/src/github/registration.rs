//! Registers the App through GitHub's manifest flow.

use std::collections::BTreeMap;

use http::Method;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Client, Credentials, Result};

/// Each permission, its level, and what it is for.
pub const PERMISSIONS: [(&str, &str, &str); 7] = [
    ("actions", "read", "see when the workflow run that sends the plans has ended"),
    ("checks", "write", "post the check"),
    ("contents", "read", "read .github/kubeplan.yml"),
    ("issues", "read", "receive /kubeplan commands in comments"),
    ("merge_queues", "read", "post the check in merge queues"),
    ("metadata", "read", "see who has write access"),
    ("pull_requests", "write", "write the comment"),
];

/// Events about checks and installations come without being asked for.
pub const EVENTS: [&str; 7] =
    ["installation_target", "issue_comment", "merge_group", "pull_request", "push", "repository", "workflow_run"];

/// Only members of its owner can sign in with an App that is not public, or install it.
pub fn manifest(name: &str, public_url: &str, is_public: bool) -> Value {
    json!({
        "name": name,
        "url": public_url,
        "description": "Shows what a Terraform plan will do to Kubernetes.",
        "public": is_public,
        "hook_attributes": { "url": format!("{public_url}/webhooks/github"), "active": true },
        "redirect_url": format!("{public_url}/setup/callback"),
        "callback_urls": [format!("{public_url}/login/github/callback")],
        "setup_url": format!("{public_url}/setup"),
        "default_events": EVENTS,
        "default_permissions": PERMISSIONS.iter().map(|(name, level, _)| (name, level)).collect::<BTreeMap<_, _>>(),
    })
}

#[derive(Deserialize)]
pub struct Registered {
    pub html_url: String,
    #[serde(flatten)]
    pub credentials: Credentials,
}

/// Trades the code that GitHub sent back for the new App's credentials. It works once.
pub async fn register(anonymous: &Client, code: &str) -> Result<Registered> {
    let path = format!("/app-manifests/{}/conversions", utf8_percent_encode(code, NON_ALPHANUMERIC));
    anonymous.send(Method::POST, &path, None).await
}
