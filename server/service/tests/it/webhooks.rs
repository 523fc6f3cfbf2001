//! Deliveries, and what happens to pull requests, repositories and installations.

use kubeplan_testkit::github::{WEBHOOK_SECRET, signature};
use kubeplan_testkit::{Answer, FakeGitHub, Sendable, TestServer, scenario};
use reqwest::Method;
use serde_json::json;

use crate::fixture::{DANGEROUS, Fixture, REPOSITORY, ROUTINE, assert_has, assert_lacks};

type Act<'a> = &'a dyn Fn();

async fn deliver(server: &TestServer, event: &str, body: &'static str, signature: &str) -> Answer {
    let request = server.anonymous().request(Method::POST, "/webhooks/github").header("x-github-event", event);
    request.header("x-github-delivery", event).header("x-hub-signature-256", signature).body(body).answer().await
}

#[tokio::test]
async fn the_signature_is_checked_over_the_raw_body() {
    let (server, _github) = TestServer::with_github().await;
    let body = "{ \"zen\" :\"Keep it \\u0073imple.\" }\n";
    let wrong =
        [signature("another secret", body.as_bytes()), signature(WEBHOOK_SECRET, body.trim().as_bytes()), "".into()];
    for signature in wrong {
        deliver(&server, "ping", body, &signature).await.expect(401);
    }
    assert_eq!(server.database.count("deliveries").await, 0);
    deliver(&server, "ping", body, &signature(WEBHOOK_SECRET, body.as_bytes())).await.expect(202);
}

#[tokio::test]
async fn githubs_own_test_vector_is_accepted() {
    let github = FakeGitHub::start();
    let builder = TestServer::builder().github(&github).flags(["--github-webhook-secret=It's a Secret to Everybody"]);
    let signature = "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17";
    deliver(&builder.start().await, "ping", "Hello, World!", signature).await.expect_problem(400, "not JSON");
}

#[tokio::test]
async fn unknown_events_and_actions_are_taken_and_ignored() {
    let fixture = Fixture::new().await;
    fixture.github.send_event("teleport", json!({"action": "arrived", "padding": "x".repeat(3 << 20)}));
    fixture.github.send_event("pull_request", json!({"action": "levitated"}));
    fixture.server.wait_until_idle().await;
    assert!(fixture.github.deliveries().iter().all(|delivery| delivery.status == 202));
}

#[tokio::test]
async fn a_delivery_is_stored_and_answered_while_github_is_down() {
    let fixture = Fixture::new().await;
    fixture.github.set_down(true);
    let sent = fixture.github.deliveries().len();
    fixture.pull.push();
    let delivery =
        kubeplan_testkit::eventually("the delivery", async || fixture.github.deliveries().get(sent).cloned()).await;
    assert_eq!(delivery.status, 202);
    fixture.github.set_down(false);
    assert_eq!(fixture.check().await, "in_progress");
}

#[tokio::test]
async fn any_order_and_any_repeats_end_the_same() {
    let fixture = Fixture::new().await;
    for seed in 0..4 {
        fixture.github.hold_webhooks();
        let pull = fixture.repository.open_pull("alice", &["main.tf"]);
        fixture.server.upload_to(&pull, "prod", scenario(DANGEROUS)).await.expect(201);
        pull.push();
        pull.close();
        pull.reopen();
        let head = pull.force_push();
        fixture.server.upload_to(&pull, "prod", scenario(ROUTINE)).await.expect(201);
        fixture.server.announce(REPOSITORY, &head, json!({"expected": ["prod"]})).await.expect(200);
        fixture.github.release_webhooks(|held| {
            held.extend(held.clone());
            fastrand::Rng::with_seed(seed).shuffle(held);
        });
        fixture.server.wait_until_idle().await;
        assert_has(&pull.bot_comment(), &["kubeplan: 1 change, no warnings", &format!("commit {}", &head[..7])]);
        assert_eq!(pull.check().state(), "success");
    }
    assert_eq!(fixture.server.database.count("pulls where state = 'open'").await, 5);
}

#[tokio::test]
async fn a_pull_request_is_followed_to_its_merge() {
    let fixture = Fixture::new().await;
    let acts: [(&str, Act); 3] = [
        ("closed", &|| fixture.pull.close()),
        ("open", &|| fixture.pull.reopen()),
        ("merged", &|| drop(fixture.pull.merge())),
    ];
    for (state, act) in acts {
        act();
        fixture.server.wait_until_idle().await;
        assert_eq!(fixture.server.database.count(&format!("pulls where state = '{state}'")).await, 1, "{state}");
    }
}

