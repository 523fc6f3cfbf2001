//! Lets a test act on a fake pull request as a person would, and read its comments and checks.

use chrono::Utc;
use serde_json::json;

use super::repository::CONFIG_PATH;
use super::state::{ACTIONS_BOT, CheckRun, Comment, StoredPull, StoredRepository};
use super::{Repository, payloads};

#[derive(Clone)]
pub struct Pull {
    pub repository: Repository,
    pub number: i32,
}

/// A pull request's place in the merge queue.
pub struct MergeEntry {
    pub commit: String,
    pub branch: String,
    pub(super) repository: Repository,
}

impl Pull {
    fn with<T>(&self, act: impl FnOnce(&mut StoredPull) -> T) -> T {
        self.repository.with(|stored| act(stored.pulls.get_mut(&self.number).unwrap()))
    }

    pub(super) fn emit(&self, action: &str) {
        let mut shape = payloads::pull(&mut self.repository.github.state.lock(), self.repository.id, self.number);
        shape["updated_at"] = payloads::time(Utc::now()).into();
        let mut event = json!({"action": action, "number": self.number, "pull_request": shape});
        let after = self.head();
        let before = self.with(|pull| std::mem::replace(&mut pull.announced_head, after.clone()));
        if action == "synchronize" {
            (event["before"], event["after"]) = (before.into(), after.into());
        }
        self.repository.emit("pull_request", event);
    }

    fn change(&self, action: &str, change: impl FnOnce(&mut StoredPull)) {
        self.with(change);
        self.emit(action);
    }

    pub fn head(&self) -> String {
        self.with(|pull| pull.head().to_owned())
    }

    /// The `ref` of a job that runs on `pull_request`.
    pub fn merge_ref(&self) -> String {
        format!("refs/pull/{}/merge", self.number)
    }

    pub fn branch(&self) -> String {
        self.with(|pull| pull.branch.clone())
    }

    pub fn branch_ref(&self) -> String {
        format!("refs/heads/{}", self.branch())
    }

    /// From now on GitHub answers 404 for it, or does so no more. No event tells of either.
    pub fn set_hidden(&self, is_hidden: bool) {
        self.with(|pull| pull.is_hidden = is_hidden);
    }

    /// From now on GitHub refuses to list its files.
    pub fn grow_too_large_to_diff(&self) {
        self.with(|pull| pull.is_too_large_to_diff = true);
    }

    /// Returns the new head.
    pub fn push(&self) -> String {
        self.push_changing(|_, _| {})
    }

    /// The earlier commits leave the pull request.
    pub fn force_push(&self) -> String {
        self.push_changing(|pull, _| pull.commits.clear())
    }

    /// Takes back the commits after this one.
    pub fn force_push_back_to(&self, commit: &str) {
        self.change("synchronize", |pull| {
            let position = pull.commits.iter().position(|own| own == commit).unwrap();
            pull.commits.truncate(position + 1);
        });
    }

    /// After this push the pull request changes just these files.
    pub fn push_files(&self, files: &[&str]) -> String {
        self.push_changing(|pull, _| pull.files = files.iter().map(|file| file.to_string()).collect())
    }

    /// Proposes this `.github/kubeplan.yml`.
    pub fn push_config(&self, content: &str) -> String {
        self.push_changing(|pull, config| {
            pull.files.retain(|file| file != CONFIG_PATH);
            pull.files.push(CONFIG_PATH.into());
            *config = Some(content.into());
        })
    }

    /// Adds a file to the pull request.
    pub fn push_file(&self, path: &str, content: &str) {
        self.repository.with(|stored| {
            let commit = stored.new_commit();
            stored.files.insert((commit.clone(), path.into()), content.into());
            let pull = stored.pulls.get_mut(&self.number).unwrap();
            pull.commits.push(commit);
            pull.files.push(path.into());
        });
        self.emit("synchronize");
    }

    fn push_changing(&self, change: impl FnOnce(&mut StoredPull, &mut Option<Vec<u8>>)) -> String {
        let commit = self.repository.with(|stored| {
            let commit = stored.new_commit();
            let pull = stored.pulls.get_mut(&self.number).unwrap();
            let mut config = stored.files.get(&(pull.head().to_owned(), CONFIG_PATH.into())).cloned();
            change(pull, &mut config);
            pull.commits.push(commit.clone());
            stored.files.extend(config.map(|content| ((commit.clone(), CONFIG_PATH.into()), content)));
            commit
        });
        self.emit("synchronize");
        commit
    }

    /// Another pull request from the same branch.
    pub fn open_twin(&self, base: &str) -> Pull {
        let twin = self.repository.with(|stored| {
            let number = stored.next_number();
            stored.pulls.insert(number, StoredPull { number, base: base.into(), ..stored.pulls[&self.number].clone() });
            Pull { number, ..self.clone() }
        });
        twin.emit("opened");
        twin
    }

