//! Outages, rate limits and failures on demand, and the log of calls.

use std::time::{Duration, Instant};

use actix_web::web::Bytes;
use actix_web::{HttpRequest, HttpResponse};
use chrono::Utc;

use super::http::{Reply, Request};
use super::state::GitHubState;
use super::{FakeGitHub, Shared, web};

const HOURLY_QUOTA: u32 = 5000;

#[derive(Debug, Clone, Copy)]
pub enum Fault {
    /// Answers with this status, and does nothing.
    Status(u16),
    /// Does what was asked, and then answers 502.
    AfterWrite,
    /// Does what was asked only after this long, whether or not the caller is still there.
    Late(Duration),
    /// A secondary rate limit, with or without `retry-after`.
    SecondaryLimit(Option<u64>),
}

#[derive(Debug, Clone)]
pub struct Call {
    /// Such as `PATCH /api/v3/repos/acme/infra/issues/comments/7`.
    pub line: String,
    pub status: u16,
    pub at: Instant,
}

#[derive(Default)]
pub struct Faults {
    is_down: bool,
    /// The method, a part of the path, and what happens to the next such call.
    planned: Vec<(String, String, Fault)>,
    random: Option<(f64, fastrand::Rng)>,
    /// What is left of the installations' primary limit, and when it resets.
    quota: Option<(u32, i64)>,
    calls: Vec<Call>,
}

impl FakeGitHub {
    /// While it is down, every call gets a 503. Webhooks still go out.
    pub fn set_down(&self, is_down: bool) {
        self.state.lock().faults.is_down = is_down;
    }

    /// For the next call with this method whose path holds `path_part`.
    pub fn fail_next(&self, method: &str, path_part: &str, fault: Fault) {
        self.state.lock().faults.planned.push((method.into(), path_part.into(), fault));
    }

    /// Fails this share of all calls, half of them after doing what was asked.
    pub fn fail_randomly(&self, share: f64, seed: u64) {
        self.state.lock().faults.random = Some((share, fastrand::Rng::with_seed(seed)));
    }

    /// Leaves the installations this many calls until the reset.
    pub fn set_quota(&self, remaining: u32, resets_in: Duration) {
        self.state.lock().faults.quota = Some((remaining, (Utc::now() + resets_in).timestamp()));
    }

    /// Whether every call that `fail_next` waits for has come in.
    pub fn has_met_planned_faults(&self) -> bool {
        self.state.lock().faults.planned.is_empty()
    }

    pub fn calls(&self) -> Vec<Call> {
        self.state.lock().faults.calls.clone()
    }

    /// How many calls had this method, and `path_part` in their path.
    pub fn count_calls(&self, method: &str, path_part: &str) -> usize {
        self.calls().iter().filter(|call| call.line.starts_with(method) && call.line.contains(path_part)).count()
    }
}

impl Faults {
    fn next(&mut self, request: &Request) -> Option<Fault> {
        if self.is_down {
            return Some(Fault::Status(503));
        }
        let is_meant =
            |(method, part, _): &(String, String, _)| *method == request.method && request.url.path().contains(part);
        if let Some(at) = self.planned.iter().position(is_meant) {
            return Some(self.planned.remove(at).2);
        }
        let (share, random) = self.random.as_mut()?;
        (random.f64() < *share).then(|| if random.bool() { Fault::AfterWrite } else { Fault::Status(500) })
    }
}

pub async fn answer(state: Shared, request: HttpRequest, body: Bytes) -> HttpResponse {
    let (request, at) = (Request::new(&state.lock().url, &request, body), Instant::now());
    let fault = state.lock().faults.next(&request);
    // A task of its own, so that it goes on when the caller hangs up.
    let work = actix_web::rt::spawn(async move {
        if let Some(Fault::Late(delay)) = fault {
            tokio::time::sleep(delay).await;
        }
        let mut state = state.lock();
        let reply = match fault {
            None | Some(Fault::Late(_)) => within_quota(&mut state, &request),
            Some(Fault::Status(status @ ..500)) => Reply::refusal(status, "Refused on demand"),
            Some(Fault::Status(status)) => Reply::new(status, "text/html", "<h1>Unicorn!</h1>".into()),
            Some(Fault::AfterWrite) => {
                within_quota(&mut state, &request);
                Reply::refusal(502, "Server Error")
            }
            Some(Fault::SecondaryLimit(retry_after)) => {
                let refusal =
                    Reply::refusal(403, "You have exceeded a secondary rate limit. Please wait a few minutes.");
                retry_after.into_iter().fold(refusal, |refusal, seconds| refusal.with("retry-after", seconds))
            }
        };
        let line = format!("{} {}", request.method, request.url.path());
        state.faults.calls.push(Call { line, status: reply.status, at });
        reply
    });
    work.await.unwrap().into_response()
}

fn within_quota(state: &mut GitHubState, request: &Request) -> Reply {
    if !request.header("authorization").contains("ghs_") {
        return web::route(state, request);
    }
    let now = Utc::now().timestamp();
    let (left, reset) = state.faults.quota.filter(|(_, reset)| *reset > now).unwrap_or((HOURLY_QUOTA, now + 3600));
    let reply = match left {
        0 => Reply::refusal(403, "API rate limit exceeded for installation"),
        _ => web::route(state, request).conditional(request),
    };
    let remaining = left.saturating_sub((reply.status != 304).into());
    state.faults.quota = Some((remaining, reset));
    (reply.with("x-ratelimit-limit", HOURLY_QUOTA).with("x-ratelimit-used", HOURLY_QUOTA - remaining))
        .with("x-ratelimit-remaining", remaining)
        .with("x-ratelimit-reset", reset)
        .with("x-ratelimit-resource", "core")
}
