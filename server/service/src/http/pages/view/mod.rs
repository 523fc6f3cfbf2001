//! What the templates draw: a Report's parts, laid out for a page. Nothing here reads the database.

pub mod card;
pub mod chart;
mod diff;
pub mod finding;
mod map;
pub mod params;
mod pieces;
pub mod search;
pub mod selection;
pub mod sheet;
pub mod snippets;
mod tree;
pub mod words;

pub use diff::{Allowance, Layout};
