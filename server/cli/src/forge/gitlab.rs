//! The calls to GitLab.

use std::cell::OnceCell;

use anyhow::{Context, bail};
use chrono::{DateTime, Utc};
use kubeplan_environment::{secret_variable, variable};
use serde::Deserialize;
use serde_json::json;
use ureq::http::Method;
use url::Url;

use super::{Access, Api, Comment, Comments, Forge, PullRequest};
use crate::http::{self, Failure, PlainHttp, RetryPolicy};

/// The lowest role that can push.
const DEVELOPER: u32 = 30;
/// GitLab's default limit on the files of a diff.
const MOST_FILES: usize = 1000;

pub struct GitLab {
    api: Api,
    root: Url,
    user_id: OnceCell<i64>,
}

#[derive(Deserialize)]
struct User {
    id: i64,
    username: String,
}

#[derive(Deserialize)]
struct MergeRequest {
    iid: u32,
    state: String,
    sha: String,
    target_branch: String,
    author: Option<User>,
    web_url: String,
    merge_commit_sha: Option<String>,
    squash_commit_sha: Option<String>,
}

impl GitLab {
    /// `origin` is the project's host and path.
    pub fn of_job(
        api: &str,
        origin: &str,
        access: Access,
        plain_http: PlainHttp,
        retry: RetryPolicy,
    ) -> anyhow::Result<Self> {
        let of_job = variable("CI_JOB_TOKEN").filter(|_| access == Access::Read).map(|token| ("job-token", token));
        let token = secret_variable("GITLAB_TOKEN")?.map(|token| ("private-token", token)).or(of_job).context(
            "GITLAB_TOKEN is not set, and GitLab does not let the job's own token comment. Create an access token with the \
             scope `api` and the role Reporter, and store it in the CI/CD variable GITLAB_TOKEN.",
        )?;
        let root = plain_http.checked(api, "GitLab's")?;
        let base = http::url(
            &root,
            &["projects", origin.split_once('/').map_or(origin, |(_, path)| path.trim_end_matches(".git"))],
            &[],
        );
        let api = Api { agent: http::agent(&root), base, headers: vec![token], retry, name: "GitLab" };
        Ok(GitLab { api, root, user_id: OnceCell::new() })
    }

    fn user_id(&self) -> anyhow::Result<i64> {
        if let Some(id) = self.user_id.get() {
            return Ok(*id);
        }
        let user: User = self.api.read(&http::url(&self.root, &["user"], &[]))?.json()?;
        Ok(*self.user_id.get_or_init(|| user.id))
    }
}

impl Forge for GitLab {
    fn pull(&self, number: u32) -> anyhow::Result<PullRequest> {
        let request: MergeRequest = self.api.get(&["merge_requests", &number.to_string()], &[])?;
        Ok(PullRequest {
            head: request.sha,
            base: request.target_branch,
            author_id: request.author.map(|author| author.id),
            url: request.web_url,
            is_public: self.is_public()?,
        })
    }

    fn is_public(&self) -> anyhow::Result<bool> {
        let project: serde_json::Value = self.api.get(&[], &[])?;
        Ok(project["visibility"] != "private" && project["visibility"] != "internal")
    }

    fn merged_pull(&self, commit: &str, base: Option<&str>) -> anyhow::Result<Option<u32>> {
        let (requests, _) = self.api.list::<MergeRequest>(&["repository", "commits", commit, "merge_requests"], &[])?;
        let is_merged =
            |request: &MergeRequest| request.state == "merged" && base.is_none_or(|base| request.target_branch == base);
        let ends_in_commit = |request: &MergeRequest| {
            request.sha == commit
                || [&request.merge_commit_sha, &request.squash_commit_sha]
                    .iter()
                    .any(|sha| sha.as_deref() == Some(commit))
        };
        Ok(requests
            .into_iter()
            .filter(is_merged)
            .max_by_key(|request| (ends_in_commit(request), request.iid))
            .map(|request| request.iid))
    }

    fn file(&self, path: &str, revision: &str) -> anyhow::Result<Option<Vec<u8>>> {
        self.api.file(&["repository", "files", path], revision)
    }

    fn files_in(&self, folder: &str, revision: &str) -> anyhow::Result<Vec<String>> {
        let query = [("path", folder), ("ref", revision), ("recursive", "true")];
        match self.api.list::<super::FolderEntry>(&["repository", "tree"], &query) {
            Err(error) if crate::http::has_status(&error, &[404]) => Ok(Vec::new()),
            listed => {
                Ok(listed?.0.into_iter().filter(|entry| entry.r#type == "blob").map(|entry| entry.path).collect())
            }
        }
    }

    fn changed_files(&self, number: u32) -> anyhow::Result<Option<Vec<String>>> {
        #[derive(Deserialize)]
        struct File {
            old_path: String,
            new_path: String,
        }
        let (files, _) = self.api.list::<File>(&["merge_requests", &number.to_string(), "diffs"], &[])?;
        Ok((files.len() < MOST_FILES)
            .then(|| files.into_iter().flat_map(|file| [file.old_path, file.new_path]).collect()))
    }

    fn may_write(&self, comment: &Comment) -> anyhow::Result<bool> {
        #[derive(Deserialize)]
        struct Member {
            access_level: u32,
        }
        let member = self.api.find::<Member>(&["members", "all", &comment.author_id.to_string()], &[])?;
        Ok(member.is_some_and(|member| member.access_level >= DEVELOPER))
    }

    fn comments(&self, number: u32) -> anyhow::Result<Comments> {
        #[derive(Deserialize)]
        struct Note {
            id: i64,
            body: String,
            author: User,
            created_at: DateTime<Utc>,
            system: bool,
        }
        let (own, order) = (self.user_id()?, [("sort", "asc"), ("order_by", "created_at")]);
        let (notes, read_at) = self.api.list::<Note>(&["merge_requests", &number.to_string(), "notes"], &order)?;
        // `updated_at` also moves when a thread is resolved, so it does not tell whether a note was edited.
        let comment = |Note { id, body, author, created_at, system }| Comment {
            id,
            body,
            is_own: author.id == own && !system,
            author_id: author.id,
            author_login: author.username,
            created_at,
            is_edited: false,
            is_by_bot: system,
        };
        Ok(Comments { all: notes.into_iter().map(comment).collect(), read_at })
    }

    fn create_comment(&self, number: u32, body: &str) -> Result<(), Failure> {
        self.api.write(Method::POST, &["merge_requests", &number.to_string(), "notes"], Some(&json!({ "body": body })))
    }

    fn edit_comment(&self, number: u32, id: i64, body: &str) -> Result<(), Failure> {
        let path = ["merge_requests", &number.to_string(), "notes", &id.to_string()];
        self.api.write(Method::PUT, &path, Some(&json!({ "body": body })))
    }

    fn delete_comment(&self, number: u32, id: i64) -> Result<(), Failure> {
        self.api.write(Method::DELETE, &["merge_requests", &number.to_string(), "notes", &id.to_string()], None)
    }

    fn run_again(&self, _: &str, _: bool) -> anyhow::Result<()> {
        bail!("retry the job in GitLab")
    }
}
