//! The ways in which a call to GitHub fails, sorted by whether trying again can help.

use chrono::{DateTime, Utc};

use crate::base::metrics::GITHUB_ERRORS;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, Clone, thiserror::Error)]
pub enum Error {
    /// Worth trying again. A write may have happened all the same.
    #[error("GitHub is unavailable: {0}")]
    Unavailable(String),
    #[error("GitHub did not answer in time")]
    TimedOut,
    #[error("GitHub's rate limit is used up until {}", until.format("%H:%M:%S UTC"))]
    RateLimited { until: DateTime<Utc>, installation: Option<i64> },
    #[error("GitHub answered 404, so the resource does not exist or the App has no access to it")]
    NotFound,
    /// Its repository is there. That is so for a moment after it is opened, and for good once GitHub removes it.
    #[error("GitHub cannot find the pull request")]
    PullNotFound,
    #[error("GitHub refused the request ({status}): {message}")]
    Refused { status: u16, message: String },
}

impl Error {
    /// The label under which the metrics count it.
    pub(super) fn metric_label(&self) -> Option<&'static str> {
        let [unavailable, timeout, rate_limit, refused] = GITHUB_ERRORS;
        match self {
            // Absence is an answer: most repositories have no configuration file.
            Error::NotFound | Error::PullNotFound => None,
            Error::Unavailable(_) => Some(unavailable),
            Error::TimedOut => Some(timeout),
            Error::RateLimited { .. } => Some(rate_limit),
            Error::Refused { .. } => Some(refused),
        }
    }

    /// Trying again would change nothing until a person acts.
    pub fn is_permanent(&self) -> bool {
        matches!(self, Error::NotFound | Error::PullNotFound | Error::Refused { .. })
    }
}

/// For calls where absence is an answer.
pub(super) fn optional<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(Error::NotFound) => Ok(None),
        other => other.map(Some),
    }
}
