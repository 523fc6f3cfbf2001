//! Brings the stored installations, their repositories and those repositories' configuration up to date with GitHub.

use chrono::Utc;

use crate::db::{configs, installations, pulls, repositories};
use crate::error::Result;
use crate::github::App;
use crate::queue::{Job, enqueue};
use crate::state::State;
use crate::sync;

pub(super) async fn sync(state: &State, id: i64) -> Result<()> {
    let Some(app) = state.app().await? else { return Ok(()) };
    let Some(installation) = app.installation(id).await? else {
        return Ok(installations::delete(&state.db, id).await?);
    };
    if installation.suspended_at.is_some() {
        return Ok(installations::suspend(&state.db, id).await?);
    }
    let listed_at = Utc::now();
    let listed = app.repositories(id).await?;
    for seen in &listed {
        sync::repository::store(state, id, seen).await?;
    }
    let ids: Vec<i64> = listed.iter().map(|seen| seen.id).collect();
    repositories::detach_others(&state.db, id, &ids, listed_at).await?;
    // A permission may have been granted, or a repository unarchived.
    for pull in pulls::behind(&state.db, id).await? {
        enqueue(&state.db, Job::Pull { id: pull }).await?;
    }
    Ok(())
}

/// Queues each installation that the database has though it is not served, or lacks though it is. With `all`, the
/// others too. No event tells of a change to the accounts that the server is set to serve.
pub(super) async fn sync_served(state: &State, app: &App, all: bool) -> Result<()> {
    let stored = installations::ids(&state.db).await?;
    for installation in app.installations().await? {
        let (is_served, is_stored) = (app.serves(&installation).await?, stored.contains(&installation.id));
        if is_served != is_stored || all && is_served {
            enqueue(&state.db, Job::Installation { id: installation.id }).await?;
        }
    }
    Ok(())
}

pub(super) async fn sync_repository(state: &State, id: i64, closed_too: bool) -> Result<()> {
    let repository = repositories::get(&state.db, id).await?;
    let (Some(api), Some(branch)) = (state.api(&repository).await?, &repository.default_branch) else { return Ok(()) };
    sync::config::refresh(state, &api, &repository, branch, false).await??;

    // Pull requests that are already open need their check too, in a repository that shows signs of using kubeplan.
    let has_config = configs::get(&state.db, id, branch).await?.is_some_and(|cached| cached.content.is_some());
    if has_config || repositories::has_plans(&state.db, id).await? {
        for open in api.open_pulls().await? {
            pulls::ensure(&state.db, id, open.number, &open.head.sha).await?;
        }
    }
    for pull in pulls::open_ids(&state.db, id, closed_too).await? {
        enqueue(&state.db, Job::Pull { id: pull }).await?;
    }
    Ok(())
}

pub(super) async fn sync_config(state: &State, repository_id: i64, branch: &str) -> Result<()> {
    let repository = repositories::get(&state.db, repository_id).await?;
    let Some(api) = state.api(&repository).await? else { return Ok(()) };
    Ok(sync::config::refresh(state, &api, &repository, branch, false).await??)
}
