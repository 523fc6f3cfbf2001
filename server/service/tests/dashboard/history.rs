//! What the pages say across pull requests, pushes and time, and of large plans.

use kubeplan_testkit::{Sendable, config_map_plan, eventually, scenario, scenario_names};
use reqwest::Method;
use serde_json::json;

use crate::support::{PULL, REPOSITORY, Team, Visitor, acknowledgement_forms, assert_has, between, setting};

/// The numbers of the pull requests, in their order.
async fn inbox(visitor: &Visitor, query: &str) -> Vec<u32> {
    let page = visitor.page(&format!("/?{query}")).await;
    between(&page, "href=\"/repos/acme/infra/pulls/", "\"").iter().map(|number| number.parse().unwrap()).collect()
}

#[tokio::test]
async fn the_inbox_is_summed_up_before_anyone_asks() {
    let team = Team::new().await;
    team.upload("prod", scenario("selector-three-ways")).await;
    let server = team.server;
    server.wait_until_idle().await;
    eventually("the status to be made", async || (server.database.count("status_changes").await == 0).then_some(()))
        .await;
    assert_eq!(server.database.count("pull_statuses where body like '%\"blocked\"%'").await, 1);

    server.database.execute("update pull_statuses set body = replace(body, 'Deployment', 'Summed-up')").await;
    assert_has(&server.get("/").await.expect(200).text, "Summed-up");
}

#[tokio::test]
async fn the_inbox_does_not_wait_for_a_backlog_but_the_api_does() {
    let team = Team::new().await;
    team.upload("prod", scenario("selector-three-ways")).await;
    let server = team.server;
    server.wait_until_idle().await;
    server.get("/").await.expect(200);

    // As if another replica were at work on the backlog.
    let mut other_replica = server.database.connect().await;
    let take_turn = "select pg_advisory_lock(hashtextextended('update-pull-statuses', 0))";
    sqlx::raw_sql(take_turn).execute(&mut other_replica).await.unwrap();
    let backlog = "update pull_statuses set body = replace(body, 'Deployment', 'Out-of-date');
                   insert into status_changes (pull_id) select id from pulls;
                   insert into pulls (repository_id, number, head_sha)
                   select repository_id, new, 'abc1234' from pulls, generate_series(100, 159) new";
    server.database.execute(backlog).await;

    let page = server.get("/").await.expect(200).text;
    assert_has(&page, "61 open pull requests have just changed");
    assert_has(&page, "Deployment");
    assert!(!page.contains("Out-of-date"));
    server.get("/api/v1/pulls").await.expect(200);
    assert!(!server.get("/").await.expect(200).text.contains("have just changed"));
}

#[tokio::test]
async fn the_inbox_puts_first_what_needs_attention_and_follows_every_input() {
    let team = Team::new().await;
    team.upload("prod", scenario("selector-three-ways")).await;
    let [routine, merged, _without_terraform] =
        ["writer", "author", "author"].map(|by| team.repository.open_pull(by, &["x.tf"]));
    routine.set_title("100% of the_traffic");
    team.upload_to(&routine, "prod", scenario("routine-release")).await;
    team.upload_to(&merged, "prod", scenario("no-changes")).await;
    merged.merge();
    team.server.wait_until_idle().await;

    let writer = team.sign_in("writer").await;
    for (query, numbers) in [
        ("", &[1, 2][..]),
        ("show=attention", &[1]),
        ("show=merged&verdict=danger", &[3]),
        ("show=closed", &[]),
        ("verdict=ok", &[2]),
        ("author=WRITER", &[2]),
        ("q=TRAFFIC+100%25", &[2]),
        ("q=%25", &[2]),
        ("q=%231", &[1]),
        ("q=%00", &[]),
        ("repo=acme/other", &[]),
        ("page=2", &[]),
    ] {
        assert_eq!(inbox(&writer, query).await, numbers, "{query}");
    }

    let page = writer.page(PULL).await;
    let forms = acknowledgement_forms(&page);
    for action in &forms {
        writer.submit(action, &[("reason", "fine")]).await.expect(303);
    }
    assert_eq!(inbox(&writer, "").await, [2, 1]);
    writer.submit(forms[0], &[("withdraw", "true")]).await.expect(303);
    assert_eq!(inbox(&writer, "show=attention").await, [1]);

    team.repository.set_config("ignore:\n  - namespace: shop-selector\n    reason: a sandbox\n");
    team.server.wait_until_idle().await;
    assert_eq!(inbox(&writer, "show=attention").await, [0; 0]);
    team.server.announce("acme/infra", &routine.head(), json!({"failed": ["dns"]})).await.expect(200);
    assert_eq!(inbox(&writer, "show=attention").await, [2]);
}

