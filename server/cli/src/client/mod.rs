//! Calls a kubeplan server's API, for the commands that are its clients.

pub mod credential;
mod retry;

use std::time::Duration;

use anyhow::{Context, anyhow, ensure};
use kubeplan_engine::render::printable;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use ureq::http::{Method, Request, Response, StatusCode, header};
use ureq::tls::{RootCerts, TlsConfig};
use ureq::{Agent, AsSendBody, Body};
use url::Url;

pub use credential::Credential;
pub use retry::{Failure, RetryPolicy};

/// Longer than the server lets a plan wait for memory.
const IO_TIMEOUT: Duration = Duration::from_secs(120);

pub struct Client {
    agent: Agent,
    server: Url,
    credential: Credential,
}

/// The server understood the request, and said no.
#[derive(Debug, thiserror::Error)]
#[error("{detail} (HTTP {})", status.as_u16())]
pub struct ApiError {
    status: StatusCode,
    detail: String,
}

impl ApiError {
    /// Any other request with this token would be refused too.
    pub fn is_auth_error(&self) -> bool {
        [StatusCode::UNAUTHORIZED, StatusCode::FORBIDDEN].contains(&self.status)
    }
}

pub fn server_url(text: &str) -> anyhow::Result<Url> {
    let url = Url::parse(text.trim()).ok().filter(|url| ["http", "https"].contains(&url.scheme()));
    let url = url.context("the server's address must begin with https:// or http://")?;
    ensure!(
        url.password().is_none(),
        "the server's address must not include a password; put the token in KUBEPLAN_TOKEN instead"
    );
    Ok(url)
}

impl Client {
    pub fn new(server: Url, credential: Credential) -> Self {
        #[expect(deprecated, reason = "ring has no post-quantum key exchange, but builds far faster than aws-lc")]
        rustls::crypto::ring::default_provider().install_default().ok();
        let tls = TlsConfig::builder().root_certs(RootCerts::PlatformVerifier);
        let config = Agent::config_builder()
            .tls_config(tls.build())
            .user_agent(concat!("kubeplan/", env!("CARGO_PKG_VERSION")))
            .http_status_as_error(false)
            // A plan holds secrets, and goes only where it was told to.
            .max_redirects(0)
            .timeout_connect(Some(Duration::from_secs(10)))
            .timeout_per_read(Some(IO_TIMEOUT))
            .timeout_per_write(Some(IO_TIMEOUT));
        Client { agent: config.build().into(), server, credential }
    }

    /// The address of something under `/api/v1`.
    pub fn url(&self, segments: &[&str], query: &[(&str, &str)]) -> Url {
        let mut url = self.server.clone();
        url.path_segments_mut().expect("an http URL has a path").pop_if_empty().extend(["api", "v1"]).extend(segments);
        if !query.is_empty() {
            url.query_pairs_mut().extend_pairs(query);
        }
        url
    }

    pub fn send_json<T: DeserializeOwned>(
        &self,
        method: Method,
        url: &Url,
        body: &serde_json::Value,
    ) -> Result<T, Failure> {
        self.send(method, url, &[], body.to_string())
    }

    /// One try.
    pub fn send<T: DeserializeOwned>(
        &self,
        method: Method,
        url: &Url,
        headers: &[(header::HeaderName, &str)],
        body: impl AsSendBody,
    ) -> Result<T, Failure> {
        let request = Request::builder()
            .method(method)
            .uri(url.as_str())
            .header(header::CONTENT_TYPE, "application/json")
            .header(header::AUTHORIZATION, format!("Bearer {}", self.credential.token(&self.agent)?));
        let request = headers.iter().fold(request, |request, (name, value)| request.header(name, *value));
        let request = request
            .body(body)
            .map_err(|_| anyhow!("the token has invalid characters, such as a line break; check KUBEPLAN_TOKEN"))?;
        exchange(&self.agent, request)
    }
}

fn exchange<T: DeserializeOwned>(agent: &Agent, request: Request<impl AsSendBody>) -> Result<T, Failure> {
    let host = request.uri().authority().map(ToString::to_string).unwrap_or_default();
    let mut response = agent.run(request).map_err(|error| Failure::of_connection(error, &host))?;
    let body = response.body_mut().read_to_vec().map_err(|error| Failure::of_connection(error, &host))?;
    if !response.status().is_success() {
        return Err(api_error(&response, &body, &host));
    }
    let json = if body.is_empty() { b"null" } else { body.as_slice() };
    Ok(serde_json::from_slice(json).map_err(|_| {
        anyhow!("{host} did not answer with the expected JSON; check that the server's address is right")
    })?)
}

fn api_error(response: &Response<Body>, body: &[u8], host: &str) -> Failure {
    #[derive(Deserialize)]
    struct Problem {
        detail: String,
    }
    let status = response.status();
    let header = |name| response.headers().get(name)?.to_str().ok();
    let detail = match (serde_json::from_slice::<Problem>(body), header(header::LOCATION)) {
        (Ok(problem), _) => problem.detail,
        (_, Some(location)) => {
            format!(
                "{host} redirects to {}, and kubeplan does not follow redirects; pass the server's final address as \
                 --server",
                location.split('?').next().unwrap_or_default()
            )
        }
        _ if status == StatusCode::PAYLOAD_TOO_LARGE => {
            format!("a proxy at {host} refuses a request of this size; raise the proxy's body limit")
        }
        _ => format!("{host} answered \"{}\"", status.canonical_reason().unwrap_or("an error")),
    };
    let wait = header(header::RETRY_AFTER).and_then(|seconds| seconds.parse().ok()).map(Duration::from_secs);
    let error = ApiError { status, detail: printable(&detail).into_owned() }.into();
    match status.as_u16() {
        408 | 429 | 500 | 502 | 503 | 504 => Failure::Transient { error, wait },
        _ => Failure::Permanent(error),
    }
}
