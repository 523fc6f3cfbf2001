//! Where `kubernetes_manifest` plans an `object` that does not follow its `manifest`.

use crate::diff::Edit;
use crate::diff::stored::find;
use crate::objects::{Doubt, Objection, Sort, Subject};
use crate::plan::Operation;
use crate::report::Route;

pub fn objections(subject: &Subject) -> Vec<Objection> {
    let planned = &subject.latest().server;
    if subject.route != Route::Manifest || subject.operation != Operation::Update || planned.is_null() {
        return Vec::new();
    }
    let objection = |edit: &Edit| {
        let (wanted, planned) = (edit.after.as_ref()?, find(planned, &edit.path)?);
        if wanted.is_unknown() && !planned.is_unknown() {
            let problem = "is known only after apply, but the provider has planned to keep its old value";
            let fix =
                "Apply again after the failure, when the value is known, or first apply its source with `-target`.";
            return Some(
                Objection::new(Sort::Replanned, edit.path.clone(), problem, fix).doubted(Some(Doubt::Possible)),
            );
        }
        let is_held_back = edit.variation.is_none()
            && !subject.setting("computed_fields").is_empty()
            && planned.scalar_text().is_some()
            && planned.scalar_text() == edit.before.as_ref()?.scalar_text()
            && planned.scalar_text() != wanted.scalar_text();
        is_held_back.then(|| {
            let problem = "is listed in `computed_fields`, so the provider sends the cluster's value instead";
            Objection::new(Sort::Ignored, edit.path.clone(), problem, "List the whole map there, not one of its keys.")
        })
    };
    subject.edits().iter().filter_map(objection).collect()
}
