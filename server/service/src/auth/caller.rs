//! Identifies the caller of a request from its token, and says which repositories the caller may read or change.

use std::sync::Arc;

use super::tokens::{self, TokenAccess};
use crate::base::crypto;
use crate::db::acknowledgements::Person;
use crate::db::repositories::Repository;
use crate::db::sessions::RepositoryAccess;
use crate::db::tokens::Scope;
use crate::error::{Error, Result};
use crate::limits::QuotaKey;
use crate::oidc::Claims;
use crate::state::State;

#[derive(Debug, Clone)]
pub enum Caller {
    Admin,
    /// A job of GitHub Actions.
    Actions(Claims),
    /// Signed in with GitHub.
    User(Arc<User>),
    /// An API token, or an OIDC token that matches one's issuer and claims.
    Token(Box<TokenAccess>),
}

#[derive(Debug)]
pub struct User {
    pub id: i64,
    pub login: String,
    pub grants: RepositoryAccess,
    /// False where a change of role in a long list of repositories may have gone unnoticed for some minutes.
    pub has_recent_grants: bool,
}

/// What a person needs on a repository for more than reading it.
#[derive(Debug, Clone, Copy)]
pub enum Role {
    Write,
    Admin,
}

impl Role {
    /// `permission` is GitHub's word for a collaborator's access.
    pub fn is_given_by(self, permission: &str) -> bool {
        permission == "admin" || permission == "write" && matches!(self, Role::Write)
    }

    pub fn refusal(self) -> Error {
        Error::Forbidden(match self {
            Role::Write => "only a signed-in person with write access to the repository can do this".into(),
            Role::Admin => "only an admin of the repository can do this".into(),
        })
    }
}

/// The login that is recorded for the admin token. No GitHub login has a space.
const ADMIN_LOGIN: &str = "kubeplan admin";

impl Caller {
    pub const ADMIN_READER: i64 = 0;

    pub async fn from_bearer(state: &State, token: &str) -> Result<Self> {
        let caller = Self::identify(state, token).await?;
        state.limits.quotas.count_request(caller.quota_key())?;
        Ok(caller)
    }

    async fn identify(state: &State, token: &str) -> Result<Self> {
        if crypto::is_same_secret(&state.admin_token, token) {
            return Ok(Caller::Admin);
        }
        if let Some(access) = tokens::access_of(state, token).await? {
            return Ok(Caller::Token(access.into()));
        }
        if token.split('.').count() != 3 {
            return Err(Error::Unauthenticated(
                "the token is not valid; send an API token, the admin token or a CI job's OIDC token".into(),
            ));
        }
        if state.app().await?.is_none() {
            return Err(Error::Unauthenticated(
                "OIDC tokens from GitHub Actions need a GitHub App; register an App at /setup".into(),
            ));
        }
        state.oidc.verify(token).await.map(Caller::Actions)
    }

    pub fn may_read(&self, repository: &Repository) -> bool {
        match self {
            Caller::Admin => true,
            Caller::User(user) => is_among(repository, &user.grants.readable),
            Caller::Token(access) => access.allows(Scope::Read, repository.id),
            Caller::Actions(claims) => {
                repository.github_id == Some(claims.repository_id) && repository.installation().is_some()
            }
        }
    }

    /// Who is acting, if the caller is a person with that role.
    pub fn person(&self, repository: &Repository, role: Role) -> Result<Person> {
        match self {
            Caller::Admin => Ok(Person { id: None, login: ADMIN_LOGIN.into() }),
            Caller::User(user) if is_among(repository, user.holding(role)) => {
                Ok(Person { id: Some(user.id), login: user.login.clone() })
            }
            _ => Err(role.refusal()),
        }
    }

    /// Whose visits and marks are kept: a user's GitHub id, or the admin's stand-in for one.
    pub fn reader_id(&self) -> Option<i64> {
        match self {
            Caller::Admin => Some(Self::ADMIN_READER),
            Caller::User(user) => Some(user.id),
            _ => None,
        }
    }

    pub fn login(&self) -> Option<&str> {
        match self {
            Caller::Admin => Some(ADMIN_LOGIN),
            Caller::User(user) => Some(&user.login),
            _ => None,
        }
    }

    pub fn quota_key(&self) -> QuotaKey {
        match self {
            Caller::Admin => QuotaKey::Admin,
            Caller::User(user) => QuotaKey::Person(user.id),
            Caller::Token(access) => QuotaKey::Token(access.id()),
            Caller::Actions(claims) => QuotaKey::Actions(claims.repository_id),
        }
    }

    /// For the record of who uploaded a plan.
    pub fn describe(&self) -> String {
        match self {
            Caller::Admin => "the admin token".into(),
            Caller::User(user) => user.login.clone(),
            Caller::Token(access) => format!("the token {}", access.name()),
            Caller::Actions(Claims { actor: Some(actor), git_ref, .. }) => {
                format!("GitHub Actions, for {actor} on {git_ref}")
            }
            Caller::Actions(claims) => format!("GitHub Actions, on {}", claims.git_ref),
        }
    }
}

impl User {
    fn holding(&self, role: Role) -> &[i64] {
        match role {
            Role::Write => &self.grants.writable,
            Role::Admin => &self.grants.administered,
        }
    }
}

/// `granted` is sorted. Taking the App off a repository ends its people's access at once.
fn is_among(repository: &Repository, granted: &[i64]) -> bool {
    repository.installation().is_some() && repository.github_id.is_some_and(|id| granted.binary_search(&id).is_ok())
}
