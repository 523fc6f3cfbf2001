//! Lists a pull request's pushes in their order.

use chrono::{DateTime, Utc};
use sqlx::PgExecutor;

use super::Result;

#[derive(Debug, Clone, sqlx::FromRow)]
pub struct Push {
    pub commit_sha: String,
    pub pushed_at: DateTime<Utc>,
    pub has_plans: bool,
}

/// Newest first.
pub async fn pushes(db: impl PgExecutor<'_>, pull_id: i64) -> Result<Vec<Push>> {
    let query = sqlx::query_as(
        "select commit_sha, pushed_at,
             exists (select from plans where pull_id = $1 and commit_sha = push.commit_sha and claimed_branch is null)
             as has_plans
         from ordered_pushes push where pull_id = $1 order by place desc, commit_sha desc",
    );
    query.bind(pull_id).fetch_all(db).await
}