#[tokio::test]
async fn an_object_has_a_history_and_overlaps_are_named() {
    let team = Team::new().await;
    team.upload("prod", setting(&[("shared", "early")])).await;
    team.push().await;
    team.upload("prod", setting(&[("shared", "one"), ("own", "x")])).await;
    // One at a time, since the history is in the order in which the server learns of the pushes.
    let open = async |stack, value| {
        let pull = team.repository.open_pull("writer", &["x.tf"]);
        team.upload_to(&pull, stack, setting(&[("shared", value)])).await;
        pull
    };
    open("prod", "two").await;
    open("staging", "three").await;
    let (merged, reverted) = (open("prod", "four").await, open("prod", "five").await);
    merged.merge();
    reverted.push();
    team.server.wait_until_idle().await;
    team.upload_to(&reverted, "prod", setting(&[("elsewhere", "x")])).await;

    let reader = team.sign_in("reader").await;
    let page = reader.page(PULL).await;
    assert_eq!(page.matches("Open pull request").count(), 1);
    assert_has(between(&page, "Also changed", "</p>")[0], ">#2</a>.");

    let found = reader.page(&format!("{REPOSITORY}/objects?q=configmap+shop/shared")).await;
    let [id] = between(&found, "/objects/", "\"")[..] else { panic!("not one object in {found}") };
    let history = reader.page(&format!("{REPOSITORY}/objects/{id}")).await;
    let values: Vec<&str> =
        between(&history, "<mark>", "</mark>").into_iter().filter(|value| *value != "old").collect();
    assert_eq!(values, ["five", "four", "three", "two", "one"]);
    let entries = between(&history, "class=\"dot\"", "<article");
    assert_has(entries[0], "A later plan dropped this change");
    assert_has(entries[1], "Merged");
    assert_eq!(history.matches("dropped this change").count(), 1);

    team.upload("dns", setting(&[("shared-later", "x")])).await;
    let found = reader.page(&format!("{REPOSITORY}/objects?q=SHARED")).await;
    assert_eq!(between(&found, "data-stop>", "</a>"), ["ConfigMap shop/shared-later", "ConfigMap shop/shared"]);
    reader.get(&format!("{REPOSITORY}/objects/%00")).await.expect(404);
}

#[tokio::test]
async fn a_comparison_claims_no_more_than_it_knows() {
    let team = Team::new().await;
    let old_plan = team.upload("prod", scenario("secrets-everywhere")).await;
    team.upload("staging", setting(&[("late", "x")])).await;
    let reader = team.sign_in("reader").await;
    assert_has(&reader.page(&format!("{PULL}/compare")).await, "no earlier push");

    team.push().await;
    team.server.upload_to(&team.pull, "prod", scenario("secrets-everywhere")).await.expect(201);
    let page = reader.page(&format!("{PULL}/compare")).await;
    assert_has(&page, "with hidden values that may differ");
    assert_has(&page, "changes count as dropped");
    assert!(!page.contains("Dropped from the plan"));
    assert_has(&reader.page(&old_plan).await, "This is not the pull request's latest plan");
    reader.get(&format!("{PULL}/compare?from=0000000")).await.expect(404);
    reader.get(&format!("{PULL}?commit=main")).await.expect(400);
}

#[tokio::test]
async fn a_finding_whose_details_differ_has_neither_come_nor_gone() {
    let team = Team::new().await;
    let plan = String::from_utf8(scenario("selector-three-ways")).unwrap();
    team.upload("prod", plan.replace("app.kubernetes.io/name", "app.kubernetes.io/component").into()).await;
    team.push().await;
    team.upload("prod", plan.into()).await;
    let page = team.sign_in("reader").await.page(&format!("{PULL}/compare")).await;
    assert_has(&page, "3 altered");
    assert!(!page.contains("Findings that are gone") && !page.contains("New findings"));
}

