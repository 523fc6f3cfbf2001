//! Limits how often one job may call GitHub, across replicas and restarts. A whole organization shares an
//! installation's rate limit, so a job that keeps being queued must not be able to use it up.
//!
//! An installation's quota is shared by a whole organization, so one subject in a loop must not be able to use it up.

use chrono::{DateTime, Utc};
use sqlx::PgExecutor;

use crate::db::{self, job_allowances};
use crate::settings::Timing;

/// When the job may run again, if it has used up its calls.
pub(super) async fn exhausted_until(
    db: impl PgExecutor<'_>,
    timing: &Timing,
    job_key: &str,
) -> db::Result<Option<DateTime<Utc>>> {
    let time_to_fill = timing.time_to_earn_a_call * timing.calls_in_a_row;
    let full_at = job_allowances::full_at(db, job_key).await?;
    Ok(full_at.map(|time| time - time_to_fill).filter(|time| *time > Utc::now()))
}

/// A run is never cut short: one that takes more than is left makes the next wait longer.
pub(super) async fn spend(db: impl PgExecutor<'_>, timing: &Timing, job_key: &str, calls: u32) -> db::Result<()> {
    match calls {
        0 => Ok(()),
        _ => job_allowances::spend(db, job_key, timing.time_to_earn_a_call * calls).await,
    }
}
