//! Turns a Terraform plan into a [`Report`]. No I/O, clock or async: equal input gives equal bytes.

mod assemble;
pub mod check;
pub mod config;
mod diff;
pub mod evidence;
mod graph;
mod kube;
mod objects;
mod pipeline;
mod plan;
mod predict;
pub mod render;
pub mod report;
pub mod rules;
mod secrets;
#[cfg(test)]
mod tests;
mod value;

pub use config::{Config, ConfigError};
pub use evidence::Evidence;
pub use pipeline::{releases_to_render, review, review_with};
pub use plan::InputError;
pub use report::Report;
