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
/// Takes the admin token, or one of the repository's admins who is signed in. The pull request's comment is posted
/// anew, and a check that rested on the plan waits for another.
#[utoipa::path(delete, path = "/plans/{id}", tag = "Plans", responses((status = 204, description = "Deleted.")))]
pub async fn delete_plan(state: Data<State>, request: HttpRequest) -> Result<HttpResponse> {
    let (repository, plan) = access::plan(&request).await?;
    let admin = access::person(&request, &repository, Role::Admin).await?;
    deletion::plan(&state, &repository, &plan, &admin).await?;
    Ok(HttpResponse::NoContent().finish())
}

/// Delete a pull request's history
///
/// Takes the admin token, or one of the repository's admins who is signed in. Its plans, its acknowledgements and
/// its comment go. If it is open on GitHub, its check waits for new plans.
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
/// Takes the admin token, or one of the repository's admins who is signed in. Its plans, pull requests, tokens and
/// comments go. While the App is installed on it, it is listed again, empty, with GitHub's next event.
#[utoipa::path(delete, path = "/repos/{owner}/{repo}", tag = "Repositories",
    responses((status = 204, description = "Deleted.")))]
pub async fn delete_repository(state: Data<State>, request: HttpRequest) -> Result<HttpResponse> {
    let repository = access::repository(&request).await?;
    let admin = access::person(&request, &repository, Role::Admin).await?;
    deletion::repository(&state, &repository, &admin).await?;
    Ok(HttpResponse::NoContent().finish())
}
