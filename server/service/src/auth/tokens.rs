//! Creates and revokes API tokens, and finds out what a presented token allows.

use chrono::{TimeDelta, Utc};
use serde_json::{Map, Value};
use url::Url;
use uuid::Uuid;

use crate::base::crypto::{random_token, sha256};
use crate::db::tokens::{self, Claims, NewToken, Proof, Scope, Token};
use crate::error::{Error, Result};
use crate::oidc;
use crate::state::State;

/// Lets people and secret scanners tell what it is.
const PREFIX: &str = "kubeplan_";
const LONGEST_NAME: usize = 100;
/// A busy token would otherwise cost a write for every request.
const LAST_USE_PRECISION: TimeDelta = TimeDelta::minutes(1);
/// Anyone with an account at the issuer can get a token with these claims.
const CLAIMS_OF_EVERY_TOKEN: [&str; 2] = ["iss", "aud"];

/// What a request's token allows: one API token, or all those that an OIDC token matches.
#[derive(Debug, Clone)]
pub struct TokenAccess {
    first: Token,
    others: Vec<Token>,
}

impl TokenAccess {
    pub fn allows(&self, scope: Scope, repository_id: i64) -> bool {
        let allows = |token: &Token| token.scopes.contains(&scope) && token.repository_ids.contains(&repository_id);
        allows(&self.first) || self.others.iter().any(allows)
    }

    pub fn id(&self) -> Uuid {
        self.first.id
    }

    pub fn name(&self) -> &str {
        &self.first.name
    }
}

/// Returns the token with its secret, which cannot be had again.
pub async fn create(state: &State, new: NewToken) -> Result<(Token, String)> {
    create_once(state, new, None).await
}

/// The same, but each `form_key` makes only one token.
pub async fn create_once(state: &State, new: NewToken, form_key: Option<Uuid>) -> Result<(Token, String)> {
    let secret = format!("{PREFIX}{}", random_token());
    Ok((store(state, new, Proof::Secret { digest: &sha256(&secret), form_key }).await?, secret))
}

/// Makes a token without a secret. For the admin only, since the server will fetch the issuer's keys.
pub async fn trust(state: &State, new: NewToken, issuer: &str, claims: &Claims) -> Result<Token> {
    check_trust(state, issuer, claims)?;
    store(state, new, Proof::Oidc { issuer: issuer.trim_end_matches('/'), claims }).await
}

pub fn check_trust(state: &State, issuer: &str, claims: &Claims) -> Result<()> {
    let is_safe = |url: &Url| url.scheme() == "https" || url.scheme() == "http" && is_loopback(url);
    if issuer.len() > 500
        || issuer.contains(|c: char| !c.is_ascii_graphic())
        || !Url::parse(issuer).is_ok_and(|url| is_safe(&url))
    {
        return Err(Error::Invalid(
            "the issuer must be an https:// URL, written exactly as in the `iss` claim of its tokens".into(),
        ));
    }
    if issuer.trim_end_matches('/') == state.settings.hosts.oidc_issuer {
        return Err(Error::Invalid(
            "GitHub Actions needs no token; install the GitHub App on the repository instead".into(),
        ));
    }
    let is_text = |text: &String| !text.is_empty() && !text.contains(char::is_control);
    if !claims.iter().all(|(name, value)| is_text(name) && is_text(value)) {
        return Err(Error::Invalid("each claim needs a name and a value, without control characters".into()));
    }
    if claims.keys().all(|name| CLAIMS_OF_EVERY_TOKEN.contains(&name.as_str())) {
        return Err(Error::Invalid(
            "name a claim that only your project's tokens have, such as GitLab's `project_id`".into(),
        ));
    }
    Ok(())
}

fn is_loopback(url: &Url) -> bool {
    matches!(url.host_str(), Some("127.0.0.1" | "localhost" | "[::1]"))
}

/// All but its repositories, which the caller may have yet to make.
pub fn check(new: &NewToken) -> Result<()> {
    let name = new.name.trim();
    if name.is_empty() || name.chars().count() > LONGEST_NAME || name.contains(char::is_control) {
        return Err(Error::Invalid(format!("a token needs a name of up to {LONGEST_NAME} characters on one line")));
    }
    if new.scopes.is_empty() {
        return Err(Error::Invalid("a token needs at least one scope".into()));
    }
    if new.expires_at.is_some_and(|time| time <= Utc::now()) {
        return Err(Error::Invalid("the token's expiry must be in the future".into()));
    }
    Ok(())
}

