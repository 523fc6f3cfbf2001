//! The review of a pull request, of one plan, and of one object.

use actix_web::HttpRequest;
use actix_web::web::Data;
use askama::Template;
use kubeplan_engine::render::printable;

use super::context::Frame;
use super::review_loader::Desk;
use super::view::card::{Card, Setting, anchor};
use super::view::params::PINNED_PLAN;
use super::view::review_body::Sheet;
use super::view::{Allowance, words};
use super::{Page, page};
use crate::db::objects::Overlap;
use crate::db::plans::{self, Plan};
use crate::db::pulls::{self, Pull};
use crate::db::repositories::Repository;
use crate::db::{acknowledgements, change_summaries, storable, timeline, visits};
use crate::error::{Error, Result};
use crate::history::comparison::{self, Comparison};
use crate::history::pull_status::{Standing, Totals};
use crate::history::timeline::find;
use crate::http::access;
use crate::review::{self, Conclusion, Review, StackReview};
use crate::state::State;

#[derive(Template)]
#[template(path = "pull.html")]
struct PullPage {
    frame: Frame,
    repository: Repository,
    pull: Pull,
    review: Review,
    /// The reader is part way through plans of this commit, and another has come since.
    has_newer_plan: bool,
    standing: Standing,
    since_last_visit: Option<Comparison>,
    overlaps: Vec<Overlap>,
    sheet: Sheet,
}

pub async fn pull(state: Data<State>, request: HttpRequest) -> Page {
    let (frame, (repository, pull), db) = (Frame::of(&request).await?, access::pull(&request).await?, &state.db);
    // A later page of the list goes on with the plans that the first one showed.
    let mut pinned = None;
    if let Some(id) = frame.params.parsed(PINNED_PLAN)? {
        let own = plans::get(db, id).await?.filter(|plan| plan.pull_id == Some(pull.id));
        pinned = Some(own.ok_or_else(|| Error::NotFound("the plan that was being read has been deleted".into()))?);
    }
    let commit = match (&pinned, frame.params.get("commit")) {
        (Some(plan), _) => plan.commit_sha.clone(),
        (None, Some(commit)) => find(&timeline::pushes(db, pull.id).await?, commit)?.commit_sha.clone(),
        (None, None) => pull.head_sha.clone(),
    };
    let up_to = pinned.map(|plan| plan.sequence);
    let review = Review::of_pull_up_to(db, &repository, &pull, &commit, up_to).await?;
    let mut has_newer_plan = false;
    if let Some(sequence) = up_to {
        let latest = plans::of_pull(db, &pull, &commit, None).await?.counting;
        has_newer_plan = latest.iter().any(|plan| plan.sequence > sequence);
    }
    let is_head = commit == pull.head_sha && !has_newer_plan;

    let mut since_last_visit = None;
    if let Some(reader) = frame.caller.reader_id().filter(|_| is_head && !review.stacks.is_empty())
        && let Some(visited) = visits::visit(db, pull.id, reader, &commit).await?
    {
        let then = Review::of_pull(db, &repository, &pull, &visited).await?;
        since_last_visit = Some(comparison::of_reviews(db, &then, &review).await?);
    }
    let mut desk = Desk::new(&frame, &repository, Some(&pull), &review.config, is_head);
    desk.since_last_visit = since_last_visit.as_ref();
    let sheet = desk.sheet(db, &review.stacks).await?;
    let overlaps = desk.overlaps;
    page(&PullPage {
        standing: Standing::from(&review),
        frame,
        repository,
        pull,
        review,
        has_newer_plan,
        since_last_visit,
        overlaps,
        sheet,
    })
}

#[derive(Template)]
#[template(path = "plan.html")]
struct PlanPage {
    frame: Frame,
    repository: Repository,
    pull: Option<Pull>,
    plan: Plan,
    is_latest: bool,
    totals: Totals,
    overlaps: Vec<Overlap>,
    sheet: Sheet,
}

