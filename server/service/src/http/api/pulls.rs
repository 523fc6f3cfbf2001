//! The API's operations that list pull requests, and read one with its check, its findings or its comment.

use std::collections::BTreeMap;

use actix_web::web::{Data, Json, Query};
use actix_web::{HttpRequest, HttpResponse};
use chrono::{DateTime, Utc};
use kubeplan_engine::check::Conclusion;
use kubeplan_engine::render::Medium;
use kubeplan_engine::report::{Effect, Verdict};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::changes::{FindingQuery, ReviewedFinding};
use super::paging::{Page, Paging};
use super::plans::Plan;
use super::report;
use crate::db::repositories::Repository;
use crate::db::{self, pulls};
use crate::error::Result;
use crate::history::{inbox, pull_status, timeline};
use crate::http::access;
use crate::review::{Detail, Review};
use crate::state::State;

#[derive(Clone, Copy, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum PullState {
    Open,
    Closed,
    Merged,
}

impl From<pulls::PullState> for PullState {
    fn from(state: pulls::PullState) -> Self {
        match state {
            pulls::PullState::Open => PullState::Open,
            pulls::PullState::Closed => PullState::Closed,
            pulls::PullState::Merged => PullState::Merged,
        }
    }
}

impl From<PullState> for pulls::PullState {
    fn from(state: PullState) -> Self {
        match state {
            PullState::Open => pulls::PullState::Open,
            PullState::Closed => pulls::PullState::Closed,
            PullState::Merged => pulls::PullState::Merged,
        }
    }
}

/// The totals over the latest plans of all stacks.
#[derive(Serialize, ToSchema)]
pub struct Totals {
    /// The worst verdict of any stack. Null while there is no plan.
    #[schema(value_type = Option<report::Verdict>, required)]
    verdict: Option<Verdict>,
    #[schema(value_type = report::Effects)]
    effects: BTreeMap<Effect, usize>,
    /// The number of findings of this severity that nobody has acknowledged.
    dangers: usize,
    /// The number of findings of this severity that nobody has acknowledged.
    warnings: usize,
    acknowledged: usize,
    /// The first sentence of the worst finding that nobody has acknowledged.
    #[schema(required)]
    headline: Option<String>,
}

impl From<pull_status::Totals> for Totals {
    fn from(totals: pull_status::Totals) -> Self {
        let pull_status::Totals { verdict, effects, dangers, warnings, acknowledged, headline, .. } = totals;
        Totals { verdict, effects, dangers, warnings, acknowledged, headline }
    }
}

#[derive(Serialize, ToSchema)]
pub struct PullInBrief {
    /// The repository, as `owner/name`.
    repository: String,
    number: i32,
    /// The URL of the pull request's page in the dashboard.
    url: String,
    /// The title and the author are null unless the GitHub App is installed on the repository.
    #[schema(required)]
    title: Option<String>,
    #[schema(required)]
    author: Option<String>,
    state: PullState,
    /// The commit that the totals are for.
    commit: String,
    #[serde(flatten)]
    totals: Totals,
}

#[derive(Serialize, ToSchema)]
pub struct ListedPull {
    #[serde(flatten)]
    pull: PullInBrief,
    draft: bool,
    /// True if the pull request is not a draft, and either its check fails or it has a warning that nobody has
    /// acknowledged.
    needs_attention: bool,
    created_at: DateTime<Utc>,
    updated_at: DateTime<Utc>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct PullQuery {
    #[param(default = "open")]
    state: Option<PullState>,
    /// List only pull requests with this verdict. This filter works only for open pull requests. `danger` includes
    /// those with a failed stack. `ok` and `no-changes` leave out those whose check fails or waits for a named stack.
    #[param(value_type = Option<report::Verdict>)]
    verdict: Option<Verdict>,
    /// If true, list only open pull requests that need attention.
    needs_attention: Option<bool>,
    /// List only pull requests by this GitHub login.
    author: Option<String>,
    /// Search words. Each word must appear in the title, number, branch, author or repository.
    q: Option<String>,
}

/// List pull requests across repositories
///
/// This is the list in the dashboard's inbox. Open pull requests that need attention come first. Merged and closed pull
/// requests are ordered by their last update.
#[utoipa::path(get, path = "/pulls", tag = "Pull requests", params(PullQuery, Paging),
    responses((status = 200, description = "The pull requests for which CI has uploaded a plan or announced stacks.",
        body = [ListedPull])))]
pub async fn list_all_pulls(
    state: Data<State>,
    request: HttpRequest,
    query: Query<PullQuery>,
    paging: Query<Paging>,
) -> Result<Json<Page<ListedPull>>> {
    list(&state, &access::repositories(&request).await?, &query, &paging).await
}

/// List a repository's pull requests
#[utoipa::path(get, path = "/repos/{owner}/{repo}/pulls", tag = "Pull requests", params(PullQuery, Paging),
    responses((status = 200, description = "The pull requests, in the order of the dashboard's inbox.",
        body = [ListedPull])))]
pub async fn list_pulls(
    state: Data<State>,
    request: HttpRequest,
    query: Query<PullQuery>,
    paging: Query<Paging>,
) -> Result<Json<Page<ListedPull>>> {
    list(&state, &[access::repository(&request).await?], &query, &paging).await
}

