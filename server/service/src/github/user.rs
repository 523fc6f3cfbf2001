//! Signing a person in, and the calls made in their name.

use std::time::Duration;

use futures_util::{StreamExt, TryStreamExt, stream};
use http::Method;
use secrecy::ExposeSecret;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::auth::Auth;
use super::error::optional;
use super::models::{Id, User};
use super::{Client, Credentials, Error, Hosts, Result};
use crate::base::crypto::sha256;

const PER_PAGE: usize = 100;
/// Far below the hundred at which GitHub's secondary rate limit begins.
const PAGES_AT_ONCE: usize = 8;

#[derive(Deserialize, Serialize)]
pub struct UserTokens {
    access_token: String,
    /// Absent where the App's tokens do not expire.
    refresh_token: Option<String>,
}

/// What a person was explicitly given access to: a public repository alone is not listed.
pub struct Listing {
    /// Of how many repositories each installation has, and of its first page.
    pub digest: Vec<u8>,
    pub repositories: Vec<AccessibleRepository>,
}

#[derive(Debug, Deserialize)]
pub struct AccessibleRepository {
    pub id: i64,
    #[serde(default)]
    pub permissions: Permissions,
}

#[derive(Debug, Default, Deserialize)]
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
        let web = Client::anonymous(&self.hosts.web, self.timeout)?;
        match web.send(Method::POST, "/login/oauth/access_token", Some(&request)).await? {
            Answer::Tokens(tokens) => Ok(Some(tokens)),
            Answer::Refusal { error } if error == "incorrect_client_credentials" => {
                Err(Error::Refused { status: 401, message: "the App's client ID or client secret is wrong".into() })
            }
            Answer::Refusal { .. } => Ok(None),
        }
    }

    /// Who holds the tokens, and their repositories. Absent where GitHub no longer takes the access token.
    ///
    /// A listing of several pages is absent too, and not read to its end, if its digest is `known_digest`.
    pub async fn describe(
        &self,
        tokens: &UserTokens,
        known_digest: Option<&[u8]>,
    ) -> Result<Option<(User, Option<Listing>)>> {
        let api = Client::anonymous(&self.hosts.api, self.timeout)?
            .with_auth(Auth::User(tokens.access_token.as_str().into()));
        match tokio::try_join!(api.get("/user"), listing(&api, known_digest)) {
            Err(Error::Refused { status: 401, .. }) => Ok(None),
            other => other.map(Some),
        }
    }
}

#[derive(Debug, Default, Deserialize)]
struct RepositoryPage {
    total_count: usize,
    repositories: Vec<AccessibleRepository>,
}

async fn listing(api: &Client, known_digest: Option<&[u8]>) -> Result<Option<Listing>> {
    let installations: Vec<i64> = api.list::<Id>("/user/installations").await?.iter().map(|found| found.id).collect();
    let first = repository_pages(api, installations.iter().map(|id| (*id, 1)).collect()).await?;
    let digest = sha256(format!("{installations:?} {first:?}"));
    let further: Vec<(i64, usize)> = (installations.iter().zip(&first))
        .flat_map(|(id, page)| (2..=page.total_count.div_ceil(PER_PAGE)).map(|number| (*id, number)))
        .collect();
    if !further.is_empty() && known_digest == Some(&digest) {
        return Ok(None);
    }
    let all = first.into_iter().chain(repository_pages(api, further).await?);
    Ok(Some(Listing { digest, repositories: all.flat_map(|page| page.repositories).collect() }))
}

/// Each is named by its installation and its number.
async fn repository_pages(api: &Client, wanted: Vec<(i64, usize)>) -> Result<Vec<RepositoryPage>> {
    let read = |(installation, number): (i64, usize)| async move {
        let path = format!("/user/installations/{installation}/repositories?per_page={PER_PAGE}&page={number}");
        match api.get(&path).await {
            // An installation that is suspended, or wants single sign-on, costs only its own repositories.
            Err(Error::Refused { status: 403, .. }) => Ok(RepositoryPage::default()),
            other => optional(other).map(Option::unwrap_or_default),
        }
    };
    stream::iter(wanted).map(read).buffered(PAGES_AT_ONCE).try_collect().await
}
