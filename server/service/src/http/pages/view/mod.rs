//! What the dashboard's templates draw around the cards of `kubeplan-pages`. Nothing here reads the database.

pub mod chart;
pub mod params;
pub mod review_body;
pub mod search;
pub mod selection;
pub mod snippets;
mod tree;
pub mod wording;
