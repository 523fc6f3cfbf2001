//! Stores what CI sends: a plan's Report, or an announcement of stacks. The job that updates GitHub is queued in the
//! same transaction.

use std::time::Instant;

use chrono::Utc;
use kubeplan_engine::check::Announcement;
use kubeplan_engine::report::{FORMAT_VERSION, ReadError, Verdict};
use kubeplan_engine::{Config, Evidence, Report};
use sqlx::PgConnection;
use uuid::Uuid;

use super::authorize::{AuthorizedUpload, Target};
use super::repository::RepositoryRef;
use crate::base::crypto;
use crate::base::metrics::METRICS;
use crate::db::announcements::{self, Scope};
use crate::db::plans::{self, PlanKey};
use crate::db::pulls::{self, Pull, PullState};
use crate::db::reports::Rows;
use crate::db::repositories::{self, Repository};
use crate::db::{self, activity, branch_plans, branch_pushes, workflow_runs};
use crate::error::{Error, Result, blocking};
use crate::queue::{self, Job};
use crate::review;
use crate::state::State;

pub const DEFAULT_STACK: &str = "default";

pub struct Stored {
    pub id: Uuid,
    /// With the team's severities and ignores applied.
    pub verdict: Verdict,
    /// The stack's latest plan is known to be the same, and stands for this one.
    pub is_repeat: bool,
}

/// CPU-bound. The plan is dropped as soon as it is read.
pub fn review(plan: impl AsRef<[u8]>, evidence: &Evidence, config: &Config) -> Result<Report> {
    let (began, size) = (Instant::now(), plan.as_ref().len());
    let report =
        kubeplan_engine::review_with(plan, evidence, config).map_err(|error| Error::Invalid(error.to_string()))?;
    METRICS.review(size, began.elapsed());
    Ok(report)
}

/// What an upload says about its plan.
#[derive(Clone, Copy)]
pub struct PlanLabels<'a> {
    /// Absent for a commit's only plan.
    pub stack: Option<&'a str>,
    /// The run of GitHub Actions that sends it.
    pub run_id: Option<i64>,
}

/// Reviews a plan on the server, and stores its Report.
pub async fn plan(
    state: &State,
    authorized: &AuthorizedUpload,
    config: Config,
    labels: PlanLabels<'_>,
    plan: impl AsRef<[u8]> + Send + 'static,
    evidence: Evidence,
) -> Result<Stored> {
    let key = state.admin_token.clone();
    let evidence = Evidence { stack: labels.stack.unwrap_or(DEFAULT_STACK).to_owned(), ..evidence };
    let make = move |config: &Config| {
        let upload_digest = crypto::keyed_digest(&key, plan.as_ref());
        Ok((review(plan, &evidence, config)?, upload_digest))
    };
    store(state, authorized, config, labels, make).await
}

/// Checks a Report that CI made, and stores it. `repeat_key` is the same for two uploads of the same plan file.
pub async fn report(
    state: &State,
    authorized: &AuthorizedUpload,
    config: Config,
    labels: PlanLabels<'_>,
    json: impl AsRef<[u8]> + Send + 'static,
    repeat_key: Option<&str>,
) -> Result<Stored> {
    let repeat_key = repeat_key.map_or_else(crypto::random_token, str::to_owned);
    let upload_digest = crypto::keyed_digest(&state.admin_token, repeat_key.as_bytes());
    let make = move |_: &Config| {
        Ok((Report::read(json.as_ref()).map_err(|error| unreadable("a Report", &error))?, upload_digest))
    };
    store(state, authorized, config, labels, make).await
}

/// Says which side to upgrade, where the versions may be the cause.
pub fn unreadable(what: &str, error: &ReadError) -> Error {
    let version = env!("CARGO_PKG_VERSION");
    let advice = match error {
        ReadError::Plan => ". Send a plan to `plans`, or run `kubeplan upload`".to_owned(),
        ReadError::Version(newer) if *newer > FORMAT_VERSION.into() => {
            format!(". Upgrade the server, which is {version}")
        }
        ReadError::WrongShape { .. } => format!(". If the command in CI is newer than {version}, upgrade the server"),
        _ => String::new(),
    };
    Error::Invalid(format!("the body is not {what}: {error}{advice}"))
}

