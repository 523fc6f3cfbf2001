//! Signed-in browsers. Only the digest of a session's token is stored.

use std::time::Duration;

use chrono::{DateTime, Utc};
use sqlx::PgExecutor;

use super::Result;
use crate::crypto::sha256;

/// GitHub's ids of the repositories that a person was given access to, each list in order.
#[derive(Debug, Clone, Default, sqlx::FromRow)]
pub struct Grants {
    pub readable: Vec<i64>,
    pub writable: Vec<i64>,
    pub administered: Vec<i64>,
}

#[derive(sqlx::FromRow)]
pub struct Session {
    /// Absent for the admin.
    pub user_id: Option<i64>,
    pub login: String,
    pub credentials: Vec<u8>,
    #[sqlx(flatten)]
    pub grants: Grants,
    pub checked_at: DateTime<Utc>,
}

macro_rules! select {
    ($lock:literal) => {
        sqlx::query_as(concat!(
            "select user_id, coalesce(login, '') as login, coalesce(credentials, '') as credentials,
                 coalesce(readable, '{}') as readable, coalesce(writable, '{}') as writable,
                 coalesce(administered, '{}') as administered, coalesce(checked_at, created_at) as checked_at
             from sessions where token_digest = $1 and expires_at > now() ",
            $lock
        ))
    };
}

pub async fn get(db: impl PgExecutor<'_>, token: &str) -> Result<Option<Session>> {
    select!("").bind(sha256(token)).fetch_optional(db).await
}

/// Locks it until the transaction ends. Absent also while another holds the lock.
pub async fn try_lock(transaction: impl PgExecutor<'_>, token: &str) -> Result<Option<Session>> {
    select!("for update skip locked").bind(sha256(token)).fetch_optional(transaction).await
}

/// Opens a session of the admin's, until `update` gives it to a person.
pub async fn open(db: impl PgExecutor<'_>, token: &str, lifetime: Duration, credentials: &[u8]) -> Result<()> {
    let query = sqlx::query("insert into sessions (token_digest, expires_at, credentials) values ($1, now() + $2, $3)");
    query.bind(sha256(token)).bind(lifetime).bind(credentials).execute(db).await.map(drop)
}

pub async fn update(db: impl PgExecutor<'_>, token: &str, session: &Session) -> Result<()> {
    sqlx::query(
        "update sessions set user_id = $2, login = $3, credentials = $4, readable = $5, writable = $6,
             administered = $7, checked_at = $8
         where token_digest = $1",
    )
    .bind(sha256(token))
    .bind(session.user_id)
    .bind(&session.login)
    .bind(&session.credentials)
    .bind(&session.grants.readable)
    .bind(&session.grants.writable)
    .bind(&session.grants.administered)
    .bind(session.checked_at)
    .execute(db)
    .await
    .map(drop)
}

pub async fn close(db: impl PgExecutor<'_>, token: &str) -> Result<()> {
    sqlx::query("delete from sessions where token_digest = $1").bind(sha256(token)).execute(db).await.map(drop)
}

pub async fn close_all_of(db: impl PgExecutor<'_>, user_id: i64) -> Result<()> {
    sqlx::query("delete from sessions where user_id = $1").bind(user_id).execute(db).await.map(drop)
}
