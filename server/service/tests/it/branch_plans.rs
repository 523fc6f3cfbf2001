//! A plan of a pull request's own branch, at its head commit, counts for the pull request.

use kubeplan_testkit::{Sendable, scenario};
use reqwest::Method;

use crate::fixture::{DANGEROUS, Fixture, REPOSITORY, ROUTINE, assert_has};

async fn send_to_branch(fixture: &Fixture, branch: &str, commit: &str, name: &str) {
    fixture.server.upload(REPOSITORY, &format!("branch={branch}&commit={commit}"), scenario(name)).await.expect(201);
    fixture.server.wait_until_idle().await;
}

#[tokio::test]
async fn it_counts_for_a_pull_request_that_is_opened_later_and_can_be_acknowledged() {
    let mut fixture = Fixture::new().await;
    let commit = fixture.repository.push("early");
    send_to_branch(&fixture, "early", &commit, DANGEROUS).await;
    fixture.pull = fixture.repository.open_pull_from("early", &commit, "main");
    assert_eq!(fixture.check().await, "failure");
    assert_has(&fixture.page().await, &["shop-selector"]);
    fixture.acknowledge_all("bob").await;
    assert_eq!(fixture.check().await, "success");
    let listed = fixture.server.get("/api/v1/repos/acme/infra/plans?branch=early").await.json();
    assert_eq!(listed["items"].as_array().unwrap().len(), 1);
}

#[tokio::test]
async fn it_counts_for_an_open_pull_request_but_never_displaces_a_plan_of_the_merge() {
    let fixture = Fixture::new().await;
    let (branch, head) = (fixture.pull.branch(), fixture.pull.head());
    for (name, state) in [(DANGEROUS, "failure"), (ROUTINE, "success")] {
        send_to_branch(&fixture, &branch, &head, name).await;
        assert_eq!(fixture.check().await, state);
    }
    fixture.server.upload(REPOSITORY, &format!("pull=1&commit={head}"), scenario(DANGEROUS)).await.expect(201);
    send_to_branch(&fixture, &branch, &head, "no-changes").await;
    assert_eq!(fixture.check().await, "failure");
}

#[tokio::test]
async fn a_matrix_on_push_passes_when_its_run_has_succeeded() {
    let fixture = Fixture::new().await;
    let run = fixture.repository.start_run("plan.yml", "push", &fixture.pull.branch_ref(), &fixture.pull.head());
    let query = format!("branch={}&commit={}&stack=prod", fixture.pull.branch(), fixture.pull.head());
    fixture.server.as_job_of(&run).upload(REPOSITORY, &query, scenario(ROUTINE)).await.expect(201);
    assert_eq!(fixture.check().await, "in_progress");
    run.end("success");
    assert_eq!(fixture.check().await, "success");
}

#[tokio::test]
async fn it_does_not_count_from_another_branch_a_fork_or_a_branch_that_stands_for_an_environment() {
    let fixture = Fixture::new().await;
    send_to_branch(&fixture, "other", &fixture.pull.head(), ROUTINE).await;
    let fork = fixture.repository.open_pull_from_fork("mallory", &["main.tf"]);
    send_to_branch(&fixture, &fork.branch(), &fork.head(), ROUTINE).await;
    fixture.repository.open_pull_from("feature", &fixture.repository.push("feature"), "staging").merge();
    let mut pulls = vec![fixture.pull.clone(), fork];
    for environment in ["main", "staging"] {
        let commit = fixture.repository.push(environment);
        send_to_branch(&fixture, environment, &commit, ROUTINE).await;
        let none = format!("/api/v1/repos/{REPOSITORY}/commits/{commit}/stacks?branch={environment}");
        fixture.server.request(Method::PUT, &none).body(r#"{"expected": []}"#).answer().await.expect(200);
        pulls.push(fixture.repository.open_pull_from(environment, &commit, "production"));
    }
    fixture.server.wait_until_idle().await;
    for pull in pulls {
        assert_eq!(pull.check().state(), "in_progress", "{}", pull.branch());
    }
}

#[tokio::test]
async fn it_does_not_count_where_the_base_hides_more_than_it_was_reviewed_with() {
    let fixture = Fixture::new().await;
    fixture.repository.set_config_on("strict", "hide: [{path: spec.template.spec.containers.image}]");
    let commit = fixture.repository.push("early");
    send_to_branch(&fixture, "early", &commit, ROUTINE).await;
    let pull = fixture.repository.open_pull_from("early", &commit, "strict");
    fixture.server.wait_until_idle().await;
    assert!(pull.check().state() == "in_progress" && pull.comments().is_empty());
}

#[tokio::test]
async fn after_a_move_to_another_base_it_counts_once_it_is_sent_again() {
    let fixture = Fixture::new().await;
    let query = format!("branch={}&commit={}", fixture.pull.branch(), fixture.pull.head());
    fixture.server.upload(REPOSITORY, &query, scenario(ROUTINE)).await.expect(201);
    assert_eq!(fixture.check().await, "success");
    fixture.pull.set_base("release");
    assert_eq!(fixture.check().await, "in_progress");
    assert_has(&fixture.pull.check().summary, &["run the branch's build again"]);
    fixture.server.upload(REPOSITORY, &query, scenario(ROUTINE)).await.expect(200);
    assert_eq!(fixture.check().await, "success");
}
