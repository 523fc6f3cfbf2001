//! Deletes plans that are older than `KUBEPLAN_RETENTION_DAYS`. Pull requests, acknowledgements, approvals and
//! the results of applies stay, as the record.

use std::time::{Duration, Instant};

use chrono::{TimeDelta, Utc};

use crate::base::metrics::METRICS;
use crate::db::{objects, retention};
use crate::error::Result;
use crate::state::State;

/// Small, so that no transaction is long even where each plan has thousands of changes.
const BATCH: u16 = 200;
/// The rest waits for the next round.
const LONGEST_ROUND: Duration = Duration::from_secs(60);

pub(super) async fn run(state: &State) -> Result<()> {
    let Some(days) = state.settings.operations.retention_days else { return Ok(()) };
    let cutoff = Utc::now() - TimeDelta::days(days.into());
    let began = Instant::now();
    let mut plans = 0;
    let is_through = loop {
        let deleted = retention::delete_old_plans(&state.db, cutoff, BATCH.into()).await?;
        METRICS.plans_deleted(deleted);
        plans += deleted;
        if deleted < BATCH.into() || began.elapsed() > LONGEST_ROUND {
            break deleted < BATCH.into();
        }
    };
    retention::delete_old_details(&state.db, cutoff).await?;
    retention::delete_old_commits(&state.db, cutoff).await?;
    retention::delete_old_working_data(&state.db, cutoff).await?;
    if plans > 0 {
        if is_through {
            objects::restore_from_older(&state.db, cutoff).await?;
        }
        tracing::info!(plans, days, "old plans were deleted");
    }
    Ok(())
}
