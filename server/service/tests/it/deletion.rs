//! Taking back what was stored or posted: an admin's deletions, and a repository that turns public.

use kubeplan_testkit::{TestServer, scenario};

use crate::api::{PULL, REPO, delete, list, token};
use crate::fixture::{DANGEROUS, Fixture, REPOSITORY, ROUTINE, assert_has, assert_lacks};

/// A value that only the dangerous plan has.
const VALUE: &str = "{app: cart}";

/// All that a reader of the repository can find on GitHub: comments with their edit history, and every check run.
fn on_github(fixture: &Fixture, commits: &[String]) -> String {
    let comments =
        fixture.pull.bot_comments().into_iter().map(|comment| comment.earlier_bodies.concat() + &comment.body);
    comments
        .chain(commits.iter().flat_map(|commit| fixture.repository.checks_on(commit)).map(|run| run.summary))
        .collect()
}

#[tokio::test]
async fn a_repository_that_turns_public_keeps_no_value_in_an_edit_history_or_an_old_check() {
    for opt_in in [false, true] {
        let fixture = Fixture::with_config(&format!("comment: {{public_values: {opt_in}}}")).await;
        fixture.repository.set_private(!opt_in);
        fixture.plan("prod", DANGEROUS).await;
        fixture.pull.rerun_check();
        fixture.server.wait_until_idle().await;
        let commits = [fixture.pull.head(), fixture.pull.push()];
        fixture.plan("prod", DANGEROUS).await;
        fixture.pull.merge();
        fixture.server.wait_until_idle().await;
        assert_has(&on_github(&fixture, &commits), &[VALUE]);

        match opt_in {
            true => fixture.repository.set_config("comment: {public_values: false}"),
            false => fixture.repository.set_private(false),
        }
        assert_has(&fixture.comment().await, &["2 changes will fail"]);
        assert_lacks(&on_github(&fixture, &commits), &[VALUE]);
        assert_has(&fixture.pull.check().summary, &["shop-selector/cart"]);
        assert_eq!(fixture.repository.check_on(&commits[0]).state(), "failure");
    }
}

#[tokio::test]
async fn a_deleted_plan_leaves_no_trace_and_does_not_let_the_check_pass() {
    let fixture = Fixture::new().await;
    fixture.plan("dev", ROUTINE).await;
    fixture.send("prod", ROUTINE).await;
    let id = fixture.server.upload_to(&fixture.pull, "prod", scenario(DANGEROUS)).await.expect(201).field("id");
    fixture.server.wait_until_idle().await;
    fixture.say("bob", &format!("/kubeplan ack {} agreed", fixture.handles()[0])).await;
    for cached in ["/", "/repos/acme/infra/objects"] {
        fixture.server.get(cached).await.expect(200);
    }

    let path = format!("/api/v1/plans/{id}");
    delete(&fixture.server.with_token(&token(&fixture.server, &["read", "upload"]).await), &path).await.expect(403);
    delete(&fixture.server, &path).await.expect(204);
    fixture.server.get(&path).await.expect(404);
    assert_eq!(fixture.check().await, "in_progress");
    assert_lacks(
        &(fixture.server.database.dump().await + &on_github(&fixture, &[fixture.pull.head()])),
        &["shop-selector"],
    );
    assert_has(&fixture.pull.bot_comment(), &["`dev`", "Waiting for the plans of `prod`"]);

    fixture.send("prod", ROUTINE).await;
    assert_eq!(fixture.check().await, "success");
}

#[tokio::test]
async fn a_branchs_plan_goes_with_its_copy() {
    let fixture = Fixture::new().await;
    let query = format!("branch={}&commit={}", fixture.pull.branch(), fixture.pull.head());
    fixture.server.upload(REPOSITORY, &query, scenario(DANGEROUS)).await.expect(201);
    assert_eq!(fixture.check().await, "failure");
    let copy = list(&fixture.server, &format!("{REPO}/plans?pull=1")).await.remove(0);
    delete(&fixture.server, &format!("/api/v1/plans/{}", copy["id"].as_str().unwrap())).await.expect(204);
    assert_eq!(fixture.check().await, "in_progress");
    assert_eq!(fixture.server.database.count("plans").await, 0);
}

#[tokio::test]
async fn the_branchs_plan_does_not_take_a_deleted_plans_place_and_the_queues_check_is_cleared_too() {
    let fixture = Fixture::new().await;
    let id = fixture.upload("default", scenario(DANGEROUS)).await;
    let of_branch = format!("branch={}&commit={}", fixture.pull.branch(), fixture.pull.head());
    fixture.server.upload(REPOSITORY, &of_branch, scenario(ROUTINE)).await.expect(201);
    let entry = fixture.pull.add_to_merge_queue();
    fixture.server.wait_until_idle().await;
    entry.leave_queue();
    assert_has(&entry.check().summary, &[VALUE]);

    delete(&fixture.server, &format!("/api/v1/plans/{id}")).await.expect(204);
    assert_eq!(fixture.check().await, "in_progress");
    assert_lacks(&on_github(&fixture, &[entry.commit]), &[VALUE]);
}

#[tokio::test]
async fn a_pull_request_that_is_deleted_while_open_waits_for_new_plans() {
    let fixture = Fixture::with_config("stacks: []").await;
    fixture.send("prod", DANGEROUS).await;
    delete(&fixture.server, &format!("{REPO}/pulls/1")).await.expect(204);
    assert_eq!(fixture.check().await, "in_progress");
    assert!(fixture.pull.comments().is_empty());
    assert_lacks(
        &(fixture.server.database.dump().await + &on_github(&fixture, &[fixture.pull.head()])),
        &["shop-selector"],
    );
}

#[tokio::test]
async fn a_repository_goes_with_its_comments_and_its_own_tokens() {
    let fixture = Fixture::new().await;
    fixture.pull.push_files(&["values.yaml"]);
    fixture.plan("prod", DANGEROUS).await;
    token(&fixture.server, &["upload"]).await;
    delete(&fixture.server, REPO).await.expect(204);
    fixture.server.wait_until_idle().await;
    assert_lacks(
        &(fixture.server.database.dump().await + &on_github(&fixture, &[fixture.pull.head()])),
        &["shop-selector"],
    );
    assert_eq!(fixture.server.database.count("api_tokens").await, 0);
    fixture.server.get(REPO).await.expect(404);
    fixture.pull.set_title("GitHub tells of it again");
    assert_eq!(fixture.check().await, "in_progress");
}

#[tokio::test]
async fn without_the_app_what_is_deleted_is_gone() {
    let server = TestServer::start().await;
    server.upload(REPOSITORY, PULL, scenario(ROUTINE)).await.expect(201);
    for path in [format!("{REPO}/pulls/1"), REPO.to_owned()] {
        delete(&server, &path).await.expect(204);
        server.get(&path).await.expect(404);
    }
}

#[tokio::test]
async fn the_examples_placeholder_is_no_repository() {
    let server = TestServer::start().await;
    server.upload("OWNER/REPO", PULL, scenario(ROUTINE)).await.expect_problem(400, "in place of OWNER/REPO");
    assert_eq!(server.database.count("repositories").await, 0);
}
