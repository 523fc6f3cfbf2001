//! The kubeplan server: takes plans, keeps their Reports, and shows them on pages and on GitHub.
//!
//! The modules are layers. `docs/architecture.md` lists them, and a test checks every import against that list.

mod app;
mod auth;
mod base;
mod db;
mod error;
mod github;
mod history;
mod http;
mod jobs;
mod limits;
mod oidc;
mod queue;
mod review;
mod settings;
mod state;
mod sync;
mod team_config;
mod upload;

pub use app::doctor::{Diagnosis, Health, diagnose};
pub use app::server::Server;
#[doc(hidden)] // For the tests.
pub use db::embedded::PrivatePostgres;
pub use settings::{Options, Settings};
