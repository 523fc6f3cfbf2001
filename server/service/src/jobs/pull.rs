//! Brings one pull request's comment and check up to date with GitHub and the database.

use chrono::Utc;

use super::{Job, Then, check, comment, enqueue};
use crate::db;
use crate::db::check_runs;
use crate::db::pull_files::{self, PullFiles};
use crate::db::pulls::{self, Pull, PullState};
use crate::db::repositories::{self, Repository};
use crate::error::{Error, Result};
use crate::github::{self, RepositoryApi};
use crate::mirror::{self, CONFIG_PATH};
use crate::review::{Conclusion, Review};
use crate::state::State;

/// GitHub lists no more of a pull request's files.
const MOST_FILES_LISTED: usize = 3000;
const MISNAMED_CONFIG: &str = ".github/kubeplan.yaml";

/// A pull request as GitHub has just described it, with all that its review needs in the database.
pub(super) struct Current {
    pub api: RepositoryApi,
    pub repository: Repository,
    pub pull: Pull,
}

pub(super) async fn sync(state: &State, id: i64) -> Result<Then> {
    // Waiting also lets the plans of many stacks share one edit.
    let gap = state.settings.timing.write_gap;
    let next_write = db::comments::get(&state.db, id).await?.map(|last| last.written_at + gap);
    if let Some(time) = next_write.filter(|time| *time > Utc::now()) {
        // Busy pull requests would otherwise fall into step, and hold up uploads each time that they all return.
        return Ok(Then::AgainAt(time + gap.mul_f64(fastrand::f64() / 2.0)));
    }
    let stored = pulls::get(&state.db, id).await?;
    let repository = repositories::get(&state.db, stored.repository_id).await?;
    let Some(Current { api, repository, pull }) = refresh(state, repository, stored.number).await? else {
        let why = "The App is not installed on this repository, or is suspended there.";
        pulls::set_sync_error(&state.db, id, Some(why)).await?;
        return Ok(Then::Rest);
    };
    let review = Review::of_pull(&state.db, &repository, &pull, &pull.head_sha).await?;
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
    pulls::set_sync_error(&state.db, id, None).await?;
    Ok(Then::Rest)
}

/// A check belongs to a commit, so where several pull requests have one head, each posts the worst of their reviews.
async fn publish_check(
    state: &State,
    api: &RepositoryApi,
    repository: &Repository,
    pull: &Pull,
    review: &Review,
) -> Result<()> {
    let mut twins = Vec::new();
    for other in pulls::open_at(&state.db, repository.id, &pull.head_sha).await? {
        if other.id != pull.id {
            twins.push((Review::of_pull(&state.db, repository, &other, &pull.head_sha).await?, other));
        }
    }
    let is_open = pull.state == PullState::Open;
    let reviews = twins.iter().map(|(review, twin)| (review, twin)).chain(is_open.then_some((review, pull)));
    let (worst, of) = reviews.max_by_key(|(review, _)| review.outcome().conclusion).unwrap_or((review, pull));
    if !is_open && twins.is_empty() && review.outcome().conclusion == Conclusion::Waiting {
        return Ok(());
    }
    let key = check_runs::Key { repository_id: repository.id, commit: &pull.head_sha, subject: &subject(pull) };
    if check::publish(state, api, repository, worst, &key, state.pull_url(repository, of.number)).await? {
        for (_, twin) in &twins {
            enqueue(&state.db, Job::Pull { id: twin.id }).await?;
        }
    }
    Ok(())
}

/// Has the next sync read the comment and the check from GitHub, instead of trusting what it last wrote.
pub(super) async fn recheck(state: &State, id: i64) -> Result<()> {
    let (pull, job) = (pulls::get(&state.db, id).await?, Job::Pull { id });
    let key = check_runs::Key { repository_id: pull.repository_id, commit: &pull.head_sha, subject: &subject(&pull) };
    let mut transaction = state.db.begin().await?;
    db::lock(&mut *transaction, &job.key()).await?;
    db::comments::forget(&mut *transaction, id).await?;
    check_runs::doubt(&mut *transaction, &key, false).await?;
    enqueue(&mut *transaction, job).await?;
    Ok(transaction.commit().await?)
}

pub(super) fn subject(pull: &Pull) -> String {
    format!("pull/{}", pull.number)
}

/// `None` where the App cannot act on the repository.
pub(super) async fn refresh(state: &State, mut repository: Repository, number: i32) -> Result<Option<Current>> {
    let (Some(mut api), Some(installation)) = (state.api(&repository).await?, repository.installation()) else {
        return Ok(None);
    };
    let asked_at = Utc::now();
    let seen = api.pull(number).await?;
    let base = seen.as_ref().and_then(|seen| seen.base.repo.as_ref());
    let (Some(seen), Some(base)) = (&seen, base.filter(|base| Some(base.id) == repository.github_id)) else {
        // Its name may have passed to another repository.
        enqueue(&state.db, Job::Installation { id: installation }).await?;
        return Err(github::Error::NotFound.into());
    };
    if base.full_name != repository.full_name() || base.private != repository.private {
        repository = mirror::repository(state, installation, base).await?;
        api = state.api(&repository).await?.ok_or(github::Error::NotFound)?;
    }

    let mut transaction = state.db.begin().await?;
    let pull = pulls::record(&mut transaction, repository.id, &mirror::pull_description(seen, asked_at)).await?;
    transaction.commit().await?;
    let base_branch = pull.base_branch.as_deref().unwrap_or(&seen.base.branch);
    mirror::config(state, &api, &repository, base_branch, false).await??;
    if pull_files::get(&state.db, &pull, &pull.head_sha).await?.is_none() {
        pull_files::set(&state.db, &pull, &files(&api, &pull).await?).await?;
    }
    Ok(Some(Current { api, repository, pull }))
}

async fn files(api: &RepositoryApi, pull: &Pull) -> Result<PullFiles> {
    let listed = api.pull_files(pull.number).await?;
    let complete = listed.len() < MOST_FILES_LISTED;
    let paths: Vec<String> =
        listed.into_iter().flat_map(|file| [Some(file.filename), file.previous_filename]).flatten().collect();
    let config_error = match proposed(api, pull, &paths, MISNAMED_CONFIG).await? {
        Some(_) => Some(format!("it is saved as {MISNAMED_CONFIG}, which is not read")),
        None => mirror::parse_config(proposed(api, pull, &paths, CONFIG_PATH).await?.as_deref()).err(),
    };
    Ok(PullFiles { paths, complete, config_error })
}

/// The file at the head, if the pull request changes it.
async fn proposed(api: &RepositoryApi, pull: &Pull, changed: &[String], file: &str) -> Result<Option<Vec<u8>>> {
    match changed.iter().any(|path| path == file) {
        true => Ok(api.file(file, &pull.head_sha).await?),
        false => Ok(None),
    }
}
