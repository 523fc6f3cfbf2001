//! Takes in what CI sends: finds the repository, authorizes the caller, reviews the plan and stores its Report.

pub mod authorize;
pub mod repository;
pub mod store;
