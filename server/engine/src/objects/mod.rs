//! Stage 2: turns Terraform's resources into the Kubernetes objects that they describe.

mod change;
pub mod crds;
pub mod mark_secrets;
pub mod pair;
mod problem;
pub mod providers;

pub use change::{Subject, UNKNOWN_NAMESPACE, Version, label};
pub use problem::{Doubt, Objection, Sort};
pub use providers::{Circumstances, Retry};
