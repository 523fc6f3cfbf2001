//! A plan counts for the base that it was made for.

use kubeplan_testkit::scenario;
use serde_json::json;

use crate::fixture::{Fixture, REPOSITORY, ROUTINE, assert_has, assert_lacks};

#[tokio::test]
async fn a_pull_request_that_is_moved_loses_its_green_until_it_is_planned_again() {
    let fixture = Fixture::with_config("stacks: [{name: prod}]").await;
    fixture.repository.set_config_on("release", "stacks: [{name: prod}]");
    fixture.send("prod", ROUTINE).await;
    assert_eq!(fixture.check().await, "success");

    fixture.pull.set_base("release");
    assert_eq!(fixture.check().await, "in_progress");
    assert_has(&fixture.pull.bot_comment(), &["kubeplan: outdated", "planned for the base `main`"]);
    assert_has(&fixture.page().await, &["Plans for the old base"]);
    let entry = fixture.pull.add_to_merge_queue();
    fixture.server.wait_until_idle().await;
    assert_eq!(entry.check().state(), "in_progress");

    // The same Report is no repeat: it is now of another merge.
    fixture.send("prod", ROUTINE).await;
    assert_eq!(fixture.check().await, "success");
    assert_lacks(&fixture.pull.bot_comment(), &["outdated", "planned for the base"]);
}

#[tokio::test]
async fn what_ci_announced_for_the_old_base_is_forgotten() {
    for target in ["?pull=1", ""] {
        let fixture = Fixture::new().await;
        let path = format!("/api/v1/repos/{REPOSITORY}/commits/{}/stacks{target}", fixture.pull.head());
        let none = fixture.server.request(reqwest::Method::PUT, &path).json(&json!({"expected": []}));
        kubeplan_testkit::Sendable::answer(none).await.expect(200);
        assert_eq!(fixture.check().await, "success");
        fixture.pull.set_base("release");
        assert_eq!(fixture.check().await, "in_progress", "{target}");
    }
}

#[tokio::test]
async fn a_job_that_began_before_the_move_plans_the_old_merge_however_late_it_ends() {
    let fixture = Fixture::new().await;
    let old = fixture.pull.start_run("plan.yml");
    fixture.pull.set_base("release");
    fixture.send_from(&old, "staging", ROUTINE).await;
    old.end("success");
    let by_token = format!("pull=1&commit={}&base=refs/heads/main", fixture.pull.head());
    fixture.server.upload(REPOSITORY, &by_token, scenario(ROUTINE)).await.expect(201);
    assert_eq!(fixture.check().await, "in_progress");

    let new = fixture.pull.start_run("plan.yml");
    fixture.send_from(&new, "prod", ROUTINE).await;
    new.end("success");
    assert_eq!(fixture.check().await, "success");
    assert_lacks(&fixture.pull.bot_comment(), &["`staging`"]);
}

#[tokio::test]
async fn a_plan_for_the_new_base_counts_though_it_comes_before_the_event() {
    let fixture = Fixture::new().await;
    fixture.github.hold_webhooks();
    fixture.pull.set_base("release");
    let query = format!("pull=1&commit={}&base=release", fixture.pull.head());
    fixture.server.upload(REPOSITORY, &query, scenario(ROUTINE)).await.expect(201);
    fixture.github.release_webhooks(|_| {});
    assert_eq!(fixture.check().await, "success");
}

#[tokio::test]
async fn a_workflow_that_last_ran_for_the_old_base_does_not_vouch_for_the_new_one() {
    let fixture = Fixture::new().await;
    let plan = async |stack: &str| {
        let run = fixture.pull.start_run(&format!("{stack}.yml"));
        fixture.send_from(&run, stack, ROUTINE).await;
        run.end("success");
        fixture.check().await
    };
    plan("dev").await;
    assert_eq!(plan("prod").await, "success");
    fixture.pull.set_base("release");
    assert_eq!([plan("dev").await, plan("prod").await], ["in_progress", "success"]);
}
