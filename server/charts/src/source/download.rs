//! Downloads an index or a chart over HTTP, with the release's credentials and certificates.

use std::fs;
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use kubeplan_engine::evidence::ChartSource;
use kubeplan_engine::report::code;
use ureq::Agent;
use ureq::tls::{Certificate, ClientCert, PemItem, PrivateKey, RootCerts, TlsConfig, parse_pem};
use url::Url;

use super::Sources;
use crate::chart::MAX_CHART_BYTES;
use crate::missing::{Result, missing};

const ATTEMPTS: usize = 3;

/// The user name and the password go along only if `sends_login` is set, and never across a redirect.
pub fn get(address: &str, source: &ChartSource, sends_login: bool, sources: &Sources) -> Result<Vec<u8>> {
    let url = Url::parse(address).ok().filter(|url| ["http", "https"].contains(&url.scheme())).ok_or_else(|| {
        let scheme = code(address.split(':').next().unwrap_or_default());
        let reason = format!("the chart's address has the scheme {scheme}, and kubeplan runs no Helm plugin");
        missing(reason, "Publish the chart in an HTTP repository or an OCI registry.")
    })?;
    let agent = agent(source, sources)?;
    let attempt = || {
        let mut request = agent.get(url.as_str());
        if let Some((user, password)) = source.username.as_ref().zip(source.password.as_ref()).filter(|_| sends_login) {
            request = request
                .header("Authorization", format!("Basic {}", BASE64_STANDARD.encode(format!("{user}:{password}"))));
        }
        request.call()?.body_mut().with_config().limit(MAX_CHART_BYTES).read_to_vec()
    };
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
                format!("no answer within {} seconds", sources.settings.time_limit.as_secs()),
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

fn agent(source: &ChartSource, sources: &Sources) -> Result<Agent> {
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
        .user_agent(concat!("kubeplan/", env!("CARGO_PKG_VERSION")))
        .timeout_global(Some(sources.settings.time_limit));
    Ok(config.build().into())
}
