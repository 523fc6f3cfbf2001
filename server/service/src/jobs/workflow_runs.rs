//! Asks GitHub whether the runs of GitHub Actions that plan a commit have ended, so that no more plans are coming.

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use kubeplan_engine::check::{Completeness, RunProgress};

use crate::db::repositories::Repository;
use crate::db::workflow_runs;
use crate::error::Result;
use crate::github::models::WorkflowRun;
use crate::github::{self, RepositoryApi};
use crate::review::Review;
use crate::state::State;

/// A run for any other event was started by a comment, a button or another run, and perhaps has only some stacks.
const EVENTS_OF_A_PUSH: [&str; 4] = ["merge_group", "pull_request", "pull_request_target", "push"];

/// Loads a review with `load`, and brings it up to date with the runs that it waits for. The inner result is GitHub's
/// answer about the runs: a review must be published without it, so that a failing check does not wait for it.
pub(super) async fn current_review<F: Future<Output = Result<Review>>>(
    state: &State,
    api: &RepositoryApi,
    repository: &Repository,
    retargeted_at: Option<DateTime<Utc>>,
    load: impl Fn() -> F,
) -> Result<(Review, Result<()>)> {
    let review = load().await?;
    match refresh(state, api, repository, &review, retargeted_at).await {
        // The plans are loaded again too. A run may have sent a last one since the first load and then ended, and the
        // check must not pass without that plan.
        Ok(true) => Ok((load().await?, Ok(()))),
        asked => Ok((review, asked.map(drop))),
    }
}

/// Asks GitHub only if the review waits for runs. Returns whether their progress has changed.
async fn refresh(
    state: &State,
    api: &RepositoryApi,
    repository: &Repository,
    review: &Review,
    retargeted_at: Option<DateTime<Utc>>,
) -> Result<bool> {
    let Completeness::UntilRunsEnd { run_ids, progress: known } = &review.expectation.completeness else {
        return Ok(false);
    };
    // Stored first, so that the event of a run that ends while GitHub answers finds this commit waiting.
    workflow_runs::set_progress(&state.db, repository.id, &review.commit, run_ids, *known).await?;
    let progress = match runs(api, &review.commit, run_ids).await {
        Ok(runs) => {
            let workflows = record_workflows(state, repository, &runs, run_ids).await?;
            let role = |run: &WorkflowRun| match workflows.get(&workflow(run)) {
                _ if run_ids.contains(&run.id) => Role::Sender,
                Some(true) => Role::Planner,
                _ if review.changed_files.contains(&run.path) => Role::Edited,
                None => Role::Unknown,
                Some(false) => Role::Unrelated,
            };
            progress(runs.iter().map(|run| (run, role(run))).collect(), retargeted_at)
        }
        Err(github::Error::NotFound | github::Error::Refused { status: 403, .. }) => RunProgress::Unreadable,
        Err(error) => return Err(error.into()),
    };
    workflow_runs::set_progress(&state.db, repository.id, &review.commit, run_ids, progress).await?;
    Ok(progress != *known)
}

/// The commit's runs, and the senders, which may have been started on another commit.
async fn runs(api: &RepositoryApi, commit: &str, senders: &[i64]) -> github::Result<Vec<WorkflowRun>> {
    let mut runs = api.workflow_runs(commit).await?;
    for id in senders {
        if runs.iter().all(|run| run.id != *id) {
            runs.push(api.workflow_run(*id).await?);
        }
    }
    Ok(runs)
}

fn workflow(run: &WorkflowRun) -> String {
    format!("{} {}", run.event, run.path)
}

fn has_ended(run: &WorkflowRun) -> bool {
    run.status.as_deref() == Some("completed")
}

/// Notes which workflows have sent plans and which have ended without, and returns all that is known of that.
async fn record_workflows(
    state: &State,
    repository: &Repository,
    runs: &[WorkflowRun],
    senders: &[i64],
) -> Result<BTreeMap<String, bool>> {
    let mut known = workflow_runs::workflows(&state.db, repository.id).await?;
    for run in runs {
        let has_sent = senders.contains(&run.id);
        let has_run_through = matches!(run.conclusion.as_deref(), Some("success" | "failure" | "timed_out"));
        if (has_sent || has_run_through) && known.get(&workflow(run)) < Some(&has_sent) {
            workflow_runs::note_workflow(&state.db, repository.id, &workflow(run), has_sent).await?;
            known.insert(workflow(run), has_sent);
        }
    }
    Ok(known)
}

/// What a run has to do with the commit's plans.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Sender,
    /// Its workflow has sent plans in other runs.
    Planner,
    /// The pull request adds or edits its workflow, which may be about to send its first plan.
    Edited,
    /// Its workflow has not been seen to end yet, so it may send plans.
    Unknown,
    Unrelated,
}

/// Each workflow that may plan must have ended. One that does plan must have succeeded: in its latest run that sent
/// plans, or else in its latest run.
fn progress(mut runs: Vec<(&WorkflowRun, Role)>, retargeted_at: Option<DateTime<Utc>>) -> RunProgress {
    runs.retain(|(run, role)| {
        // A run that waits for an approval may never end, and so never be found out as one that does not plan.
        let is_stuck = *role == Role::Unknown && run.status.as_deref() == Some("waiting");
        let is_of_push = EVENTS_OF_A_PUSH.contains(&run.event.as_str());
        is_of_push && *role != Role::Unrelated && !is_stuck && run.conclusion.as_deref() != Some("skipped")
    });
    if runs.iter().all(|(_, role)| *role != Role::Sender) {
        return RunProgress::Indirect;
    }
    if !runs.iter().all(|(run, _)| has_ended(run)) {
        return RunProgress::Running;
    }
    runs.retain(|(_, role)| *role != Role::Unknown);
    runs.sort_by_key(|(run, role)| (*role == Role::Sender, run.id));
    let deciding: BTreeMap<String, _> = runs.into_iter().map(|(run, role)| (workflow(run), (run, role))).collect();
    let of_one = |(run, role): &(&WorkflowRun, Role)| {
        let is_from_before_move = run.event != "push" && retargeted_at.is_some_and(|time| run.created_at < time);
        match run.conclusion.as_deref() {
            _ if *role == Role::Planner && is_from_before_move => RunProgress::ForOtherBase,
            Some("success") => RunProgress::Succeeded,
            _ => RunProgress::Unsuccessful,
        }
    };
    deciding.values().map(of_one).max().unwrap_or(RunProgress::Indirect)
}
