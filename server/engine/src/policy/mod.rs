//! Runs `ValidatingAdmissionPolicy` objects as the API server does, with a third result: kubeplan cannot tell.
//!
//! `definition` compiles a policy, `matching` decides which requests a policy and its binding cover, and `judge` runs the
//! policy on one [`Request`]. `team` reads the team's own policies from their files.

mod definition;
mod judge;
mod matching;
mod request;
mod team;
mod typos;

pub(crate) use definition::{BINDING_KIND, Binding, Bound, GROUP, POLICY_KIND, Policy};
pub(crate) use judge::{Objection, Outcome};
pub(crate) use request::{Operation, Request, Target};
pub(crate) use team::Mistake;
pub use team::{PolicySummary, TeamPolicies};
