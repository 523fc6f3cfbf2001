//! A chart learns the cluster's version and APIs from the configuration and from the plan.

use kubeplan_engine::report::Severity::{Danger, Warning};

use crate::support::*;

const NEEDS_VAULT: &str =
    r#"a: b{{ if not (.Capabilities.APIVersions.Has "example.com/v1") }}{{ fail "Install the operator" }}{{ end }}"#;

fn asking_for(apis: &[&str]) -> Chart {
    let answers: Vec<String> =
        apis.iter().map(|api| format!("{{{{ $.Capabilities.APIVersions.Has {api:?} }}}}")).collect();
    Chart::with_settings(&format!("has: '{}'", answers.join(" ")))
}

fn install() -> Plan {
    Plan::install(json!({}))
}

fn vault_crd() -> serde_json::Value {
    json!({
        "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
        "metadata": {"name": "vaults.example.com"},
        "spec": {
            "group": "example.com", "names": {"kind": "Vault", "plural": "vaults"}, "scope": "Namespaced",
            "versions": [{"name": "v1", "served": true, "storage": true}],
        },
    })
}

#[test]
fn the_built_in_apis_are_those_of_the_stated_version() {
    let chart = asking_for(&["apps/v1/Deployment", "policy/v1", "policy/v1beta1"]);
    Job::of(chart.clone()).review_with_each_helm(install()).has_settings(&["has: true true false"]);
    Job::of(chart).configured("kubernetes_version: '1.24'").review(install()).has_settings(&["has: true true true"]);
}

#[test]
fn a_chart_sees_the_stated_version() {
    let job = Job::of(Chart::with_settings("minor: '{{ .Capabilities.KubeVersion.Minor }}'"));
    job.configured("kubernetes_version: '1.29'").review_with_each_helm(install()).has_settings(&["minor: 29"]);
}

#[test]
fn other_apis_come_from_the_configuration_the_plan_or_the_charts_crds() {
    let chart = asking_for(&["example.com/v1", "example.com/v1/Vault", "example.com/v2"]);
    let served = &["has: true true false"];
    Job::of(chart.clone()).review(install()).has_settings(&["has: false false false"]);
    Job::of(chart.clone()).configured("api_versions: [example.com/v1/Vault]").review(install()).has_settings(served);
    Job::of(chart.clone()).review(install().and("create", vault_crd())).has_settings(served);
    Job::of(chart.file("crds/vault.yaml", &vault_crd().to_string())).review(install()).has_settings(served);
}

#[test]
fn a_chart_that_only_misses_an_api_may_fail() {
    let review = Job::of(Chart::with_settings(NEEDS_VAULT)).review(install());
    review.finds("render-failure", Warning, "may fail").has_effects(&["create settings"]);
}

#[test]
fn an_api_that_the_deployed_chart_needs_is_there() {
    let chart = Chart::with_settings(NEEDS_VAULT);
    Job::of_versions(chart.clone(), chart).review(Plan::new_version()).is_quiet();
}

#[test]
fn kube_version_is_a_certain_failure_only_against_a_stated_version() {
    let job = |range: &str| Job::of(Chart::with_settings("a: b").metadata(&format!("kubeVersion: '{range}'")));
    let stated = |range| job(range).configured("kubernetes_version: '1.30'").review(install());
    job("<1.31.0").review(install()).finds("render-failure", Warning, "may fail");
    stated(">=1.31.0-0").finds("render-failure", Danger, "will fail");
    stated("<1.31.0").is_quiet();
    // The configuration does not state the patch version.
    stated(">=1.30.2").finds("render-failure", Warning, "may fail");
}

#[test]
fn kube_version_counts_even_if_the_deployed_chart_needs_an_unstated_api() {
    let chart = Chart::with_settings(NEEDS_VAULT);
    let job = Job::of_versions(chart.clone(), chart.metadata("kubeVersion: '>=1.31.0'"));
    job.configured("kubernetes_version: '1.30'").review(Plan::new_version()).finds(
        "render-failure",
        Danger,
        "kubeVersion",
    );
}

#[test]
fn the_list_of_apis_may_be_in_a_variable() {
    let data = "{{- $apis := .Capabilities.APIVersions }}\nold: '{{ $apis.Has \"policy/v1beta1\" }}'\nnew: '{{ $apis.Has \"policy/v1\" }}'";
    Job::of(Chart::with_settings(data)).review(Plan::install(json!({}))).has_settings(&["new: true", "old: false"]);
}
