//! Lists a pull request's pushes, each with the state of its stacks and the totals of its plans.

use chrono::{DateTime, Utc};
use kubeplan_engine::report::Verdict;
use sqlx::PgPool;
use uuid::Uuid;

use super::pull_status::Totals;
use crate::db::pulls::Pull;
use crate::db::repositories::Repository;
use crate::db::timeline;
use crate::error::{Error, Result};
use crate::review::{self, PushPlans, StackState};

#[derive(Debug)]
pub struct Push {
    pub commit: String,
    pub pushed_at: DateTime<Utc>,
    /// Without acknowledgements.
    pub totals: Totals,
    /// By name: those that it has or expects, and those that an earlier push planned.
    pub stacks: Vec<StackInPush>,
}

#[derive(Debug)]
pub struct StackInPush {
    pub name: String,
    pub state: StackState,
    /// Its latest plan's id and verdict.
    pub plan: Option<(Uuid, Verdict)>,
}

impl Push {
    pub fn has_plans(&self) -> bool {
        self.totals.verdict.is_some()
    }

    pub fn count(&self, state: StackState) -> usize {
        self.stacks.iter().filter(|stack| stack.state == state).count()
    }
}

/// Newest first.
pub async fn pushes(
    pool: &PgPool,
    repository: &Repository,
    pull: &Pull,
    offset: usize,
    limit: usize,
) -> Result<Vec<Push>> {
    let pushes: Vec<_> = timeline::pushes(pool, pull.id).await?.into_iter().skip(offset).take(limit).collect();
    let commits: Vec<_> = pushes.iter().map(|push| (pull, push.commit_sha.as_str())).collect();
    let loaded = PushPlans::load(&mut *pool.acquire().await?, repository, &commits).await?;
    let Some(config) = loaded.first().map(|plans| &plans.effective.config) else { return Ok(Vec::new()) };
    let plans = loaded.iter().flat_map(|plans| plans.current.clone()).collect();
    let mut reviewed = review::review_plans(pool, config, plans, &[]).await?;
    let describe = |(push, plans): (timeline::Push, &PushPlans)| {
        let own: Vec<_> = reviewed.extract_if(.., |stack| stack.plan.commit_sha == push.commit_sha).collect();
        let in_push = |(name, state): (String, StackState)| {
            let plan = own.iter().find(|stack| stack.plan.stack == name).map(|stack| (stack.plan.id, stack.verdict));
            StackInPush { name, state, plan }
        };
        let stacks = plans.states().0.into_iter().map(in_push).collect();
        Push { commit: push.commit_sha, pushed_at: push.pushed_at, totals: Totals::of(&own), stacks }
    };
    Ok(pushes.into_iter().zip(&loaded).map(describe).collect())
}

/// The last push before this commit's that has plans. `pushes` come newest first.
pub fn planned_before<'a>(pushes: &'a [timeline::Push], commit: &str) -> Option<&'a timeline::Push> {
    pushes.iter().skip_while(|push| push.commit_sha != commit).skip(1).find(|push| push.has_plans)
}

/// The push with this commit SHA, which may be abbreviated.
pub fn find<'a>(pushes: &'a [timeline::Push], commit: &str) -> Result<&'a timeline::Push> {
    let commit = crate::base::names::commit(commit)?;
    let exact = pushes.iter().find(|push| push.commit_sha == commit);
    let found = exact.or_else(|| pushes.iter().find(|push| push.commit_sha.starts_with(&commit)));
    found.ok_or_else(|| Error::no_such("push in this pull request"))
}
