//! Who is asking, and what they may read.

use crate::db::repositories::Repository;
use crate::error::{Error, Result};
use crate::oidc::{self, Claims};
use crate::state::State;
use crate::{crypto, db};

#[derive(Debug, Clone)]
pub enum Caller {
    Admin,
    /// A job of GitHub Actions.
    Actions(Claims),
}

impl Caller {
    pub async fn from_bearer(state: &State, token: &str) -> Result<Self> {
        if crypto::is_same_secret(&state.admin_token, token) {
            return Ok(Caller::Admin);
        }
        if token.split('.').count() != 3 {
            return Err(Error::Unauthenticated("the token is not valid".into()));
        }
        if state.app().await?.is_none() {
            return Err(Error::Unauthenticated("OIDC tokens need a GitHub App; register one at /setup".into()));
        }
        oidc::verify(state, token).await.map(Caller::Actions)
    }

    pub async fn from_session(state: &State, token: &str) -> Result<Self> {
        match db::access::is_session(&state.db, token).await? {
            true => Ok(Caller::Admin),
            false => Err(Error::Unauthenticated("the session has ended; sign in again".into())),
        }
    }

    pub fn may_read(&self, repository: &Repository) -> bool {
        match self {
            Caller::Admin => true,
            Caller::Actions(claims) => {
                repository.github_id == Some(claims.repository_id) && repository.installation().is_some()
            }
        }
    }

    /// For the record of who uploaded a plan.
    pub fn describe(&self) -> String {
        match self {
            Caller::Admin => "the admin token".into(),
            Caller::Actions(Claims { actor: Some(actor), git_ref, .. }) => {
                format!("GitHub Actions, for {actor} on {git_ref}")
            }
            Caller::Actions(claims) => format!("GitHub Actions, on {}", claims.git_ref),
        }
    }
}
