//! The checks of `kubeplan doctor`. They test a server's settings against the database and GitHub, and change nothing.

use std::collections::BTreeMap;

use secrecy::ExposeSecret;
use serde::Deserialize;
use sqlx::PgPool;

use crate::base::crypto::Cipher;
use crate::base::names::is_local;
use crate::db::embedded::PrivatePostgres;
use crate::github::{self, App, Credentials, EVENTS, PERMISSIONS};
use crate::settings::Settings;
use crate::{db, oidc, state};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Health {
    Good,
    /// Some of kubeplan works without it.
    Incomplete,
    Broken,
}

#[derive(Debug)]
pub struct Diagnosis {
    pub topic: &'static str,
    pub health: Health,
    /// What was found and, unless it is good, what to fix.
    pub message: String,
}

#[derive(Default)]
struct Diagnoses(Vec<Diagnosis>);

impl Diagnoses {
    fn add(&mut self, topic: &'static str, health: Health, message: impl Into<String>) {
        self.0.push(Diagnosis { topic, health, message: message.into() });
    }
}

pub async fn diagnose(settings: &Settings) -> Vec<Diagnosis> {
    let mut diagnoses = Diagnoses::default();
    let pool = database(settings, &mut diagnoses).await;
    let credentials = credentials(settings, pool.as_ref(), &mut diagnoses).await;
    let public_url = settings.public_url.clone().unwrap_or_else(|| format!("http://{}", settings.listen));
    check_public_url(settings, &public_url, credentials.is_some(), &mut diagnoses).await;
    if let Some(credentials) = credentials {
        match App::new(&settings.hosts.api, settings.timing.call_timeout, credentials, &settings.other_accounts) {
            Ok(app) => {
                if let Err(error) = check_app(&app, &public_url, &mut diagnoses).await {
                    diagnoses.add("GitHub App", Health::Broken, app_failure(settings, &error));
                }
            }
            Err(error) => diagnoses.add("GitHub App", Health::Broken, error.to_string()),
        }
        let issuer = &settings.hosts.oidc_issuer;
        match oidc::count_keys(issuer, settings.timing.call_timeout).await {
            Ok(count) => {
                diagnoses.add("OIDC", Health::Good, format!("fetched the signing keys of {issuer} ({count} found)"))
            }
            Err(error) => {
                diagnoses.add(
                    "OIDC",
                    Health::Broken,
                    format!("cannot fetch the signing keys of {issuer}: {error}. Check KUBEPLAN_OIDC_ISSUER."),
                );
            }
        }
    }
    diagnoses.0
}

/// The database, if it can be read and has kubeplan's tables.
async fn database(settings: &Settings, diagnoses: &mut Diagnoses) -> Option<PgPool> {
    let examined = async {
        let url = match &settings.database_url {
            Some(url) => url.expose_secret().to_owned(),
            None => {
                let folder = settings.data_dir()?;
                PrivatePostgres::binaries(&folder, settings.postgres_bin.as_deref())?;
                let Some(url) = PrivatePostgres::running_under(&folder) else {
                    let said =
                        format!("the private database in {} is not running; start `kubeplan serve`", folder.display());
                    return anyhow::Ok((Health::Incomplete, said, None));
                };
                url
            }
        };
        let pool = db::connect(&url).await.map_err(|error| anyhow::anyhow!("{error:#}. Check DATABASE_URL."))?;
        let version = format!("PostgreSQL {}", db::version(&pool).await?);
        Ok(match db::is_migrated(&pool).await? {
            true => (Health::Good, version, Some(pool)),
            false => (
                Health::Incomplete,
                format!("{version} has no tables yet; `kubeplan serve` creates them when it starts"),
                None,
            ),
        })
    };
    let (health, message, pool) = examined.await.unwrap_or_else(|error| (Health::Broken, format!("{error:#}"), None));
    diagnoses.add("Database", health, message);
    pool
}

async fn credentials(settings: &Settings, pool: Option<&PgPool>, diagnoses: &mut Diagnoses) -> Option<Credentials> {
    let cipher = settings.existing_secret_key().as_ref().map(Cipher::new);
    let stored = match pool.filter(|_| settings.credentials.is_none()) {
        Some(pool) => state::stored_credentials(pool, cipher.as_ref()).await,
        None => Ok(None),
    };
    let (health, said) = match (&stored, &cipher) {
        (Err(error), _) => (Health::Broken, error.to_string()),
        (Ok(Some(_)), _) => (Health::Good, "the key decrypts the App's stored credentials".into()),
        (Ok(None), Some(_)) => (Health::Good, "the key is set".into()),
        (Ok(None), None) if settings.database_url.is_none() => {
            (Health::Good, "`kubeplan serve` generates the key when it first starts".into())
        }
        (Ok(None), None) => (
            Health::Incomplete,
            "no key is set, and /setup needs one to encrypt the GitHub App's credentials; set KUBEPLAN_SECRET_KEY to \
             the output of `openssl rand -hex 32`"
                .into(),
        ),
    };
    diagnoses.add("Secret key", health, said);
    let credentials = settings.credentials.clone().or(stored.ok()?);
    if credentials.is_none() && pool.is_some() {
        diagnoses.add(
            "GitHub App",
            Health::Incomplete,
            "no App is set up, so kubeplan posts no comments or checks; register an App at /setup",
        );
    }
    credentials
}

