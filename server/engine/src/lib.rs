//! Turns a Terraform plan into a [`Report`]. No I/O, clock or async: equal input gives equal bytes.

mod assemble;
pub mod check;
pub mod config;
mod diff;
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
pub use pipeline::review;
pub use plan::InputError;
pub use report::Report;
