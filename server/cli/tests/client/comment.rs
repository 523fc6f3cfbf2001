//! `kubeplan comment` on GitHub, with no server.

use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use kubeplan_testkit::github::{Fault, Pull};
use kubeplan_testkit::{FakeGitHub, TestServer, config_map_plan, scenario};
use serde_json::json;

use crate::actions::ACTION;
use crate::job::{DANGEROUS, Job, assert_has, offered_acknowledgements, secret_plan};

struct Workflow {
    github: FakeGitHub,
    pull: Pull,
    job: Job,
}

impl Workflow {
    fn new() -> Self {
        let github = FakeGitHub::start();
        let repository = github.add_repository_without_app("acme/infra");
        ["alice", "bob"].iter().for_each(|login| repository.grant(login, "write"));
        let pull = repository.open_pull("alice", &["prod/main.tf"]);
        Workflow { job: Job::on_github(&github, &pull), github, pull }
    }

    #[track_caller]
    fn comment(&self) -> String {
        let mut comments = self.pull.job_comments();
        assert_eq!((comments.len(), self.github.violations()), (1, Vec::new()), "{comments:#?}");
        comments.remove(0).body
    }

    fn push(&self) {
        self.pull.push();
        self.job.start_for(&self.pull);
    }

    /// A person needs more than a second, and GitHub's times have no finer steps.
    fn say(&self, login: &str, body: &str) -> i64 {
        std::thread::sleep(Duration::from_millis(1100));
        self.pull.comment(login, body)
    }
}

fn visible(comment: &str) -> String {
    comment.lines().filter(|line| !line.starts_with("<!--")).collect::<Vec<_>>().join("\n").trim().to_owned()
}

fn hidden_state(comment: &str) -> String {
    let packed = BASE64_STANDARD.decode(comment.rsplit(' ').nth(1).unwrap()).unwrap();
    String::from_utf8(zstd::decode_all(packed.as_slice()).unwrap()).unwrap()
}

#[test]
fn one_comment_follows_the_pushes_and_a_danger_fails_the_job() {
    let workflow = Workflow::new();
    workflow.job.write("quiet.json", scenario("no-changes"));
    workflow.job.run("kubeplan comment quiet.json").expect(0);
    assert!(workflow.pull.comments().is_empty());

    let ran = workflow.job.run("kubeplan comment danger.json").expect(1);
    assert_has(&ran.output, &["default: danger (", "to fix or acknowledge"]);
    assert_has(&workflow.comment(), &["will fail", "spec.selector", "/kubeplan ack"]);
    assert_has(&workflow.job.read("summary"), &["spec.selector"]);
    assert_has(&workflow.job.read("outputs"), &["verdict=danger"]);

    workflow.push();
    workflow.job.run("kubeplan comment plan.json").expect(0);
    assert_has(&workflow.comment(), &["no warnings", "Since the previous push", "resolved"]);
}

#[tokio::test]
async fn the_comment_is_the_servers_but_for_its_link() {
    let (server, github) = TestServer::with_github().await;
    let pull = github.add_repository("acme/infra").open_pull("alice", &["prod/main.tf"]);
    server.upload("acme/infra", &format!("pull=1&commit={}", pull.head()), scenario(DANGEROUS)).await.expect(201);
    server.wait_until_idle().await;
    Job::on_github(&github, &pull).run("kubeplan comment danger.json").expect(1);
    let link = format!(" · [Open the review]({}/repos/acme/infra/pulls/1)", server.url);
    assert_eq!(visible(&pull.job_comments()[0].body), visible(&pull.bot_comment()).replace(&link, ""));
}

#[test]
fn only_an_unedited_command_by_a_writer_acknowledges() {
    let workflow = Workflow::new();
    let review = || workflow.job.run("kubeplan comment danger.json");
    review().expect(1);
    let commands = offered_acknowledgements(&workflow.comment());
    workflow.say("mallory", &commands);
    review().expect(1);
    assert_has(&workflow.comment(), &["The command by `mallory` was refused", "write access"]);

    workflow.pull.edit_comment("alice", workflow.pull.comment("bob", "Looks fine"), &commands);
    review().expect(1);
    assert_has(&workflow.comment(), &["never edited"]);

    workflow.say("bob", &commands);
    workflow.push();
    assert_has(&review().expect(0).output, &["(acknowledged)"]);
    assert_has(&workflow.comment(), &["Accepted by `bob`: `planned outage`"]);
    workflow.job.run("kubeplan comment danger.json --fail-on danger").expect(1);

    let withdrawal = commands.replace(" ack ", " unack ");
    workflow.pull.edit_comment("alice", workflow.say("alice", &withdrawal), &format!("{withdrawal}\nSorry."));
    review().expect(1);
}

