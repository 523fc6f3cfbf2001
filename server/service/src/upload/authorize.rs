//! Decides whether a caller may write to a pull request or a branch, before any body is read.
//!
//! GitHub is asked only what the database cannot say. While GitHub is down, as few uploads as possible are refused.

use chrono::{DateTime, Utc};
use kubeplan_engine::Config;

use super::repository::{self, RepositoryRef};
use crate::auth::caller::Caller;
use crate::base::names;
use crate::db::pulls::{self, Pull};
use crate::db::repositories::Repository;
use crate::db::{self};
use crate::error::{Error, Result};
use crate::github::RepositoryApi;
use crate::oidc::Claims;
use crate::state::State;
use crate::team_config::ConfigFiles;
use crate::{sync, team_config};

/// GitHub lists no more of a pull request's commits.
const MOST_COMMITS_LISTED: usize = 250;

#[derive(Debug, Clone)]
pub enum Target {
    Pull(i32),
    Branch(String),
}

/// Permission to store plans for one commit, with what was learned in checking it.
pub struct AuthorizedUpload {
    pub reference: RepositoryRef,
    /// Absent where this is the first that is heard of it.
    pub repository: Option<Repository>,
    pub target: Target,
    pub commit: String,
    pub uploaded_by: String,
    /// The base that CI planned the pull request's merge into, where it says so.
    pub planned_base: Option<String>,
    /// The commit's date, where CI says it. It places the commit among those of its branch.
    pub committed_at: Option<DateTime<Utc>>,
    /// What GitHub said on the way, to be stored with whatever is written.
    pub description: Option<pulls::Description>,
    /// The caller's branch, where GitHub could not say whether it is the pull request's.
    pub claimed_branch: Option<String>,
    /// Whose configuration applies, where it is not the default branch's.
    base_branch: Option<String>,
}

pub async fn authorize(
    state: &State,
    caller: &Caller,
    reference: RepositoryRef,
    target: Target,
    commit: String,
    base: Option<String>,
) -> Result<AuthorizedUpload> {
    let repository = repository::find(state, caller, &reference).await?;
    let mut authorized = AuthorizedUpload::unchecked(reference, repository, target, commit, caller.describe());
    match authorized.target.clone() {
        Target::Pull(number) => {
            let signed_base = match caller {
                Caller::Actions(claims) => claims.base_ref.as_deref().and_then(|base| names::base_branch(base).ok()),
                _ => None,
            };
            authorized.planned_base = signed_base.or(base);
            if let Some(repository) = authorized.repository.clone() {
                authorized.check_pull(state, caller, &repository, number).await?;
            }
        }
        Target::Branch(branch) => {
            // A `workflow_run` job runs the default branch's code, on behalf of a run on any branch.
            if let Caller::Actions(claims) = caller
                && claims.branch() != Some(&branch)
                && !claims.is_for_event("workflow_run")
            {
                return Err(not_for(claims, &format!("branch {branch}")));
            }
            authorized.base_branch = names::merge_queue_entry(&branch).map(|(base, _)| base.to_owned());
        }
    }
    Ok(authorized)
}

fn not_for(claims: &Claims, what: &str) -> Error {
    Error::Forbidden(format!("a token for {} cannot write to {what}", claims.git_ref))
}

impl AuthorizedUpload {
    pub fn unchecked(
        reference: RepositoryRef,
        repository: Option<Repository>,
        target: Target,
        commit: String,
        uploaded_by: String,
    ) -> Self {
        AuthorizedUpload {
            reference,
            repository,
            target,
            commit,
            uploaded_by,
            planned_base: None,
            committed_at: None,
            description: None,
            claimed_branch: None,
            base_branch: None,
        }
    }

    async fn check_pull(&mut self, state: &State, caller: &Caller, repository: &Repository, number: i32) -> Result<()> {
        let forbidden = |claims| Err(not_for(claims, &format!("pull request {number}")));
        // The branch that must be the pull request's head, for a token that is not good for it anyway.
        let needed_head = match caller {
            Caller::Admin | Caller::User(_) | Caller::Token(_) => None,
            Caller::Actions(claims) if claims.pull() == Some(number) => None,
            Caller::Actions(claims) => match claims.branch() {
                Some(branch) if repository.default_branch.as_deref() == Some(branch) => None,
                Some(branch) => Some((claims, branch)),
                None => return forbidden(claims),
            },
        };

        // GitHub has described no pull request of a repository that it has never heard of.
        let stored = match repository.github_id {
            Some(_) => pulls::by_number(&state.db, repository.id, number).await?,
            None => None,
        };
        let described = stored.as_ref().filter(|pull| pull.described_at.is_some());
        let api = state.api(repository).await?;
        let is_as_planned = |pull: &Pull| {
            pull.head_sha == self.commit && (self.planned_base.is_none() || self.planned_base == pull.base_branch)
        };
        if let Some(api) = &api
            && !described.is_some_and(is_as_planned)
        {
            self.description = describe(state, api, repository, number).await?;
        }
        let branches = match (&self.description, described) {
            (Some(fresh), _) => Some((fresh.head_branch.clone(), Some(fresh.base_branch.clone()))),
            (None, known) => known.map(|pull| (pull.head_branch.clone(), pull.base_branch.clone())),
        };
        match (needed_head, &branches) {
            (Some((claims, needed)), Some((head, _))) if head.as_deref() != Some(needed) => return forbidden(claims),
            (Some((_, needed)), None) => self.claimed_branch = Some(needed.to_owned()),
            _ => {}
        }
        self.base_branch = branches.and_then(|(_, base)| base);

        match (&api, &self.description) {
            (Some(api), Some(fresh)) => check_commit(state, caller, api, stored.as_ref(), fresh, &self.commit).await,
            _ => Ok(()),
        }
    }

