//! The pages.

mod login;
mod plan;
mod repositories;
mod setup;

use actix_web::http::{StatusCode, header};
use actix_web::web::{self, ServiceConfig};
use actix_web::{HttpResponse, ResponseError};
use askama::Template;

use super::problem;
use crate::error::Error;

pub fn routes(config: &mut ServiceConfig) {
    config
        .route("/", web::get().to(repositories::index))
        .route("/repos/{owner}/{repo}", web::get().to(repositories::show))
        .route("/repos/{owner}/{repo}/pulls/{number}", web::get().to(repositories::pull))
        .route("/plans/{id}", web::get().to(plan::show))
        .route("/login", web::post().to(login::with_token))
        .route("/login/once", web::get().to(login::with_code))
        .route("/setup", web::get().to(setup::show))
        .route("/setup/callback", web::get().to(setup::callback));
}

type Page = Result<HttpResponse, PageError>;

fn html(status: StatusCode, template: &impl Template) -> HttpResponse {
    match template.render() {
        Ok(body) => HttpResponse::build(status).content_type("text/html; charset=utf-8").body(body),
        Err(error) => Error::Internal(error.into()).error_response(),
    }
}

fn page(template: &impl Template) -> Page {
    Ok(html(StatusCode::OK, template))
}

fn redirect(to: &str) -> HttpResponse {
    HttpResponse::SeeOther().insert_header((header::LOCATION, to)).finish()
}

/// An error as a page. For want of credentials, that is the sign-in form.
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub struct PageError(#[from] Error);

impl From<sqlx::Error> for PageError {
    fn from(error: sqlx::Error) -> Self {
        PageError(error.into())
    }
}

#[derive(Template)]
#[template(path = "error.html")]
struct ErrorPage {
    title: &'static str,
    detail: String,
}

impl ResponseError for PageError {
    fn error_response(&self) -> HttpResponse {
        match self.0.status_code() {
            StatusCode::UNAUTHORIZED => login::form(None),
            status => {
                let title = status.canonical_reason().unwrap_or("Error");
                html(status, &ErrorPage { title, detail: problem::detail(&self.0) })
            }
        }
    }
}
