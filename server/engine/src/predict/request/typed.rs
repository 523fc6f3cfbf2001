//! Works out what a typed resource sends in an update. This follows the update functions in the provider's source, and
//! conformance's `differential --sweep` checks it.

use std::cell::LazyCell;

use super::expand::expanded;
use super::{Request, remove};
use crate::diff::DiffedChange;
use crate::kube::schema::Type;
use crate::objects::{Doubt, Problem, ProblemKind};
use crate::report::{Path, code};
use crate::value::Value;

/// The kinds whose update sends only some fields. Each row has the kind, the parent field, and the fields in that
/// parent that are sent.
const SENT: [(&str, &str, &[&str]); 8] = [
    ("Job", "spec", &["activeDeadlineSeconds", "backoffLimit", "manualSelector", "parallelism", "podFailurePolicy"]),
    ("PersistentVolumeClaim", "spec", &["resources"]),
    ("Pod", "spec", &["activeDeadlineSeconds"]),
    ("PodDisruptionBudget", "spec", &[]),
    ("RuntimeClass", "", &["metadata"]),
    (
        "StatefulSet",
        "spec",
        &["minReadySeconds", "persistentVolumeClaimRetentionPolicy", "replicas", "template", "updateStrategy"],
    ),
    ("StorageClass", "", &["allowVolumeExpansion", "metadata"]),
    ("TokenRequest", "", &[]),
];

const DEADLINE: &str = "spec.activeDeadlineSeconds";

/// Single fields that an update leaves out, though it sends those around them.
const UNSENT: [(&str, &str); 5] = [
    ("PersistentVolume", "spec.cephfs"),
    ("PersistentVolume", "spec.csi"),
    ("PersistentVolume", "spec.local"),
    ("PersistentVolume", "spec.volumeMode"),
    ("PersistentVolumeClaim", "spec.resources.limits"),
];

pub fn update(change: &DiffedChange, root: &'static Type) -> Request {
    let (before, kind) = (change.before(), change.kind());
    let mut request = expanded(change.after());
    // Worked out only where it is needed, since it copies the object.
    let old = LazyCell::new(|| expanded(before));
    request.problems.retain(|problem| !old.problems.contains(problem));
    for field in unsent(kind, root).filter(|field| before.at(field) != change.after().at(field)) {
        match old.object.at(&field) {
            Value::Null => remove(&mut request.object, &field),
            kept => request.object.set(&field, kept.clone()),
        }
        request.problems.retain(|problem| !problem.path.is_within(&field));
        if let Some(edit) = change.edits_to(&field).next() {
            let path = if change.edits_to(&field).count() == 1 { edit.path.clone() } else { Path::dotted(&field) };
            let description = format!("is left out of the update that {} sends", code(&change.resource.resource_type));
            request.problems.push(Problem::new(ProblemKind::Ignored, path, description, fix_for(&field)));
        }
    }
    match kind {
        "ClusterRole" if before.get("rules").is_empty() && !change.after().get("rules").items().is_empty() => {
            let description = "gets its first rule, which the provider adds with a patch that needs the list to exist";
            let fix = "Recreate the ClusterRole with `-replace`.";
            request.problems.push(Problem::new(ProblemKind::Invalid, Path::dotted("rules"), description, fix));
        }
        "Deployment" => deployment(&mut request.object, before),
        // The provider sends 0 when the deadline is removed.
        "Job" | "Pod" if !before.at(DEADLINE).is_null() && change.after().at(DEADLINE).is_null() => {
            request.object.set(DEADLINE, 0.into());
        }
        "StatefulSet" => stateful_set(&mut request, change),
        "Service" => service(&mut request.object, before, change.after()),
        _ => {}
    }
    request
}

