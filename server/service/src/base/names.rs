//! Checks and parses the names that come in a request: repositories, commits, branches, stacks and URLs.

use std::fmt;

use url::{Host, Url};

const LONGEST_NAME: usize = 255;

/// Says what the name must look like, in words fit for the client.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct InvalidName(String);

pub type Result<T> = std::result::Result<T, InvalidName>;

/// `owner/name`, fit to stand in a URL's path.
#[derive(Debug, Clone)]
pub struct RepositoryName {
    pub owner: String,
    pub name: String,
}

impl RepositoryName {
    pub fn new(owner: &str, name: &str) -> Result<Self> {
        let is_valid = |part: &str| {
            let characters = part.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
            characters && part.len() <= 100 && !["", ".", ".."].contains(&part)
        };
        if !is_valid(owner) || !is_valid(name) {
            return Err(InvalidName(
                "a repository's owner and name must each consist of 1 to 100 letters, digits, '-', '_' and '.'".into(),
            ));
        }
        if (owner, name) == ("OWNER", "REPO") || (owner, name) == ("OWNER", "NAME") {
            return Err(InvalidName(format!("put your repository's name in place of {owner}/{name}")));
        }
        Ok(RepositoryName { owner: owner.into(), name: name.into() })
    }

    pub fn parse(full_name: &str) -> Result<Self> {
        let (owner, name) = full_name.split_once('/').unwrap_or((full_name, ""));
        Self::new(owner, name)
    }

    pub fn is(&self, full_name: &str) -> bool {
        self.to_string().eq_ignore_ascii_case(full_name)
    }
}

impl fmt::Display for RepositoryName {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}/{}", self.owner, self.name)
    }
}

pub fn commit(text: &str) -> Result<String> {
    if !(7..=64).contains(&text.len()) || !text.chars().all(|c| c.is_ascii_hexdigit()) {
        return Err(InvalidName("`commit` must be the head commit's SHA, in hexadecimal".into()));
    }
    Ok(text.to_ascii_lowercase())
}

pub fn short_commit(sha: &str) -> &str {
    sha.get(..7).unwrap_or(sha)
}

pub fn pull_number(text: &str) -> Result<i32> {
    let number = text.parse().ok().filter(|number| *number > 0);
    number.ok_or_else(|| InvalidName("`pull` must be the pull request's number".into()))
}

pub fn stack(text: &str) -> Result<String> {
    one_line("a stack's name", text)
}

pub fn branch(text: &str) -> Result<String> {
    one_line("`branch`", text.strip_prefix("refs/heads/").unwrap_or(text))
}

pub fn base_branch(text: &str) -> Result<String> {
    one_line("`base`", text.strip_prefix("refs/heads/").unwrap_or(text))
}

/// The host and path of a project, such as `gitlab.com/acme/platform/infra`.
pub fn origin(text: &str) -> Result<String> {
    let origin = one_line("`origin`", text)?.to_lowercase();
    let is_host = |host: &str| !host.is_empty() && host.chars().all(|c| c.is_ascii_alphanumeric() || "-.".contains(c));
    match origin.split_once('/').is_some_and(|(host, path)| is_host(host) && !path.is_empty()) {
        true => Ok(origin),
        false => Err(InvalidName("`origin` must be a host and a path, such as gitlab.com/acme/infra".into())),
    }
}

pub fn run_id(text: &str) -> Result<i64> {
    let id = text.parse().ok().filter(|id| *id > 0);
    id.ok_or_else(|| InvalidName("`run` must be the number in GITHUB_RUN_ID".into()))
}

fn one_line(what: &str, text: &str) -> Result<String> {
    if text.trim().is_empty() || text.len() > LONGEST_NAME || text.chars().any(char::is_control) {
        return Err(InvalidName(format!("{what} must have 1 to {LONGEST_NAME} bytes and no control characters")));
    }
    Ok(text.to_owned())
}

/// The base branch and the last pull request of a merge queue's branch, `gh-readonly-queue/main/pr-7-<sha>`.
pub fn merge_queue_entry(branch: &str) -> Option<(&str, i32)> {
    let (base, entry) = branch.strip_prefix("gh-readonly-queue/")?.rsplit_once("/pr-")?;
    Some((base, entry.split_once('-')?.0.parse().ok()?))
}

/// Whether only this machine can reach the address.
pub fn is_local(url: &str) -> bool {
    match Url::parse(url).ok().as_ref().and_then(Url::host) {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback() || address.is_unspecified(),
        Some(Host::Ipv6(address)) => address.is_loopback() || address.is_unspecified(),
        None => false,
    }
}
