//! The API's operations with which CI reports a verification and an apply, and those that read the results.

use actix_web::http::StatusCode;
use actix_web::web::{Data, Json, Payload, Query};
use actix_web::{HttpRequest, HttpResponse};
use chrono::{DateTime, Utc};
use kubeplan_engine::report::{Apply, Match, ReadError, Verification};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::report;
use super::sender::SenderQuery;
use crate::base::names;
use crate::db::{applies, apply_statistics, verifications};
use crate::error::{Result, blocking};
use crate::http::{access, body};
use crate::state::State;
use crate::upload::applies::Reporter;
use crate::upload::merge::Deployment;
use crate::upload::store;

const MOST_MISSES: i64 = 100;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct DeploymentQuery {
    /// The full SHA of the commit that is applied: the merge commit, the squashed commit or the last rebased commit.
    #[param(required, pattern = "^[0-9a-fA-F]{7,64}$")]
    commit: Option<String>,
    /// The stack's name, as in the upload of its plan.
    #[param(min_length = 1, max_length = 255, default = "default")]
    stack: Option<String>,
    /// The branch that the commit is on. The default is the default branch.
    #[param(max_length = 255)]
    branch: Option<String>,
    /// The pull request's number. Give it if the repository has no GitHub App, or if the pull request is applied before
    /// its merge. In a repository without the App, giving `branch` too says that the pull request is merged.
    #[param(value_type = Option<i32>, minimum = 1)]
    pull: Option<String>,
}

impl DeploymentQuery {
    pub fn checked(&self) -> Result<Deployment> {
        let given = |text: &Option<String>| text.clone().filter(|text| !text.is_empty());
        Ok(Deployment {
            commit: names::commit(self.commit.as_deref().unwrap_or_default())?,
            stack: names::stack(self.stack.as_deref().unwrap_or(store::DEFAULT_STACK))?,
            branch: given(&self.branch).as_deref().map(names::branch).transpose()?,
            pull: given(&self.pull).as_deref().map(names::pull_number).transpose()?,
        })
    }
}

#[derive(Serialize, ToSchema)]
struct Reported {
    /// The number of the pull request that brought the commit.
    #[schema(required)]
    pull: Option<i32>,
    /// The URL of that pull request's page in the dashboard.
    #[schema(required)]
    url: Option<String>,
}

/// Authorises the request, and only then reads its body.
async fn receive<T: Send + 'static>(
    request: &HttpRequest,
    (query, sender): (&DeploymentQuery, &SenderQuery),
    payload: Payload,
    (what, read): (&'static str, impl FnOnce(&[u8]) -> Result<T, ReadError> + Send + 'static),
) -> Result<(Reporter, T)> {
    let caller = access::bearer(request).await?;
    let reference = sender.checked(request, &caller)?.reference;
    let reporter = Reporter::authorize(access::state(request), &caller, reference, query.checked()?).await?;
    let json = body::plan(request, payload, &caller).await?;
    Ok((reporter, blocking(move || read(json.as_ref()).map_err(|error| store::unreadable(what, &error))).await?))
}

fn reported(state: &State, reporter: &Reporter, status: StatusCode) -> HttpResponse {
    let pull = reporter.pull.as_ref().map(|pull| pull.number);
    HttpResponse::build(status)
        .json(Reported { pull, url: pull.map(|number| state.pull_url(&reporter.repository, number)) })
}

/// Report what `kubeplan verify` found
#[utoipa::path(post, path = "/repos/{owner}/{repo}/verifications", tag = "Applies", params(DeploymentQuery, SenderQuery),
    request_body = report::Verification,
    responses(
        (status = 201, description = "The result is stored.", body = Reported),
        (status = 422, description = "The body is not the result of a verification.")))]
pub async fn report_verification(
    state: Data<State>,
    request: HttpRequest,
    query: Query<DeploymentQuery>,
    sender: Query<SenderQuery>,
    payload: Payload,
) -> Result<HttpResponse> {
    let (mut reporter, verification) =
        receive(&request, (&query, &sender), payload, ("a verification", Verification::read)).await?;
    reporter.store_verification(&state, &verification).await?;
    Ok(reported(&state, &reporter, StatusCode::CREATED))
}

