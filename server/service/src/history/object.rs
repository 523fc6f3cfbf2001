//! The history of one Kubernetes object: every pull request that planned to change it, merged or not.

use std::collections::HashMap;

use kubeplan_engine::report::{Change, Finding};
use sqlx::PgPool;
use uuid::Uuid;

use crate::db::objects::{self, Occurrence};
use crate::db::repositories::Repository;
use crate::db::{change_summaries, pulls};
use crate::error::Result;
use crate::review::{self, PushPlans, StackState};

#[derive(Debug)]
pub struct Entry {
    pub occurrence: Occurrence,
    pub fate: Fate,
    pub change: Change,
    /// By the default branch's configuration.
    pub findings: Vec<Finding>,
}

/// What became of a planned change by its pull request's last push.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fate {
    Kept,
    Dropped,
    /// The last push has no whole plan of the stack, which is in this state there.
    Unconfirmed(StackState),
}

impl Fate {
    fn of(occurrence: &Occurrence, head: &PushPlans) -> Self {
        let Occurrence { stack, plan_id, .. } = occurrence;
        let state = head.states().of(stack);
        let last_earlier = head.earlier.iter().find(|plan| plan.stack == *stack).filter(|_| !occurrence.is_at_head);
        match head.plan_of(stack) {
            Some(plan) if plan.id == *plan_id => Fate::Kept,
            _ if state.is_known() => Fate::Dropped,
            _ if last_earlier.is_some_and(|plan| plan.id != *plan_id && StackState::of_plan(plan).is_known()) => {
                Fate::Dropped
            }
            _ => Fate::Unconfirmed(state),
        }
    }
}

/// The newest push first. An object's id is that of its change in any plan. The last entry's plan is the next `before`.
pub async fn history(
    pool: &PgPool,
    repository: &Repository,
    id: &str,
    before: Option<Uuid>,
    limit: usize,
) -> Result<Vec<Entry>> {
    let occurrences = objects::occurrences(pool, repository.id, id, before, limit).await?;
    if occurrences.is_empty() {
        return Ok(Vec::new());
    }
    let numbers: Vec<i32> = occurrences.iter().map(|occurrence| occurrence.pull).collect();
    let pulls = pulls::by_numbers(pool, repository.id, &numbers).await?;
    let heads = PushPlans::of_heads(&mut *pool.acquire().await?, repository, &pulls).await?;
    let heads: HashMap<i32, PushPlans> = pulls.iter().map(|pull| pull.number).zip(heads).collect();

    let wanted: Vec<_> = occurrences.iter().map(|occurrence| (occurrence.plan_id, &*occurrence.change_id)).collect();
    let changes = change_summaries::changes(pool, repository.id, &wanted).await?;
    let mut stored = change_summaries::findings(pool, &wanted).await?;
    let config = review::config(pool, repository, None).await?.config;
    let entry = |(occurrence, change): (Occurrence, Option<Change>)| {
        let own = stored.extract_if(.., |stored| stored.plan_id == occurrence.plan_id);
        let reviewed = own.filter_map(|stored| stored.raised.review(&config, &occurrence.stack));
        let findings = reviewed.map(|reviewed| reviewed.finding).collect();
        Some(Entry { fate: Fate::of(&occurrence, heads.get(&occurrence.pull)?), findings, change: change?, occurrence })
    };
    Ok(occurrences.into_iter().zip(changes).filter_map(entry).collect())
}

/// Such as `Deployment shop/cart in east`. Absent for an object that no plan has.
pub async fn title(pool: &PgPool, repository: &Repository, id: &str) -> Result<Option<String>> {
    let Some(plan_id) = objects::latest_plan(pool, repository.id, id).await? else { return Ok(None) };
    let change = change_summaries::changes(pool, repository.id, &[(plan_id, id)]).await?.pop().flatten();
    Ok(change.map(|change| change.title()))
}
