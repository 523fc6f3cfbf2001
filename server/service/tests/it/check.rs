//! When the check run passes, waits and fails, and how it is posted.

use std::collections::BTreeMap;

use kubeplan_testkit::scenario;
use serde_json::json;

use crate::fixture::{DANGEROUS, Fixture, ROUTINE, UNCHANGED, assert_has};

const STACKS: &str = "
stacks:
  - {name: prod, paths: [prod, modules]}
  - {name: eu, paths: [eu, modules]}
  - {name: us, paths: [us, modules]}
  - {name: dev, paths: [dev, modules]}
  - {name: test, paths: [test, modules]}
";

#[tokio::test]
async fn it_follows_the_plans_of_the_head() {
    let fixture = Fixture::new().await;
    assert_eq!(fixture.check().await, "in_progress");
    for (name, state) in
        [(DANGEROUS, "failure"), (ROUTINE, "success"), ("errored-plan", "failure"), (UNCHANGED, "success")]
    {
        fixture.plan("prod", name).await;
        assert_eq!(fixture.check().await, state, "{name}");
    }
    let run = fixture.pull.check();
    assert_eq!((&*run.name, run.details_url), ("kubeplan", format!("{}/repos/acme/infra/pulls/1", fixture.server.url)));
}

#[tokio::test]
async fn it_is_never_green_before_the_last_of_five_stacks() {
    let fixture = Fixture::with_config(STACKS).await;
    let head = fixture.pull.push_files(&["modules/app/main.tf"]);
    for stack in ["prod", "eu", "us", "dev"] {
        fixture.send(stack, ROUTINE).await;
    }
    assert!(fixture.repository.checks_on(&head).iter().all(|run| run.conclusion.is_none()));
    assert_eq!(fixture.pull.check().title, "Waiting for 1 of 5 stacks");
    fixture.send("test", UNCHANGED).await;
    assert_eq!(fixture.check().await, "success");
}

#[tokio::test]
async fn it_passes_at_once_where_no_stack_is_concerned() {
    let fixture = Fixture::with_config(STACKS).await;
    fixture.pull.push_files(&["README.md", "production.txt"]);
    assert_eq!(fixture.check().await, "success");
    assert!(fixture.pull.comments().is_empty());
}

#[tokio::test]
async fn every_file_counts_be_it_renamed_on_a_later_page_or_past_what_github_lists() {
    let fixture = Fixture::with_config(STACKS).await;
    let pages: Vec<String> = (0..3001).map(|at| format!("docs/{at}.md")).collect();
    let pages: Vec<&str> = pages.iter().map(String::as_str).collect();
    let cases = [
        (vec!["eu/main.tf -> attic/main.tf"], "Waiting for 1 of 1 stack"),
        ([&pages[..150], &["us/main.tf", "eu/main.tf"]].concat(), "Waiting for 2 of 2 stacks"),
        (pages.clone(), "Waiting for 5 of 5 stacks"),
    ];
    for (files, title) in cases {
        fixture.pull.push_files(&files);
        fixture.server.wait_until_idle().await;
        assert_eq!(fixture.pull.check().title, title);
    }
}

#[tokio::test]
async fn it_does_not_hang_in_a_repository_without_terraform() {
    let fixture = Fixture::new().await;
    let elsewhere = fixture.github.add_repository("acme/website").open_pull("alice", &["index.html"]);
    fixture.server.wait_until_idle().await;
    assert_eq!(elsewhere.check().state(), "success");
}

#[tokio::test]
async fn without_configuration_only_prose_passes_with_no_plan() {
    let fixture = Fixture::new().await;
    fixture.plan("prod", ROUTINE).await;
    for (files, state) in [(["README.md", "docs/a.rst"], "success"), (["README.md", "values.yaml"], "in_progress")] {
        let pull = fixture.repository.open_pull("alice", &files);
        fixture.server.wait_until_idle().await;
        assert_eq!(pull.check().state(), state, "{files:?}");
    }
}

#[tokio::test]
async fn a_run_that_went_stale_is_followed_by_a_new_one() {
    let fixture = Fixture::new().await;
    fixture.pull.let_checks_go_stale();
    fixture.plan("prod", ROUTINE).await;
    assert_eq!(fixture.check().await, "success");
}

