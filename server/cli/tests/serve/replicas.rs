//! Two servers on one database, with the timing that users get.

use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use kubeplan_testkit::github::{Fault, Pull};
use kubeplan_testkit::{Client, Database, FakeGitHub, ServerProcess, TestServer, eventually, scenario};
use reqwest::Method;

use crate::{KUBEPLAN, REPOSITORY};

/// Stands for their load balancer. It is only ever written into links and tokens.
const PUBLIC_URL: &str = "http://127.0.0.1:1";
const STACKS: usize = 50;

struct Replicas {
    github: FakeGitHub,
    database: Database,
}

impl Replicas {
    async fn new() -> Self {
        Replicas { github: FakeGitHub::start(), database: Database::new().await }
    }

    fn start_server(&self) -> ServerProcess {
        let builder = TestServer::builder().github(&self.github).database(&self.database);
        ServerProcess::start(KUBEPLAN, &builder.flags([format!("--public-url={PUBLIC_URL}")]).all_flags())
    }

    /// Gives up after two minutes.
    async fn wait_until_idle(&self) {
        self.database.wait_until_idle(Some(&self.github)).await;
    }
}

/// Uploads as a CI job does, trying the servers in turn. Returns the plan's id.
async fn upload(servers: &[Client; 2], pull: &Pull, stack: usize) -> String {
    let plan = scenario(match stack % 10 {
        0 => "selector-three-ways",
        1..5 => "routine-release",
        _ => "no-changes",
    });
    let token = pull.repository.actions_token(&pull.merge_ref(), PUBLIC_URL);
    let path = format!("/api/v1/repos/{REPOSITORY}/plans?pull={}&commit={}&stack=s{stack}", pull.number, pull.head());
    let mut turns = servers.iter().cycle().skip(stack);
    let attempt = async |server: &Client| {
        let answer = server.with_token(&token).request(Method::POST, &path).body(plan.clone()).send().await.ok()?;
        let (status, text) = (answer.status(), answer.text().await.ok()?);
        // On a busy machine a request can take too long to arrive, and a client sends it again.
        assert!(status.is_success() || status == 503 || status == 408, "{status}: {text}");
        status.is_success().then(|| serde_json::from_str::<serde_json::Value>(&text).unwrap())
    };
    let stored = eventually("an upload to be accepted", async || attempt(turns.next()?).await).await;
    stored["id"].as_str().unwrap().to_owned()
}

#[tokio::test]
async fn fifty_stacks_end_in_one_comment_and_one_check_though_calls_fail_and_a_server_is_killed() {
    let replicas = Replicas::new().await;
    let (doomed, survivor) = (replicas.start_server(), replicas.start_server());
    // Its webhooks die with it, so nothing can depend on them.
    replicas.github.point_app_at(&doomed.url);
    let seed = std::env::var("SEED").map_or(1, |seed| seed.parse().unwrap());
    replicas.github.fail_randomly(1.0 / 3.0, seed);
    let repository = replicas.github.add_repository(REPOSITORY);
    let names: Vec<String> = (0..STACKS).map(|stack| format!("{{name: s{stack}}}")).collect();
    repository.set_config(format!("stacks: [{}]", names.join(", ")));
    let pull = repository.open_pull("alice", &["main.tf"]);

    let servers = [doomed.clone(), survivor.clone()];
    let mut uploads: FuturesUnordered<_> = (0..STACKS).map(|stack| upload(&servers, &pull, stack)).collect();
    let mut ids: Vec<String> = uploads.by_ref().take(STACKS / 3).collect().await;
    doomed.kill();
    ids.extend(uploads.collect::<Vec<_>>().await);
    replicas.wait_until_idle().await;

    for id in ids {
        survivor.get(&format!("/api/v1/plans/{id}")).await.expect(200);
    }
    assert_eq!(replicas.database.count("plans").await, STACKS as i64);
    let comment = pull.bot_comment();
    for words in ["kubeplan: 10 changes will fail, 5 replacements", "25 stacks change · 25 stacks unchanged"] {
        assert!(comment.contains(words) && !comment.contains("Waiting"), "{comment}");
    }
    let runs = repository.checks_on(&pull.head());
    assert_eq!(runs.iter().map(|run| run.state()).collect::<Vec<_>>(), ["failure"]);
    assert!(runs[0].summary.contains("25 stacks change · 25 stacks unchanged"), "{}", runs[0].summary);
    assert!(replicas.github.calls().iter().any(|call| call.status >= 500));
}

#[tokio::test]
async fn the_job_of_a_killed_server_is_taken_over() {
    let replicas = Replicas::new().await;
    let doomed = replicas.start_server();
    let pull = replicas.github.add_repository(REPOSITORY).open_pull("alice", &["main.tf"]);
    replicas.github.hold_webhooks();
    replicas.github.fail_next("POST", "/comments", Fault::Late(Duration::from_secs(2)));
    doomed.upload_to(&pull, "prod", scenario("routine-release")).await.expect(201);
    eventually("the write", async || replicas.github.has_met_planned_faults().then_some(())).await;
    doomed.kill();

    let _heir = replicas.start_server();
    replicas.wait_until_idle().await;
    assert!(pull.bot_comment().contains("pods roll"));
    assert_eq!(replicas.database.count("comments where digest is not null").await, 1);
}
