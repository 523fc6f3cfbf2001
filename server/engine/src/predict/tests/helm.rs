//! Tests predictions for Helm releases: forced upgrades, failed revisions and reused values.

use serde_json::{Value as Json, json};

use super::effect;
use crate::report::Effect;
use crate::report::Severity::{Danger, Note, Warning};
use crate::tests::support::{TestPlan, deployment, object, rendered};

const JOB: &str = "spec: {template: {spec: {restartPolicy: Never, containers: [{name: a, image: 'a:1'}]}}}";

fn side(objects: &[&str], more: Json) -> Json {
    let mut side = rendered(objects);
    more.as_object().into_iter().flatten().for_each(|(key, value)| side[key] = value.clone());
    side
}

#[test]
fn a_forced_upgrade_sends_unchanged_objects_too() {
    let forced = |object: &str, wait: bool| {
        let side = side(&[object], json!({"force_update": true, "wait": wait}));
        TestPlan::new().helm(side.clone(), side)
    };
    let claim = object(
        "v1/PersistentVolumeClaim",
        "a",
        "spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}",
    );
    forced(&claim, true).fires("immutable-field", Danger, "`force_update = true`");
    forced(&claim, false).fires("immutable-field", Warning, "once the claim is bound");
    forced(&object("batch/v1/Job", "a", JOB), false).fires("immutable-selector", Danger, "`force_update = true`");
    assert_eq!(forced(&deployment("web", "", ""), true).review().changes.len(), 1);
    let unseen = TestPlan::new().helm(json!({}), json!({"force_update": true}));
    assert!(unseen.review().changes[0].notes.concat().contains("`force_update = true`"));
}

#[test]
fn a_job_that_expires_may_be_gone_and_is_not_replaced_with_its_release() {
    let bumped = |spec: &str| {
        let job = object("batch/v1/Job", "a", spec);
        TestPlan::new().helm(rendered(&[&job]), rendered(&[&job.replace("a:1", "a:2")]))
    };
    assert!(bumped(JOB).fires("immutable-field", Danger, "will fail").remedy.contains("`kubectl delete`"));
    bumped(&JOB.replacen("spec: {", "spec: {ttlSecondsAfterFinished: 60, ", 1)).fires(
        "immutable-field",
        Warning,
        "may fail",
    );
}

