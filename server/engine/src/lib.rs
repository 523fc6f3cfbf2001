//! Turns a Terraform plan into a [`Report`]. No I/O, clock or async: equal input gives equal bytes.

mod assemble;
pub mod config;
mod crossplane;
mod diff;
mod drift;
mod footprint;
mod foresee;
mod graph;
mod notes;
mod pairing;
pub mod path;
mod plan;
mod pod_security;
pub mod quantity;
pub mod render;
pub mod report;
mod review;
pub mod route;
pub mod rules;
pub mod schema;
mod secrets;
mod subject;
mod table;
#[cfg(test)]
mod testing;
pub mod value;
mod workload;
mod written;

pub use config::{Config, ConfigError};
pub use plan::InputError;
pub use report::Report;
pub use review::review;
