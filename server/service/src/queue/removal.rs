//! Queues the jobs that remove plan values from comments and check runs on GitHub.

use std::time::Duration;

use chrono::Utc;
use serde::{Deserialize, Serialize};
use sqlx::PgConnection;

use super::{Attempt, Job};
use crate::db;
use crate::db::repositories::Repository;

/// Each job takes a few calls, so years of history all at once would use up the quota that the checks need.
const AT_ONCE: u32 = 200;
const BETWEEN_THE_REST: Duration = Duration::from_secs(5);

/// A repository on GitHub, which may no longer be in the database. A stored format: add to it, never rename.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct GitHubRepository {
    pub installation: i64,
    pub full_name: String,
}

/// Queues the removal of these pull requests' comments, and of what the checks on these commits say.
pub async fn enqueue_removal(
    transaction: &mut PgConnection,
    repository: &Repository,
    numbers: impl IntoIterator<Item = i32>,
    commits: impl IntoIterator<Item = String>,
) -> db::Result<()> {
    let Some(installation) = repository.installation() else { return Ok(()) };
    let remote = || GitHubRepository { installation, full_name: repository.full_name() };
    let comments = numbers.into_iter().map(|number| Job::DeleteComment { remote: remote(), number });
    let checks = commits.into_iter().map(|commit| Job::ClearChecks { remote: remote(), commit });
    for (place, job) in (0_u32..).zip(comments.chain(checks).collect::<Vec<_>>()) {
        let run_at = place.checked_sub(AT_ONCE).map(|later| Utc::now() + BETWEEN_THE_REST * later);
        Attempt::first(job).queue(&mut *transaction, run_at).await?;
    }
    Ok(())
}
