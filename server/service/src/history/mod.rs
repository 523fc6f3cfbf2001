//! Questions across pull requests, pushes and time, answered as plain data for the pages and the API.
//!
//! Callers have checked access to the repositories that they pass in.

pub mod acknowledgements;
pub mod comparison;
pub mod deletion;
pub mod inbox;
pub mod object;
pub mod overlaps;
pub mod policies;
pub mod pull_status;
pub mod stacks;
pub mod statistics;
pub mod stored_statuses;
pub mod timeline;
