//! `render-failure`: the chart refuses the new values.

use kubeplan_engine::report::Severity::{Danger, Warning};

use crate::support::*;

const RULE: &str = "render-failure";

fn with_schema(schema: serde_json::Value) -> Chart {
    Chart::with_settings("size: '{{ .Values.size }}'").file("values.schema.json", &schema.to_string())
}

fn integer_size() -> Chart {
    with_schema(json!({"properties": {"size": {"type": "integer"}}}))
}

#[test]
fn a_schema_refuses_in_its_own_words_and_nothing_changes() {
    for helm in helms() {
        let mut job = Job::of(integer_size());
        job.options.helm = helm;
        job.review(Plan::new_values("size: 1", "size: large")).finds(RULE, Danger, "size").has_effects(&[]);
        job.review(Plan::install(json!({"set": set(&[("size", "3")])}))).is_quiet();
    }
}

#[test]
fn a_template_refuses_in_its_own_words() {
    for (data, words) in [
        (r#"a: {{ required "Set a host" .Values.host }}"#, "Set a host"),
        (r#"a: {{ fail "fatal error: the mode is gone" }}"#, "the mode is gone"),
        ("a: {{ .Values.ingress.host }}", "nil pointer"),
        ("a: b: c", "YAML parse error"),
        ("a: {{ if }}", "parse error"),
    ] {
        let job = Job::of_versions(Chart::with_settings("a: b"), Chart::with_settings(data));
        job.review(Plan::new_version()).finds(RULE, Danger, words).finds(RULE, Danger, "will fail").has_effects(&[]);
    }
}

#[test]
fn a_refusal_is_reported_even_without_the_old_side() {
    let job = Job::of(Chart::with_settings(r#"a: {{ fail "No" }}"#).version("2.0.0"));
    job.review(Plan::new_version()).finds(RULE, Danger, "will fail");
}

#[test]
fn a_replacement_has_uninstalled_the_release_by_then() {
    let plan = Plan::replace(json!({"values": ["size: 1"]}), json!({"values": ["size: large"]}));
    Job::of(integer_size()).review(plan).finds(RULE, Danger, "is uninstalled").has_effects(&["delete settings"]);
}

#[test]
fn a_schema_does_not_judge_the_guess_for_an_unknown_value() {
    let plan = Plan::install(json!({"set": set(&[("size", UNKNOWN)])}));
    Job::of(integer_size()).review_with_each_helm(plan).is_quiet().has_settings(&["size: ?"]);
}

#[test]
fn what_the_plan_does_not_hold_leaves_a_failure_in_doubt() {
    let job = Job::of(Chart::with_settings(r#"a: {{ required "Set a host" .Values.host }}"#));
    job.review(Plan::install(json!({"values": [UNKNOWN]}))).finds(RULE, Warning, "may fail");
    job.review(Plan::install(json!({"set": set(&[("other", UNKNOWN)])}))).finds(RULE, Danger, "will fail");

    let job = Job::of(Chart::with_settings(r#"a: {{ (lookup "v1" "Secret" "prod" "other").data.key }}"#));
    job.review(Plan::install(json!({}))).finds(RULE, Warning, "looks up objects");
}

#[test]
fn a_schema_reads_no_file_and_no_url_and_the_review_says_that_it_was_left_out() {
    let files = Job::with(&[]);
    let private = json!({"const": "Zq81-outside"}).to_string();
    files.write("private.json", &private);
    files.server.serve("/private.json", private);
    for target in
        [format!("file://{}", files.path("private.json").display()), format!("{}/private.json", files.server.url)]
    {
        let job = Job::of(with_schema(json!({"properties": {"size": {"$ref": target}}})));
        let review = job.review_with_each_helm(Plan::install(json!({"values": ["size: 1"]})));
        review.has_settings(&["size: 1"]).never_shows(&["Zq81"]).notes_on("shop", "`values.schema.json`");
    }
    assert_eq!(files.server.take_requests(), [""; 0]);
}

#[test]
fn a_reference_within_the_schema_is_followed() {
    let schema =
        json!({"properties": {"size": {"$ref": "#/definitions/n"}}, "definitions": {"n": {"type": "integer"}}});
    Job::of(with_schema(schema)).review(Plan::install(json!({"values": ["size: large"]}))).finds(RULE, Danger, "size");
}
