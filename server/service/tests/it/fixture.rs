//! The starting point of most tests: a server, its GitHub App, and a pull request by Alice.

use kubeplan_testkit::github::{Pull, Repository, WorkflowRun};
use kubeplan_testkit::{FakeGitHub, ServerBuilder, TestServer, scenario};
use serde_json::{Value, json};

pub const REPOSITORY: &str = "acme/infra";
pub const ROUTINE: &str = "routine-release";
pub const DANGEROUS: &str = "selector-three-ways";
pub const UNCHANGED: &str = "no-changes";

pub struct Fixture {
    pub server: TestServer,
    pub github: FakeGitHub,
    pub repository: Repository,
    pub pull: Pull,
}

impl Fixture {
    pub async fn new() -> Self {
        Self::with_server(TestServer::builder(), None).await
    }

    pub async fn with_config(config: &str) -> Self {
        Self::with_server(TestServer::builder(), Some(config)).await
    }

    pub async fn with_server(builder: ServerBuilder, config: Option<&str>) -> Self {
        let github = FakeGitHub::start();
        let server = builder.github(&github).start().await;
        let repository = github.add_repository(REPOSITORY);
        config.into_iter().for_each(|config| repository.set_config(config));
        repository.grant("alice", "write");
        repository.grant("bob", "maintain");
        let pull = repository.open_pull("alice", &["prod/main.tf"]);
        server.wait_until_idle().await;
        Fixture { server, github, repository, pull }
    }

    /// Uploads a recorded plan for the head as `--expect STACK` would, and waits until GitHub is up to date.
    pub async fn plan(&self, stack: &str, name: &str) {
        self.upload(stack, scenario(name)).await;
    }

    /// Returns the plan's id.
    pub async fn upload(&self, stack: &str, plan: Vec<u8>) -> String {
        // A real plan takes longer than a webhook. One that overtook a change of base would count for the old base.
        self.server.wait_until_idle().await;
        let id = self.server.upload_to(&self.pull, stack, plan).await.expect(201).field("id");
        self.announce(json!({"expected": [stack]})).await;
        self.server.wait_until_idle().await;
        id
    }

    /// Uploads a recorded plan, and says nothing about which other stacks there are.
    pub async fn send(&self, stack: &str, name: &str) {
        self.server.upload_to(&self.pull, stack, scenario(name)).await.expect(201);
        self.server.wait_until_idle().await;
    }

    /// As a job of that run.
    pub async fn send_from(&self, run: &WorkflowRun, stack: &str, name: &str) {
        let answer = self.server.as_job_of(run).upload_to(&self.pull, stack, scenario(name)).await;
        assert!([200, 201].contains(&answer.status), "{answer:?}");
        self.server.wait_until_idle().await;
    }

    pub async fn announce(&self, stacks: Value) {
        self.server.announce(&self.repository.name(), &self.pull.head(), stacks).await.expect(200);
    }

    pub async fn say(&self, login: &str, body: &str) -> i64 {
        let id = self.pull.comment(login, body);
        self.server.wait_until_idle().await;
        id
    }

    /// What the comment offers to acknowledge.
    pub fn handles(&self) -> Vec<String> {
        let comment = self.pull.bot_comment();
        let offers = comment.split("to accept: `/kubeplan ack ").skip(1);
        offers.map(|rest| rest.split_once(" reason`").unwrap().0.to_owned()).collect()
    }

    pub async fn acknowledge_all(&self, login: &str) -> i64 {
        let commands: Vec<String> =
            self.handles().iter().map(|id| format!("/kubeplan ack {id} planned outage")).collect();
        assert!(!commands.is_empty());
        self.say(login, &commands.join("\r\n")).await
    }

    /// The newest check's state on the head, once everything is done.
    pub async fn check(&self) -> String {
        self.server.wait_until_idle().await;
        self.pull.check().state().to_owned()
    }

    pub async fn comment(&self) -> String {
        self.server.wait_until_idle().await;
        self.pull.bot_comment()
    }

    pub async fn page(&self) -> String {
        self.server.get(&format!("/repos/{}/pulls/{}", self.repository.name(), self.pull.number)).await.expect(200).text
    }
}

#[track_caller]
pub fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no `{part}` in:\n{text}");
    }
}

#[track_caller]
pub fn assert_lacks(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(!text.contains(part), "`{part}` is in:\n{text}");
    }
}
