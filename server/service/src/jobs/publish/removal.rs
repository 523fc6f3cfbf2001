//! Takes values back from GitHub, after a repository has turned public or an admin has deleted a plan.
//!
//! Editing is not enough: GitHub shows a comment's edit history, and keeps the check runs that newer ones replace.

use super::{applies, comment};
use crate::base::names::RepositoryName;
use crate::db::check_runs::{self, Key};
use crate::db::repositories::{self, Repository};
use crate::db::{comments, merge_groups, pulls};
use crate::error::Result;
use crate::github::events::MARKER;
use crate::github::{self, RepositoryApi};
use crate::queue::{self, GitHubRepository, Job, enqueue, lock_job};
use crate::state::State;

const CLEARED: &str = "kubeplan has removed the details of this run.";

async fn api(state: &State, remote: &GitHubRepository) -> Result<RepositoryApi> {
    Ok(state.app().await?.ok_or(github::Error::NotFound)?.repository(remote.installation, &remote.full_name))
}

async fn stored_repository(state: &State, remote: &GitHubRepository) -> Result<Option<Repository>> {
    Ok(repositories::by_name(&state.db, &RepositoryName::parse(&remote.full_name)?).await?)
}

pub async fn withdraw_values(state: &State, repository_id: i64) -> Result<()> {
    let mut db = state.db.acquire().await?;
    let repository = repositories::get(&mut *db, repository_id).await?;
    let numbers = pulls::commented(&mut *db, repository_id).await?;
    let commits = check_runs::commits(&mut *db, repository_id, None).await?;
    Ok(queue::enqueue_removal(&mut db, &repository, numbers, commits).await?)
}

pub async fn delete_comment(state: &State, remote: &GitHubRepository, number: i32) -> Result<()> {
    let pull = match stored_repository(state, remote).await? {
        Some(repository) => pulls::by_number(&state.db, repository.id, number).await?,
        None => None,
    };
    // A run that is under way may yet write the values.
    if let Some(pull) = &pull {
        lock_job(&state.db, &Job::Pull { id: pull.id }).await?;
        lock_job(&state.db, &Job::Applies { pull_id: pull.id }).await?;
    }
    let api = api(state, remote).await?;
    let deleted: Result<()> = async {
        for comment in comment::own_comments(state, &api, number, &[MARKER, applies::MARKER]).await? {
            api.delete_comment(comment.id).await?;
        }
        Ok(())
    }
    .await;
    // Also where that failed: an edit is better than nothing.
    if let Some(pull) = &pull {
        let (mut transaction, job) = (state.db.begin().await?, Job::Pull { id: pull.id });
        lock_job(&mut *transaction, &job).await?;
        comments::forget(&mut *transaction, pull.id).await?;
        enqueue(&mut *transaction, Job::Applies { pull_id: pull.id }).await?;
        enqueue(&mut *transaction, job).await?;
        transaction.commit().await?;
    }
    deleted
}

pub async fn clear_checks(state: &State, remote: &GitHubRepository, commit: &str) -> Result<()> {
    let repository = stored_repository(state, remote).await?;
    let mut writers = Vec::new();
    if let Some(Repository { id, .. }) = repository {
        for pull in pulls::at(&state.db, id, commit).await? {
            writers.push((id, Job::Pull { id: pull.id }, check_runs::of_pull(pull.number)));
        }
        for group in merge_groups::queued(&state.db, id).await?.iter().filter(|group| group.head_sha == commit) {
            writers.push((id, Job::MergeGroup { id: group.id }, check_runs::OF_MERGE_GROUP.into()));
        }
    }
    for (_, job, _) in &writers {
        lock_job(&state.db, job).await?;
    }
    let api = api(state, remote).await?;
    for run in api.check_runs(commit).await? {
        // A title holds nothing from a plan.
        if let Some(output) = run.output.filter(|output| output.summary.as_deref() != Some(CLEARED)) {
            api.set_check_run_output(run.id, output.title.as_deref().unwrap_or("kubeplan"), CLEARED).await?;
        }
    }
    for (repository_id, job, external_id) in writers {
        let mut transaction = state.db.begin().await?;
        lock_job(&mut *transaction, &job).await?;
        check_runs::mark_uncertain(&mut *transaction, &Key { repository_id, commit, external_id: &external_id }, false)
            .await?;
        enqueue(&mut *transaction, job).await?;
        transaction.commit().await?;
    }
    Ok(())
}
