//! A refusal is foreseen from the old side of the plan. This doubts it where that side may not be what the cluster holds.

use super::kubectl_live::ANOTHER_VALUE;
use super::{PlanContext, request};
use crate::diff::DiffedChange;
use crate::objects::{Doubt, Problem, ProblemKind, Retry};
use crate::plan::Operation;
use crate::report::Route;
use crate::value::Value;
use crate::value::find;

fn doubt(problem: &mut Problem, doubt: Doubt, clause: &str) {
    if problem.is_refusal() {
        problem.doubt = Some(doubt);
        problem.description += clause;
    }
}

/// For the fields that an update may not change. `old_may_be_refused` is whether the way to the old side is barred too.
pub fn of_immutable(problem: &mut Problem, change: &DiffedChange, old_may_be_refused: bool) {
    of_expiring_job(problem, change);
    match (change.route, change.provider_facts.retry) {
        (_, Some(Retry::Undoes | Retry::Differs)) if old_may_be_refused && !sets_untried_value(change, problem) => {
            doubt(
                problem,
                Doubt::Remote,
                ". However, the plan's old value comes from a Helm revision that failed, so the cluster may already \
                 have the new value",
            )
        }
        (_, Some(_)) => doubt(
            problem,
            Doubt::Possible,
            ". However, the plan's old value comes from a Helm revision that failed, so the cluster may have a \
             different value",
        ),
        (Route::Patch, _) if change.resource.operation == Operation::Create => {
            doubt(problem, Doubt::Possible, ". The patch succeeds if the object already has this value");
        }
        _ => {}
    }
}

/// Whether the field gets a value that this upgrade is the first to set, which the cluster then hardly has already.
fn sets_untried_value(change: &DiffedChange, problem: &Problem) -> bool {
    let untried = &change.provider_facts.untried_values;
    let mut is_untried = |leaf: &Value| untried.iter().any(|value| value.scalar_text() == leaf.scalar_text());
    let edits = change.edits().iter().filter(|edit| edit.path.fields().zip(problem.path.fields()).all(|(a, b)| a == b));
    edits.flat_map(|edit| &edit.after).any(|value| value.any_leaf(&mut is_untried))
}

/// Helm's plan does not look at the cluster, and its upgrade creates what is missing.
pub fn of_expiring_job(problem: &mut Problem, change: &DiffedChange) {
    if change.route == Route::Helm
        && change.is("batch", "Job")
        && !change.before().at("spec.ttlSecondsAfterFinished").is_null()
    {
        let clause = ". If `ttlSecondsAfterFinished` has already removed the old Job, Helm runs a new one instead";
        doubt(problem, Doubt::Possible, clause);
    }
}

/// For a field that differs only by the provider's hashes, and that the author has not touched.
pub fn of_unedited(problem: &mut Problem, change: &DiffedChange, live: &Value) {
    if find(change.before(), &problem.path) != find(change.after(), &problem.path) {
        return;
    }
    problem.description +=
        ". The cluster has a different value than the Terraform state, which happens after a failed apply";
    // The state that refuses it is then the likely one.
    problem.doubt = problem.doubt.map(|_| Doubt::Possible);
    let is_of_pods = change.kind() == "Pod" || change.kind() == "Job" && problem.path.is_within("spec.template");
    let is_rewritten = |live: &Value| live.any_leaf(&mut |leaf| leaf.as_str() == Some(ANOTHER_VALUE));
    if is_of_pods && find(live, &problem.path).is_none_or(is_rewritten) {
        doubt(problem, Doubt::Possible, " or when a webhook rewrites the pod");
    }
}

/// For a custom resource, whose removals are not told from its other edits.
pub fn of_first_server_side_apply(problem: &mut Problem, change: &DiffedChange) {
    let removes = || change.edits().iter().any(|edit| edit.after.is_none());
    if change.operation == Operation::Update && request::turns_server_side(change) && removes() {
        doubt(
            problem,
            Doubt::Possible,
            ". However, this is the object's first server-side apply, which only warns when it cannot remove a field",
        );
    }
}

/// `kubectl_manifest` creates by applying, so YAML with only a few fields patches an object that exists.
///
/// `faults_of_old` gives what is wrong with the old side as a whole object.
pub fn of_partial_manifest(
    problems: &mut [Problem],
    change: &DiffedChange,
    context: &PlanContext,
    faults_of_old: impl FnOnce() -> Vec<Problem>,
) {
    if change.route != Route::Kubectl || !problems.iter().any(Problem::is_refusal) {
        return;
    }
    let is_missing = |problem: &Problem| problem.kind == ProblemKind::Missing;
    // Whoever means to write a whole object leaves out a detail or two, not one of its main parts.
    let is_main_part = |problem: &Problem, object: &Value| {
        is_missing(problem) && problem.path.0.len() <= 2 && find(object, &problem.path).is_none_or(Value::is_null)
    };
    match change.operation {
        Operation::Create if !context.is_certainly_new(change) => {
            let says_so = ["apply_only", "force_conflicts"].iter().any(|name| change.setting(name).is_true());
            let lacks_much = problems.iter().filter(|it| is_missing(it)).count() > 2;
            if says_so || lacks_much || problems.iter().any(|it| is_main_part(it, change.after())) {
                let clause = ". The apply can still succeed if the object already exists and this YAML only patches it";
                problems.iter_mut().filter(|it| is_missing(it)).for_each(|it| doubt(it, Doubt::Possible, clause));
            }
        }
        Operation::Update if faults_of_old().iter().any(|it| is_main_part(it, change.before())) => {
            let is_added = |problem: &Problem| find(change.before(), &problem.path).is_none_or(Value::is_null);
            let concerned = problems.iter_mut().filter(|it| is_missing(it) || it.kind == ProblemKind::Immutable);
            for problem in concerned.filter(|it| is_added(it)) {
                doubt(
                    problem,
                    Doubt::Possible,
                    ". However, this YAML holds only a part of the live object, which may already have the field",
                );
            }
        }
        _ => {}
    }
}
