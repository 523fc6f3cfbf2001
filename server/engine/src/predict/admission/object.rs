//! An object as validating admission sees it: merged, with its defaults, and in the form that Go writes.

use super::super::api_server::{self, canonical_quantity, set_entry};
use super::super::custom_resource::fill_defaults;
use super::super::merge::{self, Method};
use super::super::request::{self, last_applied};
use crate::diff::DiffedChange;
use crate::kube::schema::{self, Holds, Shape, Type};
use crate::kube::workload::template_path;
use crate::objects::UNKNOWN_NAMESPACE;
use crate::report::Route;
use crate::value::{Map, Value};

/// The name ends in five random characters, which no policy can depend on.
const TOKEN_VOLUME: &str = r#"{"name": "kube-api-access-x7k2p", "projected": {"defaultMode": 420, "sources": [
    {"serviceAccountToken": {"expirationSeconds": 3607, "path": "token"}},
    {"configMap": {"name": "kube-root-ca.crt", "items": [{"key": "ca.crt", "path": "ca.crt"}]}},
    {"downwardAPI": {"items": [{"path": "namespace", "fieldRef": {"apiVersion": "v1", "fieldPath": "metadata.namespace"}}]}}]}}"#;
const TOKEN_MOUNT: &str = r#"{"name": "kube-api-access-x7k2p", "mountPath": "/var/run/secrets/kubernetes.io/serviceaccount", "readOnly": true}"#;

const ANY_UID: &str = "6f1c2a9e-3b7d-4e58-9a40-c2d5e8f17b63";

fn root_of(object: &Value) -> Option<&'static Type> {
    schema::root(object.get("apiVersion").as_str()?, object.get("kind").as_str()?)
}

/// `custom` is the schema of a custom resource, if its CRD is known.
pub fn created(change: &DiffedChange, custom: Option<&Value>) -> Value {
    let root = root_of(change.after());
    let mut object = root.map_or_else(|| change.after().clone(), |root| request::create(change, root).object);
    drop_server_set(&mut object);
    root.into_iter().for_each(|root| create(&mut object, root));
    finished(object, root, custom, change)
}

pub fn live(change: &DiffedChange, custom: Option<&Value>) -> Value {
    finished(unfinished_live(change), root_of(change.before()), custom, change)
}

/// The new object and the old one.
pub fn updated(change: &DiffedChange, custom: Option<&Value>) -> (Value, Value) {
    if change.route == Route::Patch {
        return (patched(change), patched(change));
    }
    let (live, root) = (unfinished_live(change), root_of(change.after()));
    let mut object = match root {
        _ if live.as_map().is_none() => return (created(change, custom), Value::Unknown),
        Some(root) => request::update(change, change.before(), root, &live).object,
        None => {
            let mut merged = live.clone();
            merge::apply(&mut merged, change.before(), change.after(), None, Method::ServerSideApply);
            merged
        }
    };
    if let Some(root) = root {
        api_server::prepare_update(&mut object, root, &live);
        api_server::store(&mut object, root);
    }
    (finished(object, root, custom, change), finished(live, root, custom, change))
}

pub fn pod_of(workload: &DiffedChange, object: &Value) -> Value {
    let mut pod = object.at(template_path(workload.kind()).unwrap_or_default()).clone();
    let root = schema::root("v1", "Pod").expect("the tables have Pod");
    let of_controller = ["metadata.name", "metadata.generateName", "metadata.ownerReferences", "metadata.uid"];
    of_controller.into_iter().for_each(|field| pod.set(field, Value::ServerSet));
    let of_controller: &[&str] = match workload.kind() {
        "CronJob" => {
            &["batch.kubernetes.io/controller-uid", "batch.kubernetes.io/job-name", "controller-uid", "job-name"]
        }
        "DaemonSet" => &["controller-revision-hash", "pod-template-generation"],
        "Deployment" => &["pod-template-hash"],
        "StatefulSet" => {
            &["apps.kubernetes.io/pod-index", "controller-revision-hash", "statefulset.kubernetes.io/pod-name"]
        }
        _ => &[],
    };
    of_controller.iter().for_each(|label| set_entry(&mut pod, "metadata.labels", label, Value::ServerSet));
    pod.set("apiVersion", "v1".into());
    pod.set("kind", "Pod".into());
    create(&mut pod, root);
    name_token(&mut pod);
    as_go_writes(&mut pod, root);
    pod
}

