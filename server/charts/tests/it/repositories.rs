//! Charts from an HTTP repository, from its alias, and from a URL.

use std::time::Duration;

use crate::support::*;

const CHANGE: &[&str] = &["settings data.version: 1.0.0 -> 2.0.0"];
const PASSWORD: &str = "Xk29-repo/Zq81";

fn chart(version: &str) -> Chart {
    Chart::with_settings("version: {{ .Chart.Version }}").version(version)
}

fn two_versions() -> Job {
    Job::with(&[chart("1.0.0"), chart("2.0.0")])
}

fn with_login(plan: Plan) -> Plan {
    plan.with(json!({"repository_username": "ci", "repository_password": sensitive(PASSWORD)}))
}

#[test]
fn an_upgrade_costs_one_index_two_archives_and_two_runs_of_helm() {
    let mut job = two_versions();
    let runs = job.count_helm_runs();
    job.review(Plan::new_version()).changes(CHANGE).is_quiet();
    assert_eq!(job.server.take_requests(), ["/index.yaml", "/shop-1.0.0.tgz", "/shop-2.0.0.tgz"]);
    assert_eq!(runs(), 2);
}

#[test]
fn the_cache_serves_an_archive_until_its_digest_changes() {
    let job = two_versions();
    job.review(Plan::new_version());
    job.server.take_requests();
    job.server.publish(&[chart("1.0.0"), Chart::with_settings("version: again").version("2.0.0")]);
    job.review(Plan::new_version()).changes(&["settings data.version: 1.0.0 -> again"]);
    assert_eq!(job.server.take_requests(), ["/index.yaml", "/shop-2.0.0.tgz"]);
}

#[test]
fn a_range_takes_the_newest_version_in_it_and_the_old_side_is_the_deployed_one() {
    let job = Job::with(&["1.0.0", "1.4.0", "1.5.0-rc.1", "2.0.0"].map(chart));
    let plan = Plan::upgrade(json!({"metadata": {"version": "1.0.0"}}), json!({})).with(json!({"version": "^1.0"}));
    job.review(plan.of_provider_2()).changes(&["settings data.version: 1.0.0 -> 1.4.0"]);
    job.review(Plan::install(json!({"version": UNKNOWN}))).has_settings(&["version: 2.0.0"]);
}

#[test]
fn a_version_that_the_code_takes_from_another_resource_is_not_guessed() {
    let plan = Plan::upgrade(json!({}), json!({"version": UNKNOWN}));
    let plan = plan.code(json!({"version": {"references": ["terraform_data.version.output"]}}));
    two_versions().review(plan).could_not_look("known only after apply");
}

#[test]
fn a_login_is_sent_and_never_shown() {
    let job = two_versions();
    job.server.require_login("ci", PASSWORD);
    job.review(with_login(Plan::new_version())).changes(CHANGE).never_shows(&[PASSWORD]);
    job.review(Plan::new_version()).could_not_look("HTTP 401");
}

#[test]
fn the_old_side_is_fetched_with_the_new_password() {
    let job = two_versions();
    job.server.require_login("ci", PASSWORD);
    let plan = Plan::upgrade(json!({"repository_password": sensitive("expired-4711")}), json!({"version": "2.0.0"}));
    job.review(with_login(plan)).changes(CHANGE);
}

#[test]
fn a_login_may_be_part_of_the_address() {
    let job = two_versions();
    job.server.require_login("ci", PASSWORD);
    let at = |folder: &str| json!({"repository": format!("http://ci:Xk29-repo%2FZq81@{}{folder}", job.server.host)});
    job.review(Plan::new_version().with(at(""))).changes(CHANGE).never_shows(&["Zq81"]);
    job.review(Plan::new_version().with(at("/gone"))).could_not_look("HTTP 404").never_shows(&["Zq81"]);
}

#[test]
fn a_login_goes_to_another_server_only_with_pass_credentials() {
    let (job, other) = (Job::with(&[]), Server::start());
    other.serve("/shop.tgz", chart("1.0.0").archive());
    job.server
        .serve("/index.yaml", format!("entries: {{shop: [{{version: 1.0.0, urls: ['{}/shop.tgz']}}]}}", other.url));
    job.review(with_login(Plan::install(json!({})))).has_effects(&["create settings"]);
    assert!(!other.has_seen_login());
    job.review(with_login(Plan::install(json!({"pass_credentials": true}))));
    assert!(other.has_seen_login());
}

