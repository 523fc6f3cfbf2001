//! The fake GitHub's endpoints outside the REST API: the OIDC issuer, the manifest flow, and a page for each pull
//! request.

use serde_json::{Value, json};
use url::Url;

use super::http::{Outcome, Reply, Request};
use super::state::{GitHubState, secret};
use super::{keys, oauth, rest};

const LONGEST_APP_NAME: usize = 34;

pub fn route(state: &mut GitHubState, request: &Request) -> Reply {
    let issuer = format!("{}/_services/token", state.url);
    let outcome = match (request.method.as_str(), &request.segments()[..]) {
        (_, ["api", "v3", path @ ..]) => rest::route(state, request, path),
        ("GET", ["_services", "token", ".well-known", "openid-configuration"]) => {
            Ok(Reply::ok(json!({"issuer": issuer, "jwks_uri": format!("{issuer}/.well-known/jwks")})))
        }
        ("GET", ["_services", "token", ".well-known", "jwks"]) => {
            let other_type = json!({"kty": "OKP", "crv": "Ed25519", "kid": "other", "x": "AAAA"});
            let keys = state.oidc_key_ids.iter().map(|id| keys::ISSUER.jwk(id));
            Ok(Reply::ok(json!({"keys": keys.chain([other_type]).collect::<Value>()})))
        }
        ("GET" | "POST", ["login", "oauth", "authorize"]) => oauth::authorize(state, request),
        ("POST", ["login", "oauth", "access_token"]) => Ok(oauth::access_token(state, request)),
        ("POST", ["settings", "apps", "new"] | ["organizations", _, "settings", "apps", "new"]) => {
            register(state, request)
        }
        ("GET", ["apps", _, "installations", "new"]) => Ok(Reply::new(200, "text/html", "<h1>Install</h1>".into())),
        ("GET", [owner, name, "pull", number]) => pull_page(state, &format!("{owner}/{name}"), number),
        _ => Err(Reply::not_found()),
    };
    outcome.unwrap_or_else(|refusal| refusal)
}

/// The App becomes what the manifest says, under a name that its owner has changed.
fn register(state: &mut GitHubState, request: &Request) -> Outcome {
    let invalid = || Reply::refusal(422, "The manifest is not valid");
    let manifest: Value = serde_json::from_str(&request.parameter("manifest")).map_err(|_| invalid())?;
    let name = manifest["name"].as_str().unwrap_or("app");
    if !manifest["url"].is_string() || name.len() > LONGEST_APP_NAME {
        return Err(invalid());
    }
    let mut back = manifest["redirect_url"].as_str().and_then(|url| Url::parse(url).ok()).ok_or_else(invalid)?;
    state.app.slug = format!("{name}-renamed");
    state.app.permissions = serde_json::from_value(manifest["default_permissions"].clone()).map_err(|_| invalid())?;
    state.app.events = serde_json::from_value(manifest["default_events"].clone()).map_err(|_| invalid())?;
    state.app.callback_urls = serde_json::from_value(manifest["callback_urls"].clone()).map_err(|_| invalid())?;
    state.app.hook_url = manifest["hook_attributes"]["url"].as_str().map(str::to_owned);

    let code = secret("", 40);
    back.query_pairs_mut().append_pair("code", &code).append_pair("state", &request.parameter("state"));
    state.manifest_codes.insert(code);
    Ok(Reply::redirect(back))
}

/// The comments and the head's checks, as plain text, for a person who is trying things out.
fn pull_page(state: &GitHubState, full_name: &str, number: &str) -> Outcome {
    let repository =
        state.repositories.values().find(|stored| stored.full_name == full_name).ok_or_else(Reply::not_found)?;
    let pull = number.parse().ok().and_then(|number| repository.pulls.get(&number)).ok_or_else(Reply::not_found)?;
    let mut page = format!("{full_name} #{number} at {}\n", pull.head());
    for run in repository.check_runs.iter().filter(|run| run.commit == pull.head()) {
        page += &format!("check {}: {}, {}\n", run.name, run.state(), run.title);
    }
    for comment in repository.comments.iter().filter(|comment| comment.number == pull.number) {
        page += &format!("\n{} wrote:\n{}\n", comment.author, comment.body);
    }
    Ok(Reply::new(200, "text/plain; charset=utf-8", page))
}
