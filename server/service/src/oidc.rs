//! Verifies OIDC tokens from GitHub Actions and from other trusted issuers, and caches the issuers' signing keys.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use chrono::Utc;
use jsonwebtoken::errors::ErrorKind;
use jsonwebtoken::jwk::JwkSet;
use jsonwebtoken::{Algorithm, AlgorithmFamily, DecodingKey, Validation};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use sqlx::PgPool;
use tokio::sync::Mutex;

use crate::base::jwt;
use crate::db;
use crate::error::{Error, Result};
use crate::github::{self, Breaker};
use crate::settings::{Settings, Timing};

/// A key that GitHub has withdrawn is trusted for this long at most, while GitHub can be reached.
const KEY_LIFETIME: Duration = Duration::from_secs(3600);

/// `sub` is not read: its form varies, and can be customised.
#[derive(Debug, Clone, Deserialize)]
pub struct Claims {
    pub repository: String,
    #[serde(deserialize_with = "number_in_string")]
    pub repository_id: i64,
    #[serde(rename = "ref")]
    pub git_ref: String,
    pub actor: Option<String>,
    pub event_name: Option<String>,
    /// The base that a pull request's job was started for. Empty for any other job.
    pub base_ref: Option<String>,
    pub run_id: Option<String>,
}

fn number_in_string<'de, D: serde::Deserializer<'de>>(input: D) -> Result<i64, D::Error> {
    String::deserialize(input)?.parse().map_err(serde::de::Error::custom)
}

impl Claims {
    pub fn pull(&self) -> Option<i32> {
        self.git_ref.strip_prefix("refs/pull/")?.split_once('/')?.0.parse().ok()
    }

    pub fn is_for_event(&self, name: &str) -> bool {
        self.event_name.as_deref() == Some(name)
    }

    pub fn branch(&self) -> Option<&str> {
        self.git_ref.strip_prefix("refs/heads/")
    }
}

fn rsa_key(keys: &JwkSet, id: &str) -> Option<DecodingKey> {
    DecodingKey::from_jwk(keys.find(id)?).ok().filter(|key| key.family() == AlgorithmFamily::Rsa)
}

/// Not yet verified: it only says whose keys to try.
pub fn claimed_issuer(token: &str) -> Option<String> {
    #[derive(Deserialize)]
    struct Claimed {
        iss: String,
    }
    jsonwebtoken::dangerous::insecure_decode::<Claimed>(token).ok().map(|token| token.claims.iss)
}

pub struct Verifier {
    /// Holds the issuers' keys, for all replicas.
    db: PgPool,
    github_issuer: String,
    audience: String,
    timing: Timing,
    breaker: Breaker,
    /// By issuer. This keeps tokens with made-up key ids from causing a flood of fetches.
    last_fetches: Mutex<HashMap<String, Arc<LastFetch>>>,
}

type LastFetch = Mutex<Option<(Instant, github::Result<()>)>>;

impl Verifier {
    pub fn new(db: PgPool, settings: &Settings, public_url: &str, breaker: Breaker) -> Self {
        Verifier {
            db,
            github_issuer: settings.hosts.oidc_issuer.clone(),
            audience: settings.oidc_audience.as_deref().unwrap_or(public_url).to_owned(),
            timing: settings.timing,
            breaker,
            last_fetches: Mutex::default(),
        }
    }

    /// Verifies a token of GitHub Actions.
    pub async fn verify(&self, token: &str) -> Result<Claims> {
        self.verify_from(&self.github_issuer, token).await
    }

    /// The issuer must be one that is trusted, since its keys are fetched.
    pub async fn verify_from<C: DeserializeOwned>(&self, issuer: &str, token: &str) -> Result<C> {
        let refused = |why: &str| Error::Unauthenticated(format!("the OIDC token is refused: {why}"));
        let header = jsonwebtoken::decode_header(token).map_err(|_| refused("it is not a signed JWT"))?;
        let Some(key_id) = header.kid.filter(|_| header.alg == Algorithm::RS256) else {
            return Err(refused("it must be signed with RS256 and name its key"));
        };
        let key = self
            .key(issuer.trim_end_matches('/'), &key_id)
            .await?
            .ok_or_else(|| refused(&format!("{issuer} has no signing key with the token's key id")))?;

        let mut validation = Validation::new(Algorithm::RS256);
        validation.set_issuer(&[issuer]);
        validation.set_audience(&[&self.audience]);
        validation.set_required_spec_claims(&["exp", "iss", "aud"]);
        validation.validate_nbf = true;
        jwt::verify(token, &key, &validation).map_err(|error| match error.kind() {
            ErrorKind::ExpiredSignature => refused("it has expired; request a new token just before the upload"),
            ErrorKind::ImmatureSignature => refused("it is not valid yet; check this server's clock"),
            ErrorKind::InvalidAudience => refused(&format!("its audience must be {}", self.audience)),
            ErrorKind::InvalidIssuer => refused(&format!("its issuer must be {issuer}")),
            ErrorKind::InvalidSignature => refused("its signature is wrong"),
            _ => refused("it lacks the claims of a GitHub Actions token"),
        })
    }

