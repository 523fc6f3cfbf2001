//! OIDC issuers other than GitHub. A second fake plays GitLab's.

use kubeplan_testkit::github::{sign_as_issuer, sign_as_stranger};
use kubeplan_testkit::{Answer, FakeGitHub, TestServer, scenario};
use serde_json::{Value, json};

use super::{PULL, delete, post};
use crate::fixture::{REPOSITORY, ROUTINE};

struct GitLab {
    server: TestServer,
    issuer: FakeGitHub,
}

impl GitLab {
    async fn new() -> Self {
        GitLab { server: TestServer::start().await, issuer: FakeGitHub::start() }
    }

    fn url(&self) -> String {
        format!("{}/_services/token", self.issuer.url())
    }

    async fn trust(&self, issuer: &str, claims: Value) -> Answer {
        let oidc = json!({"issuer": issuer, "claims": claims});
        let asked = json!({"name": "gitlab", "repositories": [REPOSITORY], "scopes": ["upload"], "oidc": oidc});
        post(&self.server, "/api/v1/tokens", asked).await
    }

    fn claims(&self) -> Value {
        let expiry = chrono::Utc::now().timestamp() + 3600;
        json!({"iss": self.url(), "aud": self.server.public_url, "exp": expiry, "project_id": "4711", "runner_id": 1})
    }

    async fn upload(&self, repository: &str, token: String) -> Answer {
        self.server.with_token(&token).upload(repository, PULL, scenario(ROUTINE)).await
    }
}

#[tokio::test]
async fn a_projects_token_uploads_to_its_repository_until_that_is_revoked() {
    let gitlab = GitLab::new().await;
    let trusted = gitlab.trust(&gitlab.url(), json!({"project_id": "4711", "runner_id": "1"})).await.expect(201);
    assert_eq!(trusted.json().get("secret"), None);
    let token = || sign_as_issuer("key-1", &gitlab.claims());
    gitlab.upload(REPOSITORY, token()).await.expect(201);
    gitlab.upload("acme/other", token()).await.expect(403);

    delete(&gitlab.server, &format!("/api/v1/tokens/{}", trusted.field("id"))).await.expect(204);
    gitlab.upload(REPOSITORY, token()).await.expect(401);
}

#[tokio::test]
async fn a_token_that_differs_in_any_way_is_told_how() {
    let gitlab = GitLab::new().await;
    gitlab.trust(&gitlab.url(), json!({"project_id": "4711", "runner_id": "1"})).await.expect(201);
    let differences = [
        ("project_id", json!("4712"), "match no token"),
        ("runner_id", Value::Null, "match no token"),
        ("aud", json!("https://elsewhere.example.com"), "audience"),
        ("exp", json!(1), "expired"),
    ];
    for (claim, value, cause) in differences {
        let mut claims = gitlab.claims();
        claims[claim] = value;
        gitlab.upload(REPOSITORY, sign_as_issuer("key-1", &claims)).await.expect_problem(401, cause);
    }
    gitlab.upload(REPOSITORY, sign_as_stranger("key-1", &gitlab.claims())).await.expect_problem(401, "signature");
}

#[tokio::test]
async fn an_issuer_that_nobody_named_is_never_called() {
    let gitlab = GitLab::new().await;
    gitlab.upload(REPOSITORY, sign_as_issuer("key-1", &gitlab.claims())).await.expect_problem(401, "--issuer");
    assert!(gitlab.issuer.calls().is_empty());
}

#[tokio::test]
async fn an_issuer_that_is_down_is_worth_a_retry() {
    let gitlab = GitLab::new().await;
    gitlab.trust(&gitlab.url(), json!({"project_id": "4711"})).await.expect(201);
    gitlab.issuer.set_down(true);
    let answer = gitlab.upload(REPOSITORY, sign_as_issuer("key-1", &gitlab.claims())).await;
    assert_ne!(answer.expect_problem(503, "signing keys").header("retry-after"), "");
}

#[tokio::test]
async fn trust_that_would_let_anyone_in_is_refused() {
    let gitlab = GitLab::new().await;
    for claims in [json!({}), json!({"aud": "kubeplan"})] {
        gitlab.trust(&gitlab.url(), claims).await.expect_problem(422, "only your project");
    }
    gitlab.trust("gitlab", json!({"project_id": "4711"})).await.expect_problem(422, "https://");
}
