//! Fetches a branch's `.github/kubeplan.yml`, caches it, and queues the work that a change to it causes.

use chrono::Utc;
use kubeplan_engine::Config;

use crate::db::configs::Cached;
use crate::db::repositories::Repository;
use crate::error::Result;
use crate::github::{self, RepositoryApi};
use crate::queue::{self, Job};
use crate::state::State;
use crate::{db, team_config};

/// Brings a branch's cached configuration up to date. The inner result is GitHub's; on its failure the cache stays.
pub async fn refresh(
    state: &State,
    api: &RepositoryApi,
    repository: &Repository,
    branch: &str,
    is_client_waiting: bool,
) -> Result<github::Result<()>> {
    let cached = db::configs::get(&state.db, repository.id, branch).await?;
    if cached.as_ref().is_some_and(|cached| state.settings.timing.is_fresh(cached.fetched_at)) {
        return Ok(Ok(()));
    }
    let fetched_at = Utc::now();
    let fetch = async {
        let (content, is_misnamed) = match api.file(Config::PATH, branch).await? {
            Some(content) => (Some(content), false),
            None => {
                api.file(Config::MISNAMED_PATH, branch).await?.map_or((None, false), |content| (Some(content), true))
            }
        };
        // A repository that the App can no longer see gives a 404 too, and its hidden values must stay hidden.
        let has_vanished = content.is_none() && cached.as_ref().is_some_and(|cached| cached.content.is_some());
        if has_vanished && Some(api.describe().await?.id) != repository.github_id {
            return Err(github::Error::NotFound);
        }
        Ok((content, is_misnamed))
    };
    let (content, is_misnamed) = match if is_client_waiting { state.with_breaker(fetch).await } else { fetch.await } {
        Ok(found) => found,
        Err(error) => return Ok(Err(error)),
    };
    let has_changed =
        cached.as_ref().is_some_and(|cached| cached.content != content || cached.is_misnamed != is_misnamed);
    let usable_content = match Config::from_file(content.as_deref().unwrap_or_default()) {
        Ok(_) if !is_misnamed => content.clone(),
        _ => cached.as_ref().and_then(|cached| cached.usable_content.clone()),
    };
    let fetched = Cached { content, is_misnamed, usable_content, fetched_at };
    let config = team_config::effective(Some(&fetched)).config;
    let known_files = db::policy_files::of_branch(&state.db, repository.id, branch).await?;
    let fetch = super::policy_files::fetch(api, &config, branch, &known_files);
    let files = match if is_client_waiting { state.with_breaker(fetch).await } else { fetch.await } {
        Ok(files) => files,
        Err(error) => return Ok(Err(error)),
    };
    let shows_values = |cached| team_config::effective(cached).config.shows_values_in_public();
    let mut transaction = state.db.begin().await?;
    if db::configs::set(&mut *transaction, repository.id, branch, &fetched).await? && files != known_files {
        db::policy_files::replace(&mut transaction, repository.id, branch, &files).await?;
    }
    if has_changed {
        if !repository.private && shows_values(cached.as_ref()) && !shows_values(Some(&fetched)) {
            queue::enqueue(&mut *transaction, Job::WithdrawValues { repository_id: repository.id }).await?;
        }
        let job = Job::Repository { id: repository.id, closed_too: false };
        queue::enqueue(&mut *transaction, job).await?;
    }
    transaction.commit().await?;
    Ok(Ok(()))
}
