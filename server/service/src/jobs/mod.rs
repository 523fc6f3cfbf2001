//! Background work. A job names a subject and brings it up to date, so repeats and any order do no harm.

mod check;
mod commands;
mod comment;
mod delivery;
mod installation;
mod merge_group;
mod pull;
mod retention;
mod runner;
mod upkeep;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use sqlx::PgExecutor;

pub use comment::MARKER;
pub use runner::Workers;

use crate::db;
use crate::error::Result;
use crate::state::State;

/// A stored format: add to it, never rename.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Job {
    /// Its comment and its check.
    Pull {
        id: i64,
    },
    /// A write to it timed out a while ago, and may have landed since.
    Recheck {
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
    /// Missed deliveries, signing keys, expired rows and the inbox. It comes round by itself.
    Upkeep,
}

/// How a job ended well.
enum Then {
    Rest,
    AgainAt(DateTime<Utc>),
}

impl Job {
    /// One job with this key waits, and one runs.
    fn key(&self) -> String {
        match self {
            Job::Pull { id } => format!("pull:{id}"),
            Job::Recheck { pull_id } => format!("recheck:{pull_id}"),
            Job::MergeGroup { id } => format!("merge-group:{id}"),
            Job::Repository { id, closed_too } => format!("repository:{id}:{closed_too}"),
            Job::Config { repository_id, branch } => format!("config:{repository_id}:{branch}"),
            Job::Installation { id } => format!("installation:{id}"),
            Job::Delivery { guid } => format!("delivery:{guid}"),
            Job::Upkeep => "upkeep".into(),
        }
    }

    async fn run(&self, state: &State) -> Result<Then> {
        match self {
            Job::Pull { id } => return pull::sync(state, *id).await,
            Job::Upkeep => return upkeep::run(state).await,
            Job::Recheck { pull_id } => pull::recheck(state, *pull_id).await?,
            Job::MergeGroup { id } => merge_group::sync(state, *id).await?,
            Job::Repository { id, closed_too } => installation::sync_repository(state, *id, *closed_too).await?,
            Job::Config { repository_id, branch } => installation::sync_config(state, *repository_id, branch).await?,
            Job::Installation { id } => installation::sync(state, *id).await?,
            Job::Delivery { guid } => delivery::handle(state, guid).await?,
        }
        Ok(Then::Rest)
    }
}

/// Queues the job to run at once. Call it last in a transaction: it locks the job's key until the commit.
pub async fn enqueue(db: impl PgExecutor<'_>, job: Job) -> db::Result<()> {
    runner::Attempt::first(job).queue(db, None).await
}
