//! Lets a test act on a fake repository as a person would: grant access, push, rename it or open a pull request.

use chrono::Utc;
use serde_json::{Value, json};

use super::state::{CheckRun, StoredPull, StoredRepository};
use super::{FakeGitHub, Pull, keys, payloads};

pub(super) const CONFIG_PATH: &str = ".github/kubeplan.yml";
const OWNER: &str = "the-owner";

/// Its default branch is `main`.
#[derive(Clone)]
pub struct Repository {
    pub id: i64,
    pub(super) github: FakeGitHub,
}

impl Repository {
    pub(super) fn with<T>(&self, act: impl FnOnce(&mut StoredRepository) -> T) -> T {
        act(self.github.state.lock().repository(self.id))
    }

    pub(super) fn emit(&self, event: &str, payload: Value) {
        self.github.state.lock().emit_for_repository(event, self.id, OWNER, payload);
    }

    /// `owner/name`.
    pub fn name(&self) -> String {
        self.with(|stored| stored.full_name.clone())
    }

    /// Adds it to its owner's installation.
    pub fn install(&self) {
        let mut state = self.github.state.lock();
        let owner = state.repository(self.id).owner().to_owned();
        let installation = state.installation_of(&owner);
        state.repository(self.id).installation = Some(installation);
        state.emit_for_installation("installation_repositories", "added", installation);
    }

    pub fn remove_from_installation(&self) {
        let mut state = self.github.state.lock();
        let installation = state.repository(self.id).installation.take().unwrap();
        state.emit_for_installation("installation_repositories", "removed", installation);
    }

    /// `role` is `admin`, `maintain`, `write`, `triage` or `read`.
    pub fn grant(&self, login: &str, role: &str) {
        self.github.user_id(login);
        self.with(|stored| stored.roles.insert(login.to_owned(), role.to_owned()));
    }

    pub fn revoke(&self, login: &str) {
        self.with(|stored| stored.roles.remove(login));
    }

    /// Pushes `.github/kubeplan.yml` to `main`.
    pub fn set_config(&self, content: impl Into<Vec<u8>>) {
        self.set_config_on("main", content);
    }

    /// Pushes to `main` a commit that writes one file.
    pub fn set_file(&self, path: &str, content: impl Into<Vec<u8>>) {
        self.with(|stored| stored.files.insert(("main".into(), path.into()), content.into()));
        self.push("main");
    }

    /// Pushes to `main` a commit that renames one file.
    pub fn move_file(&self, from: &str, to: &str) {
        self.with(|stored| {
            let content = stored.files.remove(&("main".into(), from.into())).unwrap();
            stored.files.insert(("main".into(), to.into()), content);
        });
        self.push("main");
    }

    pub fn set_config_on(&self, branch: &str, content: impl Into<Vec<u8>>) {
        self.with(|stored| stored.files.insert((branch.into(), CONFIG_PATH.into()), content.into()));
        self.push(branch);
    }

    /// Returns the new commit.
    pub fn push(&self, branch: &str) -> String {
        let commit = self.with(StoredRepository::new_commit);
        self.emit("push", json!({"ref": format!("refs/heads/{branch}"), "after": commit}));
        commit
    }

    pub fn set_private(&self, private: bool) {
        self.with(|stored| stored.private = private);
        self.emit("repository", json!({"action": if private { "privatized" } else { "publicized" }}));
    }

    pub fn archive(&self) {
        self.with(|stored| stored.archived = true);
        self.emit("repository", json!({"action": "archived"}));
    }

    /// With another owner it is a transfer, of which only the new owner's installation hears, if there is one.
    pub fn rename(&self, full_name: &str) {
        let mut state = self.github.state.lock();
        let owner = full_name.split_once('/').unwrap().0;
        let installation = state.installations.iter().find(|(_, found)| found.account == owner).map(|(id, _)| *id);
        let stored = state.repository(self.id);
        let action = if stored.owner() == owner { "renamed" } else { "transferred" };
        stored.installation = installation;
        stored.former_names.push(std::mem::replace(&mut stored.full_name, full_name.to_owned()));
        state.emit_for_repository("repository", self.id, OWNER, json!({"action": action}));
    }

