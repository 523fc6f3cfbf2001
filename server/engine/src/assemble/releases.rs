//! Arranges the objects of each Helm release for reading. An upgrade of a large chart changes dozens of objects, and most
//! of them only in the labels that hold its version.

use crate::report::{Change, Route, counted};

/// Puts those objects last, and counts them in a note of their release.
pub fn set_version_labels_aside(changes: &mut [Change]) {
    for run in changes.chunk_by_mut(|a, b| a.address == b.address) {
        let Some((release, objects)) = run.split_first_mut().filter(|(first, _)| first.route == Route::HelmRelease)
        else {
            continue;
        };
        objects.sort_by_cached_key(Change::changes_only_version_labels);
        let count = objects.iter().filter(|object| object.changes_only_version_labels()).count();
        if count > 0 {
            let all = counted(objects.len(), "changed object");
            release.notes.push(format!("In {count} of its {all}, only the labels that hold a version change."));
        }
    }
}
