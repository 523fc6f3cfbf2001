//! Keeps a commit's check run up to date.
//!
//! A completed run cannot be reopened or be relied on to change its conclusion, so either takes a new run.

use kubeplan_engine::check::Conclusion;
use kubeplan_engine::render::Medium;

use crate::base::crypto::sha256;
use crate::db::check_runs::{self, Key, Posted};
use crate::db::repositories::Repository;
use crate::error::Result;
use crate::github::{CheckRunRequest, RepositoryApi};
use crate::review::{Detail, Review};
use crate::state::State;

/// Returns whether anything was written.
pub async fn publish(
    state: &State,
    api: &RepositoryApi,
    repository: &Repository,
    review: &Review,
    key: &Key<'_>,
    url: String,
) -> Result<bool> {
    let request = request(state, repository, review, url).await?;
    let digest = sha256(request.body().to_string());
    let stored = check_runs::get(&state.db, key).await?;
    let mut current = match stored {
        Some(stored) if stored.digest.as_ref() == Some(&digest) => return Ok(false),
        Some(stored) if stored.digest.is_none() => find_on_github(api, key, stored).await?,
        stored => stored.unwrap_or_default(),
    };
    current.digest = None;
    check_runs::set(&state.db, key, &current).await?;

    let can_update =
        !current.rerun && (current.conclusion.is_none() || current.conclusion.as_deref() == request.conclusion);
    let id = match current.github_id.filter(|_| can_update) {
        Some(id) if api.update_check_run(id, &request).await? => id,
        _ => api.create_check_run(key.commit, key.external_id, &request).await?,
    };
    let conclusion = request.conclusion.map(str::to_owned);
    let written = Posted { github_id: Some(id), conclusion, digest: Some(digest), rerun: false };
    check_runs::set(&state.db, key, &written).await?;
    Ok(true)
}

/// Asks GitHub how the last write went.
async fn find_on_github(api: &RepositoryApi, key: &Key<'_>, stored: Posted) -> Result<Posted> {
    let runs = api.check_runs(key.commit).await?;
    let own_comments = runs.into_iter().filter(|run| run.external_id.as_deref() == Some(key.external_id));
    let Some(newest) = own_comments.max_by_key(|run| run.id) else { return Ok(Posted::default()) };
    // A run that is not finished needs no second one beside it.
    let rerun = stored.rerun && stored.github_id == Some(newest.id) && newest.conclusion.is_some();
    Ok(Posted { github_id: Some(newest.id), conclusion: newest.conclusion, digest: None, rerun })
}

async fn request(state: &State, repository: &Repository, review: &Review, url: String) -> Result<CheckRunRequest> {
    let outcome = review.outcome.clone();
    let summary = review.summary(state, repository, url.clone(), Detail::Findings).await?;
    Ok(CheckRunRequest {
        details_url: url,
        conclusion: match outcome.conclusion {
            Conclusion::Waiting => None,
            Conclusion::Success => Some("success"),
            Conclusion::Failure => Some("failure"),
        },
        title: outcome.title,
        summary: summary.markdown(Medium::Check),
    })
}
