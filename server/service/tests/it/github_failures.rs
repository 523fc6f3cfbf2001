//! What the server does when GitHub fails, stalls or refuses.

use std::time::Duration;

use kubeplan_testkit::github::Fault;
use kubeplan_testkit::{FakeGitHub, TestServer, eventually, scenario};

use crate::fixture::{DANGEROUS, Fixture, REPOSITORY, ROUTINE, assert_has, assert_lacks};

fn with_nothing_fresh() -> kubeplan_testkit::ServerBuilder {
    TestServer::builder().tune(|settings| settings.timing.cache_lifetime = Duration::ZERO)
}

#[tokio::test]
async fn uploads_go_on_with_cached_keys_and_configuration() {
    let fixture =
        Fixture::with_server(with_nothing_fresh(), Some("hide: [{path: spec.template.spec.containers.image}]")).await;
    fixture.github.set_down(true);
    let fixture = Fixture { server: fixture.server.stop().await.start().await, ..fixture };
    fixture.pull.push();
    let run = fixture.pull.start_run("plan.yml");
    fixture.server.as_job_of(&run).upload_to(&fixture.pull, "prod", scenario(ROUTINE)).await.expect(201);
    run.end("success");
    eventually("the page to tell", async || fixture.page().await.contains("GitHub is unavailable").then_some(())).await;

    fixture.github.set_down(false);
    assert_has(&fixture.comment().await, &["pods roll"]);
    assert_lacks(&fixture.server.database.dump().await, &["storefront:4.19.0", "GitHub is unavailable"]);
    assert_eq!(fixture.check().await, "success");
}

#[tokio::test]
async fn what_was_never_fetched_is_a_503_and_nothing_is_stored() {
    let github = FakeGitHub::start();
    github.hold_webhooks();
    let pull = github.add_repository(REPOSITORY).open_pull("alice", &["main.tf"]);
    github.set_down(true);
    let server = TestServer::builder().github(&github).start().await;
    let job = server.as_actions(&pull.repository, &pull.merge_ref());
    for (client, needed) in [(&job, "key"), (&server, "configuration")] {
        let answer = client.upload_to(&pull, "prod", scenario(ROUTINE)).await.expect_problem(503, needed);
        assert!(answer.header("retry-after").parse::<u32>().unwrap() > 0);
    }
    assert_eq!(server.database.count("plans").await, 0);

    github.set_down(false);
    server.wait_until_idle().await;
    job.upload_to(&pull, "prod", scenario(ROUTINE)).await.expect(201);
}

#[tokio::test]
async fn a_branchs_claim_to_a_pull_request_counts_only_once_github_confirms_it() {
    let fixture = Fixture::new().await;
    fixture.github.set_down(true);
    let pull = fixture.repository.open_pull("alice", &["main.tf"]);
    for (git_ref, stack) in [(pull.branch_ref(), "own"), ("refs/heads/other".into(), "foreign")] {
        fixture
            .server
            .as_actions(&fixture.repository, &git_ref)
            .upload_to(&pull, stack, scenario(ROUTINE))
            .await
            .expect(201);
    }
    fixture.github.set_down(false);
    fixture.server.wait_until_idle().await;
    assert_has(&pull.bot_comment(), &["`own`"]);
    assert_lacks(&pull.bot_comment(), &["foreign"]);
}

#[tokio::test]
async fn a_write_that_failed_after_it_was_done_is_not_done_twice() {
    let fixture = Fixture::new().await;
    let head = fixture.pull.head();
    fixture.github.hold_webhooks();
    fixture.github.fail_next("POST", "/comments", Fault::AfterWrite);
    fixture.plan("prod", ROUTINE).await;
    fixture.github.fail_next("POST", "/check-runs", Fault::AfterWrite);
    fixture.github.fail_next("PATCH", "/comments", Fault::AfterWrite);
    fixture.plan("prod", DANGEROUS).await;
    assert_has(&fixture.pull.bot_comment(), &["will fail"]);
    let states: Vec<String> = fixture.repository.checks_on(&head).iter().map(|run| run.state().to_owned()).collect();
    assert_eq!(states, ["success", "failure"]);
}

#[tokio::test]
async fn a_call_times_out_and_its_late_write_is_put_right() {
    let timeout = Duration::from_secs(3);
    let fixture =
        Fixture::with_server(TestServer::builder().tune(move |settings| settings.timing.call_timeout = timeout), None)
            .await;
    fixture.github.hold_webhooks();
    fixture.github.fail_next("POST", "/comments", Fault::Late(timeout * 2));
    fixture.server.upload_to(&fixture.pull, "prod", scenario(ROUTINE)).await.expect(201);
    eventually("both writes", async || (fixture.github.count_calls("POST", "/comments") >= 2).then_some(())).await;
    assert_has(&fixture.comment().await, &["pods roll"]);
}

#[tokio::test]
async fn nothing_is_asked_until_retry_after_has_passed() {
    let fixture = Fixture::new().await;
    fixture.github.fail_next("GET", "/pulls/1", Fault::SecondaryLimit(Some(2)));
    fixture.plan("prod", ROUTINE).await;
    assert_has(&fixture.pull.bot_comment(), &["pods roll"]);
    let calls = fixture.github.calls();
    let limited = calls.iter().position(|call| call.status == 403).unwrap();
    assert!(calls[limited + 1].at - calls[limited].at >= Duration::from_secs(2));
}

