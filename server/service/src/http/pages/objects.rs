//! A repository's objects, and the history of one.

use actix_web::HttpRequest;
use actix_web::web::Data;
use askama::Template;
use kubeplan_engine::render::printable;

use super::context::Frame;
use super::view::card::{Card, Setting, anchor};
use super::view::finding::FindingView;
use super::view::params::Pager;
use super::view::{Allowance, words};
use super::{Page, page};
use crate::db::objects::{self, Known, Occurrence};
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
    frame: Frame,
    repository: Repository,
    found: Vec<Known>,
}

pub async fn search(state: Data<State>, request: HttpRequest) -> Page {
    let (frame, repository) = (Frame::of(&request).await?, access::repository(&request).await?);
    let words: Vec<&str> = frame.params.text("q").split_whitespace().collect();
    let found = objects::search(&state.db, repository.id, &words, MOST_FOUND).await?;
    page(&SearchPage { frame, repository, found })
}

#[derive(Template)]
#[template(path = "object.html")]
struct HistoryPage {
    frame: Frame,
    repository: Repository,
    title: String,
    entries: Vec<(Occurrence, Card)>,
    pager: Pager,
}

pub async fn history(state: Data<State>, request: HttpRequest) -> Page {
    let (frame, repository) = (Frame::of(&request).await?, access::repository(&request).await?);
    let id = access::segment(&request, "change");
    let known = objects::latest(&state.db, repository.id, id).await?.ok_or_else(|| Error::no_such("object"))?;
    let mut entries = object::history(&state.db, &repository, id, frame.params.parsed("before")?, PER_PAGE + 1).await?;
    let pager = Pager::backwards(&frame.params, &mut entries, PER_PAGE, |entry| entry.occurrence.plan_id.to_string());

    let mut allowance = Allowance::PAGE;
    let with_card = |Entry { occurrence, change, findings }| {
        let (plan, scope) = (occurrence.plan_id, format!("{}/{}", occurrence.pull, occurrence.stack));
        let in_plan = anchor(&occurrence.stack, id);
        let setting = Setting {
            anchor: anchor(&scope, id),
            stack: Some(occurrence.stack.clone()),
            permalink: Some(format!("/plans/{plan}?at={in_plan}#{in_plan}")),
            whole_url: Some(format!("/plans/{plan}/changes/{id}")),
            findings: findings
                .into_iter()
                .map(|finding| FindingView::plain(anchor(&scope, &finding.id), finding))
                .collect(),
            ..Setting::default()
        };
        (occurrence, Card::new(&change, setting, frame.layout, &mut allowance))
    };
    let entries = entries.into_iter().map(with_card).collect();
    page(&HistoryPage { title: printable(&known.title()).into(), frame, repository, entries, pager })
}
