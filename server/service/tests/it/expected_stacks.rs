//! The check passes only when something says that no more plans are coming.

use kubeplan_testkit::scenario;
use serde_json::json;

use crate::fixture::{DANGEROUS, Fixture, REPOSITORY, ROUTINE, assert_has, assert_lacks};

/// Also the runs that later ones have replaced: for the moment that one was green, the pull request could be merged.
async fn assert_never_green(fixture: &Fixture) {
    fixture.server.wait_until_idle().await;
    let runs = fixture.repository.checks_on(&fixture.pull.head());
    assert!(runs.iter().all(|run| run.state() != "success"), "{runs:#?}");
}

#[tokio::test]
async fn a_first_push_waits_and_says_the_line_to_add() {
    let fixture = Fixture::new().await;
    fixture.send("prod", ROUTINE).await;
    fixture.send("eu west", ROUTINE).await;
    assert_never_green(&fixture).await;
    let line = "`--expect 'eu west,prod'`";
    assert_has(&fixture.pull.check().summary, &[line]);
    assert_has(&fixture.pull.bot_comment(), &["no warnings so far", line]);
    assert_has(&fixture.page().await, &["Check waits", "--expect"]);
    let check = &fixture.server.get("/api/v1/repos/acme/infra/pulls/1").await.json()["check"];
    assert!(check["conclusion"] == "waiting" && check["advice"].as_str().unwrap().contains(line), "{check}");

    fixture.announce(json!({"expected": ["eu west", "prod"]})).await;
    assert_eq!(fixture.check().await, "success");
    assert_lacks(&fixture.pull.bot_comment(), &["so far", "--expect"]);
}

#[tokio::test]
async fn the_stacks_of_an_earlier_push_say_nothing_about_this_one() {
    let fixture = Fixture::new().await;
    fixture.plan("prod", ROUTINE).await;
    fixture.pull.push();
    fixture.send("prod", ROUTINE).await;
    assert_never_green(&fixture).await;
    fixture.send("added", DANGEROUS).await;
    assert_eq!(fixture.check().await, "failure");
}

#[tokio::test]
async fn a_stack_that_failed_and_was_run_again_says_nothing_about_the_others() {
    for failure in [json!({"failed": ["eu"]}), json!({"expected": [], "failed": ["eu"]})] {
        let fixture = Fixture::new().await;
        fixture.announce(failure).await;
        fixture.send("eu", ROUTINE).await;
        assert_eq!(fixture.check().await, "in_progress");
    }
}

#[tokio::test]
async fn the_advice_after_a_failure_is_to_plan_again() {
    let fixture = Fixture::new().await;
    fixture.announce(json!({"failed": ["eu"]})).await;
    assert_eq!(fixture.check().await, "failure");
    assert_lacks(&fixture.pull.check().summary, &["--allow-empty"]);
    let check = &fixture.server.get("/api/v1/repos/acme/infra/pulls/1").await.json()["check"];
    assert_has(check["advice"].as_str().unwrap(), &["planning failed", "run the job again"]);
}

#[tokio::test]
async fn a_plan_without_a_stacks_name_is_the_whole_set_unless_another_comes() {
    let fixture = Fixture::new().await;
    fixture.send("default", ROUTINE).await;
    assert_never_green(&fixture).await;
    let unnamed = format!("pull=1&commit={}", fixture.pull.head());
    fixture.server.upload(REPOSITORY, &unnamed, scenario(ROUTINE)).await.expect(201);
    assert_eq!(fixture.check().await, "success");
    fixture.send("prod", ROUTINE).await;
    assert_eq!(fixture.check().await, "in_progress");
}

#[tokio::test]
async fn a_plain_matrix_passes_when_its_run_has_succeeded() {
    let fixture = Fixture::new().await;
    let (run, tests) = (fixture.pull.start_run("plan.yml"), fixture.pull.start_run("tests.yml"));
    fixture.send_from(&run, "dev", ROUTINE).await;
    fixture.send_from(&run, "prod", ROUTINE).await;
    assert_never_green(&fixture).await;
    assert_eq!(fixture.pull.check().title, "Waiting for the workflow run to end");
    assert_has(&fixture.pull.check().summary, &["waits for an approval", "--expect dev,prod"]);
    assert_lacks(&fixture.pull.bot_comment(), &["--expect"]);
    run.end("success");
    // Until it has ended once, the other workflow may be one that plans.
    assert_never_green(&fixture).await;
    tests.end("failure");
    assert_eq!(fixture.check().await, "success");

    // The next push no longer touches `dev`.
    fixture.pull.push();
    let (run, _tests) = (fixture.pull.start_run("plan.yml"), fixture.pull.start_run("tests.yml"));
    fixture.send_from(&run, "prod", ROUTINE).await;
    assert_never_green(&fixture).await;
    run.end("success");
    assert_eq!(fixture.check().await, "success");
}

#[tokio::test]
async fn a_run_that_failed_or_was_cancelled_passes_only_once_it_is_run_again() {
    for conclusion in ["cancelled", "failure"] {
        let fixture = Fixture::new().await;
        let run = fixture.pull.start_run("plan.yml");
        fixture.send_from(&run, "dev", ROUTINE).await;
        run.end(conclusion);
        // Its jobs are skipped, as on an edit of the title.
        fixture.pull.start_run("plan.yml").end("skipped");
        fixture.pull.start_run("plan.yml").end("success");
        assert_never_green(&fixture).await;
        assert_has(&fixture.pull.check().summary, &["failed or was cancelled", "--expect dev"]);

        run.rerun();
        fixture.send_from(&run, "prod", ROUTINE).await;
        assert_never_green(&fixture).await;
        run.end("success");
        assert_eq!(fixture.check().await, "success");
    }
}

