//! Runs the fake GitHub by itself, to try a real `kubeplan serve` against it.
//!
//!     cargo run --example fake_github -- http://127.0.0.1:8080 > github.env

use kubeplan_testkit::FakeGitHub;
use kubeplan_testkit::github::serve_controls;

const REPOSITORY: &str = "acme/infra";

fn main() {
    let server = std::env::args().nth(1).unwrap_or_else(|| "http://127.0.0.1:8080".into());
    let github = FakeGitHub::start();
    let repository = github.add_repository(REPOSITORY);
    repository.grant("alice", "admin");

    println!("export KUBEPLAN_GITHUB_WEB_URL={}", github.url());
    for flag in github.app_flags() {
        let (name, value) = flag.trim_start_matches('-').split_once('=').unwrap();
        println!("export KUBEPLAN_{}='{value}'", name.to_uppercase().replace('-', "_"));
    }
    let pulls: Vec<_> = (0..3).map(|_| repository.open_pull("alice", &["main.tf"])).collect();
    for pull in &pulls {
        println!("HEAD_{0}={1} # {2}/{REPOSITORY}/pull/{0}", pull.number, pull.head(), github.url());
    }
    github.point_app_at(&server);
    println!("CONTROLS={}", serve_controls(repository, pulls, server));
    loop {
        std::thread::park();
    }
}