/// The API server gives a policy the namespace without `kind` and `apiVersion`.
pub fn namespace(name: &str, known: Option<&Value>) -> Value {
    let mut namespace = Value::Map(Map::from_iter([("spec", Value::ServerSet), ("status", Value::ServerSet)]));
    for field in ["metadata.labels", "metadata.annotations"] {
        let value = known.map_or(Value::Unknown, |it| it.at(field).clone());
        if !value.is_empty() {
            namespace.set(field, value);
        }
    }
    known.into_iter().for_each(|it| {
        set_entry(&mut namespace, "metadata.labels", "kubernetes.io/metadata.name", it.at("metadata.name").clone())
    });
    namespace.set("metadata.name", if name == UNKNOWN_NAMESPACE { Value::Unknown } else { name.into() });
    namespace
}

fn unfinished_live(change: &DiffedChange) -> Value {
    let of_root = |root| match &change.old {
        Some(_) => request::live(change, change.before(), root),
        // An unchanged object has only its new side.
        None => {
            let mut object = request::create(change, root).object;
            create(&mut object, root);
            Some(object)
        }
    };
    root_of(change.before()).and_then(of_root).unwrap_or_else(|| change.before().clone())
}

/// A patch holds only some fields of its object, so nothing but the object's name is known.
fn patched(change: &DiffedChange) -> Value {
    let body = &change.latest().body;
    let fields = root_of(body).into_iter().flat_map(Type::fields).map(|field| field.name).chain(["spec"]);
    let mut object = Value::Map(fields.filter(|name| *name != "metadata").map(|name| (name, Value::Unknown)).collect());
    ["apiVersion", "kind", "metadata.name"].into_iter().for_each(|field| object.set(field, body.at(field).clone()));
    ["metadata.labels", "metadata.annotations"].into_iter().for_each(|field| object.set(field, Value::Unknown));
    object
}

fn create(object: &mut Value, root: &'static Type) {
    // `api_server` leaves this open, and nearly every ServiceAccount has its token mounted.
    let is_token_open = root.name() == "Pod" && object.at("spec.automountServiceAccountToken").is_null();
    if is_token_open {
        object.set("spec.automountServiceAccountToken", true.into());
    }
    api_server::create(object, root);
    if is_token_open {
        object.get_mut("spec").map(|spec| spec.take("automountServiceAccountToken"));
    }
}

fn finished(mut object: Value, root: Option<&'static Type>, custom: Option<&Value>, change: &DiffedChange) -> Value {
    if object.as_map().is_none() {
        return Value::Unknown;
    }
    match root {
        Some(root) => {
            name_token(&mut object);
            add_what_the_server_picks(&mut object, root.name());
            as_go_writes(&mut object, root);
            // Go writes this list even when there is none, so `has(object.rules)` is always true.
            if matches!(root.name(), "Role" | "ClusterRole") && object.get("rules").is_null() {
                object.set("rules", Value::Null);
            }
        }
        None => {
            object.drop_nulls();
            custom.into_iter().for_each(|schema| fill_defaults(&mut object, schema));
        }
    }
    for field in ["metadata.uid", "metadata.creationTimestamp", "metadata.managedFields", "metadata.generation"] {
        object.set(field, Value::ServerSet);
    }
    if root.is_some_and(|root| root.field("status").is_some()) {
        object.set("status", Value::ServerSet);
    }
    match (change.route, &change.provider_facts.release) {
        (Route::Helm, Some(release)) => request::mark_as_owned_by(release, &mut object),
        (Route::Kubectl, _) if request::method(change) != Method::ServerSideApply => {
            set_entry(&mut object, "metadata.annotations", last_applied::ANNOTATION, Value::ServerSet);
        }
        _ => {}
    }
    object
}

