//! Makes one call to GitHub, with its token, timeout, rate limits and paging. Only reads are retried here: the job
//! queue retries writes.

use std::cell::Cell;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use backon::{ConstantBuilder, Retryable};
use chrono::{DateTime, TimeDelta, Utc};
use http::header::{ACCEPT, AUTHORIZATION, ETAG, IF_NONE_MATCH};
use http::{HeaderMap, HeaderValue, Method, Response, StatusCode, Uri};
use octocrab::{FromResponse, OctoBody, Octocrab, Page, ReqwestClientConfig};
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::auth::{AppKey, Auth, InstallationToken};
use super::etags::{Etags, TaggedAnswer};
use super::{Error, Result};
use crate::base::metrics::METRICS;

const LONGEST_PAUSE_SECONDS: i64 = 3600;
/// A job reads several things before it writes, so on a flaky day it would seldom get past them all without retries.
const READ_RETRIES: ConstantBuilder = ConstantBuilder::new().with_delay(Duration::from_millis(50)).with_max_times(2);

/// What GitHub says where the token lacks a permission.
const NOT_PERMITTED: &str = "Resource not accessible by integration";

tokio::task_local! {
    static CALLS: Cell<u32>;
}

/// Also returns how many of the work's calls counted against GitHub's limits. Those that GitHub failed to answer do
/// not.
pub async fn counting_calls<T>(work: impl Future<Output = T>) -> (T, u32) {
    CALLS.scope(Cell::new(0), async { (work.await, CALLS.get().get()) }).await
}

#[derive(Clone)]
pub struct Client {
    octocrab: Arc<Octocrab>,
    base: Uri,
    timeout: Duration,
    auth: Arc<Auth>,
    pause: Arc<Mutex<Pause>>,
    etags: Arc<Etags>,
}

#[derive(Default)]
struct Pause {
    until: DateTime<Utc>,
    /// Secondary limits met in a row.
    strikes: u32,
}

impl Client {
    pub fn anonymous(base: &str, timeout: Duration) -> Result<Self> {
        #[expect(deprecated, reason = "ring has no post-quantum key exchange, but builds far faster than aws-lc")]
        rustls::crypto::ring::default_provider().install_default().ok();
        // Without this header, the OAuth endpoint answers with a form.
        let builder =
            Octocrab::builder().add_header(ACCEPT, "application/json".into()).base_uri(base).map_err(cause)?;
        // Unlike octocrab's own transport, reqwest obeys HTTPS_PROXY and NO_PROXY.
        let octocrab = Arc::new(builder.build_with_reqwest(ReqwestClientConfig::Default).map_err(cause)?);
        let base = base.parse().map_err(cause)?;
        Ok(Client {
            octocrab,
            base,
            timeout,
            auth: Auth::Anonymous.into(),
            pause: Arc::default(),
            etags: Arc::default(),
        })
    }

    /// A client that shares this one's connections, and has rate limits of its own.
    pub(super) fn with_auth(&self, auth: Auth) -> Self {
        Client { auth: auth.into(), pause: Arc::default(), ..self.clone() }
    }

    fn installation(&self) -> Option<i64> {
        match *self.auth {
            Auth::Installation { id, .. } => Some(id),
            _ => None,
        }
    }

    pub(super) fn pause_until(&self, until: DateTime<Utc>) {
        let mut pause = self.pause();
        pause.until = pause.until.max(until);
    }

    fn pause(&self) -> MutexGuard<'_, Pause> {
        self.pause.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub async fn get<T: FromResponse>(&self, path: &str) -> Result<T> {
        let read = || self.send(Method::GET, path, None);
        read.retry(READ_RETRIES).when(|error| matches!(error, Error::Unavailable(_))).await
    }

    /// The items of every page.
    pub(super) async fn list<T: DeserializeOwned>(&self, path: &str) -> Result<Vec<T>> {
        self.list_while(path, |_| true).await
    }

    /// The items of each page, for as long as `wants_more` says so of the items read so far.
    pub(super) async fn list_while<T: DeserializeOwned>(
        &self,
        path: &str,
        wants_more: impl Fn(&[T]) -> bool,
    ) -> Result<Vec<T>> {
        let mut items = Vec::new();
        let mut next = Some(format!("{path}{}per_page=100", if path.contains('?') { '&' } else { '?' }));
        while let Some(path) = next {
            let page: Page<T> = self.get(&path).await?;
            items.extend(page.items);
            next = page.next.filter(|_| wants_more(&items)).map(|uri| uri.to_string());
        }
        Ok(items)
    }

