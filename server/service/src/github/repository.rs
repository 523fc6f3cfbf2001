//! The calls that an installation makes about one repository.

use std::collections::BTreeMap;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use http::Method;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use super::error::optional;
use super::models::{ChangedFile, CheckRun, Comment, Id, Pull, Repository, User, WorkflowRun};
use super::{Client, Error, Result};

/// Branch protection refers to the check by this name.
const CHECK_NAME: &str = "kubeplan";

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');

pub struct RepositoryApi {
    client: Client,
    app_id: i64,
    base: String,
}

#[derive(Deserialize)]
pub struct FolderEntry {
    pub path: String,
    /// Such as `file` or `dir`.
    pub r#type: String,
    pub sha: String,
}

pub struct CheckRunRequest {
    pub details_url: String,
    /// Absent while it is in progress.
    pub conclusion: Option<&'static str>,
    pub title: String,
    pub summary: String,
}

impl CheckRunRequest {
    pub fn body(&self) -> Value {
        let mut body = json!({
            "name": CHECK_NAME,
            "details_url": self.details_url,
            "status": if self.conclusion.is_some() { "completed" } else { "in_progress" },
            "output": { "title": self.title, "summary": self.summary },
        });
        if let Some(conclusion) = self.conclusion {
            body["conclusion"] = conclusion.into();
        }
        body
    }
}

impl RepositoryApi {
    pub(super) fn new(client: Client, app_id: i64, full_name: &str) -> Self {
        RepositoryApi { client, app_id, base: format!("/repos/{full_name}") }
    }

    pub async fn describe(&self) -> Result<Repository> {
        self.client.get(&self.base).await
    }

    async fn contents(&self, path: &str, revision: &str) -> Result<Option<Value>> {
        const IN_PATH: &AsciiSet = &RESERVED.remove(b'/');
        let (path, revision) = (utf8_percent_encode(path, IN_PATH), utf8_percent_encode(revision, RESERVED));
        optional(self.client.get(&format!("{}/contents/{path}?ref={revision}", self.base)).await)
    }

    /// Empty unless the path is that of a folder.
    pub async fn folder(&self, path: &str, revision: &str) -> Result<Vec<FolderEntry>> {
        Ok(serde_json::from_value(self.contents(path, revision).await?.unwrap_or_default()).unwrap_or_default())
    }

    pub async fn file(&self, path: &str, revision: &str) -> Result<Option<Vec<u8>>> {
        let Some(file) = self.contents(path, revision).await? else { return Ok(None) };
        let encoded = file["content"].as_str().filter(|_| file["encoding"] == "base64");
        let content = encoded.and_then(|lines| BASE64_STANDARD.decode(lines.replace('\n', "")).ok());
        content.map(Some).ok_or_else(|| Error::Refused {
            status: 422,
            message: format!("{path} is not a file, or is larger than 1 MB"),
        })
    }

    pub async fn pull(&self, number: i32) -> Result<Option<Pull>> {
        optional(self.client.get(&format!("{}/pulls/{number}", self.base)).await)
    }

    pub async fn open_pulls(&self) -> Result<Vec<Pull>> {
        self.client.list(&format!("{}/pulls?state=open", self.base)).await
    }

    /// The merged pull request that brought a commit, by a merge, a squash, a rebase or a queue. Open ones may be listed too.
    pub async fn pulls_with(&self, commit: &str) -> Result<Vec<Pull>> {
        match self.client.list(&format!("{}/commits/{commit}/pulls", self.base)).await {
            // GitHub's answer for a commit that it does not have.
            Err(Error::Refused { status: 422, .. }) => Ok(Vec::new()),
            listed => listed,
        }
    }

    /// The logins of those whose last word on the pull request was to approve it.
    pub async fn approving_reviewers(&self, number: i32) -> Result<Vec<String>> {
        #[derive(Deserialize)]
        struct Review {
            user: Option<User>,
            state: String,
        }
        let reviews: Vec<Review> = self.client.list(&format!("{}/pulls/{number}/reviews", self.base)).await?;
        let decisive = reviews.into_iter().filter(|review| review.state != "COMMENTED" && review.state != "PENDING");
        let last: BTreeMap<String, String> =
            decisive.filter_map(|review| Some((review.user?.login, review.state))).collect();
        Ok(last.into_iter().filter(|(_, state)| state == "APPROVED").map(|(login, _)| login).collect())
    }

    pub async fn pull_commits(&self, number: i32) -> Result<Vec<String>> {
        #[derive(Deserialize)]
        struct Commit {
            sha: String,
        }
        let commits: Vec<Commit> = self.client.list(&format!("{}/pulls/{number}/commits", self.base)).await?;
        Ok(commits.into_iter().map(|commit| commit.sha).collect())
    }

