//! The calls to GitHub.

use anyhow::Context;
use chrono::{DateTime, Utc};
use kubeplan_environment::{secret_variable, variable};
use serde::Deserialize;
use serde_json::json;
use ureq::http::Method;

use super::{Api, Comment, Comments, Forge, PullRequest};
use crate::ci::Repository;
use crate::http::{self, Failure, PlainHttp, RetryPolicy};

/// GitHub lists no more of a pull request's files.
const MOST_FILES: usize = 3000;

pub struct GitHub {
    api: Api,
    /// Whose token it is. An App's token, such as the job's own, belongs to no user.
    user_id: Option<i64>,
}

#[derive(Deserialize)]
struct User {
    id: i64,
    login: String,
    #[serde(rename = "type")]
    kind: String,
}

#[derive(Deserialize)]
struct Pull {
    number: u32,
    user: Option<User>,
    head: End,
    base: End,
    #[serde(default)]
    html_url: String,
    merged_at: Option<DateTime<Utc>>,
    merge_commit_sha: Option<String>,
}

#[derive(Deserialize)]
struct End {
    #[serde(rename = "ref")]
    branch: String,
    sha: String,
    repo: Option<Visibility>,
}

#[derive(Deserialize)]
struct Visibility {
    private: bool,
}

impl GitHub {
    pub fn of_job(repository: &Repository, plain_http: PlainHttp, retry: RetryPolicy) -> anyhow::Result<Self> {
        let token = secret_variable("GITHUB_TOKEN")?.or(variable("GH_TOKEN")).context(
            "GITHUB_TOKEN is not set. In GitHub Actions, add `env: {GITHUB_TOKEN: ${{ github.token }}}` to the step, and \
             give the job `permissions: {contents: read, pull-requests: write}`.",
        )?;
        let root = variable("GITHUB_API_URL").unwrap_or_else(|| "https://api.github.com".into());
        let root = plain_http.checked(&root, "GitHub's")?;
        let headers = vec![
            ("authorization", format!("Bearer {token}")),
            ("accept", "application/vnd.github+json".into()),
            // Later versions drop `merge_commit_sha`.
            ("x-github-api-version", "2022-11-28".into()),
        ];
        let base = http::url(&root, &["repos", &repository.owner, &repository.name], &[]);
        let api = Api { agent: http::agent(&root), base, headers, retry, name: "GitHub" };
        let user_id = match (!token.starts_with("ghs_")).then(|| api.read(&http::url(&root, &["user"], &[]))) {
            Some(Err(error)) if !http::has_status(&error, &[403, 404]) => return Err(error),
            Some(Ok(answer)) => Some(answer.json::<User>()?.id),
            _ => None,
        };
        Ok(GitHub { api, user_id })
    }
}

impl Forge for GitHub {
    fn pull(&self, number: u32) -> anyhow::Result<PullRequest> {
        let pull: Pull = self.api.get(&["pulls", &number.to_string()], &[])?;
        Ok(PullRequest {
            head: pull.head.sha,
            base: pull.base.branch,
            author_id: pull.user.map(|user| user.id),
            url: pull.html_url,
            is_public: pull.base.repo.is_none_or(|repository| !repository.private),
        })
    }

    fn is_public(&self) -> anyhow::Result<bool> {
        Ok(!self.api.get::<Visibility>(&[], &[])?.private)
    }

    fn merged_pull(&self, commit: &str, base: Option<&str>) -> anyhow::Result<Option<u32>> {
        let (pulls, _) = self.api.list::<Pull>(&["commits", commit, "pulls"], &[])?;
        let merged = pulls
            .into_iter()
            .filter(|pull| pull.merged_at.is_some() && base.is_none_or(|base| pull.base.branch == base));
        Ok(merged
            .max_by_key(|pull| (pull.merge_commit_sha.as_deref() == Some(commit), pull.merged_at))
            .map(|pull| pull.number))
    }

