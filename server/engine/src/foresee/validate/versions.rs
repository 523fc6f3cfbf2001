//! API versions that Kubernetes no longer serves, and fields that it does not keep yet.

use std::sync::LazyLock;

use super::at::At;
use super::check::Check;
use crate::foresee::{Doubt, KNOWN_VERSION, Objection, Sort};
use crate::path::Path;
use crate::report::{Route, code};
use crate::schema::{self, Field};
use crate::table::rows;

/// Sorted by version.
static DROPPED: LazyLock<Vec<Dropped>> = LazyLock::new(|| {
    let row = |[version, id, name, cause]: [&str; 4]| {
        Some(Dropped {
            version: version.parse().ok()?,
            field: schema::type_by_id(id)?.field(name)?,
            is_absent: cause == "absent",
        })
    };
    rows(include_str!("../../../tables/dropped.tsv")).filter_map(row).collect()
});

pub struct Dropped {
    version: u32,
    field: &'static Field,
    /// The version lacks it, as against having its feature gate off.
    is_absent: bool,
}

/// The row that says that the cluster's version does not keep the field, or else that a later one does not.
pub fn dropped(check: &Check, field: &'static Field) -> Option<&'static Dropped> {
    let version = check.stated_version.unwrap_or(KNOWN_VERSION);
    DROPPED[DROPPED.partition_point(|it| it.version < version)..].iter().find(|it| std::ptr::eq(it.field, field))
}

/// Notes a field that the cluster's version does not keep, and says whether it is one.
pub fn is_dropped(check: &mut Check, at: &At, field: &'static Field) -> bool {
    let Some(&Dropped { is_absent, .. }) = dropped(check, field) else { return false };
    let last = DROPPED.iter().rfind(|it| std::ptr::eq(it.field, field));
    let fix = match last.map(|it| it.version + 1).filter(|first| *first <= KNOWN_VERSION) {
        Some(first) => format!("Leave it out until the cluster runs 1.{first} or later."),
        None => "Leave it out, unless the cluster is newer or has its feature gate on.".into(),
    };
    note_dropped(check, at, is_absent, &fix);
    true
}

pub fn note_dropped(check: &mut Check, at: &At, is_absent: bool, fix: &str) {
    let cause = if is_absent { "is not a field" } else { "is behind a feature gate that is off by default" };
    let sort = match check.route {
        Route::Manifest => Sort::Inconsistent,
        _ => Sort::UnknownField { is_refused: is_absent && check.is_server_side },
    };
    let doubt = (!is_absent).then_some(Doubt::Possible);
    let problem = format!("{cause} in Kubernetes 1.{}", check.stated_version.unwrap_or(KNOWN_VERSION));
    check.found.push(Objection::new(sort, at.path(), problem, fix).doubted(doubt));
    check.dropped.push(at.path());
}

/// What relates a dropped field to those beside it is checked only if the server keeps the field.
pub fn doubt_neighbours(check: &mut Check) {
    for dropped in &check.dropped {
        let is_near =
            |it: &&mut Objection| it.sort == Sort::Invalid && it.path.0.starts_with(&dropped.0[..dropped.0.len() - 1]);
        let near = check.found.iter_mut().filter(is_near).filter(|it| it.path.0.len() <= dropped.0.len());
        near.for_each(|objection| objection.doubt = objection.doubt.or(Some(Doubt::Possible)));
    }
}

/// Older versions take such a StatefulSet, and then fail to create its pods.
pub fn in_stateful_set(objection: &mut Objection) {
    let is_within = |dotted| objection.path.is_within(dotted);
    let was_always_checked =
        is_within("spec.template.spec.restartPolicy") || is_within("spec.template.spec.activeDeadlineSeconds");
    if is_within("spec.serviceName") {
        objection.since = Some(33);
    } else if is_within("spec.volumeClaimTemplates") || is_within("spec.template.spec") && !was_always_checked {
        objection.since = Some(34);
    }
}

/// The version, its kind unless that is all of them, the minor version that removed it, and what took its place.
const REMOVED: [(&str, &str, u32, &str); 17] = [
    ("admissionregistration.k8s.io/v1beta1", "MutatingWebhookConfiguration", 22, "admissionregistration.k8s.io/v1"),
    ("admissionregistration.k8s.io/v1beta1", "ValidatingWebhookConfiguration", 22, "admissionregistration.k8s.io/v1"),
    ("apiextensions.k8s.io/v1beta1", "", 22, "apiextensions.k8s.io/v1"),
    ("apps/v1beta1", "", 16, "apps/v1"),
    ("apps/v1beta2", "", 16, "apps/v1"),
    ("autoscaling/v2beta1", "", 25, "autoscaling/v2"),
    ("autoscaling/v2beta2", "", 26, "autoscaling/v2"),
    ("batch/v1beta1", "", 25, "batch/v1"),
    ("discovery.k8s.io/v1beta1", "", 25, "discovery.k8s.io/v1"),
    ("extensions/v1beta1", "Deployment", 16, "apps/v1"),
    ("extensions/v1beta1", "Ingress", 22, "networking.k8s.io/v1"),
    ("networking.k8s.io/v1beta1", "Ingress", 22, "networking.k8s.io/v1"),
    ("policy/v1beta1", "PodDisruptionBudget", 25, "policy/v1"),
    ("rbac.authorization.k8s.io/v1beta1", "", 22, "rbac.authorization.k8s.io/v1"),
    ("scheduling.k8s.io/v1beta1", "PriorityClass", 22, "scheduling.k8s.io/v1"),
    ("storage.k8s.io/v1beta1", "CSIDriver", 22, "storage.k8s.io/v1"),
    ("storage.k8s.io/v1beta1", "StorageClass", 22, "storage.k8s.io/v1"),
];

/// Whoever writes one of these may well run a cluster that has it, so it is certain only for a stated version.
pub fn removed(api_version: &str, kind: &str, is_version_stated: bool) -> Option<Objection> {
    let (.., since, successor) =
        REMOVED.iter().find(|(version, of, ..)| *version == api_version && (of.is_empty() || *of == kind))?;
    let problem = format!("is {}, which is no longer served", code(api_version));
    let fix = format!("Use {}, or the typed resource for that version.", code(successor));
    let objection = Objection::new(Sort::Invalid, Path::dotted("apiVersion"), problem, fix);
    Some(Objection { since: Some(*since), ..objection }.doubted((!is_version_stated).then_some(Doubt::Possible)))
}
