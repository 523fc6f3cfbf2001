//! Two replicas under steady load, while GitHub fails and the database restarts.

use std::cell::RefCell;
use std::collections::HashSet;
use std::time::Duration;

use futures_util::StreamExt;
use kubeplan_testkit::github::Pull;
use kubeplan_testkit::{FakeGitHub, ServerProcess, signal};
use sqlx::{Connection, PgConnection};
use tokio::time::{Instant, sleep, sleep_until};

use crate::bench::{Bench, megabytes};
use crate::releases::{Release, Releases};
use crate::routine::at_rate;

const MINUTES: u32 = 10;
const MINUTE: Duration = Duration::from_secs(60);
const RATE: u32 = 100;
const STACKS: usize = 10;
const TIME_TO_CATCH_UP: Duration = Duration::from_secs(600);

struct Accepted {
    plan_id: String,
    pull: Pull,
    stack: String,
}

pub async fn run(bench: &Bench, binary: &str) {
    let (github, replica) = (bench.github.as_ref().unwrap(), bench.replica(binary));
    let (servers, releases) = ([&bench.server, &replica], Releases::as_reports(binary));
    let answers = tokio::select! {
        (answers, ()) = async { tokio::join!(upload(bench, servers, &releases), disturb(bench, servers)) } => answers,
        () = keep_quota(github) => unreachable!(),
    };
    let sent = answers.len();
    let accepted: Vec<Accepted> = answers.into_iter().flatten().collect();

    let mut database = PgConnection::connect(&bench.database_url()).await.unwrap();
    let whole =
        sqlx::query_scalar("select id::text from plans where exists (select from changes where plan_id = plans.id)");
    let stored: HashSet<String> = whole.fetch_all(&mut database).await.unwrap().into_iter().collect();
    let lost = accepted.iter().filter(|upload| !stored.contains(&upload.plan_id)).count();
    println!("{} of {sent} uploads were accepted, and {lost} of those are lost", accepted.len());

    let (began, mut waiting) = (Instant::now(), accepted);
    while !waiting.is_empty() && began.elapsed() < TIME_TO_CATCH_UP {
        sleep(Duration::from_secs(5)).await;
        github.set_quota(5000, MINUTE);
        waiting.retain(|upload| !is_in_the_only_comment(upload));
    }
    println!("{} s later, {} are not in their pull request's comment", began.elapsed().as_secs(), waiting.len());
    assert_eq!((lost, waiting.len()), (0, 0));
}

/// Each pull request gets its stacks, and then the next one opens. An upload that is refused is not sent again.
async fn upload(bench: &Bench, servers: [&ServerProcess; 2], releases: &Releases) -> Vec<Option<Accepted>> {
    let newest: RefCell<Option<Pull>> = RefCell::default();
    let send = async |_| {
        let Release { number, body, .. } = releases.next();
        if number % STACKS == 0 {
            newest.replace(bench.repository.as_ref().map(|repository| repository.open_pull("alice", &["main.tf"])));
        }
        let (pull, stack) = (newest.borrow().clone()?, format!("s{}", number % STACKS));
        let path = format!("{}?pull={}&commit={}&stack={stack}", releases.route, pull.number, pull.head());
        let response = bench.upload_to(servers[number % 2], &path, body).send().await;
        let response = response.inspect_err(|error| println!("An upload got no answer: {error:?}")).ok()?;
        let answer: serde_json::Value = response.error_for_status().ok()?.json().await.unwrap();
        Some(Accepted { plan_id: answer["id"].as_str().unwrap().to_owned(), pull, stack })
    };
    at_rate(RATE, MINUTE * MINUTES).map(send).buffer_unordered(100).collect().await
}

/// A tenth of GitHub's answers are errors. Each minute, GitHub is down for 15 seconds, and the database restarts.
async fn disturb(bench: &Bench, servers: [&ServerProcess; 2]) {
    let (github, began) = (bench.github.as_ref().unwrap(), Instant::now());
    for minute in 0..MINUTES {
        let second = |second| sleep_until(began + MINUTE * minute + Duration::from_secs(second));
        second(5).await;
        github.fail_randomly(0.1, minute.into());
        github.set_down(true);
        second(20).await;
        github.set_down(false);
        second(35).await;
        // After SIGQUIT, PostgreSQL recovers as it does after a crash.
        signal(if minute % 2 == 0 { "INT" } else { "QUIT" }, bench.database_process());
        second(60).await;
        let [first, other] = servers.map(|server| megabytes(server, "VmRSS"));
        println!("After minute {}: {first:.0} MB and {other:.0} MB resident", minute + 1);
    }
    github.fail_randomly(0.0, 0);
}

/// At this rate an hour's quota lasts a minute, and then no job would run.
async fn keep_quota(github: &FakeGitHub) {
    loop {
        github.set_quota(5000, MINUTE);
        sleep(Duration::from_secs(1)).await;
    }
}

fn is_in_the_only_comment(upload: &Accepted) -> bool {
    matches!(&upload.pull.bot_comments()[..], [comment] if comment.body.contains(&format!("`{}`", upload.stack)))
}
