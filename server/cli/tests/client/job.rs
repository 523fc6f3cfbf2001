//! A CI job: a folder, an environment of its own, and the `kubeplan` command.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use kubeplan_testkit::{ADMIN_TOKEN, Client, scenario};
use serde_json::Value;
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