    /// A mistyped name is stored like that of any repository that is not on GitHub, so the sender is told.
    pub async fn why_no_comment(&self, state: &State) -> Result<Option<String>> {
        let is_installed = self.repository.as_ref().is_some_and(|repository| repository.installation().is_some());
        let RepositoryRef { name, origin } = &self.reference;
        let is_of_github = origin.is_none() && matches!(self.target, Target::Pull(_));
        let is_missed = !is_installed && is_of_github && state.app_cached().await?.is_some();
        Ok(is_missed.then(|| {
            format!(
                "no comment will be posted, because the GitHub App is not installed on {name} or is suspended there"
            )
        }))
    }

    /// The configuration that says what to hide. An upload never goes ahead without it.
    pub async fn config(&self, state: &State) -> Result<(Config, ConfigFiles)> {
        config_of(state, self.repository.as_ref(), self.base_branch.as_deref()).await
    }
}

/// A branch's configuration, or the default branch's. It is fetched again unless the stored copy is fresh.
pub async fn config_of(
    state: &State,
    repository: Option<&Repository>,
    branch: Option<&str>,
) -> Result<(Config, ConfigFiles)> {
    let Some(repository) = repository else { return Ok(Default::default()) };
    let Some(branch) = branch.or(repository.default_branch.as_deref()) else {
        return Ok(Default::default());
    };
    let cached = db::configs::get(&state.db, repository.id, branch).await?;
    if cached.as_ref().is_some_and(|cached| state.settings.timing.is_fresh(cached.fetched_at)) {
        return team_config::effective(cached.as_ref())
            .with_policies(&state.db, repository.id, branch)
            .await?
            .for_upload();
    }
    let fetched = match state.api(repository).await? {
        Some(api) => sync::config::refresh(state, &api, repository, branch, true).await?,
        None => Ok(()),
    };
    match (db::configs::get(&state.db, repository.id, branch).await?, fetched) {
        (None, Err(source)) => Err(Error::NeverFetched { needed: "the repository's configuration", source }),
        (cached, _) => {
            team_config::effective(cached.as_ref()).with_policies(&state.db, repository.id, branch).await?.for_upload()
        }
    }
}

/// `None` while GitHub cannot say.
async fn describe(
    state: &State,
    api: &RepositoryApi,
    repository: &Repository,
    number: i32,
) -> Result<Option<pulls::Description>> {
    let asked_at = Utc::now();
    match state.with_breaker(api.pull(number)).await {
        Ok(Some(seen)) if seen.base.repo.as_ref().map(|base| base.id) == repository.github_id => {
            Ok(Some(sync::pull::description(&seen, asked_at)))
        }
        Ok(None) => Err(Error::NotFound(format!("{} has no pull request {number}", repository.full_name()))),
        Ok(Some(_)) | Err(_) => Ok(None),
    }
}

/// A commit that cannot be checked is let through: only a plan for the head is ever shown as current.
async fn check_commit(
    state: &State,
    caller: &Caller,
    api: &RepositoryApi,
    stored: Option<&Pull>,
    pull: &pulls::Description,
    commit: &str,
) -> Result<()> {
    if pull.head_sha == commit {
        return Ok(());
    }
    if let Some(stored) = stored
        && pulls::has_push(&state.db, stored.id, commit).await?
    {
        return Ok(());
    }
    match state.with_breaker(api.pull_commits(pull.number)).await {
        Ok(commits) if commits.len() < MOST_COMMITS_LISTED && !commits.iter().any(|listed| listed == commit) => {
            let advice = match caller {
                Caller::Actions(claims) if claims.is_for_event("issue_comment") => {
                    "an issue_comment job starts on the default branch, so check the pull request out first"
                }
                _ => "in GitHub Actions, use github.event.pull_request.head.sha, not GITHUB_SHA",
            };
            Err(Error::Invalid(format!(
                "commit {commit} is not in pull request {}, whose head is {}. Send the full SHA of the head commit: \
                 {advice}.",
                pull.number, pull.head_sha
            )))
        }
        _ => Ok(()),
    }
}
