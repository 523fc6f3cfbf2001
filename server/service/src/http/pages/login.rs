//! The pages for signing in, with GitHub or with the admin token, and for signing out.

use std::time::Duration;

use actix_web::cookie::Cookie;
use actix_web::http::{StatusCode, header};
use actix_web::web::{Data, Form};
use actix_web::{HttpRequest, HttpResponse};
use askama::Template;
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use serde::Deserialize;

use super::context::cookie;
use super::view::params::Params;
use super::{Page, html, own_path};
use crate::auth::session;
use crate::base::crypto::{self, random_token};
use crate::db::one_time_codes::{self, Purpose};
use crate::db::sessions;
use crate::error::Error;
use crate::http::access::{self, SESSION_COOKIE};
use crate::state::State;

/// Ties GitHub's answer to the browser that asked: the state, the PKCE verifier and the page to go on to.
const ATTEMPT_COOKIE: &str = "kubeplan_sign_in";
const ATTEMPT_LIFETIME: Duration = Duration::from_secs(600);

#[derive(Template)]
#[template(path = "login.html")]
struct LoginPage<'a> {
    has_github: bool,
    next: &'a str,
    refusal: Option<&'a str>,
}

async fn form(state: &State, status: StatusCode, next: &str, refusal: Option<&str>) -> Page {
    Ok(html(status, &LoginPage { has_github: session::oauth(state).await?.is_some(), next: own_path(next), refusal }))
}

async fn refuse(state: &State, next: &str, why: &str) -> Page {
    form(state, StatusCode::UNAUTHORIZED, next, Some(why)).await
}

/// The form, in place of a page that needs credentials.
pub async fn sign_in_instead(request: &HttpRequest) -> Page {
    let asked_for = request.uri().path_and_query().filter(|_| request.method().is_safe());
    let refusal = request.cookie(SESSION_COOKIE).map(|_| "Your session has ended. Sign in again.");
    form(access::state(request), StatusCode::UNAUTHORIZED, asked_for.map_or("/", |path| path.as_str()), refusal).await
}

pub async fn show(state: Data<State>) -> Page {
    form(&state, StatusCode::OK, "/", None).await
}

#[derive(Deserialize)]
pub struct TokenForm {
    token: String,
    #[serde(default)]
    next: String,
}

pub async fn with_token(state: Data<State>, given: Form<TokenForm>) -> Page {
    match crypto::is_same_secret(&state.admin_token, given.token.trim()) {
        true => as_admin(&state, &given.next).await,
        false => refuse(&state, &given.next, "That is not the admin token.").await,
    }
}

pub async fn with_code(state: Data<State>, request: HttpRequest) -> Page {
    match one_time_codes::redeem_code(&state.db, Purpose::SignIn, Params::parse(request.query_string()).text("code"))
        .await?
    {
        true => as_admin(&state, "/").await,
        false if request.cookie(SESSION_COOKIE).is_some() => Ok(go_to("/", [])),
        false => refuse(&state, "/", "That sign-in link was already used, or has expired.").await,
    }
}

async fn as_admin(state: &State, next: &str) -> Page {
    let token = session::open_for_admin(state).await?;
    Ok(go_to(own_path(next), [cookie(state, SESSION_COOKIE, token, session::ADMIN_LIFETIME)]))
}

pub async fn to_github(state: Data<State>, request: HttpRequest) -> Page {
    let oauth = session::oauth(&state).await?.ok_or_else(|| {
        Error::NotFound(
            "signing in with GitHub needs a GitHub App with a client ID and a client secret; use the admin token \
             instead"
                .into(),
        )
    })?;
    let (nonce, verifier) = (random_token(), random_token());
    let challenge = BASE64_URL_SAFE_NO_PAD.encode(crypto::sha256(&verifier));
    let next = BASE64_URL_SAFE_NO_PAD.encode(Params::parse(request.query_string()).text("next"));
    let attempt = cookie(&state, ATTEMPT_COOKIE, format!("{nonce}.{verifier}.{next}"), ATTEMPT_LIFETIME);
    Ok(go_to(&oauth.authorize_url(&callback_url(&state), &nonce, &challenge), [attempt]))
}

pub async fn from_github(state: Data<State>, request: HttpRequest) -> Page {
    let (params, attempt) = (Params::parse(request.query_string()), request.cookie(ATTEMPT_COOKIE));
    let parts: Vec<&str> = attempt.iter().flat_map(|attempt| attempt.value().split('.')).collect();
    let (Some(oauth), &[nonce, verifier, next]) = (session::oauth(&state).await?, &parts[..]) else {
        return refuse(&state, "/", "That sign-in was not started in this browser, or took too long. Try again.").await;
    };
    let next =
        BASE64_URL_SAFE_NO_PAD.decode(next).ok().and_then(|next| String::from_utf8(next).ok()).unwrap_or_default();
    if !crypto::is_same_secret(&nonce.into(), params.text("state")) {
        return refuse(&state, &next, "That answer from GitHub belongs to another sign-in. Try again.").await;
    }
    let tokens = match params.get("code") {
        Some(code) => oauth.redeem(code, &callback_url(&state), verifier).await.map_err(Error::from)?,
        None => None,
    };
    let Some(tokens) = tokens else { return refuse(&state, &next, "GitHub did not sign you in. Try again.").await };
    let token = session::open_for_user(&state, &oauth, &tokens).await?;
    let cookies = [cookie(&state, SESSION_COOKIE, token, session::USER_LIFETIME), removal(&state, ATTEMPT_COOKIE)];
    Ok(go_to(own_path(&next), cookies))
}

pub async fn sign_out(state: Data<State>, request: HttpRequest) -> Page {
    if let Some(session) = request.cookie(SESSION_COOKIE) {
        sessions::close(&state.db, session.value()).await?;
    }
    Ok(go_to("/login", [removal(&state, SESSION_COOKIE)]))
}

fn callback_url(state: &State) -> String {
    format!("{}/login/github/callback", state.public_url)
}

fn removal(state: &State, name: &'static str) -> Cookie<'static> {
    cookie(state, name, String::new(), Duration::ZERO)
}

fn go_to<const N: usize>(location: &str, cookies: [Cookie<'_>; N]) -> HttpResponse {
    let mut response = HttpResponse::SeeOther();
    for cookie in cookies {
        response.cookie(cookie);
    }
    response.insert_header((header::LOCATION, location)).finish()
}
