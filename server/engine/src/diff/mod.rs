//! Stage 3: compares the old and the new version of each object, field by field.
//!
//! [`run`] turns each `ObjectChange` into a [`DiffedChange`]. `compare` walks the two objects, `list` pairs their list
//! items, and a [`SchemaCursor`] tells both what the schema says about the current field. `drift` handles the changes
//! made outside Terraform, `replaced_secrets` marks the values that secrets replace, and [`text`] compares long strings
//! by line.

mod change;
mod compare;
mod drift;
mod list;
mod replaced_secrets;
mod schema_cursor;
pub mod text;

pub use change::DiffedChange;
pub use compare::{Diff, Edit, as_stored};
pub use schema_cursor::SchemaCursor;

use crate::objects::{CrdIndex, ObjectChange, Objects};
use crate::secrets::{KnownSecrets, Redactor};

/// The result of this stage.
pub struct Diffs {
    pub changes: Vec<DiffedChange>,
    /// The objects that someone changed or deleted outside Terraform.
    pub drift: Vec<DiffedChange>,
    pub outputs: Vec<Edit>,
    pub crds: CrdIndex,
}

pub fn run(objects: Objects, secrets: &mut KnownSecrets) -> Diffs {
    let Objects { changes, drift, outputs, crds, .. } = objects;
    let mut compare_all = |list: &[ObjectChange]| -> Vec<_> {
        secrets.map_in_parallel(list.iter(), |change, secrets| {
            // Any cluster's CRD will do, because the diff takes only list keys and defaults from it. A CRD from
            // outside the plan is left out, so that a diff is the same with and without `--cluster`.
            let cursor = SchemaCursor::at_root(change, || {
                crds.defining(change, &changes)
                    .filter(|crd| !crd.resource.is_outside)
                    .find_map(|crd| CrdIndex::schema_of(&crd.latest().body, &change.latest().body))
            });
            change::compare_old_and_new(change, cursor, secrets)
        })
    };
    let (of_changes, of_drift) = (compare_all(&changes), compare_all(&drift));

    let mut changes: Vec<_> =
        changes.into_iter().zip(of_changes).map(|(change, diff)| DiffedChange::new(change, diff)).collect();
    let drift = drift.into_iter().zip(of_drift).map(|(change, diff)| DiffedChange::new(change, diff));
    let drift: Vec<_> = drift.filter_map(drift::without_bookkeeping).collect();
    drift::mark_reverts(&mut changes, &drift);

    let outputs =
        compare::for_review([&outputs.before, &outputs.after], SchemaCursor::Attributes, false, secrets).edits;
    Diffs { changes, drift, outputs, crds }
}

impl Diffs {
    /// Marks the values that secrets replace. Those are the last secrets to be found, so this also builds the redactor
    /// for the whole plan.
    pub fn finish_secret_search(&mut self, mut secrets: KnownSecrets) -> Redactor {
        let (redactor, count) = (Redactor::new(&secrets), secrets.len());
        let edit_lists = self.changes.iter_mut().chain(&mut self.drift).flat_map(DiffedChange::edit_lists);
        for edits in edit_lists.chain([&mut self.outputs[..]]) {
            replaced_secrets::mark(edits, &redactor, &mut secrets);
        }
        if secrets.len() == count { redactor } else { Redactor::new(&secrets) }
    }
}
