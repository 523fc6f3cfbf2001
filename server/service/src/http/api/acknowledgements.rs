//! The API's operations that list, give and withdraw acknowledgements.

use actix_web::web::{Data, Json, Payload, Query};
use actix_web::{HttpRequest, HttpResponse};
use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use uuid::Uuid;

use super::paging::{Page, Paging};
use crate::auth::caller::Role;
use crate::db::{acknowledgement_log, plans, pulls};
use crate::error::{Error, Result};
use crate::history::acknowledgements::{self, Logged, Validity};
use crate::http::{access, body};
use crate::review::{Review, acknowledge};
use crate::state::State;

/// An entry in the log of acknowledgements.
#[derive(Serialize, ToSchema)]
pub struct Acknowledgement {
    id: i64,
    pull: i32,
    stack: String,
    finding_id: String,
    rule: String,
    /// The finding's first sentence.
    headline: String,
    /// The plan that the person read. Null once that plan is deleted.
    #[schema(required)]
    plan_id: Option<Uuid>,
    by: String,
    reason: String,
    created_at: DateTime<Utc>,
    #[schema(required)]
    withdrawn_by: Option<String>,
    #[schema(required)]
    withdrawn_at: Option<DateTime<Utc>>,
    /// True if the finding is gone from the pull request's latest plan, or needs to be acknowledged again.
    lapsed: bool,
}

impl From<Logged> for Acknowledgement {
    fn from(Logged { entry, validity }: Logged) -> Self {
        Acknowledgement {
            id: entry.id,
            pull: entry.pull,
            stack: entry.stack,
            finding_id: entry.finding_id,
            rule: entry.rule,
            headline: entry.headline,
            plan_id: entry.plan_id,
            by: entry.user_login,
            reason: entry.reason,
            created_at: entry.created_at,
            withdrawn_by: entry.withdrawn_by,
            withdrawn_at: entry.withdrawn_at,
            lapsed: validity == Validity::Lapsed,
        }
    }
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct OfPull {
    /// List only the acknowledgements of this pull request.
    #[param(minimum = 1)]
    pull: Option<i32>,
}

/// List a repository's acknowledgements
#[utoipa::path(get, path = "/repos/{owner}/{repo}/acknowledgements", tag = "Acknowledgements", params(OfPull, Paging),
    responses((status = 200, description = "The acknowledgements, newest first, including withdrawn ones.",
        body = [Acknowledgement])))]
pub async fn list_acknowledgements(
    state: Data<State>,
    request: HttpRequest,
    of: Query<OfPull>,
    paging: Query<Paging>,
) -> Result<Json<Page<Acknowledgement>>> {
    let repository = access::repository(&request).await?;
    let mut pull_id = None;
    if let Some(number) = of.pull {
        let pull = pulls::by_number(&state.db, repository.id, number).await?;
        pull_id = Some(pull.ok_or_else(|| Error::no_such("pull request"))?.id);
    }
    let entries = acknowledgements::page(&state.db, &repository, pull_id, paging.after()?, paging.to_fetch()?).await?;
    Ok(Json(paging.keyed(entries, |logged| logged.entry.id)?.map(Acknowledgement::from)))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct NewAcknowledgement {
    /// The id of a finding in the plans of the latest push.
    finding_id: String,
    /// The stack's name. Required if several stacks have the finding.
    stack: Option<String>,
    /// The plan that the person read. The request is refused if a newer plan makes the finding more severe, or if the
    /// change has hidden values and a newer plan exists. The default is the latest plan when the request arrives.
    plan_id: Option<Uuid>,
    #[schema(min_length = 1, max_length = 1000)]
    reason: String,
}

/// Acknowledge a finding
///
/// Requires the admin token, or a signed-in person with write access. API tokens and OIDC tokens cannot acknowledge
/// findings.
#[utoipa::path(post, path = "/repos/{owner}/{repo}/pulls/{number}/acknowledgements", tag = "Acknowledgements",
    request_body = NewAcknowledgement,
    responses((status = 201, description = "The acknowledgement. The comment and the check are updated shortly.",
        body = Acknowledgement)))]
pub async fn acknowledge(state: Data<State>, request: HttpRequest, payload: Payload) -> Result<HttpResponse> {
    let (repository, pull) = access::pull(&request).await?;
    let person = access::person(&request, &repository, Role::Write).await?;
    let new: NewAcknowledgement =
        body::json(&request, payload, r#"{"finding_id": "5be0c3a1f784", "reason": "..."}"#).await?;
    let review = Review::of_pull(&state.db, &repository, &pull, &pull.head_sha).await?;
    let mut read = None;
    if let Some(id) = new.plan_id {
        let own = plans::get(&state.db, id).await?.filter(|plan| plan.pull_id == Some(pull.id));
        read = Some(own.ok_or_else(|| Error::no_such("plan in this pull request"))?);
    }
    let stack = new.stack.as_deref().or(read.as_ref().map(|plan| plan.stack.as_str()));
    let found @ (latest, _) = acknowledge::find(&review, stack, &new.finding_id)?;

    let mut transaction = state.db.begin().await?;
    // While its row is locked, the pull request's newest entry is this one.
    pulls::touch(&mut *transaction, pull.id).await?;
    let read = read.as_ref().unwrap_or(&latest.plan);
    acknowledge::accept(&mut transaction, &pull, &review, found, read, &person, &new.reason).await?;
    let newest = acknowledgement_log::page(&mut *transaction, repository.id, Some(pull.id), None, 1).await?.pop();
    transaction.commit().await?;
    Ok(HttpResponse::Created()
        .json(newest.map(|entry| Acknowledgement::from(Logged { entry, validity: Validity::Holds }))))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct InStack {
    /// The stack's name. Required if several stacks have the finding.
    stack: Option<String>,
}

/// Withdraw a finding's acknowledgements
#[utoipa::path(delete, path = "/repos/{owner}/{repo}/pulls/{number}/acknowledgements/{finding_id}",
    tag = "Acknowledgements", params(InStack),
    responses((status = 204, description = "The acknowledgements are withdrawn. They stay in the log.")))]
pub async fn withdraw_acknowledgement(
    state: Data<State>,
    request: HttpRequest,
    of: Query<InStack>,
) -> Result<HttpResponse> {
    let (repository, pull) = access::pull(&request).await?;
    let person = access::person(&request, &repository, Role::Write).await?;
    let review = Review::of_pull(&state.db, &repository, &pull, &pull.head_sha).await?;
    let found = acknowledge::find(&review, of.stack.as_deref(), request.match_info().query("finding_id"))?;
    let mut transaction = state.db.begin().await?;
    acknowledge::withdraw(&mut transaction, &pull, found, &person).await?;
    transaction.commit().await?;
    Ok(HttpResponse::NoContent().finish())
}
