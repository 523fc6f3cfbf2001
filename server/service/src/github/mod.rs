//! All calls to GitHub. octocrab carries them, and the models here hold only the fields that kubeplan reads.

mod app;
mod auth;
mod breaker;
mod client;
mod error;
mod etags;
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
