//! The history of one Kubernetes object: every pull request that planned to change it, merged or not.

use kubeplan_engine::report::{Change, Finding};
use sqlx::PgPool;
use uuid::Uuid;

use crate::db::change_summaries;
use crate::db::objects::{self, Occurrence};
use crate::db::repositories::Repository;
use crate::error::Result;
use crate::review;

#[derive(Debug)]
pub struct Entry {
    pub occurrence: Occurrence,
    pub change: Change,
    /// By the default branch's configuration.
    pub findings: Vec<Finding>,
}

/// Newest first. An object's id is that of its change in any plan. The last entry's plan is the next `before`.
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
    let plan_ids: Vec<Uuid> = occurrences.iter().map(|occurrence| occurrence.plan_id).collect();
    let wanted: Vec<_> = plan_ids.iter().map(|plan_id| (*plan_id, id)).collect();
    let changes = change_summaries::changes(pool, repository.id, &wanted).await?;
    let mut stored = change_summaries::findings(pool, &plan_ids, id).await?;
    let config = review::config(pool, repository, None).await?.config;
    let entry = |(occurrence, change): (Occurrence, Option<Change>)| {
        let own = stored.extract_if(.., |stored| stored.plan_id == occurrence.plan_id);
        let reviewed = own.filter_map(|stored| stored.raised.review(&config, &occurrence.stack));
        Some(Entry { findings: reviewed.map(|reviewed| reviewed.finding).collect(), change: change?, occurrence })
    };
    Ok(occurrences.into_iter().zip(changes).filter_map(entry).collect())
}
