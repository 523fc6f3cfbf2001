//! What several rules know about the cloud resources under and around a cluster. This folder has no rule of its own:
//! the rules call it.

mod cluster_access;
mod connection;
mod grants;
pub mod loss;
mod referrers;
mod successors;
#[cfg(test)]
mod tests;
mod types;
mod workload_identity;

use super::{Context, RawFinding};
use crate::predict::PredictedChange;
use crate::value::Value;

/// For `dangling-reference`: pods that lose their cloud identity, and roles that can no longer sign in to the cluster.
pub fn lost_access(context: &Context<'_>) -> Vec<RawFinding> {
    workload_identity::lost(context).into_iter().chain(cluster_access::lost(context)).collect()
}

/// For `privilege-escalation`.
pub fn gained_access(context: &Context<'_>) -> Vec<RawFinding> {
    workload_identity::widened(context).into_iter().chain(cluster_access::gained(context)).collect()
}

/// Before the apply, or after it.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Side {
    Before,
    After,
}

impl Side {
    /// The resource's attributes on this side, or `Null` if it does not exist. A deferred change counts as not made.
    fn of(self, change: &PredictedChange) -> &Value {
        static ABSENT: Value = Value::Null;
        match self {
            _ if change.resource.is_data || change.resource.deposed.is_some() => &ABSENT,
            Side::After if change.resource.deferred.is_none() => change.after(),
            _ => change.before(),
        }
    }
}
