//! What kubeplan knows about Kubernetes before it reads a plan. Most of that knowledge is in the tables under
//! `server/engine/tables`, which `server/conformance` generates from a real API server.
//!
//! [`tsv`] reads those tables, and [`schema`] answers questions about the built-in kinds from them. The other modules are
//! written by hand.

pub mod api_versions;
pub mod go_regex;
pub mod manifest;
pub mod pod_security;
pub mod quantity;
pub mod schema;
pub mod selector;
pub mod syntax;
pub mod tsv;
pub mod workload;

/// The minor version of Kubernetes that the tables describe. It is assumed unless the configuration states another.
pub const KNOWN_VERSION: u32 = 34;
