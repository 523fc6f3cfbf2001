//! With `--render`, the cluster gives a release its old objects and its capabilities.

use base64::prelude::{BASE64_STANDARD, Engine};

use super::{APPLY, PLAN};
use crate::job::{Job, assert_has};
use crate::lab::Lab;

const CODE: &str = r#"
variable "chart_version" { default = "1.0.0" }

resource "helm_release" "shop" {
  name    = "shop"
  chart   = "./shop"
  version = var.chart_version
  wait    = false
}
"#;

/// Keeps a password that it drew at its install, and copies a token from a Secret that is not its own.
const TEMPLATE: &str = r#"
{{- $own := lookup "v1" "Secret" "default" "shop" }}
{{- $foreign := lookup "v1" "Secret" "default" "foreign" }}
apiVersion: v1
kind: Secret
metadata: {name: shop}
data:
  password: {{ if $own }}{{ $own.data.password }}{{ else }}{{ randAlpha 20 | b64enc }}{{ end }}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: shop}
data:
  edition: first
  {{- if $foreign }}
  copied: {{ $foreign.data.word | b64dec }}
  {{- end }}
"#;

const CRD: &str = "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.example.com}, \
    spec: {group: example.com, scope: Cluster, names: {kind: Widget, plural: widgets}, \
    versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}}";

#[test]
fn the_old_side_is_what_helm_installed_and_what_the_chart_looked_up_stays_hidden() {
    let mut job = Job::new("");
    let _lab = Lab::start(&mut job);
    let write_chart = |version: &str, template: &str| {
        job.write("shop/Chart.yaml", format!("apiVersion: v2\nname: shop\nversion: {version}\n"));
        job.write("shop/templates/all.yaml", template);
    };
    job.write("main.tf", CODE);
    job.write("crd.yaml", format!("---\n{CRD}"));
    write_chart("1.0.0", TEMPLATE);
    job.run(&format!(
        "kubectl create -f crd.yaml && kubectl create secret generic foreign --from-literal word=marmalade && {APPLY}"
    ))
    .expect(0);
    let password = job.run("kubectl get secret shop -o jsonpath='{.data.password}'").expect(0).output;

    let clear = String::from_utf8(BASE64_STANDARD.decode(&password).unwrap()).unwrap();
    let review = |template: &str| {
        write_chart("1.1.0", template);
        let text = job.run("kubeplan review plan.json --render --cluster-dry-run").expect(0).output;
        let json = job.run("kubeplan review plan.json --render --cluster --format json").expect(0).output;
        for secret in [&password, &clear, "marmalade"] {
            assert!(!text.contains(secret) && !json.contains(secret), "{secret} is in:\n{text}");
        }
        assert!(!text.contains("Secret default/shop") && !text.contains("not confirmed"), "{text}");
        text
    };
    write_chart("1.1.0", TEMPLATE);
    job.run(&format!("export TF_VAR_chart_version=1.1.0 && {PLAN}")).expect(0);
    // No git history has the old chart, so only the cluster knows that the old objects had these two keys.
    let widgets = r#"{{ if .Capabilities.APIVersions.Has "example.com/v1/Widget" }}widgets: served{{ end }}"#;
    let text = review(
        &TEMPLATE.replace("edition: first", widgets).replace(r#"lookup "v1" "Secret" "default" "foreign""#, "dict"),
    );
    assert_has(
        &text,
        &["the plan, 1 Helm chart and the cluster `lab`", "-   edition", "-   copied", "+   widgets: served"],
    );

    write_chart("1.0.0", TEMPLATE);
    job.run("git init -qb main && git add shop && git -c user.name=a -c user.email=a@example.com commit -qm Install")
        .expect(0);
    let text = review(TEMPLATE);
    assert!(text.contains("so the old objects are rendered too") && !text.contains("copied"), "{text}");

    write_chart(
        "1.1.0",
        "{{ if not (.Capabilities.APIVersions.Has \"example.com/v2\") }}{{ fail \"needs v2\" }}{{ end }}",
    );
    assert_has(&job.run("kubeplan review plan.json --render").expect(0).output, &["may fail", "needs v2"]);
    assert_has(&job.run("kubeplan review plan.json --render --cluster").expect(0).output, &["will fail", "needs v2"]);

    write_chart("1.0.0", TEMPLATE);
    job.run("sleep 1 && helm uninstall shop && helm install shop ./shop").expect(0);
    assert_has(
        &job.run("kubeplan review plan.json --cluster").expect(0).output,
        &["another cluster than the plan did"],
    );
}
