//! Deletes a plan, a pull request or a repository, here and from GitHub's comments and checks.
//!
//! The caller has checked that the person is an admin. Deleting a plan never makes a check pass.

use std::collections::BTreeSet;

use kubeplan_engine::check::Announcement;
use sqlx::PgConnection;
use uuid::Uuid;

use crate::base::names;
use crate::db::acknowledgements::Person;
use crate::db::announcements::{self, Scope};
use crate::db::plans::{self, Plan};
use crate::db::pulls::{self, Pull, PullState};
use crate::db::repositories::Repository;
use crate::db::{check_runs, deletion, merge_groups};
use crate::error::Result;
use crate::queue::{self, Job};
use crate::state::State;

pub async fn plan(state: &State, repository: &Repository, plan: &Plan, by: &Person) -> Result<()> {
    let mut transaction = state.db.begin().await?;
    delete_plans(&mut transaction, repository, &[plan.id]).await?;
    transaction.commit().await?;
    tracing::info!(plan = %plan.id, by = by.login, "a plan was deleted");
    Ok(())
}

/// A pull request that is open on GitHub still needs its check, so it starts again without a history.
pub async fn pull(state: &State, repository: &Repository, pull: &Pull, by: &Person) -> Result<()> {
    let mut transaction = state.db.begin().await?;
    queue::lock_job(&mut *transaction, &Job::Pull { id: pull.id }).await?;
    pulls::lock(&mut *transaction, repository.id, pull.number).await?;
    let current = plans::of_pull(&mut *transaction, pull, &pull.head_sha, None).await?.current;
    let ids = deletion::plans_of_pull(&mut *transaction, pull.id).await?;
    delete_plans(&mut transaction, repository, &ids).await?;
    deletion::delete_apply_details(&mut *transaction, &[pull.id]).await?;
    deletion::delete_pull(&mut *transaction, pull).await?;
    if pull.state == PullState::Open && repository.installation().is_some() {
        let fresh = pulls::ensure(&mut *transaction, repository.id, pull.number, &pull.head_sha).await?;
        for plan in &current {
            expect_again(&mut transaction, plan, Scope::Pull(pull.number)).await?;
        }
        queue::enqueue(&mut *transaction, Job::Pull { id: fresh.id }).await?;
    }
    let external_id = check_runs::of_pull(pull.number);
    let commits = check_runs::commits(&mut *transaction, repository.id, Some(&external_id)).await?;
    queue::enqueue_removal(&mut transaction, repository, [pull.number], commits).await?;
    transaction.commit().await?;
    tracing::info!(repository = repository.full_name(), pull.number, by = by.login, "a pull request was deleted");
    Ok(())
}

pub async fn repository(state: &State, repository: &Repository, by: &Person) -> Result<()> {
    let mut transaction = state.db.begin().await?;
    for id in pulls::open_ids(&mut *transaction, repository.id, false).await? {
        queue::lock_job(&mut *transaction, &Job::Pull { id }).await?;
    }
    let numbers = pulls::commented(&mut *transaction, repository.id).await?;
    let commits = check_runs::commits(&mut *transaction, repository.id, None).await?;
    deletion::delete_repository(&mut transaction, repository).await?;
    queue::enqueue_removal(&mut transaction, repository, numbers, commits).await?;
    transaction.commit().await?;
    tracing::info!(repository = repository.full_name(), by = by.login, "a repository was deleted");
    Ok(())
}

async fn delete_plans(transaction: &mut PgConnection, repository: &Repository, ids: &[Uuid]) -> Result<()> {
    let deleted = deletion::with_copies(&mut *transaction, ids).await?;
    let (mut numbers, mut commits) = (BTreeSet::new(), BTreeSet::new());
    for plan in &deleted {
        if let Some(pull_id) = plan.pull_id {
            let pull = pulls::get(&mut *transaction, pull_id).await?;
            pulls::touch(&mut *transaction, pull.id).await?;
            let is_for_present_base = plan.base_branch.is_none() || plan.base_branch == pull.base_branch;
            if plan.commit_sha == pull.head_sha && (is_for_present_base || pull.base_branch.is_none()) {
                expect_again(transaction, plan, Scope::Pull(pull.number)).await?;
            }
            numbers.insert(pull.number);
            commits.insert(plan.commit_sha.clone());
        } else if let Some(branch) = plan.branch.as_deref().filter(|branch| names::merge_queue_entry(branch).is_some())
        {
            expect_again(transaction, plan, Scope::Branch(branch)).await?;
            commits.insert(plan.commit_sha.clone());
        }
    }
    // A merge queue's entry repeats the findings of its pull request.
    for number in &numbers {
        commits.extend(merge_groups::commits_of(&mut *transaction, repository.id, *number).await?);
    }
    deletion::delete_plans(transaction, repository.id, &deleted.iter().map(|plan| plan.id).collect::<Vec<_>>()).await?;
    Ok(queue::enqueue_removal(transaction, repository, numbers, commits).await?)
}

/// Has the check wait for a new plan of the same stack.
async fn expect_again(transaction: &mut PgConnection, plan: &Plan, scope: Scope<'_>) -> Result<()> {
    let awaited = Announcement { expected: vec![plan.stack.clone()], ..Announcement::default() };
    announcements::add(transaction, plan.repository_id, &plan.commit_sha, scope, &awaited).await?;
    Ok(())
}
