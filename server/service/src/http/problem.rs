//! Turns an error into an HTTP status and an RFC 9457 problem document.

use actix_web::http::{StatusCode, header};
use actix_web::{HttpResponse, ResponseError};
use chrono::Utc;
use serde_json::json;

use crate::error::Error;
use crate::github;

const USUAL_RETRY_SECONDS: i64 = 5;

impl ResponseError for Error {
    fn status_code(&self) -> StatusCode {
        match self {
            Error::Malformed(_) => StatusCode::BAD_REQUEST,
            Error::Invalid(_) => StatusCode::UNPROCESSABLE_ENTITY,
            Error::Unauthenticated(_) => StatusCode::UNAUTHORIZED,
            Error::Forbidden(_) => StatusCode::FORBIDDEN,
            Error::NotFound(_) => StatusCode::NOT_FOUND,
            Error::Conflict(_) => StatusCode::CONFLICT,
            Error::TooLarge(_) => StatusCode::PAYLOAD_TOO_LARGE,
            Error::WrongMethod(_) => StatusCode::METHOD_NOT_ALLOWED,
            Error::Unsupported(_) => StatusCode::UNSUPPORTED_MEDIA_TYPE,
            Error::Stalled(_) => StatusCode::REQUEST_TIMEOUT,
            Error::TooMany { .. } => StatusCode::TOO_MANY_REQUESTS,
            Error::GitHub(error) if error.is_permanent() => StatusCode::BAD_GATEWAY,
            Error::Busy { .. } | Error::NeverFetched { .. } | Error::GitHub(_) => StatusCode::SERVICE_UNAVAILABLE,
            Error::Database(error) if is_outage(error) => StatusCode::SERVICE_UNAVAILABLE,
            Error::Database(_) | Error::Internal(_) => StatusCode::INTERNAL_SERVER_ERROR,
        }
    }

    fn error_response(&self) -> HttpResponse {
        let status = self.status_code();
        let mut response = HttpResponse::build(status);
        match status {
            StatusCode::UNAUTHORIZED => response.insert_header((header::WWW_AUTHENTICATE, "Bearer")),
            StatusCode::SERVICE_UNAVAILABLE | StatusCode::TOO_MANY_REQUESTS => {
                response.insert_header((header::RETRY_AFTER, retry_seconds(self)))
            }
            _ => &mut response,
        };
        let problem = json!({
            "type": "about:blank",
            "title": status.canonical_reason(),
            "status": status.as_u16(),
            "detail": detail(self),
        });
        response.content_type("application/problem+json").body(format!("{problem}\n"))
    }
}

/// What the client is told. The server's own failures go to the log instead.
pub(super) fn detail(error: &Error) -> String {
    let told = match error {
        Error::Database(cause) if is_outage(cause) => "the database is unavailable; try again",
        Error::Database(_) | Error::Internal(_) => "kubeplan had an internal error; the server's log has the cause",
        _ => return error.to_string(),
    };
    tracing::error!(%error, "a request failed");
    told.into()
}

fn is_outage(error: &sqlx::Error) -> bool {
    // The classes of lost connections, conflicts, exhausted resources and shutdowns.
    let is_passing = |code: &str| ["08", "40", "53", "57"].iter().any(|class| code.starts_with(class));
    match error {
        sqlx::Error::Io(_) | sqlx::Error::Tls(_) | sqlx::Error::PoolTimedOut | sqlx::Error::PoolClosed => true,
        sqlx::Error::Database(error) => error.code().is_some_and(|code| is_passing(&code)),
        _ => false,
    }
}

pub(super) fn retry_seconds(error: &Error) -> i64 {
    match error {
        Error::NeverFetched { source: github::Error::RateLimited { until, .. }, .. }
        | Error::GitHub(github::Error::RateLimited { until, .. }) => (*until - Utc::now()).num_seconds().max(0) + 1,
        Error::Busy { retry_after, .. } | Error::TooMany { retry_after, .. } => {
            retry_after.as_secs_f64().ceil().max(1.0) as i64
        }
        _ => USUAL_RETRY_SECONDS,
    }
}
