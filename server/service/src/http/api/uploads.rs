//! The API's two operations that take a plan. One stores its Report, and the other only returns it.

use actix_web::http::{StatusCode, header};
use actix_web::web::{Data, Payload, Query};
use actix_web::{HttpRequest, HttpResponse};
use kubeplan_engine::report::Verdict;
use kubeplan_engine::{Config, Evidence, render};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use uuid::Uuid;

use super::sender::{Sender, SenderQuery};
use super::{plans, report};
use crate::base::names;
use crate::db;
use crate::error::{Error, Result, blocking};
use crate::http::{access, body};
use crate::state::State;
use crate::upload::{authorize, store};

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct UploadQuery {
    /// The head commit's SHA, and not that of the merge commit that CI may have checked out.
    #[param(required, pattern = "^[0-9a-fA-F]{7,64}$")]
    commit: Option<String>,
    /// The pull request's number. Give this or `branch`.
    #[param(value_type = Option<i32>, minimum = 1)]
    pull: Option<String>,
    /// The branch, for a plan that belongs to no pull request.
    #[param(max_length = 255)]
    branch: Option<String>,
    /// The name of the root module or workspace. A plan without a name is treated as the commit's only plan, and is
    /// named `default`.
    #[param(min_length = 1, max_length = 255)]
    stack: Option<String>,
    /// If true, the response includes the summary as Markdown. A token with only the scope `upload` cannot fetch the
    /// summary later.
    markdown: Option<bool>,
}

#[derive(Serialize, ToSchema)]
struct Uploaded {
    id: Uuid,
    /// The URL of the plan's page in the dashboard.
    url: String,
    #[schema(value_type = report::Verdict)]
    verdict: Verdict,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    markdown: Option<String>,
    /// Why no comment will be posted, on a server that has a GitHub App.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    notice: Option<String>,
}

/// Upload a plan
///
/// Reviews the plan, stores its Report and updates the pull request. The plan itself is not kept. The body may have
/// any `Content-Type`, and a `Content-Encoding` of `gzip` or `zstd`. The request is safe to repeat.
#[utoipa::path(post, path = "/repos/{owner}/{repo}/plans", tag = "Uploads", params(UploadQuery, SenderQuery),
    request_body = report::TerraformPlan,
    responses(
        (status = 201, description = "The plan's Report is stored.", body = Uploaded),
        (status = 200, description = "The upload repeats the stack's latest plan, which is returned.", body = Uploaded),
        (status = 413, description = "The decompressed plan is larger than the server's limit."),
        (status = 422, description = "The body is not a plan, or the commit is not in the pull request.")))]
pub async fn upload_plan(
    state: Data<State>,
    request: HttpRequest,
    query: Query<UploadQuery>,
    sender: Query<SenderQuery>,
    payload: Payload,
) -> Result<HttpResponse> {
    let caller = access::bearer(&request).await?;
    let Sender { reference, base, run_id } = sender.checked(&request, &caller)?;
    let commit = names::commit(query.commit.as_deref().unwrap_or_default())?;
    let stack = query.stack.as_deref().map(names::stack).transpose()?;
    let target = super::target(query.pull.as_deref(), query.branch.as_deref())?;
    let target = target.ok_or_else(|| Error::Malformed("say what the plan is for, with `pull` or `branch`".into()))?;

    let authorized = authorize::authorize(&state, &caller, reference, target, commit, base).await?;
    let config = authorized.config(&state).await?;
    let notice = authorized.why_no_comment(&state).await?;
    let plan = body::plan(&request, payload, &caller).await?;
    let _reserved = plan.reservation();
    let stored = store::plan(
        &state,
        &authorized,
        config,
        store::PlanLabels { stack: stack.as_deref(), run_id },
        plan,
        Evidence::default(),
    )
    .await?;

    let mut uploaded =
        Uploaded { id: stored.id, url: state.plan_url(stored.id), verdict: stored.verdict, markdown: None, notice };
    if query.markdown == Some(true) {
        let plan = db::plans::get(&state.db, stored.id).await?.ok_or_else(|| Error::no_such("plan"))?;
        let repository = db::repositories::get(&state.db, plan.repository_id).await?;
        uploaded.markdown = Some(plans::summary(&state, &repository, &plan).await?);
    }
    Ok(HttpResponse::build(if stored.is_repeat { StatusCode::OK } else { StatusCode::CREATED })
        .insert_header((header::LOCATION, format!("{}/api/v1/plans/{}", state.public_url, stored.id)))
        .json(uploaded))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct ReviewQuery {
    #[param(inline, default = "json")]
    format: Option<Format>,
}

#[derive(Deserialize, ToSchema, PartialEq)]
#[serde(rename_all = "lowercase")]
enum Format {
    Json,
    Markdown,
}

/// Review a plan, and store nothing
///
/// Any valid token may call this. The body is the same as for an upload, and no repository's configuration applies.
#[utoipa::path(post, path = "/review", tag = "Uploads", params(ReviewQuery), request_body = report::TerraformPlan,
    responses(
        (status = 200, description = "The Report.", content((report::Report = "application/json"), (String = "text/markdown"))),
        (status = 413, description = "The decompressed plan is larger than the server's limit."),
        (status = 422, description = "The body is not a plan.")))]
pub async fn review_plan(request: HttpRequest, query: Query<ReviewQuery>, payload: Payload) -> Result<HttpResponse> {
    let caller = access::member(&request).await?;
    let plan = body::plan(&request, payload, &caller).await?;
    let _reserved = plan.reservation();
    let report = blocking(move || store::review(plan, &Evidence::default(), &Config::default())).await?;
    match query.format == Some(Format::Markdown) {
        true => blocking(move || Ok(render::markdown(&report))).await.map(super::markdown),
        false => super::large_json(report).await,
    }
}
