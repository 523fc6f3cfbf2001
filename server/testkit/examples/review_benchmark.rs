//! `kubeplan review` against `jq empty`: `review_benchmark BINARY`. It needs jq and GNU time. See docs/performance.md.

use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;
use std::{env, fs};

use kubeplan_testkit::{inflated_plan, percentile, scenario};

struct Run {
    seconds: f64,
    megabytes: f64,
}

fn run(command: &[&str], plan: &Path) -> Run {
    let began = Instant::now();
    let mut timed = Command::new("time");
    let output =
        timed.args(["-f", "%M"]).args(command).arg(plan).stdout(Stdio::null()).output().expect("GNU time runs");
    let (seconds, said) = (began.elapsed().as_secs_f64(), String::from_utf8_lossy(&output.stderr));
    let kibibytes: f64 = said.trim().parse().unwrap_or_else(|_| panic!("{said}"));
    Run { seconds, megabytes: kibibytes * 1024.0 / 1e6 }
}

fn median(runs: Vec<Run>) -> Run {
    let of = |measure: fn(&Run) -> f64| percentile(runs.iter().map(measure), 50);
    Run { seconds: of(|run| run.seconds), megabytes: of(|run| run.megabytes) }
}

fn main() {
    let binary = env::args().nth(1).expect("usage: review_benchmark BINARY");
    let review = [binary.as_str(), "review", "--format", "json"];
    let folder = tempfile::tempdir().unwrap();
    let plans =
        [("small", scenario("routine-release")), ("medium", inflated_plan(500)), ("large", inflated_plan(5000))];
    let [(small, _), (medium, medium_size), (large, large_size)] = plans.map(|(name, plan)| {
        fs::write(folder.path().join(name), &plan).unwrap();
        (folder.path().join(name), plan.len() as f64 / 1e6)
    });

    let small = median((0..51).map(|_| run(&review, &small)).collect());
    println!("A routine release: {:.1} ms", small.seconds * 1e3);
    // In turns, so that a busy moment costs all three alike.
    let (mut jq, mut of_medium, mut of_large) = (Vec::new(), Vec::new(), Vec::new());
    for _ in 0..5 {
        jq.push(run(&["jq", "empty"], &large));
        of_medium.push(run(&review, &medium));
        of_large.push(run(&review, &large));
    }
    let [jq, medium, large] = [jq, of_medium, of_large].map(median);
    println!("{large_size:.0} MB: {:.2} s, peak {:.0} MB resident", large.seconds, large.megabytes);
    println!("`jq empty` on it: {:.2} s, of which the review takes {:.2}", jq.seconds, large.seconds / jq.seconds);
    println!("{:.1} times the input: {:.1} times the time", large_size / medium_size, large.seconds / medium.seconds);
}
