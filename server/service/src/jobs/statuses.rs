//! Updates the inbox's statuses in the background. This is no queued job, because `status_changes` is its queue.

use std::time::Duration;

use crate::history::stored_statuses;
use crate::state::State;

/// The changes to one pull request within this time share one update.
const INTERVAL: Duration = Duration::from_secs(1);
const AFTER_FAILURE: Duration = Duration::from_secs(10);

/// Runs until it is dropped, which is safe at any point.
pub(super) async fn keep_updated(state: &State) {
    loop {
        match stored_statuses::update_some(&state.db).await {
            Ok(true) => {}
            Ok(false) => tokio::time::sleep(INTERVAL).await,
            Err(error) => {
                tracing::warn!(%error, "the inbox could not be updated, and will be tried again");
                tokio::time::sleep(AFTER_FAILURE).await;
            }
        }
    }
}
