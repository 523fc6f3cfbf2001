//! The error type, which says why a cluster could not be asked.

use kubeplan_engine::evidence::Missing;

pub type Result<T> = std::result::Result<T, Missing>;

/// `reason` is a clause with no capital and no full stop, and `remedy` is a sentence.
pub fn missing(reason: impl Into<String>, remedy: impl Into<String>) -> Missing {
    Missing { reason: reason.into(), remedy: remedy.into() }
}
