//! Browser sessions, and keeping a person's access in step with GitHub.
//!
//! A person's GitHub tokens are encrypted under their cookie, so the database alone gives nobody their access.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use chrono::Utc;
use secrecy::ExposeSecret;

use super::caller::{Caller, User};
use crate::base::crypto::{Cipher, random_token, sha256};
use crate::db::sessions::{self, RepositoryAccess, Session};
use crate::error::{Error, Result};
use crate::github::user::{AccessibleRepository, OAuth, Permissions, UserTokens};
use crate::state::State;

pub const ADMIN_LIFETIME: Duration = Duration::from_secs(12 * 3600);
pub const USER_LIFETIME: Duration = Duration::from_secs(14 * 24 * 3600);

/// Access is checked in the background after one cache lifetime. After this many, a request waits for the check.
const LIFETIMES_TRUSTED: u32 = 5;
/// A check reads only the first page of a long list of repositories, unless that page or the count has changed, or
/// the list is this many cache lifetimes old.
const LIFETIMES_LISTED: u32 = 15;
/// After this many timeouts, another request takes over a check whose server may have been killed.
const TIMEOUTS_TO_TAKE_OVER: u32 = 6;
const WAIT_FOR_OTHER_CHECK: Duration = Duration::from_millis(50);
const TOKENS: &str = "user-tokens";

pub async fn oauth(state: &State) -> Result<Option<OAuth>> {
    let settings = &state.settings;
    Ok(state.app().await?.and_then(|app| OAuth::new(&app.credentials, &settings.hosts, settings.timing.call_timeout)))
}

pub async fn open_for_admin(state: &State) -> Result<String> {
    let token = random_token();
    sessions::open(&state.db, &token, ADMIN_LIFETIME, &admin_proof(state, &token)).await?;
    Ok(token)
}

/// Ties a session to the admin token, so that changing that token ends the sessions which it opened.
fn admin_proof(state: &State, token: &str) -> Vec<u8> {
    sha256(format!("{token}{}", state.admin_token.expose_secret()))
}

pub async fn open_for_user(state: &State, oauth: &OAuth, tokens: &UserTokens) -> Result<String> {
    let token = random_token();
    let session = describe(oauth, &token, tokens, None).await?.ok_or_else(ended)?;
    let mut transaction = state.db.begin().await?;
    sessions::open(&mut *transaction, &token, USER_LIFETIME, &session.credentials).await?;
    sessions::update(&mut *transaction, &token, &session).await?;
    transaction.commit().await?;
    Ok(token)
}

pub async fn caller(state: &Arc<State>, token: &str) -> Result<Caller> {
    let (asked_at, timing) = (Utc::now(), state.settings.timing);
    let fresh_since = asked_at - timing.cache_lifetime;
    let trusted_since = asked_at - timing.cache_lifetime * LIFETIMES_TRUSTED;
    loop {
        let session = sessions::get(&state.db, token).await?.ok_or_else(ended)?;
        let Some(id) = session.user_id else {
            return (session.credentials == admin_proof(state, token)).then_some(Caller::Admin).ok_or_else(ended);
        };
        let is_trusted = session.checked_at >= trusted_since;
        if session.checked_at < fresh_since {
            // A task of its own: a refresh that a closed connection cut short would lose both tokens.
            let check = tokio::spawn(check(state.clone(), token.to_owned(), session.checked_at));
            if !is_trusted {
                if !check.await.context("the check of the user's access on GitHub was interrupted")?? {
                    tokio::time::sleep(WAIT_FOR_OTHER_CHECK).await;
                }
                continue;
            }
        }
        let has_recent_grants = session.listed_at >= trusted_since;
        return Ok(Caller::User(Arc::new(User {
            id,
            login: session.login,
            grants: session.grants,
            has_recent_grants,
        })));
    }
}

/// Asks GitHub again, and ends the session if the authorisation is gone. False where another request is at it.
async fn check(state: Arc<State>, token: String, last_checked_at: chrono::DateTime<Utc>) -> Result<bool> {
    let (oauth, timing) = (oauth(&state).await?, state.settings.timing);
    if !sessions::claim_check(&state.db, &token, last_checked_at, timing.call_timeout * TIMEOUTS_TO_TAKE_OVER).await? {
        return Ok(false);
    }
    let Some(mut session) = sessions::get(&state.db, &token).await? else { return Ok(true) };
    let may_keep_listing = session.listed_at > Utc::now() - timing.cache_lifetime * LIFETIMES_LISTED;
    let renewed = match &oauth {
        Some(oauth) => renew(oauth, &token, &mut session, may_keep_listing).await,
        None => Ok(None),
    };
    match &renewed {
        Ok(Some(renewed)) => sessions::update(&state.db, &token, renewed).await?,
        Ok(None) => sessions::close(&state.db, &token).await?,
        Err(_) => sessions::update(&state.db, &token, &session).await?,
    }
    renewed.map(|_| true)
}

/// Leaves refreshed tokens in `session`, to be kept even if GitHub fails after handing them out.
async fn renew(oauth: &OAuth, token: &str, session: &mut Session, may_keep_listing: bool) -> Result<Option<Session>> {
    let decrypted = cipher(token).decrypt(TOKENS, &session.credentials);
    let Some(tokens) = decrypted.and_then(|json| serde_json::from_slice(&json).ok()) else { return Ok(None) };
    if let Some(renewed) = describe(oauth, token, &tokens, may_keep_listing.then_some(session)).await? {
        return Ok(Some(renewed));
    }
    let Some(tokens) = oauth.refresh(&tokens).await? else { return Ok(None) };
    session.credentials = encrypt(token, &tokens)?;
    describe(oauth, token, &tokens, None).await
}

/// The grants of `known` are kept where GitHub shows no sign of a change.
async fn describe(oauth: &OAuth, token: &str, tokens: &UserTokens, known: Option<&Session>) -> Result<Option<Session>> {
    let checked_at = Utc::now();
    let known_digest = known.map(|known| known.listing_digest.as_slice());
    let Some((user, listing)) = oauth.describe(tokens, known_digest).await? else { return Ok(None) };
    let (grants, listing_digest, listed_at) = match (listing, known) {
        (Some(listing), _) => (grants(listing.repositories), listing.digest, checked_at),
        (None, Some(known)) => (known.grants.clone(), known.listing_digest.clone(), known.listed_at),
        (None, None) => return Ok(None),
    };
    let (user_id, credentials) = (Some(user.id), encrypt(token, tokens)?);
    Ok(Some(Session { user_id, login: user.login, credentials, grants, checked_at, listing_digest, listed_at }))
}

fn grants(mut repositories: Vec<AccessibleRepository>) -> RepositoryAccess {
    repositories.sort_by_key(|repository| repository.id);
    let with = |has: fn(&Permissions) -> bool| {
        let granted = repositories.iter().filter(|repository| has(&repository.permissions));
        granted.map(|repository| repository.id).collect()
    };
    RepositoryAccess {
        readable: with(|may| may.pull || may.push || may.admin),
        writable: with(|may| may.push || may.admin),
        administered: with(|may| may.admin),
    }
}

fn cipher(token: &str) -> Cipher {
    Cipher::new(&token.into())
}

fn encrypt(token: &str, tokens: &UserTokens) -> Result<Vec<u8>> {
    Ok(cipher(token).encrypt(TOKENS, serde_json::to_vec(tokens).context("cannot encode the user's tokens")?)?)
}

fn ended() -> Error {
    Error::Unauthenticated("the session has ended; sign in again".into())
}
