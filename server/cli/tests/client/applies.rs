//! After the merge: `verify` before the apply, and `applied` after it.

use kubeplan_testkit::github::{Pull, Repository};
use kubeplan_testkit::{FakeGitHub, TestServer, config_map_plan, scenario};
use serde_json::{Value, json};

use crate::actions::ACTION;
use crate::job::{DANGEROUS, Job, ROUTINE, apply_log, assert_has, offered_acknowledgements, secret_plan};

struct Team {
    server: TestServer,
    github: FakeGitHub,
    repository: Repository,
    job: Job,
}

impl Team {
    async fn new() -> Self {
        let (server, github) = TestServer::with_github().await;
        let repository = github.add_repository("acme/infra");
        repository.grant("bob", "write");
        let mut job = Job::new(&server.url);
        job.set(&[("KUBEPLAN_REPO", "acme/infra"), ("KUBEPLAN_STACK", "prod")]);
        Team { server, github, repository, job }
    }

    async fn propose(&self, plan: &[u8]) -> Pull {
        let pull = self.repository.open_pull("alice", &["main.tf"]);
        self.upload(&pull, plan).await;
        pull
    }

    async fn upload(&self, pull: &Pull, plan: &[u8]) {
        self.job.write("plan.json", plan);
        self.job
            .run(&format!("kubeplan upload plan.json --expect prod --pull {} --commit {}", pull.number, pull.head()))
            .expect(0);
        self.server.wait_until_idle().await;
    }

    /// GitHub's times are in whole seconds, and two merges are at least that far apart.
    async fn merge(&self, pull: &Pull) -> String {
        std::thread::sleep(std::time::Duration::from_millis(1100));
        let commit = pull.merge();
        self.server.wait_until_idle().await;
        commit
    }

    fn verify(&self, commit: &str, plan: &[u8]) -> crate::job::Output {
        self.job.write("plan.json", plan);
        self.job.run(&format!("kubeplan verify plan.json --branch main --commit {commit}"))
    }

    async fn apply(&self, commit: &str, plan: &[u8], error: Option<&str>) {
        self.job.write("plan.json", plan);
        self.job.write("log", apply_log(plan, error));
        self.job
            .run(&format!("kubeplan applied - --plan plan.json --branch main --commit {commit} < log"))
            .expect(i32::from(error.is_some()));
        self.server.wait_until_idle().await;
    }

    async fn get(&self, path: &str) -> Value {
        self.server.get(&format!("/api/v1/repos/acme/infra/{path}")).await.expect(200).json()
    }

    async fn page(&self, path: &str) -> String {
        self.server.get(path).await.expect(200).text
    }
}

fn setting(changes: &[(&str, &str, &str)]) -> Vec<u8> {
    config_map_plan(changes.iter().map(|(name, from, to)| (*name, json!({"tag": from}), json!({"tag": to}))))
}

#[tokio::test]
async fn verify_finds_the_pull_request_of_a_merge_a_rebase_and_a_queue() {
    let team = Team::new().await;
    let (plan, other) = (setting(&[("a", "v1", "v2")]), setting(&[("a", "v1", "v3")]));
    let (merged, rebased, queued) = (team.propose(&plan).await, team.propose(&plan).await, team.propose(&plan).await);
    assert_has(&team.verify(&merged.head(), &plan).expect(2).output, &["No merged pull request"]);
    // The server is asked before it has heard of these merges.
    let commits =
        [merged.merge(), rebased.rebase_and_merge()[0].clone(), queued.merge_as(&[queued.add_to_merge_queue().commit])];
    for (number, commit) in (1..).zip(&commits) {
        assert_has(&team.verify(commit, &plan).expect(0).errors, &[&format!("approved in #{number}")]);
        assert_has(&team.verify(commit, &other).expect(1).output, &["DIFFERENT", "-   tag: v2", "+   tag: v3"]);
    }
    team.server.wait_until_idle().await;
    team.github.set_down(true);
    team.verify(&commits[0], &plan).expect(0);
    team.github.set_down(false);

    let pushed = team.repository.push("main");
    team.verify(&pushed, &other).expect(2);
    team.verify(&pushed, &scenario("no-changes")).expect(0);
    team.job.write("plan.json", &plan);
    let misnamed =
        team.job.run(&format!("kubeplan verify plan.json --stack prd --branch main --commit {}", commits[0]));
    assert_has(&misnamed.expect(2).output, &["without a plan of the stack `prd`", "It has plans of `prod`"]);
}

