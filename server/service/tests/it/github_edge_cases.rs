//! Rare answers from GitHub that no retry changes.

use std::time::Duration;

use kubeplan_testkit::github::Fault;
use kubeplan_testkit::{TestServer, eventually, scenario};

use crate::fixture::{DANGEROUS, Fixture, REPOSITORY, ROUTINE, assert_has};

const STACKS: &str = "stacks: [{name: prod, paths: [prod]}, {name: dev, paths: [dev]}]";

#[tokio::test]
async fn a_pull_request_that_github_does_not_find_is_given_up_and_stays_so() {
    let (server, github) = TestServer::with_github().await;
    let repository = github.add_repository_without_app(REPOSITORY);
    server.upload(REPOSITORY, "pull=1&commit=abc1234", scenario(ROUTINE)).await.expect(201);
    repository.install();
    server.wait_until_idle().await;
    assert_eq!(server.database.count("pulls where state = 'closed'").await, 1);
    let calls = github.count_calls("GET", "/pulls/1");
    assert!((2..=20).contains(&calls), "{calls}");

    let server = server.stop().await.start().await;
    github.accept_permissions("acme");
    server.wait_until_idle().await;
    assert_eq!(github.count_calls("GET", "/pulls/1"), calls);

    let opened = repository.open_pull("alice", &["main.tf"]);
    server.wait_until_idle().await;
    assert_eq!((opened.number, opened.check().state()), (1, "in_progress"));
}

#[tokio::test]
async fn a_pull_request_that_vanishes_does_not_cost_the_others_their_checks() {
    let fixture = Fixture::new().await;
    fixture.pull.set_hidden(true);
    fixture.server.upload_to(&fixture.pull, "prod", scenario(ROUTINE)).await.expect(201);
    let other = fixture.repository.open_pull("bob", &["README.md"]);
    fixture.server.wait_until_idle().await;
    assert_eq!(other.check().state(), "success");
    assert!(fixture.github.calls().len() < 80, "{:#?}", fixture.github.calls());
}

#[tokio::test]
async fn a_404_just_after_a_pull_request_is_opened_passes() {
    let fixture = Fixture::new().await;
    (0..3).for_each(|_| fixture.github.fail_next("GET", "/pulls/2", Fault::Status(404)));
    let pull = fixture.repository.open_pull("alice", &["main.tf"]);
    fixture.server.wait_until_idle().await;
    assert!(fixture.github.has_met_planned_faults() && pull.check().state() == "in_progress");
}

#[tokio::test]
async fn a_diff_that_github_cannot_make_expects_every_stack_and_stops_nothing() {
    let fixture = Fixture::with_config(STACKS).await;
    fixture.pull.grow_too_large_to_diff();
    fixture.pull.push();
    fixture.send("prod", DANGEROUS).await;
    fixture.acknowledge_all("bob").await;
    assert_eq!(fixture.pull.check().title, "Waiting for 1 of 2 stacks");
    fixture.send("dev", ROUTINE).await;
    let entry = fixture.pull.add_to_merge_queue();
    assert_eq!([fixture.check().await.as_str(), entry.check().state()], ["success"; 2]);

    fixture.pull.push_config("check: {fail_no: never}");
    assert_eq!(fixture.check().await, "failure");
    assert_has(&fixture.pull.check().summary, &["fail_no"]);
}

#[tokio::test]
async fn files_that_github_keeps_failing_to_list_do_not_hold_up_bad_news() {
    let fixture = Fixture::with_config(STACKS).await;
    (0..10_000).for_each(|_| fixture.github.fail_next("GET", "/files", Fault::Status(502)));
    let head = fixture.pull.push();
    fixture.server.upload_to(&fixture.pull, "prod", scenario(DANGEROUS)).await.expect(201);
    let has_failed = async || fixture.repository.checks_on(&head).pop().filter(|run| run.state() == "failure");
    assert_has(&eventually("the check to fail", has_failed).await.summary, &["Waiting for the plans of `dev`"]);
}

#[tokio::test]
async fn the_files_are_asked_for_again_after_a_failure() {
    let fixture = Fixture::with_config(STACKS).await;
    (0..7).for_each(|_| fixture.github.fail_next("GET", "/files", Fault::Status(502)));
    fixture.pull.push();
    fixture.send("prod", ROUTINE).await;
    assert_eq!(fixture.check().await, "success");
}