    fn file(&self, path: &str, revision: &str) -> anyhow::Result<Option<Vec<u8>>> {
        self.api.file(&["contents"].into_iter().chain(path.split('/')).collect::<Vec<_>>(), revision)
    }

    fn files_in(&self, folder: &str, revision: &str) -> anyhow::Result<Vec<String>> {
        let (mut folders, mut files) = (vec![folder.to_owned()], Vec::new());
        while let Some(folder) = folders.pop() {
            let path: Vec<&str> = ["contents"].into_iter().chain(folder.split('/')).collect();
            // For a file, GitHub answers with an object and not a list.
            let listed = self.api.find::<serde_json::Value>(&path, &[("ref", revision)])?.unwrap_or_default();
            for entry in serde_json::from_value::<Vec<super::FolderEntry>>(listed).unwrap_or_default() {
                if entry.r#type == "dir" { &mut folders } else { &mut files }.push(entry.path);
            }
        }
        Ok(files)
    }

    fn changed_files(&self, number: u32) -> anyhow::Result<Option<Vec<String>>> {
        #[derive(Deserialize)]
        struct File {
            filename: String,
            previous_filename: Option<String>,
        }
        let files = match self.api.list::<File>(&["pulls", &number.to_string(), "files"], &[]) {
            Err(error) if http::has_status(&error, &[422]) => return Ok(None),
            listed => listed?.0,
        };
        let names = |file: File| file.previous_filename.into_iter().chain([file.filename]);
        Ok((files.len() < MOST_FILES).then(|| files.into_iter().flat_map(names).collect()))
    }

    fn may_write(&self, comment: &Comment) -> anyhow::Result<bool> {
        #[derive(Deserialize)]
        struct Access {
            permission: String,
            user: Option<User>,
        }
        let access = self.api.find::<Access>(&["collaborators", &comment.author_login, "permission"], &[])?;
        // A login can pass to someone else.
        let access = access.filter(|access| access.user.as_ref().is_some_and(|user| user.id == comment.author_id));
        Ok(access.is_some_and(|access| ["admin", "write"].contains(&access.permission.as_str())))
    }

    fn comments(&self, number: u32) -> anyhow::Result<Comments> {
        #[derive(Deserialize)]
        struct Listed {
            id: i64,
            #[serde(default)]
            body: String,
            user: Option<User>,
            created_at: DateTime<Utc>,
            updated_at: Option<DateTime<Utc>>,
        }
        let (listed, read_at) = self.api.list::<Listed>(&["issues", &number.to_string(), "comments"], &[])?;
        let comment = |Listed { id, body, user, created_at, updated_at }| {
            let User { id: author_id, login: author_login, kind } = user?;
            let (is_by_bot, is_edited) = (kind == "Bot", updated_at.is_some_and(|time| time != created_at));
            let is_own = self.user_id.map_or(is_by_bot, |own| own == author_id);
            Some(Comment { id, body, author_id, author_login, created_at, is_edited, is_own, is_by_bot })
        };
        Ok(Comments { all: listed.into_iter().filter_map(comment).collect(), read_at })
    }

    fn create_comment(&self, number: u32, body: &str) -> Result<(), Failure> {
        self.api.write(Method::POST, &["issues", &number.to_string(), "comments"], Some(&json!({ "body": body })))
    }

    fn edit_comment(&self, _: u32, id: i64, body: &str) -> Result<(), Failure> {
        self.api.write(Method::PATCH, &["issues", "comments", &id.to_string()], Some(&json!({ "body": body })))
    }

    fn delete_comment(&self, _: u32, id: i64) -> Result<(), Failure> {
        self.api.write(Method::DELETE, &["issues", "comments", &id.to_string()], None)
    }

    fn run_again(&self, run: &str, only_failed: bool) -> anyhow::Result<()> {
        let path = ["actions", "runs", run, if only_failed { "rerun-failed-jobs" } else { "rerun" }];
        self.api.write(Method::POST, &path, Some(&json!({}))).map_err(Failure::into_error)
    }
}
