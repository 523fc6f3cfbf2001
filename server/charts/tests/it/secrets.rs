//! No review shows a hidden value, or anything that a template makes of one.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use kubeplan_engine::report::Severity::{Danger, Warning};
use ring::digest::{SHA256, digest};

use crate::support::*;

const OLD: &str = "wqzjkxvb7Hn2Lp9RtY4m";
const NEW: &str = "pfgvmzqk3Bd8Ws5XcJ6u";
const DERIVED: &str = "copy: {{ .Values.word }}
url: https://db/{{ .Values.word }}/main
encoded: {{ print \"a:\" .Values.word | b64enc }}
hashed: {{ sha256sum .Values.word }}
upper: {{ upper .Values.word }}
short: {{ trunc 6 .Values.word }}
plain: text";

fn hidden(text: &str) -> serde_json::Value {
    json!({"set_sensitive": set(&[("word", &sensitive(text))])})
}

fn rotation() -> Plan {
    Plan::upgrade(hidden(OLD), hidden(NEW))
}

#[track_caller]
fn shows_no_secret(review: &Review) -> &Review {
    for secret in [OLD, NEW] {
        let hash = hex::encode(digest(&SHA256, secret.as_bytes()));
        let [alone, joined] = [secret.to_owned(), format!("a:{secret}")].map(|text| BASE64_STANDARD.encode(text));
        review.never_shows(&[&secret[..6], &secret[10..], &hash[..7], &alone[..8], &joined[4..12]]);
    }
    review
}

#[test]
fn whatever_is_made_of_a_secret_is_hidden_and_the_rest_is_shown() {
    let review = Job::of(Chart::with_settings(DERIVED)).review_with_each_helm(Plan::install(hidden(NEW)));
    shows_no_secret(&review).has_settings(&[
        "copy: *",
        "url: https://db/*/main",
        "encoded: *",
        "hashed: *",
        "upper: *",
        "short: *",
        "plain: text",
    ]);
}

#[test]
fn both_sides_of_a_rotation_are_hidden_and_its_rollout_is_seen() {
    let web = deployment("web", "env: [{name: SUM, value: {{ sha256sum .Values.word | quote }} }]");
    let job = Job::of(Chart::with_settings(DERIVED).template("web", &web));
    shows_no_secret(&job.review(rotation())).has_effects(&["update settings", "rollout web"]);
    shows_no_secret(&job.review(Plan::uninstall().with(hidden(OLD)))).has_effects(&["delete settings", "delete web"]);
}

#[test]
fn a_secret_that_stays_is_no_change() {
    let chart = Chart::with_settings(DERIVED);
    let before = json!({"metadata": {"values": r#"{"word": "(sensitive value)"}"#}});
    let plan = Plan::upgrade(before, json!({"version": "2.0.0"})).with(hidden(OLD));
    Job::of_versions(chart.clone(), chart).review(plan).changes(&[]);
}

#[test]
fn a_key_or_a_name_that_is_made_of_a_secret_is_hidden() {
    for made in [".Values.word | lower", "trunc 7 .Values.word", "sha256sum .Values.word | trunc 7"] {
        let in_key = Chart::with_settings(&format!("{{{{ {made} }}}}: a"));
        shows_no_secret(&Job::of(in_key).review(rotation())).has_effects(&["update settings"]);
        for name in [format!("login-{{{{ {made} }}}}"), format!("{{{{ {made} }}}}")] {
            let in_name = Chart::empty().template("named", &config_map(&name, "a: b"));
            shows_no_secret(&Job::of(in_name).review(rotation())).is_quiet();
        }
    }
}

#[test]
fn a_document_that_is_sensitive_as_a_whole_is_hidden_in_every_object() {
    let document = |word: &str| sensitive(&format!("{{word: {word}, mode: fast}}"));
    let check = r#"{{ if ne .Values.mode "fast" }}{{ fail "No such mode" }}{{ end }}"#;
    let job = Job::of(Chart::with_settings(&format!("{DERIVED}{check}")));
    let review = job.review(Plan::new_values(&document(OLD), &document(NEW)));
    shows_no_secret(&review).has_effects(&["update settings"]);
    assert!(serde_json::to_string(&review.report).unwrap().contains(r#""plain":"text""#), "{review}");
}

#[test]
fn a_chart_that_refuses_another_secret_has_all_of_its_fields_hidden() {
    let check = r#"{{ if not (hasPrefix "p" .Values.word) }}{{ fail "Not a key" }}{{ end }}"#;
    let data = format!("{DERIVED}{check}\n{{{{ trunc 7 .Values.word }}}}: a");
    shows_no_secret(&Job::of(Chart::with_settings(&data)).review(Plan::install(hidden(NEW))))
        .has_effects(&["create settings"]);
}

#[test]
fn a_schema_that_quotes_a_secret_is_quoted_without_it() {
    let schema = json!({"properties": {"word": {"pattern": "^[0-9]+$"}}}).to_string();
    for helm in helms() {
        let mut job = Job::of(Chart::with_settings("a: b").file("values.schema.json", &schema));
        job.options.helm = helm;
        shows_no_secret(&job.review(Plan::install(hidden(NEW)))).finds("render-failure", Danger, "match pattern");
    }
}

#[test]
fn a_template_that_fails_with_a_secret_is_quoted_without_it() {
    let fail =
        r#"{{ fail (cat "Bad word" .Values.word (b64enc .Values.word) (upper .Values.word) (trunc 7 .Values.word)) }}"#;
    for data in [fail.to_owned(), format!(r#"{{{{ if hasPrefix "p" .Values.word }}}}{fail}{{{{ end }}}}"#)] {
        let job = Job::of(Chart::with_settings(&data));
        shows_no_secret(&job.review(Plan::install(hidden(NEW)))).finds("render-failure", Danger, "Bad word");
        shows_no_secret(&job.review(Plan::uninstall().with(hidden(NEW)))).could_not_look("Bad word");
    }
}

#[test]
fn the_old_secret_stays_hidden_where_it_stands_in_for_an_unknown_one() {
    let plan = || Plan::upgrade(hidden(OLD), json!({"version": "2.0.0", "set_sensitive": set(&[("word", UNKNOWN)])}));
    let review = |new: &str| Job::of_versions(Chart::with_settings("a: b"), Chart::with_settings(new)).review(plan());
    shows_no_secret(&review(DERIVED)).has_effects(&["update settings"]);
    let check = r#"{{ if not (hasPrefix "w" .Values.word) }}{{ fail "Not a key" }}{{ end }}"#;
    shows_no_secret(&review(&format!("{DERIVED}{check}"))).has_effects(&["update settings"]);
    shows_no_secret(&review("a: {{ fail (upper .Values.word) }}")).finds("render-failure", Warning, "may fail");
}

#[test]
fn what_a_chart_looks_up_in_its_old_secret_is_hidden() {
    let old = Chart::empty().template("login", &secret("login", "word: {{ b64enc .Values.word }}"));
    let found = r#"(lookup "v1" "Secret" "prod" "login").data.word | b64dec"#;
    let plan = || Plan::upgrade(hidden(OLD), json!({"version": "2.0.0", "reset_values": true}));
    let review = |new: &str| Job::of_versions(old.clone(), Chart::with_settings(new)).review(plan());
    shows_no_secret(&review(&format!("a: {{{{ {found} | upper }}}}"))).has_settings(&["a: *"]);
    shows_no_secret(&review(&format!("a: {{{{ {found} | upper | fail }}}}"))).finds("render-failure", Danger, "fail");
}

#[test]
fn a_value_that_the_team_hides_is_hidden_in_the_objects() {
    let job = Job::of(Chart::with_settings(DERIVED)).configured("hide: [{path: values.word}]");
    let review = job.review(Plan::new_values("word: wqzjkxvb", "word: pfgvmzqk"));
    review.never_shows(&["wqzjkx", "pfgvmz"]).has_effects(&["update settings"]);
}

fn write_only(before: i64, after: i64) -> Plan {
    Plan::upgrade(json!({"set_wo_revision": before}), json!({"set_wo_revision": after, "values": ["size: 1"]}))
}

#[test]
fn a_write_only_value_changes_with_its_revision_and_is_dropped_without() {
    let job = Job::of(Chart::with_settings(r#"upper: {{ .Values.word | default "none" | upper }}"#));
    let code = json!({"set_wo": {"constant_value": [{"name": "word", "value": NEW}]}});
    shows_no_secret(&job.review(write_only(1, 2).code(code.clone()))).changes(&["settings data.upper: * -> ?"]);
    shows_no_secret(&job.review(write_only(1, 1).code(code))).has_effects(&["update settings"]);
}

#[test]
fn write_only_values_that_the_plan_does_not_hold_are_said_to_be_missing() {
    let plan = || write_only(1, 2).code(json!({"set_wo": {"references": ["var.word"]}}));
    let review = |data| Job::of(Chart::with_settings(data)).review(plan());
    review("a: b{{ .Values.word }}").changes(&[]).notes_on("shop", "may differ");
    review(r#"a: {{ required "Set a word" .Values.word }}"#).finds("evidence-missing", Danger, "`set_wo`");
}

#[test]
fn provider_2_marks_the_name_of_a_secret_too_which_still_reaches_the_chart() {
    let entry = |value: &str| json!({"set_sensitive": set(&[(&sensitive("word"), value)])});
    let plan = Plan::upgrade(entry(&sensitive(OLD)), entry(UNKNOWN)).of_provider_2();
    let review = Job::of(Chart::with_settings("upper: {{ upper .Values.word }}")).review(plan);
    shows_no_secret(&review).changes(&["settings data.upper: * -> ?"]);
    assert!(review.to_string().contains("word: (known after apply)"), "{review}");
}
