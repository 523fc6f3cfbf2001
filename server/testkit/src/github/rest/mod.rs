//! Routes a request to the fake GitHub's REST API.

mod app;
mod checks;
mod comments;
mod repository;
mod user;

use super::auth;
use super::http::{Outcome, Reply, Request};
use super::state::GitHubState;

pub fn route(state: &mut GitHubState, request: &Request, path: &[&str]) -> Outcome {
    if request.header("user-agent").is_empty() {
        return Err(violation(state, 403, "Request forbidden: it has no User-Agent header"));
    }
    // GitHub has a default, but one that will move.
    if request.header("x-github-api-version") != "2022-11-28" {
        return Err(violation(state, 400, "'X-GitHub-Api-Version' is not pinned to 2022-11-28"));
    }
    let actor = auth::actor(state, request)?;
    match path {
        ["app" | "app-manifests" | "installation", ..] => app::route(state, request, &actor, path),
        ["user", rest @ ..] => user::route(state, request, actor.user()?, rest),
        ["repos", owner, name, rest @ ..] => {
            let name = format!("{owner}/{name}");
            let all = || state.repositories.values();
            if let Some(id) = all().find(|stored| stored.full_name.eq_ignore_ascii_case(&name)).map(|stored| stored.id)
            {
                return repository::route(state, request, &actor, id, rest);
            }
            let renamed = all().find(|stored| stored.former_names.contains(&name)).ok_or_else(Reply::not_found)?;
            let mut moved = request.url.clone();
            moved.set_path(format!("/api/v3/repositories/{}/{}", renamed.id, rest.join("/")).trim_end_matches('/'));
            Ok(Reply::refusal(if request.method == "GET" { 301 } else { 307 }, "Moved").with("location", moved))
        }
        ["repositories", id, rest @ ..] if state.repositories.contains_key(&number(id)?) => {
            repository::route(state, request, &actor, number(id)?, rest)
        }
        _ => Err(Reply::not_found()),
    }
}

fn number<T: std::str::FromStr>(segment: &str) -> Result<T, Reply> {
    segment.parse().map_err(|_| Reply::not_found())
}

/// A refusal that no state of GitHub's explains: the request itself is wrong.
fn violation(state: &mut GitHubState, status: u16, message: &str) -> Reply {
    state.violations.push(message.to_owned());
    Reply::refusal(status, message)
}
