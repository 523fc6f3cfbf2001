//! Old plans. Retention first runs as a server starts.

use kubeplan_testkit::scenario;

use crate::api::{REPO, list, texts};
use crate::fixture::{DANGEROUS, Fixture, REPOSITORY, ROUTINE};

#[tokio::test]
async fn old_plans_go_only_when_that_is_asked_for_and_current_ones_stay() {
    let fixture = Fixture::new().await;
    fixture.plan("open", ROUTINE).await;
    fixture.pull.push();
    fixture.plan("open", DANGEROUS).await;
    fixture.acknowledge_all("bob").await;
    let merged = fixture.repository.open_pull("alice", &["prod/main.tf"]);
    for stack in ["merged", "recent"] {
        fixture.server.upload_to(&merged, stack, scenario(ROUTINE)).await.expect(201);
    }
    merged.merge();
    for query in ["main&commit=1111111&stack=main", "main&commit=2222222&stack=main", "topic&commit=3333333"] {
        fixture.server.upload(REPOSITORY, &format!("branch={query}"), scenario(ROUTINE)).await.expect(201);
    }
    fixture.server.wait_until_idle().await;
    let age =
        "update plans set created_at = created_at - interval '1 day' * case stack when 'recent' then 29 else 31 end";
    fixture.server.database.execute(age).await;

    let server = fixture.server.stop().await.start().await;
    server.wait_until_idle().await;
    assert_eq!(server.database.count("plans").await, 7);

    let server = server.stop().await.flags(["--retention-days=30"]).start().await;
    server.wait_until_idle().await;
    let kept = list(&server, &format!("{REPO}/plans")).await;
    assert_eq!(texts(&kept, "stack"), ["recent", "main", "open"]);
    assert_eq!(kept[1]["commit"], "2222222");
    assert_eq!(fixture.pull.check().state(), "success");
    server.get(&format!("/repos/{REPOSITORY}/pulls/{}", merged.number)).await.expect(200);
}

#[tokio::test]
async fn an_object_stays_in_the_search_while_any_plan_has_it() {
    let fixture = Fixture::new().await;
    fixture.plan("prod", ROUTINE).await;
    let later = "branch=topic&commit=1111111";
    fixture.server.upload(REPOSITORY, later, scenario(ROUTINE)).await.expect(201);
    fixture.server.database.execute("update plans set created_at = created_at - interval '31 days'").await;
    fixture.plan("other", DANGEROUS).await;
    let search = format!("{REPO}/objects?q=shop-release");
    let found = texts(&list(&fixture.server, &search).await, "name").join(" ");
    assert!(found.contains("storefront"), "{found}");

    let server = fixture.server.stop().await.flags(["--retention-days=30"]).start().await;
    server.wait_until_idle().await;
    assert_eq!(server.database.count("plans where branch = 'topic'").await, 0);
    assert_eq!(texts(&list(&server, &search).await, "name").join(" "), found);
}

#[tokio::test]
async fn what_only_served_an_ended_pull_request_goes_with_its_plans() {
    let fixture = Fixture::new().await;
    fixture.pull.set_base("release");
    fixture.plan("prod", DANGEROUS).await;
    fixture.acknowledge_all("bob").await;
    fixture.page().await;
    let open = fixture.repository.open_pull("alice", &["prod/main.tf"]);
    fixture.server.upload_to(&open, "prod", scenario(ROUTINE)).await.expect(201);
    fixture.pull.close();
    fixture.server.wait_until_idle().await;
    let tables = ["commands", "visits", "pull_files", "configs", "check_runs", "acknowledgements", "pulls"];
    let mut server = fixture.server;
    let age = "update plans set created_at = created_at - interval '220 days';
               update pulls set updated_at = updated_at - interval '220 days';
               update configs set fetched_at = fetched_at - interval '220 days'";
    // GitHub shows a check run for 400 days, so the row that can take its text back lasts longer.
    for expected in [[5, 1, 2, 2, 2, 5, 2], [0, 0, 1, 1, 2, 5, 2], [0, 0, 1, 1, 1, 5, 2]] {
        let mut counts = Vec::new();
        for table in tables {
            counts.push(server.database.count(table).await);
        }
        assert_eq!(counts, expected);
        server.database.execute(age).await;
        server = server.stop().await.flags(["--retention-days=30"]).start().await;
        server.wait_until_idle().await;
    }
}