async fn list(
    state: &State,
    repositories: &[Repository],
    query: &PullQuery,
    paging: &Paging,
) -> Result<Json<Page<ListedPull>>> {
    let filter = inbox::Filter {
        state: query.state.map_or(pulls::PullState::Open, Into::into),
        text: query.q.as_deref().unwrap_or_default(),
        author: query.author.as_deref(),
        verdict: query.verdict,
        needs_attention: query.needs_attention.unwrap_or_default(),
        offset: paging.offset()?,
        limit: paging.to_fetch()?,
        most_to_wait_for: usize::MAX,
    };
    let listed = |entry: inbox::Entry| ListedPull {
        needs_attention: entry.needs_attention(),
        draft: entry.draft,
        created_at: entry.created_at,
        updated_at: entry.updated_at,
        pull: PullInBrief {
            url: format!("{}/repos/{}/pulls/{}", state.public_url, entry.repository, entry.number),
            repository: entry.repository,
            number: entry.number,
            title: entry.title,
            author: entry.author,
            state: entry.state.into(),
            commit: entry.commit,
            totals: entry.status.totals.into(),
        },
    };
    Ok(Json(paging.counted(inbox::list(&state.db, repositories, &filter).await?.entries)?.map(listed)))
}

#[derive(Serialize, ToSchema)]
pub struct Pull {
    #[serde(flatten)]
    pull: PullInBrief,
    head_commit: String,
    check: Check,
    /// The latest plan of each stack.
    plans: Vec<Plan>,
    /// The stacks that are expected but have no plan yet.
    waiting: Vec<String>,
    /// Stacks that failed before they had a plan.
    failed: Vec<String>,
    /// What is wrong with .github/kubeplan.yml.
    #[schema(required)]
    config_problem: Option<String>,
    /// Why the comment or the check on GitHub is out of date.
    #[schema(required)]
    sync_error: Option<String>,
}

/// What the check run says, or would say with a GitHub App. Base a merge decision on the check, because the verdict can
/// be `ok` while stacks are still missing.
#[derive(Serialize, ToSchema)]
struct Check {
    conclusion: CheckConclusion,
    title: String,
    /// What to do if the check needs plans that may never arrive.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    advice: Option<String>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "lowercase")]
enum CheckConclusion {
    Waiting,
    Success,
    Failure,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct AtCommit {
    /// The commit SHA of one of the pull request's pushes, full or abbreviated. The default is the head commit.
    #[param(pattern = "^[0-9a-fA-F]{7,64}$")]
    commit: Option<String>,
}

impl AtCommit {
    async fn review(&self, state: &State, request: &HttpRequest) -> Result<(Repository, pulls::Pull, Review)> {
        let (repository, pull) = access::pull(request).await?;
        let commit = match &self.commit {
            Some(commit) => {
                timeline::find(&db::timeline::pushes(&state.db, pull.id).await?, commit)?.commit_sha.clone()
            }
            None => pull.head_sha.clone(),
        };
        let review = Review::of_pull(&state.db, &repository, &pull, &commit).await?;
        Ok((repository, pull, review))
    }
}

/// Get a pull request with its combined verdict
#[utoipa::path(get, path = "/repos/{owner}/{repo}/pulls/{number}", tag = "Pull requests", params(AtCommit),
    responses((status = 200, description = "The pull request.", body = Pull)))]
pub async fn get_pull(state: Data<State>, request: HttpRequest, at: Query<AtCommit>) -> Result<Json<Pull>> {
    let (repository, pull, review) = at.review(&state, &request).await?;
    let outcome = review.outcome.clone();
    let conclusion = match outcome.conclusion {
        Conclusion::Waiting => CheckConclusion::Waiting,
        Conclusion::Success => CheckConclusion::Success,
        Conclusion::Failure => CheckConclusion::Failure,
    };
    let advice = review.base_notice().or_else(|| review.wait_notice());
    let in_brief = PullInBrief {
        repository: repository.full_name(),
        number: pull.number,
        url: state.pull_url(&repository, pull.number),
        title: pull.title,
        author: pull.author_login,
        state: pull.state.into(),
        commit: review.commit,
        totals: pull_status::Totals::of(&review.stacks).into(),
    };
    let plans = review.stacks.into_iter();
    Ok(Json(Pull {
        pull: in_brief,
        head_commit: pull.head_sha,
        check: Check { conclusion, title: outcome.title, advice },
        plans: plans
            .map(|stack| Plan::new(&state, &repository, Some(pull.number), stack.plan, stack.verdict))
            .collect(),
        waiting: review.expectation.waiting,
        failed: review.expectation.failed,
        config_problem: review.config_problem,
        sync_error: pull.sync_error,
    }))
}

/// Get a pull request's comment as Markdown
///
/// Use this to post the review somewhere else. As in the comment, a public repository's values are left out unless its
/// configuration shows them.
#[utoipa::path(get, path = "/repos/{owner}/{repo}/pulls/{number}/markdown", tag = "Pull requests", params(AtCommit),
    responses((status = 200, description = "Markdown that fits in a GitHub comment.",
        body = String, content_type = "text/markdown")))]
pub async fn get_pull_markdown(state: Data<State>, request: HttpRequest, at: Query<AtCommit>) -> Result<HttpResponse> {
    let (repository, pull, review) = at.review(&state, &request).await?;
    let url = state.pull_url(&repository, pull.number);
    let summary = review.summary(&state, &repository, url, Detail::Everything(&pull)).await?;
    Ok(super::markdown(summary.markdown(Medium::Comment)))
}

/// List the findings of all stacks
#[utoipa::path(get, path = "/repos/{owner}/{repo}/pulls/{number}/findings", tag = "Pull requests",
    params(AtCommit, FindingQuery, Paging),
    responses((status = 200, description = "The findings, most severe first.", body = [ReviewedFinding])))]
pub async fn list_pull_findings(
    state: Data<State>,
    request: HttpRequest,
    at: Query<AtCommit>,
    query: Query<FindingQuery>,
    paging: Query<Paging>,
) -> Result<Json<Page<ReviewedFinding>>> {
    let (_, _, review) = at.review(&state, &request).await?;
    query.page(&paging, &review.stacks).map(Json)
}
