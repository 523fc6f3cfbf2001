//! Webhooks: signed, sent one after another, and never retried unless the App asks.

use std::collections::VecDeque;
use std::time::Duration;

use chrono::{DateTime, Utc};
use ring::hmac;
use serde_json::{Value, json};

use super::state::GitHubState;
use super::{FakeGitHub, Shared, WEBHOOK_SECRET, payloads};

/// An App gets other events without subscribing.
pub const SUBSCRIBABLE: [&str; 7] =
    ["installation_target", "issue_comment", "merge_group", "pull_request", "push", "repository", "workflow_run"];

#[derive(Debug, Clone)]
pub struct Delivery {
    pub id: i64,
    pub guid: String,
    pub event: String,
    pub payload: Value,
    pub is_redelivery: bool,
    /// 0 where nothing answered.
    pub status: u16,
    pub at: DateTime<Utc>,
}

#[derive(Default)]
pub struct Hooks {
    waiting: VecDeque<Delivery>,
    held: Option<Vec<Delivery>>,
    is_sending: bool,
    pub sent: Vec<Delivery>,
}

/// The value of `X-Hub-Signature-256`.
pub fn signature(secret: &str, body: &[u8]) -> String {
    format!("sha256={}", hex::encode(hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, secret.as_bytes()), body)))
}

impl GitHubState {
    pub fn emit(&mut self, event: &str, payload: Value) {
        if SUBSCRIBABLE.contains(&event) && !self.app.events.iter().any(|subscribed| subscribed == event) {
            return;
        }
        let guid = format!("{:032x}", fastrand::u128(..));
        let (id, event, at) = (self.new_id(), event.to_owned(), Utc::now());
        let delivery = Delivery { id, guid, event, payload, is_redelivery: false, status: 0, at };
        match &mut self.hooks.held {
            Some(held) => held.push(delivery),
            None => self.hooks.waiting.push_back(delivery),
        }
    }

    pub fn emit_for_installation(&mut self, event: &str, action: &str, id: i64) {
        let payload = json!({"action": action, "installation": payloads::installation(self, id)});
        self.emit(event, payload);
    }

    /// Nothing is sent where the App is not installed, or is suspended.
    pub fn emit_for_repository(&mut self, event: &str, repository: i64, sender: &str, mut payload: Value) {
        let installation = self.repository(repository).installation;
        let Some(id) = installation.filter(|id| !self.installations[id].suspended) else { return };
        payload["installation"] = json!({"id": id});
        payload["repository"] = payloads::repository(self, repository);
        payload["sender"] = payloads::user(self, sender);
        self.emit(event, payload);
    }

    pub fn redeliver(&mut self, delivery: Delivery) {
        let id = self.new_id();
        self.hooks.waiting.push_back(Delivery { id, is_redelivery: true, ..delivery });
    }
}

impl FakeGitHub {
    /// Keeps webhooks back from now on.
    pub fn hold_webhooks(&self) {
        self.state.lock().hooks.held.get_or_insert_default();
    }

    /// Sends webhooks again, beginning with what `arrange` leaves of those that were kept back.
    pub fn release_webhooks(&self, arrange: impl FnOnce(&mut Vec<Delivery>)) {
        let hooks = &mut self.state.lock().hooks;
        let mut held = hooks.held.take().unwrap_or_default();
        arrange(&mut held);
        hooks.waiting.extend(held);
    }

    pub fn deliveries(&self) -> Vec<Delivery> {
        self.state.lock().hooks.sent.clone()
    }

    pub fn redeliver(&self, delivery: Delivery) {
        self.state.lock().redeliver(delivery);
    }

    /// How many were sent, if none is on its way.
    pub fn deliveries_once_idle(&self) -> Option<usize> {
        let hooks = &self.state.lock().hooks;
        (hooks.waiting.is_empty() && !hooks.is_sending).then_some(hooks.sent.len())
    }
}

pub async fn deliver_for_ever(state: Shared) {
    let client = crate::client::http();
    loop {
        let (next, url) = {
            let mut state = state.lock();
            let next = state.hooks.waiting.pop_front();
            state.hooks.is_sending = next.is_some();
            (next, state.app.hook_url.clone())
        };
        let (Some(delivery), Some(url)) = (next, url) else {
            tokio::time::sleep(Duration::from_millis(10)).await;
            continue;
        };
        let body = delivery.payload.to_string();
        let request = (client.post(url).header("content-type", "application/json"))
            .header("user-agent", "GitHub-Hookshot/fake")
            .header("x-github-event", &delivery.event)
            .header("x-github-delivery", &delivery.guid)
            .header("x-hub-signature-256", signature(WEBHOOK_SECRET, body.as_bytes()));
        let status = request.body(body).send().await.map_or(0, |response| response.status().as_u16());
        state.lock().hooks.sent.push(Delivery { status, at: Utc::now(), ..delivery });
    }
}
