//! Stores what CI sends. The data and the job that takes it to GitHub are committed together.

use std::time::Instant;

use kubeplan_engine::report::Verdict;
use kubeplan_engine::{Config, Report};
use sqlx::PgConnection;
use uuid::Uuid;

use crate::admission::{Admission, Target};
use crate::db::announcements::{self, Announcement, Scope};
use crate::db::plans::{self, Filing};
use crate::db::pulls::{self, Pull};
use crate::db::reports::Rows;
use crate::db::repositories::{self, Repository};
use crate::error::{Error, Result, blocking};
use crate::jobs::{self, Job};
use crate::metrics::METRICS;
use crate::names::RepositoryName;
use crate::state::State;
use crate::{db, review};

pub struct Stored {
    pub id: Uuid,
    /// With the team's severities and ignores applied.
    pub verdict: Verdict,
    /// The stack's latest plan had the same Report, and stands for this one.
    pub is_repeat: bool,
}

/// CPU-bound. The plan is dropped as soon as it is read.
pub fn review(plan: impl AsRef<[u8]>, config: &Config) -> Result<Report> {
    let (began, size) = (Instant::now(), plan.as_ref().len());
    let report = kubeplan_engine::review(plan, config).map_err(|error| Error::Invalid(error.to_string()))?;
    METRICS.review(size, began.elapsed());
    Ok(report)
}

pub async fn plan(
    state: &State,
    admission: &Admission,
    config: Config,
    stack: &str,
    plan: impl AsRef<[u8]> + Send + 'static,
) -> Result<Stored> {
    let (rows, verdict) = blocking({
        let stack = stack.to_owned();
        move || {
            let mut report = review(plan, &config)?;
            let rows = Rows::from(&mut report);
            config.apply(&mut report, &stack);
            Ok((rows, report.verdict))
        }
    })
    .await?;

    let mut transaction = state.db.begin().await?;
    let repository = repository(&mut transaction, &admission.repository, &admission.name).await?;
    let mut filing = Filing {
        repository_id: repository.id,
        pull_id: None,
        branch: None,
        claimed_branch: admission.claimed_branch.as_deref(),
        commit: &admission.commit,
        stack,
    };
    // Either way a lock is taken, so that two equal uploads at once store one plan.
    let pull = match &admission.target {
        Target::Pull(number) => Some(pull(&mut transaction, &repository, *number, admission).await?),
        Target::Branch(branch) => {
            db::lock(&mut *transaction, &format!("branch:{}:{branch}:{stack}", repository.id)).await?;
            filing.branch = Some(branch);
            None
        }
    };
    filing.pull_id = pull.as_ref().map(|pull| pull.id);

    let repeated = plans::latest(&mut *transaction, &filing).await?.filter(|latest| latest.digest == rows.digest);
    let id = match &repeated {
        Some(latest) => latest.id,
        None => plans::insert(&mut transaction, &filing, &admission.uploaded_by, &rows).await?,
    };
    let scopes = match (&pull, filing.claimed_branch.or(filing.branch)) {
        (_, Some(branch)) => review::branch_scopes(branch),
        (Some(pull), None) => review::pull_scopes(pull),
        (None, None) => Vec::new(),
    };
    announcements::clear_failure(&mut *transaction, repository.id, filing.commit, &scopes, stack).await?;

    if let (Some(pull), Some(_)) = (&pull, &repeated) {
        // Running CI again is what people try when the comment is gone.
        db::comments::forget(&mut *transaction, pull.id).await?;
    }
    publish(&mut transaction, &repository, pull.as_slice(), filing.commit).await?;
    transaction.commit().await?;
    Ok(Stored { id, verdict, is_repeat: repeated.is_some() })
}

/// Announces stacks for the pull request or branch of the admission.
pub async fn announcement(state: &State, admission: &Admission, announcement: &Announcement) -> Result<Announcement> {
    let mut transaction = state.db.begin().await?;
    let repository = repository(&mut transaction, &admission.repository, &admission.name).await?;
    let (scope, pulls) = match &admission.target {
        Target::Pull(number) => (
            admission.claimed_branch.as_deref().map_or(Scope::Pull(*number), Scope::Branch),
            vec![pull(&mut transaction, &repository, *number, admission).await?],
        ),
        Target::Branch(branch) => {
            (Scope::Branch(branch), pulls::open_at(&mut *transaction, repository.id, &admission.commit).await?)
        }
    };
    let all = announcements::add(&mut *transaction, repository.id, &admission.commit, scope, announcement).await?;
    publish(&mut transaction, &repository, &pulls, &admission.commit).await?;
    transaction.commit().await?;
    Ok(all)
}

/// Announces stacks for whatever has this commit.
pub async fn general_announcement(
    state: &State,
    known: &Option<Repository>,
    name: &RepositoryName,
    commit: &str,
    announcement: &Announcement,
) -> Result<Announcement> {
    let mut transaction = state.db.begin().await?;
    let repository = repository(&mut transaction, known, name).await?;
    let all = announcements::add(&mut *transaction, repository.id, commit, Scope::Everyone, announcement).await?;
    let pulls = pulls::open_at(&mut *transaction, repository.id, commit).await?;
    publish(&mut transaction, &repository, &pulls, commit).await?;
    transaction.commit().await?;
    Ok(all)
}

async fn repository(db: &mut PgConnection, known: &Option<Repository>, name: &RepositoryName) -> Result<Repository> {
    match known {
        Some(repository) => Ok(repository.clone()),
        None => Ok(repositories::ensure(db, name).await?),
    }
}

async fn pull(
    transaction: &mut PgConnection,
    repository: &Repository,
    number: i32,
    admission: &Admission,
) -> Result<Pull> {
    let commit = &admission.commit;
    // A head is among the pushes, unless only a webhook has told of it so far.
    let is_noted_head =
        |pull: &Pull| pull.head_sha == *commit && (pull.described_at.is_some() || repository.github_id.is_none());
    let pull = match &admission.description {
        Some(description) => pulls::record(transaction, repository.id, description).await?,
        None => match pulls::lock(&mut *transaction, repository.id, number).await? {
            Some(pull) if is_noted_head(&pull) => return Ok(pull),
            Some(pull) => pull,
            None => pulls::ensure(&mut *transaction, repository.id, number, commit).await?,
        },
    };
    if !pulls::has_push(&mut *transaction, pull.id, commit).await? {
        match repository.installation() {
            Some(_) => pulls::note_push(transaction, pull.id, commit).await?,
            // With no GitHub to ask, the commit last seen for the first time is the head.
            None => pulls::move_head(transaction, pull.id, commit).await?,
        }
    }
    Ok(pull)
}

async fn publish(transaction: &mut PgConnection, repository: &Repository, pulls: &[Pull], commit: &str) -> Result<()> {
    if repository.installation_id.is_none() {
        return Ok(());
    }
    for pull in pulls {
        jobs::enqueue(&mut *transaction, Job::Pull { id: pull.id }).await?;
    }
    if pulls.is_empty() {
        for group in db::merge_groups::queued(&mut *transaction, repository.id).await? {
            if group.head_sha == commit {
                jobs::enqueue(&mut *transaction, Job::MergeGroup { id: group.id }).await?;
            }
        }
    }
    Ok(())
}