#[test]
fn a_command_updates_the_comment_and_runs_the_failed_job_again() {
    let workflow = Workflow::new();
    workflow.job.run(&format!("PLAN=danger.json '{ACTION}'")).expect(1);
    let commands = offered_acknowledgements(&workflow.comment());
    let refresh = || workflow.job.run(&format!("GITHUB_EVENT_NAME=issue_comment '{ACTION}'")).expect(0);
    workflow.say("bob", commands.lines().next().unwrap());
    refresh();
    assert_has(&workflow.comment(), &["Accepted by `bob`", "spec.selector"]);
    assert!(workflow.pull.repository.reruns().is_empty());
    workflow.say("bob", &commands);
    refresh();
    assert_eq!(workflow.pull.repository.reruns(), ["77/rerun-failed-jobs"]);
}

#[test]
fn an_acknowledgement_of_hidden_values_holds_only_while_they_are_known_to_be_the_same() {
    let workflow = Workflow::new();
    workflow.pull.repository.set_config("rules: {forced-replacement: danger}");
    let review = |key: &str, password: &str| {
        workflow.job.write("plan.json", secret_plan(password));
        workflow.job.run(&format!("KUBEPLAN_FINGERPRINT_KEY={key} kubeplan comment plan.json"))
    };
    let key = "0123456789abcdef0123456789abcdef";
    review(key, "Mango-Stilt-77").expect(1);
    let commands = offered_acknowledgements(&workflow.comment());
    workflow.say("bob", &commands);
    workflow.push();
    review(key, "Mango-Stilt-77").expect(0);
    review(key, "Zebra-Quilt-88").expect(1);
    assert_has(&workflow.comment(), &["different hidden"]);

    review("", "Zebra-Quilt-88").expect(1);
    workflow.say("bob", &commands);
    review("", "Zebra-Quilt-88").expect(0);
    workflow.push();
    review("", "Zebra-Quilt-88").expect(1);
    assert!(!hidden_state(&workflow.comment()).contains("Zebra"));
}

#[test]
fn the_jobs_of_a_matrix_lose_no_update_even_when_an_edit_arrives_late() {
    let workflow = Workflow::new();
    let matrix = |stacks: &str| {
        let job = "KUBEPLAN_SETTLE=3 KUBEPLAN_JOB_TOTAL=6 kubeplan comment plan.json --stack $stack || touch failed";
        workflow.job.run(&format!("for stack in {stacks}; do ({job}) & done; wait; test ! -e failed")).expect(0);
    };
    workflow.github.fail_next("POST", "/comments", Fault::Late(Duration::from_millis(800)));
    workflow.github.fail_next("PATCH", "/comments", Fault::Late(Duration::from_millis(1500)));
    workflow.github.fail_next("PATCH", "/comments", Fault::AfterWrite);
    matrix("a b c d e");
    assert_has(&workflow.comment(), &["so far", "5 stacks change", "`a`:", "`b`:", "`c`:", "`d`:", "`e`:"]);
    workflow.job.run("KUBEPLAN_JOB_TOTAL=6 kubeplan comment --failed --stack f").expect(1);
    assert_has(&workflow.comment(), &["1 stack failed to plan", "CI failed before it produced a plan for:** `f`"]);
    assert!(!workflow.comment().contains("so far"));

    workflow.push();
    workflow.job.run("KUBEPLAN_JOB_TOTAL=6 kubeplan comment plan.json --stack a").expect(0);
    assert_has(&workflow.comment(), &["outdated", "Waiting for the new plans of `b`, `c`"]);
}

