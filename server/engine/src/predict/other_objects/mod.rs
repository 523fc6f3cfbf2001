//! Finds what the API server refuses in an object because of other objects in the plan.

mod allocation;
mod claim_limits;
mod patches;
mod quota;

use crate::diff::DiffedChange;
use crate::objects::{Problem, UNKNOWN_NAMESPACE};
use crate::plan::Configuration;
use crate::report::Route;

/// Each problem comes with the index of the change that it is about.
pub fn problems(changes: &[DiffedChange], code: &Configuration) -> Vec<(usize, Problem)> {
    let objects: Vec<&DiffedChange> = changes.iter().filter(|change| is_object_in_known_cluster(change)).collect();
    let mut found = allocation::problems(&objects, code);
    found.extend(patches::problems(changes, &objects));
    let mut namespaces: foldhash::HashMap<_, Vec<&DiffedChange>> = foldhash::HashMap::default();
    for change in &objects {
        if let Some(namespace) = change.name().namespace.as_deref().filter(|it| *it != UNKNOWN_NAMESPACE) {
            namespaces.entry((change.name().cluster.as_deref(), namespace)).or_default().push(change);
        }
    }
    // No change is in two namespaces, so the order of the namespaces does not affect the Report.
    for members in namespaces.values() {
        found.extend(quota::problems(members));
        found.extend(claim_limits::problems(members));
    }
    found
}

/// Whether the change is to a whole object, in a cluster that the plan identifies.
fn is_object_in_known_cluster(change: &DiffedChange) -> bool {
    let resource = &change.resource;
    !matches!(change.route, Route::Other | Route::Patch | Route::HelmRelease)
        && !resource.cluster.is_uncertain
        && resource.deposed.is_none()
        && resource.deferred.is_none()
}
