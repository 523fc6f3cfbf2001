//! The kubeplan server: takes plans, keeps their Reports, and shows them on pages and on GitHub.
//!
//! `http` and `jobs` call the modules between them and `db` and `github`. All SQL is in `db`, only
//! `github` names octocrab, and those two do not know each other.

mod acknowledge;
mod admission;
mod caller;
mod crypto;
mod db;
mod deletion;
mod demo;
mod doctor;
mod error;
mod github;
mod history;
mod http;
mod ingest;
mod jobs;
mod jwt;
mod limits;
mod metrics;
mod mirror;
mod names;
mod oidc;
mod postgres;
mod project;
mod review;
mod server;
mod session;
mod settings;
mod state;
mod team_config;
mod tokens;

pub use doctor::{Diagnosis, Health, diagnose};
#[doc(hidden)] // For the tests.
pub use postgres::PrivatePostgres;
pub use server::Server;
pub use settings::{Options, Settings};