#[tokio::test]
async fn a_repository_shows_its_activity_stacks_and_drift() {
    let team = Team::new().await;
    let reader = team.sign_in("reader").await;
    assert_has(&reader.page(REPOSITORY).await, "/api/v1/repos/acme/infra/plans?");

    team.upload("prod", scenario("selector-three-ways")).await;
    team.push().await;
    team.upload("prod", scenario("selector-three-ways")).await;
    for (branch, stack, name) in
        [("main", "prod", "hpa-replicas"), ("topic", "prod", "no-changes"), ("release", "dns", "no-changes")]
    {
        let query = format!("branch={branch}&stack={stack}&commit={}", team.repository.push(branch));
        team.server.upload("acme/infra", &query, scenario(name)).await.expect(201);
    }
    let page = reader.page(REPOSITORY).await;
    assert_has(&page, "5 plans in 30 days");
    // Three findings, which the second push only repeats.
    assert_eq!(between(between(&page, ">immutable-selector</a>", "</li>")[0], "<b>", "</b>"), ["3"]);
    let stacks = between(&page, "<h2>Stacks</h2>", "</ul>")[0];
    assert_eq!(between(stacks, "data-stop>", "</a>"), ["dns", "prod"]);
    assert_has(stacks, "Up to date");
    assert_has(between(stacks, "Changed outside Terraform", "</p>")[0], "gateway");

    // The days' tallies are cached, and follow a new plan and a new configuration.
    team.upload("staging", scenario("selector-three-ways")).await;
    assert_has(between(&reader.page(REPOSITORY).await, ">immutable-selector</a>", "</li>")[0], "<b>6</b>");
    team.repository.set_config("rules:\n  immutable-selector: off\n");
    team.server.wait_until_idle().await;
    assert!(!reader.page(REPOSITORY).await.contains("/rules#immutable-selector"));
    reader.get(&format!("{REPOSITORY}?days=100000")).await.expect(400);
}

#[tokio::test]
async fn a_plan_of_5000_changes_opens_in_under_500_kb() {
    let team = Team::new().await;
    let data = |value: &str| json!({"long": value.repeat(1500), "lines": format!("{value}\n").repeat(150)});
    let small = |value: &str| json!({"value": value});
    let change = |number: usize| match number {
        ..40 => (format!("config-{number:04}"), data("a"), data("b")),
        _ => (format!("config-{number:04}"), small("old"), small("new")),
    };
    team.upload("prod", config_map_plan((0..5000).map(change))).await;
    let reader = team.sign_in("reader").await;
    for query in ["", "?view=split", "?page=250"] {
        let page = reader.page(&format!("{PULL}{query}")).await;
        assert!(page.len() < 500_000, "{query}: {} bytes", page.len());
        assert_eq!(page.matches("<article").count(), 20);
    }

    // Neither a page nor an object reads any other change's content.
    team.server.database.execute("update changes set body = 'unreadable' where name <> 'config-4999'").await;
    let found = reader.page(&format!("{PULL}?q=config-4999")).await;
    let object = between(&found, "action=\"", "/viewed\"").pop().unwrap().rsplit('"').next().unwrap();
    assert_has(&reader.page(object).await, "<mark>new</mark>");
}

#[tokio::test]
async fn every_recorded_plan_is_shown_without_its_secrets() {
    let team = Team::new().await;
    let reader = team.sign_in("reader").await;
    for name in scenario_names() {
        let plan = team.server.upload_to(&team.pull, &name, scenario(&name)).await.expect(201).field("url");
        let pasted = [b"plan=", &scenario(&name)[..], b"\r\n"].concat();
        let request = reader.request(Method::POST, "/try").header("origin", &team.server.url);
        let dropped = request.header("content-type", "text/plain").body(pasted).answer().await.expect(200).text;
        let changes = team
            .server
            .database
            .count(&format!("changes join plans on plans.id = plan_id where stack = '{name}'"))
            .await;
        for page in [reader.page(&plan).await, reader.page(&format!("{plan}?view=split&all=1")).await, dropped] {
            assert!(!page.contains("CANARY"), "{name}");
            assert_eq!(page.matches("<article").count() as i64, changes.min(20), "{name}");
        }
    }
}
