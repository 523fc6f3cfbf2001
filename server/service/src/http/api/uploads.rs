//! The API's operations that take a plan or its Report, and the one that gives CI the configuration to review under.

use actix_web::http::{StatusCode, header};
use actix_web::web::{Data, Json, Payload, Query};
use actix_web::{HttpRequest, HttpResponse};
use kubeplan_engine::report::Verdict;
use kubeplan_engine::{Config, Evidence, render};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use uuid::Uuid;

use super::sender::{Sender, SenderQuery};
use super::{plans, report};
use crate::auth::caller::Caller;
use crate::base::names;
use crate::db;
use crate::error::{Error, Result, blocking};
use crate::http::{access, body};
use crate::state::State;
use crate::upload::authorize::{self, AuthorizedUpload};
use crate::upload::{repository, store};

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct UploadQuery {
    /// The head commit's SHA, and not that of the merge commit that CI may have checked out.
    #[param(required, pattern = "^[0-9a-fA-F]{7,64}$")]
    commit: Option<String>,
    /// The pull request's number. Give this or `branch`.
    #[param(value_type = Option<i32>, minimum = 1, example = 1)]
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
    let upload = Upload::authorize(&state, &request, &query, &sender).await?;
    let (config, _) = upload.authorized.config(&state).await?;
    let plan = body::plan(&request, payload, &upload.caller).await?;
    let _reserved = plan.reservation();
    let stored = store::plan(&state, &upload.authorized, config, upload.labels(), plan, Evidence::default()).await?;
    upload.answer(&state, &stored, query.markdown).await
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct ReportQuery {
    /// The `digest` of the configuration that the Report was made under. It is required if that configuration has `hide` or `policies`.
    #[param(max_length = 64)]
    config: Option<String>,
    /// Any text that is the same only for two uploads of the same plan file. It lets the server recognise a repeat of a
    /// Report that hides a change and has no fingerprints.
    #[param(max_length = 128)]
    repeat_key: Option<String>,
}

/// Upload a Report
///
/// Stores a Report that CI made, so that the plan and its secrets never leave CI. The server checks the Report, works
/// its verdict out again and drops the fields that it does not know. In all else this is the same as uploading a plan.
#[utoipa::path(post, path = "/repos/{owner}/{repo}/reports", tag = "Uploads", params(UploadQuery, ReportQuery, SenderQuery),
    request_body = report::Report,
    responses(
        (status = 201, description = "The Report is stored.", body = Uploaded),
        (status = 200, description = "The upload repeats the stack's latest plan, which is returned.", body = Uploaded),
        (status = 409, description = "The configuration has changed. Fetch it, and review the plan again."),
        (status = 413, description = "The decompressed Report is larger than the server's limit for a plan."),
        (status = 422, description = "The body is not a valid Report, or the commit is not in the pull request.")))]
pub async fn upload_report(
    state: Data<State>,
    request: HttpRequest,
    query: Query<UploadQuery>,
    made: Query<ReportQuery>,
    sender: Query<SenderQuery>,
    payload: Payload,
) -> Result<HttpResponse> {
    let upload = Upload::authorize(&state, &request, &query, &sender).await?;
    let (config, files) = upload.authorized.config(&state).await?;
    let is_current = match &made.config {
        Some(digest) => *digest == files.digest(),
        None => Config::default().hides_as_much_as(&config) && !config.has_policies(),
    };
    if !is_current {
        return Err(Error::Conflict(format!(
            "the Report was not made under the base branch's present {}, so it may show values that the team hides or skip its policies; \
             get `configuration`, review the plan under it, and send its digest as `config`",
            Config::PATH
        )));
    }
    let json = body::plan(&request, payload, &upload.caller).await?;
    let _reserved = json.reservation();
    let stored =
        store::report(&state, &upload.authorized, config, upload.labels(), json, made.repeat_key.as_deref()).await?;
    upload.answer(&state, &stored, query.markdown).await
}

