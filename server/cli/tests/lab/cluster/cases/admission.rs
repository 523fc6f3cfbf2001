//! Policies, quotas and limits that refuse an object, its delete or its pods.

use super::*;

const WRITES: &str = "operations: [CREATE, UPDATE], resources";

pub fn all() -> Vec<Case> {
    let web = |replicas| deployment("web", replicas, "", "");
    let few = |name| case(name).policy(&format!("{WRITES}: [deployments]"), "expression: object.spec.replicas <= 4");
    let typed_web = |replicas: u8| {
        let template = "{metadata: [{labels: {app: web}}], spec: [{container: [{name: app, image: 'web:1'}]}]}";
        let spec =
            format!("{{replicas: {replicas}, selector: [{{match_labels: {{app: web}}}}], template: [{template}]}}");
        typed("kubernetes_deployment_v1", "web", &format!("wait_for_rollout: false, spec: [{spec}]"))
    };
    let secret = |data: &str| object("v1/Secret", "db", &format!("stringData: {{{data}}}"));
    let class = |name: &str| object("storage.k8s.io/v1/StorageClass", name, "provisioner: example.com/disk");
    let volume = "spec: {capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], storageClassName: $ns, hostPath: {path: /data}}";
    let bound = |size| kubectl(&claim("data", size, "storageClassName: $ns, volumeName: $ns"));
    let restricted = object("v1/Namespace", "$ns, labels: {pod-security.kubernetes.io/enforce: restricted}", "");
    let requests = |cpu: &str| format!("resources: {{requests: {{cpu: {cpu}}}}}");
    let probe = |probe: &str| deployment("web", 1, &format!("livenessProbe: {{{probe}}}"), "");
    let refused = "danger admission-refusal…failed expression: object.spec.replicas <= 4";
    let claims = "volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 8Gi}}}}]";
    let with_claims =
        web(1).replace("Deployment", "StatefulSet").replace("spec: {replicas", &format!("spec: {{{claims}, replicas"));
    vec![
        few("policy-typed").update(typed_web(1), typed_web(6)).says(refused).in_dry_run(),
        few("policy-kubectl").update(kubectl(&web(1)), kubectl(&web(6))).says(refused).in_dry_run(),
        few("policy-helm").update(helm(&[&web(1)], ""), helm(&[&web(6)], "")).says(refused).in_dry_run(),
        few("policy-put").update(helm(&[&web(1)], ""), helm(&[&web(6)], "force_update: true")).says(refused).in_dry_run(),
        few("policy-passes").update(manifest(&web(1)), manifest(&web(3))),
        case("policy-on-helm-label")
            .policy(&format!("{WRITES}: [deployments]"), "expression: \"'app.kubernetes.io/managed-by' in object.metadata.labels\"")
            .create(helm(&[&web(1)], "")),
        case("policy-unknown-value")
            .policy(&format!("{WRITES}: [configmaps]"), "expression: \"!has(object.data) || !('b' in object.data)\"")
            .create(("terraform_data", "{}".into()))
            .create(manifest(&object("v1/ConfigMap", "conf", "data: {b: '${terraform_data.$ns-0.id}'}")))
            .says("danger admission-refusal")
            .in_dry_run(),
        case("delete-refused")
            .policy("operations: [DELETE], resources: [configmaps]", "expression: 'false', message: keep it")
            .delete(typed("kubernetes_config_map_v1", "conf", ""))
            .says("danger admission-refusal: Deleting ConfigMap…keep it")
            .in_dry_run(),
        case("quotes-live-secret")
            .policy("operations: [UPDATE], resources: [secrets]", "expression: \"!('new' in object.data)\", messageExpression: \"'had ' + oldObject.data.a + ' and ' + oldObject.data.user\"")
            .update(kubectl(&secret("own: x1")), kubectl(&secret("own: x1, new: x2")))
            .between(&secret("a: Planted-Live-7Qx2, user: sesame"))
            .says("danger admission-refusal…had ‹hidden› and ‹hidden›")
            .in_dry_run(),
        case("probe-changes").update(helm(&[&probe("httpGet: {port: 80}")], ""), helm(&[&probe("exec: {command: [ls]}")], "")),
        case("over-quota").outside(&quota("requests.storage: 5Gi")).create(manifest(&claim("data", "8Gi", ""))).says("danger admission-refusal…exceeded quota: limits").in_dry_run(),
        case("claim-fixed")
            .outside(&class("$ns"))
            .outside(&object("v1/PersistentVolume", "$ns", volume))
            .update(bound("1Gi"), bound("2Gi"))
            .says("danger immutable-field…does not allow expansion"),
        without_namespace("pods-restricted").outside(&restricted).create(kubectl(&web(1))).says("danger pods-forbidden…restricted"),
        without_namespace("pods-none").outside(&restricted).create(kubectl(&web(0))),
        case("pods-policy")
            .policy(&format!("{WRITES}: [pods]"), "expression: \"object.spec.containers.all(c, c.image.startsWith('ours/'))\"")
            .create(kubectl(&web(1)))
            .says("danger pods-forbidden…refuses such a pod in a dry run")
            .in_dry_run(),
        case("pods-need-owner").policy(&format!("{WRITES}: [pods]"), "expression: has(object.metadata.ownerReferences)").create(kubectl(&web(1))),
        case("pods-lack-requests").outside(&quota("requests.cpu: '2'")).create(kubectl(&web(1))).says("danger pods-forbidden…sets no `requests.cpu`"),
        case("pods-lose-defaults")
            .outside(&quota("requests.cpu: '2'"))
            .outside(&web(1))
            .delete(kubectl(&object("v1/LimitRange", "defaults", "spec: {limits: [{type: Container, defaultRequest: {cpu: 100m}}]}")))
            .says("danger pods-forbidden…sets no `requests.cpu`"),
        case("claim-template-over-quota")
            .outside(&quota("requests.storage: 5Gi"))
            .create(kubectl(&with_claims))
            .says("danger pods-forbidden…refuses a pod's claim")
            .in_dry_run(),
        case("no-room-for-revision")
            .outside(&quota("secrets: '0'"))
            .create(helm(&[&config_map("1")], ""))
            .says("warning admission-refusal…may fail…stores the new revision"),
        case("pods-over-quota")
            .outside(&quota("requests.cpu: '2'"))
            .outside(&deployment("other", 1, &requests("1200m"), ""))
            .create(kubectl(&deployment("web", 2, &requests("500m"), "")))
            .says("danger pods-forbidden…need `2.2`"),
    ]
}
