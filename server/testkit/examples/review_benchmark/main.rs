//! `kubeplan review` against `jq empty`: `review_benchmark BINARY`. It needs jq and GNU time. See docs/performance.md.

mod shapes;

use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;
use std::{env, fs};

use kubeplan_testkit::{inflated_plan, percentile, scenario};

const POLICIES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../deploy/policies");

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
    assert!(output.status.success(), "{said}");
    let kibibytes: f64 = said.lines().last().and_then(|line| line.parse().ok()).unwrap_or_else(|| panic!("{said}"));
    Run { seconds, megabytes: kibibytes * 1024.0 / 1e6 }
}

fn median(runs: Vec<Run>) -> Run {
    let of = |measure: fn(&Run) -> f64| percentile(runs.iter().map(measure), 50);
    Run { seconds: of(|run| run.seconds), megabytes: of(|run| run.megabytes) }
}

/// Ten copies of each of the five example policies.
fn fifty_policies() -> String {
    let files = fs::read_dir(POLICIES).unwrap().map(|entry| entry.unwrap().path());
    let mut documents = Vec::new();
    for file in files.filter(|file| !file.to_string_lossy().ends_with(".test.yaml")) {
        let (name, text) = (file.file_stem().unwrap().to_str().unwrap(), fs::read_to_string(&file).unwrap());
        documents.extend((0..10).map(|copy| text.replace(name, &format!("{name}-{copy}"))));
    }
    assert_eq!(documents.len(), 50);
    documents.join("\n---\n")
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
    let policies = folder.path().join("policies.yaml");
    fs::write(&policies, fifty_policies()).unwrap();
    let review_with_policies = [&review[..], &["--policy", policies.to_str().unwrap()]].concat();
    // In turns, so that a busy moment costs all alike.
    let [mut jq, mut of_medium, mut of_large, mut with_policies] = [const { Vec::new() }; 4];
    for _ in 0..5 {
        jq.push(run(&["jq", "empty"], &large));
        of_medium.push(run(&review, &medium));
        of_large.push(run(&review, &large));
        with_policies.push(run(&review_with_policies, &large));
    }
    let [jq, medium, large, with_policies] = [jq, of_medium, of_large, with_policies].map(median);
    println!("{large_size:.0} MB: {:.2} s, peak {:.0} MB resident", large.seconds, large.megabytes);
    println!("`jq empty` on it: {:.2} s, of which the review takes {:.2}", jq.seconds, large.seconds / jq.seconds);
    println!("{:.1} times the input: {:.1} times the time", large_size / medium_size, large.seconds / medium.seconds);
    println!("With 50 policies: {:.2} s, or {:.2} times", with_policies.seconds, with_policies.seconds / large.seconds);

    for (name, shape) in shapes::ALL {
        println!("{name}:");
        for scale in [1, 10] {
            let (plan, file) = (shapes::plan(shape(scale)), folder.path().join("shape"));
            fs::write(&file, &plan).unwrap();
            let Run { seconds, megabytes } = median((0..3).map(|_| run(&review, &file)).collect());
            println!("  {:.2} MB: {seconds:.2} s, peak {megabytes:.0} MB resident", plan.len() as f64 / 1e6);
        }
    }
}
