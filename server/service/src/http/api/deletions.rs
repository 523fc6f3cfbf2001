//! The API's operations that delete a plan, a pull request's history or a repository's history.

use actix_web::web::Data;
use actix_web::{HttpRequest, HttpResponse};

use crate::auth::caller::Role;
use crate::error::Result;
use crate::history::deletion;
use crate::http::access;
use crate::state::State;

/// Delete a plan
///
/// Requires the admin token, or a signed-in admin of the repository. The pull request's comment is posted
/// again, and a check that depended on the plan waits for a new plan.
#[utoipa::path(delete, path = "/plans/{id}", tag = "Plans", responses((status = 204, description = "Deleted.")))]
pub async fn delete_plan(state: Data<State>, request: HttpRequest) -> Result<HttpResponse> {
    let (repository, plan) = access::plan(&request).await?;
    let admin = access::person(&request, &repository, Role::Admin).await?;
    deletion::plan(&state, &repository, &plan, &admin).await?;
    Ok(HttpResponse::NoContent().finish())
}

/// Delete a pull request's history
///
/// Requires the admin token, or a signed-in admin of the repository. Deletes the pull request's plans, acknowledgements
/// and comment. If the pull request is open on GitHub, its check waits for new plans.
#[utoipa::path(delete, path = "/repos/{owner}/{repo}/pulls/{number}", tag = "Pull requests",
    responses((status = 204, description = "Deleted.")))]
pub async fn delete_pull(state: Data<State>, request: HttpRequest) -> Result<HttpResponse> {
    let (repository, pull) = access::pull(&request).await?;
    let admin = access::person(&request, &repository, Role::Admin).await?;
    deletion::pull(&state, &repository, &pull, &admin).await?;
    Ok(HttpResponse::NoContent().finish())
}

/// Delete a repository's history
///
/// Requires the admin token, or a signed-in admin of the repository. Deletes the repository's plans, pull requests,
/// tokens and comments. If the App is still installed on the repository, GitHub's next event adds the repository again,
/// with no history.
#[utoipa::path(delete, path = "/repos/{owner}/{repo}", tag = "Repositories",
    responses((status = 204, description = "Deleted.")))]
pub async fn delete_repository(state: Data<State>, request: HttpRequest) -> Result<HttpResponse> {
    let repository = access::repository(&request).await?;
    let admin = access::person(&request, &repository, Role::Admin).await?;
    deletion::repository(&state, &repository, &admin).await?;
    Ok(HttpResponse::NoContent().finish())
}
