//! What may change only in some states, or in some ways.

use super::{Change, NEW_NAME, Ruling, claim, way_out};
use crate::objects::{Doubt, Objection};
use crate::value::Value;

const RUN_AGAIN: &str = "Give the Job a new name, for instance with a hash of its spec, or recreate it with `-replace`. Either runs it again.";
const NEW_POD: &str = "Recreate the Pod with `-replace`, or let a Deployment manage it.";

pub(super) fn ruling(change: &Change) -> Ruling {
    match change.subject.kind() {
        _ if change.is_within("metadata") => Ruling::Allowed,
        "ConfigMap" | "Secret" => data(change),
        "CSIDriver" if change.is_within("spec.podInfoOnMount") || change.is_within("spec.fsGroupPolicy") => {
            Ruling::Refused(Objection { until: Some(28), ..change.objection(2, "is immutable", NEW_NAME) })
        }
        "CustomResourceDefinition" if change.is_within("spec.versions") => stored_version(change),
        "Job" => job(change),
        "Node" if ["spec.podCIDR", "spec.podCIDRs", "spec.providerID"].iter().any(|it| change.is_within(it)) => {
            once_set(change, NEW_NAME)
        }
        "PersistentVolume" => volume(change),
        "PersistentVolumeClaim" => claim::ruling(change),
        "Pod" => pod(change),
        "ResourceQuota" if change.is_within("spec.scopes") && has_same_items(change, "spec.scopes") => Ruling::Allowed,
        "Service" => service(change),
        "ServiceCIDR" if change.is_within("spec.cidrs") && first_differs(change, "spec.cidrs") => {
            change.refused(2, "is immutable", NEW_NAME)
        }
        _ => Ruling::Open,
    }
}

/// For a field of `spec`.
pub(super) fn once_set(change: &Change, fix: &str) -> Ruling {
    let name = change.difference.path.fields().nth(1).unwrap_or_default();
    if change.live.get("spec").get(name).is_null() {
        Ruling::Allowed
    } else {
        change.refused(2, "cannot change once it is set", fix)
    }
}

fn has_same_items(change: &Change, dotted: &str) -> bool {
    let (old, new) = (change.live.at(dotted).items(), change.stored.at(dotted).items());
    old.iter().all(|item| new.contains(item)) && new.iter().all(|item| old.contains(item))
}

fn first_differs(change: &Change, dotted: &str) -> bool {
    let [old, new] = [change.live, change.stored].map(|side| side.at(dotted).items().first().map(Value::plain));
    old.zip(new).is_some_and(|(old, new)| old != new)
}

fn data(change: &Change) -> Ruling {
    let is_locked = ["data", "binaryData", "immutable"].iter().any(|it| change.is_within(it));
    if is_locked && change.live.get("immutable").is_true() {
        let fix = "Create one under a new name, for instance with a hash of its content, and point the pods at it.";
        return change.refused(1, "cannot change, because the object has `immutable: true`", fix);
    }
    Ruling::Open
}

fn stored_version(change: &Change) -> Ruling {
    let (old, new) = (change.live.at("spec.versions"), change.stored.at("spec.versions"));
    let is_kept = |version: &Value| {
        new.items().iter().any(|it| it.get("name").is_unknown() || it.get("name") == version.get("name"))
    };
    if new.is_unknown() || old.items().iter().all(|version| !version.get("storage").is_true() || is_kept(version)) {
        return Ruling::Allowed;
    }
    let fix = "Keep the version, with `storage: false`, until its objects are migrated and it has left `status.storedVersions`.";
    change.refused(2, "cannot drop the version in which objects are stored", fix)
}

fn job(change: &Change) -> Ruling {
    const SCHEDULING: [&str; 6] = [
        "spec.template.metadata.annotations",
        "spec.template.metadata.labels",
        "spec.template.spec.affinity.nodeAffinity",
        "spec.template.spec.nodeSelector",
        "spec.template.spec.schedulingGates",
        "spec.template.spec.tolerations",
    ];
    let spec = change.stored.get("spec");
    if change.is_within("spec.template") {
        if change.live.at("spec.suspend").is_true() && SCHEDULING.iter().any(|it| change.is_within(it)) {
            let problem = "can change only while the suspended Job has never started";
            return Ruling::Refused(change.objection(2, problem, RUN_AGAIN).doubted(Some(Doubt::Remote)));
        }
        return change.refused(2, "is immutable in a Job", RUN_AGAIN);
    }
    if !change.is_within("spec.completions") {
        return Ruling::Open;
    }
    match spec.get("completionMode").as_str() {
        Some("Indexed")
            if spec.get("parallelism").is_unknown() || spec.get("completions") == spec.get("parallelism") =>
        {
            Ruling::Allowed
        }
        Some("Indexed") => {
            change.refused(2, "can change only together with `parallelism`, and to the same number", RUN_AGAIN)
        }
        _ => change.refused(2, "is immutable unless the Job is `Indexed`", RUN_AGAIN),
    }
}

