//! Tests objects that fail because of other objects: node ports, quotas and LimitRanges.

use serde_json::json;

use super::effect;
use crate::report::Effect;
use crate::report::Severity::{Danger, Warning};
use crate::tests::support::{TestPlan, object, service};

const RULE: &str = "invalid-object";

fn exposed(name: &str, port: u32) -> String {
    service(name, &format!("nodePort: {port}")).replace("spec: {", "spec: {type: NodePort, ")
}

fn claim(name: &str, size: &str) -> String {
    let spec = format!(
        "spec: {{accessModes: [ReadWriteOnce], storageClassName: fast, resources: {{requests: {{storage: {size}}}}}}}"
    );
    object("v1/PersistentVolumeClaim", name, &spec)
}

fn quota(hard: &str) -> String {
    object("v1/ResourceQuota", "cap", &format!("spec: {{hard: {{{hard}}}}}"))
}

#[test]
fn a_node_port_is_certainly_taken_only_by_a_service_that_keeps_it() {
    let (old, new) = (exposed("old", 30_080), exposed("new", 30_080));
    TestPlan::new().keep(&old).create(&new).fires(RULE, Danger, "which Service `shop/old` already has");
    TestPlan::new().delete(&old).create(&new).fires(RULE, Warning, "releases in this same apply");
    TestPlan::new().keep(&old).create(&exposed("new", 30_081)).quiet(RULE);
    let renamed = TestPlan::new().replace(&old, &new);
    renamed.quiet(RULE);
    renamed.with("change/actions", json!(["create", "delete"])).fires(RULE, Danger, "the old object still has");
    let both = TestPlan::new().create(&old).create(&new);
    assert_eq!(both.findings(RULE).iter().map(|it| it.severity).collect::<Vec<_>>(), [Danger; 2]);
    assert_eq!(effect(&both), Effect::Create);
}

#[test]
fn a_cluster_has_one_default_priority_class() {
    let class = |name, is_default| {
        object("scheduling.k8s.io/v1/PriorityClass", name, &format!("value: 1, globalDefault: {is_default}"))
    };
    TestPlan::new().keep(&class("a", true)).create(&class("b", true)).fires(RULE, Danger, "`globalDefault`");
    TestPlan::new().keep(&class("a", false)).create(&class("b", false)).quiet(RULE);
}

#[test]
fn a_quota_counts_what_stays_and_what_is_added() {
    let added = |hard| TestPlan::new().keep(&quota(hard)).keep(&claim("a", "3Gi")).create(&claim("b", "3Gi"));
    added("requests.storage: 5Gi").fires(RULE, Danger, "need `6Gi` of `requests.storage`");
    added("fast.storageclass.storage.k8s.io/persistentvolumeclaims: 1").fires(RULE, Danger, "will fail");
    added("requests.storage: 6Gi, slow.storageclass.storage.k8s.io/requests.storage: 1Gi, count/secrets: 0")
        .quiet(RULE);
    let swapped =
        TestPlan::new().keep(&quota("requests.storage: 5Gi")).delete(&claim("a", "3Gi")).create(&claim("b", "3Gi"));
    swapped.quiet(RULE);
    TestPlan::new().keep(&quota("services.nodeports: 0")).create(&exposed("a", 30_080)).fires(
        RULE,
        Danger,
        "will fail",
    );
    TestPlan::new().keep(&quota("configmaps: 1")).create(&object("v1/ConfigMap", "a", "")).fires(RULE, Danger, "`2`");
}

#[test]
fn a_quota_that_the_same_plan_changes_may_be_applied_later() {
    let [low, high] = ["requests.storage: 1Gi", "requests.storage: 9Gi"].map(quota);
    let added = TestPlan::new().create(&claim("a", "3Gi"));
    added.clone().create(&low).fires(RULE, Warning, "may fail");
    added.clone().update(&high, &low).fires(RULE, Warning, "may fail");
    added.update(&low, &high).quiet(RULE);
}

#[test]
fn a_limit_range_bounds_claims_and_refuses_a_bare_pod() {
    let range = |limit: &str| {
        TestPlan::new().keep(&object("v1/LimitRange", "bounds", &format!("spec: {{limits: [{{{limit}}}]}}")))
    };
    let of_claims = range("type: PersistentVolumeClaim, max: {storage: 2Gi}");
    of_claims.clone().create(&claim("a", "3Gi")).fires(RULE, Danger, "above the maximum of `2Gi`");
    of_claims.create(&claim("a", "2Gi")).quiet(RULE);
    let pod = object("v1/Pod", "a", "spec: {containers: [{name: a, image: a, resources: {limits: {cpu: 2}}}]}");
    assert_eq!(effect(&range("type: Container, max: {cpu: 1}").create(&pod)), Effect::Fails);
}

#[test]
fn a_bare_pod_fails_on_a_quota_only_if_it_fails_in_every_order() {
    let [a, b] = ["a", "b"].map(|name| object("v1/Pod", name, "spec: {containers: [{name: a, image: a}]}"));
    let capped = TestPlan::new().keep(&quota("pods: 1"));
    assert_eq!(effect(&capped.clone().keep(&a).create(&b)), Effect::Fails);
    assert_eq!(effect(&capped.create(&a).create(&b)), Effect::Create);
}
