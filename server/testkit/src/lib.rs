//! What the tests of the service and the command line share: real servers on a real PostgreSQL, and a fake GitHub.
//!
//! ```text
//! let (server, github) = TestServer::with_github().await;
//! let pull = github.add_repository("acme/infra").open_pull("alice", &["prod/main.tf"]);
//! server.upload_to(&pull, "prod", scenario("routine-release")).await.expect(201);
//! server.wait_until_idle().await;
//! assert!(pull.bot_comment().contains("pods roll"));
//! ```

mod browser;
mod client;
mod database;
mod demo_pages;
pub mod github;
pub mod gitlab;
mod inflate;
mod plans;
mod process;
mod server;
mod timings;
mod unfinished_upload;
mod waiting;

pub use browser::Browser;
pub use client::{Answer, Client, Sendable};
pub use database::Database;
pub use demo_pages::{VIEWPORTS, demo_pages};
pub use github::FakeGitHub;
pub use inflate::inflated_plan;
pub use plans::{config_map_plan, scenario, scenario_names};
pub use process::{ServerProcess, signal};
pub use server::{ADMIN_TOKEN, SECRET_KEY, ServerBuilder, TestServer, settings};
pub use timings::{Timings, percentile};
pub use unfinished_upload::UnfinishedUpload;
pub use waiting::eventually;
