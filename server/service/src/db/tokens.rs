//! Stores API tokens and the repositories that each is for. Only the digest of a token's secret is stored.

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use sqlx::types::Json;
use sqlx::{PgConnection, PgExecutor};
use uuid::Uuid;

use super::Result;

/// What a token may do in its repositories.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, sqlx::Type, utoipa::ToSchema)]
#[serde(rename_all = "lowercase")]
#[sqlx(type_name = "text", rename_all = "lowercase")]
pub enum Scope {
    Upload,
    Read,
}

pub type Claims = BTreeMap<String, String>;

#[derive(Debug, Clone, sqlx::FromRow)]
pub struct Token {
    pub id: Uuid,
    pub name: String,
    pub scopes: Vec<Scope>,
    pub repository_ids: Vec<i64>,
    /// As `owner/name`.
    pub repositories: Vec<String>,
    /// Where the token has no secret, and stands for this issuer's OIDC tokens that have `claims`.
    pub issuer: Option<String>,
    #[sqlx(json(nullable))]
    pub claims: Option<Claims>,
    pub created_by: String,
    pub created_at: DateTime<Utc>,
    pub expires_at: Option<DateTime<Utc>>,
    /// To the minute.
    pub last_used_at: Option<DateTime<Utc>>,
}

pub struct NewToken {
    pub name: String,
    pub scopes: Vec<Scope>,
    pub repository_ids: Vec<i64>,
    pub expires_at: Option<DateTime<Utc>>,
    pub created_by: String,
}

pub enum Proof<'a> {
    /// `form_key` names the dashboard's form that asks for the token.
    Secret {
        digest: &'a [u8],
        form_key: Option<Uuid>,
    },
    Oidc {
        issuer: &'a str,
        claims: &'a Claims,
    },
}

macro_rules! select {
    ($rest:literal) => {
        sqlx::query_as(concat!(
            "select t.*, array_agg(r.id order by r.id) as repository_ids,
                    array_agg(r.owner || '/' || r.name order by r.id) as repositories
             from api_tokens t join api_token_repositories g on g.token_id = t.id
                  join repositories r on r.id = g.repository_id ",
            $rest
        ))
    };
}

/// `None` if the same form has already made a token.
pub async fn insert(transaction: &mut PgConnection, new: &NewToken, proof: Proof<'_>) -> Result<Option<Token>> {
    let id = Uuid::now_v7();
    let (digest, form_key, issuer, claims) = match proof {
        Proof::Secret { digest, form_key } => (Some(digest), form_key, None, None),
        Proof::Oidc { issuer, claims } => (None, None, Some(issuer), Some(Json(claims))),
    };
    sqlx::query(
        "with made as (
             insert into api_tokens (id, name, scopes, secret_digest, issuer, claims, created_by, expires_at, form_key)
             values ($1, $2, $3, $4, $5, $6, $7, $8, $10) on conflict (form_key) do nothing returning id)
         insert into api_token_repositories select distinct id, unnest($9) from made",
    )
    .bind(id)
    .bind(&new.name)
    .bind(&new.scopes)
    .bind(digest)
    .bind(issuer)
    .bind(claims)
    .bind(&new.created_by)
    .bind(new.expires_at)
    .bind(&new.repository_ids)
    .bind(form_key)
    .execute(&mut *transaction)
    .await?;
    select!("where t.id = $1 group by t.id").bind(id).fetch_optional(transaction).await
}

pub async fn by_digest(db: impl PgExecutor<'_>, digest: &[u8]) -> Result<Option<Token>> {
    select!("where secret_digest = $1 group by t.id").bind(digest).fetch_optional(db).await
}

pub async fn of_issuer(db: impl PgExecutor<'_>, issuer: &str) -> Result<Vec<Token>> {
    select!("where issuer = $1 group by t.id order by t.id").bind(issuer).fetch_all(db).await
}

/// Newest first.
pub async fn page(db: impl PgExecutor<'_>, before: Option<Uuid>, limit: i64) -> Result<Vec<Token>> {
    let query = select!("where $1 is null or t.id < $1 group by t.id order by t.id desc limit $2");
    query.bind(before).bind(limit).fetch_all(db).await
}

/// Newest first. Each lists this repository alone: the reader may not know of a token's others.
pub async fn of_repository(db: impl PgExecutor<'_>, repository_id: i64) -> Result<Vec<Token>> {
    select!("where r.id = $1 group by t.id order by t.id desc").bind(repository_id).fetch_all(db).await
}

/// For each of the repository's tokens that has others, the ids of those.
pub async fn other_repositories(db: impl PgExecutor<'_>, repository_id: i64) -> Result<Vec<(Uuid, Vec<i64>)>> {
    let query = sqlx::query_as(
        "select token_id, array_agg(other.repository_id)
         from api_token_repositories own join api_token_repositories other using (token_id)
         where own.repository_id = $1 and other.repository_id <> $1 group by token_id",
    );
    query.bind(repository_id).fetch_all(db).await
}

pub async fn note_use(db: impl PgExecutor<'_>, id: Uuid) -> Result<()> {
    sqlx::query("update api_tokens set last_used_at = now() where id = $1").bind(id).execute(db).await.map(drop)
}

/// Whether there was such a token.
pub async fn delete(db: impl PgExecutor<'_>, id: Uuid) -> Result<bool> {
    Ok(sqlx::query("delete from api_tokens where id = $1").bind(id).execute(db).await?.rows_affected() == 1)
}

/// Takes one repository from a token, and deletes a token that has no other. Whether it had this one.
pub async fn remove_repository(db: impl PgExecutor<'_>, id: Uuid, repository_id: i64) -> Result<bool> {
    let query = sqlx::query_scalar(
        "with removed as (delete from api_token_repositories where token_id = $1 and repository_id = $2 returning 1),
              emptied as (delete from api_tokens where id = $1 and not exists (
                              select from api_token_repositories where token_id = $1 and repository_id <> $2))
         select exists (select from removed)",
    );
    query.bind(id).bind(repository_id).fetch_one(db).await
}
