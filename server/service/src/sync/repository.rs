//! Looks a repository up on GitHub, stores what GitHub says, and queues the work that a change to it causes.

use crate::base::names::RepositoryName;
use crate::db::repositories::{self, Repository};
use crate::db::{self};
use crate::error::Result;
use crate::github::{self, App, models};
use crate::queue::{self, Job};
use crate::state::State;

/// The repository of this name with its installation, if the App is installed on it.
pub async fn look_up(app: &App, name: &RepositoryName) -> github::Result<Option<(i64, models::Repository)>> {
    let name = name.to_string();
    let installation = app.installation_on(&name).await?;
    let Some(installation) = installation.filter(|found| found.suspended_at.is_none()) else { return Ok(None) };
    Ok(Some((installation.id, app.repository(installation.id, &name).describe().await?)))
}

/// Stores a description that came through this installation, which is thereby known to work.
pub async fn store(state: &State, installation_id: i64, seen: &models::Repository) -> Result<Repository> {
    let description = repositories::Description {
        github_id: seen.id,
        name: RepositoryName::parse(&seen.full_name)?,
        private: seen.private,
        default_branch: seen.default_branch.as_deref(),
        created_at: seen.created_at,
        installation_id,
    };
    let mut transaction = state.db.begin().await?;
    let resumed = db::installations::activate(&mut *transaction, installation_id).await?;
    let (before, now) = repositories::record(&mut transaction, &description).await?;
    if before.as_ref().is_some_and(|before| before.private && !now.private) {
        queue::enqueue(&mut *transaction, Job::WithdrawValues { repository_id: now.id }).await?;
    }
    // Comments link to it by name, and say more once it is private.
    let is_comment_stale =
        before.as_ref().is_some_and(|before| before.full_name() != now.full_name() || !before.private && now.private);
    if is_comment_stale || before.is_none_or(|before| before.installation() != now.installation()) {
        queue::enqueue(&mut *transaction, Job::Repository { id: now.id, closed_too: is_comment_stale }).await?;
    }
    for id in resumed {
        queue::enqueue(&mut *transaction, Job::Repository { id, closed_too: false }).await?;
    }
    transaction.commit().await?;
    Ok(now)
}
