//! The API's operations that list and compare a pull request's pushes, and find overlaps with other pull requests.

use std::collections::BTreeMap;

use actix_web::HttpRequest;
use actix_web::web::{Data, Json, Query};
use chrono::{DateTime, Utc};
use kubeplan_engine::report::{Effect, Field, Finding};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use uuid::Uuid;

use super::objects::ChangeInBrief;
use super::paging::{Page, Paging};
use super::pulls::Totals;
use super::report;
use super::stacks::StackState;
use crate::db;
use crate::error::{Error, Result};
use crate::history::{comparison, overlaps, timeline};
use crate::http::access;
use crate::review::differences;
use crate::state::State;

/// A commit that was the pull request's head. Its totals count findings whether or not they were acknowledged.
#[derive(Serialize, ToSchema)]
pub struct Push {
    commit: String,
    pushed_at: DateTime<Utc>,
    #[serde(flatten)]
    totals: Totals,
    /// The latest plan of each stack, by the stack's name.
    plan_ids: BTreeMap<String, Uuid>,
    /// The state of each stack that the push has or expects, or that an earlier push planned.
    stacks: BTreeMap<String, StackState>,
}

/// List a pull request's pushes
#[utoipa::path(get, path = "/repos/{owner}/{repo}/pulls/{number}/pushes", tag = "Pull requests", params(Paging),
    responses((status = 200, description = "The pushes, newest first.", body = [Push])))]
pub async fn list_pushes(state: Data<State>, request: HttpRequest, paging: Query<Paging>) -> Result<Json<Page<Push>>> {
    let (repository, pull) = access::pull(&request).await?;
    let pushes = timeline::pushes(&state.db, &repository, &pull, paging.offset()?, paging.to_fetch()?).await?;
    Ok(Json(paging.counted(pushes)?.map(|push| Push {
        commit: push.commit,
        pushed_at: push.pushed_at,
        totals: push.totals.into(),
        plan_ids: push.stacks.iter().filter_map(|stack| Some((stack.name.clone(), stack.plan?.0))).collect(),
        stacks: push.stacks.into_iter().map(|stack| (stack.name, stack.state.into())).collect(),
    })))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Span {
    /// The earlier push's commit SHA, full or abbreviated. The default is the last push before `to` that has plans.
    #[param(pattern = "^[0-9a-fA-F]{7,64}$")]
    from: Option<String>,
    /// The later push's commit SHA. The default is the head commit.
    #[param(pattern = "^[0-9a-fA-F]{7,64}$")]
    to: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub struct Comparison {
    from: String,
    to: String,
    stacks: Vec<StackComparison>,
}

#[derive(Serialize, ToSchema)]
struct StackComparison {
    stack: String,
    /// Null if that push has no plan of the stack.
    #[schema(required)]
    from_plan_id: Option<Uuid>,
    #[schema(required)]
    to_plan_id: Option<Uuid>,
    /// True if the later plan is partial, has failed or has not arrived. Changes that it lacks are then not counted as
    /// dropped.
    incomplete: bool,
    /// Unless this is `planned` or `not-needed`, changes that the earlier plan lacks are not counted as added.
    from_state: StackState,
    to_state: StackState,
    differences: Vec<Difference>,
    /// The outputs that differ. `before` is what the earlier push plans, and `after` is what the later push plans.
    #[schema(value_type = Vec<report::Field>)]
    outputs: Vec<Field>,
    /// The number of changes that are the same in both plans.
    same: usize,
    #[schema(value_type = Vec<report::Finding>)]
    new_findings: Vec<Finding>,
    #[schema(value_type = Vec<report::Finding>)]
    resolved_findings: Vec<Finding>,
}

#[derive(Serialize, ToSchema)]
struct Difference {
    status: DifferenceStatus,
    change: ChangeInBrief,
    /// The change's effect in the earlier plan. Null unless the effect differs.
    #[schema(value_type = Option<report::Effect>, required)]
    previous_effect: Option<Effect>,
}

/// A change is `hidden` if it looks the same in both plans, but has hidden values, which may differ.
#[derive(Serialize, ToSchema)]
#[serde(rename_all = "lowercase")]
enum DifferenceStatus {
    Added,
    Altered,
    Dropped,
    Hidden,
}

/// Compare two pushes
///
/// Lists the changes that the later push added, dropped or altered.
#[utoipa::path(get, path = "/repos/{owner}/{repo}/pulls/{number}/comparison", tag = "Pull requests", params(Span),
    responses((status = 200, description = "The differences in each stack.", body = Comparison)))]
pub async fn compare_pushes(state: Data<State>, request: HttpRequest, span: Query<Span>) -> Result<Json<Comparison>> {
    let (repository, pull) = access::pull(&request).await?;
    let pushes = db::timeline::pushes(&state.db, pull.id).await?;
    let to = timeline::find(&pushes, span.to.as_deref().unwrap_or(&pull.head_sha))?;
    let from = match &span.from {
        Some(commit) => timeline::find(&pushes, commit)?,
        None => timeline::planned_before(&pushes, &to.commit_sha)
            .ok_or_else(|| Error::NotFound("no earlier push of this pull request has a plan".into()))?,
    };
    let compared = comparison::between(&state.db, &repository, &pull, &from.commit_sha, &to.commit_sha).await?;
    let stacks = compared.stacks.into_iter().map(|stack| StackComparison {
        stack: stack.stack,
        from_plan_id: stack.from_plan,
        to_plan_id: stack.to_plan,
        incomplete: !stack.to_state.is_known(),
        from_state: stack.from_state.into(),
        to_state: stack.to_state.into(),
        outputs: stack.outputs,
        differences: stack.differences.into_iter().map(Difference::from).collect(),
        same: stack.same,
        new_findings: stack.new_findings,
        resolved_findings: stack.resolved_findings,
    });
    Ok(Json(Comparison { from: compared.from, to: compared.to, stacks: stacks.collect() }))
}

impl From<differences::Difference> for Difference {
    fn from(found: differences::Difference) -> Self {
        let status = match found.status {
            differences::Status::Added => DifferenceStatus::Added,
            differences::Status::Altered => DifferenceStatus::Altered,
            differences::Status::Dropped => DifferenceStatus::Dropped,
            differences::Status::Hidden => DifferenceStatus::Hidden,
        };
        Difference { status, change: found.change.into(), previous_effect: found.previous_effect }
    }
}

/// Another open pull request that changes some of the same objects in the same stack.
#[derive(Serialize, ToSchema)]
pub struct Overlap {
    pull: i32,
    #[schema(required)]
    title: Option<String>,
    stack: String,
    change_ids: Vec<String>,
}

/// List other open pull requests that change the same objects
#[utoipa::path(get, path = "/repos/{owner}/{repo}/pulls/{number}/overlaps", tag = "Pull requests", params(Paging),
    responses((status = 200, description = "The other pull requests, highest number first.", body = [Overlap])))]
pub async fn list_overlaps(
    state: Data<State>,
    request: HttpRequest,
    paging: Query<Paging>,
) -> Result<Json<Page<Overlap>>> {
    let (repository, pull) = access::pull(&request).await?;
    let plans = db::plans::of_pull(&state.db, &pull, &pull.head_sha, None).await?.current;
    let plan_ids: Vec<Uuid> = plans.iter().map(|plan| plan.id).collect();
    let overlaps = overlaps::of_plans(&state.db, &repository, &pull, &plan_ids).await?;
    Ok(Json(paging.cut(overlaps)?.map(|other| Overlap {
        pull: other.pull,
        title: other.title,
        stack: other.stack,
        change_ids: other.changes,
    })))
}
