//! Posts the check again on a merge queue's commit, without which the entry would time out.

use super::publish::check;
use super::{pull, workflow_runs};
use crate::db::check_runs::{self, Key};
use crate::db::{merge_groups, repositories};
use crate::error::Result;
use crate::review::Review;
use crate::state::State;
use crate::sync;

pub(super) async fn sync(state: &State, id: i64) -> Result<()> {
    let Some(group) = merge_groups::get(&state.db, id).await?.filter(|group| !group.destroyed) else { return Ok(()) };
    let mut repository = repositories::get(&state.db, group.repository_id).await?;
    let mut listing = Ok(());
    if let Some(number) = group.pull_number
        && let Some(current) = pull::refresh(state, repository.clone(), number).await?
    {
        (repository, listing) = (current.repository, current.listing);
    }
    let Some(api) = state.api(&repository).await? else { return Ok(()) };
    sync::config::refresh(state, &api, &repository, &group.base_branch, false).await??;

    let load = || Review::of_merge_group(&state.db, &repository, &group);
    let (review, asked) = workflow_runs::current_review(state, &api, &repository, None, load).await?;
    let url = match group.pull_number {
        Some(number) => state.pull_url(&repository, number),
        None => state.repository_url(&repository),
    };
    let key = Key { repository_id: repository.id, commit: &group.head_sha, external_id: check_runs::OF_MERGE_GROUP };
    check::publish(state, &api, &repository, &review, &key, url).await?;
    listing?;
    asked
}
