//! The pages that search a repository's Kubernetes objects, and show the history of one.

use actix_web::HttpRequest;
use actix_web::web::Data;
use askama::Template;
use chrono::{DateTime, Utc};
use kubeplan_engine::render::printable;
use kubeplan_engine::report::ApplyStatus;
use kubeplan_pages::card::{Card, CardExtras, anchor};
use kubeplan_pages::diff::DiffBudget;
use kubeplan_pages::finding::FindingView;

use super::context::PageContext;
use super::view::params::Pager;
use super::view::wording;
use super::{Page, aftermath, page};
use crate::db::applies;
use crate::db::objects::{self, LatestChange, Occurrence};
use crate::db::repositories::Repository;
use crate::error::Error;
use crate::history::object::{self, Entry, Fate};
use crate::http::access;
use crate::state::State;

const MOST_FOUND: usize = 100;
const PER_PAGE: usize = 15;

#[derive(Template)]
#[template(path = "objects.html")]
struct SearchPage {
    context: PageContext,
    repository: Repository,
    found: Vec<LatestChange>,
}

pub async fn search(state: Data<State>, request: HttpRequest) -> Page {
    let (context, repository) = (PageContext::of(&request).await?, access::repository(&request).await?);
    let words: Vec<&str> = context.params.text("q").split_whitespace().collect();
    let found = objects::search(&state.db, repository.id, &words, MOST_FOUND).await?;
    page(&SearchPage { context, repository, found })
}

#[derive(Template)]
#[template(path = "object.html")]
struct HistoryPage {
    context: PageContext,
    repository: Repository,
    title: String,
    /// Each with the time at which it was applied.
    entries: Vec<(Occurrence, Fate, Option<DateTime<Utc>>, Card)>,
    pager: Pager,
}

pub async fn history(state: Data<State>, request: HttpRequest) -> Page {
    let (context, repository) = (PageContext::of(&request).await?, access::repository(&request).await?);
    let id = access::segment(&request, "change");
    let mut title = object::title(&state.db, &repository, id).await?.ok_or_else(|| Error::no_such("object"))?;
    let mut entries =
        object::history(&state.db, &repository, id, context.params.parsed("before")?, PER_PAGE + 1).await?;
    let pager = Pager::backwards(&context.params, &mut entries, PER_PAGE, |entry| entry.occurrence.plan_id.to_string());
    // The plan that removes an object may not know its cluster.
    let located = entries.iter().map(|entry| &entry.change).find(|change| change.name.cluster.is_some());
    if let Some(change) = located.filter(|change| change.title().starts_with(&format!("{title} in "))) {
        title = change.title();
    }

    let numbers: Vec<i32> = entries.iter().map(|entry| entry.occurrence.pull).collect();
    let addresses: Vec<&str> = entries.iter().map(|entry| &*entry.change.address).collect();
    let outcomes = applies::outcomes(&state.db, repository.id, &numbers, &addresses).await?;

    let mut budget = DiffBudget::PAGE;
    let with_card = |Entry { occurrence, fate, change, findings }| {
        let id = &change.id;
        let (plan, scope) = (occurrence.plan_id, format!("{}/{}", occurrence.pull, occurrence.stack));
        let in_plan = anchor(&occurrence.stack, id);
        let is_own = |outcome: &&applies::Outcome| {
            (outcome.pull_number, &outcome.stack, &outcome.result.address)
                == (occurrence.pull, &occurrence.stack, &change.address)
        };
        let outcome = outcomes.iter().find(is_own).filter(|_| fate != Fate::Dropped);
        let applied_at =
            outcome.filter(|outcome| outcome.result.status == ApplyStatus::Applied).map(|outcome| outcome.at);
        let extras = CardExtras {
            outcome: outcome.map(aftermath::card_outcome),
            is_past: fate == Fate::Dropped,
            anchor: anchor(&scope, id),
            stack: Some(occurrence.stack.clone()),
            permalink: Some(format!("/plans/{plan}?at={in_plan}#{in_plan}")),
            whole_url: Some(format!("/plans/{plan}/changes/{id}")),
            findings: findings
                .into_iter()
                .map(|finding| FindingView::plain(anchor(&scope, &finding.id), finding))
                .collect(),
            ..CardExtras::default()
        };
        (occurrence, fate, applied_at, Card::new(&change, extras, context.layout, &mut budget))
    };
    let entries = entries.into_iter().map(with_card).collect();
    page(&HistoryPage { title: printable(&title).into(), context, repository, entries, pager })
}