    pub fn set_title(&self, title: &str) {
        self.change("edited", |pull| pull.title = title.to_owned());
    }

    pub fn set_base(&self, branch: &str) {
        self.change("edited", |pull| pull.base = branch.to_owned());
    }

    pub fn close(&self) {
        self.change("closed", |pull| pull.is_closed = true);
    }

    pub fn reopen(&self) {
        self.change("reopened", |pull| pull.is_closed = false);
    }

    /// With a merge commit or a squash. Returns the new commit of the base branch.
    pub fn merge(&self) -> String {
        self.merge_as(&[self.repository.with(StoredRepository::new_commit)])
    }

    /// Returns the two commits that the rebase puts on the base branch.
    pub fn rebase_and_merge(&self) -> [String; 2] {
        let commits = [(); 2].map(|()| self.repository.with(StoredRepository::new_commit));
        self.merge_as(&commits);
        commits
    }

    /// A merge queue moves the base branch to its entry's commit. Returns the last commit.
    pub fn merge_as(&self, commits: &[String]) -> String {
        self.change("closed", |pull| {
            (pull.is_closed, pull.merged_at, pull.merged_commits) = (true, Some(Utc::now()), commits.to_vec())
        });
        commits.last().unwrap().clone()
    }

    /// `verdict` is such as `APPROVED` or `CHANGES_REQUESTED`.
    pub fn review(&self, login: &str, verdict: &str) {
        self.with(|pull| pull.reviews.push((login.into(), verdict.into())));
    }

    pub fn set_locked(&self, is_locked: bool) {
        self.change(if is_locked { "locked" } else { "unlocked" }, |pull| pull.is_locked = is_locked);
    }

    /// Returns the comment's id.
    pub fn comment(&self, login: &str, body: &str) -> i64 {
        self.repository.github.state.lock().add_comment(self.repository.id, self.number, login, body).id
    }

    pub fn edit_comment(&self, login: &str, id: i64, body: &str) {
        self.repository.github.state.lock().edit_comment(self.repository.id, id, login, body).unwrap();
    }

    pub fn delete_comment(&self, login: &str, id: i64) {
        self.repository.github.state.lock().delete_comment(self.repository.id, id, login).unwrap();
    }

    pub fn comments(&self) -> Vec<Comment> {
        self.repository.with(|stored| stored.comments.iter().filter(|own| own.number == self.number).cloned().collect())
    }

    /// The App's comments.
    pub fn bot_comments(&self) -> Vec<Comment> {
        let bot = self.repository.github.state.lock().bot();
        self.comments().into_iter().filter(|comment| comment.author == bot).collect()
    }

    /// The comments that jobs have written with their own token.
    pub fn job_comments(&self) -> Vec<Comment> {
        self.comments().into_iter().filter(|comment| comment.author == ACTIONS_BOT).collect()
    }

    /// The body of the App's one comment.
    #[track_caller]
    pub fn bot_comment(&self) -> String {
        let mut comments = self.bot_comments();
        assert_eq!(comments.len(), 1, "the App's comments are {comments:#?}");
        comments.remove(0).body
    }

    /// The newest run on the head.
    #[track_caller]
    pub fn check(&self) -> CheckRun {
        self.repository.check_on(&self.head())
    }

    /// Presses "Re-run".
    pub fn rerun_check(&self) {
        self.repository.rerun(&self.check());
    }

    /// Presses "Re-run all checks".
    pub fn rerun_suite(&self) {
        let suite = json!({"head_sha": self.head(), "head_branch": null, "pull_requests": []});
        self.repository.emit("check_suite", json!({"action": "rerequested", "check_suite": suite}));
    }

    /// As GitHub does after 14 days in progress.
    pub fn let_checks_go_stale(&self) {
        self.repository.with(|stored| {
            stored.check_runs.iter_mut().for_each(|run| _ = run.conclusion.get_or_insert_with(|| "stale".into()));
        });
    }

    pub fn add_to_merge_queue(&self) -> MergeEntry {
        let commit = self.repository.with(StoredRepository::new_commit);
        let branch = format!("gh-readonly-queue/main/pr-{}-{}", self.number, "0".repeat(40));
        let entry = MergeEntry { commit, branch, repository: self.repository.clone() };
        entry.emit("checks_requested");
        entry
    }
}

impl MergeEntry {
    fn emit(&self, action: &str) {
        let head_ref = format!("refs/heads/{}", self.branch);
        let group = json!({"head_sha": self.commit, "head_ref": head_ref, "base_ref": "refs/heads/main"});
        self.repository.emit("merge_group", json!({"action": action, "merge_group": group}));
    }

    #[track_caller]
    pub fn check(&self) -> CheckRun {
        self.repository.check_on(&self.commit)
    }

    pub fn leave_queue(&self) {
        self.emit("destroyed");
    }
}
