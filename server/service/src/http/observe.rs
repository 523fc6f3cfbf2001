//! Middleware that gives every request an id, logs it, and counts it in the metrics.

use std::time::Instant;

use actix_web::body::MessageBody;
use actix_web::dev::{ServiceRequest, ServiceResponse};
use actix_web::error::InternalError;
use actix_web::http::Method;
use actix_web::http::header::{HeaderName, HeaderValue};
use actix_web::middleware::Next;
use tracing::Instrument;
use uuid::Uuid;

use crate::base::metrics::METRICS;

const REQUEST_ID: HeaderName = HeaderName::from_static("x-request-id");
const UPLOAD_ROUTE: &str = "/api/v1/repos/{owner}/{repo}/plans";
/// Machines ask for these all day.
const QUIET_ROUTES: [&str; 3] = ["/healthz", "/readyz", "/metrics"];
const USUAL_METHODS: [Method; 5] = [Method::GET, Method::HEAD, Method::POST, Method::PUT, Method::DELETE];

pub async fn observe(
    request: ServiceRequest,
    next: Next<impl MessageBody>,
) -> actix_web::Result<ServiceResponse<impl MessageBody>> {
    let began = Instant::now();
    let id = request_id(&request);
    // Labels come from a fixed set. The query is left out of the log, since it can hold a sign-in code.
    let method = USUAL_METHODS.into_iter().find(|method| method == request.method());
    let method = method.as_ref().map_or("other", Method::as_str);
    let route = request.match_pattern().unwrap_or_else(|| "other".into());
    let path: String = request.path().chars().take(300).collect();

    // At this level, so that a filter which lets only errors through still shows whose they are.
    let span = tracing::error_span!("request", request_id = id);
    let answered = next.call(request).instrument(span.clone()).await;
    let _entered = span.enter();
    let mut answered = answered.map_err(|error| error.error_response());
    let (status, headers) = match &mut answered {
        Ok(response) => (response.status().as_u16(), response.headers_mut()),
        Err(response) => (response.status().as_u16(), response.headers_mut()),
    };
    headers.insert(REQUEST_ID, HeaderValue::from_str(&id)?);

    let took = began.elapsed();
    METRICS.request(method, &route, status, took);
    if method == "POST" && route == UPLOAD_ROUTE {
        METRICS.upload(status);
    }
    let milliseconds = took.as_micros() as f64 / 1000.0;
    if QUIET_ROUTES.contains(&route.as_str()) {
        tracing::debug!(method, path, status, milliseconds, "answered");
    } else {
        tracing::info!(method, path, status, milliseconds, "answered");
    }
    answered.map_err(|response| InternalError::from_response("answered before routing", response).into())
}

/// A proxy's id is kept, so that its log and this one can be joined.
fn request_id(request: &ServiceRequest) -> String {
    let is_plain =
        |id: &&str| (1..=64).contains(&id.len()) && id.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
    let given = request.headers().get(REQUEST_ID).and_then(|value| value.to_str().ok()).filter(is_plain);
    given.map_or_else(|| Uuid::now_v7().simple().to_string(), str::to_owned)
}