/// `make` is CPU-bound. It returns the Report, and what tells two plans apart that differ only in a hidden value.
async fn store(
    state: &State,
    authorized: &AuthorizedUpload,
    config: Config,
    labels: PlanLabels<'_>,
    make: impl FnOnce(&Config) -> Result<(Report, Vec<u8>)> + Send + 'static,
) -> Result<Stored> {
    let stack = labels.stack.unwrap_or(DEFAULT_STACK);
    let (rows, verdict) = blocking({
        let stack = stack.to_owned();
        move || {
            let (mut report, upload_digest) = make(&config)?;
            let rows = Rows::new(&mut report, upload_digest);
            config.apply(&mut report, &stack);
            Ok((rows, report.verdict))
        }
    })
    .await?;

    let mut transaction = state.db.begin().await?;
    let repository = repository(&mut transaction, &authorized.repository, &authorized.reference).await?;
    let commit = authorized.commit.as_str();
    // Either way a lock is taken, so that two equal uploads at once store one plan.
    let (pull, branch) = match &authorized.target {
        Target::Pull(number) => (Some(pull(&mut transaction, &repository, *number, authorized).await?), None),
        Target::Branch(branch) => {
            branch_plans::lock(&mut *transaction, repository.id, branch, commit).await?;
            branch_pushes::note(&mut *transaction, repository.id, branch, commit, authorized.committed_at).await?;
            (None, Some(branch.as_str()))
        }
    };
    let key = PlanKey {
        repository_id: repository.id,
        pull_id: pull.as_ref().map(|pull| pull.id),
        branch,
        claimed_branch: authorized.claimed_branch.as_deref(),
        commit,
        base_branch: authorized.planned_base.as_deref(),
        stack,
        is_sole: labels.stack.is_none(),
    };
    let present_base = pull.as_ref().and_then(|pull| pull.base_branch.as_deref());
    let repeated = plans::repeated(&mut *transaction, &key, present_base, &rows).await?;
    let id = match repeated {
        Some(latest) => plans::note_repeat(&mut *transaction, latest).await.map(|()| latest)?,
        None => plans::insert(&mut transaction, &key, &authorized.uploaded_by, &rows).await?,
    };

    if !pull.as_ref().is_some_and(|pull| is_for_other_base(authorized, pull)) {
        let filter = match (&pull, key.claimed_branch.or(branch)) {
            (Some(pull), None) => review::pull_scopes(pull, commit),
            (_, branch) => review::branch_scopes(repository.id, branch.unwrap_or_default(), commit),
        };
        announcements::clear_failure(&mut *transaction, &filter, stack).await?;
        note_run(&mut transaction, &repository, authorized, labels.run_id, stack).await?;
    }
    match (&pull, repeated) {
        // Running CI again is what people try when the comment is gone.
        (Some(pull), Some(_)) => db::comments::forget(&mut *transaction, pull.id).await?,
        (None, Some(original)) => branch_plans::renew_copies(&mut *transaction, original).await?,
        (None, None) => activity::forget_days_after(&mut *transaction, id).await?,
        (Some(_), None) => {}
    }
    publish(&mut transaction, &repository, pull.as_ref(), commit).await?;
    transaction.commit().await?;
    Ok(Stored { id, verdict, is_repeat: repeated.is_some() })
}

/// Announces stacks for the pull request or branch that the upload was authorized for.
pub async fn announcement(
    state: &State,
    authorized: &AuthorizedUpload,
    run_id: Option<i64>,
    announcement: &Announcement,
) -> Result<Announcement> {
    let mut transaction = state.db.begin().await?;
    let repository = repository(&mut transaction, &authorized.repository, &authorized.reference).await?;
    let commit = &authorized.commit;
    let pull = match &authorized.target {
        Target::Pull(number) => Some(pull(&mut transaction, &repository, *number, authorized).await?),
        Target::Branch(branch) => {
            branch_pushes::note(&mut *transaction, repository.id, branch, commit, authorized.committed_at).await?;
            None
        }
    };
    let all = match pull.as_ref().is_some_and(|pull| is_for_other_base(authorized, pull)) {
        true => Announcement::default(),
        false => {
            note_run(&mut transaction, &repository, authorized, run_id, "").await?;
            announcements::add(&mut *transaction, repository.id, commit, scope(authorized), announcement).await?
        }
    };
    publish(&mut transaction, &repository, pull.as_ref(), commit).await?;
    transaction.commit().await?;
    Ok(all)
}

