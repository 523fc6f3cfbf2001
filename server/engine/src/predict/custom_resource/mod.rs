//! Follows a change to a custom resource, by its definition if the plan has that.

mod cel;
mod schema;

use foldhash::HashMap;

use super::merge::{self, Method};
use super::{Outlook, Surroundings, certainty, inconsistent_result, kubectl_live, request, validate};
use crate::diff::stored;
use crate::objects::{Doubt, Objection, Sort, Subject};
use crate::plan::Operation;
use crate::report::{Effect, Path, Route, code, joined};
use crate::value::Value;

/// The plan's CRDs, by cluster, group and kind.
pub struct Definitions<'a> {
    by_kind: HashMap<(Option<&'a str>, &'a str, &'a str), &'a Subject>,
    rules: cel::Rules,
}

impl<'a> Definitions<'a> {
    pub fn of(subjects: &'a [Subject]) -> Self {
        let definitions = subjects.iter().filter(|subject| subject.kind() == "CustomResourceDefinition");
        let by_kind = definitions.filter_map(|definition| {
            let text = |dotted| definition.after().at(dotted).as_str();
            Some(((definition.name().cluster.as_deref(), text("spec.group")?, text("spec.names.kind")?), definition))
        });
        Definitions { by_kind: by_kind.collect(), rules: cel::Rules::default() }
    }

    fn of_kind(&self, subject: &Subject) -> Option<&'a Subject> {
        let definition = self.by_kind.get(&(subject.name().cluster.as_deref(), subject.group(), subject.kind()));
        definition.copied().filter(|_| subject.route != Route::Patch)
    }
}

/// The entry of a CRD's `versions` in which an object is written.
fn version_of<'a>(definition: &'a Value, object: &Value) -> Option<&'a Value> {
    let (_, version) = object.get("apiVersion").as_str()?.rsplit_once('/')?;
    definition.at("spec.versions").items().iter().find(|it| it.get("name").as_str() == Some(version))
}

fn schema_of<'a>(definition: &'a Value, object: &Value) -> Option<&'a Value> {
    Some(version_of(definition, object)?.at("schema.openAPIV3Schema")).filter(|schema| schema.as_map().is_some())
}

/// Whether a CRD serves the version in which an object is written. `None` where the plan does not tell.
pub fn serves(definition: &Value, object: &Value) -> Option<bool> {
    let versions = definition.at("spec.versions").items();
    let is_known =
        |version: &Value| version.get("name").as_str().is_some() && version.get("served").as_bool().is_some();
    (!versions.is_empty() && versions.iter().all(is_known) && object.get("apiVersion").as_str().is_some())
        .then(|| version_of(definition, object).is_some_and(|version| version.get("served").is_true()))
}

/// What the new side of a CRD has against an object that the old side took.
pub fn newly_refused(definition: &Subject, object: &Value) -> Vec<Objection> {
    let rules = cel::Rules::default();
    let objections = |definition: &Value| {
        let schema = schema_of(definition, object)?;
        let mut stored = object.clone();
        schema::fill_defaults(&mut stored, schema);
        Some(schema::objections(&stored, None, schema, &rules, false))
    };
    let mut found = objections(definition.after()).unwrap_or_default();
    if !found.is_empty() {
        let Some(known) = objections(definition.before()) else { return Vec::new() };
        found.retain(|objection| known.iter().all(|other| other.path != objection.path));
    }
    found
}

fn unserved(subject: &Subject, definition: &Subject) -> Option<Objection> {
    serves(definition.after(), subject.after()).filter(|is_served| !is_served)?;
    let served = definition.after().at("spec.versions").items().iter().filter(|it| it.get("served").is_true());
    let fix = match joined(served.map(|version| code(version.get("name"))).collect(), "or") {
        versions if versions.is_empty() => "Have the definition serve the version first.".into(),
        versions => format!("Use the version {versions}, or have the definition serve this one first."),
    };
    let problem =
        format!("is {}, which {} does not serve", code(subject.after().get("apiVersion")), definition.label());
    let was_served = !definition.before().is_null() && serves(definition.before(), subject.after()) != Some(false);
    // An object that exists in this version shows that the cluster's definition is not the state's.
    let is_in_use = subject.before().get("apiVersion") == subject.after().get("apiVersion");
    let objection = Objection::new(Sort::Invalid, Path::dotted("apiVersion"), problem, fix);
    (was_served || !is_in_use).then(|| objection.doubted(was_served.then_some(Doubt::Possible)))
}

