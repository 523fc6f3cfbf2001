//! The state that all requests and jobs share: the database pool, the settings, the GitHub App and the limits.

use std::fmt;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use anyhow::Context;
use secrecy::SecretString;
use sqlx::PgPool;
use uuid::Uuid;

use crate::base::crypto::Cipher;
use crate::db::repositories::Repository;
use crate::error::Result;
use crate::github::{self, App, Credentials, RepositoryApi};
use crate::limits::Limits;
use crate::settings::Settings;
use crate::{db, oidc};

const STORED_APP: &str = "github-app";
const APP_ABSENCE_TRUSTED: Duration = Duration::from_millis(100);
/// Another replica may register an App in place of the stored one.
const STORED_APP_TRUSTED: Duration = Duration::from_secs(5);

pub struct State {
    pub db: PgPool,
    pub settings: Settings,
    /// Without a final slash.
    pub public_url: String,
    pub admin_token: SecretString,
    /// Where the admin token is kept, if it was not given.
    pub admin_token_file: Option<PathBuf>,
    pub cipher: Option<Cipher>,
    pub oidc: oidc::Verifier,
    pub limits: Limits,
    pub db_health: db::health::DbHealth,
    /// With the time when its credentials were last read.
    app: Mutex<Option<(Arc<App>, Instant)>>,
    app_missed_at: Mutex<Option<Instant>>,
    breaker: github::Breaker,
}

impl fmt::Debug for State {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("State").finish_non_exhaustive()
    }
}

impl State {
    pub fn new(
        db: PgPool,
        settings: Settings,
        public_url: String,
        (admin_token, admin_token_file): (SecretString, Option<PathBuf>),
    ) -> anyhow::Result<Self> {
        let breaker = github::Breaker::new(settings.timing.call_timeout);
        Ok(State {
            oidc: oidc::Verifier::new(db.clone(), &settings, &public_url, breaker.clone()),
            db,
            public_url,
            admin_token,
            admin_token_file,
            cipher: settings.secret_key()?.as_ref().map(Cipher::new),
            limits: Limits::new(&settings.operations),
            db_health: db::health::DbHealth::default(),
            app: Mutex::default(),
            app_missed_at: Mutex::default(),
            breaker,
            settings,
        })
    }

    /// The App of the settings, or else the one that any replica has registered.
    pub async fn app(&self) -> Result<Option<Arc<App>>> {
        if let Some((app, read_at)) = &mut *self.known_app() {
            if self.settings.credentials.is_some() || read_at.elapsed() < STORED_APP_TRUSTED {
                return Ok(Some(app.clone()));
            }
            // Only this caller reads them again.
            *read_at = Instant::now();
        }
        let credentials = match &self.settings.credentials {
            _ if self.settings.demo => None,
            Some(credentials) => Some(credentials.clone()),
            None => stored_credentials(&self.db, self.cipher.as_ref()).await?,
        };
        let Some(credentials) = credentials else { return Ok(None) };
        let Settings { hosts, timing, other_accounts, .. } = &self.settings;
        let mut known = self.known_app();
        let app = match &*known {
            Some((app, _)) if app.credentials.id == credentials.id => app.clone(),
            _ => Arc::new(App::new(&hosts.api, timing.call_timeout, credentials, other_accounts)?),
        };
        *known = Some((app.clone(), Instant::now()));
        Ok(Some(app))
    }

    fn known_app(&self) -> MutexGuard<'_, Option<(Arc<App>, Instant)>> {
        self.app.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The same as `app`, but it may be a moment late to hear of a new App, so that not every upload has to look for one.
    pub async fn app_cached(&self) -> Result<Option<Arc<App>>> {
        let missed_at = || self.app_missed_at.lock().unwrap_or_else(PoisonError::into_inner);
        if missed_at().is_some_and(|at| at.elapsed() < APP_ABSENCE_TRUSTED) {
            return Ok(self.known_app().as_ref().map(|(app, _)| app.clone()));
        }
        let app = self.app().await?;
        *missed_at() = app.is_none().then(Instant::now);
        Ok(app)
    }

    pub async fn store_app(&self, cipher: &Cipher, credentials: &Credentials) -> Result<()> {
        let encrypted =
            cipher.encrypt(STORED_APP, serde_json::to_vec(credentials).context("cannot encode credentials")?)?;
        db::shared_values::set(&self.db, STORED_APP, &encrypted).await?;
        *self.known_app() = None;
        Ok(())
    }

    /// GitHub's API for this repository, if the App is installed on it.
    pub async fn api(&self, repository: &Repository) -> Result<Option<RepositoryApi>> {
        let Some(installation) = repository.installation() else { return Ok(None) };
        let Some(app) = self.app().await? else { return Ok(None) };
        if let Some(until) = repository.paused_until {
            app.pause(installation, until);
        }
        Ok(Some(app.repository(installation, &repository.full_name())))
    }

    /// Calls GitHub for a client that is waiting. Once a call has timed out, the next ones fail at once for a while.
    pub async fn with_breaker<T>(&self, call: impl Future<Output = github::Result<T>>) -> github::Result<T> {
        let result = self.breaker.call(call).await;
        if let Err(error) = &result {
            self.share_rate_limit(error).await;
        }
        result
    }

    /// Tells the other replicas. One that does not hear of it finds out with a single call.
    pub async fn share_rate_limit(&self, error: &github::Error) {
        if let github::Error::RateLimited { until, installation: Some(id) } = error {
            db::installations::pause(&self.db, *id, *until).await.ok();
        }
    }

    pub fn plan_url(&self, id: Uuid) -> String {
        format!("{}/plans/{id}", self.public_url)
    }

    pub fn repository_url(&self, repository: &Repository) -> String {
        format!("{}/repos/{}", self.public_url, repository.full_name())
    }

    pub fn pull_url(&self, repository: &Repository, number: i32) -> String {
        format!("{}/pulls/{number}", self.repository_url(repository))
    }
}

pub async fn stored_credentials(pool: &PgPool, cipher: Option<&Cipher>) -> Result<Option<Credentials>> {
    let Some(stored) = db::shared_values::get(pool, STORED_APP).await? else { return Ok(None) };
    let decrypted = cipher.and_then(|cipher| cipher.decrypt(STORED_APP, &stored.value)).context(
        "the stored GitHub App cannot be decrypted; set KUBEPLAN_SECRET_KEY to the key that was set when the App was \
         registered",
    )?;
    Ok(Some(serde_json::from_slice(&decrypted).ok().context("the stored GitHub App cannot be read")?))
}
