//! Decides which updates a PersistentVolumeClaim accepts. It may only grow, and only once it is bound.

use super::conditional::once_set;
use super::{FieldUpdate, UpdateResult, fix_for};
use crate::diff::DiffedChange;
use crate::kube::quantity::Quantity;
use crate::objects::Doubt;
use crate::report::Route;
use crate::value::Value;

pub(super) fn update_result(update: &FieldUpdate) -> UpdateResult {
    let fix = fix_for("PersistentVolumeClaim", "");
    match update.difference.path.fields().collect::<Vec<_>>()[..] {
        ["spec", "resources", "requests", "storage"] => resize(update),
        ["spec", "storageClassName" | "volumeName"] => once_set(update, fix),
        ["spec", "volumeAttributesClassName"] if is_bound(update) == Some(true) => UpdateResult::Allowed,
        ["spec", "volumeAttributesClassName"] if is_bound(update).is_none() => {
            let problem = update.problem(2, "can change only if the claim is bound", "Wait until the claim is bound.");
            UpdateResult::Refused(problem.doubted(Some(Doubt::Remote)))
        }
        ["spec", ..] => update.refused(2, "is immutable", fix),
        _ => UpdateResult::Allowed,
    }
}

/// `None` unless the job or the provider has read the live object.
fn is_bound(update: &FieldUpdate) -> Option<bool> {
    if let Some(live) = &update.change.live {
        return Some(live.at("status.phase").as_str() == Some("Bound"));
    }
    let is_read_back = update.change.old.as_ref().is_some_and(|old| !old.server.is_null());
    (is_read_back || matches!(update.change.route, Route::Typed | Route::Manifest))
        .then(|| !update.live.at("spec.volumeName").is_null())
}

fn resize(update: &FieldUpdate) -> UpdateResult {
    let live = update.change.live.as_deref().unwrap_or(update.live);
    let class_name = match live.at("metadata.annotations").get("volume.beta.kubernetes.io/storage-class") {
        Value::Null => live.at("spec.storageClassName"),
        annotated => annotated,
    };
    let is_its_class = |class: &&&DiffedChange| {
        class.name().cluster == update.change.name().cluster && class.name().name.as_deref() == class_name.as_str()
    };
    let class = update.storage_classes.iter().find(is_its_class).filter(|class| !class.after().is_null());
    let forbids = |class: &Value| matches!(class.at("allowVolumeExpansion").plain(), Value::Null | Value::Bool(false));
    let allowed = class.is_some_and(|class| !forbids(class.before()));

    let sizes = Quantity::of(update.difference.old_value()).zip(Quantity::of(update.difference.new_value()));
    if sizes.is_some_and(|(old, new)| new < old) {
        let fix = fix_for("PersistentVolumeClaim", "");
        let may_be_growing = is_bound(update).map_or(allowed, |is_bound| is_bound && (allowed || class.is_none()));
        if may_be_growing {
            let description = "can be lowered only to cancel an expansion that has not finished, and must stay above \
                the volume's current size";
            return UpdateResult::Refused(update.problem(4, description, fix).doubted(Some(Doubt::Possible)));
        }
        return update.refused(4, "can grow, but never shrink below the volume's size", fix);
    }
    if is_bound(update) == Some(false) {
        let fix = "Wait until the claim is bound, or recreate it with `-replace`. An unbound claim holds no data yet.";
        return update.refused(4, "cannot change while the claim is not bound to a volume", fix);
    }
    let fix =
        "Set `allowVolumeExpansion: true` on the claim's StorageClass first, if the storage driver can expand volumes.";
    match class.map(|class| forbids(class.after())) {
        _ if class_name.is_null() || class_name.as_str() == Some("") => {
            update.refused(4, "cannot grow in a claim without a StorageClass", fix_for("PersistentVolumeClaim", ""))
        }
        Some(true) if allowed => {
            let description = "cannot grow once this plan has turned off expansion in the claim's StorageClass";
            UpdateResult::Refused(update.problem(4, description, fix).doubted(Some(Doubt::Possible)))
        }
        Some(true) => update.refused(4, "cannot grow, because the claim's StorageClass does not allow expansion", fix),
        Some(false) if is_bound(update).is_some() => UpdateResult::Allowed,
        _ => {
            let description = "can grow only if the claim is bound and its StorageClass allows expansion";
            UpdateResult::Refused(update.problem(4, description, fix).doubted(Some(Doubt::Remote)))
        }
    }
}
