//! The check on a merge queue's commits.

use kubeplan_testkit::github::MergeEntry;
use kubeplan_testkit::scenario;

use crate::fixture::{DANGEROUS, Fixture, REPOSITORY, ROUTINE};

async fn state(fixture: &Fixture, entry: &MergeEntry) -> String {
    fixture.server.wait_until_idle().await;
    entry.check().state().to_owned()
}

#[tokio::test]
async fn an_entry_has_the_review_of_its_pull_request() {
    let fixture = Fixture::new().await;
    fixture.plan("prod", DANGEROUS).await;
    let withdrawn = fixture.handles()[0].clone();
    fixture.acknowledge_all("bob").await;
    let entry = fixture.pull.add_to_merge_queue();
    assert_eq!(state(&fixture, &entry).await, "success");
    fixture.repository.rerun(&entry.check());
    assert_eq!(state(&fixture, &entry).await, "success");
    assert_eq!(fixture.repository.checks_on(&entry.commit).len(), 2);
    fixture.say("bob", &format!("/kubeplan unack {withdrawn}")).await;
    assert_eq!(state(&fixture, &entry).await, "failure");
}

#[tokio::test]
async fn an_entry_that_is_planned_again_keeps_what_was_acknowledged_and_fails_on_what_is_new() {
    let fixture = Fixture::with_config("check: {merge_queue: replan}").await;
    fixture.plan("prod", DANGEROUS).await;
    fixture.plan("dev", ROUTINE).await;
    fixture.acknowledge_all("bob").await;
    let entry = fixture.pull.add_to_merge_queue();
    assert_eq!(state(&fixture, &entry).await, "in_progress");

    let run = entry.start_run("plan.yml");
    let send = async |stack: &str, name: &str| {
        let query = format!("branch={}&commit={}&stack={stack}", entry.branch, entry.commit);
        fixture.server.as_job_of(&run).upload(REPOSITORY, &query, scenario(name)).await.expect(201);
        state(&fixture, &entry).await
    };
    assert_eq!([send("prod", DANGEROUS).await, send("dev", ROUTINE).await], ["in_progress"; 2]);
    run.end("success");
    assert_eq!(state(&fixture, &entry).await, "success");
    assert_eq!(send("dev", DANGEROUS).await, "failure");
}

#[tokio::test]
async fn an_entry_that_has_left_gets_no_check_though_its_events_come_backwards() {
    let fixture = Fixture::new().await;
    fixture.github.hold_webhooks();
    let entry = fixture.pull.add_to_merge_queue();
    entry.leave_queue();
    let mut late = None;
    fixture.github.release_webhooks(|held| late = Some(held.remove(0)));
    fixture.server.wait_until_idle().await;
    fixture.github.redeliver(late.unwrap());
    fixture.server.wait_until_idle().await;
    assert!(fixture.repository.checks_on(&entry.commit).is_empty());
}
