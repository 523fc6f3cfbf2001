//! How the action gets its binary.

use ring::digest::{SHA256, digest};

use crate::job::Job;
use crate::stub_server::{Step, StubServer};

const INSTALL: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../deploy/action/install");
const BINARY: &str = "#!/bin/sh\necho released\n";

fn install(steps: Vec<Step>) -> (Job, i32, Vec<String>) {
    let github = StubServer::start(steps);
    let mut job = Job::new("");
    job.set(&[
        ("PATH", "/usr/bin:/bin"),
        ("RUNNER_OS", "Linux"),
        ("RUNNER_ARCH", "X64"),
        ("ACTION_REPOSITORY", "acme/kubeplan"),
    ]);
    job.set(&[
        ("GITHUB_SERVER_URL", &github.url),
        ("GITHUB_PATH", "path"),
        ("GITHUB_OUTPUT", "outputs"),
        ("RUNNER_TEMP", "temp"),
    ]);
    let status = job.run(&format!("'{INSTALL}' find")).status;
    (job, status, github.requests())
}

fn release(binary: &str) -> Vec<Step> {
    let sums = format!(
        "0000  kubeplan-other\n{}  kubeplan-x86_64-unknown-linux-musl\n",
        hex::encode(digest(&SHA256, BINARY.as_bytes()))
    );
    vec![Step::Answer("200 OK", sums), Step::Answer("200 OK", binary.into())]
}

#[test]
fn the_binary_of_the_actions_own_release_is_downloaded_and_checked() {
    let (job, status, requests) = install(release(BINARY));
    assert_eq!((status, job.run("\"$(cat path)/kubeplan\"").output.as_str()), (0, "released\n"));
    let asset = concat!(
        "/acme/kubeplan/releases/download/v",
        env!("CARGO_PKG_VERSION"),
        "/kubeplan-x86_64-unknown-linux-musl "
    );
    assert!(requests[1].contains(asset), "{requests:?}");

    let (job, status, _) = install(release("#!/bin/sh\necho altered\n"));
    assert!(status == 2 && !job.path("path").exists() && !job.path("temp/kubeplan/bin/kubeplan").exists());
}

#[test]
fn without_a_release_the_action_builds_from_its_source() {
    let (job, status, _) = install(vec![Step::Answer("404 Not Found", String::new())]);
    assert!(status == 0 && job.read("outputs").starts_with("source="));
}
