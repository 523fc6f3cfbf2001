//! Turns a Terraform plan into a [`Report`]. No I/O, clock or async: equal input gives equal bytes.

#![allow(dead_code)]

mod assemble;
pub mod config;
mod diff;
mod drift;
mod foresee;
mod notes;
mod pairing;
pub mod path;
mod plan;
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

pub use config::{Config, ConfigError};
pub use plan::InputError;
pub use report::Report;
pub use review::review;