/// Report what an apply did
///
/// Stores each resource's result beside its prediction, and comments on the pull requests that the apply carried out. The
/// server does not mask the errors, so send only what `kubeplan applied` has masked. The request is safe to repeat.
#[utoipa::path(post, path = "/repos/{owner}/{repo}/applies", tag = "Applies", params(DeploymentQuery, SenderQuery),
    request_body = report::Apply,
    responses(
        (status = 201, description = "The result is stored.", body = Reported),
        (status = 200, description = "The request repeats the stack's latest apply.", body = Reported),
        (status = 422, description = "The body is not the result of an apply.")))]
pub async fn report_apply(
    state: Data<State>,
    request: HttpRequest,
    query: Query<DeploymentQuery>,
    sender: Query<SenderQuery>,
    payload: Payload,
) -> Result<HttpResponse> {
    let (mut reporter, apply) =
        receive(&request, (&query, &sender), payload, ("the result of an apply", Apply::read)).await?;
    let is_new = reporter.store_apply(&state, &apply).await?;
    Ok(reported(&state, &reporter, if is_new { StatusCode::CREATED } else { StatusCode::OK }))
}

#[derive(Serialize, ToSchema)]
struct PullApplies {
    /// The latest of each stack.
    verifications: Vec<StackVerification>,
    /// The latest of each stack.
    applies: Vec<StackApply>,
}

#[derive(Serialize, ToSchema)]
struct StackVerification {
    stack: String,
    commit: String,
    #[schema(value_type = report::Match)]
    result: Match,
    /// Absent once retention or an admin has deleted the details.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = report::Verification, required = false)]
    details: Option<Verification>,
    created_at: DateTime<Utc>,
}

#[derive(Serialize, ToSchema)]
struct StackApply {
    stack: String,
    commit: String,
    #[schema(value_type = report::Apply)]
    apply: Apply,
    created_at: DateTime<Utc>,
}

/// Get what became of a pull request's changes
#[utoipa::path(get, path = "/repos/{owner}/{repo}/pulls/{number}/applies", tag = "Applies",
    responses((status = 200, description = "Each stack's latest verification and apply.", body = PullApplies)))]
pub async fn get_pull_applies(state: Data<State>, request: HttpRequest) -> Result<HttpResponse> {
    let (_, pull) = access::pull(&request).await?;
    let verification = |verifications::Stored { commit_sha: commit, stack, result, details, created_at }| {
        StackVerification { stack, commit, result, details, created_at }
    };
    let apply = |applies::Stored { commit_sha: commit, stack, apply, created_at }| StackApply {
        stack,
        commit,
        apply,
        created_at,
    };
    let verifications =
        verifications::latest_of_pull(&state.db, pull.id).await?.into_iter().map(verification).collect();
    let applies = applies::latest_of_pull(&state.db, pull.id).await?.into_iter().map(apply).collect();
    super::large_json(PullApplies { verifications, applies }).await
}

/// Counts of resources. Each counts once for a pull request, by the first apply that reached it.
#[derive(Serialize, ToSchema)]
pub struct Accuracy {
    successes_predicted: i64,
    failures_predicted: i64,
    /// The resource failed, and the review had not said so.
    failures_missed: i64,
    /// The review said that the resource would fail, and it did not.
    false_alarms: i64,
    /// The review said "may fail", or that the effect was unknown.
    undecided: i64,
    /// The latest 100 missed failures and false alarms.
    misses: Vec<Miss>,
}

#[derive(Serialize, ToSchema)]
struct Miss {
    pull: i32,
    stack: String,
    address: String,
    /// True for a missed failure, and false for a false alarm.
    failed: bool,
    #[schema(required)]
    error: Option<String>,
    created_at: DateTime<Utc>,
}

/// Get how often kubeplan was right about a repository's applies
#[utoipa::path(get, path = "/repos/{owner}/{repo}/accuracy", tag = "Applies",
    responses((status = 200, description = "The predictions, compared with the applies.", body = Accuracy)))]
pub async fn get_accuracy(state: Data<State>, request: HttpRequest) -> Result<Json<Accuracy>> {
    let repository = access::repository(&request).await?;
    let apply_statistics::Accuracy {
        successes_predicted,
        failures_predicted,
        failures_missed,
        false_alarms,
        undecided,
    } = apply_statistics::accuracy(&state.db, repository.id).await?;
    let miss = |apply_statistics::Miss { number: pull, stack, address, has_failed: failed, error, created_at }| Miss {
        pull,
        stack,
        address,
        failed,
        error,
        created_at,
    };
    let misses = apply_statistics::misses(&state.db, repository.id, MOST_MISSES).await?.into_iter().map(miss).collect();
    Ok(Json(Accuracy { successes_predicted, failures_predicted, failures_missed, false_alarms, undecided, misses }))
}