#[tokio::test]
async fn the_approval_is_that_of_the_merge_and_outlives_retention() {
    let team = Team::new().await;
    let pull = team.propose(&scenario(DANGEROUS)).await;
    pull.comment("bob", &offered_acknowledgements(&pull.bot_comment()));
    [("carol", "APPROVED"), ("dave", "APPROVED"), ("dave", "CHANGES_REQUESTED"), ("carol", "COMMENTED")]
        .iter()
        .for_each(|(login, verdict)| pull.review(login, verdict));
    team.server.wait_until_idle().await;
    let commit = team.merge(&pull).await;
    // Neither a stricter configuration nor a later plan changes what was approved.
    team.repository.set_config("check: {fail_on: warning}");
    team.upload(&pull, &scenario(ROUTINE)).await;
    team.verify(&commit, &scenario(ROUTINE)).expect(1);

    let Team { server, github, repository, mut job } = team;
    server.database.execute("update plans set created_at = created_at - interval '99 days'").await;
    let server = server.stop().await.flags(["--retention-days=30"]).start().await;
    server.wait_until_idle().await;
    job.set(&[("KUBEPLAN_SERVER", &server.url)]);
    let team = Team { server, github, repository, job };
    team.verify(&commit, &scenario(DANGEROUS)).expect(0);
    team.apply(&commit, &scenario(DANGEROUS), None).await;

    let server = team.server.stop().await.start().await;
    server.wait_until_idle().await;
    assert_eq!(server.database.count("plans").await, 0);
    let approval = server.get("/api/v1/repos/acme/infra/pulls/1/approval").await.expect(200).json();
    assert_eq!(
        [&approval["reviewers"], &approval["merged_by"], &approval["acknowledgements"][0]["by"]],
        [&json!(["carol"]), &json!("alice"), &json!("bob")]
    );
    assert_eq!(approval["stacks"][0]["change_count"], 3);
    assert_has(
        &server.get("/repos/acme/infra/pulls/1").await.expect(200).text,
        &["Approved by <b>carol</b>", "planned outage", "Applied"],
    );
}

#[tokio::test]
async fn a_merge_past_a_failing_check_is_refused_until_someone_acknowledges() {
    let team = Team::new().await;
    let pull = team.propose(&scenario(ROUTINE)).await;
    team.upload(&pull, &scenario(DANGEROUS)).await;
    let commit = team.merge(&pull).await;
    assert_has(
        &team.verify(&commit, &scenario(ROUTINE)).expect(2).output,
        &["The check of pull request #1 did not pass"],
    );
    pull.comment("bob", &offered_acknowledgements(&pull.bot_comment()));
    team.server.wait_until_idle().await;
    team.verify(&commit, &scenario(DANGEROUS)).expect(0);
}

#[tokio::test]
async fn merges_that_wait_are_verified_and_reported_together_and_then_no_longer_count() {
    let team = Team::new().await;
    let earliest = setting(&[("z", "v1", "v2")]);
    let commit = team.merge(&team.propose(&earliest).await).await;
    team.apply(&commit, &earliest, None).await;

    let (first, second) =
        (team.propose(&setting(&[("a", "v1", "v2")])).await, team.propose(&setting(&[("b", "v1", "v2")])).await);
    let (early, late) = (team.merge(&first).await, team.merge(&second).await);
    assert_has(&team.page("/").await, &["Merged, but not applied", "acme/infra #2", "acme/infra #3"]);
    let both = setting(&[("a", "v1", "v2"), ("b", "v1", "v2")]);
    team.verify(&early, &both).expect(1);
    team.verify(&late, &both).expect(0);
    team.apply(&late, &both, None).await;
    for pull in [&first, &second] {
        assert_has(&pull.bot_comments()[1].body, &["### kubeplan: applied", "applied, 2 resources"]);
    }
    assert!(!team.page("/").await.contains("Merged, but not applied"));
    team.verify(&late, &both).expect(1);
}

