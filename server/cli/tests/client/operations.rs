//! The log, the metrics and the shutdown, which belong to a whole process.

use std::fs::{self, File};
use std::time::Duration;

use kubeplan_testkit::{
    ADMIN_TOKEN, Client, Database, FakeGitHub, Sendable, ServerBuilder, ServerProcess, TestServer, UnfinishedUpload,
    eventually, scenario,
};
use reqwest::Method;
use serde_json::Value;
use tempfile::NamedTempFile;

use crate::job::{KUBEPLAN, ROUTINE};

const PULL: &str = "pull=1&commit=abc1234";

async fn builder() -> (ServerBuilder, Database) {
    let database = Database::new().await;
    (TestServer::builder().database(&database).flags(["--log=warn"]), database)
}

/// Zero while there is no such series.
async fn metric(server: &Client, series: &str) -> f64 {
    let text = server.get("/metrics").await.expect(200).text;
    let values = text.lines().filter_map(|line| line.strip_prefix("kubeplan_")?.strip_prefix(series));
    values.map(|rest| rest.rsplit(' ').next().unwrap().parse::<f64>().unwrap()).sum()
}

#[tokio::test]
async fn the_log_is_json_with_request_ids_and_has_nothing_of_a_plan_or_a_token() {
    let log = NamedTempFile::new().unwrap();
    let flags =
        TestServer::builder().database(&Database::new().await).flags(["--log-format=json", "--log=debug"]).all_flags();
    let mut command = ServerProcess::command(KUBEPLAN);
    let server = ServerProcess::spawn(command.arg("serve").args(flags).stderr(File::create(&log).unwrap()));
    let plan = scenario("secrets-everywhere");
    let stored = server.upload("acme/infra", PULL, plan.clone()).await.expect(201);
    server.upload("acme/infra", PULL, plan[..plan.len() / 2].to_vec()).await.expect(422);
    server.upload("acme/infra", PULL, r#"{"format_version": "1.2", "resource_changes": "CANARY"}"#).await.expect(422);
    let proxied =
        server.with_token("CANARY").request(Method::GET, "/api/v1/repos").header("x-request-id", "of-a-proxy");
    assert_eq!(proxied.answer().await.header("x-request-id"), "of-a-proxy");
    assert!(server.terminate().success());

    let log = fs::read_to_string(&log).unwrap();
    let lines: Vec<Value> = log.lines().map(|line| line.parse().unwrap()).collect();
    for (id, status) in [(stored.header("x-request-id"), 201), ("of-a-proxy", 401)] {
        assert!(lines.iter().any(|line| line["span"]["request_id"] == id && line["status"] == status), "{log}");
    }
    for forbidden in ["CANARY", "kubernetes_", ADMIN_TOKEN] {
        assert!(!log.contains(forbidden), "{forbidden} is in {log}");
    }
}

#[tokio::test]
async fn the_metrics_count_uploads_and_show_githubs_outage_and_quota() {
    let (github, (builder, database)) = (FakeGitHub::start(), builder().await);
    let server = ServerProcess::start(KUBEPLAN, &builder.github(&github).all_flags());
    github.point_app_at(&server.url);
    github.set_quota(4000, Duration::from_secs(3600));
    let pull = github.add_repository("acme/infra").open_pull("alice", &["main.tf"]);
    for (plan, status) in [(scenario(ROUTINE), 201), (scenario(ROUTINE), 200), (Vec::new(), 422)] {
        server.upload_to(&pull, "prod", plan).await.expect(status);
    }
    database.wait_until_idle(Some(&github)).await;
    for outcome in ["stored", "repeated", "refused"] {
        assert_eq!(metric(&server, &format!("uploads_total{{outcome=\"{outcome}\"}}")).await, 1.0);
    }
    assert_eq!(metric(&server, "review_duration_seconds_count").await, 2.0);
    assert!((3900.0..4000.0).contains(&metric(&server, "github_rate_limit_remaining").await));
    assert_eq!(metric(&server, "github_errors_total").await, 0.0);
    assert!(!server.get("/metrics").await.text.contains("acme"));

    github.set_down(true);
    server.upload_to(&pull, "staging", scenario(ROUTINE)).await.expect(201);
    let is_counted = async || metric(&server, "github_errors_total{kind=\"unavailable\"}").await > 0.0;
    eventually("GitHub's outage to be counted", async || is_counted().await.then_some(())).await;

    let unclaimed = "select graphile_worker.add_job('of-a-newer-version', run_at => now() - interval '1 hour')";
    database.execute(unclaimed).await;
    let is_old = async || metric(&server, "queue_age_seconds").await >= 3600.0;
    eventually("the queue's age", async || is_old().await.then_some(())).await;
}

#[tokio::test]
async fn the_metrics_can_be_given_a_token() {
    let server = TestServer::builder().flags(["--metrics-token=of-prometheus"]).start().await;
    server.anonymous().get("/metrics").await.expect(401);
    server.with_token("wrong").get("/metrics").await.expect_problem(401, "KUBEPLAN_METRICS_TOKEN");
    server.with_token("of-prometheus").get("/metrics").await.expect(200);
}

#[tokio::test]
async fn a_server_that_is_told_to_stop_finishes_the_upload_under_way_and_takes_no_other() {
    let (builder, database) = builder().await;
    let server = ServerProcess::start(KUBEPLAN, &builder.flags(["--stall-timeout=3600"]).all_flags());
    let (client, plan) = (Client::clone(&server), scenario(ROUTINE));
    let mut upload = UnfinishedUpload::begin(&client, ADMIN_TOKEN, plan.len()).await;
    eventually("the upload to begin", async || (metric(&client, "upload_memory_bytes").await > 0.0).then_some(()))
        .await;

    let ended = tokio::task::spawn_blocking(|| server.terminate());
    eventually("readiness to end", async || (client.get("/readyz").await.status == 503).then_some(())).await;
    client.upload("acme/infra", PULL, "{}").await.expect_problem(503, "shutting down");
    upload.send(&plan).await;
    upload.answer().await.expect(201);
    assert!(ended.await.unwrap().success());
    assert_eq!(database.count("plans").await, 1);
}
