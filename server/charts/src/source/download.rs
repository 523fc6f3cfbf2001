//! Downloads an index or a chart over HTTP, with the release's credentials and certificates.

use std::fs;
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use kubeplan_engine::evidence::ChartSource;
use kubeplan_engine::report::{code, counted};
use percent_encoding::percent_decode_str;
use ureq::Agent;
use ureq::tls::{Certificate, ClientCert, PemItem, PrivateKey, RootCerts, TlsConfig, parse_pem};
use url::Url;

use super::Sources;
use crate::chart::MAX_CHART_BYTES;
use crate::missing::{Result, missing};

const ATTEMPTS: usize = 3;
const MAX_REDIRECTS: usize = 10;

/// The release's user name and password go along only if `sends_login` is set.
pub fn get(address: &str, source: &ChartSource, sends_login: bool, sources: &Sources) -> Result<Vec<u8>> {
    let url = Url::parse(address).ok().filter(|url| ["http", "https"].contains(&url.scheme())).ok_or_else(|| {
        let scheme = code(address.split(':').next().unwrap_or_default());
        let reason = format!("the chart's address has the scheme {scheme}, and kubeplan runs no Helm plugin");
        missing(reason, "Publish the chart in an HTTP repository or an OCI registry.")
    })?;
    let agent = agent(&url, source, sources)?;
    let of_release = source.username.as_ref().zip(source.password.as_ref()).filter(|_| sends_login);
    let login = of_release.map(|(user, password)| format!("{user}:{password}").into_bytes()).or_else(|| login_in(&url));
    let attempt = || follow_redirects(&agent, &url, login.as_deref());
    let is_passing = |error: &ureq::Error| matches!(error, ureq::Error::StatusCode(429 | 500..) | ureq::Error::Io(_));
    let mut outcome = attempt();
    for _ in 1..ATTEMPTS {
        if outcome.as_ref().is_err_and(is_passing) {
            std::thread::sleep(Duration::from_millis(300));
            outcome = attempt();
        }
    }
    outcome.map_err(|error| {
        // A login or a signed query may be part of the address.
        let shown = code(format_args!("{}{}", url.origin().ascii_serialization(), url.path()));
        let (cause, remedy) = match error {
            ureq::Error::StatusCode(status @ (401 | 403)) => {
                (format!("HTTP {status}"), "Check `repository_username` and `repository_password`.")
            }
            ureq::Error::StatusCode(status) => (format!("HTTP {status}"), "Check the address, and run the job again."),
            ureq::Error::Timeout(_) => (
                format!("no answer within {}", counted(sources.options.time_limit.as_secs() as usize, "second")),
                "Run the job again, or raise `--render-timeout`.",
            ),
            ureq::Error::BodyExceedsLimit(_) => {
                (format!("it is larger than the limit of {} MiB", MAX_CHART_BYTES >> 20), "Check the address.")
            }
            ureq::Error::BadUri(_) => ("the address is not valid".to_owned(), "Check the address."),
            other => (code(other), "Check that the job can reach that address, and run the job again."),
        };
        missing(format!("{shown} could not be downloaded: {cause}"), remedy)
    })
}

pub fn is_loopback(host: &str) -> bool {
    ["localhost", "127.0.0.1", "[::1]"].contains(&host)
}

fn login_in(url: &Url) -> Option<Vec<u8>> {
    let escaped = format!("{}:{}", url.username(), url.password().unwrap_or_default());
    (escaped != ":").then(|| percent_decode_str(&escaped).collect())
}

/// The login goes only to the server of the first address, which may move from HTTP to HTTPS.
fn follow_redirects(agent: &Agent, first: &Url, login: Option<&[u8]>) -> std::result::Result<Vec<u8>, ureq::Error> {
    let mut url = first.clone();
    for _ in 0..=MAX_REDIRECTS {
        let is_same_server = url.host() == first.host()
            && url.port() == first.port()
            && [first.scheme(), "https"].contains(&url.scheme());
        // Otherwise ureq would send the address's login itself, with its escapes.
        url.set_username("").and(url.set_password(None)).ok();
        let mut request = agent.get(url.as_str());
        if let Some(login) = login.filter(|_| is_same_server) {
            request = request.header("Authorization", format!("Basic {}", BASE64_STANDARD.encode(login)));
        }
        let mut response = request.call()?;
        if !response.status().is_redirection() {
            return response.body_mut().with_config().limit(MAX_CHART_BYTES).read_to_vec();
        }
        let target = response.headers().get("Location").and_then(|target| url.join(target.to_str().ok()?).ok());
        url = target.ok_or(ureq::Error::RedirectFailed)?;
    }
    Err(ureq::Error::TooManyRedirects)
}

fn agent(url: &Url, source: &ChartSource, sources: &Sources) -> Result<Agent> {
    #[expect(deprecated, reason = "ring has no post-quantum key exchange, but builds far faster than aws-lc")]
    rustls::crypto::ring::default_provider().install_default().ok();
    let unusable = |path: &str| {
        missing(
            format!("{} is not a readable PEM file", code(path)),
            "Run the review in the job that ran `terraform plan`.",
        )
    };
    let read = |path: &str| fs::read(sources.resolve(path)).map_err(|_| unusable(path));
    let certificates = |path: &str| -> Result<Vec<Certificate<'static>>> {
        let only_certificate =
            |item| if let Ok(PemItem::Certificate(certificate)) = item { Some(certificate) } else { None };
        Ok(parse_pem(&read(path)?).filter_map(only_certificate).collect())
    };
    let mut tls = TlsConfig::builder().root_certs(match &source.ca_file {
        Some(path) => RootCerts::new_with_certs(&certificates(path)?),
        None => RootCerts::PlatformVerifier,
    });
    if let Some((certificate, key)) = source.cert_file.as_ref().zip(source.key_file.as_ref()) {
        let key = PrivateKey::from_pem(&read(key)?).map_err(|_| unusable(key))?;
        tls = tls.client_cert(Some(ClientCert::new_with_certs(&certificates(certificate)?, key)));
    }
    let config = Agent::config_builder()
        .tls_config(tls.build())
        .max_redirects(0)
        .user_agent(concat!("kubeplan/", env!("CARGO_PKG_VERSION")))
        .timeout_global(Some(sources.options.time_limit));
    // As for Helm, a proxy is not for this machine.
    let config = if url.host_str().is_some_and(is_loopback) { config.proxy(None) } else { config };
    Ok(config.build().into())
}
