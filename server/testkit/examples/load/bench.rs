//! Starts the server that the load benchmark measures, with a durable PostgreSQL of its own.

use std::fs::{self, File};

use kubeplan_testkit::{FakeGitHub, ServerProcess, TestServer};
use reqwest::RequestBuilder;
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

    pub fn upload(&self, query: &str, plan: impl Into<reqwest::Body>) -> RequestBuilder {
        let url = format!("{}/api/v1/repos/{REPOSITORY}/plans?{query}", self.server.url);
        self.http.post(url).bearer_auth(&self.token).body(plan)
    }

    pub async fn store(&self, query: &str, plan: impl Into<reqwest::Body>) {
        let response = self.upload(query, plan).send().await.unwrap();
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
