//! Keeps the stored status of each pull request up to date, so that the inbox can rank them without reading any review.

use anyhow::Context;
use futures_util::stream::{self, StreamExt, TryStreamExt};
use kubeplan_engine::report::Verdict;
use sqlx::PgPool;

use super::pull_status::PullStatus;
use crate::db::pull_statuses::{self, Outdated, StatusRow};
use crate::db::{self, pulls, repositories};
use crate::error::{Error, Result};
use crate::review::Review;

/// How many statuses are stored in one commit.
const BATCH: usize = 200;
/// Each takes a connection.
const AT_ONCE: usize = 4;

/// Updates one batch, unless another replica is doing so. Returns whether more may be left.
pub async fn update_some(pool: &PgPool) -> Result<bool> {
    let mut turn = pool.begin().await?;
    let outdated = match db::try_lock(&mut *turn, "update-pull-statuses").await? {
        true => pull_statuses::first_outdated(&mut *turn, BATCH).await?,
        false => Vec::new(),
    };
    update(pool, &outdated).await?;
    turn.commit().await?;
    Ok(outdated.len() == BATCH)
}

/// Updates those of these pull requests' statuses that are out of date.
pub(super) async fn update_among(pool: &PgPool, pull_ids: &[i64]) -> Result<()> {
    match pull_ids {
        [] => Ok(()),
        _ => update(pool, &pull_statuses::outdated_among(pool, pull_ids).await?).await,
    }
}

async fn update(pool: &PgPool, outdated: &[Outdated]) -> Result<()> {
    for batch in outdated.chunks(BATCH) {
        let made: Vec<_> = batch.iter().map(|pull| new_status(pool, pull)).collect();
        let statuses: Vec<_> = stream::iter(made).buffer_unordered(AT_ONCE).try_collect().await?;
        pull_statuses::store(pool, &statuses).await?;
    }
    Ok(())
}

async fn new_status<'a>(pool: &PgPool, pull: &'a Outdated) -> Result<(&'a Outdated, Option<StatusRow>)> {
    if !pull.is_listed {
        return Ok((pull, None));
    }
    match status_row(pool, pull.pull_id).await {
        // An admin has just deleted the repository.
        Err(Error::Database(sqlx::Error::RowNotFound)) => Ok((pull, None)),
        status => Ok((pull, status?)),
    }
}

async fn status_row(pool: &PgPool, pull_id: i64) -> Result<Option<StatusRow>> {
    let pull = pulls::get(pool, pull_id).await?;
    let repository = repositories::get(pool, pull.repository_id).await?;
    let status = PullStatus::from(&Review::of_pull(pool, &repository, &pull, &pull.head_sha).await?);
    let verdicts = [Verdict::Danger, Verdict::Warning, Verdict::Ok, Verdict::NoChanges];
    Ok(Some(StatusRow {
        attention: status.attention as i16,
        verdicts: verdicts.into_iter().filter(|it| status.has_verdict(*it)).map(Verdict::as_str).collect(),
        body: serde_json::to_string(&status).context("cannot encode a pull request's status")?,
    }))
}
