//! The state of each of a repository's stacks on its branches, with its latest plan and its drift.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use chrono::{DateTime, Utc};
use kubeplan_engine::report::{Drift, Verdict};
use sqlx::PgPool;

use crate::db::branch_pushes::{self, AnnouncedStack};
use crate::db::change_summaries;
use crate::db::plans::Plan;
use crate::db::repositories::Repository;
use crate::error::Result;
use crate::review::{self, StackReview, StackState};

/// Only the App can ask which branch is the default.
const USUAL_DEFAULT_BRANCHES: [&str; 2] = ["main", "master"];

#[derive(Debug)]
pub struct Stack {
    pub name: String,
    pub state: StackState,
    /// Absent where CI has only ever failed.
    pub latest: Option<StackPlan>,
    /// The commit at which the stack has since failed, or is awaited.
    pub unplanned: Option<AnnouncedStack>,
}

#[derive(Debug)]
pub struct StackPlan {
    pub plan: Plan,
    pub branch: String,
    pushed_at: DateTime<Utc>,
    pub planned_at: DateTime<Utc>,
    pub verdict: Verdict,
    pub drift: Vec<Drift>,
}

/// By name. The default branch is preferred to any other.
pub async fn list(pool: &PgPool, repository: &Repository) -> Result<Vec<Stack>> {
    let defaults = repository.default_branch.as_deref().map_or(USUAL_DEFAULT_BRANCHES.to_vec(), |name| vec![name]);
    let plans = latest_plans(pool, repository, &defaults).await?;
    let branches: BTreeSet<&str> = plans.iter().map(|latest| &*latest.branch).chain(defaults.iter().copied()).collect();
    let announced = branch_pushes::announced(pool, repository.id, &Vec::from_iter(branches)).await?;

    let mut last_planned: HashMap<String, DateTime<Utc>> = HashMap::new();
    let mut stacks = BTreeMap::new();
    for latest in plans {
        let time = last_planned.entry(latest.branch.clone()).or_insert(latest.pushed_at);
        *time = latest.pushed_at.max(*time);
        let (name, state) = (latest.plan.stack.clone(), StackState::of_plan(&latest.plan));
        stacks.insert(name.clone(), Stack { name, state, latest: Some(latest), unplanned: None });
    }
    for said in announced {
        let known = stacks.get(&said.stack);
        let is_news = match known.and_then(|stack| stack.latest.as_ref()).filter(|latest| latest.branch == said.branch)
        {
            // A plan clears its own commit's failure, so a failure that is left came after the plan.
            Some(latest) if latest.plan.commit_sha == said.commit => said.has_failed,
            Some(latest) => latest.pushed_at < said.pushed_at,
            // A name that never had a plan may be a mistake, so it goes once the branch has moved on.
            None => {
                said.has_failed
                    && defaults.contains(&said.branch.as_str())
                    && last_planned.get(&said.branch).is_none_or(|time| *time <= said.pushed_at)
            }
        };
        if is_news && known.is_none_or(|stack| stack.unplanned.is_none()) {
            let (name, state) =
                (said.stack.clone(), if said.has_failed { StackState::Failed } else { StackState::Awaited });
            let latest = stacks.remove(&name).and_then(|stack| stack.latest);
            stacks.insert(name.clone(), Stack { name, state, latest, unplanned: Some(said) });
        }
    }
    Ok(stacks.into_values().collect())
}

async fn latest_plans(pool: &PgPool, repository: &Repository, preferred: &[&str]) -> Result<Vec<StackPlan>> {
    let found = branch_pushes::latest_plans(pool, repository.id, preferred).await?;
    let (plans, times): (Vec<_>, Vec<_>) =
        found.into_iter().map(|latest| (latest.plan, (latest.pushed_at, latest.planned_at))).unzip();
    let config = review::config(pool, repository, None).await?.config;
    let envelopes = change_summaries::envelopes(pool, &plans.iter().map(|plan| plan.id).collect::<Vec<_>>()).await?;
    let reviewed = review::review_plans(pool, &config, plans, &[]).await?.into_iter().zip(envelopes).zip(times);
    Ok(reviewed
        .map(|((StackReview { plan, verdict, .. }, envelope), (pushed_at, planned_at))| StackPlan {
            branch: plan.branch.clone().unwrap_or_default(),
            plan,
            pushed_at,
            planned_at,
            verdict,
            drift: envelope.drift,
        })
        .collect())
}
