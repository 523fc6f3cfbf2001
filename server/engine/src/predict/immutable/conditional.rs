//! Decides about the fields that may change only in some ways, or only while the object is in some state.

use super::{FieldUpdate, USE_NEW_NAME, UpdateResult, claim, fix_for};
use crate::objects::{Doubt, Problem};
use crate::value::Value;

const RUN_AGAIN: &str = "Give the Job a new name, for example with a hash of its spec, or recreate it with \
    `-replace`. Either way, the Job runs again.";
const NEW_POD: &str = "Recreate the Pod with `-replace`, or let a Deployment manage it.";

pub(super) fn update_result(update: &FieldUpdate) -> UpdateResult {
    match update.change.kind() {
        _ if update.is_within("metadata") => UpdateResult::Allowed,
        "ConfigMap" | "Secret" => data(update),
        "CSIDriver" if update.is_within("spec.podInfoOnMount") || update.is_within("spec.fsGroupPolicy") => {
            UpdateResult::Refused(Problem { until: Some(28), ..update.problem(2, "is immutable", USE_NEW_NAME) })
        }
        "CSINode" if update.is_within("spec.drivers") => drivers(update),
        "CustomResourceDefinition" if update.is_within("spec.versions") => stored_version(update),
        "Job" => job(update),
        "Node" if ["spec.podCIDR", "spec.podCIDRs", "spec.providerID"].iter().any(|it| update.is_within(it)) => {
            once_set(update, USE_NEW_NAME)
        }
        "PersistentVolume" => volume(update),
        "PersistentVolumeClaim" => claim::update_result(update),
        "Pod" => pod(update),
        "ResourceQuota" if update.is_within("spec.scopes") && has_same_items(update, "spec.scopes") => {
            UpdateResult::Allowed
        }
        "Service" => service(update),
        "ServiceCIDR" if update.is_within("spec.cidrs") && first_differs(update, "spec.cidrs") => {
            update.refused(2, "is immutable", USE_NEW_NAME)
        }
        _ => UpdateResult::Undecided,
    }
}

/// Allows a field of `spec` to be set if it has no value yet, and refuses any other change to it.
pub(super) fn once_set(update: &FieldUpdate, fix: &str) -> UpdateResult {
    let name = update.difference.path.fields().nth(1).unwrap_or_default();
    if update.live.get("spec").get(name).is_null() {
        UpdateResult::Allowed
    } else {
        update.refused(2, "cannot change once it is set", fix)
    }
}

fn has_same_items(update: &FieldUpdate, dotted: &str) -> bool {
    let (old, new) = (update.live.at(dotted).items(), update.stored.at(dotted).items());
    old.iter().all(|item| new.contains(item)) && new.iter().all(|item| old.contains(item))
}

fn first_differs(update: &FieldUpdate, dotted: &str) -> bool {
    let [old, new] = [update.live, update.stored].map(|side| side.at(dotted).items().first().map(Value::plain));
    old.zip(new).is_some_and(|(old, new)| old != new)
}

fn data(update: &FieldUpdate) -> UpdateResult {
    let is_locked = ["data", "binaryData", "immutable"].iter().any(|it| update.is_within(it));
    if is_locked && update.live.get("immutable").is_true() {
        let fix = "Create an object under a new name, for example with a hash of its content, and point the pods at \
            that name.";
        return update.refused(1, "cannot change, because the object has `immutable: true`", fix);
    }
    UpdateResult::Undecided
}

/// Drivers may come and go, but a driver that stays cannot change.
fn drivers(update: &FieldUpdate) -> UpdateResult {
    let [old, new] = [update.live, update.stored].map(|side| side.at("spec.drivers").items());
    let differs = |a: &Value, b: &Value| {
        a.get("name") == b.get("name")
            && !b.holds_unknown()
            && ["nodeID", "topologyKeys"].iter().any(|name| !a.get(name).equals_unmarked(b.get(name)))
    };
    match old.iter().any(|old| new.iter().any(|new| differs(old, new))) {
        true => update.refused(
            2,
            "cannot change a driver that it already has",
            "Remove the driver first, and then add it again.",
        ),
        false => UpdateResult::Undecided,
    }
}

fn stored_version(update: &FieldUpdate) -> UpdateResult {
    let (old, new) = (update.live.at("spec.versions"), update.stored.at("spec.versions"));
    let is_kept = |version: &Value| {
        new.items().iter().any(|it| it.get("name").is_unknown() || it.get("name") == version.get("name"))
    };
    if new.is_unknown() || old.items().iter().all(|version| !version.get("storage").is_true() || is_kept(version)) {
        return UpdateResult::Allowed;
    }
    let fix = "Keep the version, with `storage: false`, until its objects are migrated and `status.storedVersions` no \
        longer lists it.";
    update.refused(2, "cannot drop the version in which objects are stored", fix)
}

