//! The REST API's routes.

mod app;
mod checks;
mod comments;
mod repository;
mod user;

use super::auth;
use super::exchange::{Outcome, Reply, Request};
use super::world::World;

pub fn route(world: &mut World, request: &Request, path: &[&str]) -> Outcome {
    if request.header("user-agent").is_empty() {
        return Err(violation(world, 403, "Request forbidden: it has no User-Agent header"));
    }
    // GitHub has a default, but one that will move.
    if request.header("x-github-api-version") != "2022-11-28" {
        return Err(violation(world, 400, "'X-GitHub-Api-Version' is not pinned to 2022-11-28"));
    }
    let actor = auth::actor(world, request)?;
    match path {
        ["app" | "app-manifests" | "installation", ..] => app::route(world, request, &actor, path),
        ["user", rest @ ..] => user::route(world, request, actor.user()?, rest),
        ["repos", owner, name, rest @ ..] => {
            let name = format!("{owner}/{name}");
            let all = || world.repositories.values();
            if let Some(id) = all().find(|stored| stored.full_name.eq_ignore_ascii_case(&name)).map(|stored| stored.id)
            {
                return repository::route(world, request, &actor, id, rest);
            }
            let renamed = all().find(|stored| stored.former_names.contains(&name)).ok_or_else(Reply::not_found)?;
            let mut moved = request.url.clone();
            moved.set_path(format!("/api/v3/repositories/{}/{}", renamed.id, rest.join("/")).trim_end_matches('/'));
            Ok(Reply::refusal(if request.method == "GET" { 301 } else { 307 }, "Moved").with("location", moved))
        }
        ["repositories", id, rest @ ..] if world.repositories.contains_key(&number(id)?) => {
            repository::route(world, request, &actor, number(id)?, rest)
        }
        _ => Err(Reply::not_found()),
    }
}

fn number<T: std::str::FromStr>(segment: &str) -> Result<T, Reply> {
    segment.parse().map_err(|_| Reply::not_found())
}

/// A refusal that no state of GitHub's explains: the request itself is wrong.
fn violation(world: &mut World, status: u16, message: &str) -> Reply {
    world.violations.push(message.to_owned());
    Reply::refusal(status, message)
}
