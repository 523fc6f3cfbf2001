//! A release that does not change is rendered only if the plan changes what its objects may rely on.

use kubeplan_engine::report::Severity::{Danger, Note};

use crate::support::*;

fn chart() -> Chart {
    let web = deployment("web", "envFrom: [{secretRef: {name: login}}]");
    Chart::empty().template("web", &web).template("data", &claim("data"))
}

fn login_in(namespace: &str) -> serde_json::Value {
    json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "login", "namespace": namespace}})
}

#[test]
fn deleting_a_secret_that_the_release_uses_is_found() {
    let review = Job::of(chart()).review(Plan::unchanged().and("delete", login_in("prod")));
    review.finds("dangling-reference", Danger, "web").has_effects(&[]);
}

#[test]
fn deleting_its_namespace_names_what_the_release_loses() {
    let namespace = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "prod"}});
    Job::of(chart()).review(Plan::unchanged().and("delete", namespace)).finds("cascading-delete", Danger, "data");
}

#[test]
fn a_release_that_nothing_bears_on_is_not_fetched() {
    let job = Job::of(chart());
    job.review(Plan::unchanged().and("delete", login_in("other"))).is_quiet();
    assert_eq!(job.server.take_requests(), [""; 0]);
}

#[test]
fn an_unchanged_release_that_cannot_be_fetched_is_only_a_note() {
    let review = Job::with(&[]).review(Plan::unchanged().and("delete", login_in("prod")));
    review.finds("evidence-missing", Note, "does not have the chart");
}

#[test]
fn a_secret_that_another_chart_drops_is_found() {
    let provider = Chart::with_settings("a: b");
    let job = Job::with(&[
        provider.clone().template("login", &secret("login", "a: Yg==")),
        provider.version("2.0.0"),
        chart().named("user"),
    ]);
    job.review(Plan::new_version().beside("user", &job.server.url)).finds("dangling-reference", Danger, "web");
}

#[test]
fn an_upgrade_that_removes_nothing_fetches_no_other_chart() {
    let job = Job::of_versions(Chart::with_settings("a: b"), Chart::with_settings("a: c"));
    job.review(Plan::new_version().beside("absent", &job.server.url)).is_quiet();
}

#[test]
fn a_second_release_of_a_chart_cannot_take_the_firsts_objects() {
    let job = Job::of(Chart::with_settings("a: b"));
    job.review(Plan::install(json!({})).beside("shop", &job.server.url)).finds(
        "name-collision",
        Danger,
        "already exists",
    );
}