    async fn key(&self, issuer: &str, id: &str) -> Result<Option<DecodingKey>> {
        if let Some((keys, true)) = self.cached(issuer).await?
            && let Some(key) = rsa_key(&keys, id)
        {
            return Ok(Some(key));
        }
        let fetched = self.refresh(issuer).await?;
        match (self.cached(issuer).await?.and_then(|(keys, _)| rsa_key(&keys, id)), fetched) {
            (None, Err(_)) if issuer != self.github_issuer => Err(Error::Busy {
                why: format!("the signing keys of {issuer} could not be fetched; try again"),
                retry_after: Duration::from_secs(5),
            }),
            (None, Err(source)) => Err(Error::NeverFetched { needed: "the key that signed the OIDC token", source }),
            (key, _) => Ok(key),
        }
    }

    /// The keys, and whether they are fresh.
    async fn cached(&self, issuer: &str) -> Result<Option<(JwkSet, bool)>> {
        let Some(shared) = db::shared_values::get(&self.db, &shared_name(issuer)).await? else { return Ok(None) };
        Ok(serde_json::from_slice(&shared.value).ok().map(|keys| (keys, Utc::now() < shared.updated_at + KEY_LIFETIME)))
    }

    /// Has the keys at hand before GitHub goes down.
    pub async fn prefetch(&self) -> Result<()> {
        let issuer = &self.github_issuer;
        if !matches!(self.cached(issuer).await?, Some((_, true))) {
            self.store(issuer, &fetch_from(issuer, self.timing.call_timeout).await?).await?;
        }
        Ok(())
    }

    /// Fetches the keys, unless that was just tried. Returns how the last try went.
    async fn refresh(&self, issuer: &str) -> Result<github::Result<()>> {
        let timing = self.timing;
        let last_fetch = self.last_fetches.lock().await.entry(issuer.to_owned()).or_default().clone();
        let mut last_fetch = last_fetch.lock().await;
        if let Some((at, outcome)) = &*last_fetch
            && at.elapsed() < if outcome.is_ok() { timing.cache_lifetime } else { timing.first_retry * 4 }
        {
            return Ok(outcome.clone());
        }
        let fetch = fetch_from(issuer, timing.call_timeout);
        // Another issuer's silence says nothing about GitHub.
        let fetched = if issuer == self.github_issuer { self.breaker.call(fetch).await } else { fetch.await };
        if let Ok(keys) = &fetched {
            self.store(issuer, keys).await?;
        }
        Ok(last_fetch.insert((Instant::now(), fetched.map(drop))).1.clone())
    }

    async fn store(&self, issuer: &str, keys: &JwkSet) -> Result<()> {
        let encoded = serde_json::to_vec(keys).map_err(anyhow::Error::from)?;
        Ok(db::shared_values::set(&self.db, &shared_name(issuer), &encoded).await?)
    }
}

fn shared_name(issuer: &str) -> String {
    format!("oidc-keys {issuer}")
}

/// How many keys the issuer publishes.
pub async fn count_keys(issuer: &str, timeout: Duration) -> github::Result<usize> {
    Ok(fetch_from(issuer, timeout).await?.keys.len())
}

async fn fetch_from(issuer: &str, timeout: Duration) -> github::Result<JwkSet> {
    #[derive(Deserialize)]
    struct Discovery {
        jwks_uri: String,
    }
    let origin = url::Url::parse(issuer).map(|url| url.origin().ascii_serialization()).unwrap_or_default();
    let client = github::Client::anonymous(&origin, timeout)?;
    let discovery: Discovery = client.get(&format!("{issuer}/.well-known/openid-configuration")).await?;
    client.get(&discovery.jwks_uri).await
}
