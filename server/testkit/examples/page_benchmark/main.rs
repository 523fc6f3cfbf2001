//! How fast the dashboard's pages are, with 100,000 plans stored. Takes the path of a release binary, and fails
//! where a target is missed. `make bench-pages` runs it.

mod history;
mod large_plan;

use std::process::ExitCode;

use kubeplan_testkit::{Database, ServerProcess, TestServer, percentile};

#[tokio::main]
async fn main() -> ExitCode {
    let binary = std::env::args().nth(1).expect("usage: page_benchmark BINARY");
    let database = Database::new().await;
    let mut flags = TestServer::builder().database(&database).all_flags();
    flags.push("--log=warn".into());
    let server = ServerProcess::start(binary, &flags);

    history::fill(&server, &database).await;
    let met = [history::measure(&server, &database).await, large_plan::measure(&server).await];
    if met.contains(&false) {
        eprintln!("A target was missed.");
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}

/// The median, the 95th percentile and the highest.
fn spread(values: &[f64]) -> [f64; 3] {
    [50, 95, 100].map(|percent| percentile(values.iter().copied(), percent))
}
