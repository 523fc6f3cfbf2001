//! Receives GitHub's webhooks. It verifies and stores each delivery, and `jobs::webhook` acts on it later.

use actix_web::web::{Data, Payload};
use actix_web::{HttpRequest, HttpResponse};
use anyhow::Context;

use super::body;
use crate::base::crypto;
use crate::db;
use crate::error::{Error, Result, blocking};
use crate::github::events;
use crate::queue::{self, Job};
use crate::state::State;

/// GitHub sends nothing larger.
const LARGEST_PAYLOAD: usize = 25 << 20;

pub async fn receive(state: Data<State>, request: HttpRequest, payload: Payload) -> Result<HttpResponse> {
    let header = |name: &str| request.headers().get(name).and_then(|value| value.to_str().ok());
    let app =
        state.app().await?.ok_or_else(|| Error::NotFound("no GitHub App is set up; register one at /setup".into()))?;
    let secret = app.credentials.webhook_secret.clone().ok_or_else(|| {
        Error::Forbidden(
            "KUBEPLAN_GITHUB_WEBHOOK_SECRET is not set, so the server cannot verify webhook deliveries".into(),
        )
    })?;
    let signature = header("x-hub-signature-256").and_then(|value| hex::decode(value.strip_prefix("sha256=")?).ok());
    let signature =
        signature.ok_or_else(|| Error::Unauthenticated("X-Hub-Signature-256 is missing or malformed".into()))?;
    let name = header("x-github-event").unwrap_or_default().to_owned();

    let (body, reservation) = body::delivery(&request, payload, LARGEST_PAYLOAD).await?;
    let event = blocking(move || {
        let _reservation = reservation;
        if !crypto::is_signed(&secret, &body, &signature) {
            return Err(Error::Unauthenticated("the signature does not match; check the webhook secret".into()));
        }
        let payload = serde_json::from_slice(&body).map_err(|_| Error::Malformed("the body is not JSON".into()))?;
        let event = events::read(&name, &payload).map_err(|error| Error::Malformed(error.to_string()))?;
        Ok(event.as_ref().map(serde_json::to_string).transpose().context("cannot encode the event")?)
    })
    .await?;

    let guid = header("x-github-delivery").filter(|guid| guid.len() <= 100);
    let guid = guid.ok_or_else(|| Error::Malformed("X-GitHub-Delivery is missing".into()))?;
    let mut transaction = state.db.begin().await?;
    db::deliveries::insert(&mut *transaction, guid, event.as_deref()).await?;
    // Also for a repeat: an event that was handled is not handled again, and one that failed gets another chance.
    if event.is_some() {
        queue::enqueue(&mut *transaction, Job::Delivery { guid: guid.to_owned() }).await?;
    }
    transaction.commit().await?;
    Ok(HttpResponse::Accepted().finish())
}