#[tokio::test]
async fn a_secondary_limit_without_a_time_stops_every_replica_for_a_minute() {
    assert_stops_every_replica(Fault::SecondaryLimit(None)).await;
    assert_stops_every_replica(Fault::Status(429)).await;
}

async fn assert_stops_every_replica(limit: Fault) {
    let fixture = Fixture::new().await;
    let replica = TestServer::builder().github(&fixture.github).database(&fixture.server.database).start().await;
    replica.wait_until_idle().await;
    fixture.github.fail_next("GET", "/pulls/1", limit);
    fixture.server.upload_to(&fixture.pull, "prod", scenario(ROUTINE)).await.expect(201);
    eventually("the page to tell", async || fixture.page().await.contains("rate limit is used up until").then_some(()))
        .await;
    let paused = "installations where paused_until > now() + interval '20 seconds'";
    assert_eq!(fixture.server.database.count(paused).await, 1);

    let calls = fixture.github.count_calls("", "/pulls");
    fixture.pull.push();
    for server in [&fixture.server, &replica] {
        assert!(server.upload_to(&fixture.pull, "dev", scenario(ROUTINE)).await.status < 300);
    }
    assert_eq!(fixture.github.count_calls("", "/pulls"), calls);
}

#[tokio::test]
async fn a_used_up_quota_is_not_called_into() {
    let fixture = Fixture::new().await;
    fixture.github.set_quota(1, Duration::from_secs(3));
    fixture.plan("prod", ROUTINE).await;
    assert_has(&fixture.pull.bot_comment(), &["pods roll"]);
    assert!(fixture.github.calls().iter().all(|call| call.status != 403));
}

#[tokio::test]
async fn a_quota_that_others_used_up_is_waited_for() {
    let fixture = Fixture::new().await;
    fixture.github.set_quota(0, Duration::from_secs(3));
    fixture.plan("prod", ROUTINE).await;
    assert_has(&fixture.pull.bot_comment(), &["pods roll"]);
    assert!(fixture.github.calls().iter().filter(|call| call.status == 403).count() <= 1);
}

#[tokio::test]
async fn an_expired_token_is_replaced() {
    let fixture = Fixture::new().await;
    fixture.github.expire_tokens();
    fixture.plan("prod", ROUTINE).await;
    assert_has(&fixture.pull.bot_comment(), &["pods roll"]);
}

#[tokio::test]
async fn a_refusal_is_shown_on_the_page_and_not_tried_again_until_something_changes() {
    let fixture = Fixture::new().await;
    fixture.pull.set_locked(true);
    fixture.send("prod", DANGEROUS).await;
    assert_has(&fixture.page().await, &["issue is locked"]);
    assert_eq!(fixture.github.count_calls("POST", "/comments"), 1);
    assert_eq!(fixture.check().await, "failure");

    fixture.pull.set_locked(false);
    assert_has(&fixture.comment().await, &["will fail"]);
    assert_lacks(&fixture.page().await, &["issue is locked"]);

    fixture.repository.archive();
    fixture.plan("dev", ROUTINE).await;
    assert_has(&fixture.page().await, &["archived"]);
}

#[tokio::test]
async fn what_a_missing_permission_held_up_is_done_once_it_is_granted() {
    let fixture = Fixture::new().await;
    let set_checks =
        |level: &str| fixture.github.change_app(|app| app.permissions.insert("checks".into(), level.into()));
    set_checks("read");
    fixture.github.expire_tokens();
    fixture.plan("prod", ROUTINE).await;
    assert_has(&fixture.page().await, &["not accessible by integration"]);
    assert_has(&fixture.pull.bot_comment(), &["pods roll"]);

    set_checks("write");
    fixture.github.accept_permissions("acme");
    assert_eq!(fixture.check().await, "success");
}

#[tokio::test]
async fn a_token_that_github_does_not_know_yet_is_tried_again() {
    let fixture = Fixture::new().await;
    (0..4).for_each(|_| fixture.github.fail_next("GET", "/pulls/1", Fault::Status(401)));
    fixture.plan("prod", ROUTINE).await;
    assert_has(&fixture.pull.bot_comment(), &["pods roll"]);
}

#[tokio::test]
async fn the_wait_between_tries_grows() {
    let fixture = Fixture::new().await;
    fixture.github.hold_webhooks();
    (0..7).for_each(|_| fixture.github.fail_next("POST", "/comments", Fault::Status(500)));
    fixture.plan("prod", ROUTINE).await;
    let mut tries = fixture.github.calls();
    tries.retain(|call| call.line.starts_with("POST") && call.line.ends_with("/comments"));
    // At least half of 20 ms, doubled six times.
    assert!(tries[7].at - tries[6].at >= Duration::from_millis(640));
}

#[tokio::test]
async fn a_new_plan_does_not_wait_for_the_next_try() {
    let patient = TestServer::builder().tune(|settings| settings.timing.first_retry = Duration::from_secs(300));
    let fixture = Fixture::with_server(patient, None).await;
    fixture.github.fail_next("POST", "/comments", Fault::Status(502));
    fixture.server.upload_to(&fixture.pull, "dev", scenario(ROUTINE)).await.expect(201);
    eventually("the page to tell", async || fixture.page().await.contains("is trying again").then_some(())).await;
    fixture.send("prod", DANGEROUS).await;
    assert_has(&fixture.pull.bot_comment(), &["`dev`", "`prod`"]);
}
