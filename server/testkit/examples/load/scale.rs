//! The load benchmark with many repositories, each with an open pull request.

use std::time::{Duration, Instant};

use futures_util::stream::{self, StreamExt};
use kubeplan_testkit::{Timings, scenario};

use crate::bench::Bench;

const REPOSITORIES: u64 = 10_000;

pub async fn ten_thousand_repositories(bench: &Bench) {
    let (plan, empty, began) = (scenario("routine-release"), bench.database_bytes(), Instant::now());
    let upload = async |number| {
        bench.server.upload(&format!("acme/r{number}"), "pull=1&commit=abc1234", plan.clone()).await.expect(201);
    };
    stream::iter(0..REPOSITORIES).for_each_concurrent(8, upload).await;
    let rate = REPOSITORIES as f64 / began.elapsed().as_secs_f64();
    let each = (bench.database_bytes() - empty) as f64 / 1000.0 / REPOSITORIES as f64;
    println!("{REPOSITORIES} repositories: filled at {rate:.0} uploads a second; {each:.1} kB for each with its plan");

    let began = Instant::now();
    let is_ranked = async || !bench.server.get("/").await.expect(200).text.contains(r#"id="unranked""#);
    let mut is_complete = is_ranked().await;
    println!("The first visit to the inbox, at once: {:.0} ms", began.elapsed().as_secs_f64() * 1000.0);
    while !is_complete {
        tokio::time::sleep(Duration::from_secs(1)).await;
        is_complete = is_ranked().await;
    }
    println!("Every pull request is ranked {:.1} s after the last upload", began.elapsed().as_secs_f64());
    for path in ["/repos/acme/r5000/pulls/1", "/api/v1/repos", "/"] {
        let mut timings = Vec::new();
        for _ in 0..10 {
            let began = Instant::now();
            bench.server.get(path).await.expect(200);
            timings.push(began.elapsed());
        }
        println!("The admin's {path} among them: {}", Timings(timings));
    }
}
