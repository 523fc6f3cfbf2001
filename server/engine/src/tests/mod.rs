//! Tests of whole reviews, on plans built for the purpose. Each rule has its own beside it.

mod changes;
mod configuration;
mod credential_forms;
mod documents;
mod fields;
mod helm;
mod planted_secrets;
mod secrets;
pub mod support;
