//! Moves the demo's rows into the past, so that its pages have a history to show.

use chrono::{DateTime, Utc};
use sqlx::PgExecutor;

use super::Result;

/// Makes all that happened at a commit have happened at this time.
pub async fn backdate(db: impl PgExecutor<'_>, commit: &str, time: DateTime<Utc>) -> Result<()> {
    let query = sqlx::query(
        "with planned as (update plans set created_at = $2, pushed_at = $2 where commit_sha = $1 returning id),
              moved as (update branch_pushes set pushed_at = $2 where commit_sha = $1),
              pushed as (update pushes set pushed_at = $2 where commit_sha = $1),
              updated as (update pulls set updated_at = $2 where head_sha = $1)
         update acknowledgements set created_at = $2 + interval '40 minutes' where plan_id in (select id from planned)",
    );
    query.bind(commit).bind(time).execute(db).await.map(drop)
}

/// Makes a merged pull request's verification and apply have happened at this time, and its approval a little earlier.
pub async fn backdate_merge(db: impl PgExecutor<'_>, pull_id: i64, time: DateTime<Utc>) -> Result<()> {
    let query = sqlx::query(
        "with approved as (update approvals set passed_at = $2 - interval '20 minutes' where pull_id = $1),
              verified as (update verifications set created_at = $2 where pull_id = $1),
              updated as (update pulls set updated_at = $2 where id = $1)
         update applies set created_at = $2 where id in (select apply_id from apply_pulls where pull_id = $1)",
    );
    query.bind(pull_id).bind(time).execute(db).await.map(drop)
}
