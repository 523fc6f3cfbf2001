//! Brings one pull request's comment and check up to date with GitHub and the database.

use chrono::Utc;
use kubeplan_engine::check::Conclusion;

use super::publish::{check, comment};
use super::{Next, pull_files, workflow_runs};
use crate::db::pulls::{self, Pull, PullState};
use crate::db::repositories::{self, Repository};
use crate::db::{self, branch_plans, check_runs};
use crate::error::{Error, Result};
use crate::github::events::HeadMove;
use crate::github::{self, RepositoryApi};
use crate::queue::{Job, enqueue, lock_job};
use crate::review::{self, Review};
use crate::state::State;
use crate::sync;

/// A pull request as GitHub has just described it, with all that its review needs in the database.
pub(super) struct RefreshedPull {
    pub api: RepositoryApi,
    pub repository: Repository,
    pub pull: Pull,
    /// Whether its files could be listed. Until they are, its review expects every stack.
    pub listing: github::Result<()>,
}

pub(super) async fn sync(state: &State, id: i64, head_move: Option<HeadMove>) -> Result<Next> {
    // Waiting also lets the plans of many stacks share one edit.
    let gap = state.settings.timing.write_gap;
    let next_write = db::comments::get(&state.db, id).await?.map(|last| last.written_at + gap);
    if let Some(time) = next_write.filter(|time| *time > Utc::now()) {
        // Busy pull requests would otherwise fall into step, and hold up uploads each time that they all return.
        return Ok(Next::RunAgainAt(time + gap.mul_f64(fastrand::f64() / 2.0)));
    }
    let stored = pulls::get(&state.db, id).await?;
    let repository = repositories::get(&state.db, stored.repository_id).await?;
    let is_on_github = repository.github_id.is_some();
    let moved = match head_move {
        Some(head_move) => sync::pull::follow_push(&state.db, &repository, stored.number, &head_move).await?,
        None => None,
    };
    let refreshed = match (moved, state.api(&repository).await?) {
        (Some(pull), Some(api)) => Some(with_config_and_files(state, api, repository, pull).await?),
        _ => refresh(state, repository, stored.number).await?,
    };
    let Some(RefreshedPull { api, repository, pull, listing }) = refreshed else {
        let why = "The App is not installed on this repository, or is suspended there.";
        pulls::set_sync_error(&state.db, id, is_on_github.then_some(why)).await?;
        return Ok(Next::Done);
    };
    let load = || Review::of_pull(&state.db, &repository, &pull, &pull.head_sha);
    let (review, asked) = workflow_runs::current_review(state, &api, &repository, pull.retargeted_at, load).await?;
    // Before the check turns green, so that nothing is merged without its record.
    review::approval::record(&state.db, &repository, &pull, &review).await?.ok();
    for group in db::merge_groups::queued(&state.db, repository.id).await? {
        if group.pull_number == Some(pull.number) {
            enqueue(&state.db, Job::MergeGroup { id: group.id }).await?;
        }
    }

    // A locked conversation must not cost the check, nor the other way round.
    let checked = publish_check(state, &api, &repository, &pull, &review).await;
    let commented = comment::publish(state, &api, &repository, &pull, &review).await;
    match (checked, commented) {
        (Err(Error::GitHub(refusal)), Err(other)) if refusal.is_permanent() => return Err(other),
        (checked, commented) => checked.and(commented)?,
    }
    if pull.state == PullState::Merged && db::approvals::lacks_reviewers(&state.db, id).await? {
        db::approvals::set_reviewers(&state.db, id, &api.approving_reviewers(pull.number).await?).await?;
    }
    listing?;
    asked?;
    pulls::set_sync_error(&state.db, id, None).await?;
    Ok(Next::Done)
}

/// A check belongs to a commit, so where several pull requests have one head, each posts the worst of their reviews.
async fn publish_check(
    state: &State,
    api: &RepositoryApi,
    repository: &Repository,
    pull: &Pull,
    review: &Review,
) -> Result<()> {
    let mut same_head = Vec::new();
    for other in pulls::open_at(&state.db, repository.id, &pull.head_sha).await? {
        if other.id != pull.id {
            same_head.push((Review::of_pull(&state.db, repository, &other, &pull.head_sha).await?, other));
        }
    }
    let is_open = pull.state == PullState::Open;
    let reviews = same_head.iter().map(|(review, other)| (review, other)).chain(is_open.then_some((review, pull)));
    let (worst, of) = reviews.max_by_key(|(review, _)| review.outcome.conclusion).unwrap_or((review, pull));
    if !is_open && same_head.is_empty() && review.outcome.conclusion == Conclusion::Waiting {
        return Ok(());
    }
    let key = check_runs::Key {
        repository_id: repository.id,
        commit: &pull.head_sha,
        external_id: &check_runs::of_pull(pull.number),
    };
    if check::publish(state, api, repository, worst, &key, state.pull_url(repository, of.number)).await? {
        for (_, other) in &same_head {
            enqueue(&state.db, Job::Pull { id: other.id }).await?;
        }
    }
    Ok(())
}

