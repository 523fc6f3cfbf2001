//! Probes whether the database is reachable, so that requests can fail at once during an outage.

use std::time::{Duration, Instant};

use sqlx::{ConnectOptions, Connection, PgPool};
use tokio::sync::Mutex;

const PROBE_TIMEOUT: Duration = Duration::from_secs(5);
const PROBE_LIFETIME: Duration = Duration::from_millis(500);
const TOO_MANY_CONNECTIONS: &str = "53300";

/// Tells a database that is gone from one that is busy. To the pool, both are a long wait.
#[derive(Default)]
pub struct DbHealth {
    latest: Mutex<Option<(Instant, bool)>>,
}

impl DbHealth {
    /// Tries a connection of its own. Those who ask at the same time share one try.
    pub async fn is_up(&self, pool: &PgPool) -> bool {
        let mut latest = self.latest.lock().await;
        if let Some((_, is_up)) = latest.filter(|(at, _)| at.elapsed() < PROBE_LIFETIME) {
            return is_up;
        }
        let options = pool.connect_options();
        let is_up = match tokio::time::timeout(PROBE_TIMEOUT, async { options.connect().await?.close().await }).await {
            Ok(Ok(())) => true,
            Ok(Err(sqlx::Error::Database(refusal))) => refusal.code().as_deref() == Some(TOO_MANY_CONNECTIONS),
            Ok(Err(_)) | Err(_) => false,
        };
        match (latest.is_none_or(|(_, was_up)| was_up), is_up) {
            (true, false) => tracing::error!("the database is unavailable"),
            (false, true) => tracing::info!("the database is available again"),
            _ => {}
        }
        *latest = Some((Instant::now(), is_up));
        is_up
    }

    pub fn was_down(&self) -> bool {
        self.latest.try_lock().is_ok_and(|latest| latest.is_some_and(|(_, is_up)| !is_up))
    }
}
