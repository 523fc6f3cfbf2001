//! The middleware that checks access before routing, for every path under `/repos/OWNER/NAME` and `/plans/ID`. It also
//! refuses forged cross-site requests. Other routes, such as the inbox and the tokens, check access themselves.

use std::sync::LazyLock;

use actix_web::body::{BoxBody, MessageBody};
use actix_web::dev::{Path, ResourceDef, ServiceRequest, ServiceResponse};
use actix_web::http::{Method, StatusCode, header};
use actix_web::middleware::Next;
use actix_web::{HttpMessage, HttpRequest, ResponseError};
use uuid::Uuid;

use super::access::{self, SESSION_COOKIE};
use super::pages;
use crate::auth::caller::Caller;
use crate::base::names::RepositoryName;
use crate::db::plans;
use crate::db::repositories::{self, Repository};
use crate::db::tokens::Scope;
use crate::error::{Error, Result};

static REPOSITORY: LazyLock<ResourceDef> =
    LazyLock::new(|| ResourceDef::prefix(["/repos/{owner}/{repo}", "/api/v1/repos/{owner}/{repo}"]));
static PLAN: LazyLock<ResourceDef> = LazyLock::new(|| ResourceDef::prefix(["/plans/{id}", "/api/v1/plans/{id}"]));

/// CI may write to a repository that is not stored yet. `upload` decides these.
static UPLOADS: LazyLock<[(Method, ResourceDef); 8]> = LazyLock::new(|| {
    [
        (Method::POST, ResourceDef::new("/api/v1/repos/{owner}/{repo}/plans")),
        (Method::POST, ResourceDef::new("/api/v1/repos/{owner}/{repo}/reports")),
        (Method::GET, ResourceDef::new("/api/v1/repos/{owner}/{repo}/configuration")),
        (Method::POST, ResourceDef::new("/api/v1/repos/{owner}/{repo}/verifications")),
        (Method::POST, ResourceDef::new("/api/v1/repos/{owner}/{repo}/applies")),
        (Method::GET, ResourceDef::new("/api/v1/repos/{owner}/{repo}/approved-plans")),
        (Method::PUT, ResourceDef::new("/api/v1/repos/{owner}/{repo}/commits/{sha}/stacks")),
        (Method::PUT, ResourceDef::new("/api/v1/repos/{owner}/{repo}/pulls/{number}/state")),
    ]
});

pub async fn guard(
    mut request: ServiceRequest,
    next: Next<impl MessageBody + 'static>,
) -> actix_web::Result<ServiceResponse<BoxBody>> {
    let is_page = !["/api/", "/webhooks/", "/metrics", "/login"].iter().any(|other| request.path().starts_with(other));
    let response = match check(request.request()).await {
        Ok(()) => next.call(request).await?.map_into_boxed_body(),
        Err(error) if is_page => {
            if matches!(error, Error::Unauthenticated(_)) {
                pages::keep_unsent_form(&mut request).await;
            }
            request.into_response(pages::PageError::from(error).error_response())
        }
        Err(error) => request.into_response(error.error_response()),
    };
    if is_page && response.status() == StatusCode::UNAUTHORIZED {
        let form = pages::sign_in_instead(response.request()).await;
        return Ok(response.into_response(form.unwrap_or_else(|error| error.error_response())));
    }
    Ok(match pages::naming_the_account(response.request(), response.response()).await {
        Some(page) => response.into_response(page),
        None => response,
    })
}

async fn check(request: &HttpRequest) -> Result<()> {
    refuse_forgery(request)?;
    // The path as the router sees it, with its escapes undone.
    let mut path = Path::new(request.match_info().as_str().to_owned());
    if UPLOADS.iter().any(|(method, route)| request.method() == method && route.is_match(path.as_str())) {
        return Ok(());
    }
    let db = &access::state(request).db;
    if REPOSITORY.capture_match_info(&mut path) {
        let caller = access::reader(request).await?;
        let found = repositories::by_name(db, &RepositoryName::new(&path["owner"], &path["repo"])?).await?;
        let repository = found.ok_or_else(|| Error::no_such("repository"))?;
        check_reader(&caller, &repository, "repository")?;
        request.extensions_mut().insert(repository);
    } else if PLAN.capture_match_info(&mut path) {
        let caller = access::reader(request).await?;
        let id = Uuid::parse_str(&path["id"]).map_err(|_| Error::no_such("plan"))?;
        let plan = plans::get(db, id).await?.ok_or_else(|| Error::no_such("plan"))?;
        let repository = repositories::get(db, plan.repository_id).await?;
        check_reader(&caller, &repository, "plan")?;
        request.extensions_mut().insert(repository);
        request.extensions_mut().insert(plan);
    }
    Ok(())
}

/// Only a token that uploads to the repository, and so knows of it, is told why it cannot read there.
fn check_reader(caller: &Caller, repository: &Repository, what: &str) -> Result<()> {
    match caller {
        _ if caller.may_read(repository) => Ok(()),
        Caller::Token(access) if access.allows(Scope::Upload, repository.id) => Err(Error::NotFound(format!(
            "the token {} may only upload; reading needs a token with the scope `read`",
            access.name()
        ))),
        _ => Err(Error::no_such(what)),
    }
}

/// A browser says where a request that changes something comes from, and no page can make it lie.
fn refuse_forgery(request: &HttpRequest) -> Result<()> {
    let headers = request.headers();
    if request.method().is_safe() || headers.contains_key(header::AUTHORIZATION) {
        return Ok(());
    }
    let text = |name: &str| headers.get(name).map(|value| value.to_str().unwrap_or_default());
    let is_own = match (text("sec-fetch-site"), text("origin")) {
        (Some(site), _) => site == "same-origin",
        // Over plain HTTP, browsers send only this.
        (None, Some(origin)) => {
            let host = origin.split_once("://").map(|(_, host)| host);
            origin == access::state(request).public_url || host.is_some() && host == text("host")
        }
        (None, None) => request.cookie(SESSION_COOKIE).is_none(),
    };
    is_own.then_some(()).ok_or_else(|| {
        Error::Forbidden(
            "this request did not come from one of kubeplan's pages; use the dashboard, or send a token in the \
             `Authorization` header"
                .into(),
        )
    })
}
