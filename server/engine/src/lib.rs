//! Turns a Terraform plan into a [`Report`]. No I/O, clock or async: equal input gives equal bytes.

pub mod apply_log;
mod assemble;
pub mod check;
pub mod config;
mod diff;
pub mod evidence;
mod expression;
mod graph;
mod kube;
mod objects;
mod parallel;
mod pipeline;
mod plan;
pub mod policy;
mod predict;
pub mod render;
pub mod report;
pub mod rules;
mod secrets;
#[cfg(test)]
mod tests;
mod value;
pub mod verify;

pub use config::{Config, ConfigError};
pub use evidence::Evidence;
pub use pipeline::{
    apply_log_reader, cluster_questions, clusters_to_ask, releases_to_render, review, review_with, verify,
};
pub use plan::{CodeModule, InputError, root_module, without_keys};
pub use report::Report;
