//! Follows installations and their repositories.

use chrono::Utc;

use super::{Job, enqueue};
use crate::db::{configs, installations, pulls, repositories};
use crate::error::Result;
use crate::mirror;
use crate::state::State;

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
        mirror::repository(state, id, seen).await?;
    }
    // A permission may have been granted, or a repository unarchived.
    for pull in pulls::behind(&state.db, id).await? {
        enqueue(&state.db, Job::Pull { id: pull }).await?;
    }
    let ids: Vec<i64> = listed.iter().map(|seen| seen.id).collect();
    Ok(repositories::detach_others(&state.db, id, &ids, listed_at).await?)
}

pub(super) async fn sync_repository(state: &State, id: i64, closed_too: bool) -> Result<()> {
    let repository = repositories::get(&state.db, id).await?;
    let (Some(api), Some(branch)) = (state.api(&repository).await?, &repository.default_branch) else { return Ok(()) };
    mirror::config(state, &api, &repository, branch, false).await??;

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
    Ok(mirror::config(state, &api, &repository, branch, false).await??)
}
