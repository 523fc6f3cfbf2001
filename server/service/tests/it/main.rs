//! The server, tested from outside: over HTTP, on PostgreSQL, against the fake GitHub.

mod acknowledging;
mod api;
mod check;
mod comment;
mod configuration;
mod faults;
mod merge_queue;
mod oidc;
mod operations;
mod setup;
mod story;
mod uploads;
mod webhooks;
