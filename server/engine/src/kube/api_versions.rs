//! Which built-in API versions each version of Kubernetes serves by default.

use super::schema;

/// Each row has an API version, its removed kinds (empty for all), and the minor version that removed them.
pub const REMOVED: [(&str, &[&str], u32); 24] = [
    ("admissionregistration.k8s.io/v1beta1", &["MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"], 22),
    ("apiextensions.k8s.io/v1beta1", &[], 22),
    ("apiregistration.k8s.io/v1beta1", &[], 22),
    ("apps/v1beta1", &[], 16),
    ("apps/v1beta2", &[], 16),
    ("autoscaling/v2beta1", &[], 25),
    ("autoscaling/v2beta2", &[], 26),
    ("batch/v1beta1", &[], 25),
    ("certificates.k8s.io/v1beta1", &["CertificateSigningRequest"], 22),
    ("coordination.k8s.io/v1beta1", &["Lease"], 22),
    ("discovery.k8s.io/v1beta1", &[], 25),
    ("events.k8s.io/v1beta1", &[], 25),
    ("extensions/v1beta1", &["Ingress"], 22),
    ("extensions/v1beta1", &[], 16),
    ("flowcontrol.apiserver.k8s.io/v1beta1", &[], 26),
    ("flowcontrol.apiserver.k8s.io/v1beta2", &[], 29),
    ("flowcontrol.apiserver.k8s.io/v1beta3", &[], 32),
    ("networking.k8s.io/v1beta1", &["Ingress", "IngressClass"], 22),
    ("node.k8s.io/v1beta1", &[], 25),
    ("policy/v1beta1", &[], 25),
    ("rbac.authorization.k8s.io/v1beta1", &[], 22),
    ("scheduling.k8s.io/v1beta1", &["PriorityClass"], 22),
    ("storage.k8s.io/v1beta1", &["CSIDriver", "CSINode", "StorageClass", "VolumeAttachment"], 22),
    ("storage.k8s.io/v1beta1", &["CSIStorageCapacity"], 27),
];

/// Each row has an API version, one of its kinds (empty for all), and the minor version that added it.
const ADDED: [(&str, &str, u32); 11] = [
    ("admissionregistration.k8s.io/v1", "ValidatingAdmissionPolicy", 30),
    ("admissionregistration.k8s.io/v1", "ValidatingAdmissionPolicyBinding", 30),
    ("autoscaling/v2", "", 23),
    ("batch/v1", "CronJob", 21),
    ("discovery.k8s.io/v1", "", 21),
    ("flowcontrol.apiserver.k8s.io/v1", "", 29),
    ("networking.k8s.io/v1", "IPAddress", 33),
    ("networking.k8s.io/v1", "ServiceCIDR", 33),
    ("policy/v1", "", 21),
    ("resource.k8s.io/v1", "", 34),
    ("storage.k8s.io/v1", "VolumeAttributesClass", 34),
];

/// Each API version with each of its kinds, in Kubernetes 1.`minor`.
pub fn served_in(minor: u32) -> impl Iterator<Item = (&'static str, &'static str)> {
    let is_too_new = move |version: &str, kind: &str| {
        ADDED.iter().any(|(added, only, since)| *added == version && ["", kind].contains(only) && minor < *since)
    };
    let stable = schema::kinds().filter(|(version, _)| !version.contains("alpha") && !version.contains("beta"));
    let not_yet_removed = REMOVED.iter().filter(move |(.., since)| minor < *since).flat_map(|(version, kinds, _)| {
        let group = |version: &'static str| version.split('/').next();
        let of_group = schema::kinds().filter(move |(other, _)| kinds.is_empty() && group(other) == group(version));
        let policy = (*version == "policy/v1beta1").then_some("PodSecurityPolicy");
        kinds.iter().copied().chain(of_group.map(|(_, kind)| kind)).chain(policy).map(|kind| (*version, kind))
    });
    stable.filter(move |(version, kind)| !is_too_new(version, kind)).chain(not_yet_removed)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_version_is_served_from_its_arrival_until_its_removal() {
        let serves = |minor, api| super::served_in(minor).any(|served| served == api);
        let (old, new) =
            (("autoscaling/v2beta2", "HorizontalPodAutoscaler"), ("autoscaling/v2", "HorizontalPodAutoscaler"));
        assert_eq!([22, 23, 25, 26].map(|minor| serves(minor, old)), [true, true, true, false]);
        assert_eq!([22, 23, 25, 26].map(|minor| serves(minor, new)), [false, true, true, true]);
    }
}
