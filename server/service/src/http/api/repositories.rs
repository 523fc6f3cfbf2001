//! The API's operations that list repositories, and read one's activity and stacks.

use std::collections::BTreeMap;

use actix_web::HttpRequest;
use actix_web::web::{Data, Json, Query};
use chrono::{DateTime, NaiveDate, Utc};
use kubeplan_engine::report::{Drift, Effect, Severity, Verdict};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use uuid::Uuid;

use super::paging::{Page, Paging};
use super::report;
use super::stacks::StackState;
use crate::db::repositories;
use crate::error::Result;
use crate::history::{stacks, statistics};
use crate::http::access;
use crate::state::State;

#[derive(Serialize, ToSchema)]
pub struct Repository {
    /// The repository, as `owner/name`.
    full_name: String,
    owner: String,
    name: String,
    /// The URL of the repository's page in the dashboard.
    url: String,
    /// This field and the default branch are null until the GitHub App has seen the repository.
    #[schema(required)]
    github_id: Option<i64>,
    #[schema(required)]
    default_branch: Option<String>,
    /// Whether the GitHub App can currently comment in the repository.
    app_installed: bool,
}

impl Repository {
    fn new(state: &State, row: repositories::Repository) -> Self {
        Repository {
            full_name: row.full_name(),
            url: state.repository_url(&row),
            app_installed: row.installation().is_some(),
            owner: row.owner,
            name: row.name,
            github_id: row.github_id,
            default_branch: row.default_branch,
        }
    }
}

/// List the repositories that the token may read
#[utoipa::path(get, path = "/repos", tag = "Repositories", params(Paging),
    responses((status = 200, description = "The repositories, ordered by name.", body = [Repository])))]
pub async fn list_repositories(
    state: Data<State>,
    request: HttpRequest,
    paging: Query<Paging>,
) -> Result<Json<Page<Repository>>> {
    let all = access::repositories(&request).await?;
    let by_name: BTreeMap<String, _> = all.into_iter().map(|row| (row.full_name().to_lowercase(), row)).collect();
    let after: String = paging.after()?.unwrap_or_default();
    let page = paging.keyed(by_name.into_iter().filter(|(name, _)| *name > after), |(name, _)| name.clone())?;
    Ok(Json(page.map(|(_, row)| Repository::new(&state, row))))
}

/// Get a repository
#[utoipa::path(get, path = "/repos/{owner}/{repo}", tag = "Repositories",
    responses((status = 200, description = "The repository.", body = Repository)))]
pub async fn get_repository(state: Data<State>, request: HttpRequest) -> Result<Json<Repository>> {
    Ok(Json(Repository::new(&state, access::repository(&request).await?)))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Period {
    /// The number of days to count, including today.
    #[param(minimum = 1, maximum = 366, default = 30)]
    days: Option<u64>,
}

/// The numbers of plans and findings in a period. A finding counts once for its pull request and stack, however many
/// pushes repeat it. The findings of a plan that failed do not count.
#[derive(Serialize, ToSchema)]
pub struct Activity {
    /// The counts for each day in UTC, oldest first.
    days: Vec<Day>,
    /// The rules that raised findings, most frequent first.
    rules: Vec<RuleCount>,
}

#[derive(Serialize, ToSchema)]
struct Day {
    date: NaiveDate,
    plans: usize,
    dangers: usize,
    warnings: usize,
}

#[derive(Serialize, ToSchema)]
struct RuleCount {
    rule: String,
    /// The highest severity that the rule raised.
    #[schema(value_type = report::Severity)]
    severity: Severity,
    findings: usize,
}

/// Count plans and findings over time
#[utoipa::path(get, path = "/repos/{owner}/{repo}/activity", tag = "Repositories", params(Period),
    responses((status = 200, description = "The counts by day and by rule.", body = Activity)))]
pub async fn get_activity(state: Data<State>, request: HttpRequest, period: Query<Period>) -> Result<Json<Activity>> {
    let repository = access::repository(&request).await?;
    let activity = statistics::activity(&state.db, &repository, period.days.unwrap_or(30)).await?;
    let day = |statistics::Day { date, plans, dangers, warnings }| Day { date, plans, dangers, warnings };
    let count = |statistics::RuleCount { rule, severity, findings }| RuleCount { rule, severity, findings };
    Ok(Json(Activity {
        days: activity.days.into_iter().map(day).collect(),
        rules: activity.rules.into_iter().map(count).collect(),
    }))
}

/// A stack's plan of the newest commit that has one, on the default branch or else on any branch.
#[derive(Serialize, ToSchema)]
pub struct Stack {
    name: String,
    /// The stack's state at `unplanned_commit`, or else the state of this plan.
    state: StackState,
    /// The commit at which the stack has failed since this plan, or at which its next plan is awaited.
    #[schema(required)]
    unplanned_commit: Option<String>,
    plan_id: Uuid,
    branch: String,
    commit: String,
    /// When CI last sent this plan.
    planned_at: DateTime<Utc>,
    #[schema(value_type = report::Verdict)]
    verdict: Verdict,
    errored: bool,
    #[schema(value_type = report::Effects)]
    effects: BTreeMap<Effect, usize>,
    #[schema(value_type = Vec<report::Drift>)]
    drift: Vec<Drift>,
}

/// List the stacks with their drift
#[utoipa::path(get, path = "/repos/{owner}/{repo}/stacks", tag = "Repositories", params(Paging),
    responses((status = 200, description = "The stacks that have a plan for a branch, ordered by name.",
        body = [Stack])))]
pub async fn list_stacks(state: Data<State>, request: HttpRequest, paging: Query<Paging>) -> Result<Json<Page<Stack>>> {
    let all = stacks::list(&state.db, &access::repository(&request).await?).await?;
    let planned = all.into_iter().filter_map(|stack| {
        let stacks::StackPlan { plan, branch, planned_at, verdict, drift, .. } = stack.latest?;
        Some(Stack {
            name: stack.name,
            state: stack.state.into(),
            unplanned_commit: stack.unplanned.map(|said| said.commit),
            plan_id: plan.id,
            branch,
            commit: plan.commit_sha,
            planned_at,
            verdict,
            errored: plan.errored,
            effects: plan.effects,
            drift,
        })
    });
    Ok(Json(paging.cut(planned)?))
}