#[test]
fn the_manifest_of_a_failed_revision_is_not_taken_for_the_live_object() {
    let failed = json!({"status": "failed", "values": ["app: web"], "metadata": [{"values": r#"{"app":"shop"}"#}]});
    let after = |old: &str, new: &str, values: &str| {
        TestPlan::new().helm(side(&[old], failed.clone()), side(&[new], json!({"values": [values]})))
    };
    let web = deployment("web", "", "");
    let relabelled = web.replace("app: web", "app: shop");
    assert_eq!(effect(&after(&relabelled, &web, "app: web")), Effect::None);
    after(&relabelled, &web, "{app: web, tag: b}").fires("immutable-selector", Note, "a Helm revision that failed");
    let tracked = web.replace("app: web", "app: web, track: canary");
    after(&relabelled, &tracked, "{app: web, track: canary}").fires("immutable-selector", Warning, "may fail");
    after(&relabelled, &web, "{app: shop, tag: b}").fires("immutable-selector", Warning, "may fail");
    let invalid = web.replace("replicas: 2", "replicas: -1");
    after(&invalid, &invalid, "{app: shop, tag: b}").fires("invalid-object", Danger, "`spec.replicas`");
    let tainted = after(&invalid, &invalid, "app: web").with("change/actions", json!(["delete", "create"]));
    tainted.fires("invalid-object", Danger, "creating it again will fail");
}

#[test]
fn provider_3_cannot_upgrade_a_failed_release_without_a_change() {
    let retried = |metadata| TestPlan::new().helm(json!({"status": "failed"}), json!({"metadata": metadata}));
    retried(json!({"revision": 2})).fires("provider-inconsistency", Danger, "`metadata.revision`");
    retried(json!([{"revision": 2}])).quiet("provider-inconsistency");
}

#[test]
fn a_removed_value_stays_where_helm_reuses_the_old_ones() {
    let upgrade = |after| TestPlan::new().helm(json!({"values": ["{a: 1, b: {c: 2, d: 3}}"]}), after);
    let reused = |values: &str| json!({"reuse_values": true, "values": [values]});
    upgrade(reused("{a: 1, b: {c: 2}}")).fires("change-ignored", Warning, "`values.b.d`");
    upgrade(reused("{a: 1, b: {c: 2, d: null}}")).quiet("change-ignored");
    upgrade(reused("a: 1")).with("change/after/reset_values", json!(true)).quiet("change-ignored");
    upgrade(json!({"values": ["a: 1"]})).quiet("change-ignored");
    assert_eq!(upgrade(json!({})).findings("change-ignored").len(), 2);
}

#[test]
fn what_helm_cannot_parse_fails_without_being_quoted() {
    let secret =
        TestPlan::new().helm(json!({}), json!({"set_sensitive": [{"name": "password", "value": "q8Zr1x,Lm4Vb7"}]}));
    secret.fires("invalid-object", Danger, "`set_sensitive[password]` has a comma");
    assert!(!["q8Zr1x", "Lm4Vb7"].iter().any(|part| secret.outputs().contains(part)));
    TestPlan::new().helm(json!({}), json!({"values": ["values.yaml"]})).fires(
        "invalid-object",
        Danger,
        "not a YAML map",
    );
    let obstructed =
        TestPlan::new().helm(json!({}), json!({"values": ["a: 1", null], "set": [{"name": "a.b", "value": "2"}]}));
    obstructed.fires("invalid-object", Danger, "leads through");
    obstructed.with("change/after_unknown", json!({"values": [false, true]})).fires(
        "invalid-object",
        Warning,
        "may fail",
    );
}

#[test]
fn a_hashed_secret_in_a_field_name_raises_no_finding() {
    let redacted = deployment("web", "", "").replace("image:", "'(sensitive value 0a1b2c3d4e5f6a7b)':");
    TestPlan::new().helm(rendered(&[]), rendered(&[&redacted])).quiet("invalid-object");
}

#[test]
fn a_claim_that_a_failed_upgrade_expanded_cannot_shrink_back() {
    let [small, large] = ["1Gi", "2Gi"].map(|size| {
        let spec =
            format!("accessModes: [ReadWriteOnce], storageClassName: a, resources: {{requests: {{storage: {size}}}}}");
        object("v1/PersistentVolumeClaim", "a", &format!("spec: {{{spec}}}"))
    });
    let failed = json!({"status": "failed", "values": ["size: 1Gi"], "metadata": [{"values": r#"{"size":"2Gi"}"#}]});
    let undone = TestPlan::new().helm(side(&[&large], failed), side(&[&small], json!({"values": ["size: 1Gi"]})));
    undone.fires("immutable-field", Warning, "never shrink");
}

#[test]
fn helms_own_annotations_count_against_the_limit() {
    let annotated = |bytes: usize| {
        let name = format!("a, annotations: {{k: {}}}", "x".repeat(bytes));
        TestPlan::new().helm(rendered(&[]), rendered(&[&object("v1/ConfigMap", &name, "")]))
    };
    annotated(256 * 1024 - 62).fires("invalid-object", Danger, "once Helm has added");
    annotated(256 * 1024 - 63).quiet("invalid-object");
}

#[test]
fn a_claim_takes_an_attributes_class_only_if_it_is_bound() {
    let claim = |more: &str| {
        let spec = format!("spec: {{accessModes: [ReadWriteOnce], resources: {{requests: {{storage: 1Gi}}}}, {more}}}");
        rendered(&[&object("v1/PersistentVolumeClaim", "a", &spec)])
    };
    TestPlan::new().helm(claim(""), claim("volumeAttributesClassName: fast")).fires(
        "immutable-field",
        Note,
        "is bound",
    );
}
