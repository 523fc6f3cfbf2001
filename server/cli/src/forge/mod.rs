//! Calls GitHub or GitLab with the CI job's own token, for the commands that need no kubeplan server.

mod github;
mod gitlab;
pub mod shared_comment;

use anyhow::{Context, anyhow, bail};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use chrono::{DateTime, Utc};
use kubeplan_environment::variable;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::Value;
use ureq::Agent;
use ureq::http::{Method, Request, header};
use url::Url;

use crate::ci::{Deployment, Repository};
use crate::http::{self, Answer, Failure, PlainHttp, RetryPolicy};

const PAGE_SIZE: usize = 100;
const MOST_PAGES: usize = 100;

/// A pull request, or a merge request.
pub struct PullRequest {
    pub head: String,
    pub base: String,
    pub author_id: Option<i64>,
    pub url: String,
    pub is_public: bool,
}

impl PullRequest {
    /// Where the files of its repository are.
    pub fn blob_url(&self) -> Option<String> {
        let (pulls, _number) = self.url.rsplit_once('/')?;
        Some(format!("{}/blob", pulls.strip_suffix("/pull").or(pulls.strip_suffix("/merge_requests"))?))
    }
}

/// An entry of a folder, as both hosts list it.
#[derive(serde::Deserialize)]
struct FolderEntry {
    path: String,
    r#type: String,
}

pub struct Comment {
    pub id: i64,
    pub body: String,
    pub author_id: i64,
    pub author_login: String,
    pub created_at: DateTime<Utc>,
    /// Anyone with write access can edit a comment, so an edited one may not be its author's words.
    pub is_edited: bool,
    /// The job's token may have written it.
    pub is_own: bool,
    pub is_by_bot: bool,
}

pub struct Comments {
    /// Oldest first.
    pub all: Vec<Comment>,
    /// By the clock that dates the comments.
    pub read_at: DateTime<Utc>,
}

/// A number is that of a pull request. A read is retried, and a write is not, since it may have happened.
pub trait Forge {
    fn pull(&self, number: u32) -> anyhow::Result<PullRequest>;
    fn is_public(&self) -> anyhow::Result<bool>;
    /// The merged pull request that brought a commit to a branch.
    fn merged_pull(&self, commit: &str, base: Option<&str>) -> anyhow::Result<Option<u32>>;
    fn file(&self, path: &str, revision: &str) -> anyhow::Result<Option<Vec<u8>>>;
    /// The paths of the files below a folder.
    fn files_in(&self, folder: &str, revision: &str) -> anyhow::Result<Vec<String>>;
    /// `None` if there are too many to list.
    fn changed_files(&self, number: u32) -> anyhow::Result<Option<Vec<String>>>;
    fn may_write(&self, comment: &Comment) -> anyhow::Result<bool>;
    fn comments(&self, number: u32) -> anyhow::Result<Comments>;
    fn create_comment(&self, number: u32, body: &str) -> Result<(), Failure>;
    fn edit_comment(&self, number: u32, id: i64, body: &str) -> Result<(), Failure>;
    fn delete_comment(&self, number: u32, id: i64) -> Result<(), Failure>;
    /// Starts a workflow run's failed jobs again, or all of its jobs.
    fn run_again(&self, run: &str, only_failed: bool) -> anyhow::Result<()>;
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    /// GitLab's job token is enough for this.
    Read,
    Comment,
}

pub fn connect(
    repository: &Repository,
    access: Access,
    plain_http: PlainHttp,
    retry: RetryPolicy,
) -> anyhow::Result<Box<dyn Forge>> {
    match (&repository.origin, variable("CI_API_V4_URL")) {
        (None, _) => Ok(Box::new(github::GitHub::of_job(repository, plain_http, retry)?)),
        (Some(origin), Some(api)) => Ok(Box::new(gitlab::GitLab::of_job(&api, origin, access, plain_http, retry)?)),
        (Some(origin), None) => bail!(
            "{origin} is not on GitHub. If it is on GitLab, set CI_API_V4_URL to GitLab's API, such as \
             https://gitlab.com/api/v4."
        ),
    }
}

pub fn pull_number(text: &str) -> anyhow::Result<u32> {
    text.parse().ok().filter(|number| *number > 0).with_context(|| format!("{text:?} is not a pull request's number"))
}

