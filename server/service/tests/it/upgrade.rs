//! The database of each release still gives the same answers after the migrations.

use std::io::Read;

use flate2::read::GzDecoder;
use kubeplan_testkit::{Database, TestServer};
use serde_json::Value;

const RELEASES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../fixtures/released");

fn unpacked(path: std::path::PathBuf) -> String {
    let mut text = String::new();
    GzDecoder::new(std::fs::File::open(path).unwrap()).read_to_string(&mut text).unwrap();
    text
}

/// Later releases may add fields.
#[track_caller]
fn assert_holds(now: &Value, then: &Value, at: &str) {
    match (now, then) {
        (_, Value::Object(fields)) => {
            fields.iter().for_each(|(name, then)| assert_holds(&now[name], then, &format!("{at}.{name}")))
        }
        (Value::Array(now), Value::Array(then)) if now.len() == then.len() => {
            now.iter().zip(then).for_each(|(now, then)| assert_holds(now, then, at));
        }
        _ => assert_eq!(now, then, "{at}"),
    }
}

/// Each stack of a branch is still listed, and each object's history has every pull request and stack that changed it.
async fn assert_history_is_whole(server: &TestServer) {
    let list = async |path: &str| {
        let items =
            server.get(&format!("/api/v1/repos/acme/infra/{path}?limit=200")).await.expect(200).json()["items"].take();
        items.as_array().unwrap().clone()
    };
    let count = async |rows: &str| server.database.count(&format!("({rows}) counted")).await as usize;
    assert_eq!(list("stacks").await.len(), count("select distinct stack from plans where branch is not null").await);
    assert_eq!(server.database.count("plans where branch is not null and pushed_at is null").await, 0);
    let objects = list("objects").await;
    assert!(!objects.is_empty());
    for id in objects.iter().map(|object| object["id"].as_str().unwrap()) {
        let planned = format!(
            "select distinct pull_id, stack from plans join changes c on plan_id = plans.id
             where c.id = '{id}' and pull_id is not null"
        );
        assert_eq!(list(&format!("objects/{id}/history")).await.len(), count(&planned).await, "{id}");
    }
}

#[tokio::test]
async fn the_api_answers_as_each_release_did_over_its_database() {
    let releases: Vec<_> = std::fs::read_dir(RELEASES).unwrap().map(|entry| entry.unwrap().path()).collect();
    assert!(!releases.is_empty());
    for release in releases {
        let database = Database::new().await;
        database.restore(&unpacked(release.join("database.sql.gz"))).await;
        let server = TestServer::builder().database(&database).start().await;
        let recorded: Value =
            unpacked(release.join("answers.json.gz")).replace("BASE/", &format!("{}/", server.url)).parse().unwrap();
        let reader = server.with_token(recorded["token"].as_str().unwrap());
        for (path, then) in recorded["answers"].as_object().unwrap() {
            assert_holds(&reader.get(path).await.expect(200).json(), then, path);
        }
        server.get("/").await.expect(200);
        assert_history_is_whole(&server).await;
    }
}
