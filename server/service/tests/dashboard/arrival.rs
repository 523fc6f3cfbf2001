//! A property test: in whatever order CI's uploads arrive, the pages of history are the same.

use fastrand::Rng;
use kubeplan_testkit::{FakeGitHub, Sendable, TestServer};
use reqwest::Method;
use serde_json::{Value, json};

use crate::pushes::{dangerous, errored, partial};
use crate::support::{between, setting};

const PUSHES: usize = 3;

/// What CI sends about a commit.
#[derive(Clone)]
enum Message {
    Plan(&'static str, Vec<u8>),
    Stacks(Value),
}

/// Each stack is planned, partly planned, failed, awaited or not needed.
fn messages_of_a_push(random: &mut Rng) -> Vec<Message> {
    let (mut messages, mut expected) = (Vec::new(), Vec::new());
    for stack in ["prod", "staging"] {
        let value = random.u8(..3).to_string();
        let plan = match random.u8(..4) {
            0 => dangerous(&value),
            1 => setting(&[("other", &value)]),
            _ => setting(&[("shared", &value)]),
        };
        match random.u8(..9) {
            0 => continue,
            1 => {}
            2 => messages.push(Message::Stacks(json!({"failed": [stack]}))),
            3 => messages.push(Message::Plan(stack, errored(&plan))),
            4 => messages.push(Message::Plan(stack, partial(&plan))),
            _ => messages.push(Message::Plan(stack, plan)),
        }
        expected.push(stack);
    }
    messages.push(Message::Stacks(json!({"expected": expected})));
    messages
}

async fn deliver(server: &TestServer, repository: &str, (target, commit, message): (&str, String, Message)) {
    match message {
        Message::Plan(stack, plan) => {
            server.upload(repository, &format!("{target}&commit={commit}&stack={stack}"), plan).await.expect(201)
        }
        Message::Stacks(stacks) => {
            let path = format!("/api/v1/repos/{repository}/commits/{commit}/stacks?{target}");
            server.request(Method::PUT, &path).json(&stacks).answer().await.expect(200)
        }
    };
}

/// Pushes to a pull request and to main in a new repository, and returns its pages. With `shuffling`, the pushes come in a
/// burst, and each message comes at any time after its push.
async fn pages(
    server: &TestServer,
    github: &FakeGitHub,
    name: &str,
    seed: u64,
    mut shuffling: Option<Rng>,
) -> Vec<String> {
    let (repository, mut story) = (github.add_repository(name), Rng::with_seed(seed));
    let neighbour = repository.open_pull("alice", &["main.tf"]);
    server.wait_until_idle().await;
    let pull = repository.open_pull("alice", &["main.tf"]);
    let mut commits = vec![neighbour.head()];
    let mut pending = vec![("pull=1", neighbour.head(), Message::Plan("prod", setting(&[("shared", "x")])))];
    for push in 0..PUSHES {
        let head = if push == 0 { pull.head() } else { pull.push() };
        for (target, commit) in [("pull=2", head), ("branch=main", repository.push("main"))] {
            pending.extend(messages_of_a_push(&mut story).into_iter().map(|message| (target, commit.clone(), message)));
            commits.push(commit);
        }
        let mut due = pending.len();
        match &mut shuffling {
            Some(random) => {
                random.shuffle(&mut pending);
                due = if push + 1 == PUSHES { due } else { random.usize(..3) };
            }
            None => server.wait_until_idle().await,
        }
        for message in pending.drain(..due) {
            deliver(server, name, message).await;
        }
    }
    server.wait_until_idle().await;

    let page = async |path: String| server.get(&path).await.expect(200).text;
    let overview = page(format!("/repos/{name}")).await;
    let mut pages = vec![
        between(&overview, "<h2>Activity</h2>", "<h2>Open pull requests</h2>")[0].to_owned(),
        between(&overview, "<h2>Stacks</h2>", "</ul>")[0].to_owned(),
        page(format!("/?repo={name}&q=%232")).await,
        page(format!("/repos/{name}/pulls/1")).await,
        page(format!("/repos/{name}/pulls/2/pushes")).await,
        page(format!("/repos/{name}/pulls/2/compare")).await,
        page(format!("/repos/{name}/pulls/2/compare?from={}", commits[1])).await,
    ];
    let found = page(format!("/repos/{name}/objects?q=configmap")).await;
    let mut ids = between(&found, "/objects/", "\"");
    ids.sort_unstable();
    for id in ids {
        pages.push(page(format!("/repos/{name}/objects/{id}")).await);
    }
    pages.into_iter().map(|page| without_names_and_times(page, name, &commits)).collect()
}

fn without_names_and_times(page: String, repository: &str, commits: &[String]) -> String {
    let (owner, name) = repository.split_once('/').unwrap();
    let mut page = page.replace(repository, "REPO").replace(&format!("{owner}%2F{name}"), "REPO");
    for (number, commit) in commits.iter().enumerate() {
        page = page.replace(commit, &format!("COMMIT{number}")).replace(&commit[..7], &format!("COMMIT{number}"));
    }
    let plan_ids = page.split("/plans/").skip(1).chain(page.split("as-of=").skip(1)).filter_map(|rest| rest.get(..36));
    let times = between(&page, "<time", "</time>").into_iter().chain(between(&page, "<select", "</select>"));
    plan_ids.chain(times).fold(page.clone(), |page, varying| page.replace(varying, ""))
}

#[tokio::test]
async fn any_order_of_arrival_gives_the_same_pages() {
    let (server, github) = TestServer::with_github().await;
    let rounds = std::env::var("KUBEPLAN_FUZZ_ROUNDS").map_or(4, |rounds| rounds.parse().unwrap());
    let mut all = String::new();
    for seed in 0..rounds {
        let in_order = pages(&server, &github, &format!("acme/in-order-{seed}"), seed, None).await;
        let shuffling = Some(Rng::with_seed(!seed));
        let shuffled = pages(&server, &github, &format!("acme/shuffled-{seed}"), seed, shuffling).await;
        assert_eq!(in_order.len(), shuffled.len(), "seed {seed}");
        for (expected, got) in in_order.iter().zip(&shuffled) {
            let differing = expected.lines().zip(got.lines()).find(|(expected, got)| expected != got);
            assert!(expected == got, "seed {seed}: {differing:#?}");
        }
        all.extend(in_order);
    }
    for words in ["dropped this change", "failed to plan", "has no plan", "partly planned", "immutable-selector"] {
        assert!(all.contains(words), "no story led to `{words}`");
    }
}
