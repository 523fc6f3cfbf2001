//! Rules about fields and objects that something other than Terraform also changes.

pub mod hpa_conflict;
pub mod reverts_drift;
pub mod two_owners;
