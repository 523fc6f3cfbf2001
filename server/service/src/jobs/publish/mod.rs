//! Everything that jobs write to GitHub about a review: the comment, the check run, and the removal of both.

pub mod applies;
pub mod check;
pub mod comment;
pub mod removal;