    pub(super) async fn send<T: FromResponse>(&self, method: Method, path: &str, body: Option<&Value>) -> Result<T> {
        let until = self.pause().until;
        if until > Utc::now() {
            return Err(Error::RateLimited { until, installation: self.installation() });
        }
        let answer = match self.counted_call(&method, path, body).await {
            Ok(response) => parse(response).await,
            Err(error) => Err(error),
        };
        METRICS.github_call(answer.as_ref().err().and_then(Error::metric_label));
        answer
    }

    async fn counted_call(&self, method: &Method, path: &str, body: Option<&Value>) -> Result<Response<String>> {
        let call = async || {
            let response = self.call(method, path, body).await;
            if !matches!(response, Err(Error::Unavailable(_) | Error::TimedOut)) {
                CALLS.try_with(|calls| calls.update(|count| count + 1)).ok();
            }
            response
        };
        match (call().await, &*self.auth) {
            // The token was revoked, or it predates a permission: a token keeps those of the moment it was made.
            (Err(Error::Refused { status, message }), Auth::Installation { token, .. })
                if status == 401 || (status == 403 && message == NOT_PERMITTED) =>
            {
                *token.lock().await = None;
                call().await
            }
            (response, _) => response,
        }
    }

    async fn call(&self, method: &Method, path: &str, body: Option<&Value>) -> Result<Response<String>> {
        let exchange = async { self.conditional_exchange(method, path, body).await };
        let response = tokio::time::timeout(self.timeout, exchange).await.map_err(|_| Error::TimedOut)??;
        let (status, headers) = (response.status(), response.headers());
        if let Some((installation, remaining)) = self.installation().zip(number(headers, "x-ratelimit-remaining")) {
            METRICS.github_quota(installation, remaining);
        }
        if status == StatusCode::NOT_FOUND {
            return Err(Error::NotFound);
        }
        if !status.is_success() {
            return Err(self.failure(status, headers, message(response.body())));
        }
        self.pause().strikes = 0;
        if let Some(reset) = exhausted_until(headers) {
            self.pause_until(reset);
        }
        Ok(response)
    }

    /// Asks with the ETag of the last answer, and takes that answer's body if GitHub says that it still holds.
    async fn conditional_exchange(
        &self,
        method: &Method,
        path: &str,
        body: Option<&Value>,
    ) -> Result<Response<String>> {
        // The ETag of a full page stays the same when a further page appears.
        let is_conditional = method == Method::GET && !path.contains("per_page=");
        let key = self.installation().filter(|_| is_conditional).map(|id| (id, path.to_owned()));
        let known = key.as_ref().and_then(|key| self.etags.get(key));
        let etag = known.as_ref().map(|known| &known.etag);
        let mut response = self.exchange(method, path, self.bearer().await?, etag, body).await?;
        if let (StatusCode::NOT_MODIFIED, Some(known)) = (response.status(), known) {
            (*response.status_mut(), *response.body_mut()) = (StatusCode::OK, known.body);
        } else if let (StatusCode::OK, Some(key), Some(etag)) = (response.status(), key, response.headers().get(ETAG)) {
            // A copy, since the header shares the connection's whole buffer.
            let etag = HeaderValue::from_bytes(etag.as_bytes()).map_err(cause)?;
            self.etags.remember(key, TaggedAnswer { etag, body: response.body().clone() });
        }
        Ok(response)
    }

    async fn bearer(&self) -> Result<Option<SecretString>> {
        match &*self.auth {
            Auth::Anonymous => Ok(None),
            Auth::User(token) => Ok(Some(token.clone())),
            Auth::App(app) => Ok(Some(app.jwt())),
            Auth::Installation { id, app, token } => {
                if let Some(known) = token.lock().await.as_ref().filter(|known| known.is_usable()) {
                    return Ok(Some(known.token.clone()));
                }
                let new = self.new_installation_token(*id, app).await?;
                Ok(Some(token.lock().await.insert(new).token.clone()))
            }
        }
    }

