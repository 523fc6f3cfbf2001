//! Issues and redeems one-time codes, for the sign-in link and for registering the App. Only their digests are stored.

use std::time::Duration;

use sqlx::{PgExecutor, PgPool};

use super::Result;
use crate::base::crypto::{random_token, sha256};

#[derive(Debug, Clone, Copy, sqlx::Type)]
#[sqlx(type_name = "text", rename_all = "kebab-case")]
pub enum Purpose {
    SignIn,
    RegisterApp,
}

pub async fn issue_code(db: impl PgExecutor<'_>, purpose: Purpose, lifetime: Duration) -> Result<String> {
    let code = random_token();
    let query = sqlx::query("insert into one_time_codes values ($1, $2, now() + $3)");
    query.bind(sha256(&code)).bind(purpose).bind(lifetime).execute(db).await?;
    Ok(code)
}

/// Whether the code was good. It is not after this.
pub async fn redeem_code(db: impl PgExecutor<'_>, purpose: Purpose, code: &str) -> Result<bool> {
    let query =
        sqlx::query("delete from one_time_codes where code_digest = $1 and purpose = $2 and expires_at > now()");
    Ok(query.bind(sha256(code)).bind(purpose).execute(db).await?.rows_affected() == 1)
}

pub async fn delete_expired(pool: &PgPool) -> Result<()> {
    sqlx::query("delete from sessions where expires_at < now()").execute(pool).await?;
    sqlx::query("delete from one_time_codes where expires_at < now()").execute(pool).await.map(drop)
}
