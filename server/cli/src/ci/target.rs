//! Works out which repository, pull request, branch and commit a command is about. Flags come first, and then what the CI
//! system says. A flag that is empty, as a CI variable often is, counts as not given.

use std::fmt;

use anyhow::{Context, anyhow};
use kubeplan_engine::render::printable;

use super::{Job, git};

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

#[derive(Clone)]
pub struct Repository {
    pub owner: String,
    pub name: String,
    /// Its host and path, where it is known not to be on GitHub.
    pub origin: Option<String>,
}

/// What a plan is uploaded for.
pub struct Target {
    pub repository: Repository,
    /// `pull` or `branch`, and which.
    pull_or_branch: (&'static str, String),
    pub commit: String,
    base: Option<String>,
    run: Option<String>,
    /// Only for a branch, whose commits the server orders by it.
    committed_at: Option<String>,
}

/// What is applied: a commit of a branch, or a pull request before its merge.
pub struct Deployment {
    pub repository: Repository,
    pub commit: String,
    pub branch: Option<String>,
    pub pull: Option<String>,
}

fn given(flag: &Option<String>) -> Option<String> {
    kubeplan_environment::given(flag).map(str::to_owned)
}

fn unknown(job: &Job, what: &str, remedy: &str) -> anyhow::Error {
    match job.system {
        Some(system) => anyhow!("{system} does not say which {what} this is; {remedy}"),
        None => anyhow!("cannot tell which {what} this is; {remedy}"),
    }
}

impl TargetFlags {
    pub fn repository(&self, job: &Job) -> anyhow::Result<Repository> {
        let full_name = given(&self.repo).or(job.repository.clone());
        let full_name = full_name.ok_or_else(|| unknown(job, "repository", "pass --repo OWNER/NAME"))?;
        let parts = full_name
            .split_once('/')
            .filter(|(owner, name)| !owner.is_empty() && !name.is_empty() && !name.contains('/'));
        let (owner, name) =
            parts.with_context(|| format!("{full_name:?} is not a repository's full name; pass --repo OWNER/NAME"))?;
        let origin = job.origin.clone().filter(|_| given(&self.repo).is_none());
        Ok(Repository { owner: owner.to_owned(), name: name.to_owned(), origin })
    }

    pub fn commit(&self, job: &Job) -> anyhow::Result<String> {
        let commit = given(&self.commit).or(job.commit.clone());
        commit.ok_or_else(|| unknown(job, "head commit", job.how_to_find_commit.unwrap_or("pass --commit")))
    }

    /// Absent where the job is for a branch.
    pub fn pull(&self, job: &Job) -> Option<String> {
        given(&self.pull).or(job.pull.clone().filter(|_| given(&self.branch).is_none()))
    }

    pub fn target(&self, job: &Job) -> anyhow::Result<Target> {
        let repository = self.repository(job)?;
        let branch = || Some(("branch", given(&self.branch).or(job.branch.clone())?));
        let pull_or_branch = self.pull(job).map(|number| ("pull", number)).or_else(branch);
        let pull_or_branch =
            pull_or_branch.ok_or_else(|| unknown(job, "pull request or branch", "pass --pull or --branch"))?;
        // What the job knows of its own repository and pull request says nothing about another.
        let is_own_repository =
            job.repository.as_ref().is_some_and(|own| own.eq_ignore_ascii_case(&repository.to_string()));
        let is_own_pull =
            is_own_repository && pull_or_branch.0 == "pull" && job.pull.as_ref() == Some(&pull_or_branch.1);
        let commit = self.commit(job)?;
        Ok(Target {
            committed_at: (pull_or_branch.0 == "branch").then(|| git::commit_date(&commit)).flatten(),
            commit,
            base: given(&self.base).or(job.base.clone().filter(|_| is_own_pull)),
            run: job.run.clone().filter(|_| is_own_repository),
            repository,
            pull_or_branch,
        })
    }

    pub fn deployment(&self, job: &Job) -> anyhow::Result<Deployment> {
        // A job for a pull request, and a laptop that names one, may be on the pull request's own branch.
        let is_on_base = job.pull.is_none() && (job.system.is_some() || given(&self.pull).is_none());
        Ok(Deployment {
            repository: self.repository(job)?,
            commit: self.commit(job)?,
            branch: given(&self.branch).or(job.branch.clone().filter(|_| is_on_base)),
            pull: self.pull(job),
        })
    }
}

impl Target {
    /// What every call says about it, besides the commit.
    pub fn query(&self) -> Vec<(&str, &str)> {
        let known = [("base", &self.base), ("run", &self.run), ("committed_at", &self.committed_at)];
        let known = known.into_iter().filter_map(|(name, value)| Some((name, value.as_deref()?)));
        [(self.pull_or_branch.0, self.pull_or_branch.1.as_str())].into_iter().chain(known).collect()
    }
}

impl Deployment {
    pub fn query<'a>(&'a self, stack: &'a str) -> Vec<(&'a str, &'a str)> {
        let known = [("branch", &self.branch), ("pull", &self.pull)];
        let known = known.into_iter().filter_map(|(name, value)| Some((name, value.as_deref()?)));
        [("commit", self.commit.as_str()), ("stack", stack)].into_iter().chain(known).collect()
    }
}

impl fmt::Display for Repository {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}/{}", self.owner, self.name)
    }
}

impl fmt::Display for Target {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Target { repository, pull_or_branch: (key, value), commit, .. } = self;
        let pull_or_branch = if *key == "pull" { format!("#{value}") } else { format!(", branch {value},") };
        out.write_str(&printable(&format!("{repository}{pull_or_branch} at {}", commit.get(..7).unwrap_or(commit))))
    }
}
