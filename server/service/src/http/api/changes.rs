//! The API's operations that read one plan's changes and findings, without loading its whole Report.

use actix_web::web::{Data, Json, Query};
use actix_web::{HttpRequest, HttpResponse};
use chrono::{DateTime, Utc};
use kubeplan_engine::check;
use kubeplan_engine::report::{Change, Effect, Finding, Severity};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use uuid::Uuid;

use super::paging::{Page, Paging};
use super::report;
use crate::db::change_summaries;
use crate::db::listings::{self, ChangeFilter};
use crate::error::{Error, Result};
use crate::http::access;
use crate::review::{PlanContext, StackReview};
use crate::state::State;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct ChangeQuery {
    #[param(value_type = Option<report::Effect>)]
    effect: Option<Effect>,
    /// List only objects of this kind, such as `Deployment`.
    kind: Option<String>,
    namespace: Option<String>,
    /// Search words. Each word must appear in the object's kind, namespace, name or Terraform address.
    q: Option<String>,
}

/// List a plan's changes
#[utoipa::path(get, path = "/plans/{id}/changes", tag = "Plans", params(ChangeQuery, Paging),
    responses((status = 200, description = "The changes, in the Report's order.", body = [report::Change])))]
pub async fn list_changes(
    state: Data<State>,
    request: HttpRequest,
    query: Query<ChangeQuery>,
    paging: Query<Paging>,
) -> Result<HttpResponse> {
    let (_, plan) = access::plan(&request).await?;
    let ChangeQuery { effect, kind, namespace, q } = query.into_inner();
    let filter = ChangeFilter { plan_id: plan.id, effect, kind, namespace, text: q.unwrap_or_default() };
    let changes = listings::changes(&state.db, &filter, paging.after()?, paging.to_fetch()?).await?;
    super::large_json(paging.keyed(changes, |(position, _)| *position)?.map(|(_, change)| change)).await
}

/// Get one change
#[utoipa::path(get, path = "/plans/{id}/changes/{change_id}", tag = "Plans",
    responses((status = 200, description = "The change.", body = report::Change)))]
pub async fn get_change(state: Data<State>, request: HttpRequest) -> Result<Json<Change>> {
    let (repository, plan) = access::plan(&request).await?;
    let found =
        change_summaries::changes(&state.db, repository.id, &[(plan.id, request.match_info().query("change_id"))])
            .await?;
    found.into_iter().flatten().next().map(Json).ok_or_else(|| Error::no_such("change in this plan"))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct FindingQuery {
    /// List only findings of this severity or worse.
    #[param(value_type = Option<report::Severity>)]
    severity: Option<Severity>,
    /// List only the findings of this rule, such as `forced-replacement`.
    rule: Option<String>,
}

/// A finding with the severity that the configuration gives it, its plan, and its acknowledgement.
#[derive(Serialize, ToSchema)]
pub struct ReviewedFinding {
    #[serde(flatten)]
    #[schema(value_type = report::Finding)]
    finding: Finding,
    plan_id: Uuid,
    stack: String,
    /// Null unless an acknowledgement applies to the finding in this plan.
    #[schema(required)]
    acknowledgement: Option<Acceptance>,
}

#[derive(Serialize, ToSchema)]
struct Acceptance {
    by: String,
    reason: String,
    created_at: DateTime<Utc>,
}

impl ReviewedFinding {
    pub fn new(stack: &StackReview, reviewed: &check::ReviewedFinding) -> Self {
        let acceptance = |given: check::Acknowledgement| Acceptance {
            by: given.user_login,
            reason: given.reason,
            created_at: given.created_at.into(),
        };
        ReviewedFinding {
            finding: reviewed.finding.clone(),
            plan_id: stack.plan.id,
            stack: stack.plan.stack.clone(),
            acknowledgement: reviewed.acknowledgement.clone().map(acceptance),
        }
    }
}

impl FindingQuery {
    pub fn page(&self, paging: &Paging, stacks: &[StackReview]) -> Result<Page<ReviewedFinding>> {
        let mut all: Vec<_> =
            stacks.iter().flat_map(|stack| stack.findings.iter().map(move |own| (stack, own))).collect();
        all.retain(|(_, check::ReviewedFinding { finding, .. })| {
            self.severity.is_none_or(|least| finding.severity >= least)
                && self.rule.as_ref().is_none_or(|rule| *rule == finding.rule)
        });
        all.sort_by_key(|(_, own)| (own.finding.checklist, std::cmp::Reverse(own.finding.severity)));
        Ok(paging.cut(all)?.map(|(stack, reviewed)| ReviewedFinding::new(stack, reviewed)))
    }
}

/// List a plan's findings
#[utoipa::path(get, path = "/plans/{id}/findings", tag = "Plans", params(FindingQuery, Paging),
    responses((status = 200, description = "The findings, most severe first.", body = [ReviewedFinding])))]
pub async fn list_findings(
    state: Data<State>,
    request: HttpRequest,
    query: Query<FindingQuery>,
    paging: Query<Paging>,
) -> Result<Json<Page<ReviewedFinding>>> {
    let (repository, plan) = access::plan(&request).await?;
    let stacks = [PlanContext::of(&state.db, &repository, &plan).await?.review(&state.db, plan, None).await?];
    query.page(&paging, &stacks).map(Json)
}
