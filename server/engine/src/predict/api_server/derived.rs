//! Fills in the fields that the API server derives from other fields. Plain defaults come from a table instead.

use super::set_entry;
use crate::kube::schema::Type;
use crate::value::{Map, Value};

pub fn fill(value: &mut Value, of: &'static Type, kind: &str) {
    match of.name() {
        "HorizontalPodAutoscalerBehavior" => {
            for direction in of.fields() {
                if let Some((rules, default)) = value.get_mut(direction.name).zip(direction.default()) {
                    add_missing(rules, default);
                }
            }
        }
        "Job" | "ReplicationController" => {
            let labels = value.at("spec.template.metadata.labels").clone();
            let places: &[&str] =
                if kind == "Job" { &["metadata.labels"] } else { &["metadata.labels", "spec.selector"] };
            for place in places.iter().filter(|_| !labels.is_empty()) {
                if value.at(place).is_empty() {
                    value.set(place, labels.clone());
                }
            }
        }
        "LimitRangeItem" if value.get("type").as_str() == Some("Container") => {
            for (from, to) in [("max", "default"), ("default", "defaultRequest"), ("min", "defaultRequest")] {
                copy_entries(value, from, to);
            }
        }
        "Namespace" => {
            let name = value.at("metadata.name").clone();
            set_entry(value, "metadata.labels", "kubernetes.io/metadata.name", name);
        }
        "PersistentVolumeClaim" if kind == "StatefulSet" => {
            value.set("apiVersion", "v1".into());
            value.set("kind", of.name().into());
            value.take("status");
        }
        "PersistentVolumeClaimSpec" if kind == "PersistentVolumeClaim" => data_source(value),
        "PodSpec" => pod(value, kind),
        "ResourceRequirements" if kind == "Pod" => copy_entries(value, "limits", "requests"),
        "ServiceSpec"
            if value.get("sessionAffinity").is_null() || value.get("sessionAffinity").as_str() == Some("None") =>
        {
            drop(value.take("sessionAffinityConfig"))
        }
        "Volume" if value.entries().all(|(name, _)| name == "name") => {
            value.set("emptyDir", Value::Map(Map::default()))
        }
        _ => {}
    }
}

/// The API server keeps `dataSource` and `dataSourceRef` equal, but the older `dataSource` takes only claims and
/// snapshots.
fn data_source(spec: &mut Value) {
    let (source, reference) = (spec.get("dataSource").clone(), spec.get("dataSourceRef").clone());
    let origin = [source.get("apiGroup"), source.get("kind")].map(|part| part.as_str().unwrap_or_default());
    let is_other = !matches!(origin, ["", "PersistentVolumeClaim"] | ["snapshot.storage.k8s.io", "VolumeSnapshot"]);
    match (source.is_null(), reference.is_null()) {
        (false, true) if is_other && !source.holds_unknown() => drop(spec.take("dataSource")),
        (false, true) => spec.set("dataSourceRef", source),
        (true, false) if reference.get("namespace").is_null() => spec.set("dataSource", reference),
        _ => {}
    }
}

fn pod(spec: &mut Value, kind: &str) {
    // The deprecated `serviceAccount` mirrors `serviceAccountName`, and is used when that is left out.
    let account =
        ["serviceAccountName", "serviceAccount"].map(|name| spec.get(name)).into_iter().find(|it| !it.is_null());
    if let Some(account) = account.cloned().or_else(|| (kind == "Pod").then(|| "default".into())) {
        spec.set("serviceAccount", account.clone());
        spec.set("serviceAccountName", account);
    }
    if kind == "Pod" && spec.get("hostNetwork").is_true() {
        for list in ["containers", "initContainers"] {
            for container in spec.get_mut(list).into_iter().flat_map(Value::items_mut) {
                for port in container.get_mut("ports").into_iter().flat_map(Value::items_mut) {
                    port.set("hostPort", port.get("containerPort").clone());
                }
            }
        }
    }
}

fn copy_entries(owner: &mut Value, from: &str, to: &str) {
    let source = owner.get(from).clone();
    match owner.get_mut(to) {
        Some(target) => add_missing(target, &source),
        None if !source.is_empty() => owner.set(to, source),
        None => {}
    }
}

fn add_missing(target: &mut Value, source: &Value) {
    let Some(target) = target.as_map_mut() else { return };
    for (key, value) in source.entries() {
        if target.get(key).is_none_or(Value::is_empty) {
            target.insert(key, value.clone());
        }
    }
}
