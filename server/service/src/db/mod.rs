//! All of the service's SQL, with a file for each table or group of queries. This file connects and migrates.

pub mod acknowledgement_log;
pub mod acknowledgements;
pub mod activity;
pub mod announcements;
pub mod applies;
pub mod apply_statistics;
pub mod approvals;
pub mod branch_plans;
pub mod branch_pushes;
pub mod change_summaries;
pub mod check_runs;
pub mod commands;
pub mod comments;
pub mod configs;
pub mod deletion;
pub mod deliveries;
pub mod demo;
pub mod embedded;
pub mod health;
pub mod inbox;
pub mod installations;
pub mod job_allowances;
pub mod latest_uploads;
pub mod listings;
pub mod merge_groups;
pub mod objects;
pub mod one_time_codes;
pub mod plans;
pub mod policy_files;
pub mod pull_files;
pub mod pull_statuses;
pub mod pulls;
pub mod queue;
pub mod reports;
pub mod repositories;
pub mod retention;
pub mod sessions;
pub mod shared_values;
pub mod timeline;
pub mod tokens;
pub mod verifications;
pub mod visits;
pub mod workflow_runs;

use std::time::Duration;

use anyhow::Context;
use serde::de::DeserializeOwned;
use serde::de::value::StrDeserializer;
use sqlx::postgres::{PgConnectOptions, PgPoolOptions};
use sqlx::{ConnectOptions, Connection, PgExecutor, PgPool};
use url::Url;

pub type Result<T> = sqlx::Result<T>;

/// Each running job holds one connection for its lock, and uses a second.
const CONNECTIONS: u32 = 20;
/// The pool tests a connection as it takes it back, so a busy server need not test it again.
const TRUSTED_FOR: Duration = Duration::from_millis(100);

pub async fn connect(url: &str) -> anyhow::Result<PgPool> {
    let options = options(url).context("DATABASE_URL is not a postgres:// URL")?;
    // The pool would retry in silence, and then report only that it timed out.
    let first = tokio::time::timeout(Duration::from_secs(10), options.connect()).await;
    first
        .context("the database did not answer within 10 seconds")?
        .context("cannot connect to the database")?
        .close()
        .await?;
    let pool = PgPoolOptions::new().max_connections(CONNECTIONS).acquire_timeout(Duration::from_secs(10));
    let pool = pool.test_before_acquire(false).before_acquire(|connection, about| {
        Box::pin(async move {
            if about.idle_for > TRUSTED_FOR {
                connection.ping().await?;
            }
            Ok(true)
        })
    });
    Ok(pool.connect_lazy_with(options))
}

fn options(url: &str) -> Option<PgConnectOptions> {
    let mut url = Url::parse(url).ok()?;
    // To libpq this asks for full verification against the system's roots. sqlx would look for a file of that name.
    let mut parameters: Vec<(String, String)> = url.query_pairs().into_owned().collect();
    let wants_system_roots =
        parameters.extract_if(.., |(name, value)| name == "sslrootcert" && value == "system").count();
    if wants_system_roots > 0 {
        url.query_pairs_mut().clear().extend_pairs(parameters).append_pair("sslmode", "verify-full");
    }
    // PgBouncer refuses a client that sets `extra_float_digits`, and PostgreSQL 12 and later do not need it.
    let options = PgConnectOptions::from_url(&url).ok()?.extra_float_digits(None);
    Some(options.application_name("kubeplan").disable_statement_logging())
}

pub async fn migrate(pool: &PgPool) -> anyhow::Result<()> {
    // During a rolling upgrade an old replica may start after a new one has migrated.
    sqlx::migrate!("../../migrations").set_ignore_missing(true).run(pool).await.context("cannot migrate the database")
}

pub async fn version(db: impl PgExecutor<'_>) -> Result<String> {
    sqlx::query_scalar("select current_setting('server_version')").fetch_one(db).await
}

pub async fn is_migrated(db: impl PgExecutor<'_>) -> Result<bool> {
    sqlx::query_scalar("select to_regclass('shared_values') is not null").fetch_one(db).await
}

/// Takes a lock that every replica respects, until the transaction ends.
pub async fn lock(transaction: impl PgExecutor<'_>, name: &str) -> Result<()> {
    sqlx::query("select pg_advisory_xact_lock(hashtextextended($1, 0))").bind(name).execute(transaction).await.map(drop)
}

pub async fn try_lock(transaction: impl PgExecutor<'_>, name: &str) -> Result<bool> {
    let query = sqlx::query_scalar("select pg_try_advisory_xact_lock(hashtextextended($1, 0))");
    query.bind(name).fetch_one(transaction).await
}

/// Text as a `text` column can hold it.
pub fn storable(text: &str) -> String {
    text.replace('\0', "\u{fffd}")
}

/// A pattern for `like` that finds this text anywhere.
fn containing(text: &str) -> String {
    format!("%{}%", storable(text).replace('\\', "\\\\").replace('%', "\\%").replace('_', "\\_"))
}

/// A variant of one of the Report's enums, from its name in a column.
fn word<T: DeserializeOwned>(text: &str) -> Result<T> {
    T::deserialize(StrDeserializer::<serde::de::value::Error>::new(text))
        .map_err(|error| sqlx::Error::Decode(error.into()))
}

/// One value of each row, to bind as an array.
fn column<'a, Row, T>(rows: &'a [Row], value: impl Fn(&'a Row) -> T) -> Vec<T> {
    rows.iter().map(value).collect()
}

#[cfg(test)]
mod tests {
    use sqlx::ConnectOptions;
    use sqlx::postgres::PgSslMode;

    #[test]
    fn the_system_roots_are_asked_for_as_libpq_does() {
        let options = super::options("postgres://db.example.com/kubeplan?sslrootcert=system").unwrap();
        assert!(matches!(options.get_ssl_mode(), PgSslMode::VerifyFull));
        assert!(!options.to_url_lossy().as_str().contains("sslrootcert"));
    }
}