pub async fn plan(state: Data<State>, request: HttpRequest) -> Page {
    let (frame, (repository, plan), db) = (Frame::of(&request).await?, access::plan(&request).await?, &state.db);
    let place = Place::of(&state, &repository, &plan).await?;
    let mut stacks = review::judge(db, &place.config, vec![plan.clone()]).await?;
    place.acknowledge(&state, &mut stacks).await?;
    let mut desk = Desk::new(&frame, &repository, place.pull.as_ref(), &place.config, place.is_latest);
    let sheet = desk.sheet(db, &stacks).await?;
    let (overlaps, totals) = (desk.overlaps, Totals::of(&stacks));
    page(&PlanPage { frame, repository, pull: place.pull, plan, is_latest: place.is_latest, totals, overlaps, sheet })
}

#[derive(Template)]
#[template(path = "change.html")]
struct ChangePage {
    frame: Frame,
    repository: Repository,
    plan: Plan,
    title: String,
    card: Card,
}

/// All of one object's diff, for which only that object and its findings are read.
pub async fn change(state: Data<State>, request: HttpRequest) -> Page {
    let (frame, (repository, plan), db) = (Frame::of(&request).await?, access::plan(&request).await?, &state.db);
    let id = storable(access::segment(&request, "change"));
    let change = change_summaries::changes(db, repository.id, &[(plan.id, &id)]).await?.pop().flatten();
    let change = change.ok_or_else(|| Error::no_such("object in this plan"))?;

    let place = Place::of(&state, &repository, &plan).await?;
    let findings = change_summaries::findings(db, &[plan.id], &id).await?;
    let mut stacks = [StackReview::judged(&place.config, plan.clone(), findings)];
    place.acknowledge(&state, &mut stacks).await?;
    let desk = Desk::new(&frame, &repository, place.pull.as_ref(), &place.config, place.is_latest);
    let anchor = anchor(&plan.stack, &id);
    let setting = Setting {
        permalink: Some(format!("/plans/{}?at={anchor}#{anchor}", plan.id)),
        history_url: Some(desk.history_url(&id)),
        findings: stacks[0].findings.iter().map(|reviewed| desk.finding_of(&plan, reviewed, Some(&anchor))).collect(),
        is_unfolded: true,
        anchor,
        ..Setting::default()
    };
    let card = Card::new(&change, setting, frame.layout, &mut { Allowance::UNLIMITED });
    page(&ChangePage { title: printable(&change.title()).into(), frame, repository, plan, card })
}

/// Where a plan stands.
struct Place {
    pull: Option<Pull>,
    config: kubeplan_engine::Config,
    /// No later plan of its pull request has taken its place.
    is_latest: bool,
}

impl Place {
    async fn of(state: &State, repository: &Repository, plan: &Plan) -> Result<Self> {
        let (pull, is_latest) = match plan.pull_id {
            Some(id) => {
                let pull = pulls::get(&state.db, id).await?;
                let latest = plans::of_pull(&state.db, &pull, &pull.head_sha, None).await?.counting;
                (Some(pull), latest.iter().any(|latest| latest.id == plan.id))
            }
            None => (None, true),
        };
        let queued_for = plan.branch.as_deref().and_then(crate::base::names::merge_queue_entry).map(|(base, _)| base);
        let base = pull.as_ref().and_then(|pull| pull.base_branch.as_deref()).or(queued_for);
        Ok(Place { config: review::config(&state.db, repository, base).await?.config, pull, is_latest })
    }

    async fn acknowledge(&self, state: &State, stacks: &mut [StackReview]) -> Result<()> {
        if let Some(pull) = &self.pull {
            let standing = acknowledgements::standing(&state.db, pull.id).await?;
            stacks.iter_mut().for_each(|stack| stack.acknowledge(&self.config, pull, &standing));
        }
        Ok(())
    }
}
