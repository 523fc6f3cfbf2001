//! Uploading plans, and what is stored of them.

use kubeplan_engine::Config;
use kubeplan_testkit::{TestServer, config_map_plan, scenario, scenario_names};
use serde_json::{Value, json};

use crate::fixture::{DANGEROUS, REPOSITORY, ROUTINE, assert_has, assert_lacks};

const PULL: &str = "pull=1&commit=abc1234";

/// Compared as text, which no parser's limits or rounding can make equal.
async fn assert_comes_back(server: &TestServer, stack: &str, plan: Vec<u8>) {
    let report = kubeplan_engine::review(&plan, &Config::default()).unwrap();
    let uploaded = server.upload(REPOSITORY, &format!("{PULL}&stack={stack}"), plan).await.expect(201);
    assert_eq!(uploaded.field("verdict"), report.verdict.as_str(), "{stack}");
    let stored = server.get(&format!("/api/v1/plans/{}", uploaded.field("id"))).await.expect(200).text;
    assert_has(&stored, &[&format!("\"report\":{}", serde_json::to_string(&report).unwrap())]);
}

#[tokio::test]
async fn every_recorded_plan_comes_back_as_the_engine_made_it_and_leaves_no_secret() {
    let server = TestServer::start().await;
    for name in scenario_names() {
        assert_comes_back(&server, &name, scenario(&name)).await;
    }
    let dump = server.database.dump().await;
    assert!(dump.contains("storefront"));
    assert!(!dump.contains("CANARY"));
}

#[tokio::test]
async fn what_postgres_or_a_parser_would_alter_comes_back_too() {
    let server = TestServer::start().await;
    let nested = |depth, leaf: Value| (0..depth).fold(leaf, |inner, _| json!({"a": inner}));
    let deep = |leaf: &str| nested(100, nested(50, leaf.into()).to_string().into());
    let mut random = fastrand::Rng::with_seed(1);
    let numbers: Vec<f64> = (0..300).map(|_| random.f64() * 10_f64.powi(random.i32(-200..200))).collect();
    let changes = [
        ("nul\0name", json!({"key\0": "a\0b"}), json!({"key\0": "a\0c", "$kubeplan": "hidden"})),
        ("nulls", json!({"list": [null, 1]}), json!({"list": [null, u64::MAX, -0.0]})),
        ("numbers", json!({}), json!({"numbers": numbers})),
        ("deep", deep("old"), deep("new")),
    ];
    assert_comes_back(&server, "odd", config_map_plan(changes)).await;
}

#[tokio::test]
async fn a_repeat_of_the_latest_plan_is_not_stored_again() {
    let server = TestServer::start().await;
    let upload = |name| server.upload(REPOSITORY, PULL, scenario(name));
    let (first, second, third) = tokio::join!(upload(ROUTINE), upload(ROUTINE), upload(ROUTINE));
    let mut statuses = [first.status, second.status, third.status];
    statuses.sort_unstable();
    assert_eq!(statuses, [200, 200, 201]);
    assert_eq!([first.field("id"), second.field("id")], [third.field("id"), third.field("id")]);

    upload(DANGEROUS).await.expect(201);
    assert_ne!(upload(ROUTINE).await.expect(201).field("id"), first.field("id"));
    server.upload(REPOSITORY, "branch=main&commit=abc1234", scenario(ROUTINE)).await.expect(201);
    server.upload(REPOSITORY, "branch=refs/heads/main&commit=abc1234", scenario(ROUTINE)).await.expect(200);
}

#[tokio::test]
async fn what_is_no_plan_is_refused_by_its_cause_and_stores_nothing() {
    let server = TestServer::start().await;
    let state = json!({"format_version": "1.0", "terraform_version": "1.15.5", "values": {}}).to_string();
    let bodies = [
        (Vec::new(), "empty"),
        (b"PK\x03\x04binary".to_vec(), "show -json"),
        (state.into_bytes(), "state"),
        (scenario(ROUTINE)[..2000].to_vec(), "cut"),
    ];
    for (body, cause) in bodies {
        server.upload(REPOSITORY, PULL, body).await.expect_problem(422, cause);
    }
    for (query, cause) in [("pull=1", "commit"), ("commit=abc1234", "pull"), ("pull=x&commit=abc1234", "pull")] {
        server.upload(REPOSITORY, query, scenario(ROUTINE)).await.expect_problem(400, cause);
    }
    for table in ["repositories", "pulls", "plans", "changes"] {
        assert_eq!(server.database.count(table).await, 0, "{table}");
    }
}

#[tokio::test]
async fn nothing_is_taken_or_served_without_credentials() {
    let server = TestServer::start().await;
    let uploaded = server.upload(REPOSITORY, PULL, scenario(ROUTINE)).await.expect(201);
    for stranger in [server.anonymous(), server.with_token("wrong")] {
        stranger.upload(REPOSITORY, PULL, "{}").await.expect(401);
        stranger.get(&format!("/api/v1/plans/{}", uploaded.field("id"))).await.expect(401);
        assert_lacks(&stranger.get(&uploaded.field("url")).await.text, &["storefront"]);
    }
}

#[tokio::test]
async fn a_plan_is_on_its_page_after_a_restart() {
    let server = TestServer::start().await;
    let id = server.upload(REPOSITORY, PULL, scenario(DANGEROUS)).await.expect(201).field("id");
    let server = server.stop().await.start().await;
    let page = server.get(&format!("/plans/{id}")).await.expect(200).text;
    assert_has(&page, &["cart", "search", "reviews", "app.kubernetes.io/name"]);
    assert_lacks(&page, &["resourceVersion"]);
}
