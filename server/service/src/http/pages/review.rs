//! The review pages: of a pull request, of one plan, and of one object.

use actix_web::HttpRequest;
use actix_web::web::Data;
use askama::Template;
use kubeplan_engine::check::Conclusion;
use kubeplan_engine::render::printable;
use kubeplan_engine::report::Sources;
use kubeplan_pages::card::{Card, CardExtras, anchor};
use kubeplan_pages::diff::DiffBudget;

use super::aftermath::Aftermath;
use super::context::PageContext;
use super::review_loader::ReviewLoader;
use super::view::params::PINNED_PLAN;
use super::view::review_body::ReviewBody;
use super::view::wording;
use super::{Page, page};
use crate::db::objects::Overlap;
use crate::db::plans::{self, Plan};
use crate::db::pulls::Pull;
use crate::db::repositories::Repository;
use crate::db::{change_summaries, storable, timeline, visits};
use crate::error::{Error, Result};
use crate::history::comparison::{self, Comparison};
use crate::history::pull_status::{PullStatus, Totals};
use crate::history::timeline::find;
use crate::http::access;
use crate::review::{PlanContext, Review};
use crate::state::State;

#[derive(Template)]
#[template(path = "pull.html")]
struct PullPage {
    context: PageContext,
    repository: Repository,
    pull: Pull,
    review: Review,
    /// The reader is part way through plans of this commit, and another has come since.
    has_newer_plan: bool,
    status: PullStatus,
    since_last_visit: Option<Comparison>,
    aftermath: Option<Aftermath>,
    overlaps: Vec<Overlap>,
    review_body: ReviewBody,
}

impl PullPage {
    /// What the review of each changed stack looked at. Stacks are named only if they differ in that.
    fn sources(&self) -> Vec<(Option<&str>, &Sources)> {
        let plans = || self.review.stacks.iter().map(|stack| &stack.plan).filter(|plan| plan.has_changes);
        match plans().next() {
            Some(first) if plans().all(|plan| plan.sources == first.sources) => vec![(None, &first.sources)],
            _ => plans().map(|plan| (Some(plan.stack.as_str()), &plan.sources)).collect(),
        }
    }
}

pub async fn pull(state: Data<State>, request: HttpRequest) -> Page {
    let (context, (repository, pull), db) =
        (PageContext::of(&request).await?, access::pull(&request).await?, &state.db);
    // A later page of the list goes on with the plans that the first one showed.
    let mut pinned = None;
    if let Some(id) = context.params.parsed(PINNED_PLAN)? {
        let own = plans::get(db, id).await?.filter(|plan| plan.pull_id == Some(pull.id));
        pinned = Some(own.ok_or_else(|| Error::NotFound("the plan that you were reading has been deleted".into()))?);
    }
    let commit = match (&pinned, context.params.get("commit")) {
        (Some(plan), _) => plan.commit_sha.clone(),
        (None, Some(commit)) => find(&timeline::pushes(db, pull.id).await?, commit)?.commit_sha.clone(),
        (None, None) => pull.head_sha.clone(),
    };
    let up_to = pinned.map(|plan| plan.sequence);
    let review = Review::of_pull_up_to(db, &repository, &pull, &commit, up_to).await?;
    let mut has_newer_plan = false;
    if let Some(sequence) = up_to {
        let latest = plans::of_pull(db, &pull, &commit, None).await?.current;
        has_newer_plan = latest.iter().any(|plan| plan.sequence > sequence);
    }
    let is_head = commit == pull.head_sha && !has_newer_plan;

    let mut since_last_visit = None;
    if let Some(reader) = context.caller.reader_id().filter(|_| is_head && !review.stacks.is_empty())
        && let Some(visited) = visits::visit(db, pull.id, reader, &commit).await?
    {
        let then = Review::of_pull(db, &repository, &pull, &visited).await?;
        since_last_visit = Some(comparison::of_reviews(db, &then, &review).await?);
    }
    let mut loader = ReviewLoader::new(&context, &repository, Some(&pull), &review.config, is_head);
    loader.since_last_visit = since_last_visit.as_ref();
    let review_body = loader.load(db, &review.stacks).await?;
    let overlaps = loader.overlaps;
    page(&PullPage {
        status: PullStatus::from(&review),
        aftermath: if commit == pull.head_sha { Aftermath::load(db, &pull).await? } else { None },
        context,
        repository,
        pull,
        review,
        has_newer_plan,
        since_last_visit,
        overlaps,
        review_body,
    })
}

#[derive(Template)]
#[template(path = "plan.html")]
struct PlanPage {
    context: PageContext,
    repository: Repository,
    pull: Option<Pull>,
    plan: Plan,
    is_latest: bool,
    totals: Totals,
    overlaps: Vec<Overlap>,
    review_body: ReviewBody,
}

pub async fn plan(state: Data<State>, request: HttpRequest) -> Page {
    let (context, (repository, plan), db) =
        (PageContext::of(&request).await?, access::plan(&request).await?, &state.db);
    let plan_context = PlanContext::of(db, &repository, &plan).await?;
    let is_latest = is_latest(&state, plan_context.pull.as_ref(), &plan).await?;
    let stacks = [plan_context.review(db, plan.clone(), None).await?];
    let mut loader =
        ReviewLoader::new(&context, &repository, plan_context.pull.as_ref(), &plan_context.config, is_latest);
    let review_body = loader.load(db, &stacks).await?;
    let (overlaps, totals) = (loader.overlaps, Totals::of(&stacks));
    page(&PlanPage { context, repository, pull: plan_context.pull, plan, is_latest, totals, overlaps, review_body })
}

#[derive(Template)]
#[template(path = "change.html")]
struct ChangePage {
    context: PageContext,
    repository: Repository,
    plan: Plan,
    title: String,
    card: Card,
}

/// All of one object's diff, for which only that object and its findings are read.
pub async fn change(state: Data<State>, request: HttpRequest) -> Page {
    let (context, (repository, plan), db) =
        (PageContext::of(&request).await?, access::plan(&request).await?, &state.db);
    let id = storable(access::segment(&request, "change"));
    let change = change_summaries::changes(db, repository.id, &[(plan.id, &id)]).await?.pop().flatten();
    let change = change.ok_or_else(|| Error::no_such("object in this plan"))?;

    let plan_context = PlanContext::of(db, &repository, &plan).await?;
    let is_latest = is_latest(&state, plan_context.pull.as_ref(), &plan).await?;
    let stack = plan_context.review(db, plan.clone(), Some(&id)).await?;
    let loader = ReviewLoader::new(&context, &repository, plan_context.pull.as_ref(), &plan_context.config, is_latest);
    let anchor = anchor(&plan.stack, &id);
    let extras = CardExtras {
        permalink: Some(format!("/plans/{}?at={anchor}#{anchor}", plan.id)),
        history_url: Some(loader.history_url(&id)),
        findings: stack.findings.iter().map(|reviewed| loader.finding_of(&plan, reviewed, Some(&anchor))).collect(),
        is_unfolded: true,
        anchor,
        ..CardExtras::default()
    };
    let card = Card::new(&change, extras, context.layout, &mut { DiffBudget::UNLIMITED });
    page(&ChangePage { title: printable(&change.title()).into(), context, repository, plan, card })
}

/// Whether no later plan of its pull request has taken this plan's place.
async fn is_latest(state: &State, pull: Option<&Pull>, plan: &Plan) -> Result<bool> {
    let Some(pull) = pull else { return Ok(true) };
    Ok(plans::of_pull(&state.db, pull, &pull.head_sha, None).await?.current.iter().any(|latest| latest.id == plan.id))
}