    async fn new_installation_token(&self, id: i64, app: &AppKey) -> Result<InstallationToken> {
        let path = format!("/app/installations/{id}/access_tokens");
        let response = self.exchange(&Method::POST, &path, Some(app.jwt()), None, Some(&json!({}))).await?;
        if response.status().is_success() {
            return parse(response).await;
        }
        // A 404 here must not become `NotFound`: it says nothing about the path that the caller asked for.
        let message = format!("cannot get a token for the App's installation: {}", message(response.body()));
        Err(self.failure(response.status(), response.headers(), message))
    }

    async fn exchange(
        &self,
        method: &Method,
        path: &str,
        bearer: Option<SecretString>,
        etag: Option<&HeaderValue>,
        body: Option<&Value>,
    ) -> Result<Response<String>> {
        let request = http::Request::builder().method(method).uri(path);
        let mut request = self.octocrab.build_request(request, body).map_err(cause)?;
        // A link to a next page names its host, and only GitHub's own host may see the token.
        let is_for_github = request.uri().authority().is_none_or(|host| Some(host) == self.base.authority());
        if let Some(bearer) = bearer.filter(|_| is_for_github) {
            let mut value = HeaderValue::try_from(format!("Bearer {}", bearer.expose_secret())).map_err(cause)?;
            value.set_sensitive(true);
            request.headers_mut().insert(AUTHORIZATION, value);
        }
        request.headers_mut().extend(etag.map(|etag| (IF_NONE_MATCH, etag.clone())));
        let (head, body) = self.octocrab.execute(request).await.map_err(cause)?.into_parts();
        let text = self.octocrab.body_to_string(Response::new(body)).await.map_err(cause)?;
        Ok(Response::from_parts(head, text))
    }

    fn failure(&self, status: StatusCode, headers: &HeaderMap, message: String) -> Error {
        let is_limit_status = [StatusCode::FORBIDDEN, StatusCode::TOO_MANY_REQUESTS].contains(&status);
        let after = |seconds: i64| Utc::now() + TimeDelta::seconds(seconds.clamp(1, LONGEST_PAUSE_SECONDS));
        let told = number(headers, "retry-after").map(after);
        let until = told.or_else(|| exhausted_until(headers).filter(|_| is_limit_status)).or_else(|| {
            let is_secondary = is_limit_status && message.to_lowercase().contains("rate limit");
            (is_secondary || status == StatusCode::TOO_MANY_REQUESTS).then(|| {
                let mut pause = self.pause();
                pause.strikes += 1;
                after(30 << pause.strikes.min(7))
            })
        });
        match until {
            Some(until) => {
                self.pause_until(until);
                Error::RateLimited { until, installation: self.installation() }
            }
            None if status.is_client_error() && status != StatusCode::REQUEST_TIMEOUT => {
                Error::Refused { status: status.as_u16(), message }
            }
            None => Error::Unavailable(status.to_string()),
        }
    }
}

fn number(headers: &HeaderMap, name: &str) -> Option<i64> {
    headers.get(name)?.to_str().ok()?.parse().ok()
}

/// When the primary limit resets, if it is used up. The bounds allow for clocks that differ.
fn exhausted_until(headers: &HeaderMap) -> Option<DateTime<Utc>> {
    number(headers, "x-ratelimit-remaining").filter(|remaining| *remaining == 0)?;
    let now = Utc::now().timestamp();
    DateTime::from_timestamp(number(headers, "x-ratelimit-reset")?.clamp(now + 1, now + LONGEST_PAUSE_SECONDS), 0)
}

async fn parse<T: FromResponse>(response: Response<String>) -> Result<T> {
    let response = response.map(|text| OctoBody::from(if text.is_empty() { "null".into() } else { text }));
    T::from_response(response)
        .await
        .map_err(|_| Error::Unavailable("its response does not have the expected format".into()))
}

fn message(body: &str) -> String {
    #[derive(Deserialize)]
    struct Refusal {
        message: String,
    }
    serde_json::from_str(body).map_or_else(|_| "no reason given".into(), |refusal: Refusal| refusal.message)
}

/// octocrab's own messages can hold a backtrace, so the innermost is taken.
fn cause(error: impl Into<anyhow::Error>) -> Error {
    let error = error.into();
    Error::Unavailable(error.root_cause().to_string().lines().next().unwrap_or_default().to_owned())
}
