//! Predicts a change to a custom resource, using its CRD if the plan holds that.

pub mod cel;
mod schema;

pub use schema::fill_defaults;

use super::built_in::drop_unknown_fields;
use super::merge::{self, Method};
use super::{PlanContext, Prediction, certainty, inconsistent_result, kubectl_live, request, validate};
use crate::diff;
use crate::diff::DiffedChange;
use crate::objects::{CrdIndex, Doubt, Problem, ProblemKind};
use crate::plan::Operation;
use crate::report::{Effect, Path, Route, code, joined};
use crate::value::Value;
use crate::value::find;

/// Whether a CRD serves the version in which an object is written. `None` where the plan does not tell.
pub fn serves(crd: &Value, object: &Value) -> Option<bool> {
    let versions = crd.at("spec.versions").items();
    let is_known =
        |version: &Value| version.get("name").as_str().is_some() && version.get("served").as_bool().is_some();
    (!versions.is_empty() && versions.iter().all(is_known) && object.get("apiVersion").as_str().is_some())
        .then(|| CrdIndex::version_of(crd, object).is_some_and(|version| version.get("served").is_true()))
}

/// The problems that an object has with a CRD's new schema, but did not have with the old one.
pub fn newly_refused(crd: &DiffedChange, object: &Value) -> Vec<Problem> {
    let rules = cel::Rules::default();
    let problems = |crd: &Value| {
        let schema = CrdIndex::schema_of(crd, object)?;
        let mut stored = object.clone();
        schema::fill_defaults(&mut stored, schema);
        Some(schema::problems(&stored, None, schema, &rules, false))
    };
    let mut found = problems(crd.after()).unwrap_or_default();
    if !found.is_empty() {
        let Some(known) = problems(crd.before()) else { return Vec::new() };
        found.retain(|problem| known.iter().all(|other| other.path != problem.path));
    }
    found
}

fn unserved(change: &DiffedChange, crd: &DiffedChange) -> Option<Problem> {
    serves(crd.after(), change.after()).filter(|is_served| !is_served)?;
    let served = crd.after().at("spec.versions").items().iter().filter(|it| it.get("served").is_true());
    let fix = match joined(served.map(|version| code(version.get("name"))).collect(), "or") {
        versions if versions.is_empty() => "Make the CRD serve this version first.".into(),
        versions => format!("Use the version {versions}, or make the CRD serve this version first."),
    };
    let description = format!("is {}, which {} does not serve", code(change.after().get("apiVersion")), crd.label());
    let was_served = !crd.before().is_null() && serves(crd.before(), change.after()) != Some(false);
    // If the object already exists in this version, the cluster's CRD must differ from the one in the state.
    let is_in_use = change.before().get("apiVersion") == change.after().get("apiVersion");
    let problem = Problem::new(ProblemKind::Invalid, Path::dotted("apiVersion"), description, fix);
    (was_served || !is_in_use).then(|| problem.doubted(was_served.then_some(Doubt::Possible)))
}

pub fn prediction(change: &DiffedChange, context: &PlanContext) -> Prediction {
    let corrected = kubectl_live::configuration(change, None);
    let configured = match change.provider_facts.retry {
        Some(_) => &Value::Null,
        None => corrected.as_ref().unwrap_or(change.before()),
    };
    let mut prediction =
        Prediction { problems: validate::of_custom_metadata(change, configured), ..Prediction::default() };
    let Some(crd) = context.crd_of(change) else { return prediction };
    prediction.problems.extend(unserved(change, crd));
    let Some(schema) = CrdIndex::schema_of(crd.after(), change.after()) else { return prediction };
    let stored = |object: &Value, manifest: &Value| {
        let mut stored = request::complete_custom(object, manifest);
        schema::fill_defaults(&mut stored, schema);
        stored
    };
    let old = change.old.as_ref().filter(|old| change.operation == Operation::Update && !old.body.is_unknown());
    let live = old.map(|old| {
        stored(&old.server, if old.server.is_null() { corrected.as_ref().unwrap_or(&old.body) } else { &old.declared })
    });
    let object = match live.as_ref().filter(|_| change.route == Route::Kubectl && change.resource.importing) {
        Some(live) => {
            let mut merged = live.clone();
            merge::apply(&mut merged, change.before(), change.after(), None, Method::ServerSideApply);
            stored(&Value::Null, &merged)
        }
        None => stored(&change.latest().server, change.after()),
    };

    let refuses_unknown = request::method(change) == Method::ServerSideApply;
    let mut found = schema::problems(&object, live.as_ref(), schema, &context.cel_rules, refuses_unknown);
    if change.route == Route::Manifest {
        found.retain(|problem| !matches!(problem.kind, ProblemKind::UnknownField { .. }));
        if !found.iter().chain(&prediction.problems).any(Problem::is_refusal) {
            found.extend(inconsistent_result::problems(change, None, &object, live.as_ref()));
        }
    }
    if change.provider_facts.retry.is_some() {
        // The values of a failed Helm revision do not prove that the API server accepts them.
        found.retain(|problem| problem.kind == ProblemKind::Immutable);
        found.extend(schema::problems(&object, None, schema, &context.cel_rules, refuses_unknown));
    }
    for problem in found.iter_mut().filter(|problem| problem.kind == ProblemKind::Immutable) {
        if let Some(running) = &corrected {
            certainty::of_unedited(problem, change, running);
        }
        certainty::of_immutable(problem, change, true);
    }
    found.iter_mut().for_each(|problem| certainty::of_first_server_side_apply(problem, change));
    let problems_of_old = || live.as_ref().map(|live| schema::problems(live, None, schema, &context.cel_rules, false));
    certainty::of_partial_manifest(&mut found, change, context, || problems_of_old().unwrap_or_default());
    // The object may be applied before or after its changed CRD.
    let doubt = crd.changes("spec").then_some(Doubt::Possible);
    let rests_on = crd.resource.is_outside.then_some(crate::report::Basis::Cluster);
    prediction.problems.extend(found.into_iter().map(|problem| Problem { rests_on, ..problem.doubted(doubt) }));
    let mut differences = live.as_ref().map(|live| diff::as_stored(live, &object)).unwrap_or_default();
    if !differences.is_empty() || corrected.is_some() || change.resource.importing && live.is_some() {
        drop_unknown_fields(&mut differences, &prediction.problems);
        // The diff ignores the order of a set's items, but the API server stores that order.
        let is_reordered = || change.edits().is_empty() && change.before() != change.after();
        prediction.effect = match differences.is_empty() {
            true => Some(Effect::None),
            false => is_reordered().then_some(Effect::Update),
        };
    }
    // A field that the API server has always dropped has no hash, so it only looks new.
    let is_unchanged_unknown_field = |problem: &Problem| {
        problem.kind == ProblemKind::UnknownField { is_refused: false }
            && change.operation == Operation::Update
            && find(change.before(), &problem.path) == find(change.after(), &problem.path)
    };
    prediction.problems.retain(|problem| !is_unchanged_unknown_field(problem));
    prediction
}
