//! Describes the background jobs and queues them. Their handlers are in `jobs`.
//!
//! A job names what to bring up to date, not what to do to it, so repeats and any order do no harm.

mod removal;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use sqlx::{PgConnection, PgExecutor};

pub use removal::{GitHubRepository, enqueue_removal};

use crate::db;

/// A stored format: add to it, never rename.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Job {
    /// Its comment and its check.
    Pull {
        id: i64,
    },
    /// The same after a push. `head_move` is the event's `HeadMove` as JSON.
    Push {
        pull_id: i64,
        head_move: serde_json::Value,
    },
    /// A write to it timed out a while ago, and may have landed since.
    Recheck {
        pull_id: i64,
    },
    /// The comment that says what became of its changes.
    Applies {
        pull_id: i64,
    },
    MergeGroup {
        id: i64,
    },
    /// Its configuration and its pull requests.
    Repository {
        id: i64,
        closed_too: bool,
    },
    Config {
        repository_id: i64,
        branch: String,
    },
    /// Whether it is active, and which repositories it has.
    Installation {
        id: i64,
    },
    Delivery {
        guid: String,
    },
    /// Values in its comments and checks, which the public may no longer see.
    WithdrawValues {
        repository_id: i64,
    },
    /// Deletes the App's comment with its edit history. Where there is something to say, a new one follows.
    DeleteComment {
        remote: GitHubRepository,
        number: i32,
    },
    /// Empties the summary of each of the App's check runs on a commit. The one that counts is then written again.
    ClearChecks {
        remote: GitHubRepository,
        commit: String,
    },
    /// Missed deliveries, signing keys and expired rows. It queues itself again.
    #[serde(rename = "upkeep")]
    Maintenance,
}

impl Job {
    /// One job with this key waits, and one runs.
    pub fn key(&self) -> String {
        match self {
            Job::Pull { id } => format!("pull:{id}"),
            Job::Push { pull_id, head_move } => format!("push:{pull_id}:{}", head_move["after"]),
            Job::Recheck { pull_id } => format!("recheck:{pull_id}"),
            Job::Applies { pull_id } => format!("applies:{pull_id}"),
            Job::MergeGroup { id } => format!("merge-group:{id}"),
            Job::Repository { id, closed_too } => format!("repository:{id}:{closed_too}"),
            Job::Config { repository_id, branch } => format!("config:{repository_id}:{branch}"),
            Job::Installation { id } => format!("installation:{id}"),
            Job::Delivery { guid } => format!("delivery:{guid}"),
            Job::WithdrawValues { repository_id } => format!("withdraw-values:{repository_id}"),
            Job::DeleteComment { remote, number } => format!("delete-comment:{}:{number}", remote.full_name),
            Job::ClearChecks { remote, commit } => format!("clear-checks:{}:{commit}", remote.full_name),
            Job::Maintenance => "upkeep".into(),
        }
    }

    /// The job whose lock and budget this one uses, and which takes its place if it is delayed or fails.
    pub fn general_form(&self) -> Job {
        match self {
            Job::Push { pull_id, .. } => Job::Pull { id: *pull_id },
            other => other.clone(),
        }
    }
}

/// What the queue stores: a job, and how often it has failed. A stored format: add to it, never rename.
#[derive(Serialize, Deserialize)]
pub struct Attempt {
    pub job: Job,
    pub failures: u32,
}

impl Attempt {
    /// graphile_worker's task identifier, which all jobs share.
    pub const TASK: &str = "kubeplan";

    pub fn first(job: Job) -> Self {
        Attempt { job, failures: 0 }
    }

    pub async fn queue(&self, db: impl PgExecutor<'_>, run_at: Option<DateTime<Utc>>) -> db::Result<()> {
        db::queue::add(db, Self::TASK, &self.job.key(), self, self.failures > 0, run_at).await
    }
}

/// Queues the job to run at once. Call it last in a transaction: it locks the job's key until the commit.
pub async fn enqueue(db: impl PgExecutor<'_>, job: Job) -> db::Result<()> {
    Attempt::first(job).queue(db, None).await
}

/// Waits for a run of the job that is under way, and lets no other begin until the transaction ends.
pub async fn lock_job(transaction: impl PgExecutor<'_>, job: &Job) -> db::Result<()> {
    db::lock(transaction, &job.key()).await
}

/// Queues the job of each open pull request and merge queue entry whose head is this commit.
pub async fn enqueue_for_commit(db: &mut PgConnection, repository_id: i64, commit: &str) -> db::Result<()> {
    for pull in db::pulls::open_at(&mut *db, repository_id, commit).await? {
        enqueue(&mut *db, Job::Pull { id: pull.id }).await?;
    }
    for group in db::merge_groups::queued(&mut *db, repository_id).await? {
        if group.head_sha == commit {
            enqueue(&mut *db, Job::MergeGroup { id: group.id }).await?;
        }
    }
    Ok(())
}
