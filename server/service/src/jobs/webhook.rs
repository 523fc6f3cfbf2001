//! Acts on a stored webhook delivery, mostly by queueing the job for whatever the event is about.

use anyhow::Context;

use super::commands;
use crate::base::names;
use crate::db::check_runs::{self, Key};
use crate::db::merge_groups::{self, MergeGroup};
use crate::db::repositories::{self, Repository};
use crate::db::{self, branch_pushes, comments, configs, deliveries, pull_files, pulls, workflow_runs};
use crate::error::{Error, Result};
use crate::github::events::{Event, RepositoryEvent};
use crate::queue::{Job, enqueue, enqueue_for_commit, lock_job};
use crate::state::State;
use crate::{github, sync};

pub(super) async fn handle(state: &State, guid: &str) -> Result<()> {
    let Some(stored) = deliveries::unhandled(&state.db, guid).await? else { return Ok(()) };
    match serde_json::from_str(&stored).context("a stored event cannot be read")? {
        Event::Installation { id } => enqueue(&state.db, Job::Installation { id }).await?,
        Event::AuthorizationRevoked { user_id } => db::sessions::close_all_of(&state.db, user_id).await?,
        Event::RepositoryDeleted { github_id } => repositories::release_name(&state.db, github_id).await?,
        Event::Repository { installation, github_id, full_name, what } => {
            // These concern only what is stored. The removal of a deleted repository's comments must not bring it back.
            let found = match what {
                RepositoryEvent::BotComment { .. } | RepositoryEvent::RunEnded { .. } => {
                    repositories::by_github_id(&state.db, github_id).await?
                }
                _ => repository(state, installation, github_id, &full_name).await?,
            };
            if let Some(repository) = found {
                handle_repository_event(state, repository, what).await?;
            }
        }
    }
    Ok(deliveries::mark_handled(&state.db, guid).await?)
}

/// The event may be old, so what it says about the repository is confirmed before it is believed.
async fn repository(state: &State, installation: i64, github_id: i64, full_name: &str) -> Result<Option<Repository>> {
    let known = repositories::by_github_id(&state.db, github_id).await?;
    if known.as_ref().is_some_and(|known| known.installation() == Some(installation)) {
        return Ok(known);
    }
    let Some(app) = state.app().await? else { return Ok(None) };
    if app.installation(installation).await?.is_none() {
        return Ok(known);
    }
    match app.repository(installation, full_name).describe().await {
        Ok(seen) if seen.id == github_id => sync::repository::store(state, installation, &seen).await.map(Some),
        Ok(_) | Err(github::Error::NotFound | github::Error::Refused { .. }) => Ok(known),
        Err(error) => Err(Error::GitHub(error)),
    }
}

async fn handle_repository_event(state: &State, repository: Repository, what: RepositoryEvent) -> Result<()> {
    match what {
        RepositoryEvent::Pull { number, head_sha, merged_into, pushed_at, head_move } => {
            let pull = pulls::ensure(&state.db, repository.id, number, &head_sha).await?;
            // A force-push may take the commit out of the pull request before its plan arrives.
            match pushed_at {
                Some(time) => pulls::record_push(&state.db, pull.id, &head_sha, time).await?,
                None => pulls::note_push(&state.db, pull.id, &head_sha).await?,
            }
            let job = match head_move {
                Some(head_move) => Job::Push { pull_id: pull.id, head_move: serde_json::json!(head_move) },
                None => Job::Pull { id: pull.id },
            };
            enqueue(&state.db, job).await?;
            if let Some(branch) = merged_into {
                branch_moved(state, &repository, branch).await?;
            }
        }
        RepositoryEvent::Push { branch, head } => {
            if let Some((commit, pushed_at)) = head {
                let mut transaction = state.db.begin().await?;
                branch_pushes::record(&mut transaction, repository.id, &branch, &commit, pushed_at).await?;
                transaction.commit().await?;
            }
            branch_moved(state, &repository, branch).await?
        }
        RepositoryEvent::Rerun { commit } => rerun(state, &repository, &commit).await?,
        RepositoryEvent::MergeGroup { head_sha, head_branch, base_branch, destroyed } => {
            let pull_number = names::merge_queue_entry(&head_branch).map(|(_, number)| number);
            let repository_id = repository.id;
            let group = MergeGroup { id: 0, repository_id, head_sha, head_branch, base_branch, pull_number, destroyed };
            enqueue(&state.db, Job::MergeGroup { id: merge_groups::record(&state.db, &group).await? }).await?;
        }
        RepositoryEvent::RunEnded { id, commit } => {
            for commit in workflow_runs::awaiting(&state.db, repository.id, &commit, id).await? {
                enqueue_for_commit(&mut *state.db.acquire().await?, repository.id, &commit).await?;
            }
        }
        RepositoryEvent::Commands(comment) => commands::handle(state, repository, &comment).await?,
        RepositoryEvent::BotComment { number, id, created } => {
            bot_comment(state, &repository, number, id, created).await?
        }
    }
    Ok(())
}

async fn branch_moved(state: &State, repository: &Repository, branch: String) -> Result<()> {
    if configs::expire(&state.db, repository.id, &branch).await? {
        enqueue(&state.db, Job::Config { repository_id: repository.id, branch }).await?;
    }
    Ok(())
}

/// Reads everything from GitHub afresh and posts a new run. Planning again is CI's business.
async fn rerun(state: &State, repository: &Repository, commit: &str) -> Result<()> {
    let mut writers = Vec::new();
    for open in pulls::open_at(&state.db, repository.id, commit).await? {
        pull_files::forget(&state.db, open.id).await?;
        comments::forget(&state.db, open.id).await?;
        writers.push((Job::Pull { id: open.id }, check_runs::of_pull(open.number), open.base_branch));
    }
    for group in merge_groups::queued(&state.db, repository.id).await? {
        if group.head_sha == commit {
            writers.push((
                Job::MergeGroup { id: group.id },
                check_runs::OF_MERGE_GROUP.into(),
                Some(group.base_branch),
            ));
        }
    }
    for (job, external_id, base_branch) in writers {
        if let Some(branch) = base_branch {
            configs::expire(&state.db, repository.id, &branch).await?;
        }
        let mut transaction = state.db.begin().await?;
        lock_job(&mut *transaction, &job).await?;
        let key = Key { repository_id: repository.id, commit, external_id: &external_id };
        check_runs::mark_uncertain(&mut *transaction, &key, true).await?;
        enqueue(&mut *transaction, job).await?;
        transaction.commit().await?;
    }
    Ok(())
}

async fn bot_comment(state: &State, repository: &Repository, number: i32, id: i64, created: bool) -> Result<()> {
    let Some(pull) = pulls::by_number(&state.db, repository.id, number).await? else { return Ok(()) };
    let job = Job::Pull { id: pull.id };
    // Under the job's lock, so that a sync which is still storing this comment's id has finished.
    let mut transaction = state.db.begin().await?;
    lock_job(&mut *transaction, &job).await?;
    let own_id = comments::get(&mut *transaction, pull.id).await?.map(|written| written.github_id);
    match (created, own_id == Some(id)) {
        (true, true) => return Ok(()),
        (true, false) => comments::forget(&mut *transaction, pull.id).await?,
        (false, true) => comments::mark_uncertain(&mut *transaction, pull.id).await?,
        (false, false) => {}
    }
    enqueue(&mut *transaction, job).await?;
    Ok(transaction.commit().await?)
}
