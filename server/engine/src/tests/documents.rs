//! Tests the diff of strings that hold JSON, YAML or several lines of text.

use super::support::{TestPlan, config_map};

fn edit(key: &str, before: &str, after: &str) -> TestPlan {
    TestPlan::new().update(&config_map(key, before), &config_map(key, after))
}

#[test]
fn yaml_and_json_are_compared_by_path() {
    assert_eq!(edit("app", "a:\n  b: 1\nc: 2\n", "c: 2\na: {b: 3}\n").fields(), ["data.app.a.b: 1 -> 3"]);
    assert_eq!(edit("app", r#"{"a":[1]}"#, r#"{ "a": [1, 2] }"#).fields(), ["data.app.a[1]: - -> 2"]);
    assert_eq!(edit("app", "a: 1\n---\nb: 1\n", "a: 1\n---\nb: 2\n").fields(), ["data.app[1].b: 1 -> 2"]);
}

#[test]
fn a_change_is_formatting_only_if_both_yaml_versions_agree() {
    assert_eq!(edit("app", "a: x\nb: [1]\n", "b:\n- 1\na: 'x'\n").fields(), ["data.app: formatting"]);
    assert_eq!(edit("app", "a: 'no'\nb: 1\n", "a: no\nb: 1\n").fields(), ["data.app.a: no -> false"]);
}

#[test]
fn other_text_is_compared_by_line_with_context() {
    let text = |timeout: u32| format!("{}timeout {timeout};\n{}", "a;\n".repeat(9), "b;\n".repeat(9));
    let report = edit("nginx.conf", &text(30), &text(60)).review();
    let lines: Vec<&str> = report.changes[0].fields[0].lines.iter().map(|line| line.text.as_str()).collect();
    assert_eq!(lines, ["a;", "a;", "timeout 30;", "timeout 60;", "b;", "b;"]);
}

#[test]
fn a_document_past_the_limits_is_hidden_with_a_notice() {
    let level = |n: usize| format!("l{}: &l{} [{}]\n", n + 1, n + 1, vec![format!("*l{n}"); 9].join(","));
    let bomb = format!("l0: &l0 [x]\n{}", (0..12).map(level).collect::<String>());
    let deep = format!("a: {}{}\n", "[".repeat(200), "]".repeat(200));
    for (text, cause) in [(bomb, "aliases"), (deep, "nested")] {
        let plan = edit("app.yaml", "a: 1\n", &text);
        assert_eq!(plan.fields(), [r#"data["app.yaml"]: ‹hidden› -> ‹hidden›"#]);
        assert!(plan.review().changes[0].notes[0].contains(cause));
    }
}

#[test]
fn an_unreadable_resource_does_not_stop_the_review() {
    let report = TestPlan::new().create("a: [").create(&config_map("a", "b")).review();
    assert!(report.changes[0].notes[0].contains("cannot be read"));
    assert_eq!(report.changes[1].name.kind.as_deref(), Some("ConfigMap"));
}
