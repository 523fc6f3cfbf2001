//! Lists a pull request's pushes, each with the totals of its plans.

use chrono::{DateTime, Utc};
use kubeplan_engine::report::Verdict;
use sqlx::PgPool;
use uuid::Uuid;

use super::pull_status::Totals;
use crate::db::pulls::Pull;
use crate::db::repositories::Repository;
use crate::db::timeline;
use crate::error::{Error, Result};
use crate::review::{self, StackReview};

#[derive(Debug)]
pub struct Push {
    pub commit: String,
    pub pushed_at: DateTime<Utc>,
    /// Without acknowledgements.
    pub totals: Totals,
    /// The latest of each stack.
    pub plans: Vec<PlanInBrief>,
}

#[derive(Debug)]
pub struct PlanInBrief {
    pub id: Uuid,
    pub stack: String,
    pub verdict: Verdict,
    pub errored: bool,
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
    let commits: Vec<&str> = pushes.iter().map(|push| push.commit_sha.as_str()).collect();
    let config = review::config(pool, repository, pull.base_branch.as_deref()).await?.config;
    let mut reviewed =
        review::review_plans(pool, &config, timeline::plans_at(pool, pull.id, &commits).await?, &[]).await?;
    let describe = |push: timeline::Push| {
        let stacks: Vec<_> = reviewed.extract_if(.., |stack| stack.plan.commit_sha == push.commit_sha).collect();
        let totals = Totals::of(&stacks);
        let in_brief = |StackReview { plan, verdict, .. }| PlanInBrief {
            id: plan.id,
            stack: plan.stack,
            verdict,
            errored: plan.errored,
        };
        Push {
            commit: push.commit_sha,
            pushed_at: push.pushed_at,
            totals,
            plans: stacks.into_iter().map(in_brief).collect(),
        }
    };
    Ok(pushes.into_iter().map(describe).collect())
}

/// The push with this commit SHA, which may be abbreviated.
pub fn find<'a>(pushes: &'a [timeline::Push], commit: &str) -> Result<&'a timeline::Push> {
    let commit = crate::base::names::commit(commit)?;
    let exact = pushes.iter().find(|push| push.commit_sha == commit);
    let found = exact.or_else(|| pushes.iter().find(|push| push.commit_sha.starts_with(&commit)));
    found.ok_or_else(|| Error::no_such("push in this pull request"))
}
