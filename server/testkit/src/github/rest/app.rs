//! The fake GitHub's endpoints for the App, its installations and its webhook deliveries.

use chrono::{TimeDelta, Utc};
use serde_json::{Value, json};

use super::number;
use crate::github::auth::{Actor, not_accessible};
use crate::github::http::{Outcome, Reply, Request};
use crate::github::state::{APP_ID, GitHubState, InstallationToken, secret};
use crate::github::webhooks::Delivery;
use crate::github::{CLIENT_SECRET, WEBHOOK_SECRET, keys, payloads};

pub fn route(state: &mut GitHubState, request: &Request, actor: &Actor, path: &[&str]) -> Outcome {
    if path[0] == "app" {
        actor.must_be_app()?;
    }
    match (request.method.as_str(), path) {
        ("POST", ["app-manifests", code, "conversions"]) if state.manifest_codes.remove(*code) => {
            let mut app = payloads::app(state);
            app["pem"] = keys::APP.pem.as_str().into();
            app["webhook_secret"] = WEBHOOK_SECRET.into();
            app["client_secret"] = CLIENT_SECRET.into();
            Ok(Reply::json(201, app))
        }
        ("GET", ["app"]) => Ok(Reply::ok(payloads::app(state))),
        ("GET", ["app", "installations"]) => {
            let ids: Vec<i64> = state.installations.keys().copied().collect();
            Ok(request.page(ids.into_iter().map(|id| payloads::installation(state, id)).collect(), Value::from))
        }
        ("GET", ["app", "installations", id]) if state.installations.contains_key(&number(id)?) => {
            Ok(Reply::ok(payloads::installation(state, number(id)?)))
        }
        ("POST", ["app", "installations", id, "access_tokens"]) => access_token(state, number(id)?),
        ("GET", ["app", "hook", "config"]) => {
            let url = state.app.hook_url.as_ref().ok_or_else(Reply::not_found)?;
            Ok(Reply::ok(json!({"url": url, "content_type": "json", "secret": "********", "insecure_ssl": "0"})))
        }
        ("GET", ["app", "hook", "deliveries"]) => Ok(request.page(deliveries(state, request), Value::from)),
        ("POST", ["app", "hook", "deliveries", id, "attempts"]) => {
            let id: i64 = number(id)?;
            let delivery = state.hooks.sent.iter().find(|sent| sent.id == id).ok_or_else(Reply::not_found)?;
            state.redeliver(delivery.clone());
            Ok(Reply::json(202, json!({})))
        }
        ("GET", ["installation", "repositories"]) => {
            let Actor::Installation(id) = actor else { return Err(not_accessible()) };
            let own = state.repositories.values().filter(|stored| stored.installation == Some(*id));
            let ids: Vec<i64> = own.map(|stored| stored.id).collect();
            Ok(request
                .counted_page("repositories", ids.into_iter().map(|id| payloads::repository(state, id)).collect()))
        }
        _ => Err(Reply::not_found()),
    }
}

fn access_token(state: &mut GitHubState, installation: i64) -> Outcome {
    if state.installations.get(&installation).ok_or_else(Reply::not_found)?.suspended {
        return Err(Reply::refusal(403, "This installation has been suspended"));
    }
    let token = format!("ghs_{APP_ID}_{}.{}.{}", secret("", 40), secret("-", 380), secret("_", 86));
    let made = InstallationToken { installation, permissions: state.app.permissions.clone() };
    state.installation_tokens.insert(token.clone(), made);
    let expires_at = payloads::time(Utc::now() + TimeDelta::hours(1));
    let permissions = &state.app.permissions;
    Ok(Reply::json(201, json!({"token": token, "expires_at": expires_at, "permissions": permissions})))
}

/// Newest first.
fn deliveries(state: &GitHubState, request: &Request) -> Vec<Value> {
    let unwanted = |sent: &Delivery| if (200..300).contains(&sent.status) { "failure" } else { "success" };
    let shape = |sent: &Delivery| {
        json!({
            "id": sent.id,
            "guid": sent.guid,
            "delivered_at": payloads::time(sent.at),
            "redelivery": sent.is_redelivery,
            "status_code": sent.status,
            "event": sent.event,
            "action": sent.payload["action"],
        })
    };
    state.hooks.sent.iter().rev().filter(|sent| request.parameter("status") != unwanted(sent)).map(shape).collect()
}
