//! Code that several rules share.

pub mod crossplane;
pub mod hcl;
pub mod new_values;
pub mod pod_resources;
pub mod refusal;
pub mod replacement;
pub mod replicas;
pub mod wording;
