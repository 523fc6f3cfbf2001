//! The pages for signing in, with GitHub or with the admin token, and for signing out.

use std::time::Duration;

use actix_web::cookie::Cookie;
use actix_web::dev::ServiceRequest;
use actix_web::http::{StatusCode, header};
use actix_web::web::{Data, Form};
use actix_web::{HttpMessage, HttpRequest, HttpResponse};
use askama::Template;
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use serde::Deserialize;
use url::{Position, Url};

use super::context::cookie;
use super::view::params::Params;
use super::{Page, html, own_path};
use crate::auth::session;
use crate::base::crypto::{self, random_token};
use crate::db::one_time_codes::{self, Purpose};
use crate::db::sessions;
use crate::error::{Error, Result};
use crate::http::access::{self, SESSION_COOKIE};
use crate::state::State;

/// Ties GitHub's answer to the browser that asked: the state, the PKCE verifier and the page to go on to.
const ATTEMPT_COOKIE: &str = "kubeplan_sign_in";
const ATTEMPT_LIFETIME: Duration = Duration::from_secs(600);

#[derive(Template)]
#[template(path = "login.html")]
struct LoginPage<'a> {
    /// GitHub sends the browser back to the public URL, so the sign-in must begin there too, for its cookie to be sent.
    github_sign_in: Option<String>,
    next: &'a str,
    refusal: Option<&'a str>,
    is_token_wrong: bool,
    unsent_reason: &'a str,
}

impl<'a> LoginPage<'a> {
    async fn new(state: &State, next: &'a str, refusal: Option<&'a str>) -> Result<Self> {
        let github_sign_in = session::oauth(state).await?.map(|_| format!("{}/login/github", state.public_url));
        Ok(LoginPage { github_sign_in, next: own_path(next), refusal, is_token_wrong: false, unsent_reason: "" })
    }
}

async fn refuse(state: &State, next: &str, why: &str) -> Page {
    Ok(html(StatusCode::UNAUTHORIZED, &LoginPage::new(state, next, Some(why)).await?))
}

/// What is worth keeping of a review page's form that came after the session's end.
#[derive(Clone, Default, Deserialize)]
#[serde(default)]
struct UnsentForm {
    reason: String,
    back: Option<String>,
}

/// Reads the form of a request that no handler will see, for `sign_in_instead`.
pub async fn keep_unsent_form(request: &mut ServiceRequest) {
    if let Ok(Form(form)) = request.extract::<Form<UnsentForm>>().await {
        request.extensions_mut().insert(form);
    }
}

/// The form, in place of a page that needs credentials. It leads on to that page, or to the page of a form.
pub async fn sign_in_instead(request: &HttpRequest) -> Page {
    let UnsentForm { reason, back } = request.extensions().get().cloned().unwrap_or_default();
    let next = match request.method().is_safe() {
        true => request.uri().path_and_query().map(ToString::to_string),
        false => back.or_else(|| referring_page(request)),
    };
    let refusal = request.cookie(SESSION_COOKIE).map(|_| "Your session has ended. Sign in again.");
    let page = LoginPage::new(access::state(request), next.as_deref().unwrap_or_default(), refusal).await?;
    Ok(html(StatusCode::UNAUTHORIZED, &LoginPage { unsent_reason: reason.trim(), ..page }))
}

/// The path and query of the page that the request came from.
fn referring_page(request: &HttpRequest) -> Option<String> {
    let url = Url::parse(request.headers().get(header::REFERER)?.to_str().ok()?).ok()?;
    Some(url[Position::BeforePath..].to_owned())
}

pub async fn show(state: Data<State>) -> Page {
    Ok(html(StatusCode::OK, &LoginPage::new(&state, "/", None).await?))
}

#[derive(Deserialize)]
pub struct TokenForm {
    token: String,
    #[serde(default)]
    next: String,
}

pub async fn with_token(state: Data<State>, given: Form<TokenForm>) -> Page {
    if crypto::is_same_secret(&state.admin_token, given.token.trim()) {
        return as_admin(&state, &given.next).await;
    }
    let page = LoginPage::new(&state, &given.next, Some("That is not the admin token.")).await?;
    Ok(html(StatusCode::UNAUTHORIZED, &LoginPage { is_token_wrong: true, ..page }))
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
    // The page that refused this account now asks for another, and leads back to itself.
    let back = Params::parse(request.query_string()).get("return").and_then(|_| referring_page(&request));
    Ok(go_to(back.as_deref().map_or("/login", own_path), [removal(&state, SESSION_COOKIE)]))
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
