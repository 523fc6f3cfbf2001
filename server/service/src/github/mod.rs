//! Calls to GitHub. octocrab signs in and carries them; the shapes are our own, and hold only what is read.

mod app;
mod auth;
mod breaker;
mod client;
mod error;
pub mod events;
mod hosts;
pub mod models;
mod registration;
mod repository;
pub mod user;

pub use app::{App, Credentials};
pub use breaker::Breaker;
pub use client::{Client, counting_calls};
pub use error::{Error, Result};
pub use hosts::Hosts;
pub use registration::{EVENTS, PERMISSIONS, manifest, register};
pub use repository::{CheckRunRequest, RepositoryApi};