    pub async fn pull_files(&self, number: i32) -> Result<Vec<ChangedFile>> {
        self.client.list(&format!("{}/pulls/{number}/files", self.base)).await
    }

    /// `admin`, `write`, `read` or `none`.
    pub async fn permission_of(&self, user: &User) -> Result<String> {
        #[derive(Deserialize)]
        struct Access {
            permission: String,
            user: Option<Id>,
        }
        let path = format!("{}/collaborators/{}/permission", self.base, utf8_percent_encode(&user.login, RESERVED));
        // A login can pass to someone else.
        let is_same_person = |access: &Access| access.user.as_ref().is_some_and(|found| found.id == user.id);
        let access = optional(self.client.get(&path).await)?.filter(is_same_person);
        Ok(access.map_or_else(|| "none".into(), |access| access.permission))
    }

    /// The runs of GitHub Actions that were started for the commit.
    pub async fn workflow_runs(&self, commit: &str) -> Result<Vec<WorkflowRun>> {
        self.client.list(&format!("{}/actions/runs?head_sha={commit}&exclude_pull_requests=true", self.base)).await
    }

    pub async fn workflow_run(&self, id: i64) -> Result<WorkflowRun> {
        self.client.get(&format!("{}/actions/runs/{id}", self.base)).await
    }

    /// Oldest first.
    pub async fn comments(&self, number: i32) -> Result<Vec<Comment>> {
        self.client.list(&format!("{}/issues/{number}/comments", self.base)).await
    }

    pub async fn create_comment(&self, number: i32, body: &str) -> Result<i64> {
        self.write(Method::POST, &format!("issues/{number}/comments"), json!({ "body": body })).await
    }

    /// Returns whether the comment is still there.
    pub async fn edit_comment(&self, id: i64, body: &str) -> Result<bool> {
        let edited = self.write(Method::PATCH, &format!("issues/comments/{id}"), json!({ "body": body })).await;
        Ok(optional(edited)?.is_some())
    }

    pub async fn delete_comment(&self, id: i64) -> Result<()> {
        let path = format!("{}/issues/comments/{id}", self.base);
        optional(self.client.send::<IgnoredAny>(Method::DELETE, &path, None).await).map(drop)
    }

    pub async fn react(&self, comment: i64, reaction: &str) -> Result<()> {
        let path = format!("issues/comments/{comment}/reactions");
        self.write(Method::POST, &path, json!({ "content": reaction })).await.map(drop)
    }

    /// This App's runs on the commit, superseded ones too.
    pub async fn check_runs(&self, commit: &str) -> Result<Vec<CheckRun>> {
        // octocrab's `Page` does not know this list's name, so its pages are asked for by number.
        #[derive(Deserialize)]
        struct Page {
            total_count: usize,
            check_runs: Vec<CheckRun>,
        }
        let query = format!("check_name={CHECK_NAME}&app_id={}&filter=all&per_page=100", self.app_id);
        let mut runs = Vec::new();
        for number in 1.. {
            let path = format!("{}/commits/{commit}/check-runs?{query}&page={number}", self.base);
            let page: Page = self.client.get(&path).await?;
            let is_last = page.check_runs.is_empty() || runs.len() + page.check_runs.len() >= page.total_count;
            runs.extend(page.check_runs);
            if is_last {
                break;
            }
        }
        Ok(runs)
    }

    pub async fn create_check_run(&self, commit: &str, external_id: &str, run: &CheckRunRequest) -> Result<i64> {
        let mut body = run.body();
        body["head_sha"] = commit.into();
        body["external_id"] = external_id.into();
        self.write(Method::POST, "check-runs", body).await
    }

    /// Returns whether it took. GitHub deletes old runs, and closes one as stale after 14 days in progress.
    pub async fn update_check_run(&self, id: i64, run: &CheckRunRequest) -> Result<bool> {
        let path = format!("{}/check-runs/{id}", self.base);
        let updated: Option<CheckRun> = optional(self.client.send(Method::PATCH, &path, Some(&run.body())).await)?;
        Ok(updated.is_some_and(|updated| updated.conclusion.as_deref() == run.conclusion))
    }

    /// Changes what a run says, and leaves its status and conclusion alone.
    pub async fn set_check_run_output(&self, id: i64, title: &str, summary: &str) -> Result<()> {
        let body = json!({ "output": { "title": title, "summary": summary } });
        optional(self.write(Method::PATCH, &format!("check-runs/{id}"), body).await).map(drop)
    }

    async fn write(&self, method: Method, path: &str, body: Value) -> Result<i64> {
        let written: Id = self.client.send(method, &format!("{}/{path}", self.base), Some(&body)).await?;
        Ok(written.id)
    }
}
