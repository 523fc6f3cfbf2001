//! Finds what some repositories were last sent, for an inbox that has no open pull request to list.

use chrono::{DateTime, Utc};
use sqlx::PgExecutor;
use uuid::Uuid;

use super::Result;

#[derive(sqlx::FromRow)]
pub struct BranchPlan {
    pub id: Uuid,
    /// As `owner/name`.
    pub repository: String,
    pub branch: String,
    pub stack: String,
    pub created_at: DateTime<Utc>,
}

/// Newest first.
pub async fn of_branches(db: impl PgExecutor<'_>, repository_ids: &[i64], limit: i64) -> Result<Vec<BranchPlan>> {
    let query = sqlx::query_as(
        "select p.*, r.owner || '/' || r.name as repository from repositories r, lateral (
             select id, branch, stack, created_at from plans
             where repository_id = r.id and branch is not null order by created_at desc limit $2) p
         where r.id = any($1) order by p.created_at desc limit $2",
    );
    query.bind(repository_ids).bind(limit).fetch_all(db).await
}

pub async fn any_of_finished_pulls(db: impl PgExecutor<'_>, repository_ids: &[i64]) -> Result<bool> {
    let query = sqlx::query_scalar(
        "select exists (select from pulls join plans on plans.pull_id = pulls.id
                        where pulls.repository_id = any($1) and pulls.state <> 'open')",
    );
    query.bind(repository_ids).fetch_one(db).await
}
