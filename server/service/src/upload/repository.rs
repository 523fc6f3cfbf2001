//! Finds the stored repository that an upload means, and checks that the caller may write to it.
//!
//! A name is not an identity: it can pass to another repository on GitHub, or be that of a project on GitLab too.

use crate::auth::caller::Caller;
use crate::auth::tokens::TokenAccess;
use crate::base::names::RepositoryName;
use crate::db::repositories::{self, Repository};
use crate::db::tokens::Scope;
use crate::error::{Error, Result};
use crate::state::State;
use crate::{github, sync};

/// The repository that a request means.
pub struct RepositoryRef {
    pub name: RepositoryName,
    /// Its host and path, where CI says that it is not on GitHub.
    pub origin: Option<String>,
}

/// The repository that the caller means, and may write to.
pub async fn find(state: &State, caller: &Caller, reference: &RepositoryRef) -> Result<Option<Repository>> {
    let Some(origin) = &reference.origin else { return by_name(state, caller, &reference.name).await };
    let found = match repositories::by_origin(&state.db, &reference.name, origin).await? {
        Some(known) => match caller {
            Caller::Admin => return Ok(Some(known)),
            Caller::Token(access) if access.allows(Scope::Upload, known.id) => return Ok(Some(known)),
            _ => by_name(state, caller, &reference.name).await?,
        },
        None => by_name(state, caller, &reference.name).await?,
    };
    match &found {
        Some(other) if other.github_id.is_some() || other.origin.is_some() => Err(reference.name_is_taken()),
        _ => Ok(found),
    }
}

impl RepositoryRef {
    pub fn name_is_taken(&self) -> Error {
        Error::Invalid(format!(
            "the name {} on this server belongs to a different project than {}. Use --repo or KUBEPLAN_REPO to give \
             this project a name of its own, or to name the GitHub repository that it builds.",
            self.name,
            self.origin.as_deref().unwrap_or("this repository on GitHub")
        ))
    }
}

pub async fn by_name(state: &State, caller: &Caller, name: &RepositoryName) -> Result<Option<Repository>> {
    let known = match caller {
        Caller::Admin => repositories::by_name(&state.db, name).await?,
        Caller::User(_) => {
            return Err(Error::Forbidden("uploading needs a token; a browser session cannot upload plans".into()));
        }
        Caller::Token(access) => return granted(state, access, name).await.map(Some),
        Caller::Actions(claims) if name.is(&claims.repository) => {
            repositories::by_github_id(&state.db, claims.repository_id).await?
        }
        Caller::Actions(claims) => {
            return Err(Error::Forbidden(format!("a token for {} cannot write to {name}", claims.repository)));
        }
    };
    let repository = confirmed(state, caller, name, known).await?;
    if matches!(caller, Caller::Actions(_)) && !repository.as_ref().is_some_and(|found| caller.may_read(found)) {
        return Err(Error::Forbidden(format!(
            "the kubeplan App is not installed on {name}, or is suspended there, or this server does not serve that account"
        )));
    }
    Ok(repository)
}

/// A token is for a repository, not its name, which GitHub may say has passed to another.
async fn granted(state: &State, access: &TokenAccess, name: &RepositoryName) -> Result<Repository> {
    let checked = |found: Option<Repository>| {
        let forbidden = || Error::Forbidden(format!("the token {} may not upload to {name}", access.name()));
        found.filter(|found| access.allows(Scope::Upload, found.id)).ok_or_else(forbidden)
    };
    let known = checked(repositories::by_name(&state.db, name).await?)?;
    checked(confirmed(state, &Caller::Admin, name, Some(known)).await?)
}

/// Asks GitHub about the name, unless it was just asked.
async fn confirmed(
    state: &State,
    caller: &Caller,
    name: &RepositoryName,
    known: Option<Repository>,
) -> Result<Option<Repository>> {
    let Some(app) = state.app_cached().await? else { return Ok(known) };
    let is_current = |known: &Repository| {
        let is_fresh = known.checked_at.is_some_and(|at| state.settings.timing.is_fresh(at));
        is_fresh && name.is(&known.full_name()) && caller.may_read(known)
    };
    if known.as_ref().is_some_and(is_current) {
        return Ok(known);
    }
    if let Some((installation, until)) = known.as_ref().and_then(|known| known.installation().zip(known.paused_until)) {
        app.pause(installation, until);
    }
    match (state.with_breaker(sync::repository::look_up(&app, name)).await, known) {
        (Ok(Some((installation, seen))), _) => sync::repository::store(state, installation, &seen).await.map(Some),
        (Ok(None) | Err(github::Error::NotFound), Some(known)) => {
            repositories::detach(&state.db, known.id).await?;
            Ok(Some(repositories::get(&state.db, known.id).await?))
        }
        (Ok(None) | Err(github::Error::NotFound), None) => Ok(None),
        (Err(_), Some(known)) if known.checked_at.is_some() => Ok(Some(known)),
        (Err(source), _) => Err(Error::NeverFetched { needed: "the repository's configuration", source }),
    }
}
