//! The API's operations that list plans, and read one as JSON or Markdown.

use std::collections::{BTreeMap, HashMap};

use actix_web::web::{Data, Json, Query};
use actix_web::{HttpRequest, HttpResponse};
use chrono::{DateTime, Utc};
use kubeplan_engine::report::{Effect, Verdict};
use kubeplan_engine::{Report, render};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use uuid::Uuid;

use super::paging::{Page, Paging};
use super::report;
use crate::base::names;
use crate::db::listings::{self, PlanFilter};
use crate::db::repositories::Repository;
use crate::db::{plans, pulls};
use crate::error::{Result, blocking};
use crate::http::access;
use crate::review;
use crate::state::State;
use crate::upload::authorize::Target;

/// One stack's plan at one commit.
#[derive(Serialize, ToSchema)]
pub struct Plan {
    id: Uuid,
    /// The URL of the plan's page in the dashboard.
    url: String,
    /// The repository, as `owner/name`.
    repository: String,
    /// The pull request's number. A plan has either `pull` or `branch`.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pull: Option<i32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    branch: Option<String>,
    commit: String,
    stack: String,
    uploaded_by: String,
    created_at: DateTime<Utc>,
    #[schema(value_type = report::Verdict)]
    verdict: Verdict,
    /// True if planning failed.
    errored: bool,
    /// True if Terraform left some resources out of the plan, as it does with `-target`.
    partial: bool,
    #[schema(value_type = report::Effects)]
    effects: BTreeMap<Effect, usize>,
    /// The plan's Report. Lists of plans leave it out.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<report::Report>, nullable = false)]
    report: Option<Report>,
}

impl Plan {
    pub fn new(state: &State, repository: &Repository, pull: Option<i32>, plan: plans::Plan, verdict: Verdict) -> Self {
        Plan {
            id: plan.id,
            url: state.plan_url(plan.id),
            repository: repository.full_name(),
            pull,
            branch: plan.branch,
            commit: plan.commit_sha,
            stack: plan.stack,
            uploaded_by: plan.uploaded_by,
            created_at: plan.created_at,
            verdict,
            errored: plan.errored,
            partial: plan.partial,
            effects: plan.effects,
            report: None,
        }
    }
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct PlanQuery {
    /// List only the plans of this pull request.
    #[param(value_type = Option<i32>, minimum = 1)]
    pull: Option<String>,
    /// List only the plans of this branch.
    branch: Option<String>,
    stack: Option<String>,
    /// List only the plans of this commit. The SHA may be abbreviated.
    #[param(pattern = "^[0-9a-fA-F]{7,64}$")]
    commit: Option<String>,
}

/// List a repository's plans
///
/// The newest plan comes first. The list includes plans that later plans have replaced.
#[utoipa::path(get, path = "/repos/{owner}/{repo}/plans", tag = "Plans", params(PlanQuery, Paging),
    responses((status = 200, description = "Plans, without their Reports.", body = [Plan])))]
pub async fn list_plans(
    state: Data<State>,
    request: HttpRequest,
    query: Query<PlanQuery>,
    paging: Query<Paging>,
) -> Result<Json<Page<Plan>>> {
    let repository = access::repository(&request).await?;
    let (pull, branch) = match super::target(query.pull.as_deref(), query.branch.as_deref())? {
        Some(Target::Pull(number)) => (Some(number), None),
        Some(Target::Branch(name)) => (None, Some(name)),
        None => (None, None),
    };
    let commit = query.commit.as_deref().map(names::commit).transpose()?;
    let filter = PlanFilter { repository_id: repository.id, pull, branch, stack: query.stack.clone(), commit };
    let listed = listings::plans(&state.db, &filter, paging.after()?, paging.to_fetch()?).await?;
    let page = paging.keyed(listed, |listed| (listed.plan.created_at.timestamp_micros(), listed.plan.id))?;

    let mut by_base: HashMap<Option<&str>, Vec<plans::Plan>> = HashMap::new();
    for listed in page.items() {
        by_base
            .entry(listed.present_base.as_deref().or(listed.plan.merge_queue_base()))
            .or_default()
            .push(listed.plan.clone());
    }
    let mut verdicts = HashMap::new();
    for (base, plans) in by_base {
        let config = review::config(&state.db, &repository, base).await?.config;
        verdicts.extend(
            review::review_plans(&state.db, &config, plans, &[])
                .await?
                .iter()
                .map(|stack| (stack.plan.id, stack.verdict)),
        );
    }
    Ok(Json(page.map(|listed| {
        let verdict = verdicts[&listed.plan.id];
        Plan::new(&state, &repository, listed.number, listed.plan, verdict)
    })))
}

/// Get a plan with its whole Report
#[utoipa::path(get, path = "/plans/{id}", tag = "Plans", responses((status = 200, description = "The plan.",
        body = Plan)))]
pub async fn get_plan(state: Data<State>, request: HttpRequest) -> Result<HttpResponse> {
    let (repository, plan) = access::plan(&request).await?;
    let report = review::report(&state.db, &repository, &plan).await?;
    let pull = pull_of(&state, &plan).await?.map(|pull| pull.number);
    let in_brief = Plan::new(&state, &repository, pull, plan, report.verdict);
    super::large_json(Plan { report: Some(report), ..in_brief }).await
}

/// Get a plan's summary as Markdown
#[utoipa::path(get, path = "/plans/{id}/markdown", tag = "Plans",
    responses((status = 200, description = "Markdown that fits in a GitHub comment.",
        body = String, content_type = "text/markdown")))]
pub async fn get_plan_markdown(state: Data<State>, request: HttpRequest) -> Result<HttpResponse> {
    let (repository, plan) = access::plan(&request).await?;
    summary(&state, &repository, &plan).await.map(super::markdown)
}

pub async fn summary(state: &State, repository: &Repository, plan: &plans::Plan) -> Result<String> {
    let report = review::report(&state.db, repository, plan).await?;
    blocking(move || Ok(render::markdown(&report))).await
}

async fn pull_of(state: &State, plan: &plans::Plan) -> Result<Option<pulls::Pull>> {
    let Some(id) = plan.pull_id else { return Ok(None) };
    Ok(Some(pulls::get(&state.db, id).await?))
}
