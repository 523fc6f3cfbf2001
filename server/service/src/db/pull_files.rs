//! Caches the list of files that a pull request changes at its head commit.

use sqlx::PgExecutor;

use super::pulls::Pull;
use super::{Result, storable};

#[derive(Debug, sqlx::FromRow)]
pub struct PullFiles {
    pub paths: Vec<String>,
    /// GitHub lists only so many, and none where the diff is too large for it.
    pub complete: bool,
    /// GitHub failed to list them, and is to be asked again.
    pub is_provisional: bool,
    /// What is wrong with the configuration that the pull request proposes.
    pub config_error: Option<String>,
}

/// Absent unless they were listed for this commit and the present base.
pub async fn get(db: impl PgExecutor<'_>, pull: &Pull, commit: &str) -> Result<Option<PullFiles>> {
    let query = sqlx::query_as("select * from pull_files where pull_id = $1 and head_sha = $2 and base_branch = $3");
    query.bind(pull.id).bind(commit).bind(&pull.base_branch).fetch_optional(db).await
}

pub async fn set(db: impl PgExecutor<'_>, pull: &Pull, files: &PullFiles) -> Result<()> {
    sqlx::query(
        "insert into pull_files values ($1, $2, $3, $4, $5, $6, $7)
         on conflict (pull_id) do update
         set head_sha = $2, base_branch = $3, paths = $4, complete = $5, config_error = $6, is_provisional = $7",
    )
    .bind(pull.id)
    .bind(&pull.head_sha)
    .bind(&pull.base_branch)
    .bind(&files.paths)
    .bind(files.complete)
    .bind(files.config_error.as_deref().map(storable))
    .bind(files.is_provisional)
    .execute(db)
    .await
    .map(drop)
}

pub async fn forget(db: impl PgExecutor<'_>, pull_id: i64) -> Result<()> {
    sqlx::query("delete from pull_files where pull_id = $1").bind(pull_id).execute(db).await.map(drop)
}
