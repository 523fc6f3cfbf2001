//! Tests which differences count as changed fields, and how list items are paired.

use serde_json::json;

use super::support::{TestPlan, definition, deployment, object, yaml};
use crate::render;

const APP: &str = "spec.template.spec.containers[app]";

fn container_edit(before: &str, after: &str) -> Vec<String> {
    let fields = TestPlan::new().update(&deployment("web", before, ""), &deployment("web", after, "")).fields();
    fields.iter().map(|field| field.replace(APP, "")).collect()
}

fn widget(items: &str) -> String {
    object("example.com/v1/Widget", "w", &format!("spec: {{items: [{items}]}}"))
}

#[test]
fn an_inserted_item_leaves_its_neighbours_alone() {
    let (a, b) = ("{name: A, value: a}", "{name: B, value: b}");
    assert_eq!(
        container_edit(&format!("env: [{b}]"), &format!("env: [{a}, {b}]")),
        [".env[A]: - -> {name: A, value: a}"]
    );
    assert_eq!(container_edit("args: [serve, -v]", "args: [serve, --fast, -v]"), [".args[1]: - -> --fast"]);
}

#[test]
fn a_reordered_list_is_reported_as_reordered() {
    assert_eq!(container_edit("args: [a, b]", "args: [b, a]"), [".args: reordered to [b, a]"]);
    assert_eq!(
        container_edit("env: [{name: A}, {name: B}]", "env: [{name: B}, {name: A}]"),
        [".env: reordered to [B, A]"]
    );
}

#[test]
fn equal_values_in_another_spelling_are_not_a_change() {
    let pairs = [
        ("resources: {limits: {cpu: 1000m, memory: 1Gi}}", "resources: {limits: {cpu: 1, memory: 1024Mi}}"),
        ("", "env: [], resources: {}, args: null"),
        ("ports: [{containerPort: 80}]", "ports: [{containerPort: 80, protocol: TCP}]"),
    ];
    for (before, after) in pairs {
        assert_eq!(container_edit(before, after), [""; 0], "{after}");
    }
    assert_eq!(container_edit("env: [{name: A, value: 1000m}]", "env: [{name: A, value: '1'}]").len(), 1);
}

#[test]
fn a_custom_list_is_matched_by_its_definition_then_by_name_then_by_alignment() {
    let (before, after) = (widget("{zone: a, size: 1}, {zone: b, size: 1}"), widget("{zone: b, size: 2}"));
    let list = "{type: array, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [zone]}";
    let definition = format!(
        "{{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {{name: widgets.example.com}}, \
         spec: {{group: example.com, names: {{kind: Widget}}, versions: [{{name: v1, schema: {{openAPIV3Schema: \
         {{properties: {{spec: {{properties: {{items: {list}}}}}}}}}}}}}]}}}}"
    );
    assert_eq!(
        TestPlan::new().keep(&definition).update(&before, &after).fields(),
        ["spec.items[a]: {size: 1, zone: a} -> -", "spec.items[b].size: 1 -> 2"]
    );
    let named = TestPlan::new().update(&widget("{name: a}, {name: b, x: 1}"), &widget("{name: b, x: 2}"));
    assert_eq!(named.fields(), ["spec.items[a]: {name: a} -> -", "spec.items[b].x: 1 -> 2"]);
    let aligned = TestPlan::new().update(&widget("{x: 1}, {x: 2}"), &widget("{x: 0}, {x: 1}, {x: 2}"));
    assert_eq!(aligned.fields(), ["spec.items[0]: - -> {x: 0}"]);
}

#[test]
fn a_manifest_shows_each_change_once_and_nothing_that_the_server_adds() {
    let side = |image: &str| {
        let written = deployment("web", "", "").replace("web:1", image);
        let live = written.replace("replicas: 2", "replicas: 2, revisionHistoryLimit: 7");
        json!({"manifest": yaml(&written), "object": yaml(&live)})
    };
    let change = json!({"actions": ["update"], "before": side("web:1"), "after": side("web:2")});
    assert_eq!(
        TestPlan::new().resource("kubernetes_manifest.web", change).fields(),
        [format!("{APP}.image: web:1 -> web:2")]
    );
}