#[tokio::test]
async fn a_job_that_is_queued_without_end_is_held_back_across_restarts_and_holds_up_no_other() {
    let builder = TestServer::builder().tune(|settings| {
        settings.timing.calls_in_a_row = 20;
        settings.timing.time_to_earn_a_call = Duration::from_secs(3600);
    });
    let Fixture { mut server, github, repository, pull } = Fixture::with_server(builder, None).await;
    let is_due = "graphile_worker.jobs where run_at <= now() or locked_at is not null";
    for round in 0..40 {
        if round == 30 {
            server = server.stop().await.start().await;
        }
        pull.set_title(&format!("Title {round}"));
        let is_idle =
            async || github.deliveries_once_idle().and((server.database.count(is_due).await == 0).then_some(()));
        eventually("the due jobs to end", is_idle).await;
    }
    let calls = github.count_calls("GET", "/pulls/1");
    assert!((10..=21).contains(&calls), "{calls}");

    let other = repository.open_pull("bob", &["main.tf"]);
    eventually("the other's check", async || repository.checks_on(&other.head()).pop()).await;
}

#[tokio::test]
async fn an_organizations_new_name_is_known_at_once() {
    let fixture = Fixture::new().await;
    fixture.plan("prod", ROUTINE).await;
    fixture.github.rename_account("acme", "acme-corp");
    assert_has(&fixture.comment().await, &["/repos/acme-corp/infra/pulls/1"]);
}

#[tokio::test]
async fn a_workflow_that_follows_a_push_may_write_to_that_branch() {
    let fixture = Fixture::new().await;
    let (on_main, pushed) = (fixture.repository.push("main"), fixture.repository.push("release"));
    for (event, status) in [("workflow_run", 201), ("push", 403)] {
        let job =
            fixture.server.as_job_of(&fixture.repository.start_run("send.yml", event, "refs/heads/main", &on_main));
        job.upload(REPOSITORY, &format!("branch=release&commit={pushed}"), scenario(ROUTINE)).await.expect(status);
    }
}

#[tokio::test]
async fn a_job_on_a_comment_that_sends_the_default_branch_is_told_what_it_can_do() {
    let fixture = Fixture::new().await;
    let on_main = fixture.repository.push("main");
    let job = fixture.server.as_job_of(&fixture.repository.start_run(
        "plan.yml",
        "issue_comment",
        "refs/heads/main",
        &on_main,
    ));
    let answer = job.upload(REPOSITORY, &format!("pull=1&commit={on_main}"), scenario(ROUTINE)).await;
    answer.expect_problem(422, "check the pull request out");
}

#[tokio::test]
async fn reading_an_unchanged_pull_request_again_costs_no_quota() {
    let fixture = Fixture::new().await;
    fixture.plan("prod", ROUTINE).await;
    let path = format!("/pulls/{}", fixture.pull.number);
    let reads = || fixture.github.calls().into_iter().filter(|call| call.line.ends_with(&path)).map(|call| call.status);
    let before = reads().count();
    fixture.plan("staging", ROUTINE).await;
    assert!(reads().count() > before && reads().skip(before).all(|status| status == 304));

    fixture.pull.set_title("A new title");
    fixture.plan("test", ROUTINE).await;
    assert!(fixture.page().await.contains("A new title"));
}

#[tokio::test]
async fn a_push_is_taken_from_its_webhook_unless_an_event_is_missing() {
    let fixture = Fixture::new().await;
    let reads = || fixture.github.calls().iter().filter(|call| call.line.ends_with("/pulls/1")).count();
    for misses_a_push in [false, true] {
        fixture.plan("prod", ROUTINE).await;
        // GitHub's times are whole seconds, and only a later second is known to be later.
        tokio::time::sleep(std::time::Duration::from_millis(1100)).await;
        let before = reads();
        fixture.github.hold_webhooks();
        if misses_a_push {
            fixture.pull.push();
        }
        let head = fixture.pull.push();
        fixture.github.release_webhooks(|held| drop(held.drain(..held.len() - 1)));

        assert_eq!(fixture.check().await, "in_progress");
        assert_eq!(fixture.server.database.count(&format!("pulls where head_sha = '{head}'")).await, 1);
        assert_eq!(reads() > before, misses_a_push);
    }
}
