//! Makes the command's HTTP requests, to a kubeplan server, GitHub or GitLab. A request carries a token, so it goes only
//! to the address that was given, and only over TLS unless the user allows otherwise.

mod retry;

use std::time::Duration;

use anyhow::{Context, anyhow, ensure};
use kubeplan_engine::render::printable;
use serde::de::DeserializeOwned;
use ureq::http::{HeaderMap, Request, StatusCode, header};
use ureq::tls::{RootCerts, TlsConfig};
use ureq::{Agent, AsSendBody};
use url::{Host, Url};

pub use retry::{Failure, RetryPolicy};

/// Longer than the server lets a plan wait for memory.
const IO_TIMEOUT: Duration = Duration::from_secs(120);
/// The approved Reports of many merges can come in one answer.
const LARGEST_ANSWER: u64 = 1 << 30;

#[derive(Clone, Copy, clap::Args)]
pub struct PlainHttp {
    /// Allow http:// to another host, although anyone on the network can then read the token and what is sent.
    #[arg(long, env = "KUBEPLAN_ALLOW_HTTP", value_parser = clap::builder::FalseyValueParser::new())]
    allow_http: bool,
}

impl PlainHttp {
    /// `whose` is such as `the server's`.
    pub fn checked(self, text: &str, whose: &str) -> anyhow::Result<Url> {
        let url = Url::parse(text.trim()).ok().filter(|url| ["http", "https"].contains(&url.scheme()));
        let url = url.with_context(|| format!("{whose} address must begin with https:// or http://"))?;
        ensure!(
            url.password().is_none(),
            "{whose} address must not include a password; put the token in KUBEPLAN_TOKEN instead"
        );
        ensure!(
            url.scheme() == "https" || is_loopback(&url) || self.allow_http,
            "{whose} address begins with http://, so the token would cross the network in clear. Use https://, or pass \
             --allow-http if you trust that network."
        );
        Ok(url)
    }
}

fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback() || address.is_unspecified(),
        Some(Host::Ipv6(address)) => address.is_loopback() || address.is_unspecified(),
        None => false,
    }
}

/// For requests to this address.
pub fn agent(url: &Url) -> Agent {
    #[expect(deprecated, reason = "ring has no post-quantum key exchange, but builds far faster than aws-lc")]
    rustls::crypto::ring::default_provider().install_default().ok();
    let tls = TlsConfig::builder().root_certs(RootCerts::PlatformVerifier);
    let config = Agent::config_builder()
        .tls_config(tls.build())
        .user_agent(concat!("kubeplan/", env!("CARGO_PKG_VERSION")))
        .http_status_as_error(false)
        .max_redirects(0)
        .timeout_connect(Some(Duration::from_secs(10)))
        .timeout_per_read(Some(IO_TIMEOUT))
        .timeout_per_write(Some(IO_TIMEOUT));
    // A proxy would carry a request for this machine to another host.
    if is_loopback(url) { config.proxy(None) } else { config }.build().into()
}

/// `base` with more segments, and a query.
pub fn url(base: &Url, segments: &[&str], query: &[(&str, &str)]) -> Url {
    let mut url = base.clone();
    url.path_segments_mut().expect("an http URL has a path").pop_if_empty().extend(segments);
    if !query.is_empty() {
        url.query_pairs_mut().extend_pairs(query);
    }
    url
}

/// The other side understood the request, and said no.
#[derive(Debug, thiserror::Error)]
#[error("{detail} (HTTP {})", status.as_u16())]
pub struct ApiError {
    status: StatusCode,
    detail: String,
}

/// Whether the error is a refusal with one of these statuses.
pub fn has_status(error: &anyhow::Error, statuses: &[u16]) -> bool {
    error.downcast_ref::<ApiError>().is_some_and(|error| statuses.contains(&error.status.as_u16()))
}

pub struct Answer {
    pub headers: HeaderMap,
    body: Vec<u8>,
    host: String,
}

impl Answer {
    pub fn json<T: DeserializeOwned>(&self) -> anyhow::Result<T> {
        let json = if self.body.is_empty() { b"null" } else { self.body.as_slice() };
        serde_json::from_slice(json).map_err(|_| {
            anyhow!("{} did not answer with the expected JSON; check that the server's address is right", self.host)
        })
    }
}

/// One try.
pub fn exchange(agent: &Agent, request: Request<impl AsSendBody>) -> Result<Answer, Failure> {
    let host = request.uri().authority().map(ToString::to_string).unwrap_or_default();
    let mut response = agent.run(request).map_err(|error| Failure::of_connection(error, &host))?;
    let body = response.body_mut().with_config().limit(LARGEST_ANSWER).read_to_vec();
    let body = body.map_err(|error| Failure::of_connection(error, &host))?;
    let (status, answer) = (response.status(), Answer { headers: response.into_parts().0.headers, body, host });
    if status.is_success() { Ok(answer) } else { Err(refusal(status, &answer)) }
}

fn refusal(status: StatusCode, answer: &Answer) -> Failure {
    let (host, header) = (&answer.host, |name| answer.headers.get(name)?.to_str().ok());
    // kubeplan says `detail`, and GitHub and GitLab say `message`.
    let json: serde_json::Value = answer.json().unwrap_or_default();
    let detail = match (json["detail"].as_str().or(json["message"].as_str()), header(header::LOCATION)) {
        (Some(detail), _) => detail.to_owned(),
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
    // GitHub answers 403 when a token has made too many requests.
    let is_rate_limit = status == StatusCode::FORBIDDEN && (wait.is_some() || detail.contains("rate limit"));
    let status = if is_rate_limit { StatusCode::TOO_MANY_REQUESTS } else { status };
    let error = ApiError { status, detail: printable(&detail).into_owned() }.into();
    match status.as_u16() {
        408 | 429 | 500 | 502 | 503 | 504 => Failure::Transient { error, wait },
        _ => Failure::Permanent(error),
    }
}
