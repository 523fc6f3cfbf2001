//! Creating, using and revoking API tokens.

use kubeplan_testkit::{TestServer, scenario};
use serde_json::{Value, json};

use super::{PULL, REPO, delete, list, post, texts, token};
use crate::fixture::{Fixture, REPOSITORY, ROUTINE};

const TOKENS: &str = "/api/v1/tokens";

#[tokio::test]
async fn a_token_is_good_for_its_scopes_and_repositories_alone() {
    let server = TestServer::start().await;
    let uploader = server.with_token(&token(&server, &["upload"]).await);
    let reader = server.with_token(&token(&server, &["read"]).await);

    let plan = uploader.upload(REPOSITORY, PULL, scenario(ROUTINE)).await.expect(201);
    uploader.upload("acme/other", PULL, scenario(ROUTINE)).await.expect_problem(403, "may not upload to acme/other");
    reader.upload(REPOSITORY, PULL, scenario(ROUTINE)).await.expect_problem(403, "may not upload");
    for page in [plan.header("location"), &plan.field("url")] {
        reader.get(page).await.expect(200);
        assert!(uploader.get(page).await.expect(404).text.contains("may only upload"));
    }
    assert_eq!(reader.get(plan.header("location")).await.field("uploaded_by"), "the token ci");
    for client in [&uploader, &reader] {
        client.get(TOKENS).await.expect_problem(403, "admin token");
    }
    post(&reader, &format!("{REPO}/tokens"), json!({"name": "more", "scopes": ["upload"]})).await.expect(403);
}

#[tokio::test]
async fn a_secret_is_shown_once_and_never_stored_and_its_use_is_noted() {
    let server = TestServer::start().await;
    let secret = token(&server, &["read"]).await;
    assert_eq!(list(&server, TOKENS).await[0]["last_used_at"], Value::Null);
    server.with_token(&secret).get(REPO).await.expect(200);
    assert!(list(&server, TOKENS).await[0]["last_used_at"].is_string());

    let random_part = secret.strip_prefix("kubeplan_").unwrap();
    assert!(!server.get(TOKENS).await.text.contains(random_part));
    assert!(!server.database.dump().await.contains(random_part));
}

#[tokio::test]
async fn a_token_ends_when_it_expires_or_is_revoked() {
    let server = TestServer::start().await;
    let asked = json!({"name": "ci", "repositories": [REPOSITORY], "scopes": ["read"], "expires_in_days": 30.0});
    let made = post(&server, TOKENS, asked).await.expect(201);
    let client = server.with_token(&made.field("secret"));
    server.database.execute("update api_tokens set expires_at = expires_at - interval '29 days'").await;
    client.get(REPO).await.expect(200);
    server.database.execute("update api_tokens set expires_at = expires_at - interval '2 days'").await;
    client.get(REPO).await.expect_problem(401, "expired on");

    let path = format!("{TOKENS}/{}", made.field("id"));
    delete(&server, &path).await.expect(204);
    client.get(REPO).await.expect_problem(401, "revoked");
    delete(&server, &path).await.expect_problem(404, "no such token");
}

#[tokio::test]
async fn one_repository_neither_sees_nor_ends_a_tokens_others() {
    let server = TestServer::start().await;
    let asked = json!({"name": "ci", "repositories": [REPOSITORY, "acme/other"], "scopes": ["read"]});
    let made = post(&server, TOKENS, asked).await.expect(201);
    assert_eq!(list(&server, &format!("{REPO}/tokens")).await[0]["repositories"], json!([REPOSITORY]));
    delete(&server, &format!("{REPO}/tokens/{}", made.field("id"))).await.expect(204);
    let readable = list(&server.with_token(&made.field("secret")), "/api/v1/repos").await;
    assert_eq!(texts(&readable, "full_name"), ["acme/other"]);
}

#[tokio::test]
async fn a_token_follows_a_renamed_repository_and_not_its_name() {
    let fixture = Fixture::new().await;
    let client = fixture.server.with_token(&token(&fixture.server, &["upload"]).await);
    fixture.repository.rename("acme/platform");
    fixture.server.wait_until_idle().await;
    let successor = fixture.github.add_repository(REPOSITORY).open_pull("alice", &["main.tf"]);
    fixture.server.wait_until_idle().await;
    client.upload_to(&fixture.pull, "prod", scenario(ROUTINE)).await.expect(201);
    client.upload_to(&successor, "prod", scenario(ROUTINE)).await.expect(403);
}

#[tokio::test]
async fn a_token_that_makes_no_sense_is_refused_and_leaves_nothing() {
    let server = TestServer::start().await;
    let mistakes = [
        ("name", json!(" "), 422, "name"),
        ("name", json!("a\0b"), 422, "name"),
        ("scopes", json!([]), 422, "scope"),
        ("scopes", json!(["admin"]), 400, "`upload`"),
        ("repositories", json!([]), 422, "repository"),
        ("repositories", json!(["infra"]), 400, "owner and name"),
        ("expires_in_days", json!(0), 422, "1 to 3650"),
        ("expires_in_days", json!(1.5), 422, "whole days"),
        ("expires", json!(7), 400, "`expires_in_days`"),
    ];
    for (field, value, status, cause) in mistakes {
        let mut asked = json!({"name": "ci", "repositories": [REPOSITORY], "scopes": ["read"]});
        asked[field] = value;
        post(&server, TOKENS, asked).await.expect_problem(status, cause);
    }
    assert_eq!([server.database.count("api_tokens").await, server.database.count("repositories").await], [0, 0]);
}
