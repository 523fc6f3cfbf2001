//! Tests how a Helm release's values and rendered objects are compared.

use serde_json::json;

use super::support::{TestPlan, deployment, rendered};
use crate::report::Effect;

#[test]
fn values_merge_as_helm_merges_them() {
    let before = json!({"values": ["a: {b: 1, c: 1}\nlist: [1, 2]", "a: {b: 2}"]});
    let after = json!({
        "values": ["a: {b: 1, c: 1}\nlist: [1, 2]"],
        "set": [{"name": "a.b", "value": "2"}, {"name": "a.c", "value": "5"}],
        "set_list": [{"name": "list", "value": ["1"]}],
    });
    assert_eq!(TestPlan::new().helm(before, after).fields(), ["values.a.c: 1 -> 5", "values.list[1]: 2 -> -"]);
}

#[test]
fn a_marked_entry_shows_its_paths_but_no_values() {
    let marks = json!({"values": [true]});
    let plan =
        TestPlan::new().helm(json!({"values": ["tier: gold\nsame: 1"]}), json!({"values": ["tier: iron\nsame: 1"]}));
    let plan = plan.with("change/before_sensitive", marks.clone()).with("change/after_sensitive", marks);
    assert_eq!(plan.fields(), ["values.tier: ‹hidden› -> ‹hidden›"]);
    assert!(!plan.outputs().contains("iron"));
}

#[test]
fn an_unknown_entry_leaves_the_others_to_compare() {
    let plan = TestPlan::new().helm(json!({"values": ["a: 1", "role: x"]}), json!({"values": ["a: 2", null]}));
    let plan = plan.with("change/after_unknown", json!({"values": [false, true]}));
    assert_eq!(plan.fields(), ["more_values: - -> (known after apply)", "values.a: 1 -> 2"]);
    assert!(plan.review().changes[0].notes[0].contains("may change any value"));
}

#[test]
fn a_release_without_a_rendered_manifest_gets_a_note() {
    let report = TestPlan::new().helm(json!({}), json!({"version": "1.1.0"})).review();
    assert_eq!(report.changes[0].effect, Effect::Unknown);
    assert!(report.changes[0].notes[0].contains("--render"));
}

#[test]
fn each_rendered_object_is_a_change_of_its_own() {
    let [kept, gone, web] = ["kept", "gone", "web"].map(|name| deployment(name, "", ""));
    let plan =
        TestPlan::new().helm(rendered(&[&kept, &gone, &web]), rendered(&[&kept, &web.replace("web:1", "web:2")]));
    let changes: Vec<_> = plan.review().changes.iter().map(|change| (change.title(), change.effect)).collect();
    let expected = [
        ("Helm release shop/web", Effect::Update),
        ("Deployment shop/web", Effect::Rollout),
        ("Deployment shop/gone", Effect::Delete),
    ];
    assert_eq!(changes, expected.map(|(title, effect)| (title.to_owned(), effect)));
}

#[test]
fn drift_in_a_release_marks_only_the_drifted_object() {
    let release = |first: u32, second: u32| {
        let settings =
            |name, level| crate::tests::support::object("v1/ConfigMap", name, &format!("data: {{level: '{level}'}}"));
        let mut release = rendered(&[&settings("first", first), &settings("second", second)]);
        release["name"] = json!("web");
        release["namespace"] = json!("shop");
        release
    };
    let change = json!({"actions": ["update"], "before": release(1, 5), "after": release(2, 6)});
    let drift = json!([{"address": "helm_release.web", "type": "helm_release", "change": change}]);
    let report = TestPlan::new().helm(release(2, 6), release(1, 1)).top("resource_drift", drift).review();
    let undoes = |name| {
        let change = report.changes.iter().find(|change| change.name.name.as_deref() == Some(name)).unwrap();
        change.fields[0].drifted
    };
    assert_eq!((undoes("first"), undoes("second")), (true, false));
}
