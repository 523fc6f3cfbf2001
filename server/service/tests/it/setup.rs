//! Registering the App at /setup, and `kubeplan doctor`.

use kubeplan_service::{Health, diagnose};
use kubeplan_testkit::github::{CLIENT_SECRET, WEBHOOK_SECRET};
use kubeplan_testkit::{FakeGitHub, Sendable, TestServer, scenario, settings};
use reqwest::Method;

use crate::fixture::{REPOSITORY, ROUTINE, assert_has, assert_lacks};

fn attribute(page: &str, before: &str) -> String {
    let value = page.split_once(before).unwrap().1.split_once('"').unwrap().0;
    value.replace("&#34;", "\"").replace("&#39;", "'").replace("&#38;", "&")
}

/// Does what the browser does, up to the address that GitHub sends it back to.
async fn submit_manifest(server: &TestServer) -> String {
    let page = server.get("/setup?organization=acme").await.expect(200).text;
    let action = attribute(page.split_once("<main").unwrap().1, "<form method=\"post\" action=\"");
    assert_has(&action, &["/organizations/acme/settings/apps/new?state="]);
    let form = [("manifest", attribute(&page, "name=\"manifest\" value=\""))];
    let answer = server.anonymous().request(Method::POST, &action).form(&form).answer().await;
    answer.expect(302).header("location").to_owned()
}

async fn registered() -> (TestServer, FakeGitHub) {
    let github = FakeGitHub::start();
    github.change_app(|app| app.permissions.clear());
    let server = TestServer::builder().github_without_app(&github).start().await;
    let answer = server.get(&submit_manifest(&server).await).await.expect(303);
    assert_eq!(answer.header("location"), format!("{}/apps/kubeplan-acme-renamed/installations/new", github.url()));
    (server, github)
}

/// Each diagnosis that is not good, as one line.
async fn complaints(server: &TestServer, overrides: &[&str]) -> String {
    let mut flags = server.flags();
    flags.push(format!("--public-url={}", server.url));
    flags.extend(overrides.iter().map(|flag| flag.to_string()));
    let diagnoses = diagnose(&settings(&flags).unwrap()).await;
    let bad = diagnoses.iter().filter(|diagnosis| diagnosis.health != Health::Good);
    bad.map(|diagnosis| format!("{:?} {}: {}\n", diagnosis.health, diagnosis.topic, diagnosis.message)).collect()
}

#[tokio::test]
async fn the_registered_app_works_on_every_replica_with_the_least_permissions() {
    let (server, github) = registered().await;
    let writes = github.change_app(|app| app.permissions.clone()).into_iter().filter(|(_, level)| level != "read");
    assert_eq!(writes.map(|(name, _)| name).collect::<Vec<_>>(), ["checks", "pull_requests"]);

    let replica = TestServer::builder().github_without_app(&github).database(&server.database).start().await;
    let pull = github.add_repository(REPOSITORY).open_pull("alice", &["main.tf"]);
    replica
        .as_actions(&pull.repository, &pull.merge_ref())
        .upload_to(&pull, "prod", scenario(ROUTINE))
        .await
        .expect(201);
    replica.announce(REPOSITORY, &pull.head(), serde_json::json!({"expected": ["prod"]})).await.expect(200);
    replica.wait_until_idle().await;
    assert_has(&pull.bot_comment(), &["pods roll"]);
    assert_eq!(pull.check().state(), "success");
    assert_has(&server.get("/setup").await.text, &["kubeplan-acme-renamed", "is registered"]);
}

#[tokio::test]
async fn its_credentials_are_stored_under_a_key_that_the_database_lacks() {
    let (server, _github) = registered().await;
    let secrets =
        ["PRIVATE KEY", WEBHOOK_SECRET, CLIENT_SECRET, kubeplan_testkit::SECRET_KEY, kubeplan_testkit::ADMIN_TOKEN];
    assert_lacks(&server.database.dump().await, &secrets);
    let another_key = "--secret-key=another-key-0123456789";
    assert_has(&complaints(&server, &[another_key]).await, &["Broken Secret key"]);
    let refusal = server.stop().await.flags([another_key]).try_start().await.err().unwrap();
    assert_has(&refusal, &["KUBEPLAN_SECRET_KEY"]);
}

