//! Reads the resources that patch a few fields of an object which they do not own, such as `kubernetes_labels`.

use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::{object_state, typed};
use crate::kube::workload;
use crate::objects::{ObjectChange, ObjectState};
use crate::plan::{Operation, Resource, Sides};
use crate::report::Route;
use crate::value::{Map, Value};

struct Patch {
    resource_type: &'static str,
    /// The kind of the patched object, if the resource has no `kind` attribute.
    kind: Option<&'static str>,
    /// Moves the patched attributes into the object.
    fill: fn(&mut Value, &mut Value),
}

static PATCHES: [Patch; 6] = [
    Patch { resource_type: "kubernetes_labels", kind: None, fill: labels },
    Patch { resource_type: "kubernetes_annotations", kind: None, fill: annotations },
    Patch { resource_type: "kubernetes_env", kind: None, fill: env },
    Patch { resource_type: "kubernetes_config_map_v1_data", kind: Some("ConfigMap"), fill: data },
    Patch { resource_type: "kubernetes_secret_v1_data", kind: Some("Secret"), fill: secret_data },
    Patch { resource_type: "kubernetes_node_taint", kind: Some("Node"), fill: taints },
];

fn find(resource_type: &str) -> Option<&'static Patch> {
    PATCHES.iter().find(|patch| patch.resource_type == resource_type)
}

pub fn is_patch(resource_type: &str) -> bool {
    find(resource_type).is_some()
}

pub fn change(resource: &Arc<Resource>, sides: Sides) -> ObjectChange {
    // A side that does not exist is the same patch with nothing in it.
    let or_emptied =
        |own: &Value, other: &Value| side(resource, if own.is_null() { emptied(other) } else { own.clone() });
    let (old, new) = (or_emptied(&sides.before, &sides.after), or_emptied(&sides.after, &sides.before));
    let mut change = match resource.operation {
        Operation::Keep => return ObjectChange::new(resource, Route::Patch, None, Some(new)),
        Operation::Forget => return ObjectChange::new(resource, Route::Patch, Some(old), None),
        _ => ObjectChange::new(resource, Route::Patch, Some(old), Some(new)),
    };
    change.notes.push(match resource.operation {
        Operation::Create => {
            "This resource patches an existing object. The plan does not hold the object's current values.".into()
        }
        Operation::Delete => "The patch is removed. The object stays, without these fields.".into(),
        _ => "This resource patches an existing object.".into(),
    });
    if resource.operation != Operation::Delete && change.setting("force").is_true() {
        change.notes.push("With `force = true`, the patch takes these fields from their current field manager.".into());
    }
    if resource.operation != Operation::Unrecognised {
        change.operation = Operation::Update;
    }
    change
}

fn emptied(attributes: &Value) -> Value {
    let mut emptied = attributes.clone();
    for name in ["labels", "annotations", "template_annotations", "data", "env", "taint"] {
        if let Some(value) = emptied.get_mut(name) {
            *value = if matches!(name, "env" | "taint") { Value::List(Vec::new()) } else { Value::Map(Map::default()) };
        }
    }
    emptied
}

fn side(resource: &Resource, mut attributes: Value) -> ObjectState {
    let mut object = Value::Null;
    let patch = find(&resource.resource_type);
    match patch.and_then(|patch| patch.kind) {
        Some(kind) => {
            [("apiVersion", "v1"), ("kind", kind)].into_iter().for_each(|(key, text)| object.set(key, text.into()))
        }
        None => {
            object.set("apiVersion", attributes.take("api_version"));
            object.set("kind", attributes.take("kind"));
        }
    }
    object.set("metadata", attributes.take("metadata").items().first().cloned().unwrap_or_default());
    if let Some(patch) = patch {
        (patch.fill)(&mut attributes, &mut object);
    }
    object.drop_nulls();
    attributes.take("id");
    object_state(resource, object, attributes, "default")
}

fn template_path(object: &Value) -> &'static str {
    workload::template_path(object.get("kind").as_str().unwrap_or_default()).unwrap_or("spec.template")
}

fn labels(attributes: &mut Value, object: &mut Value) {
    object.set("metadata.labels", attributes.take("labels"));
}

fn annotations(attributes: &mut Value, object: &mut Value) {
    object.set("metadata.annotations", attributes.take("annotations"));
    let on_pods = attributes.take("template_annotations");
    if !on_pods.is_null() {
        object.set(&format!("{}.metadata.annotations", template_path(object)), on_pods);
    }
}

fn env(attributes: &mut Value, object: &mut Value) {
    let (list, name) = match (attributes.take("container"), attributes.take("init_container")) {
        (_, name) if name.as_str().is_some_and(|name| !name.is_empty()) => ("initContainers", name),
        (name, _) => ("containers", name),
    };
    // The `env` blocks are the same as in a Pod's container, so the Pod's table converts them.
    let block = |name: &str, content: Value| Value::Map(Map::from_iter([(name, Value::List(vec![content]))]));
    let variables = attributes.take("env");
    let is_unknown = variables.is_unknown();
    let pod = block("spec", block("container", Value::Map(Map::from_iter([("env", variables)]))));
    let converted = typed::to_object("kubernetes_pod_v1", pod, None).map(|pod| pod.object).unwrap_or_default();
    let variables = converted.at("spec.containers").items().first().map(|container| container.get("env").items());
    let variables = if is_unknown { Value::Unknown } else { Value::List(variables.unwrap_or_default().to_vec()) };
    let container = Value::Map(Map::from_iter([("name", name), ("env", variables)]));
    let spec = format!("{}.spec.{list}", template_path(object));
    object.set(spec.trim_start_matches('.'), Value::List(vec![container]));
}

fn data(attributes: &mut Value, object: &mut Value) {
    object.set("data", attributes.take("data"));
}

fn secret_data(attributes: &mut Value, object: &mut Value) {
    let mut data = attributes.take("data");
    for (_, value) in data.as_map_mut().into_iter().flat_map(Map::iter_mut) {
        if let Some(clear) = value.as_str() {
            *value = Value::String(STANDARD.encode(clear).into()).marked_like(value);
        }
    }
    object.set("data", data);
}

fn taints(attributes: &mut Value, object: &mut Value) {
    object.set("spec.taints", attributes.take("taint"));
}
