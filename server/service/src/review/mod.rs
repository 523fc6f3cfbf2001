//! Loads a commit's plans, configuration and acknowledgements, and has the engine's `check` decide on them.
//!
//! A [`Review`] is loaded without calling GitHub or reading any diff, so pages and jobs can both afford one.

pub mod acknowledge;
pub mod approval;
pub mod differences;
mod files;
mod merge_group;
mod notices;
mod plan;
mod push;
mod summary;

use kubeplan_engine::Config;
use kubeplan_engine::check::{self, Expectation, Inputs, Outcome, ReviewedFinding, RunUpload};
use kubeplan_engine::report::{Verdict, code};
use sqlx::{PgExecutor, PgPool};

pub use plan::{PlanContext, StackReview, report, review_plans};
pub use push::{PushPlans, StackState, StackStates};
pub use summary::Detail;

use crate::db::announcements::{Scope, ScopeFilter};
use crate::db::plans::Plan;
use crate::db::pulls::Pull;
use crate::db::repositories::Repository;
use crate::db::{self, acknowledgements, workflow_runs};
use crate::error::Result;
use crate::team_config::{self, EffectiveConfig};

pub struct Review {
    pub commit: String,
    pub config: Config,
    pub outcome: Outcome,
    /// The latest plan of each stack, by name.
    pub stacks: Vec<StackReview>,
    /// Each stack's latest plan among earlier pushes.
    pub earlier: Vec<Plan>,
    /// Plans of this commit that do not count, since the pull request has moved to another base.
    pub for_other_base: Vec<Plan>,
    /// As far as GitHub lists them.
    pub changed_files: Vec<String>,
    pub expectation: Expectation,
    /// What is wrong with the configuration, as prose.
    pub config_problem: Option<String>,
    /// That problem fails the check: no good version can stand in, or the pull request itself brings the mistake.
    pub fails_on_config: bool,
    /// The plans are a merge queue's own, whose findings nobody can acknowledge.
    pub is_of_merge_queue: bool,
}

/// The cached configuration of a branch, or of the default branch.
pub async fn config(db: impl PgExecutor<'_>, repository: &Repository, branch: Option<&str>) -> Result<EffectiveConfig> {
    let Some(branch) = branch.or(repository.default_branch.as_deref()) else { return Ok(EffectiveConfig::default()) };
    Ok(team_config::effective(db::configs::get(db, repository.id, branch).await?.as_ref()))
}

/// What CI said for the pull request itself, for its branch, or for whatever has the commit.
pub fn pull_scopes<'a>(pull: &'a Pull, commit: &'a str) -> ScopeFilter<'a> {
    let own_branch = pull.head_branch.as_deref().map(Scope::Branch);
    ScopeFilter {
        repository_id: pull.repository_id,
        commit,
        scopes: [Scope::Everyone, Scope::Pull(pull.number)].into_iter().chain(own_branch).collect(),
        since: pull.retargeted_at.filter(|_| commit == pull.head_sha),
    }
}

/// The pull request's branch, if what CI says about that branch counts for the pull request.
pub async fn own_branch<'a>(
    db: impl PgExecutor<'_>,
    repository: &Repository,
    pull: &'a Pull,
) -> Result<Option<&'a str>> {
    let Some(branch) = pull.head_branch.as_deref() else { return Ok(None) };
    let environments = push::environment_branches(db, repository, &[branch]).await?;
    Ok(environments.iter().all(|other| other != branch).then_some(branch))
}

pub fn branch_scopes<'a>(repository_id: i64, branch: &'a str, commit: &'a str) -> ScopeFilter<'a> {
    ScopeFilter { repository_id, commit, scopes: vec![Scope::Everyone, Scope::Branch(branch)], since: None }
}

/// Only the App can ask GitHub whether a run has ended, so without the App no run counts.
async fn run_uploads(
    db: impl PgExecutor<'_>,
    repository: &Repository,
    filter: &ScopeFilter<'_>,
) -> Result<Vec<RunUpload>> {
    match repository.installation() {
        Some(_) => Ok(workflow_runs::uploads(db, filter).await?),
        None => Ok(Vec::new()),
    }
}

impl Review {
    /// A pull request at one of its commits, usually `pull.head_sha`.
    pub async fn of_pull(pool: &PgPool, repository: &Repository, pull: &Pull, commit: &str) -> Result<Self> {
        Self::of_pull_up_to(pool, repository, pull, commit, None).await
    }

    /// The same without the plans that came after the one with this sequence number.
    pub async fn of_pull_up_to(
        pool: &PgPool,
        repository: &Repository,
        pull: &Pull,
        commit: &str,
        up_to: Option<i64>,
    ) -> Result<Self> {
        // The pool would spend a round trip on taking each statement's connection back.
        let mut db = pool.acquire().await?;
        let PushPlans { current, for_other_base, earlier, effective, files, expected } =
            PushPlans::load_up_to(&mut db, repository, &[(pull, commit)], up_to).await?.remove(0);

        let (changed_files, proposed_error) = files.map(|files| (files.paths, files.config_error)).unwrap_or_default();
        let changes_config = changed_files.iter().any(|path| path == Config::PATH || path == Config::MISNAMED_PATH);
        let (config_problem, fails_on_config) = match proposed_error {
            Some(why) => (Some(format!("`{}` in this pull request has a mistake: {}.", Config::PATH, code(why))), true),
            // The pull request that fixes the file has to be able to pass.
            None => (effective.problem(), effective.lacks_good_version() && !changes_config),
        };
        let decision = check::decide(Inputs {
            config: &effective.config,
            is_config_broken: fails_on_config,
            stacks: plan::with_findings(&mut *db, &current).await?,
            acknowledgements: &acknowledgements::active(&mut *db, pull).await?,
            expected,
        });
        Ok(Review {
            commit: commit.to_owned(),
            config: effective.config.clone(),
            outcome: decision.outcome,
            stacks: StackReview::zip(current, decision.stacks),
            earlier,
            for_other_base,
            changed_files,
            expectation: decision.expectation,
            config_problem,
            fails_on_config,
            is_of_merge_queue: false,
        })
    }

    /// The worst of its stacks'. Absent while there is no plan.
    pub fn verdict(&self) -> Option<Verdict> {
        self.stacks.iter().map(|stack| stack.verdict).max()
    }

    pub fn states(&self) -> StackStates {
        StackStates::new(self.stacks.iter().map(|stack| &stack.plan), &self.earlier, &self.expectation)
    }

    pub fn findings(&self) -> impl Iterator<Item = (&StackReview, &ReviewedFinding)> {
        self.stacks.iter().flat_map(|stack| stack.findings.iter().map(move |finding| (stack, finding)))
    }
}
