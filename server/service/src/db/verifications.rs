//! Stores what `kubeplan verify` found.

use chrono::{DateTime, Utc};
use kubeplan_engine::report::{Match, Verification};
use sqlx::postgres::PgRow;
use sqlx::{PgExecutor, Row};

use super::applies::Key;
use super::reports::{decode, encode};
use super::{Result, word};

pub struct Stored {
    pub commit_sha: String,
    pub stack: String,
    pub result: Match,
    /// Absent once retention or an admin has deleted the details.
    pub details: Option<Verification>,
    pub created_at: DateTime<Utc>,
}

pub async fn insert(
    db: impl PgExecutor<'_>,
    key: &Key<'_>,
    pull_id: Option<i64>,
    verification: &Verification,
) -> Result<()> {
    let query = sqlx::query(
        "insert into verifications (repository_id, pull_id, commit_sha, stack, result, body, sent_by)
         values ($1, $2, $3, $4, $5, $6, $7)",
    );
    let query = query.bind(key.repository_id).bind(pull_id).bind(key.commit).bind(key.stack);
    query.bind(verification.result().as_str()).bind(encode(verification)).bind(key.sent_by).execute(db).await.map(drop)
}

/// The latest of each stack, by name.
pub async fn latest_of_pull(db: impl PgExecutor<'_>, pull_id: i64) -> Result<Vec<Stored>> {
    let read = |row: PgRow| {
        Ok(Stored {
            commit_sha: row.try_get("commit_sha")?,
            stack: row.try_get("stack")?,
            result: word(row.try_get("result")?)?,
            details: row.try_get::<Option<&str>, _>("body")?.map(decode).transpose()?,
            created_at: row.try_get("created_at")?,
        })
    };
    let query =
        sqlx::query("select distinct on (stack) * from verifications where pull_id = $1 order by stack, id desc");
    query.bind(pull_id).try_map(read).fetch_all(db).await
}