#[tokio::test]
async fn only_the_admin_registers_and_only_with_a_state_from_here() {
    let github = FakeGitHub::start();
    let server = TestServer::builder().github_without_app(&github).start().await;
    assert_lacks(&server.anonymous().get("/setup?organization=acme").await.text, &["manifest"]);
    let callback = submit_manifest(&server).await;
    server.anonymous().get(&callback).await;
    server.get(&format!("{callback}x")).await.expect(403);
    assert_eq!(github.count_calls("POST", "/conversions"), 0);

    github.set_down(true);
    server.get(&callback).await.expect(503);
    github.set_down(false);
    server.get(&callback).await.expect(303);
}

#[tokio::test]
async fn a_shared_database_needs_a_key_before_anything_is_stored_under_it() {
    let server = TestServer::builder().flags(["--secret-key="]).start().await;
    let page = server.get("/setup?organization=acme").await.text;
    assert_has(&page, &["KUBEPLAN_SECRET_KEY"]);
    assert_lacks(&page, &["manifest"]);
}

#[tokio::test]
async fn the_doctor_says_what_to_fix() {
    let (server, github) = TestServer::with_github().await;
    assert_has(&complaints(&server, &[]).await, &["Incomplete Installation", "/installations/new"]);
    github.add_repository(REPOSITORY);
    assert_eq!(complaints(&server, &[]).await, "");

    let mistakes = [
        ("--database-url=postgres://kubeplan:hunter2@127.0.0.1:1/x", "Broken Database", "DATABASE_URL"),
        ("--public-url=http://127.0.0.1:1", "Broken Public URL", "KUBEPLAN_PUBLIC_URL"),
        ("--github-app-id=1", "Broken GitHub App", "belong together"),
        ("--github-private-key=hunter2", "Broken GitHub App", "PEM"),
        ("--github-webhook-secret=", "Broken Webhook", "KUBEPLAN_GITHUB_WEBHOOK_SECRET"),
        ("--oidc-issuer=http://127.0.0.1:1", "Broken OIDC", "KUBEPLAN_OIDC_ISSUER"),
        ("--secret-key=", "Incomplete Secret key", "KUBEPLAN_SECRET_KEY"),
    ];
    for (flag, topic, remedy) in mistakes {
        let said = complaints(&server, &[flag]).await;
        assert_has(&said, &[topic, remedy]);
        assert_lacks(&said, &["hunter2"]);
    }
    github.change_app(|app| (app.permissions.insert("checks".into(), "read".into()), app.events.pop()));
    github.suspend("acme", true);
    assert_has(
        &complaints(&server, &[]).await,
        &["Broken Permissions", "checks: write", "workflow_run event", "suspended"],
    );
}

#[test]
fn settings_that_cannot_work_are_refused_by_name() {
    let mistakes = [
        ("--github-app-id=7", "KUBEPLAN_GITHUB_PRIVATE_KEY"),
        ("--public-url=kubeplan.example", "KUBEPLAN_PUBLIC_URL"),
        ("--secret-key=short", "KUBEPLAN_SECRET_KEY"),
        ("--admin-token-file=/nonexistent", "KUBEPLAN_ADMIN_TOKEN_FILE"),
    ];
    for (flag, setting) in mistakes {
        assert_has(&settings(&[flag.into()]).err().unwrap(), &[setting]);
    }
}

#[tokio::test]
async fn the_app_is_public_only_where_someone_could_not_use_it_otherwise() {
    let cases = [
        ("organization=acme", "", false),
        ("organization=acme&outsiders=true", "", true),
        ("organization=", "", true),
        ("organization=acme", "globex", true),
    ];
    for (query, accounts, is_public) in cases {
        let server = TestServer::builder().flags([format!("--github-accounts={accounts}")]).start().await;
        let manifest = attribute(&server.get(&format!("/setup?{query}")).await.text, "name=\"manifest\" value=\"");
        assert_has(&manifest, &[&format!("\"public\":{is_public}"), "installation_target", "workflow_run"]);
    }
}
