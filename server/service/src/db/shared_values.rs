//! A key-value table for what all replicas share, such as the App's credentials and the OIDC signing keys.

use chrono::{DateTime, Utc};
use sqlx::PgExecutor;

use super::Result;

#[derive(sqlx::FromRow)]
pub struct Shared {
    pub value: Vec<u8>,
    pub updated_at: DateTime<Utc>,
}

pub async fn get(db: impl PgExecutor<'_>, name: &str) -> Result<Option<Shared>> {
    sqlx::query_as("select value, updated_at from shared_values where name = $1").bind(name).fetch_optional(db).await
}

pub async fn set(db: impl PgExecutor<'_>, name: &str, value: &[u8]) -> Result<()> {
    let query = sqlx::query(
        "insert into shared_values (name, value) values ($1, $2)
         on conflict (name) do update set value = excluded.value, updated_at = now()",
    );
    query.bind(name).bind(value).execute(db).await.map(drop)
}
