//! The limits on large bodies, slow clients and busy tokens.

use std::io::Write;

use kubeplan_testkit::{
    ADMIN_TOKEN, Answer, Client, Sendable, TestServer, UnfinishedUpload, config_map_plan, eventually, scenario,
};
use reqwest::Method;
use serde_json::json;

use crate::api::{PULL, REPO, list, post, token};
use crate::fixture::{DANGEROUS, REPOSITORY, ROUTINE};

const MIB: usize = 1 << 20;
const ENCODINGS: [&str; 2] = ["gzip", "zstd"];

async fn server_with(flags: &[&str]) -> TestServer {
    TestServer::builder().flags(flags.iter().copied()).start().await
}

fn compress(encoding: &str, bytes: &[u8]) -> Vec<u8> {
    if encoding == "zstd" {
        return zstd::encode_all(bytes, 1).unwrap();
    }
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

async fn upload_as(client: &Client, encoding: &str, body: Vec<u8>) -> Answer {
    let request = client.request(Method::POST, &format!("{REPO}/plans?{PULL}"));
    request.header("content-encoding", encoding).body(body).answer().await
}

fn padded(length: usize) -> Vec<u8> {
    let mut plan = scenario(ROUTINE);
    plan.resize(length, b' ');
    plan
}

#[tokio::test]
async fn a_compressed_plan_is_the_same_plan_and_a_broken_one_is_named() {
    let server = TestServer::start().await;
    let id = server.upload(REPOSITORY, PULL, scenario(ROUTINE)).await.expect(201).field("id");
    for encoding in ENCODINGS {
        let packed = compress(encoding, &scenario(ROUTINE));
        upload_as(&server, encoding, packed[..packed.len() - 9].to_vec()).await.expect_problem(400, "truncated");
        upload_as(&server, encoding, scenario(ROUTINE)).await.expect_problem(400, encoding);
        assert_eq!(upload_as(&server, encoding, packed).await.expect(200).field("id"), id);
    }
    upload_as(&server, "br", scenario(ROUTINE)).await.expect_problem(415, "gzip or zstd");
}

#[tokio::test]
async fn the_limit_is_on_the_plan_however_it_is_sent() {
    let server = server_with(&["--max-plan-bytes=100000"]).await;
    server.upload(REPOSITORY, PULL, padded(100_000)).await.expect(201);
    server.upload(REPOSITORY, PULL, padded(100_001)).await.expect_problem(413, "KUBEPLAN_MAX_PLAN_BYTES");
    for encoding in ENCODINGS {
        upload_as(&server, encoding, compress(encoding, &padded(100_000))).await.expect(200);
        upload_as(&server, encoding, compress(encoding, &padded(100_001))).await.expect_problem(413, "100000 bytes");
    }
}

#[tokio::test]
async fn a_bomb_is_refused_without_being_unpacked() {
    let server = server_with(&["--max-plan-bytes=8000000"]).await;
    for encoding in ENCODINGS {
        // Gigabytes. Reading to the end would find the junk there, and answer 400.
        let mut bomb = compress(encoding, &vec![b' '; MIB]).repeat(4096);
        bomb.extend(b"junk");
        upload_as(&server, encoding, bomb).await.expect_problem(413, "larger than");
    }
}

#[tokio::test]
async fn a_stranger_and_an_oversize_plan_are_refused_before_the_body() {
    let server = server_with(&["--stall-timeout=3600"]).await;
    UnfinishedUpload::begin(&server, "wrong", MIB).await.answer().await.expect_problem(401, "not valid");
    let reader = token(&server, &["read"]).await;
    UnfinishedUpload::begin(&server, &reader, MIB).await.answer().await.expect_problem(403, "may not upload");
    UnfinishedUpload::begin(&server, ADMIN_TOKEN, 257 * MIB).await.answer().await.expect_problem(413, "larger than");
}

#[tokio::test]
async fn a_stalled_client_is_told_so_and_gives_its_memory_back() {
    let server = server_with(&["--stall-timeout=2", "--memory-budget-bytes=1048576", "--queue-timeout=0"]).await;
    let mut stalled = UnfinishedUpload::begin(&server, ADMIN_TOKEN, MIB).await;
    stalled.send(b"{").await;
    stalled.answer().await.expect_problem(408, "stalled after 1 bytes");
    server.upload(REPOSITORY, PULL, scenario(ROUTINE)).await.expect(201);
}

#[tokio::test]
async fn while_a_large_plan_fills_the_memory_others_are_told_to_retry_and_the_rest_goes_on() {
    let server = server_with(&["--stall-timeout=3600", "--memory-budget-bytes=33554432", "--queue-timeout=0"]).await;
    let (_large, refusal) = eventually("a large plan to fill the memory", async || {
        let large = UnfinishedUpload::begin(&server, ADMIN_TOKEN, 100 * MIB).await;
        let other = server.upload(REPOSITORY, PULL, padded(MIB)).await;
        (other.status == 503).then_some((large, other))
    })
    .await;
    assert_ne!(refusal.expect_problem(503, "memory").header("retry-after"), "");
    let small = server.upload(REPOSITORY, PULL, scenario(DANGEROUS)).await.expect(201);
    server.get(&small.field("url")).await.expect(200);
}

#[tokio::test]
async fn plans_that_do_not_fit_together_wait_their_turn() {
    let server = server_with(&["--memory-budget-bytes=1048576", "--queue-timeout=3600"]).await;
    let queries: Vec<_> = (0..8).map(|stack| format!("{PULL}&stack={stack}")).collect();
    let uploads = queries.iter().map(|query| server.upload(REPOSITORY, query, padded(MIB)));
    for answer in futures_util::future::join_all(uploads).await {
        answer.expect(201);
    }
}

#[tokio::test]
async fn a_flood_stops_its_own_token_and_no_other() {
    let server = server_with(&["--requests-per-minute=2"]).await;
    let flooder = server.with_token(&token(&server, &["upload"]).await);
    let refusal = eventually("the flood to be stopped", async || {
        Some(flooder.upload(REPOSITORY, PULL, scenario(ROUTINE)).await).filter(|answer| answer.status >= 400)
    })
    .await;
    let wait: u32 = refusal.expect_problem(429, "2 requests a minute").header("retry-after").parse().unwrap();
    assert!((1..=30).contains(&wait));
    server.with_token(&token(&server, &["read"]).await).get(REPO).await.expect(200);
}

#[tokio::test]
async fn one_token_has_only_so_many_uploads_under_way() {
    let server = server_with(&["--uploads-per-token=1", "--stall-timeout=3600"]).await;
    let secret = token(&server, &["upload"]).await;
    let (_first, refusal) = eventually("an upload to be under way", async || {
        let first = UnfinishedUpload::begin(&server, &secret, 100).await;
        let second = server.with_token(&secret).upload(REPOSITORY, PULL, scenario(ROUTINE)).await;
        (second.status == 429).then_some((first, second))
    })
    .await;
    refusal.expect_problem(429, "in progress");
    server.upload(REPOSITORY, PULL, scenario(DANGEROUS)).await.expect(201);
}

#[tokio::test]
async fn a_nul_is_kept_in_a_plan_and_refused_in_a_name() {
    let server = TestServer::start().await;
    let plan = config_map_plan([("a\0b", json!({}), json!({"key": "c\0d"}))]);
    let stored = server.upload(REPOSITORY, PULL, plan).await.expect(201);
    assert_eq!(list(&server, &format!("{}/changes", stored.header("location"))).await[0]["name"], "a\0b");

    server.upload(REPOSITORY, &format!("{PULL}&stack=a%00b"), "{}").await.expect_problem(400, "NUL");
    server.get(&format!("{REPO}/objects/a%00b/history")).await.expect_problem(400, "NUL");
    server.announce(REPOSITORY, "abc1234", json!({"expected": ["a\0b"]})).await.expect_problem(400, "control");
    let accepted = json!({"finding_id": "a\0b", "reason": "c\0d"});
    post(&server, &format!("{REPO}/pulls/1/acknowledgements"), accepted).await.expect_problem(404, "no finding");
}

#[tokio::test]
async fn large_webhook_bodies_share_a_budget_and_hold_up_nothing_else() {
    let github = kubeplan_testkit::FakeGitHub::start();
    let builder = TestServer::builder().github(&github).flags(["--memory-budget-bytes=268435456", "--queue-timeout=1"]);
    let server = builder.start().await;
    let deliver = async |length: usize| {
        let request = server.anonymous().request(Method::POST, "/webhooks/github");
        request.header("x-hub-signature-256", "sha256=00").body(vec![b' '; length]).answer().await.status
    };
    let held =
        UnfinishedUpload::begin_post(&server, "/webhooks/github", "X-Hub-Signature-256: sha256=00", 20 * MIB).await;
    eventually("the budget to be used up", async || (deliver(MIB / 8).await == 503).then_some(())).await;
    assert_eq!(deliver(30_000).await, 401);
    server.upload("someone/else", PULL, padded(MIB)).await.expect(201);
    drop(held);
    eventually("the budget to be free", async || (deliver(MIB / 8).await == 401).then_some(())).await;
}
