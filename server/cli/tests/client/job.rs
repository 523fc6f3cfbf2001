//! A CI job: a folder, an environment of its own, and the `kubeplan` command.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use kubeplan_testkit::github::Pull;
use kubeplan_testkit::{ADMIN_TOKEN, Client, FakeGitHub, scenario};
use serde_json::{Value, json};
use tempfile::TempDir;

pub const KUBEPLAN: &str = env!("CARGO_BIN_EXE_kubeplan");
pub const ROUTINE: &str = "routine-release";
pub const DANGEROUS: &str = "selector-three-ways";
/// Says what the plans are for, where no CI system does.
pub const UPLOAD: &str = "kubeplan upload --repo acme/infra --pull 1 --commit abc1234";

pub struct Job {
    folder: TempDir,
    variables: BTreeMap<String, String>,
}

#[derive(Debug)]
pub struct Output {
    pub status: i32,
    pub output: String,
    pub errors: String,
}

impl Job {
    /// It has the admin token, and a routine release in `plan.json`.
    pub fn new(server: &str) -> Self {
        let mut job = Job { folder: TempDir::new().unwrap(), variables: BTreeMap::new() };
        let home = job.folder.path().display().to_string();
        let binaries = Path::new(KUBEPLAN).parent().unwrap().display();
        let path = format!("{home}/.bin:{binaries}:{}", std::env::var("PATH").unwrap());
        job.set(&[("HOME", &home), ("PATH", &path), ("KUBEPLAN_SERVER", server), ("KUBEPLAN_TOKEN", ADMIN_TOKEN)]);
        job.write("plan.json", scenario(ROUTINE));
        job
    }

    pub fn set(&mut self, variables: &[(&str, &str)]) {
        self.variables.extend(variables.iter().map(|(name, value)| (name.to_string(), value.to_string())));
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// Puts a shell script on the job's PATH.
    pub fn install(&self, program: &str, script: &str) {
        // Written by a child: a file that another test's fork holds open for writing cannot be run.
        self.write(".bin/script", format!("#!/bin/sh\n{script}\n"));
        fs::set_permissions(self.path(".bin/script"), fs::Permissions::from_mode(0o755)).unwrap();
        self.run(&format!("cp .bin/script .bin/{program}")).expect(0);
    }

    /// Blocks. The servers and fakes have threads of their own.
    pub fn run(&self, script: &str) -> Output {
        let mut shell = Command::new("sh");
        let ran = shell.args(["-ec", script]).current_dir(&self.folder).env_clear().envs(&self.variables);
        let ran = ran.output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Output { status: ran.status.code().unwrap(), output: text(ran.stdout), errors: text(ran.stderr) }
    }

    /// As a job of GitHub Actions with no kubeplan server, which has only its own token.
    pub fn on_github(github: &FakeGitHub, pull: &Pull) -> Self {
        let mut job = Job::new("");
        job.set(&[
            ("KUBEPLAN_TOKEN", ""),
            ("KUBEPLAN_SETTLE", "0"),
            ("GITHUB_ACTIONS", "true"),
            ("GITHUB_API_URL", &format!("{}/api/v3", github.url())),
            ("GITHUB_TOKEN", &pull.repository.job_token(true)),
            ("GITHUB_REPOSITORY", &pull.repository.name()),
            ("GITHUB_RUN_ID", "77"),
            ("GITHUB_EVENT_PATH", &job.path("event.json").display().to_string()),
            ("GITHUB_STEP_SUMMARY", &job.path("summary").display().to_string()),
            ("GITHUB_OUTPUT", &job.path("outputs").display().to_string()),
        ]);
        job.write("danger.json", scenario(DANGEROUS));
        job.start_for(pull);
        job
    }

    /// From now on the job is one for the pull request's present head.
    pub fn start_for(&self, pull: &Pull) {
        let of_pull =
            json!({"number": pull.number, "head": {"sha": pull.head()}, "updated_at": "2020-01-01T00:00:00Z"});
        self.write("event.json", json!({"pull_request": of_pull}).to_string());
    }

    /// From now on the job is one for a push of this commit to `main`.
    pub fn start_for_push(&mut self, commit: &str) {
        self.write("event.json", "{}");
        self.set(&[("GITHUB_REF", "refs/heads/main"), ("GITHUB_SHA", commit)]);
    }

    pub fn upload(&self, arguments: &str) -> Output {
        self.run(&format!("{UPLOAD} {arguments}"))
    }
}

impl Output {
    #[track_caller]
    pub fn expect(self, status: i32) -> Self {
        assert_eq!(self.status, status, "{self:#?}");
        self
    }

