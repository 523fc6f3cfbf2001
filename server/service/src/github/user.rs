//! Signing a person in, and the calls made in their name.

use std::time::Duration;

use http::Method;
use http::header::ACCEPT;
use octocrab::service::middleware::retry::RetryConfig;
use octocrab::{Octocrab, OctocrabBuilder};
use secrecy::ExposeSecret;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::client::cause;
use super::error::optional;
use super::models::{Id, User};
use super::{Client, Credentials, Error, Hosts, Result};

#[derive(Deserialize, Serialize)]
pub struct UserTokens {
    access_token: String,
    /// Absent where the App's tokens do not expire.
    refresh_token: Option<String>,
}

#[derive(Deserialize)]
pub struct AccessibleRepository {
    pub id: i64,
    #[serde(default)]
    pub permissions: Permissions,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Permissions {
    pub pull: bool,
    pub push: bool,
    pub admin: bool,
}

/// The App in its role as an OAuth client.
pub struct OAuth {
    client_id: String,
    client_secret: secrecy::SecretString,
    hosts: Hosts,
    timeout: Duration,
}

impl OAuth {
    /// Absent where the App's client ID or secret was not given.
    pub fn new(credentials: &Credentials, hosts: &Hosts, timeout: Duration) -> Option<Self> {
        let (client_id, client_secret) = credentials.client_id.clone().zip(credentials.client_secret.clone())?;
        Some(OAuth { client_id, client_secret, hosts: hosts.clone(), timeout })
    }

    pub fn authorize_url(&self, callback: &str, state: &str, challenge: &str) -> String {
        let query = url::form_urlencoded::Serializer::new(String::new())
            .append_pair("client_id", &self.client_id)
            .append_pair("redirect_uri", callback)
            .append_pair("state", state)
            .append_pair("code_challenge", challenge)
            .append_pair("code_challenge_method", "S256")
            .finish();
        format!("{}/login/oauth/authorize?{query}", self.hosts.web)
    }

    /// Absent where GitHub does not accept the code.
    pub async fn redeem(&self, code: &str, callback: &str, verifier: &str) -> Result<Option<UserTokens>> {
        self.tokens(json!({ "code": code, "redirect_uri": callback, "code_verifier": verifier })).await
    }

    /// Ends both old tokens. Absent where the authorisation is gone.
    pub async fn refresh(&self, old: &UserTokens) -> Result<Option<UserTokens>> {
        let Some(refresh_token) = &old.refresh_token else { return Ok(None) };
        self.tokens(json!({ "grant_type": "refresh_token", "refresh_token": refresh_token })).await
    }

    async fn tokens(&self, mut request: Value) -> Result<Option<UserTokens>> {
        // A refusal comes as a 200.
        #[derive(Deserialize)]
        #[serde(untagged)]
        enum Answer {
            Tokens(UserTokens),
            Refusal { error: String },
        }
        request["client_id"] = self.client_id.as_str().into();
        request["client_secret"] = self.client_secret.expose_secret().into();
        let builder = OctocrabBuilder::default().add_retry_config(RetryConfig::None);
        let builder = builder.add_header(ACCEPT, "application/json".into()).base_uri(&self.hosts.web).map_err(cause)?;
        let web = Client::new(builder.build().map_err(cause)?, self.timeout, None);
        match web.send(Method::POST, "/login/oauth/access_token", Some(&request)).await? {
            Answer::Tokens(tokens) => Ok(Some(tokens)),
            Answer::Refusal { error } if error == "incorrect_client_credentials" => {
                Err(Error::Refused { status: 401, message: "the App's client ID or client secret is wrong".into() })
            }
            Answer::Refusal { .. } => Ok(None),
        }
    }

    /// Who holds the tokens, and what they were explicitly given access to: a public repository alone is not listed.
    /// Absent where GitHub no longer takes the access token.
    pub async fn describe(&self, tokens: &UserTokens) -> Result<Option<(User, Vec<AccessibleRepository>)>> {
        let builder =
            Octocrab::builder().add_retry_config(RetryConfig::None).base_uri(&self.hosts.api).map_err(cause)?;
        let octocrab = builder.user_access_token(tokens.access_token.clone()).build().map_err(cause)?;
        let api = Client::new(octocrab, self.timeout, None);
        match tokio::try_join!(api.get("/user"), repositories(&api)) {
            Err(Error::Refused { status: 401, .. }) => Ok(None),
            other => other.map(Some),
        }
    }
}

async fn repositories(api: &Client) -> Result<Vec<AccessibleRepository>> {
    #[derive(Deserialize)]
    struct Installations {
        installations: Vec<Id>,
    }
    #[derive(Deserialize)]
    struct Repositories {
        repositories: Vec<AccessibleRepository>,
    }
    let mut all = Vec::new();
    let pages: Vec<Installations> = api.pages("/user/installations").await?;
    for Id { id } in pages.into_iter().flat_map(|page| page.installations) {
        // An installation that is suspended, or wants single sign-on, costs only its own repositories.
        let pages = match api.pages::<Repositories>(&format!("/user/installations/{id}/repositories")).await {
            Err(Error::Refused { status: 403, .. }) => None,
            other => optional(other)?,
        };
        all.extend(pages.into_iter().flatten().flat_map(|page| page.repositories));
    }
    Ok(all)
}
