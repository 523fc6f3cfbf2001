//! The API's operations that search for Kubernetes objects across plans, and list one object's history.

use actix_web::web::{Data, Json, Query};
use actix_web::{HttpRequest, HttpResponse};
use chrono::{DateTime, Utc};
use kubeplan_engine::report::{Change, Effect, Finding};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use uuid::Uuid;

use super::paging::{Page, Paging};
use super::pulls::PullState;
use super::report;
use crate::db::change_summaries::ChangeSummary;
use crate::db::objects;
use crate::error::{Error, Result};
use crate::history::object::{self, Fate};
use crate::http::access;
use crate::state::State;

/// A change to one object, without its diff.
#[derive(Serialize, ToSchema)]
pub struct ChangeInBrief {
    /// The change's id. An object has the same id in every plan.
    id: String,
    address: String,
    /// Null for a resource that is not a Kubernetes object.
    #[schema(required)]
    kind: Option<String>,
    #[schema(required)]
    namespace: Option<String>,
    #[schema(required)]
    name: Option<String>,
    #[schema(value_type = report::Effect)]
    effect: Effect,
}

impl From<ChangeSummary> for ChangeInBrief {
    fn from(ChangeSummary { id, address, kind, namespace, name, effect, .. }: ChangeSummary) -> Self {
        ChangeInBrief { id, address, kind, namespace, name, effect }
    }
}

/// An object, as it was last planned.
#[derive(Serialize, ToSchema)]
pub struct PlannedObject {
    #[serde(flatten)]
    change: ChangeInBrief,
    planned_at: DateTime<Utc>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Search {
    /// Search words. Each word must appear in the object's kind, namespace, name or Terraform address.
    q: Option<String>,
}

/// Find objects that any plan has changed
#[utoipa::path(get, path = "/repos/{owner}/{repo}/objects", tag = "Repositories", params(Search, Paging),
    responses((status = 200, description = "The objects, most recently changed first.", body = [PlannedObject])))]
pub async fn list_objects(
    state: Data<State>,
    request: HttpRequest,
    search: Query<Search>,
    paging: Query<Paging>,
) -> Result<Json<Page<PlannedObject>>> {
    let repository = access::repository(&request).await?;
    let words: Vec<&str> = search.q.as_deref().unwrap_or_default().split_whitespace().collect();
    let found = objects::search(&state.db, repository.id, &words, paging.offset()? + paging.to_fetch()?).await?;
    Ok(Json(
        paging.cut(found)?.map(|known| PlannedObject { change: known.summary.into(), planned_at: known.planned_at }),
    ))
}

/// The plan of the last push in which a pull request changed the object in one stack.
#[derive(Serialize, ToSchema)]
struct Occurrence {
    pull: i32,
    #[schema(required)]
    title: Option<String>,
    #[schema(required)]
    author: Option<String>,
    state: PullState,
    plan_id: Uuid,
    stack: String,
    commit: String,
    planned_at: DateTime<Utc>,
    /// True if a later plan of the same pull request no longer changes the object, or its last push needs no plan of
    /// the stack.
    dropped: bool,
    /// True if the pull request's last push may or may not have the change, because its plan of the stack is partial,
    /// has failed or has not arrived.
    unconfirmed: bool,
    #[schema(value_type = report::Change)]
    change: Change,
    #[schema(value_type = Vec<report::Finding>)]
    findings: Vec<Finding>,
}

/// List every pull request that planned to change an object
#[utoipa::path(get, path = "/repos/{owner}/{repo}/objects/{change_id}/history", tag = "Repositories", params(Paging),
    responses((status = 200, description = "The pull requests, newest first, whether or not they were merged.",
        body = [Occurrence])))]
pub async fn list_object_history(
    state: Data<State>,
    request: HttpRequest,
    paging: Query<Paging>,
) -> Result<HttpResponse> {
    let repository = access::repository(&request).await?;
    let id = request.match_info().query("change_id");
    let entries = object::history(&state.db, &repository, id, paging.after()?, paging.to_fetch()?).await?;
    if entries.is_empty() && objects::latest_plan(&state.db, repository.id, id).await?.is_none() {
        return Err(Error::no_such("object"));
    }
    let page = paging.keyed(entries, |entry| entry.occurrence.plan_id)?;
    super::large_json(page.map(|object::Entry { occurrence, fate, change, findings }| {
        let objects::Occurrence { plan_id, stack, commit, planned_at, pull, title, author, state, .. } = occurrence;
        Occurrence {
            pull,
            title,
            author,
            state: state.into(),
            plan_id,
            stack,
            commit,
            planned_at,
            dropped: fate == Fate::Dropped,
            unconfirmed: matches!(fate, Fate::Unconfirmed(_)),
            change,
            findings,
        }
    }))
    .await
}
