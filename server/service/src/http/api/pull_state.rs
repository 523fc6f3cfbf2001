//! The API's operation with which CI closes a pull request, where no GitHub App can tell the server of that.

use actix_web::HttpRequest;
use actix_web::web::{Data, Json, Payload, Query};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::pulls::PullState;
use crate::base::names;
use crate::error::Result;
use crate::http::{access, body};
use crate::state::State;
use crate::upload::pull_state;
use crate::upload::repository::RepositoryRef;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct OriginQuery {
    /// The host and path of a project that is not on GitHub, as in its uploads.
    #[param(max_length = 255, example = "gitlab.com/acme/infra")]
    origin: Option<String>,
}

#[derive(Deserialize, Serialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewPullState {
    state: PullState,
}

/// Close or reopen a pull request
///
/// For a repository without the GitHub App. Requires a token that may upload to the repository. A closed or merged pull
/// request leaves the inbox, and no longer overlaps with others. The request is safe to repeat.
#[utoipa::path(put, path = "/repos/{owner}/{repo}/pulls/{number}/state", tag = "Pull requests", params(OriginQuery),
    request_body = NewPullState,
    responses(
        (status = 200, description = "The pull request has this state.", body = NewPullState),
        (status = 409, description = "The App is installed on the repository, or the pull request was already merged.")))]
pub async fn set_pull_state(
    state: Data<State>,
    request: HttpRequest,
    query: Query<OriginQuery>,
    payload: Payload,
) -> Result<Json<NewPullState>> {
    let caller = access::bearer(&request).await?;
    let origin = query.origin.as_deref().filter(|text| !text.is_empty()).map(names::origin).transpose()?;
    let reference = RepositoryRef { name: access::repository_name(&request)?, origin };
    let number = names::pull_number(request.match_info().query("number"))?;
    let authorized = pull_state::authorize(&state, &caller, &reference, number).await?;
    let wanted: NewPullState = body::json(&request, payload, r#"{"state": "closed"}"#).await?;
    pull_state::set(&state, &authorized, wanted.state.into()).await?;
    Ok(Json(wanted))
}
