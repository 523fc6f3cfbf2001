//! Middleware that answers 503 at once while the database is down or the server is stopping, so that requests do not
//! pile up.

use std::time::Duration;

use actix_web::body::MessageBody;
use actix_web::dev::{ServiceRequest, ServiceResponse};
use actix_web::middleware::Next;
use actix_web::web::Data;

use super::pages::PageError;
use crate::error::Error;
use crate::state::State;

/// A request that takes longer makes the server check on the database.
const SLOW_REQUEST: Duration = Duration::from_secs(1);
const NEED_NO_DATABASE: [&str; 4] = ["/healthz", "/metrics", "/static/", "/api/v1/openapi.json"];
const NO_PAGES: [&str; 3] = ["/api/", "/webhooks/", "/readyz"];

pub async fn while_available(
    state: Data<State>,
    request: ServiceRequest,
    next: Next<impl MessageBody>,
) -> actix_web::Result<ServiceResponse<impl MessageBody>> {
    let is_among = |prefixes: &[&str]| prefixes.iter().any(|prefix| request.path().starts_with(prefix));
    let is_page = !is_among(&NO_PAGES);
    if is_among(&NEED_NO_DATABASE) {
        return next.call(request).await;
    }
    let unavailable = |why: &str, seconds| {
        let error = Error::Busy { why: format!("{why}; try again"), retry_after: Duration::from_secs(seconds) };
        Err(if is_page { PageError::from(error).into() } else { error.into() })
    };
    let Some(_under_way) = state.limits.begin_request() else { return unavailable("this server is shutting down", 1) };
    if !state.db_health.was_down() || state.db_health.is_up(&state.db).await {
        let outage = async {
            tokio::time::sleep(SLOW_REQUEST).await;
            while state.db_health.is_up(&state.db).await {
                tokio::time::sleep(SLOW_REQUEST).await;
            }
        };
        tokio::select! {
            biased;
            response = next.call(request) => return response,
            () = outage => {}
        }
    }
    unavailable("the database is unavailable", 5)
}
