//! Whose repositories the server works for, and which project a name stands for.

use kubeplan_testkit::{FakeGitHub, TestServer, scenario};
use serde_json::json;

use crate::api::{list, post, texts};
use crate::fixture::{DANGEROUS, Fixture, REPOSITORY, ROUTINE, assert_has};

const ON_GITLAB: &str = "pull=1&commit=abc1234&origin=gitlab.com/acme/infra";

#[tokio::test]
async fn a_stranger_who_installs_the_app_gets_nothing() {
    let (server, github) = TestServer::with_github().await;
    let repository = github.add_repository("mallory/infra");
    let pull = repository.open_pull("mallory", &["main.tf"]);
    server.wait_until_idle().await;
    let job = server.as_actions(&repository, &pull.merge_ref());
    job.upload_to(&pull, "prod", scenario(ROUTINE)).await.expect_problem(403, "does not serve that account");
    job.post("/api/v1/review", scenario(ROUTINE)).await.expect(403);
    server.wait_until_idle().await;
    assert!(repository.checks_on(&pull.head()).is_empty());
    assert_eq!(server.database.count("repositories").await, 0);
}

#[tokio::test]
async fn an_account_is_served_for_as_long_as_it_is_named() {
    let github = FakeGitHub::start();
    let server = TestServer::builder().github(&github).start().await;
    let repository = github.add_repository("globex/infra");
    let pull = repository.open_pull("alice", &["main.tf"]);
    server.wait_until_idle().await;
    let (database, unnamed) = (server.database.clone(), server.stop().await);

    let server = unnamed.clone().flags(["--github-accounts=initech, Globex"]).start().await;
    server.wait_until_idle().await;
    assert_eq!(database.count("repositories where installation_id is not null").await, 1);
    server.as_actions(&repository, &pull.merge_ref()).upload_to(&pull, "prod", scenario(ROUTINE)).await.expect(201);
    server.wait_until_idle().await;
    assert_has(&pull.bot_comment(), &["pods roll"]);
    server.stop().await;

    let server = unnamed.start().await;
    server.wait_until_idle().await;
    server.as_actions(&repository, &pull.merge_ref()).upload_to(&pull, "dev", scenario(ROUTINE)).await.expect(403);
}

#[tokio::test]
async fn a_gitlab_project_keeps_its_history_to_itself_when_github_has_its_name_too() {
    let (server, github) = TestServer::with_github().await;
    let repository = github.add_repository_without_app(REPOSITORY);
    let pull = repository.open_pull("alice", &["main.tf"]);
    let asked = json!({"name": "gitlab", "repositories": [REPOSITORY], "scopes": ["upload"]});
    let gitlab = server.with_token(&post(&server, "/api/v1/tokens", asked).await.expect(201).field("secret"));
    gitlab.upload(REPOSITORY, ON_GITLAB, scenario(DANGEROUS)).await.expect(201);

    repository.install();
    server.wait_until_idle().await;
    gitlab.upload(REPOSITORY, &format!("{ON_GITLAB}&stack=later"), scenario(ROUTINE)).await.expect(201);
    server.wait_until_idle().await;
    assert!(pull.comments().is_empty() && list(&server, "/api/v1/repos/acme/infra/plans").await.is_empty());
    assert_eq!(texts(&list(&server, "/api/v1/repos/acme/infra.gitlab.com/plans").await, "stack"), ["later", "default"]);
}

#[tokio::test]
async fn a_project_cannot_take_a_name_that_is_anothers() {
    let fixture = Fixture::new().await;
    let upload = async |name: &str, query: &str| fixture.server.upload(name, query, scenario(ROUTINE)).await;
    upload(REPOSITORY, ON_GITLAB).await.expect_problem(422, "--repo");
    upload("a/b.c", "pull=1&commit=abc1234&origin=gitlab.com/a/b/c").await.expect(201);
    upload("a/b.c", "pull=1&commit=abc1234&origin=gitlab.com/a/b.c").await.expect_problem(422, "a different project");
    upload("a/b.c", "pull=1&commit=abc1234&run=7").await.expect_problem(422, "a different project");
    assert_eq!(fixture.server.database.count("plans").await, 1);
}
