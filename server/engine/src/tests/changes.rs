//! Tests how Terraform's resources and actions become changes to objects, including moves, imports, outputs and drift.

use serde_json::json;

use super::support::{TestPlan, config_map, deployment, describe, service, yaml};
use crate::report::{Effect, Verdict};

#[test]
fn a_shifted_count_never_compares_two_objects() {
    let [a, b, c] = ["a", "b", "c"].map(|name| deployment(name, "", ""));
    let report = TestPlan::new().replace(&a, &b).replace(&b, &c).delete(&c).review();
    let changes: Vec<_> =
        report.changes.iter().map(|c| (c.name.name.as_deref().unwrap(), c.effect, c.fields.len())).collect();
    assert_eq!(changes, [("a", Effect::Delete, 0), ("b", Effect::Replace, 0), ("c", Effect::Replace, 0)]);
    assert_eq!(report.changes[1].previous_address.as_deref(), Some("kubectl_manifest.r1"));
}

#[test]
fn an_object_keeps_its_id_from_plan_to_plan() {
    let id = |plan: TestPlan| plan.review().changes.last().unwrap().id.clone();
    let created = id(TestPlan::new().create(&config_map("a", "1")));
    assert_eq!(
        created,
        id(TestPlan::new().keep(&service("x", "")).update(&config_map("a", "1"), &config_map("a", "2")))
    );
    assert_ne!(created, id(TestPlan::new().create(&service("settings", ""))));
}

#[test]
fn moves_imports_and_other_special_actions_get_a_note() {
    let settings = config_map("a", "1");
    let kept = || TestPlan::new().keep(&settings);
    let cases = [
        (kept().with("previous_address", json!("kubectl_manifest.old")), Effect::None, "moves from"),
        (kept().with("change/importing", json!({"id": "x"})), Effect::None, "imported"),
        (TestPlan::new().kubectl(&["forget"], Some(&settings), None), Effect::None, "stays in the cluster"),
        (TestPlan::new().delete(&settings).with("deposed", json!("00ab")), Effect::Delete, "unfinished"),
        (TestPlan::new().kubectl(&["transmute"], Some(&settings), Some(&settings)), Effect::Unknown, "`transmute`"),
    ];
    for (plan, effect, words) in cases {
        let change = plan.review().changes.remove(0);
        assert!(change.effect == effect && change.notes.concat().contains(words), "{change:?}");
    }
}

#[test]
fn a_deferred_change_is_never_read_as_none() {
    let change = json!({"actions": ["create"], "after": {"yaml_body": config_map("a", "1")}});
    let resource = json!({"address": "kubectl_manifest.a", "type": "kubectl_manifest", "change": change});
    let report = TestPlan::new()
        .top("deferred_changes", json!([{"reason": "absent_prereq", "resource_change": resource}]))
        .review();
    assert!(report.plan.partial && report.verdict >= Verdict::Warning);
    assert_eq!(report.changes[0].effect, Effect::Unknown);
}

#[test]
fn a_changed_output_is_a_change() {
    let report = TestPlan::new()
        .top("output_changes", json!({"url": {"actions": ["update"], "before": "a", "after": "b"}}))
        .review();
    assert_eq!((report.verdict, describe(&report.outputs[0])), (Verdict::Ok, "url: a -> b".into()));
}

#[test]
fn another_providers_replacement_shows_only_what_the_author_set() {
    let block = json!({"address": "db.main", "type": "db", "expressions": {"engine": {"constant_value": "17"}, "subnet": {"references": ["x.y"]}}});
    let change = json!({
        "actions": ["delete", "create"],
        "before": {"engine": "16", "id": "i-1", "subnet": "s-1"},
        "after": {"engine": "17"},
        "after_unknown": {"id": true, "subnet": true},
    });
    let plan = TestPlan::new()
        .resource("db.main", change)
        .top("configuration", json!({"root_module": {"resources": [block]}}));
    assert_eq!(plan.fields(), ["engine: 16 -> 17", "subnet: s-1 -> (known after apply)"]);
}

/// A plan in which a `kubernetes_manifest` has drifted from `declared` to `live`.
pub fn drifting(declared: &str, live: &str, marks: &serde_json::Value) -> TestPlan {
    let side = |object: &str| json!({"manifest": yaml(declared), "object": yaml(object)});
    let change = json!({"actions": ["update"], "before": side(declared), "after": side(live), "before_sensitive": marks, "after_sensitive": marks});
    TestPlan::new().top(
        "resource_drift",
        json!([{"address": "kubernetes_manifest.a", "type": "kubernetes_manifest", "change": change}]),
    )
}

#[test]
fn drift_is_shown_apart_unless_it_means_nothing() {
    let settings = config_map("a", "1");
    let report = drifting(&settings, &config_map("a", "2"), &json!({})).review();
    assert_eq!((report.verdict, describe(&report.drift[0].fields[0])), (Verdict::NoChanges, "data.a: 1 -> 2".into()));
    assert_eq!(
        drifting(&settings, &settings.replace("shop", "shop, resourceVersion: '9'"), &json!({})).review().drift,
        []
    );
}

#[test]
fn objects_of_different_clusters_never_relate() {
    let block = |at: u32, provider| json!({"address": format!("kubectl_manifest.r{at}"), "type": "kubectl_manifest", "provider_config_key": provider});
    let web = deployment("web", "", "");
    let plan = |provider| {
        let code = json!({"root_module": {"resources": [block(0, "kubectl.east"), block(1, provider)]}});
        TestPlan::new()
            .keep(&service("web", ""))
            .update(&web, &web.replace("app: web", "app: shop"))
            .top("configuration", code)
    };
    assert_eq!(plan("kubectl.east").findings("service-without-pods").len(), 1);
    plan("kubectl.west").quiet("service-without-pods");
}
