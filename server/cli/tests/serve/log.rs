//! What the server logs.

use std::fs;

use kubeplan_testkit::github::{CLIENT_SECRET, WEBHOOK_SECRET};
use kubeplan_testkit::{ADMIN_TOKEN, Database, FakeGitHub, SECRET_KEY, ServerProcess, TestServer, scenario};

use crate::{KUBEPLAN, REPOSITORY};

#[tokio::test]
async fn not_even_the_most_detailed_log_has_a_secret() {
    let (github, database, log) = (FakeGitHub::start(), Database::new().await, tempfile::NamedTempFile::new().unwrap());
    let flags = TestServer::builder().github(&github).database(&database).flags(["--log=trace"]).all_flags();
    let server =
        ServerProcess::spawn(ServerProcess::command(KUBEPLAN).arg("serve").args(flags).stderr(log.reopen().unwrap()));
    github.point_app_at(&server.url);
    let pull = github.add_repository(REPOSITORY).open_pull("alice", &["main.tf"]);
    let job = server.with_token(&pull.repository.actions_token(&pull.merge_ref(), &server.url));
    let plan = scenario("secrets-everywhere");
    server.upload_to(&pull, "cut", plan[..plan.len() / 2].to_vec()).await.expect(422);
    job.upload_to(&pull, "prod", plan).await.expect(201);
    database.wait_until_idle(Some(&github)).await;
    assert!(server.terminate().success());

    let logged = fs::read_to_string(log.path()).unwrap();
    assert!(logged.contains("TRACE") && pull.bot_comments().len() == 1);
    // Every JWT begins with `eyJ`.
    for secret in ["CANARY", "ghs_", "eyJ", "PRIVATE KEY", ADMIN_TOKEN, SECRET_KEY, WEBHOOK_SECRET, CLIENT_SECRET] {
        assert_eq!(logged.lines().find(|line| line.contains(secret)), None);
    }
}
