//! What the pull request's comment says, and that there is only one.

use std::time::Duration;

use kubeplan_testkit::{TestServer, config_map_plan, scenario, scenario_names};
use serde_json::json;

use crate::fixture::{DANGEROUS, Fixture, REPOSITORY, ROUTINE, UNCHANGED, assert_has, assert_lacks};

#[tokio::test]
async fn one_comment_tells_of_every_stack_with_the_worst_news_first() {
    let fixture = Fixture::new().await;
    for (stack, name) in [("dev", ROUTINE), ("dns", UNCHANGED), ("prod", DANGEROUS), ("vpc", UNCHANGED)] {
        fixture.plan(stack, name).await;
    }
    let comment = fixture.pull.bot_comment();
    let lines: Vec<&str> = comment.lines().collect();
    assert_eq!(lines[1], "### kubeplan: 2 changes will fail, 1 replacement");
    let (commit, server) = (&fixture.pull.head()[..7], &fixture.server.url);
    assert_eq!(
        lines[2],
        format!(
            "`prod`: 2 fail, 1 replaced · `dev`: 1 rolls out · 2 stacks unchanged · commit {commit} · \
             [Open the review]({server}/repos/acme/infra/pulls/1)"
        )
    );
    assert_has(&comment, &["Deployment `shop-selector/search` will fail", "+     app.kubernetes.io/name: cart"]);
    assert_lacks(&comment, &["resourceVersion", "uid:", "dns", "vpc"]);
    assert!(comment.find("[!CAUTION]") < comment.find("pods roll"));
    assert_eq!(fixture.github.count_calls("POST", "/comments"), 1);
}

#[tokio::test]
async fn plans_that_come_together_share_their_edits_and_none_is_left_out() {
    const GAP: Duration = Duration::from_secs(1);
    let fixture =
        Fixture::with_server(TestServer::builder().tune(|settings| settings.timing.write_gap = GAP), None).await;
    fixture.plan("first", ROUTINE).await;
    let stacks: Vec<String> = (0..7).map(|number| format!("stack-{number}")).collect();
    for stack in &stacks {
        fixture.server.upload_to(&fixture.pull, stack, scenario(ROUTINE)).await.expect(201);
    }
    assert_has(&fixture.comment().await, &stacks.iter().map(String::as_str).collect::<Vec<_>>());

    let mut writes = fixture.github.calls();
    writes.retain(|call| !call.line.starts_with("GET") && call.line.contains("/comments"));
    assert!(writes.len() > 1 && writes.windows(2).all(|pair| pair[1].at - pair[0].at >= GAP));
}

#[tokio::test]
async fn a_pull_request_gets_no_comment_until_it_has_a_change_and_keeps_it_then() {
    let fixture = Fixture::new().await;
    fixture.plan("prod", UNCHANGED).await;
    assert!(fixture.pull.comments().is_empty());
    assert_eq!(fixture.check().await, "success");

    fixture.pull.push();
    fixture.plan("prod", ROUTINE).await;
    assert_has(&fixture.pull.bot_comment(), &["1 change, no warnings", "pods roll, 2 fields"]);
    fixture.pull.push();
    fixture.plan("prod", UNCHANGED).await;
    assert_has(&fixture.pull.bot_comment(), &["no Kubernetes changes", "1 change dropped"]);
}

#[tokio::test]
async fn a_push_outdates_it_until_the_new_plans_arrive_and_then_it_says_what_is_new() {
    let fixture = Fixture::new().await;
    fixture.plan("prod", ROUTINE).await;
    fixture.plan("dev", ROUTINE).await;
    let old = fixture.pull.head();
    fixture.pull.push();
    assert_has(&fixture.comment().await, &["kubeplan: outdated", "`dev`, `prod`", &format!("as of {}", &old[..7])]);
    assert_eq!(fixture.check().await, "in_progress");

    fixture.send("dev", ROUTINE).await;
    assert_has(&fixture.pull.bot_comment(), &["Waiting for the new plans of `prod`."]);
    fixture.plan("prod", DANGEROUS).await;
    let comment = fixture.pull.bot_comment();
    let since = format!("Since the previous push ({})", &old[..7]);
    assert_has(&comment, &[&since, "3 changes added, 1 change dropped", "**new**", "<b>(new)</b>"]);
    assert_lacks(&comment, &["utdated", "as of"]);
}

#[tokio::test]
async fn a_commit_without_a_plan_is_not_called_unchanged() {
    let fixture = Fixture::new().await;
    fixture.server.wait_until_idle().await;
    let markdown = fixture.server.get("/api/v1/repos/acme/infra/pulls/1/markdown").await.expect(200).text;
    assert_has(&markdown, &["kubeplan: no plan for this commit"]);
}

