//! Reads the repository, pull request and commit of this job from the CI system's environment variables.

pub mod actions;
pub mod annotations;
pub mod git;
mod target;

use std::fs;
use std::path::PathBuf;

use chrono::{DateTime, Utc};
use kubeplan_environment::variable;
use serde_json::Value;

pub use target::{Deployment, Repository, Target, TargetFlags};

use git::Remote;

/// The name of a stack that was given none.
pub const DEFAULT_STACK: &str = "default";

#[derive(Default)]
pub struct Job {
    /// For messages.
    pub system: Option<&'static str>,
    pub repository: Option<String>,
    /// The repository's host and path, where it is known not to be on GitHub.
    pub origin: Option<String>,
    pub pull: Option<String>,
    /// The branch that the pull request went into when this job was started.
    pub base: Option<String>,
    /// The id of the run of GitHub Actions.
    pub run: Option<String>,
    pub branch: Option<String>,
    /// The head of the pull request, never the merge of it that CI may have checked out.
    pub commit: Option<String>,
    /// What to do where there is no commit, if there is more to say than to give one.
    pub how_to_find_commit: Option<&'static str>,
    pub stack: Option<String>,
    /// The plan to send when none is named.
    pub plan: Option<PathBuf>,
    /// How many jobs its matrix has, or how many parallel copies of it run.
    pub total: usize,
    /// When the event happened that started the job. Running the job again does not change this.
    pub triggered_at: Option<DateTime<Utc>>,
    /// Anyone can read this job's log and summary.
    pub is_public: bool,
}

impl Job {
    pub fn is_one_of_several(&self) -> bool {
        self.total > 1
    }

    fn of_remote(remote: Option<Remote>) -> Self {
        let (repository, origin) = remote.map(|remote| (Some(remote.name), remote.origin)).unwrap_or_default();
        Job { repository, origin, ..Job::default() }
    }
}

type Reader = fn() -> Job;

/// Each with variables that only it sets. Atlantis is first, since it may itself be started by another.
const SYSTEMS: [(&str, &[&str], Reader); 7] = [
    ("Atlantis", &["ATLANTIS_TERRAFORM_VERSION"], atlantis),
    ("GitHub Actions", &["GITHUB_ACTIONS"], actions),
    ("GitLab CI", &["GITLAB_CI"], gitlab),
    ("CircleCI", &["CIRCLECI"], circleci),
    ("Buildkite", &["BUILDKITE"], buildkite),
    ("Azure Pipelines", &["TF_BUILD"], azure),
    ("Jenkins", &["JENKINS_URL", "JENKINS_HOME"], jenkins),
];

pub fn detect() -> Job {
    match SYSTEMS.iter().find(|(_, signs, _)| first(signs).is_some()) {
        Some((name, _, read)) => Job { system: Some(name), total: total(), ..read() },
        None => Job { branch: git::branch(), commit: git::checked_out(), ..Job::of_remote(Remote::of_checkout()) },
    }
}

fn total() -> usize {
    // GitHub Actions has no such variable, so kubeplan's action sets the first.
    let totals = [
        "KUBEPLAN_JOB_TOTAL",
        "CI_NODE_TOTAL",
        "CIRCLE_NODE_TOTAL",
        "BUILDKITE_PARALLEL_JOB_COUNT",
        "SYSTEM_TOTALJOBSINPHASE",
    ];
    first(&totals).and_then(|total| total.parse().ok()).unwrap_or(1)
}

