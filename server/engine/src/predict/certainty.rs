//! A refusal is predicted from the plan's old values. This module turns "will fail" into "may fail" when the cluster
//! may hold different values, and adds the reason to the problem's description.

use super::kubectl_live::ANOTHER_VALUE;
use super::{PlanContext, request, validate};
use crate::config::Config;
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

/// Doubts a change to an immutable field. `old_may_be_refused` says whether the API server may have refused the plan's
/// old values too, in a failed Helm upgrade.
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

/// Whether this upgrade is the first to set or remove the field's value, so that the cluster is unlikely to agree already.
fn sets_untried_value(change: &DiffedChange, problem: &Problem) -> bool {
    let untried = &change.provider_facts.untried_values;
    let mut is_untried = |leaf: &Value| untried.iter().any(|value| value.scalar_text() == leaf.scalar_text());
    let edits = change.edits().iter().filter(|edit| edit.path.fields().zip(problem.path.fields()).all(|(a, b)| a == b));
    edits.flat_map(|edit| edit.after.as_ref().or(edit.before.as_ref())).any(|value| value.any_leaf(&mut is_untried))
}

/// Doubts a change to a Job that may have expired. Helm's plan does not look at the cluster, and its upgrade creates
/// any object that is missing.
pub fn of_expiring_job(problem: &mut Problem, change: &DiffedChange) {
    if change.route == Route::Helm
        && change.is("batch", "Job")
        && !change.before().at("spec.ttlSecondsAfterFinished").is_null()
    {
        let clause = ". If `ttlSecondsAfterFinished` has already removed the old Job, Helm runs a new one instead";
        doubt(problem, Doubt::Possible, clause);
    }
}

/// Doubts every refusal of an object that was rendered without some of its release's values.
pub fn of_unknown_layers(problems: &mut [Problem], change: &DiffedChange) {
    if change.provider_facts.is_rendered && change.provider_facts.has_unknown_layers {
        let clause = ". However, a part of the release's values is known only after apply, and may change that";
        problems.iter_mut().for_each(|problem| doubt(problem, Doubt::Possible, clause));
    }
}

/// Explains a refusal of a field that the author has not edited, and that differs only by the provider's hashes.
pub fn of_unedited(problem: &mut Problem, change: &DiffedChange, live: &Value) {
    if find(change.before(), &problem.path) != find(change.after(), &problem.path) {
        return;
    }
    problem.description +=
        ". The cluster has a different value than the Terraform state, which happens after a failed apply";
    // After a failed apply, the state in which the API server refuses the change is no longer unlikely.
    problem.doubt = problem.doubt.map(|_| Doubt::Possible);
    let is_of_pods = change.kind() == "Pod" || change.kind() == "Job" && problem.path.is_within("spec.template");
    let is_rewritten = |live: &Value| live.any_leaf(&mut |leaf| leaf.as_str() == Some(ANOTHER_VALUE));
    if is_of_pods && find(live, &problem.path).is_none_or(is_rewritten) {
        doubt(problem, Doubt::Possible, " or when a webhook rewrites the pod");
    }
}

/// Doubts a refusal of a custom resource in its first server-side apply. For a custom resource, the prediction cannot
/// tell whether a removal or another edit causes the refusal.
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

/// `kubectl_manifest` creates an object by applying it, so YAML with only a few fields may be a patch to an existing
/// object.
///
/// `problems_of_old` returns what is wrong with the old YAML when it is read as a whole object.
pub fn of_partial_manifest(
    problems: &mut [Problem],
    change: &DiffedChange,
    context: &PlanContext,
    problems_of_old: impl FnOnce() -> Vec<Problem>,
) {
    if change.route != Route::Kubectl || !problems.iter().any(Problem::is_refusal) {
        return;
    }
    let is_missing = |problem: &Problem| problem.kind == ProblemKind::Missing;
    match change.operation {
        Operation::Create if !context.is_certainly_new(change) => {
            let is_set_up_as_patch =
                ["apply_only", "force_conflicts"].iter().any(|name| change.setting(name).is_true());
            let lacks_much = problems.iter().filter(|it| is_missing(it)).count() > 2;
            if is_set_up_as_patch || lacks_much || problems.iter().any(|it| is_main_part(it, change.after())) {
                let clause = ". The apply can still succeed if the object already exists and this YAML only patches it";
                problems.iter_mut().filter(|it| is_missing(it)).for_each(|it| doubt(it, Doubt::Possible, clause));
            }
        }
        Operation::Update if problems_of_old().iter().any(|it| is_main_part(it, change.before())) => {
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

/// Whether a `kubectl_manifest` of a built-in kind can only be a patch to an object that exists.
pub fn is_partial_manifest(change: &DiffedChange) -> bool {
    let problems = || validate::of_built_in(change, change.after(), &Value::Null, &Config::default());
    change.route == Route::Kubectl && problems().iter().any(|it| is_main_part(it, change.after()))
}

/// An author who means to write a whole object may forget a detail or two, but not one of its main parts.
fn is_main_part(problem: &Problem, object: &Value) -> bool {
    problem.kind == ProblemKind::Missing
        && problem.path.0.len() <= 2
        && find(object, &problem.path).is_none_or(Value::is_null)
}