#[test]
fn a_login_follows_a_redirect_only_within_its_server() {
    let (job, other) = (two_versions(), Server::start());
    job.server.require_login("ci", PASSWORD);
    other.serve("/signed.tgz", chart("2.0.0").archive());
    job.server.redirect("/old/index.yaml", "/index.yaml");
    job.server.redirect("/old/shop-1.0.0.tgz", "../shop-1.0.0.tgz");
    job.server.redirect("/old/shop-2.0.0.tgz", &format!("{}/signed.tgz", other.url));
    let plan = Plan::new_version().with(json!({"repository": format!("{}/old", job.server.url)}));
    job.review(with_login(plan)).changes(CHANGE);
    assert!(!other.has_seen_login());
}

#[test]
fn an_address_in_the_index_is_relative_to_the_repository() {
    let job = two_versions();
    job.server.serve("/team/files/new.tgz", chart("2.0.0").archive());
    job.server.serve(
        "/team/index.yaml",
        "entries:\n  shop:\n  - {version: 1.0.0, urls: [../shop-1.0.0.tgz]}\n  - {version: v2.0.0, urls: [files/new.tgz]}",
    );
    job.review(Plan::new_version().with(json!({"repository": format!("{}/team", job.server.url)}))).changes(CHANGE);
}

#[test]
fn a_chart_is_found_among_others_in_the_index() {
    let job =
        Job::with(&[chart("2.0.0").named("cart"), chart("1.0.0"), chart("2.0.0"), chart("1.0.0").named("shop-2")]);
    job.review(Plan::new_version()).changes(CHANGE);
    job.review(Plan::install(json!({"chart": "shop-2"}))).has_settings(&["version: 1.0.0"]);
    job.review(Plan::install(json!({"chart": "cart"}))).could_not_look("`cart` in version `1.0.0`");
}

#[test]
fn a_dropped_old_version_is_missing_evidence() {
    Job::of(chart("2.0.0")).review(Plan::new_version()).could_not_look("`shop` in version `1.0.0`");
}

#[test]
fn after_a_move_the_old_side_may_come_from_the_new_repository() {
    let job = two_versions();
    let before = json!({"repository": format!("{}/closed", job.server.url)});
    job.review(Plan::upgrade(before, json!({"version": "2.0.0"}))).changes(CHANGE);
}

#[test]
fn a_repository_that_is_gone_or_is_none_is_missing_evidence() {
    let job = two_versions();
    job.server.serve("/page/index.yaml", "<html>Sign in</html>");
    job.server.serve("/shop-2.0.0.tgz", "no archive");
    let at = |repository: String| job.review(Plan::new_version().with(json!({"repository": repository})));
    at(format!("{}/gone", job.server.url)).could_not_look("/gone/index.yaml` could not be downloaded: HTTP 404");
    at(format!("{}/page", job.server.url)).could_not_look("`index.yaml` is not valid");
    at(job.server.url.clone()).could_not_look("the chart cannot be read");
    at(format!("s3://{}", job.server.host)).could_not_look("runs no Helm plugin");
    at(UNKNOWN.into()).could_not_look("known only after apply");
}

#[test]
fn a_server_that_hangs_is_given_up() {
    let mut job = two_versions();
    job.options.time_limit = Duration::from_secs(1);
    job.server.hang_on("/index.yaml");
    job.review(Plan::new_version()).could_not_look("no answer within");
}

#[test]
fn a_chart_may_be_a_url() {
    let job = two_versions();
    let at = |version: &str| json!({"chart": format!("{}/shop-{version}.tgz", job.server.url), "version": version});
    job.review(Plan::upgrade(at("1.0.0"), at("2.0.0")).with(json!({"repository": null}))).changes(CHANGE);
}

#[test]
fn a_url_that_now_serves_another_version_is_not_taken_for_the_old_side() {
    let job = Job::with(&[]);
    job.server.serve("/latest.tgz", chart("2.0.0").archive());
    let plan = Plan::new_version().chart_at(&format!("{}/latest.tgz", job.server.url));
    job.review(plan).could_not_look("the deployed version `1.0.0`");
}

#[test]
fn an_alias_has_the_address_and_the_login_that_helm_repo_add_saved() {
    let job = two_versions();
    job.server.require_login("ci", PASSWORD);
    let saved =
        json!({"repositories": [{"name": "team", "url": job.server.url, "username": "ci", "password": PASSWORD}]});
    job.write("repositories.yaml", saved.to_string());
    let review = |attributes| {
        let provider = json!({"repository_config_path": {"constant_value": "repositories.yaml"}});
        job.review(Plan::new_version().with(attributes).provider(provider))
    };
    review(json!({"repository": "team"})).changes(CHANGE);
    review(json!({"repository": null, "chart": "team/shop"})).changes(CHANGE);
    review(json!({"repository": "other"})).could_not_look("no repository has such an alias");
}
