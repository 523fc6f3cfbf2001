//! How a client proves who it is to GitHub: as the App with a JWT, as an installation with a token that the App
//! asks for, or as a person with their OAuth token.

use chrono::{DateTime, TimeDelta, Utc};
use jsonwebtoken::EncodingKey;
use secrecy::SecretString;
use serde::Deserialize;
use serde_json::json;
use tokio::sync::Mutex;

use crate::base::jwt;

pub(super) enum Auth {
    Anonymous,
    User(SecretString),
    App(AppKey),
    Installation { id: i64, app: AppKey, token: Mutex<Option<InstallationToken>> },
}

#[derive(Clone)]
pub(super) struct AppKey {
    app_id: i64,
    key: EncodingKey,
}

impl AppKey {
    pub fn new(app_id: i64, pem: &str) -> anyhow::Result<Self> {
        let key = EncodingKey::from_rsa_pem(pem.as_bytes()).ok().filter(|key| jwt::sign(&json!({}), key).is_ok());
        let Some(key) = key else {
            anyhow::bail!(
                "the GitHub App's private key is not an RSA key in PEM form; use the .pem file from GitHub unchanged"
            )
        };
        Ok(AppKey { app_id, key })
    }

    /// GitHub allows a JWT ten minutes. One of them is spent on clocks that differ.
    pub fn jwt(&self) -> SecretString {
        let now = Utc::now().timestamp();
        let claims = json!({ "iss": self.app_id, "iat": now - 60, "exp": now + 9 * 60 });
        jwt::sign(&claims, &self.key).expect("`new` has signed with this key").into()
    }
}

#[derive(Deserialize)]
pub(super) struct InstallationToken {
    pub token: SecretString,
    expires_at: Option<DateTime<Utc>>,
}

impl InstallationToken {
    /// Whether the token will outlast a call that starts now.
    pub fn is_usable(&self) -> bool {
        self.expires_at.is_none_or(|expiry| Utc::now() + TimeDelta::seconds(30) < expiry)
    }
}