fn job(update: &FieldUpdate) -> UpdateResult {
    const SCHEDULING: [&str; 6] = [
        "spec.template.metadata.annotations",
        "spec.template.metadata.labels",
        "spec.template.spec.affinity.nodeAffinity",
        "spec.template.spec.nodeSelector",
        "spec.template.spec.schedulingGates",
        "spec.template.spec.tolerations",
    ];
    let spec = update.stored.get("spec");
    if update.is_within("spec.template") {
        if update.live.at("spec.suspend").is_true() && SCHEDULING.iter().any(|it| update.is_within(it)) {
            let description = "can change only while the suspended Job has never started";
            return UpdateResult::Refused(update.problem(2, description, RUN_AGAIN).doubted(Some(Doubt::Remote)));
        }
        return update.refused(2, "is immutable in a Job", RUN_AGAIN);
    }
    if !update.is_within("spec.completions") {
        return UpdateResult::Undecided;
    }
    match spec.get("completionMode").as_str() {
        Some("Indexed")
            if spec.get("parallelism").is_unknown() || spec.get("completions") == spec.get("parallelism") =>
        {
            UpdateResult::Allowed
        }
        Some("Indexed") => {
            update.refused(2, "can change only together with `parallelism`, and to the same number", RUN_AGAIN)
        }
        _ => update.refused(2, "is immutable unless the Job is `Indexed`", RUN_AGAIN),
    }
}

fn pod(update: &FieldUpdate) -> UpdateResult {
    let FieldUpdate { live, stored, difference, .. } = update;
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
            difference.old_value().is_null()
                || difference
                    .new_value()
                    .as_i64()
                    .zip(difference.old_value().as_i64())
                    .is_some_and(|(new, old)| new <= old)
        }
        ["spec", "tolerations", ..] => keeps(live, stored, "spec.tolerations", &["effect", "key", "operator", "value"]),
        ["spec", "schedulingGates", ..] => keeps(stored, live, "spec.schedulingGates", &["name"]),
        ["spec", "nodeSelector", ..] => is_gated && difference.old_value().is_null(),
        ["spec", "affinity", "nodeAffinity", ..] => is_gated,
        ["spec", ..] => false,
        _ => true,
    };
    let depth = if update.is_within("spec.containers") || update.is_within("spec.initContainers") { 3 } else { 2 };
    let description = "cannot change in this way. An existing Pod accepts only new images, more tolerations and a \
        shorter `activeDeadlineSeconds`";
    if is_allowed { UpdateResult::Allowed } else { update.refused(depth, description, NEW_POD) }
}

fn volume(update: &FieldUpdate) -> UpdateResult {
    const MUTABLE: [&str; 7] = [
        "accessModes",
        "capacity",
        "claimRef",
        "mountOptions",
        "persistentVolumeReclaimPolicy",
        "storageClassName",
        "volumeAttributesClassName",
    ];
    let fix = fix_for("PersistentVolume", "");
    match update.difference.path.fields().nth(1).unwrap_or_default() {
        "nodeAffinity" => once_set(update, fix),
        "volumeAttributesClassName" if update.difference.new_value().is_null() => {
            update.refused(2, "cannot be removed once it is set", fix)
        }
        name if MUTABLE.contains(&name) => UpdateResult::Allowed,
        _ if update.is_within("spec.csi.controllerExpandSecretRef")
            && update.live.at("spec.csi.controllerExpandSecretRef").is_null() =>
        {
            UpdateResult::Allowed
        }
        _ => update.refused(2, "is immutable", fix),
    }
}

/// Whether the update sets `clusterIP: None`. That certainly differs from any address that the API server allocated.
pub(super) fn is_made_headless(update: &FieldUpdate) -> bool {
    update.is_within("spec.clusterIP") && update.difference.new_value().as_str() == Some("None")
}

fn service(update: &FieldUpdate) -> UpdateResult {
    let both = |dotted: &str, test: fn(&str) -> bool| {
        [update.live, update.stored].iter().all(|side| side.at(dotted).as_str().is_some_and(test))
    };
    let stays_load_balancer = both("spec.type", |it| it == "LoadBalancer");
    let keeps_address = both("spec.type", |it| it != "ExternalName");
    let is_refused = match update.difference.path.fields().nth(1).unwrap_or_default() {
        "clusterIP" => keeps_address,
        "clusterIPs" => {
            let is_allocated = *update.live.at("spec.clusterIP") == Value::ServerSet;
            keeps_address && is_allocated && update.stored.at("spec.clusterIP") == update.live.at("spec.clusterIP")
        }
        "ipFamilies" => {
            keeps_address && first_differs(update, "spec.ipFamilies") && !both("spec.clusterIP", |it| it == "None")
        }
        "healthCheckNodePort" => stays_load_balancer && both("spec.externalTrafficPolicy", |it| it == "Local"),
        "loadBalancerClass" => stays_load_balancer,
        _ => false,
    };
    let fix = "Undo the change, or create a Service under a new name and move the clients over. `-replace` also \
        works, but gives the Service a new address.";
    if is_refused { update.refused(2, "cannot change in an existing Service", fix) } else { UpdateResult::Allowed }
}
