//! What the server refuses in an object because of the plan's other objects.

mod allocation;
mod claim_limits;
mod quota;

use crate::diff::DiffedChange;
use crate::objects::{Problem, UNKNOWN_NAMESPACE};
use crate::report::Route;

/// Each with the index of the subject that it is about.
pub fn problems(changes: &[DiffedChange]) -> Vec<(usize, Problem)> {
    let objects: Vec<&DiffedChange> = changes.iter().filter(|change| is_placed_object(change)).collect();
    let mut found = allocation::problems(&objects);
    let mut namespaces: foldhash::HashMap<_, Vec<&DiffedChange>> = foldhash::HashMap::default();
    for change in &objects {
        if let Some(namespace) = change.name().namespace.as_deref().filter(|it| *it != UNKNOWN_NAMESPACE) {
            namespaces.entry((change.name().cluster.as_deref(), namespace)).or_default().push(change);
        }
    }
    // No subject is in two namespaces, so their order does not show.
    for members in namespaces.values() {
        found.extend(quota::problems(members));
        found.extend(claim_limits::problems(members));
    }
    found
}

/// A whole object, in a cluster that the plan names.
fn is_placed_object(change: &DiffedChange) -> bool {
    let resource = &change.resource;
    !matches!(change.route, Route::Other | Route::Patch | Route::HelmRelease)
        && !resource.cluster.is_uncertain
        && resource.deposed.is_none()
        && resource.deferred.is_none()
}
