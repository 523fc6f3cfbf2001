//! The load benchmark's small uploads: plans of routine releases, no two alike.

use std::cell::Cell;
use std::time::Duration;

use futures_util::stream::{self, StreamExt};
use kubeplan_testkit::{Timings, scenario};
use tokio::time::{Instant, sleep, sleep_until};

use crate::bench::Bench;

const PULLS: usize = 20;
const STACKS: usize = 10;
const RATE: u32 = 300;
const CONNECTIONS: usize = 16;
const RUN: Duration = Duration::from_secs(10);
/// For the server to catch up with a push, as it does while CI plans.
const PAUSE: Duration = Duration::from_secs(2);
const RELEASED: &str = "4.19.0";

struct Releases {
    plan: String,
    made: Cell<usize>,
}

impl Releases {
    fn new() -> Self {
        let plan = String::from_utf8(scenario("routine-release")).unwrap();
        assert!(plan.contains(RELEASED));
        Releases { plan, made: Cell::new(0) }
    }

    /// Its number, its version and its plan.
    fn next(&self) -> (usize, String, String) {
        let number = self.made.replace(self.made.get() + 1);
        let version = format!("5.{number}.0");
        let plan = self.plan.replace(RELEASED, &version);
        (number, version, plan)
    }
}

pub async fn uploads(bench: &Bench) {
    let open = |number| match &bench.repository {
        Some(repository) => {
            let pull = repository.open_pull("alice", &["main.tf"]);
            format!("pull={}&commit={}", pull.number, pull.head())
        }
        None => format!("pull={number}&commit={number:040}"),
    };
    let (pulls, releases): (Vec<String>, _) = ((1..=PULLS).map(open).collect(), Releases::new());
    let upload = async |due: Instant| {
        let (number, _, plan) = releases.next();
        bench.store(&format!("{}&stack=s{}", pulls[number % PULLS], number / PULLS % STACKS), plan).await;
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
    let began = Instant::now();
    let due = (0..RATE * RUN.as_secs() as u32).map(|number| began + Duration::from_secs(number.into()) / RATE);
    let on_time = stream::iter(due).then(async |due| {
        sleep_until(due).await;
        due
    });
    let paced = Timings(on_time.map(&upload).buffer_unordered(100).collect().await);
    let app = if bench.repository.is_some() { "with" } else { "without" };
    println!("{RATE} uploads a second, {app} the App: {paced}");

    let (rate, timings) = flat_out(RUN).await;
    println!("Flat out on {CONNECTIONS} connections, {app} the App: {rate:.0} a second, {timings}");
    println!("Resident after that: {:.0} MB", bench.megabytes("VmRSS"));
}

/// A pull request's first plan, then the plan of its next push.
pub async fn upload_to_comment(bench: &Bench) {
    let (repository, releases) = (bench.repository.as_ref().unwrap(), Releases::new());
    let pulls: Vec<_> = (0..PULLS).map(|_| repository.open_pull("alice", &["main.tf"])).collect();
    let calls = || bench.github.as_ref().unwrap().calls().iter().filter(|call| call.status != 304).count();
    for what in ["a new comment", "an edited comment"] {
        sleep(PAUSE).await;
        let calls_before = calls();
        pulls.iter().for_each(|pull| drop(pull.push()));
        sleep(PAUSE).await;
        let mut timings = Vec::new();
        for pull in &pulls {
            let ((_, version, plan), began) = (releases.next(), Instant::now());
            bench.store(&format!("pull={}&commit={}", pull.number, pull.head()), plan).await;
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