#[tokio::test]
async fn a_failed_apply_and_its_retry_share_one_comment_and_the_miss_stays_on_record() {
    let team = Team::new().await;
    let plan = setting(&[("a", "v1", "v2"), ("b", "v1", "v2")]);
    let pull = team.propose(&plan).await;
    let commit = team.merge(&pull).await;
    for _ in 0..2 {
        team.apply(&commit, &plan, Some("webhook <b>denied</b> @everyone")).await;
    }
    assert_eq!(team.server.database.count("applies").await, 1);
    assert_has(
        &pull.bot_comments()[1].body,
        &["the apply failed", "1 failed, 1 never reached", ">  webhook <b>denied</b> @everyone"],
    );
    assert_has(
        &team.page("/repos/acme/infra/pulls/1").await,
        &["kubeplan predicted this wrongly", "never reached it", "&#60;b&#62;denied"],
    );
    assert_has(&team.page("/").await, &["The apply failed"]);

    team.apply(&commit, &plan, None).await;
    let comments = pull.bot_comments();
    assert!(comments.len() == 2 && comments[1].body.contains("### kubeplan: applied"), "{comments:#?}");
    let accuracy = team.get("accuracy").await;
    assert_eq!([&accuracy["successes_predicted"], &accuracy["failures_missed"]], [1, 1]);
    assert_has(&team.page("/repos/acme/infra").await, &["right about <b>1 of 2</b>", "Missed failure"]);
    let object = team.get("objects?q=shop/a").await["items"][0]["id"].as_str().unwrap().to_owned();
    assert_has(&team.page(&format!("/repos/acme/infra/objects/{object}")).await, &["<b>applied <time"]);

    let plan_id = team.get("plans").await["items"][0]["id"].as_str().unwrap().to_owned();
    team.server
        .request(reqwest::Method::DELETE, &format!("/api/v1/plans/{plan_id}"))
        .send()
        .await
        .unwrap()
        .error_for_status()
        .unwrap();
    team.server.wait_until_idle().await;
    assert!(
        !team.server.database.dump().await.contains("denied") && !format!("{:?}", pull.comments()).contains("denied")
    );
}

#[tokio::test]
async fn a_token_that_may_only_upload_gets_no_approved_plan() {
    let team = Team::new().await;
    let commit = team.merge(&team.propose(&scenario(ROUTINE)).await).await;
    let verify = |scopes: &str| {
        let token = format!("KUBEPLAN_TOKEN=$(kubeplan token create ci --repo acme/infra --scope {scopes})");
        team.job.run(&format!("{token} kubeplan verify plan.json --commit {commit}"))
    };
    verify("upload").expect_failure("needs the scope `read`");
    verify("upload,read").expect(0);
}

#[tokio::test]
async fn a_queue_that_plans_again_approves_its_own_plan() {
    let team = Team::new().await;
    let pull = team.propose(&setting(&[("a", "v1", "v2")])).await;
    let (entry, of_queue) = (pull.add_to_merge_queue(), setting(&[("a", "v1", "v2"), ("b", "v1", "v2")]));
    team.job.write("plan.json", &of_queue);
    team.job
        .run(&format!("kubeplan upload plan.json --expect prod --branch {} --commit {}", entry.branch, entry.commit))
        .expect(0);
    team.server.wait_until_idle().await;
    team.verify(&pull.merge_as(&[entry.commit]), &of_queue).expect(0);
}

#[tokio::test]
async fn without_the_app_a_closed_pull_request_stays_refused_and_a_merged_one_approved() {
    let server = TestServer::builder().start().await;
    let mut job = Job::new(&server.url);
    job.set(&[("KUBEPLAN_REPO", "acme/infra"), ("KUBEPLAN_STACK", "prod")]);
    job.write("plan.json", setting(&[("a", "v1", "v2")]));
    job.write("late.json", setting(&[("a", "v1", "v3")]));
    let verify = |pull: u8| job.run(&format!("kubeplan verify plan.json --pull {pull} --branch main --commit 9999999"));

    job.run("kubeplan upload plan.json --expect prod --pull 1 --commit 1111111 && kubeplan close --pull 1").expect(0);
    for _ in 0..2 {
        assert_has(&verify(1).expect(2).output, &["closed without a merge"]);
    }

    job.run("kubeplan upload plan.json --expect prod --pull 2 --commit 2222222 && kubeplan close --pull 2 --merged")
        .expect(0);
    job.run("kubeplan upload late.json --expect prod --pull 2 --commit 3333333").expect(0);
    verify(2).expect(0);
}

