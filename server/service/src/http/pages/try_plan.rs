//! The page at `/try`, which reviews a plan without storing it. The browser keeps the file, and sends it again for each
//! filter and page.

use std::collections::HashMap;

use actix_web::web::Payload;
use actix_web::{HttpMessage, HttpRequest};
use askama::Template;
use kubeplan_engine::check::{self, ReviewedFinding};
use kubeplan_engine::report::Change;
use kubeplan_engine::{Config, Evidence, Report};
use kubeplan_pages::card::{CardExtras, anchor};
use kubeplan_pages::finding::FindingView;

use super::context::PageContext;
use super::view::params::Params;
use super::view::review_body::{BodySource, ReviewBody};
use super::view::search::Search;
use super::view::selection::{Item, Section, Selection};
use super::view::wording;
use super::{Page, page};
use crate::db::change_summaries::ChangeSummary;
use crate::error::{Result, blocking};
use crate::history::pull_status::Totals;
use crate::http::{access, body};

const STACK: &str = "plan";

#[derive(Template)]
#[template(path = "try.html")]
struct FormPage {
    context: PageContext,
}

pub async fn form(request: HttpRequest) -> Page {
    page(&FormPage { context: PageContext::of(&request).await? })
}

#[derive(Template)]
#[template(path = "try_result.html")]
struct ResultPage {
    context: PageContext,
    totals: Totals,
    review_body: ReviewBody,
}

pub async fn review(request: HttpRequest, payload: Payload) -> Page {
    let context = PageContext::of(&request).await?;
    let is_pasted = request.content_type() == "text/plain";
    let body = body::plan(&request, payload, &access::member(&request).await?).await?;
    let _reserved = body.reservation();
    let shown = blocking(move || {
        // A form without JavaScript sends its one field as `plan=TEXT`.
        let plan = body.as_ref().strip_prefix(b"plan=").filter(|_| is_pasted).unwrap_or(body.as_ref());
        let report = crate::upload::store::review(plan, &Evidence::default(), &Config::default())?;
        drop(body);
        ResultPage::new(context, report)
    });
    page(&shown.await?)
}

impl ResultPage {
    fn new(context: PageContext, mut report: Report) -> Result<Self> {
        let totals = Totals::of_report(&report, STACK);
        let findings = check::Stack::sole(STACK, &report).review(&Config::default(), &[]).findings;
        let changes = std::mem::take(&mut report.changes);
        let summaries = changes.iter().map(ChangeSummary::from).collect();
        let search = Search::of(&context.params);
        let found = changes.iter().filter(|change| search.as_ref().is_some_and(|search| search.finds_in(change)));
        let sections = [Section {
            stack: STACK,
            plan: None,
            findings: &findings,
            summaries,
            envelope: report,
            viewed: HashMap::new(),
            found: found.map(|change| change.id.clone()).collect(),
        }];

        let selection = Selection::new(&sections, &context.params)?;
        let mut by_id: HashMap<String, Change> =
            changes.into_iter().map(|change| (change.id.clone(), change)).collect();
        let on_page: Vec<_> = selection.on_page().iter().map(|item| by_id.remove(&item.summary.id)).collect();
        let review_body = ReviewBody::new(&selection, &on_page, &UnstoredPlan(&context.params), context.layout);
        Ok(ResultPage { context, totals, review_body })
    }
}

struct UnstoredPlan<'a>(&'a Params);

impl BodySource for UnstoredPlan<'_> {
    fn extras(&self, item: &Item<'_>) -> CardExtras {
        CardExtras { whole_url: Some(self.0.with("open", &item.anchor)), ..CardExtras::default() }
    }

    fn finding(&self, _: &Section<'_>, reviewed: &ReviewedFinding, _: Option<&str>) -> FindingView {
        FindingView::plain(anchor(STACK, &reviewed.finding.id), reviewed.finding.clone())
    }
}
