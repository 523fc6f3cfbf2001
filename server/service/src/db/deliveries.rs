//! Stores the webhook deliveries that GitHub has sent, so that each is handled once.

use sqlx::PgExecutor;

use super::Result;

/// A repeat changes nothing. `event` is absent where there is nothing to do.
pub async fn insert(db: impl PgExecutor<'_>, guid: &str, event: Option<&str>) -> Result<()> {
    let query = sqlx::query("insert into deliveries (guid, event) values ($1, $2) on conflict do nothing");
    query.bind(guid).bind(event).execute(db).await.map(drop)
}

pub async fn unhandled(db: impl PgExecutor<'_>, guid: &str) -> Result<Option<String>> {
    let query = sqlx::query_scalar("select event from deliveries where guid = $1 and event is not null");
    query.bind(guid).fetch_optional(db).await
}

pub async fn mark_handled(db: impl PgExecutor<'_>, guid: &str) -> Result<()> {
    sqlx::query("update deliveries set event = null where guid = $1").bind(guid).execute(db).await.map(drop)
}

pub async fn exists(db: impl PgExecutor<'_>, guid: &str) -> Result<bool> {
    sqlx::query_scalar("select exists (select from deliveries where guid = $1)").bind(guid).fetch_one(db).await
}

/// GitHub Enterprise Server can deliver an event again for 7 days.
pub async fn delete_old(db: impl PgExecutor<'_>) -> Result<()> {
    sqlx::query("delete from deliveries where received_at < now() - interval '8 days'").execute(db).await.map(drop)
}
