//! A team's policies: where each command reads them from, and `kubeplan policy test`.

use kubeplan_testkit::gitlab::{self, FakeGitLab};
use kubeplan_testkit::{FakeGitHub, TestServer, config_map_plan};
use serde_json::json;

use crate::job::{Job, assert_has, offered_acknowledgements};

const EXAMPLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../deploy/policies");
const CONFIG: &str = "policies: [policies/]";
const NO_DEBUG: &str = "
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: no-debug}
spec:
  matchConstraints:
    resourceRules: [{apiGroups: [''], apiVersions: [v1], operations: ['*'], resources: [configmaps]}]
  validations:
    - {expression: \"object.data.level != 'debug' || kubeplan.stack != 'prod'\", message: No debugging in production}
";

fn debug_plan() -> Vec<u8> {
    config_map_plan([("app", json!({"level": "info"}), json!({"level": "debug"}))])
}

/// The checkout is the pull request's, which has loosened the policy.
fn loosen(job: &Job) {
    job.write("plan.json", debug_plan());
    job.write(".github/kubeplan.yml", CONFIG);
    job.write("policies/team/a.yaml", NO_DEBUG.replace("!= 'debug'", "!= 'trace'"));
}

#[test]
fn the_examples_pass_their_tests() {
    let ran = Job::new("").run(&format!("kubeplan policy test '{EXAMPLES}'")).expect(0);
    assert_has(&ran.output, &["ok      owner-label: without one", "5 policies compiled, 13 cases passed, 0 failed"]);
}

#[test]
fn a_wrong_answer_a_wrong_name_and_a_broken_policy_each_fail_the_test() {
    let job = Job::new("");
    job.run("kubeplan policy test").expect_failure("found no policy");
    job.write(".github/kubeplan.yml", "policies: [no-debug.yaml]");
    job.write("no-debug.yaml", NO_DEBUG);
    job.run("kubeplan policy test misspelt.test.yaml").expect_failure("cannot read misspelt.test.yaml");
    job.run("mkdir a b; ln -s ../b a/link; kubeplan policy test a").expect_failure("is a link to a folder");
    let test = "policy: no-debug\ncases:\n- {name: debug, stack: prod, expect: deny, object: {apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {level: debug}}}";
    let cases = [
        (test.to_owned(), 0, "1 case passed"),
        (test.replace("prod", "dev"), 1, "expected deny, and got pass"),
        (test.replace("deny", "deny, message: other words"), 1, "expected a message with"),
        (test.replace("deny", "pass").replace("kind: ConfigMap, ", ""), 1, "lacks its `apiVersion` or its `kind`"),
        (test.replace("no-debug", "no-debugging"), 1, "no policy of that name"),
    ];
    for (test, status, words) in cases {
        job.write("no-debug.test.yaml", test);
        assert_has(&job.run("kubeplan policy test").expect(status).output, &[words]);
    }
    job.write("no-debug.yaml", NO_DEBUG.replace("object.", "objekt."));
    assert_has(&job.run("kubeplan policy test").expect(1).output, &["uses `objekt`, which is not declared"]);
    job.write("no-debug.test.yaml", test.replace("expect", "expected"));
    job.run("kubeplan policy test").expect_failure("no-debug.test.yaml");
}

#[test]
fn review_takes_policies_from_the_flag_and_the_checkout_however_they_were_saved() {
    let job = Job::new("");
    job.write("plan.json", debug_plan());
    let in_utf16 = format!("\u{feff}{}", NO_DEBUG.replace('\n', "\r\n"))
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect::<Vec<_>>();
    job.write("policies/a.yaml", in_utf16);
    let review = |flags: &str| {
        job.run(&format!("mkdir -p deep; cd deep; kubeplan review ../plan.json --fail-on danger {flags}"))
    };
    review("--stack prod").expect(0);
    review("--stack dev --policy ../policies").expect(0);
    review("--policy ../nothing").expect_failure("cannot read ../nothing");
    assert_has(
        &review("--stack prod --policy ../policies/a.yaml").expect(1).output,
        &["[policy/no-debug]", "1 of the team's policies"],
    );
    job.write(".github/kubeplan.yml", CONFIG);
    assert!(!review("--stack prod --policy ../policies").expect(1).output.contains("policy-error"));
    review("--stack prod").expect(1);
}

#[tokio::test]
async fn an_upload_and_a_whole_plan_both_meet_the_base_branchs_policies() {
    let (server, github) = TestServer::with_github().await;
    let repository = github.add_repository("acme/infra");
    repository.set_file("policies/team/a.yaml", NO_DEBUG);
    repository.set_config(format!("{CONFIG}\nenforce: [policy/no-debug]"));
    let pull = repository.open_pull("alice", &["main.tf"]);
    let job = Job::new(&server.url);
    loosen(&job);
    let upload = format!("kubeplan upload plan.json --stack prod --repo acme/infra --pull 1 --commit {}", pull.head());
    let finding = job.run(&upload).stored(&server).await["report"]["findings"][0].clone();
    assert_eq!(finding["rule"], "policy/no-debug");
    assert_eq!(server.upload_to(&pull, "prod", debug_plan()).await.field("verdict"), "danger");

    repository.grant("bob", "write");
    pull.comment("bob", &format!("/kubeplan ack {} just this once", finding["id"].as_str().unwrap()));
    server.wait_until_idle().await;
    assert_eq!(pull.check().state(), "failure");
    assert!(
        pull.comments().iter().any(|it| it.body.contains("enforces that rule"))
            && !pull.bot_comment().contains("to accept:")
    );

    let unchecked = kubeplan_engine::review(debug_plan(), &Default::default()).unwrap();
    let route = format!("/api/v1/repos/acme/infra/reports?pull=1&commit={}", pull.head());
    server.post(&route, serde_json::to_vec(&unchecked).unwrap()).await.expect(409);

    repository.set_file("policies/team/a.yaml", job.read("policies/team/a.yaml"));
    server.wait_until_idle().await;
    assert_eq!(job.run(&upload).stored(&server).await["verdict"], "ok");
}

#[tokio::test]
async fn a_comment_meets_the_base_branchs_policies_and_a_violation_can_be_acknowledged() {
    let github = FakeGitHub::start();
    let repository = github.add_repository("acme/infra");
    repository.set_file("policies/team/a.yaml", NO_DEBUG);
    repository.set_config(CONFIG);
    repository.grant("bob", "write");
    let pull = repository.open_pull("alice", &["main.tf"]);
    let job = Job::on_github(&github, &pull);
    loosen(&job);
    job.run("kubeplan comment plan.json --stack prod").expect(1);
    let comment = pull.job_comments().remove(0).body;
    assert_has(&comment, &["`No debugging in production`", "policy/no-debug"]);
    pull.comment("bob", &offered_acknowledgements(&comment));
    job.run("kubeplan comment plan.json --stack prod").expect(0);
}

#[test]
fn a_merge_request_meets_the_policies_of_its_target_branch() {
    let gitlab = FakeGitLab::start();
    gitlab.set_file(".github/kubeplan.yml", CONFIG);
    gitlab.set_file("policies/team/a.yaml", NO_DEBUG);
    let mut job = crate::gitlab::job(&gitlab, "");
    job.set(&[("GITLAB_TOKEN", gitlab::ACCESS_TOKEN)]);
    loosen(&job);
    job.run(&format!("{} kubeplan comment plan.json --stack prod", crate::gitlab::FOR_MERGE_REQUEST)).expect(1);
    assert_has(&gitlab.bot_notes()[0], &["policy/no-debug"]);
}
