//! Finds fields that someone else has set since the last apply. A server-side apply refuses to overwrite them.

use super::PlanContext;
use super::merge::Method;
use super::request::{self, last_applied};
use crate::diff::DiffedChange;
use crate::diff::SchemaCursor;
use crate::objects::CrdIndex;
use crate::objects::{Doubt, Problem, ProblemKind};
use crate::plan::Operation;
use crate::report::{Path, Route};
use crate::value::Value;
use crate::value::find;

const CHANGED: &str = "was changed in the cluster, so another field manager now owns it";
const IMPORTED: &str = "has a different value in the imported object, and another field manager owns it";

pub fn problems(change: &DiffedChange, context: &PlanContext) -> Vec<Problem> {
    if change.operation != Operation::Update || request::method(change) != Method::ServerSideApply {
        return Vec::new();
    }
    let may_force = |setting: &Value| setting.is_true() || setting.is_unknown();
    let managers = change.setting("field_manager").items();
    match change.route {
        Route::Manifest if !managers.iter().any(|it| may_force(it.at("force_conflicts"))) => {
            of_manifest(change, context)
        }
        Route::Kubectl if !may_force(change.setting("force_conflicts")) => {
            let fix = "Put the cluster's value in the code, or set `force_conflicts = true` to overwrite it.";
            // A hash does not tell a changed field from a removed one, and nobody owns a removed field.
            let problem = |field: &String| {
                Problem::new(ProblemKind::Conflict, Path::dotted(field), CHANGED, fix).doubted(Some(Doubt::Possible))
            };
            let of_import = change.provider_facts.conflicts.iter().map(|conflict| {
                Problem::new(ProblemKind::Conflict, conflict.path.clone(), IMPORTED, fix)
                    .doubted(conflict.may_be_handed_over.then_some(Doubt::Possible))
            });
            change.hashed_drift.iter().flatten().map(problem).chain(of_import).collect()
        }
        _ => Vec::new(),
    }
}

fn of_manifest(change: &DiffedChange, context: &PlanContext) -> Vec<Problem> {
    let fix = "Put the cluster's value in the code, or remove the field from the code to leave it to its new owner. \
        To overwrite the cluster's value, set `field_manager { force_conflicts = true }`.";
    let last_applied = change.old.as_ref().filter(|_| change.resource.importing).and_then(|old| {
        Value::from_json_document(old.server.at("metadata.annotations").get(last_applied::ANNOTATION).as_str()?).ok()
    });
    let problems = change.edits().iter().filter(|edit| edit.variation.is_none()).filter_map(|edit| {
        let problem = |description| Problem::new(ProblemKind::Conflict, edit.path.clone(), description, fix);
        let overwrites = edit.before.is_some() && edit.after.is_some();
        if edit.drifted && overwrites {
            return Some(problem(CHANGED));
        }
        let atomic = change.resource.importing.then(|| atomic_parent(change, &edit.path, context))?;
        if !overwrites && atomic.is_none() {
            return None;
        }
        // `kubectl apply` still owns a value that it wrote, if nobody has changed that value since.
        let place = atomic.as_ref().unwrap_or(&edit.path);
        let applied = last_applied.as_ref().and_then(|object| find(object, place)).filter(|value| !value.is_null());
        let live = change.old.as_ref().and_then(|old| find(&old.server, place));
        // The provider sends the live value of a field that the manifest only leaves out.
        let is_left_out = edit.after.as_ref().is_none_or(|after| matches!(after, Value::Map(map) if map.is_empty()));
        if is_left_out && find(&change.latest().server, place) == live {
            return None;
        }
        let is_known = !edit.after.as_ref().is_some_and(Value::holds_unknown);
        let is_certain = is_known && applied.zip(live).is_some_and(|(applied, live)| is_part_of(applied, live));
        Some(problem(IMPORTED).doubted((!is_certain).then_some(Doubt::Possible)))
    });
    problems.collect()
}

/// The outermost atomic list or map on the path that the live object has. One field manager owns all of it, so even
/// an added item is a conflict.
fn atomic_parent(change: &DiffedChange, path: &Path, context: &PlanContext) -> Option<Path> {
    let crd_schema = || CrdIndex::schema_of(context.crd_of(change)?.after(), change.after());
    let mut cursor = SchemaCursor::at_root(change, crd_schema);
    let (live, mut prefix) = (&change.old.as_ref()?.server, Path::default());
    for step in &path.0 {
        cursor = step.as_field().map_or(cursor.item(), |name| cursor.member(name));
        prefix.0.push(step.clone());
        // The provider's copy leaves out empty maps, such as a selector that the server has defaulted.
        let value = find(live, &prefix).filter(|value| !value.is_null()).or(cursor.default())?;
        if cursor.is_atomic(value) {
            return Some(prefix);
        }
    }
    None
}

fn is_part_of(part: &Value, whole: &Value) -> bool {
    match part {
        Value::Map(_) => part.entries().all(|(key, member)| is_part_of(member, whole.get(key))),
        Value::List(items) => {
            items.len() == whole.items().len()
                && items.iter().zip(whole.items()).all(|(part, whole)| is_part_of(part, whole))
        }
        _ => part.scalar_text() == whole.scalar_text(),
    }
}
