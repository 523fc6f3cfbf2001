//! Changes that the cluster would judge wrongly alone, because the same plan changes what they depend on.

use super::*;

pub fn all() -> Vec<Case> {
    let namespace = || kubectl(&object("v1/Namespace", "$ns", ""));
    let typed_service = |headless: &str| {
        let spec = format!("spec: [{{type: NodePort, port: [{{port: 80, node_port: 30111}}], {headless}}}]");
        typed("kubernetes_service_v1", "web", &spec)
    };
    let typed_claim = |mode: &str| {
        let spec = format!("{{access_modes: [{mode}], resources: [{{requests: {{storage: 1Gi}}}}]}}");
        typed("kubernetes_persistent_volume_claim_v1", "data", &format!("wait_until_bound: false, spec: [{spec}]"))
    };
    let deny = "operations: [CREATE], resources: [services]";
    let limit = |most: &str| kubectl(&object("v1/ConfigMap", "limit", &format!("data: {{most: '{most}'}}")));
    let with_parameter = policy(
        "operations: [CREATE], resources: [deployments]",
        "expression: object.spec.replicas <= int(params.data.most)",
    )
    .replace("spec: {", "spec: {paramKind: {apiVersion: v1, kind: ConfigMap}, ");
    let pause = || {
        (
            "terraform_data",
            "{depends_on: [kubectl_manifest.$ns-0], provisioner: [{local-exec: {command: sleep 3}}]}".to_owned(),
        )
    };
    let waiting = |(resource_type, body): Resource| {
        (resource_type, body.replacen('{', "{depends_on: [kubectl_manifest.$ns-0, terraform_data.$ns-1], ", 1))
    };
    let through_other_alias =
        |(resource_type, body): Resource| (resource_type, body.replacen('{', "{provider: kubectl.other, ", 1));
    let recreated = |replicas, cpu| {
        let web = deployment("web", replicas, &format!("resources: {{requests: {{cpu: {cpu}}}}}"), "");
        web.replace("spec: {replicas", "spec: {strategy: {type: Recreate}, replicas")
    };
    vec![
        without_namespace("new-namespace")
            .create(namespace())
            .create(kubectl(&deployment("web", 1, "", "")))
            .after_first(),
        without_namespace("helm-new-namespace").create(helm(&[&config_map("1")], "create_namespace: true")),
        without_namespace("new-namespace-invalid")
            .create(namespace())
            .create(kubectl(&service("web", 30101)))
            .after_first()
            .says("danger invalid-object…nodePort"),
        case("new-crd")
            .create(kubectl(&crd("Sprocket", "{type: object}")))
            .create(pause())
            .create(waiting(kubectl(&object("example.com/v1/Sprocket", "one", "")))),
        case("new-account")
            .create(kubectl(&object("v1/ServiceAccount", "web", "")))
            .create(kubectl(&deployment("web", 1, "", "serviceAccountName: web")))
            .after_first(),
        case("new-account-under-policy")
            .policy(
                "operations: [CREATE], resources: [pods]",
                "expression: \"object.spec.serviceAccountName != 'default'\"",
            )
            .create(kubectl(&object("v1/ServiceAccount", "web", "")))
            .create(kubectl(&deployment("web", 1, "", "serviceAccountName: web")))
            .after_first(),
        without_namespace("other-alias")
            .create(through_other_alias(namespace()))
            .create(through_other_alias(kubectl(&config_map("1"))))
            .after_first()
            .create(kubectl(&deployment("web", 1, "envFrom: [{configMapRef: {name: conf}}]", "")))
            .after_first(),
        case("more-but-smaller-pods")
            .outside(&quota("requests.cpu: '1'"))
            .update(kubectl(&recreated(2, "500m")), kubectl(&recreated(4, "200m"))),
        case("replaced-port")
            .update(typed_service(""), typed_service("cluster_ip: 10.96.0.99"))
            .says("forced-replacement"),
        case("replaced-at-quota")
            .outside(&quota("persistentvolumeclaims: '2'"))
            .update(typed_claim("ReadWriteOnce"), typed_claim("ReadWriteMany"))
            .says("warning data-loss…not bound")
            .says("forced-replacement"),
        case("port-freed")
            .update(kubectl(&service("old", 30121)), kubectl(&service("old", 30122)))
            .create(kubectl(&service("new", 30121)))
            .after_first()
            .says("network-exposure"),
        case("quota-raised")
            .update(kubectl(&quota("requests.storage: 1Gi")), kubectl(&quota("requests.storage: 9Gi")))
            .create(pause())
            .create(waiting(kubectl(&claim("data", "5Gi", "")))),
        case("quota-together")
            .outside(&quota("requests.storage: 5Gi"))
            .create(kubectl(&claim("one", "3Gi", "")))
            .create(kubectl(&claim("two", "3Gi", "")))
            .says("danger invalid-object…need `6Gi`"),
        case("quota-with-outside")
            .outside(&quota("requests.storage: 5Gi"))
            .outside(&claim("theirs", "2Gi", ""))
            .create(kubectl(&claim("one", "1Gi", "")))
            .create(kubectl(&claim("two", "2Gi", ""))),
        case("policy-loosened")
            .outside(&binding(""))
            .update(kubectl(&policy(deny, "expression: 'false'")), kubectl(&policy(deny, "expression: 'true'")))
            .create(pause())
            .create(waiting(kubectl(&object("v1/Service", "web", "spec: {ports: [{port: 80}]}")))),
        case("parameter-raised")
            .outside(&with_parameter)
            .outside(&binding("paramRef: {name: limit, parameterNotFoundAction: Allow}"))
            .update(limit("1"), limit("5"))
            .create(pause())
            .create(waiting(kubectl(&deployment("web", 3, "", "")))),
    ]
}
