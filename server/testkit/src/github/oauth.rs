//! Signing people in: the web flow with PKCE, and refresh tokens.

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use ring::digest;
use serde_json::{Value, json};
use url::{Url, form_urlencoded};

use super::http::{Outcome, Reply, Request};
use super::state::{GitHubState, secret};
use super::{CLIENT_ID, CLIENT_SECRET};

const LOGIN_FORM: &str = r#"<!doctype html><html lang="en"><title>Sign in to GitHub</title>
<form method="post"><label>Login <input id="login" name="login"></label> <button id="authorize">Authorize</button></form>"#;

/// What a code stands for.
pub struct Grant {
    login: String,
    redirect_uri: String,
    challenge: String,
}

pub struct UserToken {
    pub login: String,
    pub access: String,
    pub is_expired: bool,
    refresh: String,
}

/// GitHub only recommends `state` and PKCE; the fake insists.
pub fn authorize(state: &mut GitHubState, request: &Request) -> Outcome {
    let [client_id, redirect_uri, nonce, challenge, method, typed] =
        ["client_id", "redirect_uri", "state", "code_challenge", "code_challenge_method", "login"]
            .map(|name| request.parameter(name));
    if client_id != CLIENT_ID {
        return Err(Reply::not_found());
    }
    if !state.app.callback_urls.contains(&redirect_uri) {
        return Err(Reply::refusal(400, "The redirect_uri is not associated with this application."));
    }
    if nonce.is_empty() || method != "S256" || challenge.len() != 43 {
        return Err(Reply::refusal(400, "A state and an S256 code challenge are needed."));
    }
    let typed = Some(typed).filter(|_| request.method == "POST");
    let Some(login) = typed.or_else(|| state.browser_user.clone()) else {
        return Ok(Reply::new(200, "text/html", LOGIN_FORM.into()));
    };
    let (code, mut back) = (secret("", 20), Url::parse(&redirect_uri).unwrap());
    back.query_pairs_mut().append_pair("code", &code).append_pair("state", &nonce);
    state.grants.insert(code, Grant { login, redirect_uri, challenge });
    Ok(Reply::redirect(back))
}

/// Failures come as 200 too, and the answer is a form unless JSON is asked for.
pub fn access_token(state: &mut GitHubState, request: &Request) -> Reply {
    let answer = match redeem(state, request) {
        Ok(login) => issue(state, login),
        Err(error) => json!({"error": error, "error_description": error.replace('_', " ")}),
    };
    if request.header("accept").contains("application/json") {
        return Reply::ok(answer);
    }
    let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let pairs = answer.as_object().unwrap().iter().map(|(name, value)| (name, text(value)));
    let form = form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish();
    Reply::new(200, "application/x-www-form-urlencoded", form)
}

/// A code and a refresh token each work once. Returns whose it was.
fn redeem(state: &mut GitHubState, request: &Request) -> Result<String, &'static str> {
    if request.parameter("client_id") != CLIENT_ID || request.parameter("client_secret") != CLIENT_SECRET {
        return Err("incorrect_client_credentials");
    }
    if request.parameter("grant_type") == "refresh_token" {
        let at = state.user_tokens.iter().position(|token| token.refresh == request.parameter("refresh_token"));
        return Ok(state.user_tokens.remove(at.ok_or("bad_refresh_token")?).login);
    }
    let grant = state.grants.remove(&request.parameter("code")).ok_or("bad_verification_code")?;
    let proof = digest::digest(&digest::SHA256, request.parameter("code_verifier").as_bytes());
    match () {
        () if request.parameter("redirect_uri") != grant.redirect_uri => Err("redirect_uri_mismatch"),
        () if BASE64_URL_SAFE_NO_PAD.encode(proof) != grant.challenge => Err("bad_verification_code"),
        () => Ok(grant.login),
    }
}

fn issue(state: &mut GitHubState, login: String) -> Value {
    let token = UserToken { login, access: secret("ghu_", 36), refresh: secret("ghr_", 76), is_expired: false };
    let answer = json!({
        "access_token": token.access,
        "expires_in": 8 * 3600,
        "refresh_token": token.refresh,
        "refresh_token_expires_in": 15_897_600,
        "scope": "",
        "token_type": "bearer",
    });
    state.user_tokens.push(token);
    answer
}
