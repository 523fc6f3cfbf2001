//! On GitHub Actions: from the job's OIDC token to the comment, the job summary and the action's outputs.

use kubeplan_testkit::github::Pull;
use kubeplan_testkit::{ADMIN_TOKEN, FakeGitHub, TestServer, scenario};
use serde_json::{Value, json};

use crate::job::{DANGEROUS, Job};
use crate::stub_server::{Step, StubServer};

pub const ACTION: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../deploy/action/run");

struct Workflow {
    server: TestServer,
    pull: Pull,
    job: Job,
    tokens: StubServer,
    _github: FakeGitHub,
}

impl Workflow {
    async fn on(event: impl Fn(&Pull) -> (Value, String)) -> Self {
        let (server, github) = TestServer::with_github().await;
        let pull = github.add_repository("acme/infra").open_pull("alice", &["prod/main.tf"]);
        server.wait_until_idle().await;
        let (event, git_ref) = event(&pull);
        let token = json!({"value": pull.repository.actions_token(&git_ref, &server.url)}).to_string();
        let tokens = StubServer::start((0..9).map(|_| Step::Answer("200 OK", token.clone())).collect());
        let mut job = Job::new(&server.url);
        job.write("event.json", event.to_string());
        job.write("danger.json", scenario(DANGEROUS));
        job.set(&[
            ("KUBEPLAN_TOKEN", ""),
            ("GITHUB_ACTIONS", "true"),
            ("GITHUB_REPOSITORY", "acme/infra"),
            ("GITHUB_REF", &git_ref),
            ("GITHUB_SHA", "fffffff"),
            ("GITHUB_EVENT_PATH", "event.json"),
            ("GITHUB_STEP_SUMMARY", "summary"),
            ("GITHUB_OUTPUT", "outputs"),
            ("ACTIONS_ID_TOKEN_REQUEST_URL", &format!("{}/token?api-version=2.0", tokens.url)),
            ("ACTIONS_ID_TOKEN_REQUEST_TOKEN", "of-the-runner"),
        ]);
        Workflow { server, pull, job, tokens, _github: github }
    }

    async fn on_pull_request(private: bool) -> Self {
        Self::on(|pull| {
            let of_pull = json!({"number": pull.number, "head": {"sha": pull.head()}});
            (json!({"pull_request": of_pull, "repository": {"private": private}}), pull.merge_ref())
        })
        .await
    }

    async fn check(&self) -> String {
        self.server.wait_until_idle().await;
        self.pull.check().state().to_owned()
    }
}

#[tokio::test]
async fn one_command_without_flags_or_secrets_ends_in_a_comment_and_a_summary() {
    let workflow = Workflow::on_pull_request(true).await;
    let ran = workflow.job.run("kubeplan upload danger.json").expect(0);
    assert_eq!(workflow.check().await, "failure");
    assert!(workflow.pull.bot_comment().contains("spec.selector"));

    let url = ran.output.trim().strip_prefix("default: danger ").unwrap();
    assert_eq!(workflow.job.read("outputs"), format!("verdict=danger\nurl={url}\n"));
    let summary = workflow.job.read("summary");
    assert!(summary.contains(url) && summary.contains("spec.selector"), "{summary}");
    let asked = workflow.tokens.requests().concat();
    assert!(
        asked.contains("?api-version=2.0&audience=http%3A%2F%2F127.0.0.1") && asked.contains("Bearer of-the-runner")
    );
}

#[tokio::test]
async fn a_public_repositorys_summary_has_only_the_verdict_and_the_link() {
    let workflow = Workflow::on_pull_request(false).await;
    workflow.job.run("kubeplan upload danger.json").expect(0);
    let summary = workflow.job.read("summary");
    assert!(summary.contains("danger") && summary.trim().lines().count() == 1, "{summary}");
}

#[tokio::test]
async fn a_workflow_that_follows_another_uploads_for_that_ones_pull_request() {
    let workflow = Workflow::on(|pull| {
        let into = |repository: i64, number: i32| json!({"number": number, "base": {"ref": "main", "repo": {"id": repository}}});
        let pulls = [into(-1, 77), into(pull.repository.id, pull.number)];
        let run = json!({"event": "pull_request", "head_sha": pull.head(), "pull_requests": pulls});
        (json!({"workflow_run": run, "repository": {"id": pull.repository.id}}), "refs/heads/main".into())
    })
    .await;
    workflow.job.run("kubeplan upload plan.json").expect(0);
    assert_eq!(workflow.check().await, "success");
}

#[tokio::test]
async fn a_job_without_the_permission_is_told_which() {
    let workflow = Workflow::on_pull_request(true).await;
    workflow.job.run("ACTIONS_ID_TOKEN_REQUEST_URL= kubeplan upload plan.json").expect_failure("id-token: write");
}

