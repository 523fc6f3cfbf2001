//! A PersistentVolumeClaim, which may only grow, and only once it is bound.

use super::conditional::once_set;
use super::{Change, Ruling, way_out};
use crate::kube::quantity::Quantity;
use crate::objects::{Doubt, Subject};
use crate::report::Route;
use crate::value::Value;

pub(super) fn ruling(change: &Change) -> Ruling {
    let fix = way_out("PersistentVolumeClaim", "");
    match change.difference.path.fields().collect::<Vec<_>>()[..] {
        ["spec", "resources", "requests", "storage"] => resize(change),
        ["spec", "storageClassName" | "volumeName"] => once_set(change, fix),
        ["spec", "volumeAttributesClassName"] if is_bound(change) != Some(false) => Ruling::Allowed,
        ["spec", ..] => change.refused(2, "is immutable", fix),
        _ => Ruling::Allowed,
    }
}

/// The plan tells only where the provider reads the object back.
fn is_bound(change: &Change) -> Option<bool> {
    let is_read_back = change.subject.old.as_ref().is_some_and(|old| !old.server.is_null());
    (is_read_back || matches!(change.subject.route, Route::Typed | Route::Manifest))
        .then(|| !change.live.at("spec.volumeName").is_null())
}

fn resize(change: &Change) -> Ruling {
    let class_name = match change.live.at("metadata.annotations").get("volume.beta.kubernetes.io/storage-class") {
        Value::Null => change.live.at("spec.storageClassName"),
        annotated => annotated,
    };
    let is_its_class = |class: &&&Subject| {
        class.name().cluster == change.subject.name().cluster && class.name().name.as_deref() == class_name.as_str()
    };
    let class = change.storage_classes.iter().find(is_its_class).filter(|class| !class.after().is_null());
    let forbids = |class: &Value| matches!(class.at("allowVolumeExpansion").plain(), Value::Null | Value::Bool(false));
    let allowed = class.is_some_and(|class| !forbids(class.before()));

    let sizes = Quantity::of(change.difference.before).zip(Quantity::of(change.difference.after));
    if sizes.is_some_and(|(old, new)| new < old) {
        let fix = way_out("PersistentVolumeClaim", "");
        let may_be_growing = is_bound(change).map_or(allowed, |is_bound| is_bound && (allowed || class.is_none()));
        if may_be_growing {
            let problem = "can go down only to take back an expansion that has not finished, and only to more than the volume has";
            return Ruling::Refused(change.objection(4, problem, fix).doubted(Some(Doubt::Possible)));
        }
        return change.refused(4, "can grow, but never shrink below the volume's size", fix);
    }
    if is_bound(change) == Some(false) {
        let fix = "Wait until it is bound, or recreate it with `-replace`: it holds no data yet.";
        return change.refused(4, "cannot change while the claim is not bound to a volume", fix);
    }
    let fix = "Set `allowVolumeExpansion: true` on its StorageClass first, if the driver can expand volumes.";
    match class.map(|class| forbids(class.after())) {
        _ if class_name.is_null() || class_name.as_str() == Some("") => {
            change.refused(4, "cannot grow in a claim without a StorageClass", way_out("PersistentVolumeClaim", ""))
        }
        Some(true) if allowed => {
            let problem = "cannot grow once this plan has turned off expansion in its StorageClass";
            Ruling::Refused(change.objection(4, problem, fix).doubted(Some(Doubt::Possible)))
        }
        Some(true) => change.refused(4, "cannot grow, because its StorageClass does not allow expansion", fix),
        Some(false) if is_bound(change).is_some() => Ruling::Allowed,
        _ => {
            let problem = "can grow only if the claim is bound and its StorageClass allows expansion";
            Ruling::Refused(change.objection(4, problem, fix).doubted(Some(Doubt::Remote)))
        }
    }
}
