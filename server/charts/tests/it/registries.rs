//! Charts from an OCI registry.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use crate::support::*;

const CHANGE: &[&str] = &["settings data.version: 1.0.0 -> 2.0.0"];
const PASSWORD: &str = "Xk29-registry-Zq81";

/// The job, and the release's `repository`.
fn registry() -> (Job, String) {
    let job = Job::with(&[]);
    job.server.push(&["1.0.0", "2.0.0"].map(|it| Chart::with_settings("version: {{ .Chart.Version }}").version(it)));
    let repository = format!("oci://{}/charts", job.server.host);
    (job, repository)
}

#[test]
fn the_releases_login_opens_the_registry() {
    let (job, repository) = registry();
    job.server.require_login("ci", PASSWORD);
    let attributes =
        json!({"repository": repository, "repository_username": "ci", "repository_password": sensitive(PASSWORD)});
    job.review_with_each_helm(Plan::new_version().with(attributes)).changes(CHANGE).never_shows(&[PASSWORD]);
}

#[test]
fn the_providers_login_opens_the_registry() {
    let (job, repository) = registry();
    job.server.require_login("ci", PASSWORD);
    let review = |provider| job.review(Plan::new_version().with(json!({"repository": repository})).provider(provider));
    let url = format!("oci://{}", job.server.host);
    let login = json!({"url": url, "username": "ci", "password": PASSWORD});
    review(json!({"registries": {"constant_value": [login]}})).changes(CHANGE).never_shows(&[PASSWORD]);

    let auth = BASE64_STANDARD.encode(format!("ci:{PASSWORD}"));
    job.write("logins.json", json!({"auths": {&job.server.host: {"auth": auth}}}).to_string());
    review(json!({"registry_config_path": {"constant_value": "logins.json"}})).changes(CHANGE);
}

#[test]
fn the_chart_may_be_the_whole_address_and_its_version_a_range() {
    let (job, repository) = registry();
    let plan = Plan::upgrade(json!({}), json!({"version": ">1.0"})).chart_at(&format!("{repository}/shop"));
    job.review(plan).changes(CHANGE);
}

#[test]
fn a_wrong_login_or_version_is_missing_evidence() {
    let (job, repository) = registry();
    job.review(Plan::install(json!({"repository": repository, "version": "3.0.0"}))).could_not_look("not found");
    job.server.require_login("ci", "another");
    let attributes =
        json!({"repository": repository, "repository_username": "ci", "repository_password": sensitive(PASSWORD)});
    job.review(Plan::install(attributes)).could_not_look("could not be pulled").never_shows(&[PASSWORD]);
}

#[test]
fn an_index_or_a_dependency_may_point_into_a_registry() {
    let (job, repository) = registry();
    job.server
        .serve("/index.yaml", format!("entries: {{shop: [{{version: 1.0.0, urls: ['{repository}/shop:1.0.0']}}]}}"));
    job.review(Plan::install(json!({}))).has_settings(&["version: 1.0.0"]);

    let dependency = format!("dependencies: [{{name: shop, version: 2.x, repository: '{repository}'}}]");
    Chart::empty().named("all").metadata(&dependency).write(&job.path("all"));
    job.review(Plan::install(json!({"dependency_update": true})).chart_at("./all")).has_settings(&["version: 2.0.0"]);
}
