//! Remembers what was last posted in each pull request's comment, so that an unchanged comment is not posted again.

use chrono::{DateTime, Utc};
use sqlx::PgExecutor;

use super::Result;

#[derive(sqlx::FromRow)]
pub struct Posted {
    pub github_id: i64,
    /// Absent while a write may or may not have happened.
    pub digest: Option<Vec<u8>>,
    pub written_at: DateTime<Utc>,
}

pub async fn get(db: impl PgExecutor<'_>, pull_id: i64) -> Result<Option<Posted>> {
    sqlx::query_as("select * from comments where pull_id = $1").bind(pull_id).fetch_optional(db).await
}

pub async fn set(db: impl PgExecutor<'_>, pull_id: i64, github_id: i64, digest: &[u8]) -> Result<()> {
    let query = sqlx::query(
        "insert into comments (pull_id, github_id, digest) values ($1, $2, $3)
         on conflict (pull_id) do update set github_id = $2, digest = $3, written_at = clock_timestamp()",
    );
    query.bind(pull_id).bind(github_id).bind(digest).execute(db).await.map(drop)
}

/// Makes the next sync send the body, whatever it is.
pub async fn mark_uncertain(db: impl PgExecutor<'_>, pull_id: i64) -> Result<()> {
    sqlx::query("update comments set digest = null where pull_id = $1").bind(pull_id).execute(db).await.map(drop)
}

/// Makes the next sync look for the comment on GitHub.
pub async fn forget(db: impl PgExecutor<'_>, pull_id: i64) -> Result<()> {
    sqlx::query("delete from comments where pull_id = $1").bind(pull_id).execute(db).await.map(drop)
}