/// For a repository that the server cannot ask about. Returns `None` also if the job has no token for its host.
pub fn merged_pull_if_known(deployment: &Deployment, plain_http: PlainHttp, retry: RetryPolicy) -> Option<String> {
    let forge = connect(&deployment.repository, Access::Read, plain_http, retry).ok()?;
    let found = forge.merged_pull(&deployment.commit, deployment.branch.as_deref());
    let found = found.inspect_err(|error| eprintln!("kubeplan: cannot look for the commit's pull request: {error:#}"));
    Some(found.ok()??.to_string())
}

/// What the two REST APIs have in common.
struct Api {
    agent: Agent,
    /// The address of the repository or the project.
    base: Url,
    headers: Vec<(&'static str, String)>,
    retry: RetryPolicy,
    /// Such as `GitHub`.
    name: &'static str,
}

impl Api {
    fn send(&self, method: Method, url: &Url, body: Option<&Value>) -> Result<Answer, Failure> {
        let request = Request::builder().method(method).uri(url.as_str());
        let request = self.headers.iter().fold(request, |request, (name, value)| request.header(*name, value));
        let invalid = |_| anyhow!("the token for {} has invalid characters, such as a line break", self.name);
        match body {
            Some(body) => {
                let request = request.header(header::CONTENT_TYPE, "application/json").body(body.to_string());
                http::exchange(&self.agent, request.map_err(invalid)?)
            }
            None => http::exchange(&self.agent, request.body(()).map_err(invalid)?),
        }
    }

    fn read(&self, url: &Url) -> anyhow::Result<Answer> {
        let read = self.retry.run(|| self.send(Method::GET, url, None));
        read.with_context(|| format!("cannot read {} from {}", url.path(), self.name))
    }

    fn get<T: DeserializeOwned>(&self, path: &[&str], query: &[(&str, &str)]) -> anyhow::Result<T> {
        self.read(&http::url(&self.base, path, query))?.json()
    }

    /// `None` if there is no such thing.
    fn find<T: DeserializeOwned>(&self, path: &[&str], query: &[(&str, &str)]) -> anyhow::Result<Option<T>> {
        match self.get(path, query) {
            Err(error) if http::has_status(&error, &[404]) => Ok(None),
            found => found.map(Some),
        }
    }

    /// Every page, and the time of the first answer.
    fn list<T: DeserializeOwned>(
        &self,
        path: &[&str],
        query: &[(&str, &str)],
    ) -> anyhow::Result<(Vec<T>, DateTime<Utc>)> {
        let (mut items, mut read_at) = (Vec::new(), None);
        for page in 1..=MOST_PAGES {
            let paging = [("per_page", &*PAGE_SIZE.to_string()), ("page", &*page.to_string())];
            let answer = self.read(&http::url(&self.base, path, &[query, &paging].concat()))?;
            let date = answer
                .headers
                .get(header::DATE)
                .and_then(|date| DateTime::parse_from_rfc2822(date.to_str().ok()?).ok());
            let read_at = *read_at.get_or_insert(date.map_or_else(Utc::now, Into::into));
            let listed: Vec<T> = answer.json()?;
            let is_last = listed.len() < PAGE_SIZE;
            items.extend(listed);
            if is_last {
                return Ok((items, read_at));
            }
        }
        bail!("{} lists more than {} items at {}", self.name, PAGE_SIZE * MOST_PAGES, path.join("/"))
    }

    fn write(&self, method: Method, path: &[&str], body: Option<&Value>) -> Result<(), Failure> {
        Ok(self.send(method, &http::url(&self.base, path, &[]), body)?.json::<IgnoredAny>().map(drop)?)
    }

    /// Both hosts give a file's content in base64.
    fn file(&self, path: &[&str], revision: &str) -> anyhow::Result<Option<Vec<u8>>> {
        let Some(file) = self.find::<Value>(path, &[("ref", revision)])? else { return Ok(None) };
        let encoded = file["content"].as_str().filter(|_| file["encoding"] == "base64");
        let content = encoded.and_then(|lines| BASE64_STANDARD.decode(lines.replace('\n', "")).ok());
        content
            .map(Some)
            .with_context(|| format!("{} is not a file, or is larger than 1 MB", path.last().unwrap_or(&"")))
    }
}
