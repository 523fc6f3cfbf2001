//! The fake GitHub's endpoints for a signed-in person. They list only repositories that the person was given access to.

use std::collections::BTreeSet;

use super::number;
use crate::github::http::{Outcome, Reply, Request};
use crate::github::payloads;
use crate::github::state::GitHubState;

pub fn route(state: &mut GitHubState, request: &Request, login: &str, path: &[&str]) -> Outcome {
    let own = state.repositories.values().filter(|stored| stored.roles.contains_key(login));
    let reached: Vec<(i64, i64)> = own.filter_map(|stored| Some((stored.installation?, stored.id))).collect();
    let installations: BTreeSet<i64> = reached.iter().map(|(installation, _)| *installation).collect();
    match (request.method.as_str(), path) {
        ("GET", []) => Ok(Reply::ok(payloads::user(state, login))),
        ("GET", ["installations"]) => {
            let payloads = installations.into_iter().map(|id| payloads::installation(state, id));
            Ok(request.counted_page("installations", payloads.collect()))
        }
        ("GET", ["installations", id, "repositories"]) if installations.contains(&number(id)?) => {
            let wanted = number(id)?;
            if state.installations[&wanted].suspended {
                return Err(Reply::refusal(403, "This installation has been suspended"));
            }
            let ids = reached.into_iter().filter(|(installation, _)| *installation == wanted).map(|(_, id)| id);
            Ok(request.counted_page("repositories", ids.map(|id| payloads::repository_for(state, id, login)).collect()))
        }
        _ => Err(Reply::not_found()),
    }
}
