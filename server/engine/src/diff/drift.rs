//! Handles drift, the changes made outside Terraform. It drops those that Kubernetes makes by itself, and marks the
//! edits of the plan that revert the rest.

use foldhash::HashMap;

use super::{DiffedChange, Edit};
use crate::plan::Operation;
use crate::report::Route;
use crate::value::Value;

/// Annotations and labels that controllers and kubectl keep for themselves.
const BOOKKEEPING: [&str; 9] = [
    "deployment.kubernetes.io/",
    "deprecated.daemonset.",
    "kubectl.kubernetes.io/last-applied",
    "pv.kubernetes.io/",
    "volume.kubernetes.io/",
    "volume.beta.kubernetes.io/",
    "autoscaling.alpha.kubernetes.io/",
    "cloud.google.com/neg-status",
    "kubernetes.io/metadata.name",
];

/// Fields that a controller fills in after the create.
const FILLED_LATER: [&str; 5] = ["metadata.finalizers", "spec.volumeName", "spec.claimRef", "spec.nodeName", "secrets"];

/// Removes the edits that controllers make by themselves. Returns `None` if no drift is left.
pub fn without_bookkeeping(mut change: DiffedChange) -> Option<DiffedChange> {
    change.diff.edits.retain(|edit| !is_bookkeeping(edit));
    let is_deleted = change.operation == Operation::Delete && change.route != Route::Helm;
    (is_deleted || !change.edits().is_empty() || change.hashed_drift.is_some()).then_some(change)
}

fn is_bookkeeping(edit: &Edit) -> bool {
    let is_bookkeeping_key = |key: &str| BOOKKEEPING.iter().any(|start| key.starts_with(start));
    let has_only_bookkeeping =
        |side: &Value| side.as_map().is_some() && side.entries().all(|(key, _)| is_bookkeeping_key(key));
    edit.path.fields().any(is_bookkeeping_key)
        || edit.before.iter().chain(&edit.after).all(has_only_bookkeeping)
        || edit.before.is_none() && FILLED_LATER.iter().any(|field| edit.path.is_within(field))
}

/// Marks the edits that put a drifted field back as it was at the last apply.
pub fn mark_reverts(changes: &mut [DiffedChange], drifted: &[DiffedChange]) {
    let drift: HashMap<_, _> = drifted.iter().map(|drift| (identity(drift), drift)).collect();
    if drift.is_empty() {
        return;
    }
    for change in changes {
        let Some(drift) = drift.get(&identity(change)) else { continue };
        change.was_deleted_outside = drift.operation == Operation::Delete;
        let drifts: HashMap<String, &Edit> = drift.edits().iter().map(|edit| (edit.path.to_string(), edit)).collect();
        for edit in &mut change.diff.edits {
            let plain = |side: &Option<Value>| side.as_ref().map(|value| value.plain().clone());
            edit.drifted =
                drifts.get(&edit.path.to_string()).is_some_and(|drift| plain(&drift.before) == plain(&edit.after));
        }
    }
}

/// Identifies an object in both the drift and the changes. A Helm release has many objects at one address, so their
/// names count. Any other resource has one object, which the plan may rename.
fn identity(change: &DiffedChange) -> String {
    let name = Some(change.name()).filter(|_| change.route == Route::Helm).map(|name| (&name.namespace, &name.name));
    format!("{:?}", (&change.resource.address, change.kind(), name))
}
