//! Turns what GitHub says about a pull request, in its API or in a webhook, into what the database stores.

use chrono::{DateTime, TimeDelta, Utc};
use sqlx::PgPool;

use crate::db::pulls::{self, Pull, PullState};
use crate::db::repositories::Repository;
use crate::error::Result;
use crate::github::events::HeadMove;
use crate::github::models;

/// After this long, a repository may have become public since the event.
const EVENT_IS_FRESH_FOR: TimeDelta = TimeDelta::seconds(30);

/// Moves the head on a webhook's word. Events arrive late and in any order, so this returns `None`, and GitHub must be
/// asked, unless the event is fresh, is newer than what is stored, and differs from that in the head alone.
pub async fn follow_push(
    pool: &PgPool,
    repository: &Repository,
    number: i32,
    event: &HeadMove,
) -> Result<Option<Pull>> {
    let mut transaction = pool.begin().await?;
    let follows = |pull: &Pull| {
        (pull.state, &pull.head_sha, pull.base_branch.as_ref())
            == (PullState::Open, &event.before, Some(&event.base_branch))
            && (&event.repository, event.is_private) == (&repository.full_name(), repository.private)
            && pull.described_at.is_some_and(|described_at| described_at < event.at)
            && (Utc::now() - event.at).abs() < EVENT_IS_FRESH_FOR
    };
    let Some(pull) = pulls::lock(&mut *transaction, repository.id, number).await?.filter(follows) else {
        return Ok(None);
    };
    let now = Utc::now();
    pulls::move_head(&mut *transaction, pull.id, &event.after, now).await?;
    let pull = pulls::set_described_at(&mut *transaction, pull.id, now).await?;
    transaction.commit().await?;
    Ok(Some(pull))
}

pub fn description(seen: &models::Pull, asked_at: DateTime<Utc>) -> pulls::Description {
    let id = |end: &models::PullEnd| end.repo.as_ref().map(|repository| repository.id);
    pulls::Description {
        number: seen.number,
        head_sha: seen.head.sha.clone(),
        state: match seen.state.as_str() {
            "open" => PullState::Open,
            _ if seen.merged_at.is_some() => PullState::Merged,
            _ => PullState::Closed,
        },
        draft: seen.draft,
        title: seen.title.clone(),
        author_id: seen.user.as_ref().map(|user| user.id),
        author_login: seen.user.as_ref().map(|user| user.login.clone()),
        head_branch: (id(&seen.head) == id(&seen.base)).then(|| seen.head.branch.clone()),
        base_branch: seen.base.branch.clone(),
        created_at: seen.created_at,
        merge: seen.merged_at.map(|at| pulls::Merge {
            at,
            commit: seen.merge_commit_sha.clone(),
            by: seen.merged_by.as_ref().map(|user| user.login.clone()),
        }),
        asked_at,
    }
}
