//! The error of this crate: why a chart could not be looked at, and what to do about that.

pub use kubeplan_engine::evidence::Missing;

pub type Result<T> = std::result::Result<T, Missing>;

/// `reason` is a clause that quotes outside text only through `code`, and `remedy` is a sentence.
pub fn missing(reason: impl Into<String>, remedy: impl Into<String>) -> Missing {
    Missing { reason: reason.into(), remedy: remedy.into() }
}
