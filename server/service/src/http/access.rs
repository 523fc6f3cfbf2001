//! Turns a request into a caller, and its path into what that caller may see.
//!
//! Handlers reach a repository or a plan only through these functions, so none can forget the check.

use actix_web::http::header;
use actix_web::{HttpRequest, web};
use uuid::Uuid;

use crate::caller::Caller;
use crate::db::plans::{self, Plan};
use crate::db::pulls::{self, Pull};
use crate::db::repositories::{self, Repository};
use crate::error::{Error, Result};
use crate::names::{self, RepositoryName};
use crate::state::State;

pub const SESSION_COOKIE: &str = "kubeplan_session";

fn state(request: &HttpRequest) -> &State {
    request.app_data::<web::Data<State>>().expect("every route is given the state")
}

fn segment<'a>(request: &'a HttpRequest, name: &str) -> &'a str {
    request.match_info().get(name).unwrap_or_default()
}

/// By `Authorization: Bearer` alone, which another site cannot make a browser send.
pub async fn bearer(request: &HttpRequest) -> Result<Caller> {
    let value = request.headers().get(header::AUTHORIZATION).and_then(|value| value.to_str().ok());
    match value.and_then(|value| value.split_once(' ')) {
        Some((scheme, token)) if scheme.eq_ignore_ascii_case("bearer") => {
            Caller::from_bearer(state(request), token.trim()).await
        }
        _ => Err(Error::Unauthenticated("send a token as `Authorization: Bearer TOKEN`".into())),
    }
}

/// By a token or a session. For requests that change nothing.
pub async fn reader(request: &HttpRequest) -> Result<Caller> {
    match request.cookie(SESSION_COOKIE).filter(|_| !request.headers().contains_key(header::AUTHORIZATION)) {
        Some(session) => Caller::from_session(state(request), session.value()).await,
        None => bearer(request).await,
    }
}

pub async fn admin(request: &HttpRequest) -> Result<()> {
    match reader(request).await? {
        Caller::Admin => Ok(()),
        Caller::Actions(_) => Err(Error::Forbidden("this takes the admin token".into())),
    }
}

/// From the path's `{owner}` and `{repo}`.
pub fn repository_name(request: &HttpRequest) -> Result<RepositoryName> {
    RepositoryName::new(segment(request, "owner"), segment(request, "repo"))
}

pub async fn repositories(request: &HttpRequest) -> Result<Vec<Repository>> {
    let caller = reader(request).await?;
    let mut all = repositories::all(&state(request).db).await?;
    all.retain(|repository| caller.may_read(repository));
    Ok(all)
}

pub async fn repository(request: &HttpRequest) -> Result<Repository> {
    let caller = reader(request).await?;
    let found = repositories::by_name(&state(request).db, &repository_name(request)?).await?;
    found.filter(|repository| caller.may_read(repository)).ok_or_else(|| Error::no_such("repository"))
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
    let caller = reader(request).await?;
    let db = &state(request).db;
    let id = Uuid::parse_str(segment(request, "id")).map_err(|_| Error::no_such("plan"))?;
    let plan = plans::get(db, id).await?.ok_or_else(|| Error::no_such("plan"))?;
    let repository = repositories::get(db, plan.repository_id).await?;
    caller.may_read(&repository).then_some((repository, plan)).ok_or_else(|| Error::no_such("plan"))
}
