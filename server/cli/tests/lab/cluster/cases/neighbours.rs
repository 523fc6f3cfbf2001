//! The rules that relate objects, where one of the objects belongs to another stack.

use super::*;

pub fn all() -> Vec<Case> {
    let secret = object("v1/Secret", "db", "stringData: {password: Planted-Live-7Qx2}");
    let own_secret = object("v1/Secret", "db", "stringData: {token: x1}");
    let reads_secret = "envFrom: [{secretRef: {name: db}}], env: [{name: API_PASSWORD, value: Planted-Env-9Zk4}]";
    let reader = |container: &str| deployment("web", 1, container, "");
    let reads_key =
        |key: &str| reader(&format!("env: [{{name: P, valueFrom: {{secretKeyRef: {{name: db, key: {key}}}}}}}]"));
    let scaler = "spec: {maxReplicas: 20, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}";
    let selects_web = object("v1/Service", "web", "spec: {selector: {app: web}, ports: [{port: 80}]}");
    let newer = |object: String| object.replace("web:1", "web:1.1");
    let tracked =
        object("v1/ConfigMap", "conf, annotations: {argocd.argoproj.io/tracking-id: 'shop:/ConfigMap:$ns/conf'}", "");
    let ingress = |annotations: &str| {
        let spec =
            "spec: {tls: [{secretName: certificate}], defaultBackend: {service: {name: web, port: {number: 80}}}}";
        kubectl(&object("networking.k8s.io/v1/Ingress", &format!("web, annotations: {{{annotations}}}"), spec))
    };
    vec![
        case("secret-in-use")
            .outside(&reader(reads_secret))
            .delete(kubectl(&own_secret))
            .says("danger dangling-reference: Deployment `secret-in-use/web` reads Secret"),
        case("secret-unused").outside(&reader("")).delete(kubectl(&own_secret)),
        case("secret-missing")
            .create(kubectl(&reader("envFrom: [{secretRef: {name: db}}]")))
            .says("danger dangling-reference…neither this plan nor the cluster"),
        case("secret-optional").create(kubectl(&reader("envFrom: [{secretRef: {name: db, optional: true}}]"))),
        case("secret-there").outside(&secret).create(kubectl(&reads_key("password"))),
        case("key-missing")
            .outside(&secret)
            .create(kubectl(&reads_key("pasword")))
            .says("dangling-reference…`pasword`"),
        case("account-missing")
            .create(kubectl(&deployment("web", 1, "", "serviceAccountName: web")))
            .says("danger dangling-reference…ServiceAccount"),
        case("certificate-missing")
            .outside(&selects_web)
            .create(ingress(""))
            .says("warning dangling-reference…certificate"),
        case("certificate-issued")
            .outside(&selects_web)
            .create(ingress("cert-manager.io/issuer: own"))
            .says("network-exposure"),
        case("config-read")
            .outside(&reader("envFrom: [{configMapRef: {name: conf}}]"))
            .update(kubectl(&config_map("1")), kubectl(&config_map("2")))
            .says("stale-config…Deployment `config-read/web`"),
        case("service-left").outside(&selects_web).delete(kubectl(&reader(""))).says("danger service-without-pods"),
        case("scaled-outside")
            .outside(&object("autoscaling/v2/HorizontalPodAutoscaler", "web", scaler))
            .update(helm(&[&deployment("web", 2, "", "")], ""), helm(&[&newer(deployment("web", 2, "", ""))], ""))
            .between(&object("apps/v1/Deployment", "web", "spec: {replicas: 9}"))
            .says("danger hpa-conflict…from `9` to `2`"),
        case("argo-owns-it")
            .update(kubectl(&config_map("1")), kubectl(&config_map("2")))
            .between(&tracked)
            .says("two-owners…Argo CD"),
        without_namespace("namespace-goes")
            .delete(kubectl(&object("v1/Namespace", "$ns", "")))
            .between(&secret)
            .between(&reader(""))
            .says("danger cascading-delete…Deployment `namespace-goes/web` and Secret `namespace-goes/db`"),
        case("crd-goes")
            .delete(kubectl(&crd("Gizmo", "{type: object}")))
            .between(&object("example.com/v1/Gizmo", "theirs", ""))
            .says("danger cascading-delete…Gizmo `crd-goes/theirs`"),
    ]
}