    pub fn delete(self) {
        self.emit("repository", json!({"action": "deleted"}));
        self.github.state.lock().repositories.remove(&self.id);
    }

    /// Into `main`, from the branch `topic-N`. A file that is renamed is written `old -> new`.
    pub fn open_pull(&self, author: &str, files: &[&str]) -> Pull {
        self.open(author, files, |_| {})
    }

    pub fn open_pull_from_fork(&self, author: &str, files: &[&str]) -> Pull {
        self.open(author, files, |pull| pull.is_from_fork = true)
    }

    /// From a branch that was pushed before, at this commit.
    pub fn open_pull_from(&self, branch: &str, commit: &str, base: &str) -> Pull {
        self.open("alice", &["main.tf"], |pull| {
            (pull.branch, pull.commits, pull.base) = (branch.into(), vec![commit.into()], base.into());
        })
    }

    fn open(&self, author: &str, files: &[&str], adjust: impl FnOnce(&mut StoredPull)) -> Pull {
        let number = self.with(|stored| {
            let number = stored.next_number();
            let mut pull = StoredPull {
                number,
                title: format!("Change {number}"),
                author: author.to_owned(),
                branch: format!("topic-{number}"),
                base: "main".into(),
                commits: vec![stored.new_commit()],
                files: files.iter().map(|file| file.to_string()).collect(),
                created_at: Utc::now(),
                ..StoredPull::default()
            };
            adjust(&mut pull);
            stored.pulls.insert(number, pull);
            number
        });
        let pull = Pull { repository: self.clone(), number };
        pull.emit("opened");
        pull
    }

    /// Oldest first.
    pub fn checks_on(&self, commit: &str) -> Vec<CheckRun> {
        self.with(|stored| stored.check_runs.iter().filter(|run| run.commit == commit).cloned().collect())
    }

    /// The run that counts: the newest.
    #[track_caller]
    pub fn check_on(&self, commit: &str) -> CheckRun {
        self.checks_on(commit).pop().expect("the commit has a check")
    }

    /// Presses "Re-run".
    pub fn rerun(&self, run: &CheckRun) {
        self.emit("check_run", json!({"action": "rerequested", "check_run": payloads::check_run(run)}));
    }

    /// The `GITHUB_TOKEN` of a job. That of a pull request from a fork may not write.
    pub fn job_token(&self, may_write: bool) -> String {
        format!("ghs_job_{}_{}", if may_write { "write" } else { "read" }, self.id)
    }

    /// The requests to run a workflow again, such as `7/rerun-failed-jobs`.
    pub fn reruns(&self) -> Vec<String> {
        self.with(|stored| stored.reruns.clone())
    }

    /// The claims of the OIDC token of a GitHub Actions job on this ref.
    pub fn actions_claims(&self, git_ref: &str, audience: &str) -> Value {
        let (name, now) = (self.name(), Utc::now().timestamp());
        json!({
            "iss": format!("{}/_services/token", self.github.url),
            "aud": audience,
            "sub": format!("repo:{name}@{}:ref:{git_ref}", self.id),
            "jti": format!("{:032x}", fastrand::u128(..)),
            "repository": name,
            "repository_id": self.id.to_string(),
            "ref": git_ref,
            "actor": "alice",
            "run_id": "1",
            "iat": now,
            "nbf": now - 5,
            "exp": now + 300,
        })
    }

    pub fn actions_token(&self, git_ref: &str, audience: &str) -> String {
        let key_id = self.github.state.lock().oidc_key_ids.last().unwrap().clone();
        keys::sign_as_issuer(&key_id, &self.actions_claims(git_ref, audience))
    }
}
