//! The error type of requests and jobs. Its messages are written for the client to read.

use std::time::Duration;

use kubeplan_engine::check::command::Refusal;

use crate::base::names::InvalidName;
use crate::github;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The request is not well formed.
    #[error("{0}")]
    Malformed(String),
    /// The request is well formed, but what it asks for makes no sense.
    #[error("{0}")]
    Invalid(String),
    #[error("{0}")]
    Unauthenticated(String),
    #[error("{0}")]
    Forbidden(String),
    #[error("{0}")]
    NotFound(String),
    /// The request rests on something that has changed since the client read it.
    #[error("{0}")]
    Conflict(String),
    #[error("{0}")]
    TooLarge(String),
    #[error("{0}")]
    WrongMethod(String),
    /// The body is encoded in a way that the server cannot undo.
    #[error("{0}")]
    Unsupported(String),
    /// The client stopped sending.
    #[error("{0}")]
    Stalled(String),
    /// The caller is over its quota.
    #[error("{why}")]
    TooMany { why: String, retry_after: Duration },
    /// The server cannot take this on now, through no fault of the caller's.
    #[error("{why}")]
    Busy { why: String, retry_after: Duration },
    /// Something is needed from GitHub that was never fetched, and cannot be now.
    #[error("{needed} could not be fetched: {source}")]
    NeverFetched { needed: &'static str, source: github::Error },
    #[error(transparent)]
    GitHub(#[from] github::Error),
    #[error("the database failed: {0}")]
    Database(#[from] sqlx::Error),
    #[error("{0:#}")]
    Internal(#[from] anyhow::Error),
}

impl From<InvalidName> for Error {
    fn from(error: InvalidName) -> Self {
        Error::Malformed(error.to_string())
    }
}

impl From<Refusal> for Error {
    fn from(refusal: Refusal) -> Self {
        match refusal {
            Refusal::NoWriteAccess | Refusal::IsAuthor => Error::Forbidden(refusal.to_string()),
            Refusal::NoSuchStack(_) | Refusal::NoSuchFinding => Error::NotFound(refusal.to_string()),
            _ => Error::Invalid(refusal.to_string()),
        }
    }
}

impl Error {
    /// The same for what is absent and for what the caller may not see.
    pub fn no_such(thing: &str) -> Self {
        Error::NotFound(format!("there is no such {thing}"))
    }
}

/// Runs CPU-bound work off the threads that serve requests.
pub async fn blocking<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    // A panic's message may quote the plan.
    tokio::task::spawn_blocking(work)
        .await
        .map_err(|_| anyhow::anyhow!("a background task panicked or was cancelled"))?
}