fn actions() -> Job {
    let event = variable("GITHUB_EVENT_PATH").and_then(|path| serde_json::from_slice(&fs::read(path).ok()?).ok());
    let event: Value = event.unwrap_or_default();
    let at = |pointer: &str| match event.pointer(pointer)? {
        Value::String(text) => Some(text.clone()),
        Value::Number(number) => Some(number.to_string()),
        _ => None,
    };
    let git_ref = variable("GITHUB_REF").unwrap_or_default();
    let pull_of_ref = git_ref.strip_prefix("refs/pull/").and_then(|rest| rest.split('/').next()).map(str::to_owned);

    let job = if let Some(pull) = at("/pull_request/number").or(pull_of_ref) {
        let base = at("/pull_request/base/ref").or_else(|| variable("GITHUB_BASE_REF"));
        Job { pull: Some(pull), base, commit: at("/pull_request/head/sha"), ..Job::default() }
    } else if let Some(run) = event.get("workflow_run") {
        // A fork's run lists no pull request, and its branch is none of this repository's.
        let branch = at("/workflow_run/head_branch").filter(|_| run["event"] == "push");
        // The list also has other repositories' pull requests from this branch, such as a fork's that updates itself.
        let is_own = |pull: &Value| pull["base"]["repo"]["id"] == event["repository"]["id"];
        let own = run["pull_requests"].as_array().and_then(|pulls| pulls.iter().position(is_own));
        let of_pull =
            |field: &str| at(&format!("/workflow_run/pull_requests/{}/{field}", own.filter(|_| branch.is_none())?));
        Job {
            pull: of_pull("number"),
            base: of_pull("base/ref"),
            commit: at("/workflow_run/head_sha"),
            branch,
            ..Job::default()
        }
    } else if event.pointer("/issue/pull_request").is_some() {
        // The job starts on the default branch, and only its own steps can check the pull request out.
        let commit = git::checked_out().filter(|commit| Some(commit) != variable("GITHUB_SHA").as_ref());
        let how_to_find_commit =
            Some("check the pull request out first, for example with `ref: refs/pull/NUMBER/merge`, or pass --commit");
        Job { pull: at("/issue/number"), commit: commit.map(git::pull_head_of), how_to_find_commit, ..Job::default() }
    } else {
        Job { branch: branch_of(&git_ref), commit: variable("GITHUB_SHA"), ..Job::default() }
    };
    let is_public = event.pointer("/repository/private") == Some(&Value::Bool(false));
    let triggered_at = at("/pull_request/updated_at").and_then(|time| time.parse().ok());
    Job { repository: variable("GITHUB_REPOSITORY"), run: variable("GITHUB_RUN_ID"), is_public, triggered_at, ..job }
}

fn gitlab() -> Job {
    let on_github = variable("CI_EXTERNAL_PULL_REQUEST_TARGET_REPOSITORY");
    let own_path = first(&["CI_MERGE_REQUEST_PROJECT_PATH", "CI_PROJECT_PATH"]).filter(|_| on_github.is_none());
    let host = variable("CI_SERVER_HOST").unwrap_or_else(|| "gitlab.com".into());
    Job {
        origin: own_path.as_ref().map(|path| format!("{host}/{path}")),
        repository: on_github.or(own_path).and_then(|path| two_parts(&path)),
        pull: first(&["CI_EXTERNAL_PULL_REQUEST_IID", "CI_MERGE_REQUEST_IID"]),
        base: first(&["CI_EXTERNAL_PULL_REQUEST_TARGET_BRANCH_NAME", "CI_MERGE_REQUEST_TARGET_BRANCH_NAME"]),
        branch: variable("CI_COMMIT_BRANCH"),
        is_public: variable("CI_PROJECT_VISIBILITY").as_deref() == Some("public"),
        triggered_at: variable("CI_PIPELINE_CREATED_AT").and_then(|time| time.parse().ok()),
        commit: first(&[
            "CI_EXTERNAL_PULL_REQUEST_SOURCE_BRANCH_SHA",
            "CI_MERGE_REQUEST_SOURCE_BRANCH_SHA",
            "CI_COMMIT_SHA",
        ]),
        ..Job::default()
    }
}

fn jenkins() -> Job {
    let of_pull = first(&["CHANGE_URL", "ghprbPullLink"]).filter(|url| url.contains("/pull/"));
    let of_pull = of_pull.and_then(|url| Some(pull_url(&url)?.0));
    let branch = || Some(variable("GIT_BRANCH")?.trim_start_matches("origin/").to_owned());
    let built = || variable("GIT_COMMIT").or_else(git::checked_out).map(git::pull_head_of);
    Job {
        pull: first(&["CHANGE_ID", "ghprbPullId"]),
        base: first(&["CHANGE_TARGET", "ghprbTargetBranch"]),
        branch: variable("BRANCH_NAME").or_else(branch),
        commit: variable("ghprbActualCommit").or_else(built),
        ..Job::of_remote(of_pull.or_else(|| Remote::parse(&variable("GIT_URL")?)).or_else(Remote::of_checkout))
    }
}

fn circleci() -> Job {
    let (remote, pull) = variable("CIRCLE_PULL_REQUEST").and_then(|url| pull_url(&url)).unzip();
    Job {
        repository: remote
            .map(|remote| remote.name)
            .or_else(|| joined("CIRCLE_PROJECT_USERNAME", "CIRCLE_PROJECT_REPONAME")),
        origin: variable("CIRCLE_REPOSITORY_URL").and_then(|url| Remote::parse(&url)?.origin),
        pull: pull.or_else(|| variable("CIRCLE_PR_NUMBER")),
        branch: variable("CIRCLE_BRANCH"),
        commit: variable("CIRCLE_SHA1"),
        ..Job::default()
    }
}

