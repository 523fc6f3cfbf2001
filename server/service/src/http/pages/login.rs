//! Signing in as the admin.

use std::time::Duration;

use actix_web::cookie::{Cookie, SameSite};
use actix_web::http::{StatusCode, header};
use actix_web::web::{Data, Form, Query};
use actix_web::{HttpRequest, HttpResponse};
use anyhow::Context;
use askama::Template;
use serde::Deserialize;

use super::{Page, html, redirect};
use crate::crypto;
use crate::db::access::{self, Purpose};
use crate::error::Error;
use crate::http::access::SESSION_COOKIE;
use crate::state::State;

const SESSION_LIFETIME: Duration = Duration::from_secs(12 * 3600);

#[derive(Template)]
#[template(path = "login.html")]
struct LoginPage {
    refusal: Option<&'static str>,
}

pub fn form(refusal: Option<&'static str>) -> HttpResponse {
    html(StatusCode::UNAUTHORIZED, &LoginPage { refusal })
}

#[derive(Deserialize)]
pub struct TokenForm {
    token: String,
}

pub async fn with_token(state: Data<State>, request: HttpRequest, given: Form<TokenForm>) -> Page {
    if !crypto::is_same_secret(&state.admin_token, given.token.trim()) {
        return Ok(form(Some("That is not the admin token.")));
    }
    // The form stands in for the page that was asked for.
    let referrer = request.headers().get(header::REFERER).and_then(|value| value.to_str().ok());
    let path = referrer.and_then(|url| url.strip_prefix(&state.public_url));
    match path.filter(|path| path.starts_with('/') && !path.starts_with("/login")) {
        Some(path) => open_session(&state, &format!("{}{path}", state.public_url)).await,
        None => open_session(&state, "/").await,
    }
}

#[derive(Deserialize)]
pub struct CodeQuery {
    code: String,
}

pub async fn with_code(state: Data<State>, given: Query<CodeQuery>) -> Page {
    match access::redeem_code(&state.db, Purpose::SignIn, &given.code).await? {
        true => open_session(&state, "/").await,
        false => Ok(form(Some("That link was already used, or has expired."))),
    }
}

async fn open_session(state: &State, next: &str) -> Page {
    let cookie = Cookie::build(SESSION_COOKIE, access::open_session(&state.db, SESSION_LIFETIME).await?)
        .path("/")
        .http_only(true)
        .same_site(SameSite::Lax)
        .secure(state.public_url.starts_with("https:"));
    let mut response = redirect(next);
    response.add_cookie(&cookie.finish()).context("cannot set the cookie").map_err(Error::from)?;
    Ok(response)
}