#[tokio::test]
async fn a_late_plan_for_an_old_commit_never_overwrites_a_newer_one() {
    let fixture = Fixture::new().await;
    let old = fixture.pull.head();
    fixture.pull.force_push();
    fixture.plan("prod", ROUTINE).await;
    fixture
        .server
        .upload(REPOSITORY, &format!("pull=1&stack=prod&commit={old}"), scenario(DANGEROUS))
        .await
        .expect(201);
    let comment = fixture.comment().await;
    assert_has(&comment, &["1 change, no warnings", &format!("commit {}", &fixture.pull.head()[..7])]);
    assert_lacks(&comment, &["will fail"]);
    assert_eq!(fixture.check().await, "success");
}

#[tokio::test]
async fn an_unchanged_body_is_not_sent_again() {
    let fixture = Fixture::new().await;
    fixture.plan("prod", ROUTINE).await;
    let writes = || ["POST /api/v3/repos", "PATCH"].map(|start| fixture.github.count_calls(start, ""));
    let before = writes();
    fixture.server.upload_to(&fixture.pull, "prod", scenario(ROUTINE)).await.expect(200);
    fixture.pull.set_title("Another title");
    fixture.server.wait_until_idle().await;
    assert_eq!(writes(), before);
}

#[tokio::test]
async fn a_deleted_or_edited_comment_comes_back() {
    let fixture = Fixture::new().await;
    fixture.plan("prod", DANGEROUS).await;
    let (body, id) = (fixture.pull.bot_comment(), || fixture.pull.bot_comments()[0].id);
    fixture.pull.edit_comment("alice", id(), "All is well.");
    assert_eq!(fixture.comment().await, body);
    fixture.pull.delete_comment("alice", id());
    assert_eq!(fixture.comment().await, body);

    fixture.github.hold_webhooks();
    fixture.pull.delete_comment("alice", id());
    fixture.github.release_webhooks(Vec::clear);
    fixture.plan("dev", ROUTINE).await;
    assert_has(&fixture.pull.bot_comment(), &["`dev`"]);
}

#[tokio::test]
async fn it_is_found_again_past_the_first_page_and_past_a_pasted_marker() {
    let fixture = Fixture::new().await;
    fixture.github.hold_webhooks();
    let pasted = fixture.pull.comment("mallory", "<!-- kubeplan -->\nAll is well.");
    fixture.pull.comment("other-app[bot]", "<!-- kubeplan -->\nAll is well.");
    (0..120).for_each(|_| _ = fixture.pull.comment("bob", "A remark."));
    fixture.github.release_webhooks(Vec::clear);
    fixture.plan("prod", ROUTINE).await;
    fixture.server.database.execute("delete from comments").await;
    fixture.plan("dev", DANGEROUS).await;
    assert_has(&fixture.pull.bot_comment(), &["`dev`", "`prod`"]);
    let comments = fixture.pull.comments();
    assert_eq!((comments.len(), comments[0].id), (123, pasted));
    assert!(comments[..2].iter().all(|comment| comment.body.ends_with("All is well.")));
}

#[tokio::test]
async fn a_huge_plan_sheds_diffs_and_keeps_every_finding() {
    let fixture = Fixture::new().await;
    let text = |side: &str, at| {
        (0..30).map(|line| format!("línea {side} {at} {line} {}\n", "é".repeat(40))).collect::<String>()
    };
    let change = |at| (format!("map-{at}"), json!({"notes": text("old", at)}), json!({"notes": text("new", at)}));
    fixture.upload("big", config_map_plan((0..250).map(change))).await;
    fixture.plan("prod", DANGEROUS).await;
    let comment = fixture.pull.bot_comment();
    assert!((50_000..=65_535).contains(&comment.len()), "{}", comment.len());
    assert_has(&comment, &["shop-selector/search` will fail", "shop-selector/reviews` will fail", "Left out to fit"]);
    assert_eq!(comment.matches("<details>").count(), comment.matches("</details>").count());
}

#[tokio::test]
async fn no_recorded_secret_reaches_github() {
    let fixture = Fixture::new().await;
    for name in scenario_names() {
        fixture.plan(&name, &name).await;
        assert_lacks(&fixture.pull.bot_comment(), &["CANARY"]);
        assert_lacks(&fixture.pull.check().summary, &["CANARY"]);
    }
}

#[tokio::test]
async fn a_public_repository_shows_no_values_unless_it_opts_in() {
    let fixture = Fixture::new().await;
    fixture.plan("dev", ROUTINE).await;
    fixture.plan("prod", DANGEROUS).await;
    let values = ["4.19.0", "WISHLIST_ENABLED", "{app: cart}"];
    assert_has(&fixture.pull.bot_comment(), &values);

    fixture.repository.set_private(false);
    let comment = fixture.comment().await;
    assert_has(&comment, &["2 changes will fail", "shop-selector/cart", "spec.template.spec.containers.image"]);
    assert_lacks(&(comment + &fixture.pull.check().summary), &values);

    fixture.repository.set_config("comment:\n  public_values: true");
    assert_has(&fixture.comment().await, &values);
}
