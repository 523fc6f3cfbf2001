//! The load benchmark's large uploads: plans of 100 MB.

use std::cell::Cell;
use std::sync::LazyLock;
use std::time::Duration;

use futures_util::future::join_all;
use kubeplan_testkit::{Timings, inflated_plan, scenario};
use tokio::time::{Instant, sleep};

use crate::bench::{Bench, REPOSITORY, megabytes};

const AT_ONCE: usize = 20;
static PLAN: LazyLock<Vec<u8>> = LazyLock::new(|| inflated_plan(5000));
static PACKED: LazyLock<Vec<u8>> = LazyLock::new(|| zstd::encode_all(PLAN.as_slice(), 0).unwrap());

fn path(stack: usize) -> String {
    format!("plans?pull=1&commit=abc1234&stack=s{stack}")
}

pub async fn one_at_a_time(bench: &Bench) {
    let (plan, mut timings, empty) = (PLAN.as_slice(), Vec::new(), bench.database_bytes());
    for stack in 0..5 {
        let began = Instant::now();
        bench.store(&path(stack), plan).await;
        timings.push(began.elapsed());
    }
    let (size, peak) = (plan.len() as f64 / 1e6, megabytes(&bench.server, "VmHWM"));
    println!("A plan of {size:.0} MB, stored: {}; peak {peak:.0} MB resident", Timings(timings));
    println!("In the database, each takes {:.1} MB", (bench.database_bytes() - empty) as f64 / 5e6);
}

/// `kubeplan upload` compresses, and `curl` does not.
pub async fn twenty_at_once(bench: &Bench, is_compressed: bool) {
    let (plan, encoding) = if is_compressed { (PACKED.as_slice(), "zstd") } else { (PLAN.as_slice(), "identity") };
    bench.store("plans?pull=2&commit=def5678", scenario("routine-release")).await;
    let (stored, deferred) = (Cell::new(0), Cell::new(0));
    let upload = async |stack| loop {
        let response = bench.upload(&path(stack), plan).header("content-encoding", encoding).send().await.unwrap();
        match response.status().as_u16() {
            201 => return stored.set(stored.get() + 1),
            503 => deferred.set(deferred.get() + 1),
            _ => panic!("{:?}", response.text().await),
        }
        sleep(Duration::from_secs(response.headers()["retry-after"].to_str().unwrap().parse().unwrap())).await;
    };
    let read_pages = async {
        let mut timings = Vec::new();
        while stored.get() < AT_ONCE {
            let began = Instant::now();
            bench.server.get(&format!("/repos/{REPOSITORY}/pulls/2")).await.expect(200);
            timings.push(began.elapsed());
            sleep(Duration::from_millis(100)).await;
        }
        Timings(timings)
    };
    let began = Instant::now();
    let (_, pages) = tokio::join!(join_all((0..AT_ONCE).map(upload)), read_pages);
    let (took, deferred, peak) = (began.elapsed().as_secs_f64(), deferred.get(), megabytes(&bench.server, "VmHWM"));
    println!(
        "{AT_ONCE} at once, as {encoding}: all stored in {took:.1} s, {deferred} told to retry; peak {peak:.0} MB resident"
    );
    println!("A pull request's page meanwhile: {pages}");
    sleep(Duration::from_secs(15)).await;
    println!("Resident 15 s later: {:.0} MB", megabytes(&bench.server, "VmRSS"));
}
