//! A CI job: a checkout, a chart repository, and the steps of `kubeplan review --render`.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use kubeplan_charts::Options;
use kubeplan_engine::Config;
use tempfile::TempDir;

use super::{Chart, Plan, Review, Server, helms};

pub struct Job {
    pub server: Server,
    pub options: Options,
    config: Config,
    folder: TempDir,
}

impl Job {
    /// The job's repository has these charts.
    pub fn with(charts: &[Chart]) -> Self {
        let (server, folder) = (Server::start(), tempfile::tempdir().unwrap());
        server.publish(charts);
        let checkout = folder.path().join("checkout");
        fs::create_dir(&checkout).unwrap();
        let options = Options {
            helm: helms().remove(0),
            folders: vec![checkout],
            allowed_post_renderers: Vec::new(),
            base_revision: None,
            time_limit: Duration::from_secs(300),
            cache: Some(folder.path().join("cache")),
        };
        Job { server, options, config: Config::default(), folder }
    }

    pub fn of(chart: Chart) -> Self {
        Job::with(&[chart])
    }

    /// The repository has the first chart as 1.0.0, and the second as 2.0.0.
    pub fn of_versions(old: Chart, new: Chart) -> Self {
        Job::with(&[old, new.version("2.0.0")])
    }

    /// `text` is the team's `kubeplan.yml`.
    pub fn configured(self, text: &str) -> Self {
        Job { config: Config::parse(text).unwrap(), ..self }
    }

    /// A path in the checkout.
    pub fn path(&self, relative: &str) -> PathBuf {
        self.options.folders[0].join(relative)
    }

    pub fn write(&self, relative: &str, content: impl AsRef<[u8]>) {
        let path = self.path(relative);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    pub fn write_script(&self, relative: &str, commands: &str) {
        // A file that this process holds open for writing cannot be run while another test forks.
        self.write("../script", format!("#!/bin/sh\n{commands}\n"));
        assert!(Command::new("cp").arg(self.path("../script")).arg(self.path(relative)).status().unwrap().success());
        fs::set_permissions(self.path(relative), fs::Permissions::from_mode(0o755)).unwrap();
    }

    /// Runs git in the checkout, with these words as its arguments.
    pub fn git(&self, words: &str) {
        self.git_at(1_000_000_000, words);
    }

    /// `time` is in seconds since 1970.
    pub fn commit_at(&self, time: i64) {
        if !self.path(".git").exists() {
            self.git("init --initial-branch main");
        }
        self.git("add --all");
        self.git_at(time, "commit --allow-empty --message Edit");
    }

    pub fn commit(&self) {
        self.commit_at(1_000_000_000);
    }

    fn git_at(&self, time: i64, words: &str) {
        let mut git = Command::new("git");
        git.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).env("HOME", self.folder.path());
        git.env("GIT_COMMITTER_DATE", format!("@{time} +0000")).current_dir(self.path(""));
        git.args(["-c", "user.name=Test", "-c", "user.email=test@example.com"]).args(words.split(' '));
        let output = git.output().unwrap();
        assert!(output.status.success(), "git {words}: {}", String::from_utf8_lossy(&output.stderr));
    }

    pub fn review(&self, plan: Plan) -> Review {
        self.review_json(&plan.to_json(&self.server.url))
    }

    /// For what Helm 3 and Helm 4 do differently. The review must be the same with either.
    pub fn review_with_each_helm(mut self, plan: Plan) -> Review {
        let plan = plan.to_json(&self.server.url);
        let first = self.review_json(&plan);
        for helm in helms().into_iter().skip(1) {
            self.options.helm = helm;
            let other = self.review_json(&plan);
            assert!(first.report == other.report, "{first}\nbut with {}:\n{other}", self.options.helm.display());
        }
        first
    }

    fn review_json(&self, plan: &[u8]) -> Review {
        let mut evidence = Default::default();
        kubeplan_charts::render(plan, &self.config, &self.options, &mut evidence, &|_, _| {}).unwrap();
        Review { report: kubeplan_engine::review_with(plan, &evidence, &self.config).unwrap() }
    }

    /// Makes the job run `helm` through a script. The result tells how often it has.
    pub fn count_helm_runs(&mut self) -> impl Fn() -> usize + use<> {
        let log = self.path("../runs");
        self.write_script("../helm", &format!("echo >>'{}'\nexec '{}' \"$@\"", log.display(), helms()[0].display()));
        self.options.helm = self.path("../helm");
        move || fs::read_to_string(&log).unwrap_or_default().lines().count()
    }
}
