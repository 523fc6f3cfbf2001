//! Identifies who is calling the fake GitHub's API, and checks their permissions.

use chrono::Utc;
use serde_json::{Value, json};

use super::http::{Reply, Request};
use super::state::GitHubState;
use super::{CLIENT_ID, keys};

const LONGEST_JWT_SECONDS: i64 = 600;

#[derive(Clone, PartialEq)]
pub enum Actor {
    Nobody,
    App,
    Installation(i64),
    User(String),
    /// A job of GitHub Actions, with its `GITHUB_TOKEN`.
    Job {
        repository: i64,
        may_write: bool,
    },
}

pub fn actor(state: &GitHubState, request: &Request) -> Result<Actor, Reply> {
    let Some((scheme, token)) = request.header("authorization").split_once(' ') else { return Ok(Actor::Nobody) };
    let bad = || Reply::refusal(401, "Bad credentials");
    if let Some((access, repository)) = token.strip_prefix("ghs_job_").and_then(|rest| rest.split_once('_')) {
        return Ok(Actor::Job { repository: repository.parse().map_err(|_| bad())?, may_write: access == "write" });
    }
    if token.starts_with("ghs_") {
        let id = &state.installation_tokens.get(token).ok_or_else(bad)?.installation;
        return match state.installations.get(id).ok_or_else(bad)?.suspended {
            true => Err(Reply::refusal(403, "This installation has been suspended")),
            false => Ok(Actor::Installation(*id)),
        };
    }
    if token.starts_with("ghu_") {
        let found = state.user_tokens.iter().find(|known| known.access == token && !known.is_expired);
        return Ok(Actor::User(found.ok_or_else(bad)?.login.clone()));
    }
    let id = state.app.id;
    match keys::APP.verify(token).filter(|jwt| scheme.eq_ignore_ascii_case("bearer") && is_valid(jwt)) {
        Some((_, claims)) if [json!(id), json!(id.to_string()), json!(CLIENT_ID)].contains(&claims["iss"]) => {
            Ok(Actor::App)
        }
        Some(_) => Err(Reply::refusal(404, "Integration not found")),
        None => Err(Reply::refusal(401, "A JSON web token could not be decoded")),
    }
}

fn is_valid((header, claims): &(Value, Value)) -> bool {
    let now = Utc::now().timestamp();
    header["alg"] == "RS256"
        && claims["iat"].as_i64().is_some_and(|issued| issued <= now)
        && claims["exp"].as_i64().is_some_and(|expiry| (now..=now + LONGEST_JWT_SECONDS).contains(&expiry))
}

impl Actor {
    pub fn must_be_app(&self) -> Result<(), Reply> {
        (*self == Actor::App).then_some(()).ok_or_else(|| Reply::refusal(401, "A JSON web token could not be decoded"))
    }

    pub fn user(&self) -> Result<&str, Reply> {
        match self {
            Actor::User(login) => Ok(login),
            Actor::Nobody => Err(Reply::refusal(401, "Requires authentication")),
            _ => Err(not_accessible()),
        }
    }

    /// A person sees a private repository only where the App is installed too.
    pub fn sees(&self, state: &GitHubState, repository: i64) -> bool {
        let stored = &state.repositories[&repository];
        !stored.private
            || match self {
                Actor::Installation(id) => stored.installation == Some(*id),
                Actor::User(login) => stored.installation.is_some() && stored.roles.contains_key(login),
                Actor::Job { repository: own, .. } => *own == repository,
                Actor::App | Actor::Nobody => false,
            }
    }

    /// `level` is `read` or `write`. Only the installation on a repository writes to it.
    pub fn needs(
        &self,
        state: &GitHubState,
        request: &Request,
        repository: i64,
        permission: &str,
        level: &str,
    ) -> Result<(), Reply> {
        if let Actor::Job { may_write, .. } = self {
            return (*may_write || level == "read").then_some(()).ok_or_else(not_accessible);
        }
        let stored = &state.repositories[&repository];
        let token =
            request.header("authorization").rsplit(' ').next().and_then(|token| state.installation_tokens.get(token));
        let granted = token.map_or(&state.app.permissions, |token| &token.permissions).get(permission);
        let is_own = stored.installation.map(Actor::Installation).as_ref() == Some(self);
        match level {
            _ if !granted.is_some_and(|granted| granted == level || granted == "write") => Err(not_accessible()),
            "write" if !is_own => Err(not_accessible()),
            "write" if stored.archived => Err(Reply::refusal(403, "Repository was archived so is read-only.")),
            _ => Ok(()),
        }
    }
}

pub fn not_accessible() -> Reply {
    Reply::refusal(403, "Resource not accessible by integration")
}
