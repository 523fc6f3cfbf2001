//! [`DiffedChange`]: a change to one object, together with the fields that differ.

use std::ops::{Deref, DerefMut};

use super::{Diff, Edit, SchemaCursor, compare};
use crate::objects::ObjectChange;
use crate::plan::Operation;
use crate::report::{Path, Route};
use crate::secrets::KnownSecrets;
use crate::value::Value;

/// An [`ObjectChange`], to which it dereferences, and what differs between its old and new object.
pub struct DiffedChange {
    change: ObjectChange,
    /// Empty if the object is only created or deleted, or if its old or new version is unknown.
    pub diff: Diff,
    /// The edits to attributes that only Terraform reads.
    pub setting_edits: Vec<Edit>,
    /// The fields that make the provider replace the object, with list items named as the diff names them.
    pub forcing_paths: Vec<Path>,
    /// Someone deleted the object outside Terraform.
    pub was_deleted_outside: bool,
}

impl DiffedChange {
    pub(super) fn new(change: ObjectChange, (diff, setting_edits): (Diff, Vec<Edit>)) -> Self {
        let forcing_paths = forcing_paths(&change, &diff.edits);
        DiffedChange { change, diff, setting_edits, forcing_paths, was_deleted_outside: false }
    }

    pub fn edits(&self) -> &[Edit] {
        &self.diff.edits
    }

    /// The edits that can alter a dotted field.
    pub fn edits_to<'a>(&'a self, dotted: &'a str) -> impl Iterator<Item = &'a Edit> {
        self.edits().iter().filter(move |edit| edit.path.touches(dotted))
    }

    /// Every list of edits that the Report shows.
    pub fn edit_lists(&mut self) -> [&mut [Edit]; 2] {
        [&mut self.diff.edits, &mut self.setting_edits]
    }

    pub fn changes(&self, dotted: &str) -> bool {
        self.edits_to(dotted).next().is_some()
    }
}

/// The diff of a change's object, and the edits to its settings.
pub(super) fn compare_old_and_new(
    change: &ObjectChange,
    cursor: SchemaCursor<'_>,
    secrets: &mut KnownSecrets,
) -> (Diff, Vec<Edit>) {
    let (mut diff, mut setting_edits) = (Diff::default(), Vec::new());
    let (Some(old), Some(new)) = (&change.old, &change.new) else { return (diff, setting_edits) };
    if !old.body.is_unknown() && !new.body.is_unknown() {
        diff = compare::for_review([&old.body, &new.body], cursor, change.route == Route::Typed, secrets);
    }
    // Settings cannot be compared when the object moves to another resource type.
    if change.former_resource.as_ref().is_none_or(|former| former.resource_type == change.resource.resource_type) {
        let settings = [&old.settings, &new.settings];
        setting_edits = compare::for_review(settings, SchemaCursor::Attributes, false, secrets).edits;
    }
    // What a provider computes for a new resource is not the author's change.
    if matches!(change.operation, Operation::Replace { .. }) {
        setting_edits.retain(|edit| !edit.after.as_ref().is_some_and(Value::is_unknown));
    }
    (diff, setting_edits)
}

/// Rewrites Terraform's `replace_paths`, which name list items by position, to name them by key as the diff does.
fn forcing_paths(change: &ObjectChange, edits: &[Edit]) -> Vec<Path> {
    let mut paths: Vec<Path> = Vec::new();
    for path in &change.replace_paths {
        let depth = path.fields().count();
        let overlaps = |edit: &&Edit| edit.path.fields().zip(path.fields()).all(|(own, field)| own == field);
        for edit in edits.iter().filter(overlaps) {
            let mut field_places = edit.path.0.iter().enumerate().filter(|(_, step)| step.as_field().is_some());
            let end = field_places.nth(depth.saturating_sub(1)).map_or(edit.path.0.len(), |(at, _)| at + 1);
            paths.push(Path(edit.path.0[..end].to_vec()));
        }
    }
    paths.dedup();
    // A replacement can be caused by something that the diff ignores, such as `1Gi` becoming `1024Mi`.
    let has_both_sides = change.old.is_some() && change.new.is_some();
    if !paths.is_empty() || change.route == Route::Kubectl && has_both_sides {
        paths
    } else {
        change.replace_paths.clone()
    }
}

impl Deref for DiffedChange {
    type Target = ObjectChange;

    fn deref(&self) -> &ObjectChange {
        &self.change
    }
}

impl DerefMut for DiffedChange {
    fn deref_mut(&mut self) -> &mut ObjectChange {
        &mut self.change
    }
}

impl AsRef<ObjectChange> for DiffedChange {
    fn as_ref(&self) -> &ObjectChange {
        &self.change
    }
}
