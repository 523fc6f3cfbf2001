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
