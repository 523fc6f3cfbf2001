//! `upload` reviews in the job, under the server's configuration, and sends only the Report.

use kubeplan_testkit::{TestServer, config_map_plan};
use serde_json::json;

use crate::job::{Job, offered_acknowledgements, secret_plan};
use crate::stub_server::{Step, StubServer};

#[tokio::test]
async fn neither_a_secret_nor_a_value_that_the_base_branch_hides_is_sent() {
    let (server, github) = TestServer::with_github().await;
    let repository = github.add_repository("acme/infra");
    repository.set_config("hide: [{path: data.motto}]");
    let pull = repository.open_pull("alice", &["main.tf"]);
    let proxy = StubServer::proxy(&server.url);
    let job = Job::new(&proxy.url);
    job.write(".github/kubeplan.yml", "hide: []");
    job.write(
        "plans/a.json",
        config_map_plan([("app", json!({"motto": "old"}), json!({"motto": "plain words", "shown": "visible"}))]),
    );
    job.write("plans/b.json", secret_plan("Mango-Stilt-77"));
    job.run(&format!("kubeplan upload plans --repo acme/infra --pull 1 --commit {}", pull.head())).expect(0);
    let sent = proxy.everything_sent();
    assert!(sent.contains("/reports?") && sent.contains("visible"), "{sent}");
    assert!(!["plain words", "Mango", "Old-Pass", "/plans?"].iter().any(|secret| sent.contains(secret)), "{sent}");
}

#[tokio::test]
async fn a_configuration_that_changes_during_the_review_is_fetched_again() {
    let server = TestServer::start().await;
    let stale = json!({"digest": "stale", "content": "rules: {}", "mistaken_content": null, "version": "0.2.0"});
    let forward = || Step::Forward(server.url.clone());
    let proxy = StubServer::start(vec![Step::Answer("200 OK", stale.to_string()), forward(), forward(), forward()]);
    assert_eq!(Job::new(&proxy.url).upload("plan.json").stored(&server).await["verdict"], "ok");
    assert_eq!(proxy.requests().len(), 4);
}

#[test]
fn a_server_or_a_command_that_is_too_old_is_named() {
    let document = json!({"info": {"version": "0.1.0"}, "paths": {"/repos/{owner}/{repo}/plans": {}}});
    let old = StubServer::start(vec![
        Step::Answer("404 Not Found", "{}".into()),
        Step::Answer("200 OK", document.to_string()),
    ]);
    Job::new(&old.url).upload("plan.json").expect_failure("the server (0.1.0) is older than this command");
    assert!(!old.everything_sent().contains("storefront"));

    let newer = json!({"digest": "a", "content": "a_newer_key: 1", "mistaken_content": null, "version": "9.0.0"});
    let new = StubServer::start(vec![Step::Answer("200 OK", newer.to_string())]);
    Job::new(&new.url).upload("plan.json").expect_failure("Upgrade kubeplan in CI");
}

#[test]
fn plain_http_to_another_host_is_refused_before_anything_is_sent() {
    let job = Job::new("http://kubeplan.invalid");
    for command in ["upload plan.json", "verify plan.json"] {
        job.run(&format!("kubeplan {command} --repo a/b --pull 1 --commit abc1234")).expect_failure("--allow-http");
    }
    job.run("kubeplan token list").expect_failure("--allow-http");
    let comment = "GITHUB_TOKEN=x GITHUB_API_URL=http://github.invalid kubeplan comment plan.json --repo a/b --pull 1";
    job.run(comment).expect_failure("--allow-http");
}

#[tokio::test]
async fn with_a_fingerprint_key_an_acknowledgement_holds_until_a_hidden_value_changes() {
    let (server, github) = TestServer::with_github().await;
    let repository = github.add_repository("acme/infra");
    repository.set_config("rules: {forced-replacement: danger}");
    repository.grant("bob", "write");
    let pull = repository.open_pull("alice", &["main.tf"]);
    let job = Job::new(&server.url);
    let check_after = async |key: &str, password: &str, is_new_push: bool| {
        let commit = if is_new_push { pull.push() } else { pull.head() };
        job.write("plan.json", secret_plan(password));
        job.run(&format!(
            "KUBEPLAN_FINGERPRINT_KEY={key} kubeplan upload plan.json --repo acme/infra --pull 1 --commit {commit}"
        ))
        .expect(0);
        server.wait_until_idle().await;
        pull.check().state().to_owned()
    };
    let key = "0123456789abcdef0123456789abcdef";
    assert_eq!(check_after(key, "Mango-Stilt-77", false).await, "failure");
    pull.comment("bob", &offered_acknowledgements(&pull.bot_comment()));
    server.wait_until_idle().await;
    assert_eq!(check_after(key, "Mango-Stilt-77", true).await, "success");
    assert_eq!(check_after(key, "Zebra-Quilt-88", true).await, "failure");
    assert_eq!(check_after("", "Mango-Stilt-77", true).await, "failure");

    // Without a key, only the same plan file counts as the same plan.
    pull.comment("bob", &offered_acknowledgements(&pull.bot_comment()));
    server.wait_until_idle().await;
    assert_eq!(check_after("", "Mango-Stilt-77", false).await, "success");
    assert_eq!(check_after("", "Zebra-Quilt-88", false).await, "failure");
}
