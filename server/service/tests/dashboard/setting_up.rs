//! The way from an empty server to its first plan and its GitHub App has no dead end.

use kubeplan_testkit::github::serve_controls;
use kubeplan_testkit::{ADMIN_TOKEN, Browser, Client, FakeGitHub, TestServer, eventually, scenario};
use serde_json::Value;

use crate::support::{PULL, REASON_FIELD, Team, assert_has, field_holds, run_snippet};

const COMMIT: &str = "0123456789abcdef0123456789abcdef01234567";

async fn as_admin(server: &TestServer) -> Browser {
    let browser = Browser::start(&server.url).await;
    browser.go(&server.sign_in_link().await).await;
    browser
}

#[tokio::test]
async fn the_empty_inbox_leads_to_the_plans_that_were_sent() {
    let server = TestServer::start().await;
    let browser = as_admin(&server).await;
    let snippet = browser.texts(".snippet pre").await.pop().unwrap();
    let (folder, curl) = (tempfile::tempdir().unwrap(), snippet.split_once("| ").unwrap().1);
    assert_has(&run_snippet(curl, folder.path(), &[("KUBEPLAN_TOKEN", ADMIN_TOKEN)]).await, "in place of OWNER/REPO");
    assert_eq!(server.database.count("repositories").await, 0);

    server
        .upload("acme/infra", &format!("branch=<i>try&commit={COMMIT}"), scenario("routine-release"))
        .await
        .expect(201);
    browser.go("/").await;
    browser.sees("#branch-plans", "<i>try").await;
    browser.counts("a[href*=merged]", 0).await;
    assert_eq!(browser.violations().await, [""; 0]);
    browser.click("#branch-plans .row-title").await;
    browser.sees(".card", "storefront").await;
    browser.finish().await;
}

#[tokio::test]
async fn the_api_references_example_uploads_a_plan_which_is_reviewed_without_an_app() {
    let server = TestServer::start().await;
    let browser = as_admin(&server).await;
    browser.go("/docs/api").await;
    browser.sees(".review-body", "kubeplan token create").await;
    browser.sees("#review_plan td", r#""json" | "markdown""#).await;

    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("plan.json"), scenario("selector-three-ways")).unwrap();
    let values =
        [("KUBEPLAN_TOKEN", ADMIN_TOKEN), ("OWNER", "acme"), ("REPO", "infra"), ("PULL", "1"), ("COMMIT", COMMIT)];
    let answer = run_snippet(&browser.texts("#upload_plan pre").await[0], folder.path(), &values).await;
    assert_eq!(answer.parse::<Value>().unwrap()["verdict"], "danger", "{answer}");

    browser.go(PULL).await;
    browser.fill(REASON_FIELD, "Agreed\u{e007}").await;
    browser.counts(".finding.acknowledged", 1).await;
    server.wait_until_idle().await;
    browser.go(PULL).await;
    browser.counts(".notice.danger", 0).await;
    browser.finish().await;
}

#[tokio::test]
async fn an_app_that_was_deleted_on_github_gives_way_to_another() {
    let github = FakeGitHub::start();
    let server = TestServer::builder().github_without_app(&github).start().await;
    let replica = TestServer::builder().github_without_app(&github).database(&server.database).start().await;
    let browser = as_admin(&server).await;
    let register = async |organization: &str| {
        browser.fill("#organization", &format!("{organization}\u{e007}")).await;
        browser.click("main form[method=post] button").await;
        browser.sees("h1", "Install").await;
        browser.go("/").await;
        browser.click(".top a[href='/setup']").await;
        browser.sees("main", &format!("kubeplan-{organization}-renamed is registered")).await;
    };
    browser.go("/setup/callback").await;
    browser.click("[name=outsiders]").await;
    browser.fill("#organization", "Acme Corp\u{e007}").await;
    browser.sees("#wrong-name", "as it appears in its GitHub URL").await;
    field_holds(&browser, "#organization", "Acme Corp").await;
    browser.counts("[name=outsiders]:checked", 1).await;
    assert_eq!(browser.violations().await, [""; 0]);

    browser.go("/setup").await;
    register("acme").await;
    let pull = github.add_repository("acme/infra").open_pull("alice", &["main.tf"]);
    replica.upload_to(&pull, "prod", scenario("selector-three-ways")).await.expect(201);
    server.wait_until_idle().await;
    let first_check = pull.check().id;

    github.set_down(true);
    let during_outage = server.get("/setup").await.text;
    assert!(during_outage.contains("could not read its details") && !during_outage.contains("organization"));
    github.set_down(false);

    github.delete_app();
    browser.go("/setup").await;
    browser.sees("#lost-app", "register another").await;
    register("again").await;
    let knows_new_app = async || replica.get("/setup").await.text.contains("is registered").then_some(());
    eventually("the other replica to use the new App", knows_new_app).await;
    pull.repository.install();
    server.wait_until_idle().await;
    assert_ne!(pull.check().id, first_check);
    assert_eq!(pull.check().state(), "failure");
    browser.finish().await;
}

#[tokio::test]
async fn the_controls_of_the_fake_github_take_a_pull_request_from_its_push_to_its_close() {
    let team = Team::new().await;
    let controls =
        Client::new(&serve_controls(team.repository.clone(), vec![team.pull.clone()], team.server.public_url.clone()));
    let act = async |path: &str| controls.post(path, "").await.expect(200).text.trim().to_owned();
    assert_has(&controls.post("/pulls/2/push", "").await.expect(404).text, "POST /pulls/NUMBER/push");

    assert_eq!(act("/pulls/1/push").await, team.pull.head());
    let job = team.server.with_token(&act("/pulls/1/oidc-token").await);
    job.upload_to(&team.pull, "prod", scenario("errored-plan")).await.expect(201);
    act("/people/newcomer/write").await;
    team.server.wait_until_idle().await;
    let browser = team.browser("newcomer", PULL).await;
    browser.sees(".finding", "its findings cannot be acknowledged").await;
    browser.counts(REASON_FIELD, 0).await;

    act("/pulls/1/close").await;
    team.server.wait_until_idle().await;
    browser.go("/").await;
    browser.click("a[href$=closed]").await;
    browser.sees(".row", "acme/infra").await;
    browser.finish().await;
}
