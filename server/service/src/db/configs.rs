//! Caches each branch's `.github/kubeplan.yml`, as it was last fetched from GitHub.

use chrono::{DateTime, Utc};
use sqlx::PgExecutor;

use super::Result;

#[derive(sqlx::FromRow)]
pub struct Cached {
    /// Absent where the branch has no such file.
    pub content: Option<Vec<u8>>,
    /// The content is that of `kubeplan.yaml`, which counts as a mistake.
    pub is_misnamed: bool,
    /// The last content that had no mistake.
    pub usable_content: Option<Vec<u8>>,
    pub fetched_at: DateTime<Utc>,
}

pub async fn get(db: impl PgExecutor<'_>, repository_id: i64, branch: &str) -> Result<Option<Cached>> {
    let query = sqlx::query_as("select * from configs where repository_id = $1 and branch = $2");
    query.bind(repository_id).bind(branch).fetch_optional(db).await
}

/// Returns false if a later fetch has been stored already.
pub async fn set(db: impl PgExecutor<'_>, repository_id: i64, branch: &str, fetched: &Cached) -> Result<bool> {
    let query = sqlx::query(
        "insert into configs values ($1, $2, $3, $4, $5, $6) on conflict (repository_id, branch)
         do update set content = $3, usable_content = $4, fetched_at = $5, is_misnamed = $6
         where configs.fetched_at < $5",
    );
    let query = query.bind(repository_id).bind(branch).bind(&fetched.content).bind(&fetched.usable_content);
    Ok(query.bind(fetched.fetched_at).bind(fetched.is_misnamed).execute(db).await?.rows_affected() == 1)
}

/// Makes the next reader ask GitHub. Returns whether anything was cached.
pub async fn expire(db: impl PgExecutor<'_>, repository_id: i64, branch: &str) -> Result<bool> {
    let query = sqlx::query("update configs set fetched_at = 'epoch' where repository_id = $1 and branch = $2");
    Ok(query.bind(repository_id).bind(branch).execute(db).await?.rows_affected() == 1)
}

/// Those whose default branch's file has the key, though the key may be empty.
pub async fn repositories_with_policies(db: impl PgExecutor<'_>) -> Result<Vec<i64>> {
    let query = sqlx::query_scalar(
        "select id from repositories join configs on (repository_id, branch) = (id, default_branch)
         where position('policies'::bytea in usable_content) > 0",
    );
    query.fetch_all(db).await
}