fn buildkite() -> Job {
    Job {
        base: variable("BUILDKITE_PULL_REQUEST_BASE_BRANCH"),
        pull: variable("BUILDKITE_PULL_REQUEST").filter(|number| number != "false"),
        branch: variable("BUILDKITE_BRANCH"),
        commit: variable("BUILDKITE_COMMIT").filter(|commit| commit != "HEAD").or_else(git::checked_out),
        ..Job::of_remote(variable("BUILDKITE_REPO").and_then(|url| Remote::parse(&url)))
    }
}

fn azure() -> Job {
    // In Azure Repos a pull request has only an id, and a repository has a project for its owner.
    let pull = first(&["SYSTEM_PULLREQUEST_PULLREQUESTNUMBER", "SYSTEM_PULLREQUEST_PULLREQUESTID"]);
    let with_owner = variable("BUILD_REPOSITORY_NAME").filter(|name| name.contains('/'));
    let is_in_azure_repos = variable("BUILD_REPOSITORY_PROVIDER").as_deref() == Some("TfsGit");
    Job {
        origin: variable("BUILD_REPOSITORY_URI").filter(|_| is_in_azure_repos).and_then(|url| git::host_and_path(&url)),
        base: variable("SYSTEM_PULLREQUEST_TARGETBRANCH"),
        repository: with_owner.or_else(|| joined("SYSTEM_TEAMPROJECT", "BUILD_REPOSITORY_NAME")),
        branch: variable("BUILD_SOURCEBRANCH").and_then(|git_ref| branch_of(&git_ref)),
        commit: variable(if pull.is_some() { "SYSTEM_PULLREQUEST_SOURCECOMMITID" } else { "BUILD_SOURCEVERSION" }),
        pull,
        ..Job::default()
    }
}

fn atlantis() -> Job {
    let place =
        [variable("REPO_REL_DIR").filter(|dir| dir != "."), variable("WORKSPACE").filter(|name| name != "default")];
    let by_place = place.into_iter().flatten().reduce(|dir, workspace| format!("{dir}/{workspace}"));
    // A SHOWFILE may be left from an earlier plan, where the workflow has no `show` step.
    let written = |name| variable(name).and_then(|path| Some((fs::metadata(&path).ok()?.modified().ok()?, path)));
    let newest = [written("PLANFILE"), written("SHOWFILE")].into_iter().flatten().max_by_key(|(time, _)| *time);
    Job {
        repository: joined("BASE_REPO_OWNER", "BASE_REPO_NAME"),
        origin: variable("PULL_URL").and_then(|url| pull_url(&url)?.0.origin),
        pull: variable("PULL_NUM"),
        base: variable("BASE_BRANCH_NAME"),
        commit: variable("HEAD_COMMIT"),
        // Atlantis plans one project at a time, so even the root folder's may be one of several.
        stack: variable("PROJECT_NAME").or(by_place).or(Some(DEFAULT_STACK.into())),
        plan: newest.map(|(_, path)| path.into()),
        ..Job::default()
    }
}

fn first(names: &[&str]) -> Option<String> {
    names.iter().find_map(|name| variable(name))
}

fn joined(owner: &str, name: &str) -> Option<String> {
    two_parts(&format!("{}/{}", variable(owner)?, variable(name)?))
}

/// GitLab's subgroups go into the repository's name, and the spaces that Azure allows become dashes.
fn two_parts(path: &str) -> Option<String> {
    let (owner, rest) = path.split_once('/')?;
    Some(format!("{owner}/{}", rest.replace('/', ".")).replace(' ', "-"))
}

fn branch_of(git_ref: &str) -> Option<String> {
    git_ref.strip_prefix("refs/heads/").map(str::to_owned)
}

/// The repository and the number in `https://github.com/owner/name/pull/7`, or in GitLab's or Bitbucket's address.
fn pull_url(url: &str) -> Option<(Remote, String)> {
    let url = url.trim_end_matches('/');
    if let Some((repository, number)) = url.rsplit_once("/pull/") {
        return Some((Remote::parse(repository)?, number.to_owned()));
    }
    let (repository, number) =
        ["/-/merge_requests/", "/pull-requests/"].iter().find_map(|part| url.rsplit_once(part))?;
    Some((Remote { origin: git::host_and_path(repository), ..Remote::parse(repository)? }, number.to_owned()))
}
