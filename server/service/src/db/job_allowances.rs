//! Stores how much of its budget of GitHub calls each job has used, as the time at which the budget is full again.

use std::time::Duration;

use chrono::{DateTime, Utc};
use sqlx::PgExecutor;

use super::Result;

pub async fn full_at(db: impl PgExecutor<'_>, job_key: &str) -> Result<Option<DateTime<Utc>>> {
    sqlx::query_scalar("select full_at from job_allowances where job_key = $1").bind(job_key).fetch_optional(db).await
}

pub async fn spend(db: impl PgExecutor<'_>, job_key: &str, time_to_regain: Duration) -> Result<()> {
    let query = sqlx::query(
        "insert into job_allowances as had values ($1, clock_timestamp() + $2)
         on conflict (job_key) do update set full_at = greatest(had.full_at, clock_timestamp()) + $2",
    );
    query.bind(job_key).bind(time_to_regain).execute(db).await.map(drop)
}

pub async fn delete_full(db: impl PgExecutor<'_>) -> Result<()> {
    sqlx::query("delete from job_allowances where full_at < now()").execute(db).await.map(drop)
}
