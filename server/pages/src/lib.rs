//! Draws the parts of a Report as HTML. The dashboard builds its review pages from these parts, and [`file`] puts them
//! into one file for `kubeplan review --format html`. The templates are in `templates/` at the top of the repository.

// The templates that this crate shares with the service name it by its full name.
extern crate self as kubeplan_pages;

pub mod card;
pub mod diff;
pub mod file;
pub mod finding;
pub mod first_screen;
mod highlight;
mod object_map;
pub mod words;
