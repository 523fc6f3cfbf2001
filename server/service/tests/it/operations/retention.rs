//! Old plans. Retention first runs as a server starts.

use kubeplan_testkit::scenario;

use crate::api::{REPO, list, texts};
use crate::story::{DANGEROUS, REPOSITORY, ROUTINE, Story};

#[tokio::test]
async fn old_plans_go_only_when_that_is_asked_for_and_current_ones_stay() {
    let story = Story::new().await;
    story.plan("open", ROUTINE).await;
    story.pull.push();
    story.plan("open", DANGEROUS).await;
    story.acknowledge_all("bob").await;
    let merged = story.repository.open_pull("alice", &["prod/main.tf"]);
    for stack in ["merged", "recent"] {
        story.server.upload_to(&merged, stack, scenario(ROUTINE)).await.expect(201);
    }
    merged.merge();
    for query in ["main&commit=1111111&stack=main", "main&commit=2222222&stack=main", "topic&commit=3333333"] {
        story.server.upload(REPOSITORY, &format!("branch={query}"), scenario(ROUTINE)).await.expect(201);
    }
    story.server.settle().await;
    let age =
        "update plans set created_at = created_at - interval '1 day' * case stack when 'recent' then 29 else 31 end";
    story.server.database.execute(age).await;

    let server = story.server.stop().await.start().await;
    server.settle().await;
    assert_eq!(server.database.count("plans").await, 7);

    let server = server.stop().await.flags(["--retention-days=30"]).start().await;
    server.settle().await;
    let kept = list(&server, &format!("{REPO}/plans")).await;
    assert_eq!(texts(&kept, "stack"), ["recent", "main", "open"]);
    assert_eq!(kept[1]["commit"], "2222222");
    assert_eq!(story.pull.check().state(), "success");
    server.get(&format!("/repos/{REPOSITORY}/pulls/{}", merged.number)).await.expect(200);
}

#[tokio::test]
async fn an_object_stays_in_the_search_while_any_plan_has_it() {
    let story = Story::new().await;
    story.plan("prod", ROUTINE).await;
    let later = "branch=topic&commit=1111111";
    story.server.upload(REPOSITORY, later, scenario(ROUTINE)).await.expect(201);
    story.server.database.execute("update plans set created_at = created_at - interval '31 days'").await;
    story.plan("other", DANGEROUS).await;
    let search = format!("{REPO}/objects?q=shop-release");
    let found = texts(&list(&story.server, &search).await, "name").join(" ");
    assert!(found.contains("storefront"), "{found}");

    let server = story.server.stop().await.flags(["--retention-days=30"]).start().await;
    server.settle().await;
    assert_eq!(server.database.count("plans where branch = 'topic'").await, 0);
    assert_eq!(texts(&list(&server, &search).await, "name").join(" "), found);
}