async fn store(state: &State, mut new: NewToken, proof: Proof<'_>) -> Result<Token> {
    check(&new)?;
    if new.repository_ids.is_empty() {
        return Err(Error::Invalid("a token needs at least one repository".into()));
    }
    new.name = new.name.trim().to_owned();
    new.scopes.sort();
    new.scopes.dedup();
    let token = tokens::insert(&mut *state.db.acquire().await?, &new, proof).await?.ok_or_else(|| {
        Error::Conflict(
            "this form was sent twice, and made its token the first time. If you did not get to copy that token, \
             revoke it below and create another"
                .into(),
        )
    })?;
    tracing::info!(token = %token.id, by = token.created_by, "a token was created");
    Ok(token)
}

pub async fn revoke(state: &State, id: Uuid) -> Result<()> {
    revoked(id, tokens::delete(&state.db, id).await?)
}

/// Ends the token for this repository. It stays good for any others.
pub async fn revoke_for(state: &State, repository_id: i64, id: Uuid) -> Result<()> {
    revoked(id, tokens::remove_repository(&state.db, id, repository_id).await?)
}

fn revoked(id: Uuid, existed: bool) -> Result<()> {
    existed.then(|| tracing::info!(token = %id, "a token was revoked")).ok_or_else(|| Error::no_such("token"))
}

/// `None` for what is neither an API token's secret nor an OIDC token of an issuer other than GitHub.
pub async fn access_of(state: &State, bearer: &str) -> Result<Option<TokenAccess>> {
    if bearer.starts_with(PREFIX) {
        let found = tokens::by_digest(&state.db, &sha256(bearer)).await?.into_iter().collect();
        return access(state, found, "the token is not valid; it may have been revoked").await.map(Some);
    }
    match oidc::claimed_issuer(bearer).filter(|issuer| *issuer != state.settings.hosts.oidc_issuer) {
        Some(issuer) => by_oidc(state, &issuer, bearer).await.map(Some),
        None => Ok(None),
    }
}

/// For an OIDC token that says it is from `issuer`. Only an issuer that the admin has named is ever contacted.
async fn by_oidc(state: &State, issuer: &str, signed: &str) -> Result<TokenAccess> {
    let name = issuer.trim_end_matches('/');
    let mut trusted = if name.contains('\0') { Vec::new() } else { tokens::of_issuer(&state.db, name).await? };
    if trusted.is_empty() {
        return Err(Error::Unauthenticated(format!(
            "the OIDC token is refused: its issuer must be {}, or one added with `kubeplan token create --issuer`",
            state.settings.hosts.oidc_issuer
        )));
    }
    let said: Map<String, Value> = state.oidc.verify_from(issuer, signed).await?;
    let says = |(name, wanted): (&String, &String)| match said.get(name) {
        Some(Value::String(text)) => text == wanted,
        Some(value @ (Value::Number(_) | Value::Bool(_))) => {
            wanted.parse::<Value>().is_ok_and(|wanted| wanted == *value)
        }
        _ => false,
    };
    trusted.retain(|token| token.claims.iter().flatten().all(says));
    access(
        state,
        trusted,
        "the OIDC token has a valid signature, but its claims match no token in `kubeplan token list`",
    )
    .await
}

async fn access(state: &State, found: Vec<Token>, if_none: &str) -> Result<TokenAccess> {
    let now = Utc::now();
    let (mut valid, expired): (Vec<_>, Vec<_>) =
        found.into_iter().partition(|token| token.expires_at.is_none_or(|time| time > now));
    if valid.is_empty() {
        let expiry = expired.iter().filter_map(|token| token.expires_at).max();
        let told = expiry.map(|time| format!("the token expired on {}", time.format("%Y-%m-%d at %H:%M UTC")));
        return Err(Error::Unauthenticated(told.unwrap_or_else(|| if_none.to_owned())));
    }
    for token in valid.iter().filter(|token| token.last_used_at.is_none_or(|time| now - time > LAST_USE_PRECISION)) {
        tokens::note_use(&state.db, token.id).await?;
    }
    Ok(TokenAccess { first: valid.remove(0), others: valid })
}
