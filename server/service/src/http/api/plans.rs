use actix_web::http::{StatusCode, header};
use actix_web::web::{Data, Payload, Query};
use actix_web::{HttpRequest, HttpResponse};
use anyhow::Context;
use chrono::{DateTime, Utc};
use kubeplan_engine::report::Verdict;
use kubeplan_engine::{Report, render};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::error::{Error, Result, blocking};
use crate::http::{access, body};
use crate::state::State;
use crate::{admission, db, ingest, names, review};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct UploadQuery {
    commit: Option<String>,
    pull: Option<String>,
    branch: Option<String>,
    stack: Option<String>,
}

#[derive(Serialize)]
struct Uploaded {
    id: Uuid,
    url: String,
    verdict: Verdict,
}

pub async fn upload(
    state: Data<State>,
    request: HttpRequest,
    query: Query<UploadQuery>,
    payload: Payload,
) -> Result<HttpResponse> {
    let caller = access::bearer(&request).await?;
    let name = access::repository_name(&request)?;
    let commit = names::commit(query.commit.as_deref().unwrap_or_default())?;
    let stack = names::stack(query.stack.as_deref().unwrap_or("default"))?;
    let target = super::target(query.pull.as_deref(), query.branch.as_deref())?;
    let target = target.ok_or_else(|| Error::Malformed("say what the plan is for, with `pull` or `branch`".into()))?;

    let admission = admission::admit(&state, &caller, name, target, commit).await?;
    let config = admission.config(&state).await?;
    let plan = body::plan(&request, payload, state.settings.max_plan_bytes).await?;
    let stored = ingest::plan(&state, &admission, config, &stack, plan).await?;

    Ok(HttpResponse::build(if stored.is_repeat { StatusCode::OK } else { StatusCode::CREATED })
        .insert_header((header::LOCATION, format!("{}/api/v1/plans/{}", state.public_url, stored.id)))
        .json(Uploaded { id: stored.id, url: state.plan_url(stored.id), verdict: stored.verdict }))
}

#[derive(Serialize)]
struct PlanResponse {
    id: Uuid,
    url: String,
    repository: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pull: Option<i32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    branch: Option<String>,
    commit: String,
    stack: String,
    uploaded_by: String,
    created_at: DateTime<Utc>,
    verdict: Verdict,
    report: Report,
}

pub async fn show(state: Data<State>, request: HttpRequest) -> Result<HttpResponse> {
    let (repository, plan) = access::plan(&request).await?;
    let report = review::report(&state.db, &repository, &plan).await?;
    let response = PlanResponse {
        id: plan.id,
        url: state.plan_url(plan.id),
        repository: repository.full_name(),
        pull: match plan.pull_id {
            Some(id) => Some(db::pulls::get(&state.db, id).await?.number),
            None => None,
        },
        branch: plan.branch,
        commit: plan.commit_sha,
        stack: plan.stack,
        uploaded_by: plan.uploaded_by,
        created_at: plan.created_at,
        verdict: report.verdict,
        report,
    };
    let json = blocking(move || Ok(serde_json::to_vec(&response).context("cannot encode the plan")?)).await?;
    Ok(HttpResponse::Ok().content_type("application/json").body(json))
}

pub async fn markdown(state: Data<State>, request: HttpRequest) -> Result<HttpResponse> {
    let (repository, plan) = access::plan(&request).await?;
    let report = review::report(&state.db, &repository, &plan).await?;
    let markdown = blocking(move || Ok(render::markdown(&report))).await?;
    Ok(HttpResponse::Ok().content_type("text/markdown; charset=utf-8").body(markdown))
}
