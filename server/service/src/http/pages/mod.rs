//! The dashboard's pages. Each handler gathers what its page shows, `view` lays that out, and `templates/` holds the
//! markup.

mod actions;
mod aftermath;
mod api_reference;
mod comparison;
mod context;
mod deletions;
mod help;
mod inbox;
mod login;
mod objects;
mod repositories;
mod review;
mod review_loader;
mod sent_so_far;
mod settings;
mod setup;
mod timeline;
mod try_plan;
mod view;

use actix_web::http::{StatusCode, header};
use actix_web::web::{self, ServiceConfig};
use actix_web::{HttpRequest, HttpResponse, ResponseError};
use askama::Template;

pub use login::{keep_unsent_form, sign_in_instead};

use super::{access, problem};
use crate::error::Error;

pub fn routes(config: &mut ServiceConfig) {
    let repository = web::scope("/repos/{owner}/{repo}")
        .route("", web::get().to(repositories::show))
        .route("/acknowledgements", web::get().to(repositories::acknowledgements))
        .route("/settings", web::get().to(settings::show))
        .route("/settings", web::post().to(settings::create_token))
        .route("/settings/tokens/{token}/revocation", web::post().to(settings::revoke_token))
        .route("/deletion", web::post().to(deletions::repository))
        .route("/pulls/{number}/deletion", web::post().to(deletions::pull))
        .route("/objects", web::get().to(objects::search))
        .route("/objects/{change}", web::get().to(objects::history))
        .route("/pulls/{number}", web::get().to(review::pull))
        .route("/pulls/{number}/pushes", web::get().to(timeline::show))
        .route("/pulls/{number}/compare", web::get().to(comparison::show));
    let plan = web::scope("/plans/{id}")
        .route("", web::get().to(review::plan))
        .route("/deletion", web::post().to(deletions::plan))
        .route("/changes/{change}", web::get().to(review::change))
        .route("/changes/{change}/viewed", web::post().to(actions::mark_viewed))
        .route("/findings/{finding}/acknowledgement", web::post().to(actions::acknowledge));
    config
        .route("/", web::get().to(inbox::show))
        .route("/repos", web::get().to(repositories::index))
        .service(repository)
        .service(plan)
        .route("/try", web::get().to(try_plan::form))
        .route("/try", web::post().to(try_plan::review))
        .route("/rules", web::get().to(help::rules))
        .route("/help", web::get().to(help::start))
        .route("/docs/api", web::get().to(api_reference::show))
        .route("/login", web::get().to(login::show))
        .route("/login", web::post().to(login::with_token))
        .route("/login/once", web::get().to(login::with_code))
        .route("/login/github", web::get().to(login::to_github))
        .route("/login/github/callback", web::get().to(login::from_github))
        .route("/logout", web::post().to(login::sign_out))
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

/// A path that came from the client, if it leads to a page of this server; else the inbox's.
fn own_path(given: &str) -> &str {
    let is_plain = given.bytes().all(|byte| byte.is_ascii_graphic() && byte != b'\\');
    if is_plain && given.starts_with('/') && !given.starts_with("//") { given } else { "/" }
}

/// An error as a page. For want of credentials, the guard shows the sign-in form in its place.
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
struct ErrorPage<'a> {
    status: StatusCode,
    detail: String,
    unsaved: Option<Unsaved<'a>>,
    /// Who is signed in, where another account might be let in.
    login: Option<&'a str>,
}

/// Goes with the response of a refusal's page, so that `naming_the_account` can draw that page again.
#[derive(Clone)]
struct Refusal(String);

/// A 403 or 404 page again, with who is signed in and a way to change that. `None` for any other response.
pub async fn naming_the_account<B>(request: &HttpRequest, response: &HttpResponse<B>) -> Option<HttpResponse> {
    let Refusal(detail) = response.extensions().get().cloned()?;
    request.cookie(access::SESSION_COOKIE).filter(|_| request.method().is_safe())?;
    let (caller, status) = (access::reader(request).await.ok()?, response.status());
    Some(html(status, &ErrorPage { status, detail, unsaved: None, login: caller.login() }))
}

/// What a person typed into a form that was refused, and the path of that form's page.
struct Unsaved<'a> {
    text: &'a str,
    back: &'a str,
}

impl PageError {
    fn response_with(&self, unsaved: Option<Unsaved<'_>>) -> HttpResponse {
        let status = self.0.status_code();
        let page = ErrorPage { status, detail: problem::detail(&self.0), unsaved, login: None };
        let mut response = html(status, &page);
        if status == StatusCode::FORBIDDEN || status == StatusCode::NOT_FOUND {
            response.extensions_mut().insert(Refusal(page.detail));
        }
        if status == StatusCode::SERVICE_UNAVAILABLE || status == StatusCode::TOO_MANY_REQUESTS {
            response.headers_mut().insert(header::RETRY_AFTER, problem::retry_seconds(&self.0).into());
        }
        response
    }
}

impl ResponseError for PageError {
    fn error_response(&self) -> HttpResponse {
        self.response_with(None)
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_paths_of_this_server_are_followed() {
        assert_eq!(super::own_path("/plans/1?at=a#b"), "/plans/1?at=a#b");
        for elsewhere in ["", "//example.com", "/\\example.com", "/\t/example.com", "https://example.com", "/a\nb"] {
            assert_eq!(super::own_path(elsewhere), "/");
        }
    }
}
