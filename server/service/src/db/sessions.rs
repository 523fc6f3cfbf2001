//! Stores the sessions of signed-in browsers. Only the digest of a session's token is stored.

use std::time::Duration;

use chrono::{DateTime, Utc};
use sqlx::PgExecutor;

use super::Result;
use crate::base::crypto::sha256;

/// GitHub's ids of the repositories that a person was given access to, each list in order.
#[derive(Debug, Clone, Default, sqlx::FromRow)]
pub struct RepositoryAccess {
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
    pub grants: RepositoryAccess,
    pub checked_at: DateTime<Utc>,
    /// Of the first page of each installation's repositories, which every check reads.
    pub listing_digest: Vec<u8>,
    /// When all pages were last read.
    pub listed_at: DateTime<Utc>,
}

pub async fn get(db: impl PgExecutor<'_>, token: &str) -> Result<Option<Session>> {
    let query = sqlx::query_as(
        "select user_id, coalesce(login, '') as login, coalesce(credentials, '') as credentials,
             coalesce(readable, '{}') as readable, coalesce(writable, '{}') as writable,
             coalesce(administered, '{}') as administered, coalesce(checked_at, created_at) as checked_at,
             coalesce(listing_digest, '') as listing_digest, coalesce(listed_at, checked_at, created_at) as listed_at
         from sessions where token_digest = $1 and expires_at > now()",
    );
    query.bind(sha256(token)).fetch_optional(db).await
}

/// Takes on the check that follows the one at `checked_at`, until `update` or for `longest`. False where another
/// request has taken it on. No connection is held meanwhile.
pub async fn claim_check(
    db: impl PgExecutor<'_>,
    token: &str,
    checked_at: DateTime<Utc>,
    longest: Duration,
) -> Result<bool> {
    let query = sqlx::query(
        "update sessions set claimed_until = now() + $3
         where token_digest = $1 and coalesce(checked_at, created_at) <= $2 and coalesce(claimed_until < now(), true)",
    );
    Ok(query.bind(sha256(token)).bind(checked_at).bind(longest).execute(db).await?.rows_affected() == 1)
}

/// Opens a session of the admin's, until `update` gives it to a person.
pub async fn open(db: impl PgExecutor<'_>, token: &str, lifetime: Duration, credentials: &[u8]) -> Result<()> {
    let query = sqlx::query("insert into sessions (token_digest, expires_at, credentials) values ($1, now() + $2, $3)");
    query.bind(sha256(token)).bind(lifetime).bind(credentials).execute(db).await.map(drop)
}

pub async fn update(db: impl PgExecutor<'_>, token: &str, session: &Session) -> Result<()> {
    sqlx::query(
        "update sessions set user_id = $2, login = $3, credentials = $4, readable = $5, writable = $6,
             administered = $7, checked_at = $8, listing_digest = $9, listed_at = $10, claimed_until = null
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
    .bind(&session.listing_digest)
    .bind(session.listed_at)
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
