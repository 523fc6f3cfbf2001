//! Leaves a CRD's field descriptions out of its diff. They are only prose for `kubectl explain`, and an upgrade rewords
//! hundreds of them, which would bury the rest of the diff.

use crate::diff::Edit;
use crate::objects::ObjectChange;
use crate::report::Step;

/// Whether the edit changes only the description of a field in a CRD's schema.
pub fn is_description_edit(change: &ObjectChange, edit: &Edit) -> bool {
    if change.kind() != "CustomResourceDefinition" || !edit.path.is_within("spec") {
        return false;
    }
    let mut fields =
        edit.path.0.iter().filter_map(Step::as_field).skip_while(|name| *name != "openAPIV3Schema").skip(1);
    // A property can itself be named `description`, and so can a key of a default.
    while let Some(keyword) = fields.next() {
        match keyword {
            "description" => return true,
            "properties" => _ = fields.next(),
            "items" | "additionalProperties" => {}
            _ => return false,
        }
    }
    false
}

pub fn note(count: usize) -> Option<String> {
    match count {
        0 => None,
        1 => Some("One description in its schema changes, and is left out of this diff.".into()),
        _ => Some(format!("{count} descriptions in its schema change, and are left out of this diff.")),
    }
}
