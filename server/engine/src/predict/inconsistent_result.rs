//! Finds where the API server's response differs from the `object` that `kubernetes_manifest` planned. The apply then
//! ends with "Provider produced inconsistent result".
//!
//! A field that is planned as unknown may come back with any value. A field that is left out must come back as null.

use super::api_server::canonical_quantity;
use crate::diff::DiffedChange;
use crate::kube::schema::{Holds, Shape, Type};
use crate::objects::{Doubt, Problem, ProblemKind};
use crate::report::{Path, Step, code};
use crate::value::Value;

/// `root` is `None` for a custom resource. `live` is the old object, as `api_server` predicts that it is stored.
pub fn problems(
    change: &DiffedChange,
    root: Option<&'static Type>,
    stored: &Value,
    live: Option<&Value>,
) -> Vec<Problem> {
    let mismatches = |planned: &Value, manifest: &Value, stored: &Value| {
        let mut walk = Walk::default();
        if !planned.is_null() {
            walk.values(Place { planned, manifest, stored }, Shape::Single, root.map_or(Holds::Any, Holds::Object));
        }
        walk.found
    };
    let mut found = mismatches(&change.latest().server, change.after(), stored);
    // If the model is wrong about a field of the old object, do not trust it for that field of the new one.
    if let Some((old, live)) = change.old.as_ref().zip(live).filter(|_| !found.is_empty()) {
        let mistakes = mismatches(&old.server, &old.declared, live);
        found.retain(|it| !mistakes.iter().any(|mistake| mistake.path.fields().eq(it.path.fields())));
    }
    found
}

/// In a new CertificateSigningRequest, the API server overwrites the requester with the identity that Terraform uses.
pub fn of_requester(change: &DiffedChange) -> impl Iterator<Item = Problem> {
    let fields = ["spec.username", "spec.uid", "spec.groups", "spec.extra"].into_iter();
    let is_request = change.is("certificates.k8s.io", "CertificateSigningRequest");
    fields.filter(move |field| is_request && !change.after().at(field).is_empty()).map(|field| {
        let description = "is overwritten by the API server, unless it matches the identity that Terraform uses";
        Problem::new(ProblemKind::Inconsistent, Path::dotted(field), description, "Leave the field out.")
            .doubted(Some(Doubt::Possible))
    })
}

#[derive(Clone, Copy)]
struct Place<'a> {
    planned: &'a Value,
    manifest: &'a Value,
    stored: &'a Value,
}

#[derive(Default)]
struct Walk {
    /// List items are named by index, as `computed_fields` needs.
    path: Path,
    found: Vec<Problem>,
}

impl Walk {
    fn note(&mut self, description: impl std::fmt::Display, fix: impl std::fmt::Display) {
        self.found.push(Problem::new(ProblemKind::Inconsistent, self.path.clone(), description, fix));
    }

    fn below(&mut self, step: Step, place: Place, shape: Shape, holds: Holds) {
        if !place.planned.is_unknown() {
            self.path.0.push(step);
            self.values(place, shape, holds);
            self.path.0.pop();
        }
    }

    fn values(&mut self, place: Place, shape: Shape, holds: Holds) {
        let Place { planned, manifest, stored } = place;
        match (planned.plain(), stored.plain()) {
            (Value::Unknown, _) | (_, Value::Unknown) => {}
            (Value::Null, Value::Null)
                if shape == Shape::Map && manifest.as_map().is_some_and(|map| map.is_empty()) =>
            {
                self.note("is an empty map, which the API server returns as null", "Leave the field out.");
            }
            (Value::Null, Value::Null) => {}
            (Value::Null, Value::ServerSet) => {
                self.note("is planned as null, but the API server picks a value for it", "")
            }
            (_, Value::ServerSet) => {}
            (Value::Map(_), Value::Map(_)) if shape == Shape::Map && !has_same_keys(planned, stored) => {
                self.note("comes back from the API server with different keys than planned", "");
            }
            (Value::Map(_), Value::Null) if shape == Shape::Map => {
                self.note("is planned with a value, but the API server does not return it", "")
            }
            (Value::Map(_), Value::Map(_) | Value::Null) => self.members(place, shape, holds),
            (Value::Null, Value::Map(_)) if shape == Shape::Single => self.members(place, shape, holds),
            (Value::List(items), Value::List(stored)) if items.len() == stored.len() => {
                for (at, (planned, stored)) in items.iter().zip(stored).enumerate() {
                    let manifest = manifest.items().get(at).unwrap_or(&Value::Null);
                    self.below(Step::Index(at), Place { planned, manifest, stored }, Shape::Single, holds);
                }
            }
            (Value::List(_), Value::List(_)) => {
                self.note("comes back from the API server with different items than planned", "")
            }
            (Value::Null, _) => {
                self.note("is planned as null, but the server fills it in", "Set the field in the manifest.")
            }
            (_, Value::Null) if manifest.is_null() => {
                self.note("keeps its old value in the plan, but the API server clears it", "")
            }
            (_, Value::Null) => self.note("is a zero value, which the API server drops", "Leave the field out."),
            _ => self.scalars(place, holds),
        }
    }

    fn members(&mut self, place: Place, shape: Shape, holds: Holds) {
        let Place { planned, manifest, stored } = place;
        let filled = stored.entries().filter(|(key, _)| planned.get(key).is_null());
        let empty = manifest
            .entries()
            .filter(|(key, it)| it.is_empty() && planned.get(key).is_null() && stored.get(key).is_null());
        for (key, planned_member) in planned.entries().chain(filled.chain(empty).map(|(key, _)| (key, &Value::Null))) {
            let (shape, holds) = match holds {
                _ if planned_member.is_unknown() => continue,
                _ if shape == Shape::Map => (Shape::Single, holds),
                // The server fills in a claim template's status, and a schema is kept as it is.
                Holds::Object(of) if key == "status" || of.name() == "JSONSchemaProps" => continue,
                Holds::Object(of) => of.field(key).map_or((Shape::Single, Holds::Any), |it| (it.shape, it.holds())),
                _ => (Shape::Single, Holds::Any),
            };
            let member = Place { planned: planned_member, manifest: manifest.get(key), stored: stored.get(key) };
            self.below(key.into(), member, shape, holds);
        }
    }

    fn scalars(&mut self, Place { planned, manifest, stored }: Place, holds: Holds) {
        let Some((text, stored)) = planned.scalar_text().zip(stored.scalar_text()) else { return };
        let respelled = canonical_quantity::spelling(&text)
            .filter(|canonical| matches!(holds, Holds::Quantity) && text != canonical);
        match respelled {
            Some(canonical) => {
                let [written, canonical] =
                    [&text[..], &canonical].map(|it| code(Value::from(it).marked_like(manifest).marked_like(planned)));
                self.note(
                    format_args!("is {written}, which the API server rewrites as {canonical}"),
                    format_args!("Write {canonical}."),
                );
            }
            None if text != stored => self.note("gets a different value from the API server than planned", ""),
            None => {}
        }
    }
}

fn has_same_keys(a: &Value, b: &Value) -> bool {
    a.entries().map(|(key, _)| key).eq(b.entries().map(|(key, _)| key))
}
