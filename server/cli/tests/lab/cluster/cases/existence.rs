//! Names, namespaces, kinds and ports that are taken or missing.

use super::*;

pub fn all() -> Vec<Case> {
    let typed_config = || typed("kubernetes_config_map_v1", "conf", "data: {a: '2'}");
    let labels = |more: &str| {
        typed("kubernetes_labels", "conf", &format!("api_version: v1, kind: ConfigMap, labels: {{team: b}}, {more}"))
    };
    let labelled = object("v1/ConfigMap", "conf, labels: {team: a}", "");
    let own = "conf, labels: {app.kubernetes.io/managed-by: Helm}, \
        annotations: {meta.helm.sh/release-name: app, meta.helm.sh/release-namespace: $ns}";
    let widget =
        |region: &str| kubectl(&object("example.com/v1/Widget", "one", &format!("spec: {{region: {region}}}")));
    let fixed =
        "{type: object, properties: {region: {type: string, x-kubernetes-validations: [{rule: self == oldSelf}]}}}";
    let at_address = |name, address: &str| {
        object("v1/Service", name, &format!("spec: {{clusterIP: {address}, ports: [{{port: 80}}]}}"))
    };
    vec![
        case("typed-taken")
            .outside(&config_map("1"))
            .create(typed_config())
            .says("danger name-collision…already exists in the cluster"),
        case("manifest-taken")
            .outside(&config_map("1"))
            .create(manifest(&config_map("2")))
            .says("danger name-collision"),
        case("kubectl-adopts").outside(&config_map("1")).create(kubectl(&config_map("2"))),
        case("kubectl-patches")
            .outside(&deployment("web", 1, "", ""))
            .create(kubectl(&object("apps/v1/Deployment", "web", "spec: {replicas: 3}")))
            .in_dry_run(),
        case("kubectl-lacks-parts")
            .create(kubectl(&object("apps/v1/Deployment", "web", "spec: {replicas: 3}")))
            .says("danger invalid-object")
            .in_dry_run(),
        case("adopted-selector")
            .outside(&deployment("web", 1, "", "").replace("app: web", "app: old"))
            .create(kubectl(&deployment("web", 1, "", "")))
            .says("danger immutable-selector…field is immutable")
            .in_dry_run(),
        case("helm-taken")
            .outside(&config_map("1"))
            .create(helm(&[&config_map("2")], ""))
            .says("danger name-collision…Helm adopts an object only"),
        case("helm-takes-over").outside(&config_map("1")).create(helm(&[&config_map("2")], "take_ownership: true")),
        case("helm-owns-it").outside(&object("v1/ConfigMap", own, "")).create(helm(&[&config_map("2")], "")),
        case("release-taken")
            .create(helm(&[&config_map("2")], ""))
            .says("danger name-collision…a release of this name"),
        without_namespace("no-namespace").create(typed_config()).says("danger admission-refusal…no such namespace"),
        without_namespace("helm-no-namespace")
            .create(helm(&[&config_map("1")], ""))
            .says("danger admission-refusal: Helm release"),
        case("no-kind")
            .create(kubectl(&object("example.com/v1/Gadget", "one", "")))
            .says("danger invalid-object…no kind `Gadget`"),
        case("foreign-crd")
            .outside(&crd("Widget", fixed))
            .update(widget("eu"), widget("us"))
            .says("danger immutable-field"),
        case("port-taken")
            .outside(&service("other", 30101))
            .create(kubectl(&service("web", 30101)))
            .says("danger invalid-object…Service `port-taken/other` already has"),
        case("port-out-of-range")
            .create(kubectl(&service("web", 8080)))
            .says("danger invalid-object…outside the default range"),
        case("address-taken")
            .outside(&at_address("other", "10.96.0.77"))
            .create(kubectl(&at_address("web", "10.96.0.77")))
            .says("danger invalid-object…Service `address-taken/other` already has"),
        case("address-out-of-range")
            .create(kubectl(&at_address("web", "192.0.2.7")))
            .says("danger invalid-object…clusterIP")
            .in_dry_run(),
        case("field-taken")
            .update(server_side(&config_map("1")), server_side(&config_map("2")))
            .between(&config_map("7"))
            .says("danger field-conflict…`someone` owns it"),
        case("field-shared")
            .update(server_side(&config_map("1")), server_side(&config_map("7")))
            .between(&config_map("7")),
        case("label-taken").outside(&labelled).create(labels("")).says("danger field-conflict"),
        case("label-forced").outside(&labelled).create(labels("force: true")),
        case("nothing-to-label").create(labels("")).says("danger invalid-object…does not exist in the cluster"),
    ]
}
