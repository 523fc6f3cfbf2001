//! The HTTP server's routes and middleware. Only this module and `app::server` use actix's types.

mod access;
mod api;
mod assets;
mod availability;
mod body;
mod guard;
mod health;
mod observe;
mod pages;
mod problem;
mod webhook;

use actix_web::middleware::DefaultHeaders;
use actix_web::web::{self, ServiceConfig};
use actix_web::{HttpRequest, HttpResponse, ResponseError};

pub use availability::while_available;
pub use guard::guard;
pub use observe::observe;

use crate::error::Error;
use crate::state::State;

pub fn routes(config: &mut ServiceConfig, state: web::Data<State>) {
    let malformed = |error: &dyn std::error::Error| actix_web::Error::from(Error::Malformed(error.to_string()));
    config
        .app_data(web::QueryConfig::default().error_handler(move |error, _| malformed(&error)))
        .app_data(state)
        .service(web::scope("/api/v1").configure(api::routes))
        .route("/webhooks/github", web::post().to(webhook::receive))
        .route("/healthz", web::get().to(health::alive))
        .route("/readyz", web::get().to(health::ready))
        .route("/metrics", web::get().to(health::metrics))
        .route("/static/{path:.*}", web::get().to(assets::serve))
        .configure(pages::routes)
        .default_service(web::to(not_found));
}

pub fn headers(state: &State) -> DefaultHeaders {
    // Registering the App posts a form to GitHub.
    let github = url::Url::parse(&state.settings.hosts.web).map(|url| url.origin().ascii_serialization());
    let policy = format!(
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
         base-uri 'none'; frame-ancestors 'none'; form-action 'self' {}",
        github.unwrap_or_default()
    );
    DefaultHeaders::new()
        .add(("content-security-policy", policy))
        .add(("x-content-type-options", "nosniff"))
        .add(("referrer-policy", "same-origin"))
        .add(("cache-control", "no-store"))
}

async fn not_found(request: HttpRequest) -> HttpResponse {
    match request.path().starts_with("/api/") {
        true => {
            Error::NotFound(format!("the API has no {} at this path; /docs/api lists the operations", request.method()))
                .error_response()
        }
        false => pages::PageError::from(Error::no_such("page")).error_response(),
    }
}
