//! The API's operations that say who approved what, and give `kubeplan verify` the approved plans.

use actix_web::web::{Data, Json, Query};
use actix_web::{HttpRequest, HttpResponse};
use chrono::{DateTime, Utc};
use kubeplan_engine::Report;
use kubeplan_engine::report::Effect;
use kubeplan_engine::verify::Merge;
use serde::Serialize;
use utoipa::ToSchema;
use uuid::Uuid;

use super::applies::DeploymentQuery;
use super::report;
use super::sender::SenderQuery;
use crate::db::pulls::Pull;
use crate::db::{approvals, reports};
use crate::error::{Error, Result, blocking};
use crate::http::access;
use crate::state::State;
use crate::upload::{merge, repository};

/// The record of a check that passed. It outlives the plans.
#[derive(Serialize, ToSchema)]
pub struct Approval {
    commit: String,
    passed_at: DateTime<Utc>,
    /// Who approved the pull request on GitHub. It is filled in at the merge.
    reviewers: Vec<String>,
    #[schema(required)]
    merged_by: Option<String>,
    acknowledgements: Vec<ApprovedFinding>,
    stacks: Vec<ApprovedStack>,
}

#[derive(Serialize, ToSchema)]
struct ApprovedFinding {
    stack: String,
    finding_id: String,
    rule: String,
    by: String,
    reason: String,
    at: DateTime<Utc>,
}

#[derive(Serialize, ToSchema)]
struct ApprovedStack {
    name: String,
    /// The plan may have been deleted since.
    plan_id: Uuid,
    change_count: usize,
    /// At most 1,000, worst first.
    changes: Vec<ApprovedChange>,
}

#[derive(Serialize, ToSchema)]
struct ApprovedChange {
    address: String,
    title: String,
    #[schema(value_type = report::Effect)]
    effect: Effect,
}

impl Approval {
    fn new(stored: approvals::Approval, pull: &Pull) -> Self {
        let finding = |approvals::Accepted { stack, finding_id, rule, by, reason, at }| ApprovedFinding {
            stack,
            finding_id,
            rule,
            by,
            reason,
            at,
        };
        let change = |approvals::ApprovedChange { address, title, effect }| ApprovedChange { address, title, effect };
        let stack = |approvals::ApprovedStack { name, plan_id, change_count, changes }| ApprovedStack {
            name,
            plan_id,
            change_count,
            changes: changes.into_iter().map(change).collect(),
        };
        Approval {
            commit: stored.commit_sha,
            passed_at: stored.passed_at,
            reviewers: stored.reviewers.unwrap_or_default(),
            merged_by: pull.merged_by.clone(),
            acknowledgements: stored.record.acknowledgements.into_iter().map(finding).collect(),
            stacks: stored.record.stacks.into_iter().map(stack).collect(),
        }
    }
}

/// Get who approved what in a pull request
#[utoipa::path(get, path = "/repos/{owner}/{repo}/pulls/{number}/approval", tag = "Applies",
    responses(
        (status = 200, description = "The record of the check's last pass.", body = Approval),
        (status = 404, description = "The check has not passed for the pull request's head.")))]
pub async fn get_approval(state: Data<State>, request: HttpRequest) -> Result<Json<Approval>> {
    let (_, pull) = access::pull(&request).await?;
    let stored = approvals::current(&state.db, pull.id).await?.filter(|stored| stored.commit_sha == pull.head_sha);
    Ok(Json(Approval::new(stored.ok_or_else(|| Error::no_such("approval"))?, &pull)))
}

#[derive(Serialize, ToSchema)]
struct ApprovedPlans {
    /// The number of the pull request that brought the commit.
    #[schema(required)]
    pull: Option<i32>,
    #[schema(required)]
    approval: Option<Approval>,
    /// Why the commit has no approved plan of its own.
    #[schema(required)]
    refusal: Option<String>,
    /// Newest first.
    plans: Vec<ApprovedPlan>,
}

#[derive(Serialize, ToSchema)]
struct ApprovedPlan {
    pull: i32,
    /// `own` for the commit's pull request, `earlier` for a merge that is not applied yet, and `later` for a merge that
    /// the commit does not hold.
    #[schema(value_type = String)]
    merge: Merge,
    /// Without the team's severities and ignores.
    #[schema(value_type = report::Report)]
    report: Report,
}

/// Get the approved plans for a commit
///
/// Finds the pull request that brought the commit. Returns that pull request's approved plan of the stack, with those of
/// up to 20 merges before it and after it. An API token needs the scopes `upload` and `read`.
#[utoipa::path(get, path = "/repos/{owner}/{repo}/approved-plans", tag = "Applies", params(DeploymentQuery, SenderQuery),
    responses((status = 200, description = "What `kubeplan verify` compares a plan with.", body = ApprovedPlans)))]
pub async fn get_approved_plans(
    state: Data<State>,
    request: HttpRequest,
    query: Query<DeploymentQuery>,
    sender: Query<SenderQuery>,
) -> Result<HttpResponse> {
    let caller = access::bearer(&request).await?;
    let repository = repository::find(&state, &caller, &sender.checked(&request, &caller)?.reference).await?;
    let repository = repository.ok_or_else(|| Error::no_such("repository"))?;
    if !caller.may_read(&repository) {
        return Err(Error::Forbidden("an approved plan shows values, so the token needs the scope `read` too".into()));
    }
    let deployment = query.checked()?.bound_to(&caller, &repository)?;
    let found = merge::approved_plans(&state, &repository, &deployment).await?;
    let mut plans = Vec::new();
    for (plan_id, pull, merge) in found.plans {
        let encoded = reports::whole(&state.db, plan_id).await?;
        plans.push(ApprovedPlan { pull, merge, report: blocking(move || Ok(encoded.decode()?)).await? });
    }
    let approval = found.approval.zip(found.pull.as_ref()).map(|(stored, pull)| Approval::new(stored, pull));
    super::large_json(ApprovedPlans {
        pull: found.pull.map(|pull| pull.number),
        approval,
        refusal: found.refusal,
        plans,
    })
    .await
}