#[tokio::test]
async fn ci_can_add_stacks_and_report_one_that_failed() {
    let fixture = Fixture::with_config(STACKS).await;
    fixture.announce(json!({"expected": ["preview"]})).await;
    fixture.plan("prod", ROUTINE).await;
    assert_eq!(fixture.check().await, "in_progress");

    fixture.announce(json!({"failed": ["preview"]})).await;
    assert_eq!(fixture.check().await, "failure");
    assert_has(&fixture.pull.bot_comment(), &["1 stack failed to plan", "`preview`"]);
    fixture.plan("preview", UNCHANGED).await;
    assert_eq!(fixture.check().await, "success");
}

#[tokio::test]
async fn ci_can_say_that_there_are_no_stacks_only_where_none_is_configured() {
    for (fixture, state) in [(Fixture::new().await, "success"), (Fixture::with_config(STACKS).await, "in_progress")] {
        fixture.announce(json!({"expected": []})).await;
        assert_eq!(fixture.check().await, state);
    }
}

#[tokio::test]
async fn what_fails_it_is_configurable_but_an_errored_plan_always_does() {
    let fixture = Fixture::with_config("check: {fail_on: never}").await;
    fixture.plan("prod", DANGEROUS).await;
    assert_eq!(fixture.check().await, "success");

    let report = kubeplan_engine::review(scenario(DANGEROUS), &Default::default()).unwrap();
    let levels: BTreeMap<_, _> = report.findings.iter().map(|finding| (&finding.rule, "warning")).collect();
    let as_warnings = format!("rules: {}", json!(levels));
    for (check, state) in [("{fail_on: warning}", "failure"), ("{fail_on: danger}", "success")] {
        fixture.repository.set_config(format!("check: {check}\n{as_warnings}"));
        assert_eq!(fixture.check().await, state);
    }
    fixture.repository.set_config("check: {fail_on: never}");
    fixture.plan("dev", "errored-plan").await;
    assert_eq!(fixture.check().await, "failure");
}

#[tokio::test]
async fn rerun_reads_everything_afresh_and_posts_a_new_run() {
    let fixture = Fixture::new().await;
    fixture.plan("prod", DANGEROUS).await;
    let first = fixture.pull.check();
    fixture.pull.rerun_check();
    assert_eq!(fixture.check().await, "failure");
    assert!(fixture.pull.check().id > first.id);

    fixture.github.hold_webhooks();
    fixture.repository.set_config("check: {fail_on: never}");
    fixture.github.release_webhooks(Vec::clear);
    fixture.pull.rerun_suite();
    assert_eq!(fixture.check().await, "success");
}

#[tokio::test]
async fn a_second_pull_request_with_the_same_head_cannot_turn_it_green() {
    let fixture = Fixture::new().await;
    fixture.plan("prod", DANGEROUS).await;
    fixture.repository.set_config_on("lenient", "check: {fail_on: never}");
    let twin = fixture.pull.open_twin("lenient");
    fixture.server.upload_to(&twin, "prod", scenario(DANGEROUS)).await.expect(201);
    assert_eq!(fixture.check().await, "failure");
    fixture.pull.close();
    assert_eq!(fixture.check().await, "success");
}

#[tokio::test]
async fn a_partial_plan_has_one_verdict_everywhere() {
    let fixture = Fixture::with_config("rules: {plan-incomplete: off}").await;
    let plan = json!({"format_version": "1.2", "planned_values": {}, "resource_changes": [], "complete": false});
    let uploaded = fixture.server.upload_to(&fixture.pull, "prod", plan.to_string()).await.expect(201);
    assert_eq!(uploaded.field("verdict"), "ok");
    let one = fixture.server.get(&format!("/api/v1/plans/{}", uploaded.field("id"))).await.json();
    let listed = fixture.server.get("/api/v1/repos/acme/infra/plans").await.json();
    let pull = fixture.server.get("/api/v1/repos/acme/infra/pulls/1").await.json();
    assert_eq!([&one["verdict"], &listed["items"][0]["verdict"], &pull["verdict"]], ["ok"; 3]);
    assert!(!fixture.page().await.contains("No changes"));
}
