//! The API's operation with which CI announces a commit's stacks, so that the check knows which plans to wait for.

use actix_web::HttpRequest;
use actix_web::web::{Data, Json, Payload, Query};
use kubeplan_engine::check::Announcement;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::sender::{Sender, SenderQuery};
use crate::auth::caller::Caller;
use crate::base::names;
use crate::error::{Error, Result};
use crate::http::{access, body};
use crate::review;
use crate::state::State;
use crate::upload::authorize::{self, Target};
use crate::upload::{repository, store};

const EXAMPLE: &str = r#"{"expected": ["prod", "staging"], "failed": []}"#;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct AnnounceQuery {
    /// Apply the announcement to this pull request only. Without `pull` or `branch`, the announcement applies to every
    /// pull request and branch that has the commit. A GitHub Actions job outside the default branch announces only for
    /// its own pull request or branch.
    #[param(value_type = Option<i32>, minimum = 1)]
    pull: Option<String>,
    /// Apply the announcement to this branch only.
    #[param(max_length = 255)]
    branch: Option<String>,
}

#[derive(Deserialize, Serialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Stacks {
    /// The stacks that the check must wait for, in addition to those already announced or listed in the configuration.
    /// An empty list says that the commit has no stacks.
    expected: Option<Vec<String>>,
    /// The stacks that failed before they had a plan. The check fails until each has a plan.
    failed: Option<Vec<String>>,
    /// Set to false if `expected` has only this job's stacks, and other jobs may have more.
    complete: Option<bool>,
}

/// How far a stack was planned at a commit. It is `not-needed` if no plan has come and nothing says that one will.
#[derive(Serialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
pub enum StackState {
    Planned,
    PartlyPlanned,
    Failed,
    Awaited,
    NotNeeded,
}

impl From<review::StackState> for StackState {
    fn from(state: review::StackState) -> Self {
        match state {
            review::StackState::Planned => StackState::Planned,
            review::StackState::PartlyPlanned => StackState::PartlyPlanned,
            review::StackState::Failed => StackState::Failed,
            review::StackState::Awaited => StackState::Awaited,
            review::StackState::NotNeeded => StackState::NotNeeded,
        }
    }
}

/// Say which stacks to expect
///
/// Each announcement adds to the commit's earlier announcements, so each job of a matrix can announce its own stacks.
#[utoipa::path(put, path = "/repos/{owner}/{repo}/commits/{sha}/stacks", tag = "Uploads", params(AnnounceQuery, SenderQuery),
    request_body = Stacks,
    responses((status = 200, description = "The commit's announcements so far, combined.",
        body = Stacks)))]
pub async fn announce_stacks(
    state: Data<State>,
    request: HttpRequest,
    query: Query<AnnounceQuery>,
    sender: Query<SenderQuery>,
    payload: Payload,
) -> Result<Json<Stacks>> {
    let caller = access::bearer(&request).await?;
    let Sender { reference, base, run_id, committed_at } = sender.checked(&request, &caller)?;
    let commit = names::commit(request.match_info().query("sha"))?;
    let repository = repository::find(&state, &caller, &reference).await?;
    // A job speaks for its own pull request or branch; one on the default branch, like the admin, for all.
    let default_branch = repository.as_ref().and_then(|repository| repository.default_branch.as_deref());
    let target = match (super::target(query.pull.as_deref(), query.branch.as_deref())?, &caller) {
        (None, Caller::Actions(claims)) => match (claims.pull(), claims.branch()) {
            (Some(number), _) => Some(Target::Pull(number)),
            (_, Some(branch)) => (Some(branch) != default_branch).then(|| Target::Branch(branch.to_owned())),
            _ => return Err(Error::Forbidden(format!("a token for {} cannot announce stacks", claims.git_ref))),
        },
        (given, _) => given,
    };
    let Announcement { expected, failed, is_complete } = match target {
        Some(target) => {
            let mut authorized = authorize::authorize(&state, &caller, reference, target, commit, base).await?;
            authorized.committed_at = committed_at;
            store::announcement(&state, &authorized, run_id, &read(&request, payload).await?).await?
        }
        None => {
            store::commit_announcement(&state, &repository, &reference, &commit, &read(&request, payload).await?)
                .await?
        }
    };
    Ok(Json(Stacks { expected: Some(expected), failed: Some(failed), complete: Some(is_complete) }))
}

async fn read(request: &HttpRequest, payload: Payload) -> Result<Announcement> {
    let stacks: Stacks = body::json(request, payload, EXAMPLE).await?;
    // Saying that there are none turns the check green, so it has to be said outright.
    if stacks.expected.is_none() && stacks.failed.as_ref().is_none_or(Vec::is_empty) {
        return Err(Error::Malformed(format!("the body must be JSON such as {EXAMPLE}")));
    }
    let checked = |names: Option<Vec<String>>| {
        names.iter().flatten().map(|name| names::stack(name)).collect::<names::Result<_>>()
    };
    let (expected, failed): (Vec<_>, Vec<_>) = (checked(stacks.expected)?, checked(stacks.failed)?);
    let is_complete = stacks.complete.unwrap_or(!expected.is_empty() || failed.is_empty());
    Ok(Announcement { expected, failed, is_complete })
}
