//! Works out which pull request or branch the plans are for, and makes the two API calls: announcing stacks and
//! uploading a plan.

use anyhow::{Context, anyhow};
use indicatif::{ProgressBar, ProgressStyle};
use kubeplan_engine::render::printable;
use kubeplan_engine::report::Verdict;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;
use ureq::SendBody;
use ureq::http::{Method, header};

use super::ci::Job;
use super::plan::Body;
use super::stacks::DEFAULT_STACK;
use crate::client::{Client, RetryPolicy};

#[derive(clap::Args)]
#[command(next_help_heading = "What the plans are for (read from the CI system or from git by default)")]
pub struct TargetFlags {
    /// The repository.
    #[arg(long, value_name = "OWNER/NAME", env = "KUBEPLAN_REPO")]
    repo: Option<String>,
    /// The pull request's number.
    #[arg(long, value_name = "N")]
    pull: Option<String>,
    /// The base branch that CI merged the pull request into before planning.
    #[arg(long, value_name = "NAME")]
    base: Option<String>,
    /// The branch, for a plan that belongs to no pull request.
    #[arg(long, value_name = "NAME")]
    branch: Option<String>,
    /// The head commit, and not the merge commit that CI may have checked out.
    #[arg(long, value_name = "SHA")]
    commit: Option<String>,
}

pub struct Target {
    owner: String,
    name: String,
    /// `pull` or `branch`, and which.
    pull_or_branch: (&'static str, String),
    commit: String,
    base: Option<String>,
    origin: Option<String>,
    run: Option<String>,
}

impl Target {
    /// What both calls say about it.
    fn query(&self) -> Vec<(&str, &str)> {
        let known = [("base", &self.base), ("origin", &self.origin), ("run", &self.run)];
        let known = known.into_iter().filter_map(|(name, value)| Some((name, value.as_deref()?)));
        [(self.pull_or_branch.0, self.pull_or_branch.1.as_str())].into_iter().chain(known).collect()
    }
}

impl TargetFlags {
    /// Flags come first. One that is empty, as a CI variable often is, counts as not given.
    pub fn target(&self, job: &Job) -> anyhow::Result<Target> {
        let given = |flag| kubeplan_environment::given(flag).map(str::to_owned);
        let unknown = |what: &str, remedy: &str| match job.system {
            Some(system) => anyhow!("{system} does not say which {what} this is; {remedy}"),
            None => anyhow!("cannot tell which {what} this is; {remedy}"),
        };
        let repository = given(&self.repo)
            .or(job.repository.clone())
            .ok_or_else(|| unknown("repository", "pass --repo OWNER/NAME"))?;
        let parts = repository
            .split_once('/')
            .filter(|(owner, name)| !owner.is_empty() && !name.is_empty() && !name.contains('/'));
        let (owner, name) =
            parts.with_context(|| format!("{repository:?} is not a repository's full name; pass --repo OWNER/NAME"))?;
        let targets = [
            ("pull", given(&self.pull)),
            ("branch", given(&self.branch)),
            ("pull", job.pull.clone()),
            ("branch", job.branch.clone()),
        ];
        let pull_or_branch = targets.into_iter().find_map(|(key, value)| Some((key, value?)));
        let pull_or_branch =
            pull_or_branch.ok_or_else(|| unknown("pull request or branch", "pass --pull or --branch"))?;
        let no_commit = || unknown("head commit", job.how_to_find_commit.unwrap_or("pass --commit"));
        // What the job knows of its own repository and pull request says nothing about another.
        let is_own_repository = job.repository.as_ref().is_some_and(|own| own.eq_ignore_ascii_case(&repository));
        let is_own_pull =
            is_own_repository && pull_or_branch.0 == "pull" && job.pull.as_ref() == Some(&pull_or_branch.1);
        Ok(Target {
            owner: owner.to_owned(),
            name: name.to_owned(),
            commit: given(&self.commit).or(job.commit.clone()).ok_or_else(no_commit)?,
            base: given(&self.base).or(job.base.clone().filter(|_| is_own_pull)),
            origin: job.origin.clone().filter(|_| given(&self.repo).is_none()),
            run: job.run.clone().filter(|_| is_own_repository),
            pull_or_branch,
        })
    }
}

impl std::fmt::Display for Target {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Target { owner, name, pull_or_branch: (key, value), commit, .. } = self;
        let pull_or_branch = if *key == "pull" { format!("#{value}") } else { format!(", branch {value},") };
        out.write_str(&printable(&format!("{owner}/{name}{pull_or_branch} at {}", commit.get(..7).unwrap_or(commit))))
    }
}

#[derive(Deserialize)]
pub struct Uploaded {
    pub id: String,
    pub url: String,
    pub verdict: Verdict,
    pub markdown: Option<String>,
    pub notice: Option<String>,
}

pub struct Uploader {
    pub client: Client,
    pub retry: RetryPolicy,
    pub target: Target,
}

impl Uploader {
    /// The server adds to what it was told before, so a repeat does no harm.
    pub fn announce(&self, expected: &[String], failed: &[String], is_complete: bool) -> anyhow::Result<()> {
        let Target { owner, name, commit, .. } = &self.target;
        let url = self.client.url(&["repos", owner, name, "commits", commit, "stacks"], &self.target.query());
        let body = json!({ "expected": expected, "failed": failed, "complete": is_complete });
        self.retry.run(|| self.client.send_json::<IgnoredAny>(Method::PUT, &url, &body)).map(drop)
    }

    /// Without a stack's name it is the commit's only plan. The server answers a repeat with the plan that it has.
    pub fn upload(&self, stack: Option<&str>, body: &Body, with_markdown: bool) -> anyhow::Result<Uploaded> {
        let Target { owner, name, commit, .. } = &self.target;
        let mut query = self.target.query();
        query.push(("commit", commit));
        query.extend(stack.map(|stack| ("stack", stack)));
        query.extend(with_markdown.then_some(("markdown", "true")));
        let url = self.client.url(&["repos", owner, name, "plans"], &query);
        let length = body.bytes.len().to_string();
        let headers = [(header::CONTENT_ENCODING, body.encoding), (header::CONTENT_LENGTH, &length)];
        self.retry.run(|| {
            let progress = progress(stack.unwrap_or(DEFAULT_STACK), "{bar:24} {bytes} of {total_bytes}");
            progress.set_length(body.bytes.len() as u64);
            let mut bytes = progress.wrap_read(body.bytes.as_slice());
            self.client.send(Method::POST, &url, &headers, SendBody::from_reader(&mut bytes))
        })
    }
}

/// Drawn only on a terminal, and wiped when it is dropped.
pub fn progress(stack: &str, template: &str) -> ProgressBar {
    let style =
        ProgressStyle::with_template(&format!("{{spinner}} {{msg}}: {template}")).expect("the template is valid");
    let bar = ProgressBar::new_spinner().with_style(style).with_message(printable(stack).into_owned());
    if !bar.is_hidden() {
        bar.enable_steady_tick(std::time::Duration::from_millis(100));
    }
    bar
}
