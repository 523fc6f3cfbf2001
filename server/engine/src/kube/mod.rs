//! What kubeplan knows about Kubernetes before it reads a plan. Most of that knowledge is in the tables under
//! `server/engine/tables`, which `server/conformance` generates from a real API server.

pub mod pod_security;
pub mod quantity;
pub mod schema;
pub mod tsv;
pub mod workload;

/// The minor version of Kubernetes that the tables describe, which is assumed unless a team states theirs.
pub const KNOWN_VERSION: u32 = 34;