fn pod(change: &Change) -> Ruling {
    let Change { live, stored, difference, .. } = change;
    let is_gated = !live.at("spec.schedulingGates").is_empty();
    let keeps = |from: &Value, to: &Value, list: &str, names: &[&str]| {
        let is_alike = |a: &Value, b: &Value| {
            names.iter().all(|name| a.get(name).plain() == b.get(name).plain() || b.get(name).is_unknown())
        };
        from.at(list).items().iter().all(|item| to.at(list).items().iter().any(|other| is_alike(item, other)))
    };
    let is_allowed = match difference.path.fields().collect::<Vec<_>>()[..] {
        ["spec", "containers" | "initContainers", "image"] => true,
        ["spec", "activeDeadlineSeconds"] => {
            difference.before.is_null()
                || difference.after.as_i64().zip(difference.before.as_i64()).is_some_and(|(new, old)| new <= old)
        }
        ["spec", "tolerations", ..] => keeps(live, stored, "spec.tolerations", &["effect", "key", "operator", "value"]),
        ["spec", "schedulingGates", ..] => keeps(stored, live, "spec.schedulingGates", &["name"]),
        ["spec", "nodeSelector", ..] => is_gated && difference.before.is_null(),
        ["spec", "affinity", "nodeAffinity", ..] => is_gated,
        ["spec", ..] => false,
        _ => true,
    };
    let depth = if change.is_within("spec.containers") || change.is_within("spec.initContainers") { 3 } else { 2 };
    let problem = "cannot change so in a Pod, which takes only new images, more tolerations and a shorter deadline";
    if is_allowed { Ruling::Allowed } else { change.refused(depth, problem, NEW_POD) }
}

fn volume(change: &Change) -> Ruling {
    const MUTABLE: [&str; 7] = [
        "accessModes",
        "capacity",
        "claimRef",
        "mountOptions",
        "persistentVolumeReclaimPolicy",
        "storageClassName",
        "volumeAttributesClassName",
    ];
    let fix = way_out("PersistentVolume", "");
    match change.difference.path.fields().nth(1).unwrap_or_default() {
        "nodeAffinity" => once_set(change, fix),
        "volumeAttributesClassName" if change.difference.after.is_null() => {
            change.refused(2, "cannot be removed once it is set", fix)
        }
        name if MUTABLE.contains(&name) => Ruling::Allowed,
        _ if change.is_within("spec.csi.controllerExpandSecretRef")
            && change.live.at("spec.csi.controllerExpandSecretRef").is_null() =>
        {
            Ruling::Allowed
        }
        _ => change.refused(2, "is immutable", fix),
    }
}

/// No address that the server allocates is `None`.
pub(super) fn is_made_headless(change: &Change) -> bool {
    change.is_within("spec.clusterIP") && change.difference.after.as_str() == Some("None")
}

fn service(change: &Change) -> Ruling {
    let both = |dotted: &str, test: fn(&str) -> bool| {
        [change.live, change.stored].iter().all(|side| side.at(dotted).as_str().is_some_and(test))
    };
    let stays_balanced = both("spec.type", |it| it == "LoadBalancer");
    let keeps_address = both("spec.type", |it| it != "ExternalName");
    let is_refused = match change.difference.path.fields().nth(1).unwrap_or_default() {
        "clusterIP" => keeps_address,
        "ipFamilies" => {
            keeps_address && first_differs(change, "spec.ipFamilies") && !both("spec.clusterIP", |it| it == "None")
        }
        "healthCheckNodePort" => stays_balanced && both("spec.externalTrafficPolicy", |it| it == "Local"),
        "loadBalancerClass" => stays_balanced,
        _ => false,
    };
    let fix = "Undo the change, or create a Service under a new name and move its clients over. `-replace` also works, and gives it a new address.";
    if is_refused { change.refused(2, "cannot change in an existing Service", fix) } else { Ruling::Allowed }
}
