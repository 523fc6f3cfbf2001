//! The job that runs every five minutes. It asks for missed webhook deliveries, refreshes the OIDC keys, deletes
//! expired rows and closes pull requests that have aged out.

use std::collections::HashSet;
use std::time::Duration;

use chrono::{DateTime, TimeDelta, Utc};

use super::{Next, installation};
use crate::db;
use crate::error::Result;
use crate::github::App;
use crate::queue::enqueue_for_commit;
use crate::state::State;

const INTERVAL: Duration = Duration::from_secs(300);
const CAUGHT_UP_TO: &str = "deliveries-caught-up-to";
/// GitHub may list a delivery minutes after its time.
const OVERLAP: TimeDelta = TimeDelta::minutes(15);
/// GitHub Enterprise Server keeps deliveries this long; github.com for 3 days.
const KEPT: TimeDelta = TimeDelta::days(7);
/// Without the App nothing says that a pull request has ended, so it is closed once CI has been silent for this long.
const LONGEST_SILENCE: TimeDelta = TimeDelta::days(30);

pub(super) async fn run(state: &State) -> Result<Next> {
    db::one_time_codes::delete_expired(&state.db).await?;
    db::deliveries::delete_old(&state.db).await?;
    db::merge_groups::end_old(&state.db).await?;
    db::queue::delete_abandoned(&state.db).await?;
    db::job_allowances::delete_full(&state.db).await?;
    // The event of a run's end may be missed, or come before GitHub's API tells of it.
    for (repository_id, commit) in db::workflow_runs::recently_running(&state.db).await? {
        enqueue_for_commit(&mut *state.db.acquire().await?, repository_id, &commit).await?;
    }
    db::pulls::age_out(&state.db, Utc::now() - LONGEST_SILENCE).await?;
    super::retention::run(state).await?;
    if let Some(app) = state.app().await? {
        // Neither waits for the other to work.
        let keys = state.oidc.prefetch().await;
        catch_up(state, &app).await.and(keys)?;
    }
    Ok(Next::RunAgainAt(Utc::now() + INTERVAL))
}

/// GitHub never retries a delivery by itself.
async fn catch_up(state: &State, app: &App) -> Result<()> {
    let began_at = Utc::now();
    let stored = db::shared_values::get(&state.db, CAUGHT_UP_TO).await?;
    let caught_up_to = stored.and_then(|stored| str::from_utf8(&stored.value).ok()?.parse::<DateTime<Utc>>().ok());
    // The App may be older than this database, or have been away for longer than GitHub remembers.
    installation::sync_served(state, app, caught_up_to.is_none_or(|time| time < began_at - TimeDelta::days(3))).await?;
    let since = caught_up_to.map_or(began_at - KEPT, |time| (time - OVERLAP).max(began_at - KEPT));
    let failed = match app.failed_deliveries(since).await {
        // An App without a webhook has no deliveries.
        Err(crate::github::Error::NotFound) => Vec::new(),
        other => other?,
    };
    let mut asked = HashSet::new();
    // What could not be read the first time cannot be read again.
    for delivery in failed.iter().rev().filter(|delivery| delivery.status_code != 400) {
        if asked.insert(&delivery.guid) && !db::deliveries::exists(&state.db, &delivery.guid).await? {
            match app.redeliver(delivery.id).await {
                Err(error) if error.is_permanent() => {
                    tracing::warn!(%error, delivery.guid, "GitHub refused to redeliver a missed webhook")
                }
                other => other?,
            }
        }
    }
    Ok(db::shared_values::set(&state.db, CAUGHT_UP_TO, began_at.to_rfc3339().as_bytes()).await?)
}
