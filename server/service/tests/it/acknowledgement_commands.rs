//! The `/kubeplan ack` and `/kubeplan unack` commands in pull request comments.

use kubeplan_testkit::scenario;

use crate::fixture::{DANGEROUS, Fixture, assert_has, assert_lacks};

async fn failing(fixture: Fixture) -> Fixture {
    fixture.plan("prod", DANGEROUS).await;
    assert_eq!(fixture.check().await, "failure");
    fixture
}

fn dangerous_with(from: &str, to: &str) -> Vec<u8> {
    let plan = String::from_utf8(scenario(DANGEROUS)).unwrap();
    assert!(plan.contains(from));
    plan.replace(from, to).into_bytes()
}

#[tokio::test]
async fn a_writer_turns_the_check_green_and_can_take_that_back() {
    let fixture = failing(Fixture::new().await).await;
    let handles = fixture.handles();
    let command = fixture.acknowledge_all("bob").await;
    assert_eq!(fixture.check().await, "success");
    assert_has(&fixture.pull.bot_comment(), &["Accepted by `bob`: `planned outage`"]);
    assert_lacks(&fixture.pull.bot_comment(), &["[!CAUTION]"]);
    assert_eq!(fixture.pull.comments().iter().find(|comment| comment.id == command).unwrap().reactions, ["+1"]);

    fixture.say("alice", &format!("/kubeplan unack {}", handles[0])).await;
    assert_eq!(fixture.check().await, "failure");
    assert_eq!(fixture.handles(), handles[..1]);
    let record = "acknowledgements where user_login = 'bob' and reason = 'planned outage' and withdrawn_by = 'alice'
                  and created_at < withdrawn_at";
    assert_eq!(fixture.server.database.count(record).await, 1);
}

#[tokio::test]
async fn a_command_that_is_refused_says_why() {
    let fixture = failing(Fixture::with_config("acknowledging: {require_other_than_author: true}").await).await;
    fixture.repository.grant("reader", "triage");
    let id = &fixture.handles()[0];
    let refusals = [
        ("reader", format!("/kubeplan ack {id} fine"), "write access"),
        ("stranger", format!("/kubeplan ack {id} fine"), "write access"),
        ("alice", format!("/kubeplan ack {id} fine"), "other than the author"),
        ("bob", format!("/kubeplan ack {id}"), "needs a reason"),
        ("bob", "/kubeplan ack 000000000000 fine".into(), "no finding with that id"),
        ("bob", "/kubeplan approve".into(), "/kubeplan ack ID reason"),
    ];
    for (login, command, why) in refusals {
        fixture.say(login, &command).await;
        assert_has(&fixture.pull.bot_comment(), &[&format!("by `{login}` was refused"), why]);
    }
    assert_eq!(fixture.server.database.count("acknowledgements").await, 0);
    fixture.acknowledge_all("bob").await;
    assert_eq!(fixture.check().await, "success");
    assert_lacks(&fixture.pull.bot_comment(), &["was refused"]);
}

#[tokio::test]
async fn talk_about_a_command_is_no_command() {
    let fixture = failing(Fixture::new().await).await;
    let command = format!("/kubeplan ack {} fine", fixture.handles()[0]);
    let remark = fixture.say("bob", &format!("> {command}\n\n```\n{command}\n```\nShall I write {command}?")).await;
    fixture.pull.edit_comment("alice", remark, &command);
    fixture.server.wait_until_idle().await;
    assert_eq!(fixture.server.database.count("acknowledgements").await, 0);
}

#[tokio::test]
async fn it_covers_one_stack() {
    let fixture = failing(Fixture::new().await).await;
    let ids = fixture.handles();
    fixture.plan("eu west", DANGEROUS).await;
    fixture.say("bob", &format!("/kubeplan ack {} fine", ids[0])).await;
    assert_has(&fixture.pull.bot_comment(), &["several stacks have that finding"]);

    for (stack, state) in [("prod", "failure"), ("eu west", "success")] {
        let commands: String = ids.iter().map(|id| format!("/kubeplan ack {stack}:{id} fine\n")).collect();
        fixture.say("bob", &commands).await;
        assert_eq!(fixture.check().await, state);
    }
}

#[tokio::test]
async fn the_commands_for_a_finding_in_several_stacks_work_as_copied_once_they_have_a_reason() {
    let fixture = failing(Fixture::new().await).await;
    for stack in ["eu west", "a,b:c"] {
        fixture.plan(stack, DANGEROUS).await;
    }
    let comment = fixture.pull.bot_comment();
    let mut offered: Vec<&str> = comment.split('`').filter(|code| code.starts_with("/kubeplan ack ")).collect();
    offered.truncate(2);
    fixture.say("bob", &format!("As agreed:\n\n{}\n/kubeplan ack us:000000000000 fine", offered.join("\n"))).await;
    let refusals = [
        "(lines 3, 4 of that comment): replace the word `reason`",
        "(line 5 of that comment): the latest push has no plan of the stack `us`",
    ];
    assert_has(&fixture.pull.bot_comment(), &refusals);
    assert_eq!(fixture.server.database.count("acknowledgements").await, 0);

    let commands = comment.split('`').filter(|code| code.starts_with("/kubeplan ack "));
    fixture
        .say("bob", &commands.map(|command| command.replace(" reason", " agreed: see 12:30\n")).collect::<String>())
        .await;
    assert_eq!(fixture.check().await, "success");
}

#[tokio::test]
async fn it_holds_across_pushes_until_the_finding_differs() {
    let fixture = failing(Fixture::new().await).await;
    fixture.acknowledge_all("bob").await;
    fixture.pull.push();
    fixture.plan("prod", DANGEROUS).await;
    assert_eq!(fixture.check().await, "success");

    fixture.pull.push();
    fixture.upload("prod", dangerous_with("app.kubernetes.io/name", "app.kubernetes.io/instance")).await;
    assert_eq!(fixture.check().await, "failure");
}

#[tokio::test]
async fn it_lapses_with_each_plan_where_hidden_values_change() {
    let fixture =
        failing(Fixture::with_config("hide: [{path: spec.template.metadata.labels, name: search}]").await).await;
    fixture.acknowledge_all("bob").await;
    assert_eq!(fixture.check().await, "success");
    fixture.pull.push();
    fixture.plan("prod", DANGEROUS).await;
    assert_eq!(fixture.check().await, "failure");
    assert_has(&fixture.pull.bot_comment(), &["Accepted by `bob`"]);
}

#[tokio::test]
async fn the_later_comment_decides_in_whichever_order_and_however_often_they_arrive() {
    let fixture = failing(Fixture::new().await).await;
    let id = fixture.handles()[0].clone();
    fixture.github.hold_webhooks();
    fixture.pull.comment("bob", &format!("/kubeplan ack {id} fine"));
    fixture.pull.comment("bob", &format!("/kubeplan unack {id}"));
    fixture.github.release_webhooks(|held| {
        held.reverse();
        held.extend(held.clone());
    });
    fixture.server.wait_until_idle().await;
    assert!(fixture.handles().contains(&id));
}
