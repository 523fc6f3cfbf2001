//! The server, tested from outside: over HTTP, on PostgreSQL, against the fake GitHub.

mod accounts;
mod acknowledgement_commands;
mod acknowledgement_scope;
mod api;
mod base_branch;
mod branch_plans;
mod check;
mod comment;
mod configuration;
mod deletion;
mod expected_stacks;
mod fixture;
mod github_edge_cases;
mod github_failures;
mod merge_queue;
mod oidc;
mod operations;
mod reports;
mod setup;
mod upgrade;
mod uploads;
mod webhooks;