/// Announces stacks for whatever has this commit.
pub async fn commit_announcement(
    state: &State,
    known: &Option<Repository>,
    reference: &RepositoryRef,
    commit: &str,
    announcement: &Announcement,
) -> Result<Announcement> {
    let mut transaction = state.db.begin().await?;
    let repository = repository(&mut transaction, known, reference).await?;
    let all = announcements::add(&mut *transaction, repository.id, commit, Scope::Everyone, announcement).await?;
    publish(&mut transaction, &repository, None, commit).await?;
    transaction.commit().await?;
    Ok(all)
}

async fn note_run(
    transaction: &mut PgConnection,
    repository: &Repository,
    authorized: &AuthorizedUpload,
    run_id: Option<i64>,
    stack: &str,
) -> Result<()> {
    match (run_id, &authorized.target) {
        (None, _) => Ok(()),
        (Some(_), _) if repository.origin.is_some() => Err(authorized.reference.name_is_taken()),
        // The default branch's plans count for no check.
        (_, Target::Branch(branch)) if repository.default_branch.as_ref() == Some(branch) => Ok(()),
        (Some(id), _) => {
            Ok(workflow_runs::note(transaction, repository.id, &authorized.commit, scope(authorized), id, stack)
                .await?)
        }
    }
}

/// Whom the sender speaks for.
fn scope(authorized: &AuthorizedUpload) -> Scope<'_> {
    match &authorized.target {
        Target::Pull(number) => authorized.claimed_branch.as_deref().map_or(Scope::Pull(*number), Scope::Branch),
        Target::Branch(branch) => Scope::Branch(branch),
    }
}

/// A job that began before the pull request was moved knows nothing of the merge into its present base.
fn is_for_other_base(authorized: &AuthorizedUpload, pull: &Pull) -> bool {
    authorized.planned_base.as_ref().zip(pull.base_branch.as_ref()).is_some_and(|(planned, present)| planned != present)
}

pub(super) async fn repository(
    db: &mut PgConnection,
    known: &Option<Repository>,
    reference: &RepositoryRef,
) -> Result<Repository> {
    let repository = match known {
        Some(repository) => repository.clone(),
        None => repositories::ensure(db, &reference.name).await?,
    };
    if let Some(origin) = reference.origin.as_ref().filter(|_| repository.origin != reference.origin)
        && !repositories::claim_for_origin(db, repository.id, origin).await?
    {
        return Err(reference.name_is_taken());
    }
    Ok(repository)
}

async fn pull(
    transaction: &mut PgConnection,
    repository: &Repository,
    number: i32,
    authorized: &AuthorizedUpload,
) -> Result<Pull> {
    let commit = &authorized.commit;
    // A head is among the pushes, unless only a webhook has told of it so far.
    let is_noted_head =
        |pull: &Pull| pull.head_sha == *commit && (pull.described_at.is_some() || repository.github_id.is_none());
    let pull = match &authorized.description {
        Some(description) => pulls::record(transaction, repository.id, description).await?,
        None => match pulls::lock(&mut *transaction, repository.id, number).await? {
            Some(pull) if is_noted_head(&pull) => return Ok(pulls::reopen_if_aged_out(transaction, pull).await?),
            Some(pull) => pulls::reopen_if_aged_out(&mut *transaction, pull).await?,
            None => pulls::ensure(&mut *transaction, repository.id, number, commit).await?,
        },
    };
    if !pulls::has_push(&mut *transaction, pull.id, commit).await? {
        match repository.installation() {
            Some(_) => pulls::note_push(transaction, pull.id, commit).await?,
            // A late job must not move the head away from the commit that was approved and merged.
            None if pull.state == PullState::Merged => pulls::note_push(transaction, pull.id, commit).await?,
            // With no GitHub to ask, the commit last seen for the first time is the head, and reopens a closed one.
            None => {
                pulls::move_head(&mut *transaction, pull.id, commit, Utc::now()).await?;
                if pull.state == PullState::Closed && authorized.description.is_none() {
                    pulls::set_state_unless_merged(transaction, pull.id, PullState::Open).await?;
                }
            }
        }
    }
    Ok(pull)
}

/// Without a pull request, for whatever has the commit.
async fn publish(
    transaction: &mut PgConnection,
    repository: &Repository,
    pull: Option<&Pull>,
    commit: &str,
) -> Result<()> {
    match pull {
        _ if repository.installation_id.is_none() => Ok(()),
        Some(pull) => Ok(queue::enqueue(transaction, Job::Pull { id: pull.id }).await?),
        None => Ok(queue::enqueue_for_commit(transaction, repository.id, commit).await?),
    }
}
