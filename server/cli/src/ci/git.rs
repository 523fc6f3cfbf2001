//! Asks git for the checkout's branch, commit and remote, where the CI system does not name them, and for the ids of files.

use std::path::Path;
use std::process::{Command, Stdio};

use url::Url;

/// Parts of the host names of services other than GitHub.
const OTHER_HOSTS: [&str; 4] = ["gitlab", "bitbucket", "dev.azure.com", "codeberg"];

/// The top folder of the repository that holds an absolute path.
pub fn root_around(path: &Path) -> Option<&Path> {
    path.ancestors().find(|above| above.join(".git").exists())
}

/// A repository as a remote's address names it.
pub struct Remote {
    /// The last two parts of its path.
    pub name: String,
    /// Its host and path, where the host is clearly not GitHub.
    pub origin: Option<String>,
}

impl Remote {
    /// From a URL, or from git's short form `git@host:owner/name.git`.
    pub fn parse(address: &str) -> Option<Self> {
        let address = address.trim_end_matches('/').trim_end_matches(".git");
        let mut parts = address.rsplit(['/', ':']);
        let (name, owner) = (parts.next()?, parts.next()?);
        // With a part missing, this would be a password and a host.
        if owner.contains('@') || name.contains('@') {
            return None;
        }
        let is_elsewhere = |origin: &String| {
            let host = origin.split('/').next().unwrap_or_default();
            OTHER_HOSTS.iter().any(|other| host.contains(other))
        };
        Some(Remote { name: format!("{owner}/{name}"), origin: host_and_path(address).filter(is_elsewhere) })
    }

    pub fn of_checkout() -> Option<Self> {
        Self::parse(&git(&["remote", "get-url", "origin"])?)
    }
}

/// `gitlab.com/acme/infra`, without a user, a password or a port.
pub fn host_and_path(address: &str) -> Option<String> {
    let url = match address.contains("://") {
        true => Url::parse(address),
        false => Url::parse(&format!("ssh://{}", address.replacen(':', "/", 1))),
    };
    let url = url.ok()?;
    Some(format!("{}{}", url.host_str()?.replace('_', "-"), url.path()))
}

pub fn branch() -> Option<String> {
    git(&["symbolic-ref", "--short", "HEAD"])
}

pub fn checked_out() -> Option<String> {
    git(&["rev-parse", "--verify", "HEAD"])
}

/// The committer date in RFC 3339, if the checkout has the commit.
pub fn commit_date(commit: &str) -> Option<String> {
    let date = git(&["log", "-1", "--no-show-signature", "--format=%cI", "--end-of-options", commit, "--"])?;
    chrono::DateTime::parse_from_rfc3339(&date).is_ok().then_some(date)
}

/// The pull request's head, where the commit is a merge of it that Jenkins or GitHub made for CI.
pub fn pull_head_of(commit: String) -> String {
    // In a shallow clone only the commit's own text names its parents.
    let text = git(&["cat-file", "commit", "--end-of-options", &commit]).unwrap_or_default();
    let (headers, message) = text.split_once("\n\n").unwrap_or_default();
    let parents: Vec<&str> = headers.lines().filter_map(|line| line.strip_prefix("parent ")).collect();
    let subject = message.lines().next().unwrap_or_default();
    match parents[..] {
        [head, _] if subject.starts_with("Merge commit '") && subject.ends_with("' into HEAD") => head.into(),
        [base, head] if subject == format!("Merge {head} into {base}") => head.into(),
        _ => commit,
    }
}

/// The id of a commit, or of `COMMIT:FILE`.
pub fn object_id(repository: &Path, name: &str) -> Option<String> {
    git(&["-C", repository.to_str()?, "rev-parse", "--verify", "--quiet", "--end-of-options", name])
}

/// The id that the file would have if it were committed now.
pub fn content_id(repository: &Path, file: &str) -> Option<String> {
    git(&["-C", repository.to_str()?, "hash-object", "--", file])
}

fn git(arguments: &[&str]) -> Option<String> {
    let output = Command::new("git").args(arguments).stdin(Stdio::null()).output().ok()?;
    output.status.success().then(|| String::from_utf8_lossy(&output.stdout).trim().to_owned())
}
