//! Follows a change to a custom resource, by its definition if the plan has that.

mod cel;
mod schema;

use foldhash::HashMap;

use super::merge::Method;
use super::{Doubt, Objection, Outlook, Sort, differences, inconsistent, request, validate};
use crate::plan::Operation;
use crate::report::{Effect, Route};
use crate::subject::Subject;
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

    /// The object's schema, and whether the plan changes that too.
    fn schema_of(&self, subject: &Subject) -> Option<(&'a Value, bool)> {
        let key = (subject.name().cluster.as_deref(), subject.group(), subject.kind());
        let definition: &'a Subject = self.by_kind.get(&key).copied()?;
        let (_, version) = subject.after().get("apiVersion").as_str()?.rsplit_once('/')?;
        let versions = definition.after().at("spec.versions").items();
        let schema = versions.iter().find(|it| it.get("name").as_str() == Some(version))?.at("schema.openAPIV3Schema");
        schema.as_map().map(|_| (schema, definition.changes("spec")))
    }
}

pub fn outlook(subject: &Subject, definitions: &Definitions) -> Outlook {
    let mut outlook = Outlook { objections: validate::of_custom_metadata(subject), ..Outlook::default() };
    let Some((schema, is_changing)) = definitions.schema_of(subject).filter(|_| subject.route != Route::Patch) else {
        return outlook;
    };
    let stored = |object: &Value, manifest: &Value| {
        let mut stored = request::complete_custom(object, manifest);
        schema::fill_defaults(&mut stored, schema);
        stored
    };
    let old = subject.old.as_ref().filter(|old| subject.operation == Operation::Update && !old.body.is_unknown());
    let live = old.map(|old| stored(&old.server, if old.server.is_null() { &old.body } else { &old.declared }));
    let object = stored(&subject.latest().server, subject.after());

    let refuses_unknown = request::method(subject) == Method::ServerSideApply;
    let mut found = schema::objections(&object, live.as_ref(), schema, &definitions.rules, refuses_unknown);
    if subject.route == Route::Manifest {
        found.retain(|objection| !matches!(objection.sort, Sort::UnknownField { .. }));
        if !found.iter().chain(&outlook.objections).any(Objection::is_refusal) {
            found.extend(inconsistent::objections(subject, None, &object, live.as_ref()));
        }
    }
    // The object may be applied before its definition is, or after.
    let doubt = is_changing.then_some(Doubt::Possible);
    outlook.objections.extend(found.into_iter().map(|objection| objection.doubted(doubt)));
    let mut differences = live.as_ref().map(|live| differences::between(live, &object)).unwrap_or_default();
    if !differences.is_empty() {
        differences::drop_unknown_fields(&mut differences, &outlook.objections);
        outlook.effect = differences.is_empty().then_some(Effect::None);
    }
    outlook
}
