//! The endpoints for probes and monitoring: `/healthz`, `/readyz` and `/metrics`.

use std::time::Duration;

use actix_web::web::{Data, Json};
use actix_web::{HttpRequest, HttpResponse};
use serde_json::{Value, json};

use super::access;
use crate::base::crypto;
use crate::base::metrics::METRICS;
use crate::db;
use crate::error::{Error, Result};
use crate::state::State;

/// Well within a scrape's usual timeout: the other metrics matter most while the database is away.
const BACKLOG_TIMEOUT: Duration = Duration::from_secs(2);

pub async fn alive() -> Json<Value> {
    Json(json!({ "service": "kubeplan", "status": "ok" }))
}

pub async fn ready(state: Data<State>) -> Result<Json<Value>> {
    db::version(&state.db).await?;
    Ok(alive().await)
}

pub async fn metrics(state: Data<State>, request: HttpRequest) -> Result<HttpResponse> {
    if let Some(token) = &state.settings.operations.metrics_token
        && !crypto::is_same_secret(token, access::bearer_token(&request)?)
    {
        return Err(Error::Unauthenticated("/metrics needs the token in the server's KUBEPLAN_METRICS_TOKEN".into()));
    }
    let backlog = tokio::time::timeout(BACKLOG_TIMEOUT, db::queue::backlog(&state.db)).await;
    let text = METRICS.encode(backlog.ok().and_then(Result::ok), state.limits.memory.reserved_bytes());
    Ok(HttpResponse::Ok().content_type("application/openmetrics-text; version=1.0.0; charset=utf-8").body(text))
}
