//! Checks the server's flags and environment variables, and turns them into its settings.

mod operations;
mod options;
mod secrets;

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use chrono::{DateTime, Utc};
use kubeplan_environment::{default_data_dir, given};
use secrecy::{ExposeSecret, SecretString};
use url::Url;

pub use operations::Operations;
pub use options::Options;

use crate::github::{Credentials, Hosts};

const SHORTEST_SECRET_KEY: usize = 16;

#[derive(Clone)]
pub struct Settings {
    /// Serve sample pull requests from a throwaway database, and leave GitHub and the data folder alone.
    pub demo: bool,
    #[doc(hidden)] // For the tests.
    pub timing: Timing,
    pub(crate) listen: String,
    pub(crate) public_url: Option<String>,
    pub(crate) database_url: Option<SecretString>,
    pub(crate) postgres_bin: Option<PathBuf>,
    pub(crate) max_plan_bytes: usize,
    pub(crate) operations: Operations,
    pub(crate) hosts: Hosts,
    pub(crate) credentials: Option<Credentials>,
    /// The logins that the App serves besides its owner.
    pub(crate) other_accounts: Vec<String>,
    pub(crate) oidc_audience: Option<String>,
    data_dir: Option<PathBuf>,
    admin_token: Option<SecretString>,
    secret_key: Option<SecretString>,
}

/// How long the server waits for things.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct Timing {
    /// For one call to GitHub.
    pub call_timeout: Duration,
    /// Before the first retry of a job. It doubles with each.
    pub first_retry: Duration,
    /// Between two writes to one comment.
    pub write_gap: Duration,
    /// Before GitHub is asked again about a repository, its configuration or an unknown signing key.
    pub cache_lifetime: Duration,
    /// How many calls to GitHub one job can make in a row, and how long it takes to earn one more.
    pub calls_in_a_row: u32,
    pub time_to_earn_a_call: Duration,
}

impl Timing {
    /// Whether something that was fetched from GitHub at this time may still be used without asking again.
    pub(crate) fn is_fresh(&self, fetched_at: DateTime<Utc>) -> bool {
        Utc::now() < fetched_at + self.cache_lifetime
    }
}

impl Default for Timing {
    fn default() -> Self {
        Timing {
            call_timeout: Duration::from_secs(10),
            first_retry: Duration::from_millis(250),
            write_gap: Duration::from_secs(1),
            cache_lifetime: Duration::from_secs(60),
            calls_in_a_row: 300,
            time_to_earn_a_call: Duration::from_secs(5),
        }
    }
}

impl TryFrom<Options> for Settings {
    type Error = anyhow::Error;

    fn try_from(options: Options) -> Result<Self> {
        let secret_key = secrets::read("KUBEPLAN_SECRET_KEY", &options.secret_key, &options.secret_key_file)?;
        ensure!(
            secret_key.as_ref().is_none_or(|key| key.expose_secret().len() >= SHORTEST_SECRET_KEY),
            "KUBEPLAN_SECRET_KEY is too short; generate a key with `openssl rand -hex 32`"
        );
        let public_url = address("KUBEPLAN_PUBLIC_URL", &options.public_url)?;
        if let Some(url) = &public_url {
            ensure!(
                Url::parse(url)?.path() == "/",
                "KUBEPLAN_PUBLIC_URL cannot have a path; give kubeplan a host name of its own"
            );
        }
        Ok(Settings {
            demo: false,
            timing: Timing::default(),
            public_url,
            database_url: secrets::read("DATABASE_URL", &options.database_url, &options.database_url_file)?,
            admin_token: secrets::read("KUBEPLAN_ADMIN_TOKEN", &options.admin_token, &options.admin_token_file)?,
            secret_key,
            hosts: Hosts::new(
                address("KUBEPLAN_GITHUB_WEB_URL", &options.github_web_url)?,
                address("KUBEPLAN_GITHUB_API_URL", &options.github_api_url)?,
                address("KUBEPLAN_OIDC_ISSUER", &options.oidc_issuer)?,
            ),
            credentials: credentials(&options)?,
            other_accounts: accounts(options.github_accounts.as_deref().unwrap_or_default())?,
            operations: options.operations.checked()?,
            listen: options.listen,
            max_plan_bytes: options.max_plan_bytes,
            data_dir: given(&options.data_dir).map(PathBuf::from),
            postgres_bin: given(&options.postgres_bin).map(PathBuf::from),
            oidc_audience: given(&options.oidc_audience).map(str::to_owned),
        })
    }
}

impl Settings {
    pub(crate) fn data_dir(&self) -> Result<PathBuf> {
        let folder = self
            .data_dir
            .clone()
            .or_else(default_data_dir)
            .context("this user has no home folder to keep data in; set KUBEPLAN_DATA_DIR")?;
        Ok(std::path::absolute(folder)?)
    }
}

/// An http or https URL, without a final slash.
fn address(setting: &str, value: &Option<String>) -> Result<Option<String>> {
    let Some(text) = given(value) else { return Ok(None) };
    match Url::parse(text) {
        Ok(url) if ["http", "https"].contains(&url.scheme()) => Ok(Some(url.as_str().trim_end_matches('/').into())),
        _ => bail!("{setting} must be a URL that begins with https:// or http://"),
    }
}

fn accounts(list: &str) -> Result<Vec<String>> {
    let logins: Vec<&str> = list.split([',', ' ', '\n']).map(str::trim).filter(|login| !login.is_empty()).collect();
    let is_login = |login: &&str| login.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
    ensure!(logins.iter().all(is_login), "KUBEPLAN_GITHUB_ACCOUNTS must list logins, such as acme,acme-labs");
    Ok(logins.into_iter().map(str::to_owned).collect())
}

fn credentials(options: &Options) -> Result<Option<Credentials>> {
    let key =
        secrets::read("KUBEPLAN_GITHUB_PRIVATE_KEY", &options.github_private_key, &options.github_private_key_file)?;
    let (id, key) = match (given(&options.github_app_id), key) {
        (Some(id), Some(key)) => (id, key),
        (None, None) => return Ok(None),
        _ => bail!("KUBEPLAN_GITHUB_APP_ID and KUBEPLAN_GITHUB_PRIVATE_KEY must be set together, but only one is set"),
    };
    Ok(Some(Credentials {
        id: id.parse().context("KUBEPLAN_GITHUB_APP_ID must be the numeric App ID, not its client ID")?,
        // Environment files hold a key on one line.
        pem: key.expose_secret().replace("\\n", "\n").into(),
        webhook_secret: secrets::read(
            "KUBEPLAN_GITHUB_WEBHOOK_SECRET",
            &options.github_webhook_secret,
            &options.github_webhook_secret_file,
        )?,
        client_id: given(&options.github_client_id).map(str::to_owned),
        client_secret: secrets::read(
            "KUBEPLAN_GITHUB_CLIENT_SECRET",
            &options.github_client_secret,
            &options.github_client_secret_file,
        )?,
    }))
}
