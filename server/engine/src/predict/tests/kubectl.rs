//! Tests predictions for `kubectl_manifest`: partial YAML, the provider's hashes and the two ways to apply.

use serde_json::json;

use super::effect;
use crate::objects::providers::kubectl::hashes::hash;
use crate::report::Effect;
use crate::report::Severity::{Danger, Warning};
use crate::tests::support::{TestPlan, config_map, definition, deployment, namespace, object};

const RULE: &str = "invalid-object";

#[test]
fn the_last_applied_annotation_is_measured_with_go_escapes() {
    let created = |text: &str| TestPlan::new().create(&config_map("a", text));
    created(&"a".repeat(260_000)).quiet(RULE);
    let finding = created(&"a".repeat(262_144)).fires(RULE, Danger, "copies the whole object");
    assert!(finding.remedy.contains("`server_side_apply = true`"));
    let markup = created(&"<".repeat(50_000));
    markup.fires(RULE, Danger, "294 KiB");
    markup.with("change/after/server_side_apply", json!(true)).quiet(RULE);
}

#[test]
fn a_few_fields_may_be_a_patch_unless_the_namespace_is_new() {
    let patch = TestPlan::new().create(&object("v1/Service", "a", "spec: {type: LoadBalancer}"));
    patch.fires(RULE, Warning, "if the object already exists");
    patch.create(&namespace("")).fires(RULE, Danger, "will fail");
    let class = |fields| object("storage.k8s.io/v1/StorageClass", "a", fields);
    TestPlan::new().update(&class(""), &class("provisioner: a")).fires("immutable-field", Warning, "only a part");
}

#[test]
fn a_whole_object_hash_shows_that_a_refused_change_is_undone() {
    let class = |value| {
        format!("{{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {{name: a}}, value: {value}}}")
    };
    let undone = |live| {
        let whole =
            json!(hash(&format!("apiVersion=scheduling.k8s.io/v1,kind=PriorityClass,metadata.name=a,value={live}")));
        let plan = TestPlan::new().update(&class(2), &class(1));
        effect(
            &plan
                .with("change/before/yaml_incluster", whole.clone())
                .with("change/before/live_manifest_incluster", whole),
        )
    };
    assert_eq!([undone(1), undone(2)], [Effect::None, Effect::Fails]);
}

#[test]
fn a_patch_that_removes_one_of_two_variables_with_the_same_name_removes_both() {
    let [twice, once] = ["{name: A, value: b}, {name: A, value: c}", "{name: A, value: c}"]
        .map(|variables| deployment("web", &format!("env: [{variables}]"), ""));
    let plan = TestPlan::new().update(&twice, &once);
    plan.fires("change-ignored", Danger, "loses `A`");
    plan.with("change/after/server_side_apply", json!(true)).quiet("change-ignored");
}

#[test]
fn a_kind_must_be_served_as_it_is_written() {
    let created = |typed| TestPlan::new().create(&object(typed, "a", ""));
    assert!(created("v1/Deployment").fires(RULE, Danger, "has no Deployment").remedy.contains("apps/v1"));
    created("v1/configmap").fires(RULE, Danger, "which no API serves");
    created("policy/v1beta1/PodSecurityPolicy").fires(RULE, Warning, "no longer served");
    created("serving.knative.dev/v1/Service").quiet(RULE);
    created("example.com/v2/Vault").keep(&definition("")).fires(RULE, Danger, "does not serve");
    let with_v2 = definition("")
        .replace("versions: [", "versions: [{name: v2, served: true, schema: {openAPIV3Schema: {type: object}}}, ");
    created("example.com/v2/Vault").update(&definition(""), &with_v2).quiet(RULE);
}

#[test]
fn a_claim_may_shrink_only_where_an_expansion_can_be_under_way() {
    let [large, small] = ["9Gi", "5Gi"].map(|size| {
        let spec = format!("spec: {{accessModes: [ReadWriteOnce], storageClassName: fast, resources: {{requests: {{storage: {size}}}}}}}");
        object("v1/PersistentVolumeClaim", "a", &spec)
    });
    let shrunk = |expands| {
        let class = object(
            "storage.k8s.io/v1/StorageClass",
            "fast",
            &format!("provisioner: a, allowVolumeExpansion: {expands}"),
        );
        TestPlan::new().keep(&class).update(&large, &small)
    };
    shrunk(true).fires("immutable-field", Warning, "an expansion that has not finished");
    shrunk(false).fires("immutable-field", Danger, "never shrink");
}

#[test]
fn the_first_server_side_apply_does_not_fail_on_what_it_removes() {
    let web = deployment("web", "", "");
    let imageless = TestPlan::new().update(&web, &web.replace("image: 'web:1', ", ""));
    let server_side = imageless.with("change/after/server_side_apply", json!(true));
    server_side.quiet(RULE);
    server_side.fires("change-ignored", Warning, "removes no field");
    server_side.with("change/before/server_side_apply", json!(true)).fires(RULE, Danger, "is required");
}

#[test]
fn a_bound_claim_of_an_unseen_class_may_be_in_the_middle_of_an_expansion() {
    let [large, small] = ["9Gi", "5Gi"].map(|size| {
        let spec = format!(
            "spec: {{volumeName: a, accessModes: [ReadWriteOnce], resources: {{requests: {{storage: {size}}}}}}}"
        );
        object("v1/PersistentVolumeClaim", "a", &spec)
    });
    TestPlan::new().update_manifest(&large, &small).fires("immutable-field", Warning, "may fail");
}
