//! A new server process with a durable PostgreSQL of its own, and a summary of timings.

use std::fmt;
use std::fs::{self, File};
use std::time::Duration;

use kubeplan_testkit::{FakeGitHub, ServerProcess, TestServer};
use reqwest::Response;
use serde_json::json;
use tempfile::TempDir;

pub const REPOSITORY: &str = "acme/infra";

pub struct Bench {
    pub server: ServerProcess,
    pub repository: Option<kubeplan_testkit::github::Repository>,
    pub github: Option<FakeGitHub>,
    /// Unlike the tests' client, it keeps its connections.
    http: reqwest::Client,
    token: String,
    folder: TempDir,
}

impl Bench {
    /// With the default settings, but for the limit on one token's requests.
    pub async fn start(binary: &str, github: Option<FakeGitHub>) -> Self {
        let folder = TempDir::new().unwrap();
        let builder = github.iter().fold(TestServer::builder(), |builder, github| builder.github(github));
        let mut command = ServerProcess::command(binary);
        command.arg("serve").args(builder.all_flags()).arg("--requests-per-minute=0");
        command.arg("--data-dir").arg(folder.path().join("data"));
        let server = ServerProcess::spawn(command.stderr(File::create(folder.path().join("log")).unwrap()));
        let repository = github.as_ref().map(|github| {
            github.point_app_at(&server.url);
            github.add_repository(REPOSITORY)
        });
        let asked = json!({"name": "ci", "repositories": [REPOSITORY], "scopes": ["upload"]});
        let token = server.post("/api/v1/tokens", asked.to_string()).await.expect(201).field("secret");
        let http = reqwest::Client::builder().no_proxy().build().unwrap();
        Bench { server, repository, github, http, token, folder }
    }

    pub async fn upload(&self, query: &str, plan: impl Into<reqwest::Body>) -> reqwest::Result<Response> {
        let url = format!("{}/api/v1/repos/{REPOSITORY}/plans?{query}", self.server.url);
        self.http.post(url).bearer_auth(&self.token).body(plan).send().await
    }

    pub async fn store(&self, query: &str, plan: impl Into<reqwest::Body>) {
        let response = self.upload(query, plan).await.unwrap();
        assert_eq!(response.status(), 201, "{:?}", response.text().await);
        response.bytes().await.unwrap();
    }

    /// Tables and indexes, without the write-ahead log.
    pub fn database_bytes(&self) -> u64 {
        let entries = |folder| fs::read_dir(folder).unwrap().flatten();
        let files =
            entries(self.folder.path().join("data/postgres/base")).flat_map(|database| entries(database.path()));
        files.filter_map(|file| file.metadata().ok()).map(|file| file.len()).sum()
    }

    /// `VmRSS` is the server's resident memory now, and `VmHWM` its peak.
    pub fn megabytes(&self, field: &str) -> f64 {
        let status = fs::read_to_string(format!("/proc/{}/status", self.server.id())).unwrap();
        let line = status.lines().find(|line| line.starts_with(field)).unwrap();
        line.split_whitespace().nth(1).unwrap().parse::<f64>().unwrap() * 1024.0 / 1e6
    }
}

pub struct Timings(pub Vec<Duration>);

impl fmt::Display for Timings {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut sorted = self.0.clone();
        sorted.sort();
        let at = |percent: usize| sorted[(sorted.len() * percent).div_ceil(100) - 1].as_secs_f64() * 1000.0;
        write!(out, "median {:.1} ms, ", at(50))?;
        if sorted.len() >= 100 {
            write!(out, "99th percentile {:.1} ms, ", at(99))?;
        }
        write!(out, "slowest {:.1} ms, of {}", at(100), sorted.len())
    }
}
