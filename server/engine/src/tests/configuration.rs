//! Tests the keys of `kubeplan.yml` that affect a review, and the errors for an invalid file.

use super::support::{TestPlan, config_map, deployment, object};
use crate::Config;
use crate::report::{Severity, Verdict};

const RULE: &str = "object-deleted";

fn deletion(config: &str) -> TestPlan {
    TestPlan::new().delete(&deployment("web", "", "")).config(config)
}

#[test]
fn a_rules_level_decides_the_verdict() {
    for (level, verdict) in
        [("danger", Verdict::Danger), ("warning", Verdict::Warning), ("note", Verdict::Ok), ("off", Verdict::Ok)]
    {
        let report = deletion(&format!("rules: {{{RULE}: {level}}}")).review();
        assert_eq!((report.verdict, report.findings.is_empty()), (verdict, level == "off"));
    }
}

#[test]
fn an_ignore_must_match_in_every_part() {
    let ignored = |parts: &str| deletion(&format!("ignore: [{{{parts}, reason: planned}}]")).findings(RULE).is_empty();
    for parts in
        ["rule: object-deleted", "stack: def*", "kind: Deployment, namespace: shop", "name: w*", "address: '*.r0'"]
    {
        assert!(ignored(parts), "{parts}");
    }
    for parts in ["rule: data-loss", "stack: prod", "kind: Deployment, namespace: other", "name: we"] {
        assert!(!ignored(parts), "{parts}");
    }
}

#[test]
fn an_omitted_field_is_left_out_and_counted() {
    let account = |labels: &str| object("v1/ServiceAccount", "a", "").replace("shop", &format!("shop, {labels}"));
    let omitting = |plan: TestPlan| plan.config(r#"omit: [{path: 'metadata.labels["helm.sh/chart"]'}]"#);
    let (old, new) = (account("labels: {helm.sh/chart: v1, a: b}"), account("labels: {helm.sh/chart: v2, a: b}"));
    let report = omitting(TestPlan::new().update(&old, &new)).review();
    assert!(report.changes[0].fields.is_empty() && report.changes[0].notes[0].contains("one changed field"));
    assert_eq!(omitting(TestPlan::new().update(&account(""), &new)).fields(), ["metadata.labels: - -> {a: b}"]);
    assert!(!omitting(TestPlan::new().create(&new)).outputs().contains("helm.sh/chart"));

    let is_unseen = |plan: TestPlan| omitting(plan).review().changes[0].has_hidden_changes();
    assert!(is_unseen(TestPlan::new().update(&old, &new)) && is_unseen(TestPlan::new().create(&new)));
    assert!(!is_unseen(TestPlan::new().update(&old, &old.replace("a: b", "a: c"))));
    assert!(!is_unseen(TestPlan::new().create(&account("labels: {a: b}"))));
}

#[test]
fn copies_of_a_hidden_field_are_hidden_too() {
    let plan = TestPlan::new().create(&config_map("tenant", "Acme-4711")).create(&deployment(
        "web",
        "args: [--for=Acme-4711]",
        "",
    ));
    assert!(plan.outputs().contains("Acme-4711"));
    assert!(!plan.config("hide: [{kind: ConfigMap, path: data.ten*}]").outputs().contains("Acme-4711"));
}

#[test]
fn a_team_names_its_own_immutable_fields() {
    let database = |region: &str| object("example.com/v1/Database", "db", &format!("spec: {{region: {region}}}"));
    let plan = TestPlan::new().update(&database("north"), &database("south"));
    plan.quiet("immutable-field");
    plan.config("immutable: [{kind: Database, path: spec.region}]").fires(
        "immutable-field",
        Severity::Danger,
        "spec.region",
    );
}

#[test]
fn a_mistake_names_its_line_and_its_cause() {
    let mistakes = [
        ("rules:\n  data-loss: off\n  data-los: off", 3, "no rule `data-los`"),
        ("rules:\n  data-loss: loud", 2, "loud"),
        ("\nignores: []", 2, "ignores"),
        ("ignore:\n  - rule: data-loss", 2, "reason"),
        ("omit:\n  - path: a..b", 2, "not a field path"),
        ("check: {}\ncheck: {}", 2, "`check` appears twice"),
        ("hide: a.b", 1, "must be a list"),
        ("hide: [a.b]", 1, "must be a map"),
        ("stacks: [{name: [a]}]", 1, "must be a single string"),
        ("stacks: [{name: }]", 1, "has no value"),
        ("stacks: [{name: a, paths: ['a[']}]", 1, "`a[` is not a valid pattern"),
        ("comment: {public_values: maybe}", 1, "`true` or `false`"),
        ("check: {}\n---\ncheck: {}", 3, "several YAML documents"),
        ("ignore:\n  - name: *-canary", 2, "put the value in quotes"),
        ("hide: [", 1, "not valid YAML"),
    ];
    for (text, line, cause) in mistakes {
        let mistake = Config::parse(text).unwrap_err();
        assert!(mistake.line == line && mistake.message.contains(cause), "{text}: {mistake}");
    }
}

#[test]
fn a_file_with_nothing_in_it_or_from_windows_is_read() {
    for text in ["", "# nothing yet\n", "---\n", "rules:\nignore:\n", "\u{feff}rules:\r\n  data-loss: off\r\n"] {
        Config::parse(text).unwrap();
    }
}

/// The parser names a map's keys when it meets one that it does not know, so the schema cannot fall behind it.
#[test]
fn the_json_schema_has_the_keys_and_the_rules_that_the_parser_has() {
    let schema: serde_json::Value =
        serde_json::from_str(include_str!("../../../../static/kubeplan.schema.json")).unwrap();
    let maps = [
        ("{zz: 1}", ""),
        ("ignore: [{zz: 1}]", "/properties/ignore/items"),
        ("policies: [{zz: 1}]", "/properties/policies/items/anyOf/1"),
        ("hide: [{zz: 1}]", "/definitions/fields"),
        ("stacks: [{zz: 1}]", "/properties/stacks/items"),
        ("check: {zz: 1}", "/properties/check"),
        ("comment: {zz: 1}", "/properties/comment"),
        ("acknowledging: {zz: 1}", "/properties/acknowledging"),
    ];
    for (text, pointer) in maps {
        let message = crate::Config::parse(text).unwrap_err().message;
        let known: std::collections::BTreeSet<&str> = message.split('`').skip(3).step_by(2).collect();
        let described = schema.pointer(pointer).unwrap()["properties"].as_object().unwrap().keys().map(String::as_str);
        assert_eq!(known, described.collect(), "{text}");
    }
    assert_eq!(schema["definitions"]["rule"]["anyOf"][0]["enum"], serde_json::json!(crate::report::RULE_IDS));
}
