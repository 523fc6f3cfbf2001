//! What the server refuses in an object because of the plan's other objects.

mod allocation;
mod claim_limits;
mod quota;

use crate::objects::{Objection, Subject, UNKNOWN_NAMESPACE};
use crate::report::Route;

/// Each with the index of the subject that it is about.
pub fn objections(subjects: &[Subject]) -> Vec<(usize, Objection)> {
    let objects: Vec<&Subject> = subjects.iter().filter(|subject| is_placed_object(subject)).collect();
    let mut found = allocation::objections(&objects);
    let mut namespaces: foldhash::HashMap<_, Vec<&Subject>> = foldhash::HashMap::default();
    for subject in &objects {
        if let Some(namespace) = subject.name().namespace.as_deref().filter(|it| *it != UNKNOWN_NAMESPACE) {
            namespaces.entry((subject.name().cluster.as_deref(), namespace)).or_default().push(subject);
        }
    }
    // No subject is in two namespaces, so their order does not show.
    for members in namespaces.values() {
        found.extend(quota::objections(members));
        found.extend(claim_limits::objections(members));
    }
    found
}

/// A whole object, in a cluster that the plan names.
fn is_placed_object(subject: &Subject) -> bool {
    let resource = &subject.resource;
    !matches!(subject.route, Route::Other | Route::Patch | Route::HelmRelease)
        && !resource.cluster.is_uncertain
        && resource.deposed.is_none()
        && resource.deferred.is_none()
}
