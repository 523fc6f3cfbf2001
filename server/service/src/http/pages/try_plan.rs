//! Reads a plan without storing it. The browser keeps the file, and sends it again for each filter and page.

use std::collections::HashMap;

use actix_web::web::Payload;
use actix_web::{HttpMessage, HttpRequest};
use askama::Template;
use kubeplan_engine::check::{self, ReviewedFinding};
use kubeplan_engine::report::Change;
use kubeplan_engine::{Config, Report};

use super::context::Frame;
use super::view::card::{Setting, anchor};
use super::view::finding::FindingView;
use super::view::params::Params;
use super::view::review_body::{Host, Sheet};
use super::view::search::Search;
use super::view::selection::{Item, Section, Selection};
use super::view::words;
use super::{Page, page};
use crate::db::change_summaries::Outline;
use crate::error::{Result, blocking};
use crate::history::pull_status::Totals;
use crate::http::{access, body};

const STACK: &str = "plan";

#[derive(Template)]
#[template(path = "try.html")]
struct FormPage {
    frame: Frame,
}

pub async fn form(request: HttpRequest) -> Page {
    page(&FormPage { frame: Frame::of(&request).await? })
}

#[derive(Template)]
#[template(path = "try_result.html")]
struct DroppedPage {
    frame: Frame,
    totals: Totals,
    sheet: Sheet,
}

pub async fn review(request: HttpRequest, payload: Payload) -> Page {
    let frame = Frame::of(&request).await?;
    let is_pasted = request.content_type() == "text/plain";
    let body = body::plan(&request, payload, &access::member(&request).await?).await?;
    let _reserved = body.reservation();
    let shown = blocking(move || {
        // A form without JavaScript sends its one field as `plan=TEXT`.
        let plan = body.as_ref().strip_prefix(b"plan=").filter(|_| is_pasted).unwrap_or(body.as_ref());
        let report = crate::upload::store::review(plan, &Config::default())?;
        drop(body);
        DroppedPage::new(frame, report)
    });
    page(&shown.await?)
}

impl DroppedPage {
    fn new(frame: Frame, mut report: Report) -> Result<Self> {
        let totals = Totals::of_report(&report, STACK);
        let findings = check::Stack::sole(STACK, &report).review(&Config::default(), &[]).findings;
        let changes = std::mem::take(&mut report.changes);
        let outlines = changes.iter().map(Outline::from).collect();
        let search = Search::of(&frame.params);
        let found = changes.iter().filter(|change| search.as_ref().is_some_and(|search| search.finds_in(change)));
        let sections = [Section {
            stack: STACK,
            plan: None,
            findings: &findings,
            outlines,
            envelope: report,
            viewed: HashMap::new(),
            found: found.map(|change| change.id.clone()).collect(),
        }];

        let selection = Selection::new(&sections, &frame.params)?;
        let mut by_id: HashMap<String, Change> =
            changes.into_iter().map(|change| (change.id.clone(), change)).collect();
        let on_page: Vec<_> = selection.on_page().iter().map(|item| by_id.remove(&item.outline.id)).collect();
        let sheet = Sheet::new(&selection, &on_page, &Unstored(&frame.params), frame.layout);
        Ok(DroppedPage { frame, totals, sheet })
    }
}

struct Unstored<'a>(&'a Params);

impl Host for Unstored<'_> {
    fn setting(&self, item: &Item<'_>) -> Setting {
        Setting { whole_url: Some(self.0.with("open", &item.anchor)), ..Setting::default() }
    }

    fn finding(&self, _: &Section<'_>, reviewed: &ReviewedFinding, _: Option<&str>) -> FindingView {
        FindingView::plain(anchor(STACK, &reviewed.finding.id), reviewed.finding.clone())
    }
}
