//! Keeps a pull request's one comment up to date.
//!
//! GitHub has no idempotency key, and a call that failed may still have written. So a comment is created only
//! after looking for it, and its digest is unset for as long as the outcome of an edit is unknown.

use kubeplan_engine::check::command;
use kubeplan_engine::render::Medium;

use crate::base::crypto::sha256;
use crate::db::pulls::Pull;
use crate::db::repositories::Repository;
use crate::db::{commands, comments, plans};
use crate::error::Result;
use crate::github::events::MARKER;
use crate::github::{self, RepositoryApi, models};
use crate::review::{Detail, Review};
use crate::state::State;

const MOST_REFUSALS: usize = 5;

pub async fn publish(
    state: &State,
    api: &RepositoryApi,
    repository: &Repository,
    pull: &Pull,
    review: &Review,
) -> Result<()> {
    let written = comments::get(&state.db, pull.id).await?;
    if written.is_none() && !plans::any_worth_a_comment(&state.db, pull.id).await? {
        return Ok(());
    }
    let body = body(state, repository, pull, review).await?;
    let digest = sha256(&body);
    if let Some(written) = written {
        if written.digest.as_ref() == Some(&digest) || edit(state, api, pull, written.github_id, &body).await? {
            return Ok(());
        }
        comments::forget(&state.db, pull.id).await?;
    }
    let id = match find(state, api, pull, MARKER).await? {
        Some(found) if found.body == body || edit(state, api, pull, found.id, &body).await? => found.id,
        _ => api.create_comment(pull.number, &body).await?,
    };
    Ok(comments::set(&state.db, pull.id, id, &digest).await?)
}

async fn body(state: &State, repository: &Repository, pull: &Pull, review: &Review) -> Result<String> {
    let url = state.pull_url(repository, pull.number);
    let mut summary = review.summary(state, repository, url, Detail::Everything(pull)).await?;
    let refusals = commands::latest_refusals(&state.db, pull).await?;
    // Where one cause refuses many lines, it is told once.
    for same in refusals.chunk_by(|(_, _, one), (_, _, other)| one == other).take(MOST_REFUSALS) {
        let (login, _, refusal) = &same[0];
        summary.notices.push(command::refusal_notice(login, same.iter().map(|(_, line, _)| *line), refusal));
    }
    Ok(format!("{MARKER}\n{}", summary.markdown(Medium::Comment).trim_end()))
}

/// Returns whether the comment is still there.
async fn edit(state: &State, api: &RepositoryApi, pull: &Pull, id: i64, body: &str) -> Result<bool> {
    comments::mark_uncertain(&state.db, pull.id).await?;
    let is_there = api.edit_comment(id, body).await?;
    if is_there {
        comments::set(&state.db, pull.id, id, &sha256(body)).await?;
    }
    Ok(is_there)
}

/// The oldest of our comments. Any other comes of a write that arrived after we gave up on it, and is deleted.
pub(super) async fn find(
    state: &State,
    api: &RepositoryApi,
    pull: &Pull,
    marker: &str,
) -> Result<Option<models::Comment>> {
    let mut own_comments = own_comments(state, api, pull.number, &[marker]).await?.into_iter();
    let oldest = own_comments.next();
    for comment in own_comments {
        api.delete_comment(comment.id).await?;
    }
    Ok(oldest)
}

/// Oldest first.
pub async fn own_comments(
    state: &State,
    api: &RepositoryApi,
    number: i32,
    markers: &[&str],
) -> Result<Vec<models::Comment>> {
    let app = state.app().await?.ok_or(github::Error::NotFound)?;
    let mut own_comments = Vec::new();
    for comment in api.comments(number).await? {
        // Anyone can paste the marker.
        if markers.iter().any(|marker| comment.body.contains(marker)) && app.wrote(&comment).await? {
            own_comments.push(comment);
        }
    }
    Ok(own_comments)
}
