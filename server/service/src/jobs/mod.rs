//! The handlers of background jobs, and the workers that run them. `queue` describes the jobs.

mod call_budget;
mod commands;
mod installation;
mod maintenance;
mod merge_group;
mod publish;
mod pull;
mod pull_files;
mod retention;
mod runner;
mod statuses;
mod webhook;
mod workflow_runs;

use chrono::{DateTime, Utc};

pub use runner::Workers;

use crate::error::Result;
use crate::queue::Job;
use crate::state::State;

/// How a job ended well.
enum Next {
    Done,
    RunAgainAt(DateTime<Utc>),
}

/// Hands a job to its handler.
async fn run(job: &Job, state: &State) -> Result<Next> {
    match job {
        Job::Pull { id } => return pull::sync(state, *id, None).await,
        Job::Push { pull_id, head_move } => {
            return pull::sync(state, *pull_id, serde_json::from_value(head_move.clone()).ok()).await;
        }
        Job::Maintenance => return maintenance::run(state).await,
        Job::Recheck { pull_id } => pull::recheck(state, *pull_id).await?,
        Job::Applies { pull_id } => publish::applies::publish(state, *pull_id).await?,
        Job::MergeGroup { id } => merge_group::sync(state, *id).await?,
        Job::Repository { id, closed_too } => installation::sync_repository(state, *id, *closed_too).await?,
        Job::Config { repository_id, branch } => installation::sync_config(state, *repository_id, branch).await?,
        Job::Installation { id } => installation::sync(state, *id).await?,
        Job::Delivery { guid } => webhook::handle(state, guid).await?,
        Job::WithdrawValues { repository_id } => publish::removal::withdraw_values(state, *repository_id).await?,
        Job::DeleteComment { remote, number } => publish::removal::delete_comment(state, remote, *number).await?,
        Job::ClearChecks { remote, commit } => publish::removal::clear_checks(state, remote, commit).await?,
    }
    Ok(Next::Done)
}
