//! What the command tells a server that has no GitHub App: the order of a branch's commits, and a pull request's end.

use kubeplan_testkit::TestServer;

use crate::job::Job;

#[tokio::test]
async fn a_pull_request_is_closed_or_merged_with_a_token_that_uploads() {
    let server = TestServer::start().await;
    let job = Job::new(&server.url);
    job.run("kubeplan token create ci --repo acme/infra > secret").expect(0);
    job.run("kubeplan upload plan.json --repo acme/infra --pull 7 --commit abc1234").expect(0);
    let close = |flags: &str| job.run(&format!("kubeplan close --repo acme/infra --token-file secret {flags}"));
    let state = async || server.get("/api/v1/repos/acme/infra/pulls/7").await.expect(200).field("state");

    close("").expect_failure("pass --pull");
    close("--pull 8").expect_failure("no such pull request");
    close("--pull 7").expect(0);
    assert_eq!(state().await, "closed");
    close("--pull 7 --merged").expect(0);
    assert_eq!(state().await, "merged");
    close("--pull 7").expect_failure("was merged");
}

#[tokio::test]
async fn a_late_plan_of_a_branch_is_placed_by_its_commit_date() {
    let server = TestServer::start().await;
    let job = Job::new(&server.url);
    job.run("git init -q -b main").expect(0);
    for day in ["01", "02"] {
        let commit = "git -c user.name=a -c user.email=a@example.com commit -q --allow-empty -m change";
        job.run(&format!("GIT_COMMITTER_DATE=2020-01-{day}T12:00:00+02:00 {commit}")).expect(0);
    }
    for revision in ["HEAD", "HEAD~"] {
        job.run(&format!("kubeplan upload plan.json --repo acme/infra --commit $(git rev-parse {revision})")).expect(0);
    }
    let stacks = server.get("/api/v1/repos/acme/infra/stacks").await.expect(200).json();
    assert_eq!(stacks["items"][0]["commit"], job.run("git rev-parse HEAD").expect(0).output.trim());
}