    #[track_caller]
    pub fn expect_failure(self, cause: &str) -> Self {
        assert!(self.errors.contains(cause), "no `{cause}` in {self:#?}");
        self.expect(2)
    }

    /// The plan whose link was printed last.
    pub async fn stored(self, server: &Client) -> Value {
        let output = self.expect(0).output;
        server.get(&format!("/api/v1/plans/{}", output.trim().rsplit('/').next().unwrap())).await.expect(200).json()
    }
}

/// The pull request of [`UPLOAD`].
pub async fn pull(server: &Client) -> Value {
    server.get("/api/v1/repos/acme/infra/pulls/1").await.expect(200).json()
}

pub fn stacks(pull: &Value) -> Vec<&str> {
    pull["plans"].as_array().unwrap().iter().map(|plan| plan["stack"].as_str().unwrap()).collect()
}

#[track_caller]
pub fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no `{part}` in:\n{text}");
    }
}

/// The commands that a comment offers, each with a real reason.
pub fn offered_acknowledgements(comment: &str) -> String {
    let offers = comment.split("`/kubeplan ack ").skip(1).map(|rest| rest.split_once(" reason`").unwrap().0);
    let commands: Vec<String> = offers.map(|target| format!("/kubeplan ack {target} planned outage")).collect();
    assert!(!commands.is_empty(), "{comment}");
    commands.join("\n")
}

/// Replaces a Secret, and gives it this password.
pub fn secret_plan(password: &str) -> String {
    let side = |password: &str, kind: &str| json!({"metadata": [{"name": "db", "namespace": "shop"}], "type": kind, "data": {"password": password}});
    let change = json!({
        "actions": ["delete", "create"], "replace_paths": [["type"]],
        "before": side("Old-Pass-1", "Opaque"), "after": side(password, "example.com/login"),
        "before_sensitive": {"data": true}, "after_sensitive": {"data": true},
    });
    let resource = json!({"address": "kubernetes_secret_v1.db", "mode": "managed", "type": "kubernetes_secret_v1", "change": change});
    json!({"format_version": "1.2", "resource_changes": [resource]}).to_string()
}

/// The log of an apply of `plan` in which the first resource fails with this error, or else all succeed.
pub fn apply_log(plan: &[u8], error: Option<&str>) -> String {
    let plan: Value = serde_json::from_slice(plan).unwrap();
    let changed = plan["resource_changes"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|resource| resource["change"]["actions"][0] != "no-op");
    let mut events = vec![json!({"type": "version", "@message": "Terraform 1.15.5"})];
    for resource in changed.take(if error.is_some() { 1 } else { usize::MAX }) {
        let hook =
            |kind, action| json!({"type": kind, "hook": {"resource": {"addr": resource["address"]}, "action": action}});
        for action in resource["change"]["actions"].as_array().unwrap() {
            events.extend([
                hook("apply_start", action),
                hook(if error.is_some() { "apply_errored" } else { "apply_complete" }, action),
            ]);
        }
        let diagnostic = |error| json!({"type": "diagnostic", "diagnostic": {"severity": "error", "summary": error, "address": resource["address"]}});
        events.extend(error.map(diagnostic));
    }
    events.extend(
        error.is_none().then(
            || json!({"type": "change_summary", "@message": "Apply complete!", "changes": {"operation": "apply"}}),
        ),
    );
    events.iter().map(|event| format!("{event}\n")).collect()
}
