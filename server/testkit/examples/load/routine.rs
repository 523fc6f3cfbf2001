//! The load benchmark's small uploads.

use std::time::Duration;

use futures_util::stream::{self, Stream, StreamExt};
use kubeplan_testkit::Timings;
use tokio::time::{Instant, sleep, sleep_until};

use crate::bench::{Bench, megabytes};
use crate::releases::{Release, Releases};

const PULLS: usize = 20;
const STACKS: usize = 10;
const RATE: u32 = 500;
const CONNECTIONS: usize = 16;
const RUN: Duration = Duration::from_secs(10);
/// For the server to catch up with a push, as it does while CI plans.
const PAUSE: Duration = Duration::from_secs(2);

/// The times at which uploads are due at a fixed rate. Each is yielded when it has come.
pub fn at_rate(rate: u32, time: Duration) -> impl Stream<Item = Instant> {
    let began = Instant::now();
    let due = (0..rate * time.as_secs() as u32).map(move |number| began + Duration::from_secs(number.into()) / rate);
    stream::iter(due).then(async |due| {
        sleep_until(due).await;
        due
    })
}

pub async fn uploads(bench: &Bench, releases: Releases) {
    let open = |number| match &bench.repository {
        Some(repository) => {
            let pull = repository.open_pull("alice", &["main.tf"]);
            format!("pull={}&commit={}", pull.number, pull.head())
        }
        None => format!("pull={number}&commit={number:040}"),
    };
    let pulls: Vec<String> = (1..=PULLS).map(open).collect();
    let upload = async |due: Instant| {
        let Release { number, body, .. } = releases.next();
        bench
            .store(&format!("{}?{}&stack=s{}", releases.route, pulls[number % PULLS], number / PULLS % STACKS), body)
            .await;
        due.elapsed()
    };
    let flat_out = async |time: Duration| {
        let began = Instant::now();
        let starts = stream::repeat_with(Instant::now).take_until(sleep(time));
        let timings: Vec<Duration> = starts.map(&upload).buffer_unordered(CONNECTIONS).collect().await;
        (timings.len() as f64 / began.elapsed().as_secs_f64(), Timings(timings))
    };
    flat_out(RUN / 5).await;

    // Timed from when each is due, so that a slow answer cannot hide those that it delays.
    let paced = Timings(at_rate(RATE, RUN).map(&upload).buffer_unordered(100).collect().await);
    let app = if bench.repository.is_some() { "with" } else { "without" };
    println!("{RATE} {} a second, {app} the App: {paced}", releases.route);

    let (rate, timings) = flat_out(RUN).await;
    println!("Flat out on {CONNECTIONS} connections, {app} the App: {rate:.0} a second, {timings}");
    println!("Resident after that: {:.0} MB", megabytes(&bench.server, "VmRSS"));
}

/// A pull request's first plan, then the plan of its next push.
pub async fn upload_to_comment(bench: &Bench) {
    let (repository, releases) = (bench.repository.as_ref().unwrap(), Releases::as_plans());
    let pulls: Vec<_> = (0..PULLS).map(|_| repository.open_pull("alice", &["main.tf"])).collect();
    let calls = || bench.github.as_ref().unwrap().calls().iter().filter(|call| call.status != 304).count();
    for what in ["a new comment", "an edited comment"] {
        sleep(PAUSE).await;
        let calls_before = calls();
        pulls.iter().for_each(|pull| drop(pull.push()));
        sleep(PAUSE).await;
        let mut timings = Vec::new();
        for pull in &pulls {
            let (Release { version, body, .. }, began) = (releases.next(), Instant::now());
            bench.store(&format!("plans?pull={}&commit={}", pull.number, pull.head()), body).await;
            while !pull.bot_comments().iter().any(|comment| comment.body.contains(&version)) {
                assert!(began.elapsed() < RUN, "no comment came");
                sleep(Duration::from_millis(1)).await;
            }
            timings.push(began.elapsed());
        }
        sleep(PAUSE).await;
        let each = (calls() - calls_before) as f64 / PULLS as f64;
        println!(
            "Upload to {what}: {}; {each:.1} calls that count against the quota for the push and its plan",
            Timings(timings)
        );
    }
}
