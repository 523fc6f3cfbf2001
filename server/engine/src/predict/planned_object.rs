//! Finds edits to the `manifest` of a `kubernetes_manifest` that its planned `object` does not follow.

use crate::diff::DiffedChange;
use crate::diff::Edit;
use crate::objects::{Doubt, Problem, ProblemKind};
use crate::plan::Operation;
use crate::report::Route;
use crate::value::Finder;

pub fn problems(change: &DiffedChange) -> Vec<Problem> {
    let planned = &change.latest().server;
    if change.route != Route::Manifest || change.operation != Operation::Update || planned.is_null() {
        return Vec::new();
    }
    let mut planned = Finder::new(planned);
    let problem = |edit: &Edit| {
        let (wanted, planned) = (edit.after.as_ref()?, planned.find(&edit.path)?);
        if wanted.is_unknown() && !planned.is_unknown() {
            let description = "is known only after apply, but the provider has planned to keep its old value";
            let fix = "Apply again after the failure, when the value is known. To avoid the failure, first apply the \
                resource that produces the value, with `-target`.";
            return Some(
                Problem::new(ProblemKind::Replanned, edit.path.clone(), description, fix)
                    .doubted(Some(Doubt::Possible)),
            );
        }
        let is_held_back = edit.variation.is_none()
            && !change.setting("computed_fields").is_empty()
            && planned.scalar_text().is_some()
            && planned.scalar_text() == edit.before.as_ref()?.scalar_text()
            && planned.scalar_text() != wanted.scalar_text();
        is_held_back.then(|| {
            let description = "is listed in `computed_fields`, so the provider sends the cluster's value instead";
            Problem::new(
                ProblemKind::Ignored,
                edit.path.clone(),
                description,
                "List the whole map in `computed_fields`, not one of its keys.",
            )
        })
    };
    change.edits().iter().filter_map(problem).collect()
}
