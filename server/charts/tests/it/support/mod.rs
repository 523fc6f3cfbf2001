//! What the tests build their cases from: a [`Chart`], a [`Plan`], a [`Server`], and the [`Job`] that makes a [`Review`].

mod chart;
mod helm;
mod job;
mod plan;
mod review;
mod server;

pub use chart::{Chart, claim, config_map, deployment, job, secret};
pub use helm::helms;
pub use job::Job;
pub use plan::{Plan, UNKNOWN, sensitive, set};
pub use review::Review;
pub use serde_json::json;
pub use server::Server;
