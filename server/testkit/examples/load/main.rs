//! The server under load: `load BINARY [PART...]`. It reads /proc, so it needs Linux. See docs/performance.md.

mod bench;
mod large;
mod releases;
mod routine;
mod scale;
mod soak;

use std::time::Duration;

use bench::{Bench, megabytes};
use kubeplan_testkit::FakeGitHub;
use releases::Releases;

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let mut arguments = std::env::args().skip(1);
    let binary =
        arguments.next().expect("usage: load BINARY [idle|uploads|github|plans|comment|large|burst|scale|soak]...");
    let parts: Vec<String> = arguments.collect();
    let is_wanted = |part: &str| parts.is_empty() || parts.iter().any(|wanted| wanted == part);
    let with_app = || Bench::start(&binary, Some(FakeGitHub::start()));
    let without_app = || Bench::start(&binary, None);

    if is_wanted("idle") {
        let bench = with_app().await;
        tokio::time::sleep(Duration::from_secs(5)).await;
        println!("Idle: {:.0} MB resident", megabytes(&bench.server, "VmRSS"));
    }
    if is_wanted("uploads") {
        routine::uploads(&without_app().await, Releases::as_reports(&binary)).await;
    }
    if is_wanted("github") {
        routine::uploads(&with_app().await, Releases::as_reports(&binary)).await;
    }
    if is_wanted("plans") {
        routine::uploads(&with_app().await, Releases::as_plans()).await;
    }
    if is_wanted("comment") {
        routine::upload_to_comment(&with_app().await).await;
    }
    if is_wanted("large") {
        large::one_at_a_time(&without_app().await).await;
    }
    if is_wanted("burst") {
        for is_compressed in [false, true] {
            large::twenty_at_once(&without_app().await, is_compressed).await;
        }
    }
    if is_wanted("scale") {
        scale::ten_thousand_repositories(&without_app().await).await;
    }
    // It takes longer than all the others together, so it runs only by name.
    if parts.iter().any(|part| part == "soak") {
        soak::run(&with_app().await, &binary).await;
    }
}
