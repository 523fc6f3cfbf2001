//! Questions across pull requests, pushes and time, answered as plain data for the pages and the API.
//!
//! Callers have checked access to the repositories that they pass in.

pub mod comparison;
pub mod inbox;
pub mod object;
pub mod standing;
pub mod statistics;
pub mod timeline;
