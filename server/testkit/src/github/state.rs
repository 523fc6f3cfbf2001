//! Everything that the fake GitHub stores: the App, installations, repositories, pull requests and tokens.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use chrono::{DateTime, Utc};

use super::faults::Faults;
use super::oauth::{Grant, UserToken};
use super::webhooks::{Hooks, SUBSCRIBABLE};
use super::workflows::StoredRun;

pub const APP_ID: i64 = 4242;
pub const ACTIONS_BOT: &str = "github-actions[bot]";

pub struct GitHubState {
    pub url: String,
    pub app: AppSettings,
    pub users: BTreeMap<String, i64>,
    pub installations: BTreeMap<i64, Installation>,
    pub repositories: BTreeMap<i64, StoredRepository>,
    pub installation_tokens: HashMap<String, InstallationToken>,
    pub user_tokens: Vec<UserToken>,
    pub grants: HashMap<String, Grant>,
    pub manifest_codes: BTreeSet<String>,
    pub browser_user: Option<String>,
    /// The last one signs.
    pub oidc_key_ids: Vec<String>,
    pub hooks: Hooks,
    pub faults: Faults,
    pub violations: Vec<String>,
    last_id: i64,
}

#[derive(Debug, Clone)]
pub struct AppSettings {
    pub id: i64,
    pub slug: String,
    /// The login of the account that owns the App.
    pub owner: String,
    pub permissions: BTreeMap<String, String>,
    pub events: Vec<String>,
    pub hook_url: Option<String>,
    pub callback_urls: Vec<String>,
}

pub struct InstallationToken {
    pub installation: i64,
    pub permissions: BTreeMap<String, String>,
}

pub struct Installation {
    pub account: String,
    pub suspended: bool,
}

#[derive(Default)]
pub struct StoredRepository {
    pub id: i64,
    pub full_name: String,
    pub former_names: Vec<String>,
    pub private: bool,
    pub archived: bool,
    pub created_at: DateTime<Utc>,
    pub installation: Option<i64>,
    /// `admin`, `maintain`, `write`, `triage` or `read`, by login.
    pub roles: BTreeMap<String, String>,
    /// By branch or commit, and path.
    pub files: HashMap<(String, String), Vec<u8>>,
    pub commits: BTreeSet<String>,
    pub pulls: BTreeMap<i32, StoredPull>,
    pub comments: Vec<Comment>,
    pub check_runs: Vec<CheckRun>,
    pub workflow_runs: Vec<StoredRun>,
    /// Such as `7/rerun-failed-jobs`.
    pub reruns: Vec<String>,
}

#[derive(Clone, Default)]
pub struct StoredPull {
    pub number: i32,
    pub title: String,
    pub author: String,
    pub branch: String,
    pub base: String,
    pub is_from_fork: bool,
    /// The last is the head.
    pub commits: Vec<String>,
    /// The head that the last webhook named, which is the next push's `before`.
    pub announced_head: String,
    pub files: Vec<String>,
    pub is_closed: bool,
    pub is_locked: bool,
    /// GitHub answers 404 for it, as when its author is flagged as spam.
    pub is_hidden: bool,
    pub is_too_large_to_diff: bool,
    pub merged_at: Option<DateTime<Utc>>,
    /// What the merge put on the base branch. The last is the `merge_commit_sha`.
    pub merged_commits: Vec<String>,
    /// Each reviewer and their verdict, oldest first.
    pub reviews: Vec<(String, String)>,
    pub created_at: DateTime<Utc>,
}

#[derive(Debug, Clone, Default)]
pub struct Comment {
    pub id: i64,
    pub number: i32,
    pub author: String,
    pub body: String,
    /// Its edit history, which anyone who can read the comment can open.
    pub earlier_bodies: Vec<String>,
    pub reactions: Vec<String>,
    pub created_at: DateTime<Utc>,
}

#[derive(Debug, Clone, Default)]
pub struct CheckRun {
    pub id: i64,
    pub app_id: i64,
    pub name: String,
    pub commit: String,
    pub external_id: String,
    pub details_url: String,
    /// Absent while it is in progress.
    pub conclusion: Option<String>,
    pub title: String,
    pub summary: String,
}

impl CheckRun {
    /// The conclusion, or `in_progress`.
    pub fn state(&self) -> &str {
        self.conclusion.as_deref().unwrap_or("in_progress")
    }
}

impl StoredPull {
    pub fn head(&self) -> &str {
        self.commits.last().unwrap()
    }
}

impl StoredRepository {
    pub fn owner(&self) -> &str {
        self.full_name.split_once('/').unwrap().0
    }

    pub fn next_number(&self) -> i32 {
        self.pulls.keys().last().unwrap_or(&0) + 1
    }

    pub fn new_commit(&mut self) -> String {
        let sha = format!("{:032x}{:08x}", fastrand::u128(..), fastrand::u32(..));
        self.commits.insert(sha.clone());
        sha
    }
}

impl GitHubState {
    pub fn new(url: &str) -> Self {
        let writes = ["checks", "pull_requests"].map(|name| (name.to_owned(), "write".to_owned()));
        let reads = ["actions", "contents", "issues", "merge_queues", "metadata"]
            .map(|name| (name.to_owned(), "read".to_owned()));
        GitHubState {
            url: url.to_owned(),
            app: AppSettings {
                id: APP_ID,
                slug: "kubeplan-test".into(),
                owner: "acme".into(),
                permissions: writes.into_iter().chain(reads).collect(),
                events: SUBSCRIBABLE.map(Into::into).into(),
                hook_url: None,
                callback_urls: Vec::new(),
            },
            users: BTreeMap::new(),
            installations: BTreeMap::new(),
            repositories: BTreeMap::new(),
            installation_tokens: HashMap::new(),
            user_tokens: Vec::new(),
            grants: HashMap::new(),
            manifest_codes: BTreeSet::new(),
            browser_user: None,
            oidc_key_ids: vec!["key-1".into()],
            hooks: Hooks::default(),
            faults: Faults::default(),
            violations: Vec::new(),
            // GitHub's ids do not fit in 32 bits.
            last_id: 5_000_000_000,
        }
    }

    pub fn new_id(&mut self) -> i64 {
        self.last_id += 1;
        self.last_id
    }

    pub fn bot(&self) -> String {
        format!("{}[bot]", self.app.slug)
    }

    pub fn user_id(&mut self, login: &str) -> i64 {
        let id = self.new_id();
        *self.users.entry(login.to_owned()).or_insert(id)
    }

    pub fn add_repository(&mut self, full_name: &str) -> i64 {
        let (id, full_name) = (self.new_id(), full_name.to_owned());
        let stored = StoredRepository { id, full_name, private: true, created_at: Utc::now(), ..Default::default() };
        self.repositories.insert(id, stored);
        id
    }

    pub fn repository(&mut self, id: i64) -> &mut StoredRepository {
        self.repositories.get_mut(&id).expect("the repository is still there")
    }

    /// It is made if there is none.
    pub fn installation_of(&mut self, account: &str) -> i64 {
        if let Some((id, _)) = self.installations.iter().find(|(_, installation)| installation.account == account) {
            return *id;
        }
        let id = self.new_id();
        self.installations.insert(id, Installation { account: account.to_owned(), suspended: false });
        self.emit_for_installation("installation", "created", id);
        id
    }
}

pub fn secret(prefix: &str, length: usize) -> String {
    prefix.chars().chain(std::iter::repeat_with(fastrand::alphanumeric).take(length)).collect()
}