async fn check_public_url(settings: &Settings, url: &str, has_app: bool, diagnoses: &mut Diagnoses) {
    #[derive(Deserialize)]
    struct Alive {
        service: String,
    }
    let answer = match github::Client::anonymous(url, settings.timing.call_timeout) {
        Ok(client) => client.get::<Alive>("/healthz").await.ok(),
        Err(_) => None,
    };
    let (health, said) = if answer.is_none_or(|alive| alive.service != "kubeplan") {
        (
            Health::Broken,
            "does not lead to kubeplan from this machine; start `kubeplan serve`, or correct KUBEPLAN_PUBLIC_URL",
        )
    } else if has_app && is_local(url) && !is_local(&settings.hosts.web) {
        (Health::Broken, "cannot be reached by GitHub; set KUBEPLAN_PUBLIC_URL to an address that GitHub can reach")
    } else if url.starts_with("http:") && !is_local(url) {
        (
            Health::Incomplete,
            "does not use https, so tokens and plans are sent unencrypted; put a proxy with TLS in front of the \
             server",
        )
    } else {
        (Health::Good, "answers")
    };
    diagnoses.add("Public URL", health, format!("{url} {said}"));
}

fn app_failure(settings: &Settings, error: &github::Error) -> String {
    let remedy = match error {
        github::Error::Refused { status: 401, .. } => {
            "Check that the App ID and private key belong together, and that this machine's clock is right."
        }
        github::Error::NotFound => {
            "Check KUBEPLAN_GITHUB_API_URL, and that the App ID and private key belong together. If the App was \
             deleted, register another at /setup."
        }
        _ => "Check KUBEPLAN_GITHUB_API_URL and the network.",
    };
    format!("{}: {}. {remedy}", settings.hosts.api, error.to_string().trim_end_matches('.'))
}

fn missing_permissions(granted: &BTreeMap<String, String>) -> Vec<String> {
    let is_granted =
        |name: &str, needed: &str| granted.get(name).is_some_and(|level| level == needed || level == "write");
    let missing = PERMISSIONS.iter().filter(|(name, level, _)| !is_granted(name, level));
    missing.map(|(name, level, purpose)| format!("{name}: {level} (to {purpose})")).collect()
}

async fn check_app(app: &App, public_url: &str, diagnoses: &mut Diagnoses) -> github::Result<()> {
    let profile = app.profile().await?;
    diagnoses.add("GitHub App", Health::Good, format!("GitHub accepts the private key of {}", profile.slug));

    let mut missing = missing_permissions(&profile.permissions);
    let unheard = EVENTS.iter().filter(|event| !profile.events.iter().any(|heard| heard == *event));
    missing.extend(unheard.map(|event| format!("the {event} event")));
    match missing.is_empty() {
        true => diagnoses.add("Permissions", Health::Good, "the App has the permissions and events it needs"),
        false => {
            diagnoses.add("Permissions", Health::Broken, format!("in the App's settings, add {}", missing.join(", ")))
        }
    }

    let expected = format!("{public_url}/webhooks/github");
    let (health, message) = match app.hook_config().await?.and_then(|hook| hook.url) {
        _ if app.credentials.webhook_secret.is_none() => (
            Health::Broken,
            "no webhook secret is set; put the same secret in KUBEPLAN_GITHUB_WEBHOOK_SECRET and in the App's \
             settings"
                .into(),
        ),
        Some(url) if url == expected => (Health::Good, format!("GitHub sends events to {url}")),
        Some(url) => (
            Health::Incomplete,
            format!("GitHub sends events to {url}; unless that URL reaches this server, change it to {expected}"),
        ),
        None => {
            (Health::Broken, format!("the webhook is off; in the App's settings, turn it on with the URL {expected}"))
        }
    };
    diagnoses.add("Webhook", health, message);

    let installations = app.installations().await?;
    if installations.is_empty() {
        diagnoses.add(
            "Installation",
            Health::Incomplete,
            format!("the App is not installed on any account; install it at {}/installations/new", profile.html_url),
        );
    }
    for installation in installations {
        let is_served = app.serves(&installation).await?;
        let account =
            installation.account.and_then(|account| account.login).unwrap_or_else(|| installation.id.to_string());
        let (health, said) = match missing_permissions(&installation.permissions) {
            _ if !is_served => {
                (Health::Incomplete, "is ignored; to serve that account, add it to KUBEPLAN_GITHUB_ACCOUNTS".into())
            }
            _ if installation.suspended_at.is_some() => {
                (Health::Broken, "has suspended the App; an owner of that account can unsuspend it".into())
            }
            missing if missing.is_empty() => (Health::Good, "has an active installation".into()),
            missing => (Health::Broken, format!("has not yet granted {}", missing.join(", "))),
        };
        diagnoses.add("Installation", health, format!("{account} {said}"));
    }
    Ok(())
}
