//! Turns a request into a caller, and its path into what that caller may see.
//!
//! Handlers reach a repository or a plan only through these functions, which hand out what `guard` has let pass.

use actix_web::http::header;
use actix_web::{HttpMessage, HttpRequest, web};

use crate::auth::caller::{Caller, Role};
use crate::auth::session;
use crate::base::names::{self, RepositoryName};
use crate::db::acknowledgements::Person;
use crate::db::plans::Plan;
use crate::db::pulls::{self, Pull};
use crate::db::repositories::{self, Repository};
use crate::error::{Error, Result};
use crate::github::models;
use crate::state::State;

pub const SESSION_COOKIE: &str = "kubeplan_session";

pub(super) fn state(request: &HttpRequest) -> &web::Data<State> {
    request.app_data::<web::Data<State>>().expect("every route is given the state")
}

pub(super) fn segment<'a>(request: &'a HttpRequest, name: &str) -> &'a str {
    request.match_info().get(name).unwrap_or_default()
}

/// By `Authorization: Bearer` alone, which another site cannot make a browser send.
pub async fn bearer(request: &HttpRequest) -> Result<Caller> {
    bearer_token(request)?;
    reader(request).await
}

pub fn bearer_token(request: &HttpRequest) -> Result<&str> {
    let value = request.headers().get(header::AUTHORIZATION).and_then(|value| value.to_str().ok());
    match value.and_then(|value| value.split_once(' ')) {
        Some((scheme, token)) if scheme.eq_ignore_ascii_case("bearer") => Ok(token.trim()),
        _ => Err(Error::Unauthenticated("the request has no token; send one as `Authorization: Bearer TOKEN`".into())),
    }
}

/// By a token or a session. The guard has refused a request with a session that another site forged.
pub async fn reader(request: &HttpRequest) -> Result<Caller> {
    if let Some(known) = passed(request) {
        return Ok(known);
    }
    let caller = match request.cookie(SESSION_COOKIE).filter(|_| !request.headers().contains_key(header::AUTHORIZATION))
    {
        Some(cookie) => session::caller(state(request), cookie.value()).await?,
        None => Caller::from_bearer(state(request), bearer_token(request)?).await?,
    };
    request.extensions_mut().insert(caller.clone());
    Ok(caller)
}

fn passed<T: Clone + 'static>(request: &HttpRequest) -> Option<T> {
    request.extensions().get().cloned()
}

pub async fn admin(request: &HttpRequest) -> Result<()> {
    match reader(request).await? {
        Caller::Admin => Ok(()),
        _ => Err(Error::Forbidden("this request needs the admin token".into())),
    }
}

/// The admin, or a signed-in person who has that role.
pub async fn person(request: &HttpRequest, repository: &Repository, role: Role) -> Result<Person> {
    let caller = reader(request).await?;
    if let Caller::User(user) = &caller
        && !user.has_recent_grants
        && let Some(api) = state(request).api(repository).await?
    {
        let permission = api.permission_of(&models::User { id: user.id, login: user.login.clone() }).await?;
        role.is_given_by(&permission).then_some(()).ok_or_else(|| role.refusal())?;
    }
    caller.person(repository, role)
}

/// A caller that has to do with some repository here. Anyone on GitHub can get an OIDC token, or sign in with a public
/// App.
pub async fn member(request: &HttpRequest) -> Result<Caller> {
    let caller = reader(request).await?;
    let is_member = match &caller {
        Caller::Admin | Caller::Token(_) => true,
        Caller::User(_) => !repositories(request).await?.is_empty(),
        Caller::Actions(claims) => {
            let known = repositories::by_github_id(&state(request).db, claims.repository_id).await?;
            known.is_some_and(|repository| caller.may_read(&repository))
        }
    };
    let refusal = || Error::Forbidden("you need access to a repository on which the kubeplan App is installed".into());
    is_member.then_some(caller).ok_or_else(refusal)
}

/// From the path's `{owner}` and `{repo}`.
pub fn repository_name(request: &HttpRequest) -> Result<RepositoryName> {
    Ok(RepositoryName::new(segment(request, "owner"), segment(request, "repo"))?)
}

pub async fn repositories(request: &HttpRequest) -> Result<Vec<Repository>> {
    let caller = reader(request).await?;
    let mut all = repositories::all(&state(request).db).await?;
    all.retain(|repository| caller.may_read(repository));
    Ok(all)
}

pub async fn repository(request: &HttpRequest) -> Result<Repository> {
    passed(request).ok_or_else(|| Error::no_such("repository"))
}

/// From the path's `{number}`.
pub async fn pull(request: &HttpRequest) -> Result<(Repository, Pull)> {
    let repository = repository(request).await?;
    let number = names::pull_number(segment(request, "number")).map_err(|_| Error::no_such("pull request"))?;
    let pull = pulls::by_number(&state(request).db, repository.id, number).await?;
    Ok((repository, pull.ok_or_else(|| Error::no_such("pull request"))?))
}

/// From the path's `{id}`.
pub async fn plan(request: &HttpRequest) -> Result<(Repository, Plan)> {
    passed(request).zip(passed(request)).ok_or_else(|| Error::no_such("plan"))
}
