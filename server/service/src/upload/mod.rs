//! Takes in what CI sends: finds the repository, authorizes the caller, reviews the plan and stores its Report.

pub mod applies;
pub mod authorize;
pub mod merge;
pub mod pull_state;
pub mod repository;
pub mod store;
