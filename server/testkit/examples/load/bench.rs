//! Starts the server that the load benchmark measures, with a durable PostgreSQL of its own.

use std::fs::{self, File};
use std::process::Command;
use std::time::Duration;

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
    pub async fn start(binary: &str, github: Option<FakeGitHub>) -> Self {
        let folder = TempDir::new().unwrap();
        let mut command = serve(binary, github.as_ref());
        command.arg("--data-dir").arg(folder.path().join("data"));
        let server = ServerProcess::spawn(command.stderr(File::create(folder.path().join("log")).unwrap()));
        let repository = github.as_ref().map(|github| {
            github.point_app_at(&server.url);
            github.add_repository(REPOSITORY)
        });
        let asked = json!({"name": "ci", "repositories": [REPOSITORY], "scopes": ["upload"]});
        let token = server.post("/api/v1/tokens", asked.to_string()).await.expect(201).field("secret");
        // The server closes a connection that is idle for five seconds, perhaps just as it is used again.
        let http = reqwest::Client::builder().no_proxy().pool_idle_timeout(Duration::from_secs(2)).build().unwrap();
        Bench { server, repository, github, http, token, folder }
    }

    /// Another server on the same database.
    pub fn replica(&self, binary: &str) -> ServerProcess {
        let mut command = serve(binary, self.github.as_ref());
        command.arg("--database-url").arg(self.database_url()).arg("--public-url").arg(&self.server.url);
        ServerProcess::spawn(command.stderr(File::create(self.folder.path().join("replica.log")).unwrap()))
    }

    /// `path` is such as `plans?pull=1&commit=abc1234`.
    pub fn upload(&self, path: &str, body: impl Into<reqwest::Body>) -> RequestBuilder {
        self.upload_to(&self.server, path, body)
    }

    pub fn upload_to(&self, server: &ServerProcess, path: &str, body: impl Into<reqwest::Body>) -> RequestBuilder {
        self.http.post(format!("{}/api/v1/repos/{REPOSITORY}/{path}", server.url)).bearer_auth(&self.token).body(body)
    }

    pub async fn store(&self, path: &str, body: impl Into<reqwest::Body>) {
        let response = self.upload(path, body).send().await.unwrap();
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

    pub fn database_process(&self) -> u32 {
        self.postmaster_line(0).parse().unwrap()
    }

    pub fn database_url(&self) -> String {
        format!("postgres://kubeplan@localhost/postgres?host={}", self.postmaster_line(4))
    }

    fn postmaster_line(&self, index: usize) -> String {
        let text = fs::read_to_string(self.folder.path().join("data/postgres/postmaster.pid")).unwrap();
        text.lines().nth(index).unwrap().to_owned()
    }
}

/// With the default settings, but for the limit on one token's requests.
fn serve(binary: &str, github: Option<&FakeGitHub>) -> Command {
    let builder = github.iter().fold(TestServer::builder(), |builder, github| builder.github(github));
    let mut command = ServerProcess::command(binary);
    command.arg("serve").args(builder.all_flags()).arg("--requests-per-minute=0");
    command
}

/// `VmRSS` is a server's resident memory now, and `VmHWM` its peak.
pub fn megabytes(server: &ServerProcess, field: &str) -> f64 {
    let status = fs::read_to_string(format!("/proc/{}/status", server.id())).unwrap();
    let line = status.lines().find(|line| line.starts_with(field)).unwrap();
    line.split_whitespace().nth(1).unwrap().parse::<f64>().unwrap() * 1024.0 / 1e6
}
