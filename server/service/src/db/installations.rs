//! Stores the GitHub App's installations, and whether each is suspended or waiting out a rate limit.

use chrono::{DateTime, Utc};
use sqlx::PgExecutor;

use super::Result;

pub async fn suspend(db: impl PgExecutor<'_>, id: i64) -> Result<()> {
    sqlx::query("update installations set suspended = true where id = $1").bind(id).execute(db).await.map(drop)
}

/// Notes that it works. Returns the ids of its repositories if it was suspended until now.
pub async fn activate(db: impl PgExecutor<'_>, id: i64) -> Result<Vec<i64>> {
    let query = sqlx::query_scalar(
        "with added as (insert into installations (id) values ($1) on conflict do nothing),
              resumed as (update installations set suspended = false where id = $1 and suspended returning id)
         select id from repositories where installation_id in (select id from resumed)",
    );
    query.bind(id).fetch_all(db).await
}

/// Its repositories and their history stay.
pub async fn delete(db: impl PgExecutor<'_>, id: i64) -> Result<()> {
    sqlx::query("delete from installations where id = $1").bind(id).execute(db).await.map(drop)
}

pub async fn pause(db: impl PgExecutor<'_>, id: i64, until: DateTime<Utc>) -> Result<()> {
    let query = sqlx::query("update installations set paused_until = greatest(paused_until, $2) where id = $1");
    query.bind(id).bind(until).execute(db).await.map(drop)
}

pub async fn ids(db: impl PgExecutor<'_>) -> Result<Vec<i64>> {
    sqlx::query_scalar("select id from installations").fetch_all(db).await
}

/// For a new App, which has no installation yet and cannot edit the comments and check runs of the one before it.
pub async fn forget_all(db: impl PgExecutor<'_>) -> Result<()> {
    let query = sqlx::query(
        "with uncommented as (delete from comments), unchecked as (update check_runs set digest = null)
         delete from installations",
    );
    query.execute(db).await.map(drop)
}
