//! Reading reviews and acknowledging findings through the API.

use kubeplan_engine::Config;
use kubeplan_testkit::{TestServer, config_map_plan, scenario};
use serde_json::json;

use super::{PULL, REPO, delete, list, post, read, texts, token};
use crate::fixture::{DANGEROUS, Fixture, REPOSITORY, ROUTINE, assert_has};

fn plan(values: &[(&str, &str)]) -> Vec<u8> {
    config_map_plan(values.iter().map(|(name, value)| (name, json!({"key": "old"}), json!({"key": value}))))
}

#[tokio::test]
async fn a_pull_request_has_the_worst_verdict_of_its_stacks_and_waits_for_the_rest() {
    let server = TestServer::start().await;
    server.announce(REPOSITORY, "abc1234", json!({"expected": ["prod", "staging"]})).await.expect(200);
    server.upload(REPOSITORY, &format!("{PULL}&stack=staging"), scenario(ROUTINE)).await.expect(201);
    let pull = read(&server, &format!("{REPO}/pulls/1")).await;
    assert_eq!(
        json!([pull["verdict"], pull["check"]["conclusion"], pull["waiting"]]),
        json!(["ok", "waiting", ["prod"]])
    );

    server.upload(REPOSITORY, &format!("{PULL}&stack=prod"), scenario(DANGEROUS)).await.expect(201);
    let pull = read(&server, &format!("{REPO}/pulls/1")).await;
    assert_eq!(
        json!([pull["verdict"], pull["check"]["conclusion"], pull["waiting"]]),
        json!(["danger", "failure", []])
    );
    assert_eq!(texts(pull["plans"].as_array().unwrap(), "stack"), ["prod", "staging"]);
    assert_has(
        &server.get(&format!("{REPO}/pulls/1/markdown")).await.expect(200).text,
        &["prod", "staging", "selector"],
    );
    assert_eq!(list(&server, "/api/v1/pulls?verdict=danger").await.len(), 1);
    assert_eq!(list(&server, "/api/v1/pulls?verdict=ok").await.len(), 0);
}

#[tokio::test]
async fn a_plans_changes_can_be_paged_and_filtered() {
    let server = TestServer::start().await;
    let id = server.upload(REPOSITORY, PULL, scenario(DANGEROUS)).await.expect(201).field("id");
    let path = format!("/api/v1/plans/{id}");
    let changes = read(&server, &path).await["report"]["changes"].as_array().unwrap().clone();
    assert!(changes.len() > 2);
    assert_eq!(list(&server, &format!("{path}/changes")).await, changes);

    let failing: Vec<_> = changes.iter().filter(|change| change["effect"] == "fails").cloned().collect();
    assert_eq!(list(&server, &format!("{path}/changes?effect=fails")).await, failing);
    assert_eq!(read(&server, &format!("{path}/changes/{}", texts(&failing, "id")[0])).await, failing[0]);
    assert_eq!(texts(&list(&server, &format!("{path}/changes?kind=deployment&q=SEARCH")).await, "name"), ["search"]);
    assert!(list(&server, &format!("{path}/changes?q=%25")).await.is_empty());
}

#[tokio::test]
async fn a_cursor_keeps_its_place_while_plans_arrive() {
    let server = TestServer::start().await;
    let upload = async |stack: &str| server.upload(REPOSITORY, &format!("{PULL}&stack={stack}"), plan(&[])).await;
    for stack in ["a", "b", "c"] {
        upload(stack).await.expect(201);
    }
    let cursor = server.get(&format!("{REPO}/plans?limit=2")).await.field("next_cursor");
    upload("d").await.expect(201);
    let rest = read(&server, &format!("{REPO}/plans?cursor={cursor}")).await;
    assert_eq!(texts(rest["items"].as_array().unwrap(), "stack"), ["a"]);
    assert_eq!(texts(&list(&server, &format!("{REPO}/plans?pull=1")).await, "stack"), ["d", "c", "b", "a"]);
    assert_eq!(texts(&list(&server, &format!("{REPO}/plans?stack=b&commit=abc1234")).await, "stack"), ["b"]);
}