#[test]
fn terraform_settings_are_listed_apart_from_fields() {
    let web = deployment("web", "", "");
    let report = TestPlan::new().update(&web, &web).with("change/after/force_conflicts", json!(true)).review();
    assert_eq!(report.changes[0].fields, []);
    assert_eq!(report.changes[0].settings[0].path.to_string(), "force_conflicts");
}

#[test]
fn a_patch_edits_an_object_that_stays() {
    let side = |labels| json!({"api_version": "v1", "kind": "Node", "metadata": [{"name": "n1"}], "labels": labels});
    let added = json!({"actions": ["create"], "after": side(json!({"pool": "batch"}))});
    let removed = json!({"actions": ["delete"], "before": side(json!({"pool": "batch"}))});
    for (change, field) in [(added, "- -> batch"), (removed, "batch -> -")] {
        let plan = TestPlan::new().resource("kubernetes_labels.pool", change);
        assert_eq!(plan.fields(), [format!("metadata.labels.pool: {field}")]);
        assert_eq!(plan.review().changes[0].effect.as_str(), "update");
    }
}

#[test]
fn the_same_edit_on_many_objects_is_shown_once() {
    let labelled = |name, version| {
        object("v1/ServiceAccount", name, "").replace("shop", &format!("shop, labels: {{chart: {version}}}"))
    };
    let plan = ["a", "b", "c"]
        .into_iter()
        .fold(TestPlan::new(), |plan, name| plan.update(&labelled(name, "v1"), &labelled(name, "v2")));
    let text = render::text(&plan.review(), false);
    assert_eq!(text.matches("chart: v2").count(), 1, "{text}");
    assert!(text.contains("The same edit on 3 objects"));
}

#[test]
fn a_users_key_that_resembles_the_marker_is_escaped() {
    let plan = TestPlan::new().create(&object("example.com/v1/Widget", "w", "spec: {$kubeplan: hidden}"));
    let json = serde_json::to_string(&plan.review()).unwrap();
    assert!(json.contains(r#""spec":{"$$kubeplan":"hidden"}"#), "{json}");
    assert_eq!(serde_json::from_str::<crate::Report>(&json).unwrap(), plan.review());
}

#[test]
fn control_characters_never_reach_a_terminal() {
    let plan = TestPlan::new().create(&crate::tests::support::config_map("a\u{1b}[2J", "b\u{1b}]0;x\u{7}\u{202e}"));
    let text = render::text(&plan.review(), false);
    assert!(!text.contains(['\u{1b}', '\u{7}', '\u{202e}']), "{text:?}");
}

#[test]
fn edited_rules_of_a_role_are_paired_by_what_they_share() {
    let rule = |resources: &str| format!("{{apiGroups: [example.com], resources: [{resources}], verbs: [get, list]}}");
    let role = |rules: [&str; 3]| {
        object("rbac.authorization.k8s.io/v1/Role", "reader", &format!("rules: [{}]", rules.map(rule).join(", ")))
    };
    let (before, after) =
        (role(["pods", "services, endpoints", "events"]), role(["services", "limitranges", "pods, configmaps"]));
    assert_eq!(
        TestPlan::new().update(&before, &after).fields(),
        [
            "rules[2]: {apiGroups: [example.com], resources: [events], verbs: [get, list]} -> -",
            "rules[0].resources[1]: endpoints -> -",
            "rules[1]: - -> {apiGroups: [example.com], resources: [limitranges], verbs: [get, list]}",
            "rules[2].resources[1]: - -> configmaps",
        ]
    );
}

#[test]
fn the_descriptions_of_a_crd_are_counted_and_a_field_of_that_name_is_shown() {
    let crd = |words: &str| {
        definition(&format!(
            "description: {words}, default: {{description: {words}}}, \
             properties: {{description: {{type: string, description: {words}, pattern: {words}}}}}"
        ))
    };
    let plan = TestPlan::new().update(&crd("old"), &crd("new"));
    let spec = "spec.versions[v1].schema.openAPIV3Schema.properties.spec";
    assert_eq!(
        plan.fields(),
        [
            format!("{spec}.default.description: old -> new"),
            format!("{spec}.properties.description.pattern: old -> new")
        ]
    );
    assert_eq!(plan.review().changes[0].notes, ["2 descriptions in its schema change, and are left out of this diff."]);
}
