//! The pages that search a repository's Kubernetes objects, and show the history of one.

use actix_web::HttpRequest;
use actix_web::web::Data;
use askama::Template;
use kubeplan_engine::render::printable;

use super::context::PageContext;
use super::view::card::{Card, CardExtras, anchor};
use super::view::finding::FindingView;
use super::view::params::Pager;
use super::view::{DiffBudget, wording};
use super::{Page, page};
use crate::db::objects::{self, LatestChange, Occurrence};
use crate::db::repositories::Repository;
use crate::error::Error;
use crate::history::object::{self, Entry};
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
    entries: Vec<(Occurrence, Card)>,
    pager: Pager,
}

pub async fn history(state: Data<State>, request: HttpRequest) -> Page {
    let (context, repository) = (PageContext::of(&request).await?, access::repository(&request).await?);
    let id = access::segment(&request, "change");
    let known = objects::latest(&state.db, repository.id, id).await?.ok_or_else(|| Error::no_such("object"))?;
    let mut entries =
        object::history(&state.db, &repository, id, context.params.parsed("before")?, PER_PAGE + 1).await?;
    let pager = Pager::backwards(&context.params, &mut entries, PER_PAGE, |entry| entry.occurrence.plan_id.to_string());

    let mut budget = DiffBudget::PAGE;
    let with_card = |Entry { occurrence, change, findings }| {
        let (plan, scope) = (occurrence.plan_id, format!("{}/{}", occurrence.pull, occurrence.stack));
        let in_plan = anchor(&occurrence.stack, id);
        let extras = CardExtras {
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
        (occurrence, Card::new(&change, extras, context.layout, &mut budget))
    };
    let entries = entries.into_iter().map(with_card).collect();
    page(&HistoryPage { title: printable(&known.title()).into(), context, repository, entries, pager })
}