/// Has the next sync read the comment and the check from GitHub, instead of trusting what it last wrote.
pub(super) async fn recheck(state: &State, id: i64) -> Result<()> {
    let (pull, job) = (pulls::get(&state.db, id).await?, Job::Pull { id });
    let key = check_runs::Key {
        repository_id: pull.repository_id,
        commit: &pull.head_sha,
        external_id: &check_runs::of_pull(pull.number),
    };
    let mut transaction = state.db.begin().await?;
    lock_job(&mut *transaction, &job).await?;
    db::comments::forget(&mut *transaction, id).await?;
    check_runs::mark_uncertain(&mut *transaction, &key, false).await?;
    enqueue(&mut *transaction, job).await?;
    Ok(transaction.commit().await?)
}

/// `None` where the App cannot act on the repository.
pub(super) async fn refresh(state: &State, mut repository: Repository, number: i32) -> Result<Option<RefreshedPull>> {
    let (Some(mut api), Some(installation)) = (state.api(&repository).await?, repository.installation()) else {
        return Ok(None);
    };
    let asked_at = Utc::now();
    let seen = api.pull(number).await?;
    let base = seen.as_ref().and_then(|seen| seen.base.repo.as_ref());
    let (Some(seen), Some(base)) = (&seen, base.filter(|base| Some(base.id) == repository.github_id)) else {
        return Err(match api.describe().await {
            Ok(described) if Some(described.id) == repository.github_id => github::Error::PullNotFound,
            // The repository is gone, or its name has passed to another.
            Ok(_) | Err(github::Error::NotFound) => {
                enqueue(&state.db, Job::Installation { id: installation }).await?;
                github::Error::NotFound
            }
            Err(other) => other,
        }
        .into());
    };
    if base.full_name != repository.full_name() || base.private != repository.private {
        repository = sync::repository::store(state, installation, base).await?;
        api = state.api(&repository).await?.ok_or(github::Error::NotFound)?;
    }

    let mut transaction = state.db.begin().await?;
    let pull = pulls::record(&mut transaction, repository.id, &sync::pull::description(seen, asked_at)).await?;
    transaction.commit().await?;
    with_config_and_files(state, api, repository, pull).await.map(Some)
}

/// `pull` has been described by GitHub, and so has a base.
async fn with_config_and_files(
    state: &State,
    api: RepositoryApi,
    repository: Repository,
    pull: Pull,
) -> Result<RefreshedPull> {
    sync::config::refresh(state, &api, &repository, pull.base_branch.as_deref().unwrap_or_default(), false).await??;
    copy_branch_plans(state, &repository, &pull).await?;
    let listing = pull_files::refresh(state, &api, &pull).await?;
    Ok(RefreshedPull { api, repository, pull, listing })
}

/// A plan of the pull request's own branch at its head counts, for a stack that has no plan of the merge.
async fn copy_branch_plans(state: &State, repository: &Repository, pull: &Pull) -> Result<()> {
    let Some(branch) = review::own_branch(&state.db, repository, pull).await?.filter(|_| pull.state == PullState::Open)
    else {
        return Ok(());
    };
    let originals = branch_plans::to_copy(&state.db, pull, branch).await?;
    if originals.is_empty() {
        return Ok(());
    }
    // A branch's plans are reviewed under the default branch's configuration.
    let reviewed_under = review::config(&state.db, repository, None).await?.config;
    if !reviewed_under
        .hides_as_much_as(&review::config(&state.db, repository, pull.base_branch.as_deref()).await?.config)
    {
        return Ok(());
    }
    let mut transaction = state.db.begin().await?;
    pulls::lock(&mut *transaction, repository.id, pull.number).await?;
    for original in originals {
        branch_plans::copy(&mut transaction, original, pull.id).await?;
    }
    Ok(transaction.commit().await?)
}