#[test]
fn verify_against_a_saved_report_needs_no_server() {
    let mut job = Job::new("");
    job.write("approved.json", secret_plan("Mango-Stilt-77"));
    job.write("other.json", secret_plan("Zebra-Quilt-88"));
    job.run("kubeplan verify approved.json").expect_failure("nothing to compare");
    job.run("kubeplan verify approved.json --against approved.json").expect_failure("it is a Terraform plan");
    job.run("kubeplan review approved.json --format json > report.json").expect(0);
    assert_has(
        &job.run("kubeplan verify approved.json --against report.json").expect(2).output,
        &["CANNOT TELL", "KUBEPLAN_FINGERPRINT_KEY"],
    );

    job.set(&[("KUBEPLAN_FINGERPRINT_KEY", "0123456789abcdef0123456789abcdef")]);
    job.run("kubeplan review approved.json --format json > report.json").expect(0);
    // Stored Reports hold fingerprints, so the key must always be derived in the same way.
    assert_has(&job.read("report.json"), &[r#""key_id":"f9f6eec37e6f165529c99f9f2dc98101""#]);
    job.run(&format!("COMMAND=verify PLAN=approved.json AGAINST=report.json '{ACTION}'")).expect(0);
    let other = job.run("kubeplan verify other.json --against report.json --format json").expect(1).output;
    assert!(other.contains(r#""result":"different""#) && !other.contains("Zebra"), "{other}");
}

#[test]
fn applied_never_closes_the_pipe_on_a_running_apply() {
    let job = Job::new("");
    job.write("plan.json", secret_plan("Mango-Stilt-77"));
    job.write("log", apply_log(secret_plan("").as_bytes(), Some("bad password Mango-Stilt-77\n::error::forged")));
    let apply = "(head -2 log; sleep 1; tail -n +3 log && touch finished)";
    let ran = job.run(&format!("{apply} | kubeplan applied - --plan plan.json")).expect(1);
    assert_has(&ran.output, &["kubernetes_secret_v1.db: deleting", "bad password ‹hidden›\n| ::error::forged"]);
    let in_utf16 = job.run("iconv -t UTF-16 log | kubeplan applied - --plan plan.json").expect(1);
    assert_eq!(in_utf16.output, ran.output);

    let ran = job
        .run(&format!("rm finished; {apply} | TMPDIR=. kubeplan applied - --plan missing.json"))
        .expect_failure("is in");
    assert!(
        job.path("finished").exists() && ran.output.contains("FAILED") && !ran.output.contains("Mango"),
        "{ran:#?}"
    );

    job.run(&format!(
        "rm finished; {apply} | kubeplan applied - --plan plan.json > out & sleep 0.7; kill $!; wait $! || test $? = 1"
    ))
    .expect(0);
    assert!(job.path("finished").exists() && job.read("out").contains("bad password"));
}

#[test]
fn with_no_server_applied_comments_by_itself() {
    let github = FakeGitHub::start();
    let pull = github.add_repository_without_app("acme/infra").open_pull("alice", &["main.tf"]);
    let mut job = Job::on_github(&github, &pull);
    job.start_for_push(&pull.merge());
    job.write("ok", apply_log(&scenario(ROUTINE), None));
    job.write("failed", apply_log(&scenario(DANGEROUS), Some("field is immutable")));
    job.run("kubeplan applied ok --plan plan.json --stack eu").expect(0);
    job.run("kubeplan applied failed --plan danger.json --stack us").expect(1);
    job.run("kubeplan applied failed --plan plan.json --stack us").expect_failure("in a way that the plan does not");
    let comments = pull.job_comments();
    assert_eq!(comments.len(), 1);
    assert_has(&comments[0].body, &["failed in 1 of 2 stacks", "field is immutable", "`eu` at"]);
    assert_has(&job.read("summary"), &["field is immutable"]);
}
