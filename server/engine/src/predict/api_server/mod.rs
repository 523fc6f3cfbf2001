//! Models how the API server stores an object that it accepts. `Value::ServerSet` stands for a value that it picks.

pub mod canonical_quantity;
mod derived;
mod service;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use crate::kube::schema::{Shape, Type};
use crate::value::{Map, Value};

const JOB_LABELS: [&str; 4] =
    ["batch.kubernetes.io/controller-uid", "batch.kubernetes.io/job-name", "controller-uid", "job-name"];
const LOST_NODE_TAINTS: [&str; 2] = ["node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable"];
const TEMPLATE_GENERATION: &str = "deprecated.daemonset.template.generation";

/// Drops zero values, and fills in defaults. Quantities keep their spelling.
pub fn store(object: &mut Value, root: &'static Type) {
    match root.name() {
        "Secret" => fold_string_data(object),
        "Service" => service::allocate(object),
        _ => {}
    }
    normalise(object, root, root.name());
}

/// Does what [`store`] does, and adds what only a new object gets.
pub fn create(object: &mut Value, root: &'static Type) {
    match root.name() {
        "DaemonSet" => set_entry(object, "metadata.annotations", TEMPLATE_GENERATION, Value::ServerSet),
        "Job"
            if object.at("spec.manualSelector").is_null()
                || object.at("spec.manualSelector").as_bool() == Some(false) =>
        {
            JOB_LABELS
                .iter()
                .for_each(|label| set_entry(object, "spec.template.metadata.labels", label, Value::ServerSet));
            set_entry(object, "spec.selector.matchLabels", JOB_LABELS[0], Value::ServerSet);
        }
        "PersistentVolumeClaim" if object.at("spec.storageClassName").is_null() => {
            object.set("spec.storageClassName", Value::ServerSet);
        }
        "Pod" => {
            tolerate_lost_nodes(object);
            mount_token(object);
        }
        _ => {}
    }
    store(object, root);
}

/// What the server does to an update before it validates it.
pub fn prepare_update(object: &mut Value, root: &'static Type, live: &Value) {
    match root.name() {
        "CertificateSigningRequest" | "Namespace" if !live.get("spec").is_null() => {
            object.set("spec", live.get("spec").clone())
        }
        "DaemonSet" if !live.at("metadata.annotations").get(TEMPLATE_GENERATION).is_null() => {
            let generation = live.at("metadata.annotations").get(TEMPLATE_GENERATION);
            set_entry(object, "metadata.annotations", TEMPLATE_GENERATION, generation.clone());
        }
        "Pod" => {
            // The admission plugin `Priority` keeps these two.
            for field in ["spec.priority", "spec.preemptionPolicy"] {
                if object.at(field).is_null() && !live.at(field).is_null() {
                    object.set(field, live.at(field).clone());
                }
            }
            // A typed resource does not read these back.
            if live.at("spec.tolerations").items().iter().any(is_for_lost_node) {
                tolerate_lost_nodes(object);
            }
        }
        "Service" => service::carry_over(object, live),
        _ => {}
    }
}

/// Adds the API server's own bookkeeping, which is not a change to the object but does show in the response.
pub fn finish_update(object: &mut Value, root: &'static Type, changes_template: bool) {
    let generation =
        object.at("metadata.annotations").get(TEMPLATE_GENERATION).as_str().and_then(|it| it.parse::<u32>().ok());
    if let Some(generation) = generation.filter(|_| root.name() == "DaemonSet" && changes_template) {
        let next = (u64::from(generation) + 1).to_string();
        set_entry(object, "metadata.annotations", TEMPLATE_GENERATION, next.as_str().into());
    }
}

fn normalise(value: &mut Value, of: &'static Type, kind: &str) {
    let Value::Map(map) = value else { return };
    map.retain(|name, member| !member.is_null() && of.field(name).is_none_or(|field| !field.is_dropped(member)));
    derived::fill(value, of, kind);
    let absent = of.fields().iter().filter(|field| field.has_default() && value.get(field.name).is_null());
    let defaults: Vec<_> =
        absent.filter_map(|field| Some((field.name, field.filled_in(kind, value)?.into_owned()))).collect();
    let Value::Map(map) = value else { return };
    defaults.into_iter().for_each(|(name, default)| map.insert(name, default));
    map.retain(|name, member| {
        let Some((field, inner)) =
            member.is_container().then(|| of.field(name)).flatten().and_then(|it| Some((it, it.inner()?)))
        else {
            return true;
        };
        match field.shape {
            _ if inner.name() == "JSONSchemaProps" => {}
            Shape::Single => normalise(member, inner, kind),
            Shape::List => member.items_mut().iter_mut().for_each(|item| normalise(item, inner, kind)),
            Shape::Map => {}
        }
        !(member.is_empty() && field.is_there_when_empty())
    });
}

/// Sets a key, which may have dots in it, of the map at a dotted path.
pub fn set_entry(object: &mut Value, dotted: &str, key: &str, value: Value) {
    if object.at(dotted).is_null() {
        object.set(dotted, Value::Map(Map::default()));
    }
    if let Some(map) = object.at_mut(dotted).and_then(Value::as_map_mut) {
        map.insert(key, value);
    }
}

fn push(owner: &mut Value, list: &str, item: Value) {
    match owner.get_mut(list) {
        Some(Value::List(items)) => items.push(item),
        Some(_) => {}
        None => owner.set(list, Value::List(vec![item])),
    }
}

pub fn fold_string_data(secret: &mut Value) {
    match secret.take("stringData") {
        Value::Map(entries) => {
            for (key, text) in entries {
                let encoded =
                    text.as_str().map(|clear| Value::String(BASE64_STANDARD.encode(clear).into()).marked_like(&text));
                set_entry(secret, "data", &key, encoded.unwrap_or(text));
            }
        }
        Value::Unknown => secret.set("data", Value::Unknown),
        _ => {}
    }
}

fn is_for_lost_node(toleration: &Value) -> bool {
    toleration.get("key").as_str().is_some_and(|key| LOST_NODE_TAINTS.contains(&key))
}

/// Models the admission plugin `DefaultTolerationSeconds`.
fn tolerate_lost_nodes(pod: &mut Value) {
    let Some(spec) = pod.get_mut("spec") else { return };
    for taint in LOST_NODE_TAINTS {
        let is_open_or = |value: &Value, text: &str| value.as_str().is_none_or(|own| own.is_empty() || own == text);
        let covers = |own: &Value| is_open_or(own.get("key"), taint) && is_open_or(own.get("effect"), "NoExecute");
        if !spec.get("tolerations").items().iter().any(covers) {
            let fields = [
                ("effect", "NoExecute".into()),
                ("key", taint.into()),
                ("operator", "Exists".into()),
                ("tolerationSeconds", 300.into()),
            ];
            push(spec, "tolerations", Value::Map(Map::from_iter(fields)));
        }
    }
}

/// Models the admission plugin `ServiceAccount`. A ServiceAccount other than the default one may turn the token off.
fn mount_token(pod: &mut Value) {
    let Some(spec) = pod.get_mut("spec") else { return };
    let automount = spec.get("automountServiceAccountToken");
    if automount.is_true() || automount.is_null() && spec.get("serviceAccountName").is_null() {
        push(spec, "volumes", Value::ServerSet);
        for list in ["containers", "initContainers"] {
            let containers = spec.get_mut(list).into_iter().flat_map(Value::items_mut);
            containers.for_each(|container| push(container, "volumeMounts", Value::ServerSet));
        }
    }
}