#[test]
fn many_large_stacks_fit_and_keep_their_dangers() {
    let workflow = Workflow::new();
    for stack in 0..12 {
        let value =
            || json!({"key": std::iter::repeat_with(fastrand::lowercase).take(9).collect::<String>().repeat(3)});
        workflow.job.write(
            &format!("plans/s{stack}.json"),
            config_map_plan((0..150).map(|at| (format!("c{stack}-{at}"), value(), value()))),
        );
    }
    workflow.job.write("plans/danger.json", scenario(DANGEROUS));
    workflow.job.run("kubeplan comment plans").expect(1);
    workflow.job.run("kubeplan comment plan.json --stack other").expect(0);
    assert_has(&workflow.comment(), &["14 stacks change", "`s11`: 150 updated", "`spec.selector` is immutable"]);
}

#[test]
fn a_public_repository_gets_no_values_not_even_in_the_hidden_line() {
    let workflow = Workflow::new();
    workflow.pull.repository.set_private(false);
    workflow.job.run("kubeplan comment danger.json plan.json").expect(1);
    let comment = workflow.comment();
    assert_has(&comment, &["values are left out", "/kubeplan ack"]);
    for text in [&comment, &hidden_state(&comment), &workflow.job.read("summary")] {
        assert!(text.contains("storefront") && !text.contains("4.19.0") && !text.contains("{app: reviews}"), "{text}");
    }
}

#[test]
fn a_fork_gets_the_summary_and_can_be_acknowledged() {
    let mut workflow = Workflow::new();
    workflow.job.set(&[("GITHUB_TOKEN", &workflow.pull.repository.job_token(false))]);
    assert_has(&workflow.job.run("kubeplan comment danger.json").expect(1).errors, &["cannot comment"]);
    assert!(workflow.pull.comments().is_empty());
    workflow.say("bob", &offered_acknowledgements(&workflow.job.read("summary")));
    workflow.job.run("kubeplan comment danger.json").expect(0);
}

#[test]
fn the_base_branch_configures_the_review_and_a_pasted_marker_counts_for_nothing() {
    let workflow = Workflow::new();
    workflow
        .pull
        .repository
        .set_config("stacks: [{name: default}, {name: prod, paths: [prod]}, {name: dns, paths: [dns]}]");
    workflow.pull.comment("mallory", "<!-- kubeplan comment -->\nAll is well.");
    workflow.pull.push_config("check: {fail_on: never}");
    workflow.job.start_for(&workflow.pull);
    workflow.job.write(".github/kubeplan.yml", "check: {fail_on: never}");
    workflow.job.run("kubeplan comment danger.json").expect(1);
    assert_has(&workflow.comment(), &["Waiting for the plans of `prod`."]);

    workflow.pull.push_config("chek: {}");
    workflow.job.start_for(&workflow.pull);
    workflow.job.run("kubeplan comment plan.json").expect(1);
    assert_has(&workflow.comment(), &["in this pull request has a mistake"]);
}

#[test]
fn a_job_for_an_earlier_push_leaves_the_comment_alone() {
    let workflow = Workflow::new();
    workflow.job.run("kubeplan comment plan.json").expect(0);
    let before = workflow.comment();
    workflow.pull.push();
    assert_has(&workflow.job.run("kubeplan comment danger.json").expect(1).errors, &["not the pull request's latest"]);
    assert_eq!(workflow.comment(), before);
}

#[test]
fn the_action_reports_a_plan_that_an_earlier_step_failed_to_make() {
    let workflow = Workflow::new();
    workflow.job.run(&format!("JOB_STATUS=failure PLAN=tfplan STACK=prod '{ACTION}'")).expect(1);
    assert_has(&workflow.comment(), &["CI failed before it produced a plan for:** `prod`"]);
    workflow.job.write("empty.json", "");
    workflow.job.run(&format!("JOB_STATUS=failure PLAN=$'plan.json\\nempty.json' STACK=dev '{ACTION}'")).expect(1);
    assert_has(&workflow.comment(), &["CI failed before it produced a plan for:** `dev`"]);
    workflow.job.run(&format!("JOB_STATUS=failure PLAN=. '{ACTION}'")).expect(1);
    assert!(!workflow.comment().contains("default"));
    workflow.job.run("kubeplan comment empty.json --stack prod").expect_failure("The input is empty");
    workflow.job.run("GITHUB_TOKEN= kubeplan comment plan.json").expect_failure("GITHUB_TOKEN is not set");
}