#[tokio::test]
async fn a_later_run_takes_the_place_of_one_that_it_cancelled() {
    let fixture = Fixture::new().await;
    let first = fixture.pull.start_run("plan.yml");
    fixture.send_from(&first, "dev", ROUTINE).await;
    let second = fixture.pull.start_run("plan.yml");
    first.end("cancelled");
    fixture.send_from(&second, "dev", ROUTINE).await;
    second.end("success");
    assert_eq!(fixture.check().await, "success");
}

#[tokio::test]
async fn it_waits_for_each_workflow_that_has_sent_plans_before_or_that_the_pull_request_adds() {
    let fixture = Fixture::new().await;
    fixture.pull.push_files(&["dev/main.tf", ".github/workflows/prod.yml"]);
    for _ in 0..2 {
        let (dev, prod) = (fixture.pull.start_run("dev.yml"), fixture.pull.start_run("prod.yml"));
        fixture.send_from(&dev, "dev", ROUTINE).await;
        dev.end("success");
        assert_never_green(&fixture).await;
        fixture.send_from(&prod, "prod", ROUTINE).await;
        prod.end("success");
        assert_eq!(fixture.check().await, "success");
        fixture.pull.push_files(&["modules/main.tf"]);
    }
}

#[tokio::test]
async fn a_run_that_the_push_did_not_start_vouches_for_nothing() {
    let fixture = Fixture::new().await;
    let on_main = fixture.repository.push("main");
    for event in ["issue_comment", "workflow_run"] {
        fixture.pull.push();
        let run = fixture.repository.start_run("send.yml", event, "refs/heads/main", &on_main);
        fixture.send_from(&run, "dev", ROUTINE).await;
        run.end("success");
        assert_never_green(&fixture).await;
        assert_has(&fixture.pull.check().summary, &["started on demand", "--expect dev"]);
    }
}

#[tokio::test]
async fn without_the_app_nobody_waits_for_a_run() {
    let server = kubeplan_testkit::TestServer::start().await;
    server.upload(REPOSITORY, "pull=1&commit=abc1234&stack=prod&run=7", scenario(ROUTINE)).await.expect(201);
    let check = &server.get("/api/v1/repos/acme/infra/pulls/1").await.json()["check"];
    assert_eq!(check["title"], "Waiting to hear which stacks to expect");
}

#[tokio::test]
async fn a_run_does_not_vouch_for_what_another_system_sends() {
    let fixture = Fixture::new().await;
    let run = fixture.pull.start_run("plan.yml");
    fixture.send_from(&run, "dev", ROUTINE).await;
    fixture.send("from-jenkins", ROUTINE).await;
    run.end("success");
    assert_never_green(&fixture).await;
}

#[tokio::test]
async fn a_job_with_an_api_token_names_its_run() {
    let fixture = Fixture::new().await;
    let run = fixture.pull.start_run("plan.yml");
    let query = format!("pull=1&commit={}&stack=prod&run={}", fixture.pull.head(), run.id);
    fixture.server.upload(REPOSITORY, &query, scenario(ROUTINE)).await.expect(201);
    assert_never_green(&fixture).await;
    run.end("success");
    assert_eq!(fixture.check().await, "success");
}

#[tokio::test]
async fn an_app_that_may_not_read_runs_says_so_and_uses_the_permission_as_soon_as_it_is_granted() {
    let fixture = Fixture::new().await;
    fixture.github.change_app(|app| app.permissions.remove("actions"));
    fixture.github.expire_tokens();
    let run = fixture.pull.start_run("plan.yml");
    fixture.send_from(&run, "prod", ROUTINE).await;
    run.end("success");
    assert_never_green(&fixture).await;
    assert_has(&fixture.pull.check().summary, &["`actions: read`", "--expect prod"]);

    fixture.github.change_app(|app| app.permissions.insert("actions".into(), "read".into()));
    fixture.github.accept_permissions("acme");
    assert_eq!(fixture.check().await, "success");
}

#[tokio::test]
async fn the_end_of_a_run_is_found_without_its_event() {
    let fixture = Fixture::new().await;
    fixture.github.change_app(|app| app.events.retain(|event| event != "workflow_run"));
    let run = fixture.pull.start_run("plan.yml");
    fixture.send_from(&run, "prod", ROUTINE).await;
    run.end("success");
    // A start brings the periodic job forward.
    fixture.server.stop().await.start().await.wait_until_idle().await;
    assert_eq!(fixture.pull.check().state(), "success");
}

#[tokio::test]
async fn no_sequence_of_events_passes_the_check_unless_one_of_them_completes_the_set() {
    let (fixture, mut random) = (Fixture::new().await, fastrand::Rng::with_seed(12));
    let (mut run, mut commits) = (fixture.pull.start_run("plan.yml"), vec![fixture.pull.head()]);
    for _ in 0..40 {
        let stack = random.choice(["dev", "prod", "default"]).unwrap();
        match random.u8(..9) {
            0 => commits.push(fixture.pull.push()),
            1 => fixture.pull.set_base(random.choice(["main", "release"]).unwrap()),
            2 => fixture.announce(json!({"failed": [stack]})).await,
            3 => fixture.announce(json!({"expected": [stack], "complete": false})).await,
            4 => run.end(random.choice(["cancelled", "failure"]).unwrap()),
            5 => run = fixture.pull.start_run("plan.yml"),
            _ => fixture.send_from(&run, stack, ROUTINE).await,
        }
    }
    fixture.server.wait_until_idle().await;
    let runs: Vec<_> = commits.iter().flat_map(|commit| fixture.repository.checks_on(commit)).collect();
    assert!(runs.len() > 1 && runs.iter().all(|run| run.state() != "success"), "{runs:#?}");
}
