//! A refusal is foreseen from the old side of the plan. This doubts it where that side may not be what the cluster holds.

use super::kubectl_live::ANOTHER_VALUE;
use super::{Surroundings, request};
use crate::diff::stored::find;
use crate::objects::{Doubt, Objection, Retry, Sort, Subject};
use crate::plan::Operation;
use crate::report::Route;
use crate::value::Value;

fn doubt(objection: &mut Objection, doubt: Doubt, clause: &str) {
    if objection.is_refusal() {
        objection.doubt = Some(doubt);
        objection.problem += clause;
    }
}

/// For the fields that an update may not change. `old_may_be_refused` is whether the way to the old side is barred too.
pub fn of_immutable(objection: &mut Objection, subject: &Subject, old_may_be_refused: bool) {
    of_expiring_job(objection, subject);
    match (subject.route, subject.circumstances.retry) {
        (_, Some(Retry::Undoes | Retry::Differs)) if old_may_be_refused => doubt(
            objection,
            Doubt::Remote,
            ", but the old side is that of a revision which failed, so the cluster may have the new value already",
        ),
        (_, Some(_)) => doubt(objection, Doubt::Possible, ", though the old side is that of a revision which failed"),
        (Route::Patch, _) if subject.resource.operation == Operation::Create => {
            doubt(objection, Doubt::Possible, ", unless the object has this value already");
        }
        _ => {}
    }
}

/// Helm's plan does not look at the cluster, and its upgrade creates what is missing.
pub fn of_expiring_job(objection: &mut Objection, subject: &Subject) {
    if subject.route == Route::Helm
        && subject.is("batch", "Job")
        && !subject.before().at("spec.ttlSecondsAfterFinished").is_null()
    {
        let clause = ", unless `ttlSecondsAfterFinished` has removed the old Job, in which case Helm runs a new one";
        doubt(objection, Doubt::Possible, clause);
    }
}

/// For a field that differs only by the provider's hashes, and that the author has not touched.
pub fn of_unedited(objection: &mut Objection, subject: &Subject, live: &Value) {
    if find(subject.before(), &objection.path) != find(subject.after(), &objection.path) {
        return;
    }
    objection.problem += ", and the cluster has another value than the state, as after an apply that failed";
    // The state that refuses it is then the likely one.
    objection.doubt = objection.doubt.map(|_| Doubt::Possible);
    let is_of_pods = subject.kind() == "Pod" || subject.kind() == "Job" && objection.path.is_within("spec.template");
    let is_rewritten = |live: &Value| live.any_leaf(&mut |leaf| leaf.as_str() == Some(ANOTHER_VALUE));
    if is_of_pods && find(live, &objection.path).is_none_or(is_rewritten) {
        doubt(objection, Doubt::Possible, " or where a webhook rewrites the pod");
    }
}

/// For a custom resource, whose removals are not told from its other edits.
pub fn of_first_server_side_apply(objection: &mut Objection, subject: &Subject) {
    let removes = || subject.edits().iter().any(|edit| edit.after.is_none());
    if subject.operation == Operation::Update && request::turns_server_side(subject) && removes() {
        doubt(objection, Doubt::Possible, ", though the first server-side apply only warns of what it cannot remove");
    }
}

/// `kubectl_manifest` creates by applying, so YAML with only a few fields patches an object that exists.
///
/// `faults_of_old` gives what is wrong with the old side as a whole object.
pub fn of_partial_manifest(
    objections: &mut [Objection],
    subject: &Subject,
    surroundings: &Surroundings,
    faults_of_old: impl FnOnce() -> Vec<Objection>,
) {
    if subject.route != Route::Kubectl || !objections.iter().any(Objection::is_refusal) {
        return;
    }
    let is_missing = |objection: &Objection| objection.sort == Sort::Missing;
    // Whoever means to write a whole object leaves out a detail or two, not one of its main parts.
    let is_main_part = |objection: &Objection, object: &Value| {
        is_missing(objection) && objection.path.0.len() <= 2 && find(object, &objection.path).is_none_or(Value::is_null)
    };
    match subject.operation {
        Operation::Create if !surroundings.is_certainly_new(subject) => {
            let says_so = ["apply_only", "force_conflicts"].iter().any(|name| subject.setting(name).is_true());
            let lacks_much = objections.iter().filter(|it| is_missing(it)).count() > 2;
            if says_so || lacks_much || objections.iter().any(|it| is_main_part(it, subject.after())) {
                let clause = ", unless the object exists already and this YAML only patches it";
                objections.iter_mut().filter(|it| is_missing(it)).for_each(|it| doubt(it, Doubt::Possible, clause));
            }
        }
        Operation::Update if faults_of_old().iter().any(|it| is_main_part(it, subject.before())) => {
            let is_added = |objection: &Objection| find(subject.before(), &objection.path).is_none_or(Value::is_null);
            let concerned = objections.iter_mut().filter(|it| is_missing(it) || it.sort == Sort::Immutable);
            for objection in concerned.filter(|it| is_added(it)) {
                doubt(objection, Doubt::Possible, ", though this YAML holds only a part of the live object");
            }
        }
        _ => {}
    }
}
