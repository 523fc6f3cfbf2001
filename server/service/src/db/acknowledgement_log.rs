//! Lists a repository's acknowledgements for the audit log, including those that were withdrawn.

use chrono::{DateTime, Utc};
use kubeplan_engine::check::Seen;
use sqlx::postgres::PgRow;
use sqlx::{FromRow, PgExecutor};
use uuid::Uuid;

use super::{Result, acknowledgements};

#[derive(Debug, sqlx::FromRow)]
pub struct Entry {
    pub id: i64,
    pub pull: i32,
    pub stack: String,
    pub finding_id: String,
    pub rule: String,
    /// The finding's first sentence, as prose.
    pub headline: String,
    /// The plan that was read and its commit, while it is kept.
    pub plan_id: Option<Uuid>,
    pub commit: Option<String>,
    pub reason: String,
    pub user_login: String,
    pub created_at: DateTime<Utc>,
    pub withdrawn_by: Option<String>,
    pub withdrawn_at: Option<DateTime<Utc>>,
    #[sqlx(flatten, try_from = "SeenColumns")]
    pub seen: Seen,
}

struct SeenColumns(Seen);

impl FromRow<'_, PgRow> for SeenColumns {
    fn from_row(row: &PgRow) -> Result<Self> {
        acknowledgements::seen(row).map(SeenColumns)
    }
}

impl From<SeenColumns> for Seen {
    fn from(columns: SeenColumns) -> Self {
        columns.0
    }
}

/// Newest first, from the entry before `before`; of one pull request, where its id is given.
pub async fn page(
    db: impl PgExecutor<'_>,
    repository_id: i64,
    pull_id: Option<i64>,
    before: Option<i64>,
    limit: usize,
) -> Result<Vec<Entry>> {
    // Not a prepared statement: the best plan depends on whether there is a pull request.
    let query = sqlx::query_as(
        "select a.*, pulls.number as pull, (select commit_sha from plans where id = a.plan_id) as commit
         from acknowledgements a join pulls on pulls.id = a.pull_id
         where pulls.repository_id = $1 and ($2::bigint is null or a.pull_id = $2) and a.id < $3
         order by a.id desc limit $4",
    );
    let query = query.persistent(false);
    query.bind(repository_id).bind(pull_id).bind(before.unwrap_or(i64::MAX)).bind(limit as i64).fetch_all(db).await
}