#[derive(Serialize, ToSchema)]
pub struct Configuration {
    /// Send this as `config` with the Report.
    digest: String,
    /// The last valid version of `.github/kubeplan.yml` on the base branch. Null if there is none.
    #[schema(required)]
    content: Option<String>,
    /// The present version, if that has a mistake. Its `hide` applies too, and the rest of it does not.
    #[schema(required)]
    mistaken_content: Option<String>,
    /// The text of each file that `policies` lists, by the file's path.
    policy_files: std::collections::BTreeMap<String, String>,
    /// The server's version.
    version: &'static str,
}

/// Get the configuration to review a plan under
///
/// Takes the same parameters and the same token as the upload that follows. Without `pull` and `branch`, it
/// returns the default branch's configuration. `stack` and `markdown` have no effect.
#[utoipa::path(get, path = "/repos/{owner}/{repo}/configuration", tag = "Uploads", params(UploadQuery, SenderQuery),
    responses((status = 200, description = "The base branch's configuration.", body = Configuration)))]
pub async fn get_configuration(
    state: Data<State>,
    request: HttpRequest,
    query: Query<UploadQuery>,
    sender: Query<SenderQuery>,
) -> Result<Json<Configuration>> {
    let (_, files) = match super::target(query.pull.as_deref(), query.branch.as_deref())? {
        Some(_) => Upload::authorize(&state, &request, &query, &sender).await?.authorized.config(&state).await?,
        None => {
            let caller = access::bearer(&request).await?;
            let repository = repository::find(&state, &caller, &sender.checked(&request, &caller)?.reference).await?;
            authorize::config_of(&state, repository.as_ref(), None).await?
        }
    };
    let (digest, version) = (files.digest(), env!("CARGO_PKG_VERSION"));
    Ok(Json(Configuration {
        digest,
        content: files.valid,
        mistaken_content: files.mistaken,
        policy_files: files.policies,
        version,
    }))
}

/// An upload whose body has not been read yet.
struct Upload {
    caller: Caller,
    authorized: AuthorizedUpload,
    stack: Option<String>,
    run_id: Option<i64>,
}

impl Upload {
    async fn authorize(
        state: &State,
        request: &HttpRequest,
        query: &UploadQuery,
        sender: &SenderQuery,
    ) -> Result<Self> {
        let caller = access::bearer(request).await?;
        let Sender { reference, base, run_id, committed_at } = sender.checked(request, &caller)?;
        let commit = names::commit(query.commit.as_deref().unwrap_or_default())?;
        let stack = query.stack.as_deref().map(names::stack).transpose()?;
        let target = super::target(query.pull.as_deref(), query.branch.as_deref())?;
        let target =
            target.ok_or_else(|| Error::Malformed("say what the plan is for, with `pull` or `branch`".into()))?;
        let mut authorized = authorize::authorize(state, &caller, reference, target, commit, base).await?;
        authorized.committed_at = committed_at;
        Ok(Upload { caller, authorized, stack, run_id })
    }

    fn labels(&self) -> store::PlanLabels<'_> {
        store::PlanLabels { stack: self.stack.as_deref(), run_id: self.run_id }
    }

    async fn answer(&self, state: &State, stored: &store::Stored, with_markdown: Option<bool>) -> Result<HttpResponse> {
        let notice = self.authorized.why_no_comment(state).await?;
        let mut uploaded =
            Uploaded { id: stored.id, url: state.plan_url(stored.id), verdict: stored.verdict, markdown: None, notice };
        if with_markdown == Some(true) {
            let plan = db::plans::get(&state.db, stored.id).await?.ok_or_else(|| Error::no_such("plan"))?;
            let repository = db::repositories::get(&state.db, plan.repository_id).await?;
            uploaded.markdown = Some(plans::summary(state, &repository, &plan).await?);
        }
        Ok(HttpResponse::build(if stored.is_repeat { StatusCode::OK } else { StatusCode::CREATED })
            .insert_header((header::LOCATION, format!("{}/api/v1/plans/{}", state.public_url, stored.id)))
            .json(uploaded))
    }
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
