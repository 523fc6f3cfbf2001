//! Turns a Terraform plan into a [`Report`]. No I/O, clock or async: equal input gives equal bytes.

mod assemble;
pub mod check;
mod cloud;
pub mod config;
mod crossplane;
mod descriptions;
mod diff;
mod drift;
mod footprint;
mod foresee;
mod graph;
mod guides;
mod notes;
mod pairing;
pub mod path;
mod plan;
mod pod_security;
mod quantity;
pub mod render;
pub mod report;
mod review;
mod route;
pub mod rules;
mod schema;
mod secrets;
mod subject;
mod table;
#[cfg(test)]
mod testing;
#[cfg(test)]
mod tests;
mod value;
mod workload;
mod written;

pub use config::{Config, ConfigError};
pub use plan::InputError;
pub use report::Report;
pub use review::review;
