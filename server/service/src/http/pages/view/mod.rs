//! What the templates draw: a Report's parts, laid out for a page. Nothing here reads the database.

pub mod card;
pub mod chart;
mod diff;
pub mod finding;
mod highlight;
mod object_map;
pub mod params;
pub mod review_body;
pub mod search;
pub mod selection;
pub mod snippets;
mod tree;
pub mod wording;

pub use diff::{DiffBudget, Layout};