/// What the provider leaves to the server is not in its request.
fn drop_server_set(value: &mut Value) {
    value.items_mut().iter_mut().for_each(drop_server_set);
    if let Value::Map(map) = value {
        map.retain(|_, member| {
            drop_server_set(member);
            *member != Value::ServerSet
        });
    }
}

/// `api_server` only says that a Pod gets a volume and mounts, and a policy on volumes needs to know which.
fn name_token(object: &mut Value) {
    let replace = |list: Option<&mut Value>, json| {
        let added = list.into_iter().flat_map(Value::items_mut).filter(|item| **item == Value::ServerSet);
        added.for_each(|item| *item = serde_json::from_str(json).expect("the constant is JSON"));
    };
    replace(object.at_mut("spec.volumes"), TOKEN_VOLUME);
    for list in ["spec.containers", "spec.initContainers"] {
        object
            .at_mut(list)
            .into_iter()
            .flat_map(Value::items_mut)
            .for_each(|it| replace(it.get_mut("volumeMounts"), TOKEN_MOUNT));
    }
}

/// Policies compare a Job's labels with its selector, and the result is the same for every uid.
fn add_what_the_server_picks(object: &mut Value, kind: &str) {
    let name = object.at("metadata.name").clone();
    for place in ["metadata.labels", "spec.selector.matchLabels", "spec.template.metadata.labels"]
        .into_iter()
        .filter(|_| kind == "Job")
    {
        let labels = object.at_mut(place).and_then(Value::as_map_mut).into_iter().flat_map(Map::iter_mut);
        for (key, label) in labels.filter(|(_, label)| **label == Value::ServerSet) {
            *label = if key.ends_with("job-name") { name.clone() } else { ANY_UID.into() };
        }
    }
    // The admission plugin `StorageObjectInUseProtection` adds these.
    let finalizer = match kind {
        "PersistentVolume" => "kubernetes.io/pv-protection".into(),
        "PersistentVolumeClaim" => "kubernetes.io/pvc-protection".into(),
        "VolumeAttributesClass" => "kubernetes.io/vac-protection".into(),
        _ => return,
    };
    let own = object.at("metadata.finalizers");
    if !own.is_unknown() && !own.items().contains(&finalizer) {
        object.set("metadata.finalizers", Value::List([own.items(), &[finalizer]].concat()));
    }
}

/// Go drops unknown fields, writes a struct even if it is empty, and respells quantities.
fn as_go_writes(value: &mut Value, of: &'static Type) {
    let Value::Map(map) = value else { return };
    for field in
        of.fields().iter().filter(|it| it.is_there_when_empty() && it.shape == Shape::Single && it.inner().is_some())
    {
        if map.get(field.name).is_none() {
            map.insert(field.name, Value::Map(Map::default()));
        }
    }
    // The default depends on the image's tag, which is not always known.
    if of.name() == "Container" && map.get("imagePullPolicy").is_none() {
        map.insert("imagePullPolicy", Value::ServerSet);
    }
    map.retain(|name, member| {
        let Some(field) = of.field(name) else { return false };
        let write = |item: &mut Value| match field.holds() {
            Holds::Object(inner) if inner.name() != "JSONSchemaProps" => as_go_writes(item, inner),
            Holds::Quantity => {
                if let Some(spelling) = item.scalar_text().and_then(|text| canonical_quantity::spelling(&text)) {
                    *item = Value::from(spelling.as_str()).marked_like(item);
                }
            }
            _ => {}
        };
        match (field.shape, member) {
            (Shape::List, member) => member.items_mut().iter_mut().for_each(write),
            (Shape::Map, Value::Map(entries)) => entries.iter_mut().for_each(|(_, entry)| write(entry)),
            (_, member) => write(member),
        }
        true
    });
}
