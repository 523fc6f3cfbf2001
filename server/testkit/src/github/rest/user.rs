//! What a person's token reaches. Only explicit access is listed.

use std::collections::BTreeSet;

use super::number;
use crate::github::exchange::{Outcome, Reply, Request};
use crate::github::shapes;
use crate::github::world::World;

pub fn route(world: &mut World, request: &Request, login: &str, path: &[&str]) -> Outcome {
    let own = world.repositories.values().filter(|stored| stored.roles.contains_key(login));
    let reached: Vec<(i64, i64)> = own.filter_map(|stored| Some((stored.installation?, stored.id))).collect();
    let installations: BTreeSet<i64> = reached.iter().map(|(installation, _)| *installation).collect();
    match (request.method.as_str(), path) {
        ("GET", []) => Ok(Reply::ok(shapes::user(world, login))),
        ("GET", ["installations"]) => {
            let shapes = installations.into_iter().map(|id| shapes::installation(world, id));
            Ok(request.counted_page("installations", shapes.collect()))
        }
        ("GET", ["installations", id, "repositories"]) if installations.contains(&number(id)?) => {
            let wanted = number(id)?;
            if world.installations[&wanted].suspended {
                return Err(Reply::refusal(403, "This installation has been suspended"));
            }
            let ids = reached.into_iter().filter(|(installation, _)| *installation == wanted).map(|(_, id)| id);
            Ok(request.counted_page("repositories", ids.map(|id| shapes::repository_for(world, id, login)).collect()))
        }
        _ => Err(Reply::not_found()),
    }
}