#[tokio::test]
async fn the_actions_inputs_take_a_matrix_from_waiting_through_failure_to_success() {
    let workflow = Workflow::on_pull_request(true).await;
    let step = |inputs: &str| workflow.job.run(&format!("EXPECT='prod, staging' PLAN=plan.json {inputs} '{ACTION}'"));
    step("KUBEPLAN_STACK=prod FAIL_ON=warning").expect(0);
    assert_eq!(workflow.check().await, "in_progress");
    step("KUBEPLAN_STACK=staging FAILED=true").expect(0);
    assert_eq!(workflow.check().await, "failure");
    step("KUBEPLAN_STACK=staging FAILED=false").expect(0);
    assert_eq!(workflow.check().await, "success");
}

#[tokio::test]
async fn the_actions_empty_inputs_leave_the_jobs_own_token_and_stack_alone() {
    let workflow = Workflow::on_pull_request(true).await;
    let run = workflow.pull.start_run("plan.yml");
    let of_job = format!("GITHUB_RUN_ID={} KUBEPLAN_TOKEN={ADMIN_TOKEN} KUBEPLAN_STACK=eu PLAN=plan.json", run.id);
    for (input, stack) in [("", "eu"), ("us", "us")] {
        let plan =
            workflow.job.run(&format!("{of_job} TOKEN= STACK={input} '{ACTION}'")).stored(&workflow.server).await;
        assert_eq!([&plan["stack"], &plan["uploaded_by"]], [stack, "the admin token"]);
    }
    assert_eq!(workflow.check().await, "in_progress");
    run.end("success");
    assert_eq!(workflow.check().await, "success");
}

#[tokio::test]
async fn one_job_of_a_matrix_does_not_speak_for_the_others_whatever_it_sends() {
    let workflow = Workflow::on_pull_request(true).await;
    workflow.job.write("out/prod.json", scenario("routine-release"));
    for inputs in ["PLAN=out", "PLAN=plan.json", "PLAN=out/prod.json BY_PATH=true", "ALLOW_EMPTY=true"] {
        let (commit, run) = (workflow.pull.push(), workflow.pull.start_run("plan.yml"));
        let of_job = format!("KUBEPLAN_JOB_TOTAL=2 TOKEN={ADMIN_TOKEN} GITHUB_RUN_ID={} COMMIT={commit}", run.id);
        workflow.job.run(&format!("{of_job} {inputs} '{ACTION}'")).expect(0);
        assert_eq!(workflow.check().await, "in_progress", "{inputs}");
        run.end("success");
        assert_eq!(workflow.check().await, "success", "{inputs}");
    }
}

#[tokio::test]
async fn the_action_can_name_a_single_plan_by_its_path() {
    let workflow = Workflow::on_pull_request(true).await;
    let ran = workflow.job.run(&format!("PLAN=danger.json BY_PATH=true '{ACTION}'"));
    assert_eq!(ran.stored(&workflow.server).await["stack"], "danger");
}

#[tokio::test]
async fn the_action_uploads_a_branchs_plan_outside_a_pull_request() {
    let workflow = Workflow::on(|_| (json!({}), "refs/heads/main".into())).await;
    let plan =
        workflow.job.run(&format!("PULL= COMMIT= PULL_HEAD= PLAN=plan.json '{ACTION}'")).stored(&workflow.server).await;
    assert_eq!(plan["branch"], "main");
}

#[test]
fn the_actions_cluster_input_becomes_flags() {
    let job = Job::new("");
    job.install("kubeplan", "echo \"$@\"");
    let step = |inputs: &str| job.run(&format!("PLAN=plan.json {inputs} '{ACTION}'"));
    assert!(!step("").expect(0).output.contains("--cluster"));
    assert!(step("CLUSTER=read").expect(0).output.contains(" --cluster "));
    assert!(step("CLUSTER=dry-run CONTEXT=east=a").expect(0).output.contains(" --cluster-dry-run --context=east=a "));
    assert!(step("CLUSTER=yes").expect(2).output.contains("must be false, read or dry-run"));
}

#[tokio::test]
async fn a_repository_that_the_app_lacks_is_said_to_get_no_comment() {
    let workflow = Workflow::on_pull_request(true).await;
    let upload =
        |name: &str| workflow.job.run(&format!("kubeplan upload plan.json --token {ADMIN_TOKEN} --repo {name}"));
    assert!(!upload("acme/infra").expect(0).errors.contains("no comment"));
    assert!(upload("acme/infar").expect(0).errors.contains("the GitHub App is not installed on acme/infar"));
}