/// The fields that an update leaves out. Only fields in the tables count, since a newer provider may send others.
fn unsent(kind: &str, root: &'static Type) -> impl Iterator<Item = String> {
    let beside_sent = SENT.iter().filter(move |(of, ..)| *of == kind).flat_map(move |(_, parent, sent)| {
        let owner = if parent.is_empty() { Some(root) } else { root.field(parent).and_then(|field| field.inner()) };
        let names = owner.into_iter().flat_map(Type::fields).map(|field| field.name);
        let names = names.filter(|name| !sent.contains(name));
        names.map(move |name| if parent.is_empty() { name.to_owned() } else { format!("{parent}.{name}") })
    });
    beside_sent.chain(UNSENT.iter().filter(move |(of, _)| *of == kind).map(|(_, field)| (*field).to_owned()))
}

fn fix_for(field: &str) -> &'static str {
    match field {
        "spec.volumeClaimTemplates" => {
            "To grow the volumes, edit each of the StatefulSet's claims. To change the template, delete the \
             StatefulSet with `kubectl delete --cascade=orphan`, which leaves its pods running, and apply again."
        }
        _ => "Make the change with `kubectl` if Kubernetes allows it, or recreate the object with `-replace`.",
    }
}

fn deployment(object: &mut Value, before: &Value) {
    let types = [before, object].map(|side| side.at("spec.strategy.type").as_str());
    if types == [Some("RollingUpdate"), Some("Recreate")] {
        remove(object, "spec.strategy.rollingUpdate");
    }
}

/// The provider patches the strategy field by field, and reads it back only while the code has the block.
fn stateful_set(request: &mut Request, change: &DiffedChange) {
    const STRATEGY: &str = "spec.updateStrategy";
    let (old, new) = (change.before().at(STRATEGY), request.object.at(STRATEGY));
    let becomes_on_delete = old.is_null() && new.get("type").as_str() == Some("OnDelete");
    if becomes_on_delete && is_newly_imported(change) {
        let description = "becomes `OnDelete`, and the plan does not show the imported object's strategy. If that is \
            `RollingUpdate`, the provider leaves its `rollingUpdate` in place, and the API server refuses that combination";
        let fix = "If the live strategy is already `OnDelete`, change nothing. Otherwise first apply the \
            `update_strategy` block with `type = \"RollingUpdate\"`, then change the type in a second apply.";
        let problem = Problem::new(ProblemKind::Invalid, Path::dotted(STRATEGY), description, fix);
        request.problems.push(problem.doubted(Some(Doubt::Possible)));
    } else if becomes_on_delete {
        let description = "becomes `OnDelete`, but the provider leaves the live `rollingUpdate` in place, and the API \
            server refuses that combination";
        let fix = "First apply the `update_strategy` block with `type = \"RollingUpdate\"`, then change the type in a \
            second apply.";
        request.problems.push(Problem::new(ProblemKind::Invalid, Path::dotted(STRATEGY), description, fix));
    } else if old.is_null() && !new.is_null() && new.get("rollingUpdate").is_null() {
        request.object.set("spec.updateStrategy.rollingUpdate.partition", 0.into());
    } else if !old.is_null() && new.is_null() {
        request.object.set("spec.updateStrategy.type", "RollingUpdate".into());
    }
}

/// After `terraform import` the plan marks no import, but the state lacks the settings that only an apply writes.
fn is_newly_imported(change: &DiffedChange) -> bool {
    const SETTING: &str = "wait_for_rollout";
    let was_unset = change.old.as_ref().is_some_and(|old| old.settings.get(SETTING).is_null());
    change.resource.importing || was_unset && !change.setting(SETTING).is_null()
}

fn service(object: &mut Value, before: &Value, after: &Value) {
    const ALLOCATE: &str = "spec.allocateLoadBalancerNodePorts";
    if before.at(ALLOCATE) != after.at(ALLOCATE) && !before.at(ALLOCATE).is_null() {
        object.set(ALLOCATE, after.at(ALLOCATE).clone());
    }
    match after.at("spec.type").as_str().filter(|_| before.at("spec.type") != after.at("spec.type")) {
        Some("ClusterIP") => {
            let ports = object.at_mut("spec.ports").into_iter().flat_map(Value::items_mut);
            ports.for_each(|port| drop(port.take("nodePort")));
        }
        Some("ExternalName") => remove(object, "spec.clusterIP"),
        _ => {}
    }
}
