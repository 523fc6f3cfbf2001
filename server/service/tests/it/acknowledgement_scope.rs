//! An acknowledgement covers only what the person saw.

use kubeplan_testkit::{config_map_plan, scenario};
use serde_json::{Value, json};

use crate::api::{REPO, list, post};
use crate::fixture::{Fixture, REPOSITORY, assert_has, assert_lacks};

const ON_WARNINGS: &str = "check: {fail_on: warning}";

fn plan(changes: Vec<Value>) -> Vec<u8> {
    json!({"format_version": "1.2", "planned_values": {}, "resource_changes": changes}).to_string().into_bytes()
}

fn manifest(name: &str, action: &str, before: Value, after: Value) -> Value {
    let side = |object: Value| if object.is_null() { object } else { json!({"manifest": object, "object": object}) };
    json!({
        "address": format!("kubernetes_manifest.{name}"), "mode": "managed", "type": "kubernetes_manifest", "name": name,
        "provider_name": "registry.terraform.io/hashicorp/kubernetes",
        "change": {"actions": [action], "before": side(before), "after": side(after)},
    })
}

/// A warning where the claim's class says `Retain`, and a danger with the same id where it says `Delete`.
fn deleting_a_claim(reclaim_policy: &str) -> Vec<u8> {
    let class = json!({"apiVersion": "storage.k8s.io/v1", "kind": "StorageClass", "metadata": {"name": "fast"},
                       "provisioner": "example.com/disk", "reclaimPolicy": reclaim_policy});
    let claim = json!({"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": "data", "namespace": "shop"},
                       "spec": {"storageClassName": "fast", "accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}});
    plan(vec![manifest("class", "no-op", class.clone(), class), manifest("claim", "delete", claim, Value::Null)])
}

/// Will fail, since the object is immutable, with this new value.
fn editing_immutable(kind: &str, value: &str) -> Value {
    let object = |value: &str| {
        let data = if kind == "Secret" { "stringData" } else { "data" };
        json!({"apiVersion": "v1", "kind": kind, "metadata": {"name": "app", "namespace": "shop", "labels": {"build": value.len().to_string()}},
               "immutable": true, data: {"key": value}})
    };
    manifest("app", "update", object("the-old-value"), object(value))
}

fn with_hidden_value(value: &str) -> Vec<u8> {
    plan(vec![editing_immutable("Secret", value)])
}

async fn findings(fixture: &Fixture) -> Vec<Value> {
    list(&fixture.server, &format!("{REPO}/pulls/1/findings?severity=warning")).await
}

async fn acknowledged(config: &str, first: Vec<u8>) -> (Fixture, Value) {
    let fixture = Fixture::with_config(config).await;
    fixture.upload("prod", first).await;
    assert_eq!(fixture.check().await, "failure");
    fixture.acknowledge_all("bob").await;
    assert_eq!(fixture.check().await, "success");
    let id = findings(&fixture).await[0]["id"].clone();
    (fixture, id)
}

/// The test would pass for another reason if the finding had a new id.
async fn assert_lapsed(fixture: &Fixture, id: &Value) {
    assert_eq!(fixture.check().await, "failure");
    let finding = findings(fixture).await.into_iter().find(|finding| finding["id"] == *id).expect("its id is the same");
    assert!(finding["acknowledgement"].is_null());
}

#[tokio::test]
async fn a_warning_does_not_cover_the_danger_that_it_turns_into_whatever_the_team_calls_both() {
    for config in [ON_WARNINGS, "rules: {data-loss: danger}"] {
        let (fixture, id) = acknowledged(config, deleting_a_claim("Retain")).await;
        fixture.pull.push();
        fixture.upload("prod", deleting_a_claim("Delete")).await;
        assert_lapsed(&fixture, &id).await;

        fixture.acknowledge_all("bob").await;
        fixture.pull.push();
        fixture.upload("prod", deleting_a_claim("Retain")).await;
        assert_eq!(fixture.check().await, "success");
    }
}

#[tokio::test]
async fn a_warning_does_not_cover_the_danger_that_the_team_then_makes_of_it() {
    let (fixture, id) = acknowledged(ON_WARNINGS, deleting_a_claim("Retain")).await;
    fixture.repository.set_config("rules: {data-loss: danger}");
    assert_lapsed(&fixture, &id).await;
}

#[tokio::test]
async fn it_survives_a_retry_but_not_another_hidden_value_on_the_same_commit() {
    let (fixture, id) = acknowledged("", with_hidden_value("first-new-value")).await;
    fixture.server.upload_to(&fixture.pull, "prod", with_hidden_value("first-new-value")).await.expect(200);
    assert_eq!(fixture.check().await, "success");
    fixture.upload("prod", with_hidden_value("other-new-value")).await;
    assert_lapsed(&fixture, &id).await;
}

#[tokio::test]
async fn it_does_not_survive_another_hidden_setting() {
    let with_setting = |manager: &str| {
        let mut change = editing_immutable("ConfigMap", "new");
        change["change"]["before"]["field_manager"] = json!([{"name": "the-old-manager"}]);
        change["change"]["after"]["field_manager"] = json!([{"name": manager}]);
        change["change"]["after_sensitive"] = json!({"field_manager": [{"name": true}]});
        plan(vec![change])
    };
    let (fixture, id) = acknowledged("", with_setting("first-manager")).await;
    fixture.upload("prod", with_setting("other-manager")).await;
    assert_lapsed(&fixture, &id).await;
}

#[tokio::test]
async fn it_does_not_survive_another_value_that_the_diff_omits() {
    let with_label = |label: &str| {
        let mut change = editing_immutable("ConfigMap", "new");
        for copy in ["manifest", "object"] {
            change["change"]["after"][copy]["metadata"]["labels"]["build"] = label.into();
        }
        plan(vec![change])
    };
    let (fixture, id) = acknowledged("omit: [{path: metadata.labels.build}]", with_label("first")).await;
    fixture.upload("prod", with_label("other")).await;
    assert_lapsed(&fixture, &id).await;
}

#[tokio::test]
async fn the_api_refuses_one_for_a_plan_that_another_with_more_to_see_has_replaced() {
    let cases = [
        (with_hidden_value("first-new-value"), with_hidden_value("other-new-value"), 422),
        (deleting_a_claim("Retain"), deleting_a_claim("Delete"), 422),
        (deleting_a_claim("Delete"), deleting_a_claim("Delete"), 201),
    ];
    let fixture = Fixture::new().await;
    let acknowledge = async |plan_id: &str, id: &Value| {
        let asked = json!({"finding_id": id, "plan_id": plan_id, "reason": "agreed"});
        post(&fixture.server, &format!("{REPO}/pulls/1/acknowledgements"), asked).await
    };
    for (first, second, status) in cases {
        fixture.pull.push();
        let read = fixture.upload("prod", first).await;
        let id = findings(&fixture).await[0]["id"].clone();
        fixture.pull.push();
        let latest = fixture.upload("prod", second).await;
        acknowledge(&read, &id).await.expect(status);
        acknowledge(&latest, &id).await.expect(201);
    }
    let elsewhere = fixture.server.upload(REPOSITORY, "branch=main&commit=abc1234", deleting_a_claim("Delete")).await;
    acknowledge(&elsewhere.field("id"), &findings(&fixture).await[0]["id"]).await.expect(404);
}

#[tokio::test]
async fn a_comment_that_was_written_before_the_danger_came_is_refused() {
    let fixture = Fixture::with_config(ON_WARNINGS).await;
    fixture.upload("prod", deleting_a_claim("Retain")).await;
    fixture.github.hold_webhooks();
    fixture.pull.comment("bob", &format!("/kubeplan ack {} the volume is retained", fixture.handles()[0]));
    let id = fixture.upload("prod", deleting_a_claim("Delete")).await;
    fixture
        .server
        .database
        .execute(&format!("update plans set created_at = now() + '1 minute' where id = '{id}'"))
        .await;
    fixture.github.release_webhooks(|_| {});
    assert_eq!(fixture.check().await, "failure");
    assert_has(&fixture.pull.bot_comment(), &["a newer plan was uploaded"]);
}

#[tokio::test]
async fn a_merge_queues_own_plan_borrows_none_for_a_worse_finding_or_a_hidden_value() {
    let cases = [
        (deleting_a_claim("Retain"), deleting_a_claim("Delete"), "Update the pull request"),
        (with_hidden_value("first-new-value"), with_hidden_value("other-new-value"), "hidden values"),
    ];
    for (first, second, advice) in cases {
        let (fixture, _) = acknowledged("check: {fail_on: warning, merge_queue: replan}", first).await;
        let entry = fixture.pull.add_to_merge_queue();
        let query = format!("branch={}&commit={}&stack=prod", entry.branch, entry.commit);
        fixture.server.upload(REPOSITORY, &query, second).await.expect(201);
        fixture.server.wait_until_idle().await;
        assert_eq!(entry.check().state(), "failure");
        assert_has(&entry.check().summary, &[advice]);
        assert_lacks(&entry.check().summary, &["/kubeplan ack"]);
    }
}

#[tokio::test]
async fn none_is_offered_or_taken_for_a_plan_that_failed() {
    let fixture = Fixture::new().await;
    fixture.upload("prod", scenario("errored-plan")).await;
    fixture.upload("dev", config_map_plan([("a", json!({"a": "1"}), json!({"a": "2"}))])).await;
    assert_lacks(&(fixture.pull.bot_comment() + &fixture.pull.check().summary), &["/kubeplan ack"]);
    assert_lacks(&fixture.page().await, &["/acknowledgement\""]);
    fixture.say("bob", &format!("/kubeplan ack {} fine", findings(&fixture).await[0]["id"].as_str().unwrap())).await;
    assert_has(&fixture.pull.bot_comment(), &["cannot be acknowledged"]);
    assert_eq!(fixture.server.database.count("acknowledgements").await, 0);
}
