//! Finds out from the CI system what is being built.

use std::fs;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use serde_json::Value;

use crate::client::credential::variable;

#[derive(Default)]
pub struct Job {
    /// For messages.
    pub system: Option<&'static str>,
    pub repository: Option<String>,
    pub pull: Option<String>,
    pub branch: Option<String>,
    /// The head of the pull request, never the merge of it that CI may have checked out.
    pub commit: Option<String>,
    pub stack: Option<String>,
    /// The plan to send when none is named.
    pub plan: Option<PathBuf>,
    /// Anyone can read this job's summary.
    pub is_public: bool,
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
        Some((name, _, read)) => Job { system: Some(name), ..read() },
        None => Job {
            repository: origin(),
            branch: git(&["symbolic-ref", "--short", "HEAD"]),
            commit: checked_out(),
            ..Job::default()
        },
    }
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

    let (pull, branch, commit) = if let Some(pull) = at("/pull_request/number").or(pull_of_ref) {
        (Some(pull), None, at("/pull_request/head/sha"))
    } else if event.get("workflow_run").is_some() {
        // A fork's run lists no pull request, and its branch is none of this repository's.
        let branch = at("/workflow_run/head_branch").filter(|_| at("/workflow_run/event").as_deref() == Some("push"));
        (at("/workflow_run/pull_requests/0/number").filter(|_| branch.is_none()), branch, at("/workflow_run/head_sha"))
    } else if event.pointer("/issue/pull_request").is_some() {
        (at("/issue/number"), None, checked_out())
    } else {
        (None, branch_of(&git_ref), variable("GITHUB_SHA"))
    };
    let is_public = event.pointer("/repository/private") == Some(&Value::Bool(false));
    Job { repository: variable("GITHUB_REPOSITORY"), pull, branch, commit, is_public, ..Job::default() }
}

fn gitlab() -> Job {
    let path =
        first(&["CI_EXTERNAL_PULL_REQUEST_TARGET_REPOSITORY", "CI_MERGE_REQUEST_PROJECT_PATH", "CI_PROJECT_PATH"]);
    Job {
        repository: path.and_then(|path| two_parts(&path)),
        pull: first(&["CI_EXTERNAL_PULL_REQUEST_IID", "CI_MERGE_REQUEST_IID"]),
        branch: variable("CI_COMMIT_BRANCH"),
        commit: first(&[
            "CI_EXTERNAL_PULL_REQUEST_SOURCE_BRANCH_SHA",
            "CI_MERGE_REQUEST_SOURCE_BRANCH_SHA",
            "CI_COMMIT_SHA",
        ]),
        ..Job::default()
    }
}

fn jenkins() -> Job {
    let of_pull = first(&["CHANGE_URL", "ghprbPullLink"]).and_then(|url| Some(pull_url(&url)?.0));
    let branch = || Some(variable("GIT_BRANCH")?.trim_start_matches("origin/").to_owned());
    Job {
        repository: of_pull.or_else(|| repository_of(&variable("GIT_URL")?)).or_else(origin),
        pull: first(&["CHANGE_ID", "ghprbPullId"]),
        branch: variable("BRANCH_NAME").or_else(branch),
        commit: variable("ghprbActualCommit").or_else(|| variable("GIT_COMMIT").or_else(checked_out).map(unmerged)),
        ..Job::default()
    }
}

/// Jenkins may merge the base into the head, in a commit that only it has.
fn unmerged(commit: String) -> String {
    let described = git(&["log", "-1", "--format=%P %s", "--end-of-options", &commit]).unwrap_or_default();
    match described.splitn(3, ' ').collect::<Vec<_>>()[..] {
        [head, _, subject] if subject.starts_with("Merge commit '") && subject.ends_with("' into HEAD") => head.into(),
        _ => commit,
    }
}

fn circleci() -> Job {
    let (repository, pull) = variable("CIRCLE_PULL_REQUEST").and_then(|url| pull_url(&url)).unzip();
    Job {
        repository: repository.or_else(|| joined("CIRCLE_PROJECT_USERNAME", "CIRCLE_PROJECT_REPONAME")),
        pull: pull.or_else(|| variable("CIRCLE_PR_NUMBER")),
        branch: variable("CIRCLE_BRANCH"),
        commit: variable("CIRCLE_SHA1"),
        ..Job::default()
    }
}

fn buildkite() -> Job {
    Job {
        repository: variable("BUILDKITE_REPO").and_then(|url| repository_of(&url)),
        pull: variable("BUILDKITE_PULL_REQUEST").filter(|number| number != "false"),
        branch: variable("BUILDKITE_BRANCH"),
        commit: variable("BUILDKITE_COMMIT").filter(|commit| commit != "HEAD").or_else(checked_out),
        ..Job::default()
    }
}

fn azure() -> Job {
    // In Azure Repos a pull request has only an id, and a repository has a project for its owner.
    let pull = first(&["SYSTEM_PULLREQUEST_PULLREQUESTNUMBER", "SYSTEM_PULLREQUEST_PULLREQUESTID"]);
    let with_owner = variable("BUILD_REPOSITORY_NAME").filter(|name| name.contains('/'));
    Job {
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
        pull: variable("PULL_NUM"),
        commit: variable("HEAD_COMMIT"),
        stack: variable("PROJECT_NAME").or(by_place),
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

/// The repository and the number in `https://github.com/owner/name/pull/7`.
fn pull_url(url: &str) -> Option<(String, String)> {
    let (repository, number) = url.trim_end_matches('/').rsplit_once("/pull/")?;
    Some((repository_of(repository)?, number.to_owned()))
}

/// `owner/name` from any form of a remote's address.
fn repository_of(remote: &str) -> Option<String> {
    let path = remote.trim_end_matches('/').trim_end_matches(".git");
    let mut parts = path.rsplit(['/', ':']);
    let (name, owner) = (parts.next()?, parts.next()?);
    // With a part missing, this would be a password and a host.
    (!owner.contains('@') && !name.contains('@')).then(|| format!("{owner}/{name}"))
}

fn origin() -> Option<String> {
    repository_of(&git(&["remote", "get-url", "origin"])?)
}

fn checked_out() -> Option<String> {
    git(&["rev-parse", "--verify", "HEAD"])
}

fn git(arguments: &[&str]) -> Option<String> {
    let output = Command::new("git").args(arguments).stdin(Stdio::null()).output().ok()?;
    output.status.success().then(|| String::from_utf8_lossy(&output.stdout).trim().to_owned())
}
