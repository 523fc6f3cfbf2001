//! The GitHub App, and the calls that it makes as itself.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use chrono::{DateTime, Utc};
use http::Method;
use secrecy::{ExposeSecret, SecretString};
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize, Serializer};
use tokio::sync::OnceCell;

use super::auth::{AppKey, Auth};
use super::error::optional;
use super::models::{Account, AppProfile, Comment, Delivery, HookConfig, Installation, Repository};
use super::{Client, RepositoryApi, Result};

/// As GitHub hands them out. They are serialised only to be encrypted.
#[derive(Clone, Deserialize, Serialize)]
pub struct Credentials {
    pub id: i64,
    #[serde(serialize_with = "expose")]
    pub pem: SecretString,
    #[serde(serialize_with = "expose_optional")]
    pub webhook_secret: Option<SecretString>,
    pub client_id: Option<String>,
    #[serde(serialize_with = "expose_optional")]
    pub client_secret: Option<SecretString>,
}

fn expose<S: Serializer>(secret: &SecretString, out: S) -> std::result::Result<S::Ok, S::Error> {
    secret.expose_secret().serialize(out)
}

fn expose_optional<S: Serializer>(secret: &Option<SecretString>, out: S) -> std::result::Result<S::Ok, S::Error> {
    secret.as_ref().map(ExposeSecret::expose_secret).serialize(out)
}

pub struct App {
    pub credentials: Credentials,
    /// The logins of the accounts that are served besides the App's owner.
    other_accounts: Vec<String>,
    key: AppKey,
    client: Client,
    /// Each keeps its token and its rate limit.
    installations: Mutex<HashMap<i64, Client>>,
    profile: OnceCell<AppProfile>,
}

impl App {
    pub fn new(
        api: &str,
        timeout: Duration,
        credentials: Credentials,
        other_accounts: &[String],
    ) -> anyhow::Result<Self> {
        let key = AppKey::new(credentials.id, credentials.pem.expose_secret())?;
        let client = Client::anonymous(api, timeout)?.with_auth(Auth::App(key.clone()));
        let other_accounts = other_accounts.to_vec();
        Ok(App { credentials, other_accounts, key, client, installations: Mutex::default(), profile: OnceCell::new() })
    }

    fn installation_client(&self, id: i64) -> Client {
        let mut clients = self.installations.lock().unwrap_or_else(PoisonError::into_inner);
        let auth = || Auth::Installation { id, app: self.key.clone(), token: None.into() };
        clients.entry(id).or_insert_with(|| self.client.with_auth(auth())).clone()
    }

    /// Honours a rate limit that another replica met.
    pub fn pause(&self, installation: i64, until: DateTime<Utc>) {
        self.installation_client(installation).pause_until(until);
    }

    pub fn repository(&self, installation: i64, full_name: &str) -> RepositoryApi {
        RepositoryApi::new(self.installation_client(installation), self.credentials.id, full_name)
    }

    pub async fn profile(&self) -> Result<&AppProfile> {
        self.profile.get_or_try_init(|| self.current_profile()).await
    }

    /// Asks GitHub anew, which shows whether the App still exists.
    pub async fn current_profile(&self) -> Result<AppProfile> {
        self.client.get("/app").await
    }

    /// Anyone can install a public App, so it works only for its owner and for the accounts that were named.
    pub async fn serves(&self, installation: &Installation) -> Result<bool> {
        // An App that an enterprise owns can be installed only within that enterprise.
        let Some(owner) = self.profile().await?.owner.as_ref().filter(|owner| owner.login.is_some()) else {
            return Ok(true);
        };
        let Some(Account { id, login: Some(login) }) = &installation.account else { return Ok(false) };
        Ok(*id == owner.id || self.other_accounts.iter().any(|named| named.eq_ignore_ascii_case(login)))
    }

    /// A comment that a person made through the App's sign-in also names the App, so the author must be a bot.
    pub async fn wrote(&self, comment: &Comment) -> Result<bool> {
        let Some(slug) = comment.user.as_ref().and_then(|user| user.login.strip_suffix("[bot]")) else {
            return Ok(false);
        };
        Ok(match &comment.performed_via_github_app {
            Some(app) => app.id == self.credentials.id,
            None => slug == self.profile().await?.slug,
        })
    }

    /// Absent also where its account is not served.
    pub async fn installation(&self, id: i64) -> Result<Option<Installation>> {
        self.served_installation(&format!("/app/installations/{id}")).await
    }

    /// Absent also where its account is not served.
    pub async fn installation_on(&self, full_name: &str) -> Result<Option<Installation>> {
        self.served_installation(&format!("/repos/{full_name}/installation")).await
    }

    async fn served_installation(&self, path: &str) -> Result<Option<Installation>> {
        let Some(installation) = optional(self.client.get(path).await)? else { return Ok(None) };
        Ok(self.serves(&installation).await?.then_some(installation))
    }

    /// Served or not.
    pub async fn installations(&self) -> Result<Vec<Installation>> {
        self.client.list("/app/installations").await
    }

    pub async fn repositories(&self, installation: i64) -> Result<Vec<Repository>> {
        self.installation_client(installation).list("/installation/repositories").await
    }

    pub async fn hook_config(&self) -> Result<Option<HookConfig>> {
        optional(self.client.get("/app/hook/config").await)
    }

    /// Newest first.
    pub async fn failed_deliveries(&self, since: DateTime<Utc>) -> Result<Vec<Delivery>> {
        let wants_more = |read: &[Delivery]| read.last().is_some_and(|oldest| oldest.delivered_at >= since);
        let mut deliveries = self.client.list_while("/app/hook/deliveries?status=failure", wants_more).await?;
        // Older servers do not know the filter.
        deliveries.retain(|delivery| delivery.delivered_at >= since && !(200..300).contains(&delivery.status_code));
        Ok(deliveries)
    }

    pub async fn redeliver(&self, delivery: i64) -> Result<()> {
        let path = format!("/app/hook/deliveries/{delivery}/attempts");
        self.client.send::<IgnoredAny>(Method::POST, &path, None).await.map(drop)
    }
}
