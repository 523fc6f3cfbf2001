//! Keeps the one comment up to date that says what became of a pull request's changes.

use kubeplan_engine::render::{AppliedStack, MAX_COMMENT_BYTES, applies_markdown};

use super::comment;
use crate::base::names::short_commit;
use crate::db::{applies, approvals, pulls, repositories};
use crate::error::Result;
use crate::review;
use crate::state::State;

pub const MARKER: &str = "<!-- kubeplan apply -->";

pub async fn publish(state: &State, pull_id: i64) -> Result<()> {
    let latest = applies::latest_of_pull(&state.db, pull_id).await?;
    if latest.is_empty() {
        return Ok(());
    }
    let pull = pulls::get(&state.db, pull_id).await?;
    let repository = repositories::get(&state.db, pull.repository_id).await?;
    let Some(api) = state.api(&repository).await? else { return Ok(()) };
    let config = review::config(&state.db, &repository, pull.base_branch.as_deref()).await?.config;

    let approved =
        approvals::current(&state.db, pull_id).await?.into_iter().flat_map(|approval| approval.record.stacks);
    let changed = approved.filter(|stack| stack.change_count > 0).map(|stack| stack.name);
    let waiting: Vec<String> = changed.filter(|name| latest.iter().all(|stored| stored.stack != *name)).collect();
    let stacks = latest.iter().map(|stored| AppliedStack {
        name: &stored.stack,
        commit: short_commit(&stored.commit_sha),
        apply: &stored.apply,
    });
    // The repository may have turned public since the last webhook.
    let withholds_values = !api.describe().await?.private && !config.shows_values_in_public();
    let url = state.pull_url(&repository, pull.number);
    let text = applies_markdown(&stacks.collect::<Vec<_>>(), &waiting, Some(&url), withholds_values, MAX_COMMENT_BYTES);
    let body = format!("{MARKER}\n{}", text.trim_end());
    match comment::find(state, &api, &pull, MARKER).await? {
        Some(found) if found.body == body || api.edit_comment(found.id, &body).await? => {}
        _ => _ = api.create_comment(pull.number, &body).await?,
    }
    Ok(())
}