#[tokio::test]
async fn pushes_are_compared_and_an_object_has_a_history() {
    let server = TestServer::start().await;
    let uploads = [
        ("pull=1&commit=1111111", plan(&[("same", "1"), ("altered", "1"), ("dropped", "1")])),
        ("pull=1&commit=2222222", plan(&[("same", "1"), ("altered", "2"), ("added", "1")])),
        ("pull=2&commit=3333333", plan(&[("altered", "3")])),
    ];
    for (query, plan) in uploads {
        server.upload(REPOSITORY, query, plan).await.expect(201);
    }
    assert_eq!(texts(&list(&server, &format!("{REPO}/pulls/1/pushes")).await, "commit"), ["2222222", "1111111"]);
    let compared = read(&server, &format!("{REPO}/pulls/1/comparison")).await["stacks"][0].take();
    let differences = compared["differences"].as_array().unwrap();
    assert_eq!((differences.len(), &compared["same"]), (3, &json!(1)));
    differences.iter().for_each(|difference| assert_eq!(difference["status"], difference["change"]["name"]));

    let objects = list(&server, &format!("{REPO}/objects?q=altered")).await;
    let id = texts(&objects, "id")[0];
    assert_eq!(texts(&list(&server, &format!("{REPO}/objects/{id}/history")).await, "commit"), ["3333333", "2222222"]);
    let overlaps = list(&server, &format!("{REPO}/pulls/1/overlaps")).await;
    assert_eq!(json!([overlaps[0]["pull"], overlaps[0]["change_ids"]]), json!([2, [id]]));
}

#[tokio::test]
async fn acknowledging_turns_the_check_green_and_no_ci_token_can() {
    let fixture = Fixture::new().await;
    fixture.plan("prod", DANGEROUS).await;
    let (server, pull) = (&fixture.server, format!("{REPO}/pulls/{}", fixture.pull.number));
    let ci = server.with_token(&token(server, &["read", "upload"]).await);
    let dangers = list(&ci, &format!("{pull}/findings?severity=danger")).await;
    for finding in &dangers {
        let (path, accepted) =
            (format!("{pull}/acknowledgements"), json!({"finding_id": finding["id"], "reason": "ok"}));
        post(&ci, &path, accepted.clone()).await.expect_problem(403, "a signed-in person");
        assert_eq!(post(server, &path, accepted).await.expect(201).json()["rule"], finding["rule"]);
    }
    assert_eq!(fixture.check().await, "success");
    assert_eq!(list(&ci, &format!("{pull}/findings?severity=danger")).await[0]["acknowledgement"]["reason"], "ok");

    delete(server, &format!("{pull}/acknowledgements/{}", texts(&dangers, "id")[0])).await.expect(204);
    assert_eq!(fixture.check().await, "failure");
    let log = list(&ci, &format!("{REPO}/acknowledgements")).await;
    assert_eq!((log.len(), log.iter().filter(|entry| entry["withdrawn_at"].is_string()).count()), (dangers.len(), 1));
}

#[tokio::test]
async fn a_report_that_takes_several_statements_comes_back_whole() {
    let server = TestServer::start().await;
    let changes = (0..2001).map(|number| (format!("c{number}"), json!({"key": "old"}), json!({"not a key": "new"})));
    let plan = config_map_plan(changes);
    let report = kubeplan_engine::review(&plan, &Config::default()).unwrap();
    assert!(report.findings.len() > 2000);
    let stored = server.upload(REPOSITORY, "pull=1&commit=abc1234", plan).await.expect(201);
    assert!(read(&server, stored.header("location")).await["report"] == json!(report));
}

#[tokio::test]
async fn a_review_stores_nothing() {
    let server = TestServer::start().await;
    let report = kubeplan_engine::review(scenario(DANGEROUS), &Config::default()).unwrap();
    let answer = server.post("/api/v1/review", scenario(DANGEROUS)).await.expect(200);
    assert_eq!(answer.text, serde_json::to_string(&report).unwrap());
    let answer = server.post("/api/v1/review?format=markdown", scenario(DANGEROUS)).await.expect(200);
    assert_eq!(answer.text, kubeplan_engine::render::markdown(&report));
    assert!(!server.database.dump().await.contains("Deployment"));
}

#[tokio::test]
async fn anyone_can_read_the_rules() {
    let server = TestServer::start().await;
    let known: Vec<_> = kubeplan_engine::rules::all().iter().map(|rule| rule.id).collect();
    assert_eq!(texts(&list(&server.anonymous(), "/api/v1/rules").await, "id"), known);
}