pub fn outlook(subject: &Subject, surroundings: &Surroundings) -> Outlook {
    let definitions = &surroundings.definitions;
    let corrected = kubectl_live::configuration(subject, None);
    let configured = match subject.circumstances.retry {
        Some(_) => &Value::Null,
        None => corrected.as_ref().unwrap_or(subject.before()),
    };
    let mut outlook = Outlook { objections: validate::of_custom_metadata(subject, configured), ..Outlook::default() };
    let Some(definition) = definitions.of_kind(subject) else { return outlook };
    outlook.objections.extend(unserved(subject, definition));
    let Some(schema) = schema_of(definition.after(), subject.after()) else { return outlook };
    let stored = |object: &Value, manifest: &Value| {
        let mut stored = request::complete_custom(object, manifest);
        schema::fill_defaults(&mut stored, schema);
        stored
    };
    let old = subject.old.as_ref().filter(|old| subject.operation == Operation::Update && !old.body.is_unknown());
    let live = old.map(|old| {
        stored(&old.server, if old.server.is_null() { corrected.as_ref().unwrap_or(&old.body) } else { &old.declared })
    });
    let object = match live.as_ref().filter(|_| subject.route == Route::Kubectl && subject.resource.importing) {
        Some(live) => {
            let mut merged = live.clone();
            merge::apply(&mut merged, subject.before(), subject.after(), None, Method::ServerSideApply);
            stored(&Value::Null, &merged)
        }
        None => stored(&subject.latest().server, subject.after()),
    };

    let refuses_unknown = request::method(subject) == Method::ServerSideApply;
    let mut found = schema::objections(&object, live.as_ref(), schema, &definitions.rules, refuses_unknown);
    if subject.route == Route::Manifest {
        found.retain(|objection| !matches!(objection.sort, Sort::UnknownField { .. }));
        if !found.iter().chain(&outlook.objections).any(Objection::is_refusal) {
            found.extend(inconsistent_result::objections(subject, None, &object, live.as_ref()));
        }
    }
    if subject.circumstances.retry.is_some() {
        // The old side of a revision that failed is no proof that the server takes a value.
        found.retain(|objection| objection.sort == Sort::Immutable);
        found.extend(schema::objections(&object, None, schema, &definitions.rules, refuses_unknown));
    }
    for objection in found.iter_mut().filter(|objection| objection.sort == Sort::Immutable) {
        if let Some(running) = &corrected {
            certainty::of_unedited(objection, subject, running);
        }
        certainty::of_immutable(objection, subject, true);
    }
    found.iter_mut().for_each(|objection| certainty::of_first_server_side_apply(objection, subject));
    let faults_of_old = || live.as_ref().map(|live| schema::objections(live, None, schema, &definitions.rules, false));
    certainty::of_partial_manifest(&mut found, subject, surroundings, || faults_of_old().unwrap_or_default());
    // The object may be applied before its definition is, or after.
    let doubt = definition.changes("spec").then_some(Doubt::Possible);
    outlook.objections.extend(found.into_iter().map(|objection| objection.doubted(doubt)));
    let mut differences = live.as_ref().map(|live| stored::between(live, &object)).unwrap_or_default();
    if !differences.is_empty() || corrected.is_some() || subject.resource.importing && live.is_some() {
        stored::drop_unknown_fields(&mut differences, &outlook.objections);
        outlook.effect = differences.is_empty().then_some(Effect::None);
    }
    // A field that the server has always dropped has no hash either.
    let is_old_stray = |objection: &Objection| {
        objection.sort == Sort::UnknownField { is_refused: false }
            && subject.operation == Operation::Update
            && stored::find(subject.before(), &objection.path) == stored::find(subject.after(), &objection.path)
    };
    outlook.objections.retain(|objection| !is_old_stray(objection));
    outlook
}
