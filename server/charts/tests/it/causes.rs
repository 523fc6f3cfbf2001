//! A changed object names the changed values that cause its change.

use crate::support::*;

fn chart() -> Chart {
    let printing = |name: &str, values: &str| config_map(name, &format!("text: x{values}"));
    Chart::empty()
        .template("a", &printing("first", "{{ .Values.a }}"))
        .template("both", &printing("both", "{{ .Values.a }}{{ .Values.deep.b }}"))
        .template("version", &printing("version", "{{ .Chart.Version }}"))
        .defaults("deep: {b: 0}")
}

#[test]
fn a_single_changed_value_is_the_cause_without_another_run() {
    let mut job = Job::of(chart());
    let runs = job.count_helm_runs();
    job.review(Plan::new_values("a: 1", "a: 2")).notes_on("first", "the value `a` causes this");
    assert_eq!(runs(), 2);
}

#[test]
fn each_object_names_its_own_causes_and_none_for_the_new_version() {
    let plan =
        Plan::upgrade(json!({"values": ["a: 1"]}), json!({"version": "2.0.0", "values": ["{a: 2, deep: {b: 2}}"]}));
    let review = Job::of_versions(chart(), chart()).review(plan);
    review.notes_on("first", "the value `a` causes").notes_on("both", "the values `a` and `deep.b` cause");
    assert_eq!(review.notes("version"), "");
}

#[test]
fn a_drawn_field_has_no_cause() {
    let job = Job::of(chart().template("drawn", &config_map("drawn", "id: {{ uuidv4 }}")));
    let review = job.review(Plan::new_values("a: 1", "a: 2"));
    assert_eq!(review.notes_on("first", "`a`").notes("drawn"), "");
}