#[tokio::test]
async fn deliveries_that_were_missed_are_caught_up_on() {
    let fixture = Fixture::new().await;
    fixture.plan("prod", DANGEROUS).await;
    let handles = fixture.handles();
    let Fixture { server, github, pull, repository } = fixture;
    let stopped = server.stop().await;
    github.change_app(|app| app.hook_url = Some("http://127.0.0.1:1/webhooks/github".into()));
    pull.comment("bob", &handles.iter().map(|id| format!("/kubeplan ack {id} fine\n")).collect::<String>());
    let opened = repository.open_pull("alice", &["main.tf"]);
    kubeplan_testkit::eventually("the deliveries to fail", async || github.deliveries_once_idle()).await;

    // Until the fake knows the new port, a redelivery would fail again.
    github.set_down(true);
    let server = stopped.start().await;
    github.set_down(false);
    server.wait_until_idle().await;
    assert_eq!((pull.check().state(), opened.check().state()), ("success", "in_progress"));
}

#[tokio::test]
async fn a_suspended_or_removed_app_takes_no_token_and_catches_up_when_it_is_back() {
    let fixture = Fixture::new().await;
    let (github, repository) = (&fixture.github, &fixture.repository);
    let acts: [(Act, Act); 3] = [
        (&|| github.suspend("acme", true), &|| github.suspend("acme", false)),
        (&|| repository.remove_from_installation(), &|| repository.install()),
        (&|| github.uninstall("acme"), &|| repository.install()),
    ];
    for (at, (leave, come_back)) in acts.into_iter().enumerate() {
        leave();
        fixture.server.wait_until_idle().await;
        let (job, stack) = (fixture.server.as_actions(repository, "refs/pull/1/merge"), format!("stack-{at}"));
        job.upload_to(&fixture.pull, &stack, "{}").await.expect_problem(403, "not installed");
        fixture.plan(&stack, ROUTINE).await;
        assert!(fixture.pull.bot_comments().iter().all(|comment| !comment.body.contains(&stack)));
        come_back();
        assert_has(&fixture.comment().await, &[&stack]);
    }
}

#[tokio::test]
async fn plans_from_before_the_installation_get_their_comment() {
    let (server, github) = TestServer::with_github().await;
    let repository = github.add_repository_without_app(REPOSITORY);
    let pull = repository.open_pull("alice", &["main.tf"]);
    server.upload_to(&pull, "prod", scenario(ROUTINE)).await.expect(201);
    repository.install();
    server.wait_until_idle().await;
    assert_has(&pull.bot_comment(), &["pods roll"]);
}

#[tokio::test]
async fn history_follows_a_renamed_or_transferred_repository_and_not_its_old_name() {
    let fixture = Fixture::with_server(TestServer::builder().flags(["--github-accounts=globex"]), None).await;
    fixture.github.add_repository("globex/other");
    fixture.plan("prod", ROUTINE).await;
    for name in ["acme/platform", "globex/platform"] {
        fixture.repository.rename(name);
        assert_has(&fixture.comment().await, &[&format!("/repos/{name}/pulls/1"), "pods roll"]);
        assert_has(&fixture.page().await, &["prod"]);
    }
    let namesake = fixture.github.add_repository(REPOSITORY).open_pull("alice", &["main.tf"]);
    fixture.server.upload_to(&namesake, "new", scenario(DANGEROUS)).await.expect(201);
    fixture.server.wait_until_idle().await;
    assert_lacks(&namesake.bot_comment(), &["`prod`"]);
    assert_lacks(&fixture.pull.bot_comment(), &["`new`"]);
}

#[tokio::test]
async fn a_rename_that_was_not_heard_of_is_found_through_the_redirect() {
    let fixture = Fixture::new().await;
    fixture.github.hold_webhooks();
    fixture.repository.rename("acme/platform");
    fixture.github.release_webhooks(Vec::clear);
    fixture
        .server
        .upload(REPOSITORY, &format!("pull=1&commit={}", fixture.pull.head()), scenario(ROUTINE))
        .await
        .expect(201);
    assert_has(&fixture.comment().await, &["/repos/acme/platform/pulls/1"]);
}

#[tokio::test]
async fn the_name_of_a_deleted_repository_inherits_nothing() {
    let fixture = Fixture::new().await;
    fixture.plan("prod", DANGEROUS).await;
    fixture.repository.delete();
    let pull = fixture.github.add_repository(REPOSITORY).open_pull("alice", &["main.tf"]);
    fixture.server.wait_until_idle().await;
    fixture.server.upload_to(&pull, "dev", scenario(ROUTINE)).await.expect(201);
    fixture.server.announce(REPOSITORY, &pull.head(), json!({"expected": ["dev"]})).await.expect(200);
    fixture.server.wait_until_idle().await;
    assert_lacks(&pull.bot_comment(), &["`prod`"]);
    assert_eq!(pull.check().state(), "success");
}
