//! Turns each provider's resources into the Kubernetes objects that they describe.

mod facts;
mod helm;
pub mod kubectl;
mod manifest;
mod patch;
pub mod typed;

use std::sync::Arc;

pub use facts::{OwnRelease, ProviderFacts, Retry};
pub use helm::{Describer, metadata as release_metadata};
pub use manifest::live_body;

use super::{ObjectChange, ObjectState, UNKNOWN_NAMESPACE};
use crate::evidence::Evidence;
use crate::kube::schema;
use crate::plan::{Configuration, Operation, Resource, Sides};
use crate::report::{ObjectName, Path, Route};
use crate::secrets::KnownSecrets;
use crate::value::{Secrecy, Value};

pub const SERVER_METADATA: [&str; 6] =
    ["uid", "resourceVersion", "generation", "creationTimestamp", "managedFields", "selfLink"];

/// The changes that one resource makes. There is one, except that a Helm release adds one for each rendered object.
pub fn changes(
    resource: Resource,
    sides: Sides,
    configuration: &Configuration,
    evidence: &Evidence,
    secrets: &mut KnownSecrets,
) -> Vec<ObjectChange> {
    let resource = Arc::new(resource);
    let exists = !sides.before.is_null() || !sides.after.is_null();
    let change = match resource.resource_type.as_str() {
        _ if resource.is_data || !exists => other(&resource, sides),
        "helm_release" => return helm::changes(&resource, sides, evidence, secrets),
        "kubernetes_manifest" => manifest::change(&resource, sides),
        "kubectl_manifest" => kubectl::change(&resource, sides),
        name if patch::is_patch(name) => patch::change(&resource, sides),
        name if typed::kind_of(name).is_some() => typed_change(&resource, sides, configuration),
        _ => other(&resource, without_computed(&resource, sides, configuration)),
    };
    vec![change]
}

/// A resource whose values cannot be read at all.
pub fn unreadable(resource: Resource) -> ObjectChange {
    let resource = Arc::new(resource);
    let mut change = other(&resource, Sides { before: Value::Null, after: Value::Unknown });
    change.notes.push(
        "The resource's values cannot be read, and are not shown. They are nested more than 128 levels deep, or are \
         not valid text."
            .into(),
    );
    change
}

fn typed_change(resource: &Arc<Resource>, sides: Sides, configuration: &Configuration) -> ObjectChange {
    let expressions = configuration.block(&resource.address).map(|block| &block.expressions);
    let (old, new) = each_side(sides, |attributes| {
        let uid = attributes.get("metadata").items().first().and_then(|metadata| metadata.get("uid").scalar_text());
        let converted = typed::to_object(&resource.resource_type, attributes, expressions);
        converted.map_or_else(unknown_state, |converted| ObjectState {
            uid: uid.filter(|uid| !uid.is_empty()),
            ..object_state(resource, converted.object, converted.settings, "default")
        })
    });
    let mut change = ObjectChange::new(resource, Route::Typed, old, new);
    change.replace_paths =
        resource.replace_paths.iter().map(|path| typed::to_path(&resource.resource_type, path)).collect();
    change
}

/// A resource that is not a Kubernetes object is shown by its attributes.
fn other(resource: &Arc<Resource>, sides: Sides) -> ObjectChange {
    let (old, new) = each_side(sides, |body| ObjectState { body, ..ObjectState::default() });
    let new = new.or_else(|| old.is_none().then(ObjectState::default));
    let mut change = ObjectChange::new(resource, Route::Other, old, new);
    change.replace_paths = resource.replace_paths.iter().cloned().map(Path).collect();
    // Checks read their data sources in every plan.
    if resource.operation == Operation::Read && resource.reason == "read_because_check_nested" {
        change.operation = Operation::Keep;
    }
    change
}

/// A replacement makes every computed attribute unknown, such as an id. The author did not change those, so they are
/// marked as set by the server.
fn without_computed(resource: &Resource, mut sides: Sides, configuration: &Configuration) -> Sides {
    let block =
        configuration.block(&resource.address).filter(|_| matches!(resource.operation, Operation::Replace { .. }));
    let Some((block, after)) = block.zip(sides.after.as_map_mut()) else { return sides };
    for (name, value) in after.iter_mut().filter(|(_, value)| value.is_unknown()) {
        let is_forcing = resource.replace_paths.iter().any(|path| path.first() == Some(&name.into()));
        // A dynamic block has no expression either.
        let may_be_block = sides.before.get(name).items().iter().any(Value::is_container);
        if block.expressions.get(name).is_null() && !is_forcing && !may_be_block {
            *value = Value::ServerSet;
        }
    }
    sides
}

fn each_side<T>(sides: Sides, mut convert: impl FnMut(Value) -> T) -> (Option<T>, Option<T>) {
    let mut side = |attributes: Value| (!attributes.is_null()).then(|| convert(attributes));
    (side(sides.before), side(sides.after))
}

fn unknown_state() -> ObjectState {
    ObjectState { body: Value::Unknown, ..ObjectState::default() }
}

/// Reads an object's identity, and removes the metadata and status that the API server maintains.
fn object_state(resource: &Resource, mut body: Value, settings: Value, default_namespace: &str) -> ObjectState {
    let name = identity(resource, &body, default_namespace);
    if let Some(metadata) = body.get_mut("metadata").and_then(Value::as_map_mut) {
        metadata.retain(|key, _| !SERVER_METADATA.contains(&key));
    }
    if is_built_in(&name) {
        body.take("status");
    }
    ObjectState { name, body, settings, ..ObjectState::default() }
}

fn is_built_in(name: &ObjectName) -> bool {
    scope(name.group.as_deref(), name.kind.as_deref()).is_some()
}

fn scope(group: Option<&str>, kind: Option<&str>) -> Option<bool> {
    schema::is_namespaced(group?, kind?)
}

fn identity(resource: &Resource, body: &Value, default_namespace: &str) -> ObjectName {
    let text = |dotted: &str| body.at(dotted).scalar_text().filter(|text| !text.is_empty()).map(String::from);
    // Sentences name a kind without quoting it, so a secret one must stay unknown.
    let public = |key: &str| text(key).filter(|_| !matches!(body.get(key), Value::Sensitive(Secrecy::Marked, _)));
    let kind = public("kind");
    let group = public("apiVersion").map(|version| version.rsplit_once('/').unwrap_or_default().0.to_owned());
    let unknown_namespace = body.at("metadata.namespace").is_unknown();
    let namespace = match scope(group.as_deref(), kind.as_deref()) {
        Some(false) => None,
        _ if unknown_namespace => Some(UNKNOWN_NAMESPACE.to_owned()),
        Some(true) => text("metadata.namespace").or_else(|| Some(default_namespace.to_owned())),
        None => text("metadata.namespace"),
    };
    ObjectName { cluster: resource.cluster.alias.clone(), group, kind, namespace, name: text("metadata.name") }
}
