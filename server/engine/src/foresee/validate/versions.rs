//! API versions that Kubernetes no longer serves.

use crate::foresee::{Doubt, Objection, Sort};
use crate::path::Path;
use crate::report::code;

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
