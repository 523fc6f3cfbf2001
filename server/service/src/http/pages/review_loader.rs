//! Loads the body of a review page from stored plans, and adds what this reader has viewed and may acknowledge.

use std::collections::{HashMap, HashSet};

use kubeplan_engine::Config;
use kubeplan_engine::check::ReviewedFinding;
use kubeplan_engine::report::{Finding, Severity};
use kubeplan_pages::card::{CardExtras, ViewedForm, anchor};
use kubeplan_pages::finding::{AcknowledgeControl, FindingView};
use sqlx::PgPool;
use uuid::Uuid;

use super::aftermath;
use super::context::{PageContext, repository_path};
use super::view::params::Params;
use super::view::review_body::{BodySource, ReviewBody};
use super::view::search::Search;
use super::view::selection::{Item, Section, Selection, ViewedMark};
use crate::auth::caller::Role;
use crate::db::applies;
use crate::db::change_summaries::{self, ChangeSummary};
use crate::db::objects::Overlap;
use crate::db::plans::Plan;
use crate::db::pulls::{Pull, PullState};
use crate::db::repositories::Repository;
use crate::db::visits::{self, Viewed};
use crate::error::{Result, blocking};
use crate::history::comparison::Comparison;
use crate::history::overlaps;
use crate::review::StackReview;
use crate::review::differences::{self, Status};

pub struct ReviewLoader<'a> {
    context: &'a PageContext,
    repository: &'a Repository,
    pull: Option<&'a Pull>,
    config: &'a Config,
    /// The plans are the latest of an open pull request.
    is_live: bool,
    pub since_last_visit: Option<&'a Comparison>,
    /// Known after `load`.
    pub overlaps: Vec<Overlap>,
    /// Of the changes on the page, if the plans are those that were applied.
    outcomes: Vec<applies::Outcome>,
    is_latest: bool,
}

impl<'a> ReviewLoader<'a> {
    pub fn new(
        context: &'a PageContext,
        repository: &'a Repository,
        pull: Option<&'a Pull>,
        config: &'a Config,
        is_latest: bool,
    ) -> Self {
        let is_live = is_latest && pull.is_some_and(|pull| pull.state == PullState::Open);
        ReviewLoader {
            context,
            repository,
            pull,
            config,
            is_live,
            since_last_visit: None,
            overlaps: Vec::new(),
            outcomes: Vec::new(),
            is_latest,
        }
    }

    /// Reads the summary of every change, and the content of those on the page.
    pub async fn load(&mut self, db: &PgPool, stacks: &[StackReview]) -> Result<ReviewBody> {
        let plan_ids: Vec<Uuid> = stacks.iter().map(|stack| stack.plan.id).collect();
        let (mut summaries, envelopes) =
            tokio::try_join!(change_summaries::of_plans(db, &plan_ids), change_summaries::envelopes(db, &plan_ids))?;
        let marks = match self.pull.zip(self.context.caller.reader_id()) {
            Some((pull, reader)) => visits::viewed(db, pull.id, reader).await?,
            None => Vec::new(),
        };
        if let Some(pull) = self.pull.filter(|_| self.is_live) {
            self.overlaps = overlaps::of_plans(db, self.repository, pull, &plan_ids).await?;
        }

        let mut found = match Search::of(&self.context.params) {
            Some(search) => find(db, &plan_ids, search).await?,
            None => HashMap::new(),
        };
        let mut sections = Vec::new();
        for (StackReview { plan, findings, .. }, envelope) in stacks.iter().zip(envelopes) {
            let summaries = summaries.remove(&plan.id).unwrap_or_default();
            let viewed = viewed(plan, &summaries, &marks);
            let (stack, found) = (&plan.stack, found.remove(&plan.id).unwrap_or_default());
            sections.push(Section { stack, plan: Some(plan), findings, summaries, envelope, viewed, found });
        }
        let selection = Selection::new(&sections, &self.context.params)?;
        let on_page = selection.on_page().iter();
        let wanted: Vec<_> = on_page.filter_map(|item| Some((item.section.plan?.id, &*item.summary.id))).collect();
        let changes = change_summaries::changes(db, self.repository.id, &wanted).await?;
        if let Some(pull) = self.pull.filter(|_| self.is_latest) {
            let addresses: Vec<&str> = selection.on_page().iter().map(|item| &*item.summary.address).collect();
            self.outcomes = applies::outcomes(db, self.repository.id, &[pull.number], &addresses).await?;
        }
        Ok(ReviewBody::new(&selection, &changes, self, self.context.layout))
    }

    pub fn history_url(&self, change_id: &str) -> String {
        format!("{}/objects/{change_id}", repository_path(self.repository))
    }

    /// This page, at the card with this anchor.
    fn link(&self, card: Option<&str>, fragment: &str) -> String {
        format!("{}{}#{fragment}", self.context.path, self.context.params.with("at", card.unwrap_or_default()))
    }

    pub fn finding_of(&self, plan: &Plan, reviewed: &ReviewedFinding, card: Option<&str>) -> FindingView {
        let finding = &reviewed.finding;
        let anchor = anchor(&plan.stack, &finding.id);
        let blocks = self.pull.is_some() && reviewed.needs_acknowledgement;
        let is_serious = blocks || finding.severity > Severity::Note;
        let control = match self.context.caller.person(self.repository, Role::Write) {
            _ if !self.is_live || !is_serious && reviewed.acknowledgement.is_none() => AcknowledgeControl::Nothing,
            _ if reviewed.is_enforced => AcknowledgeControl::Refusal(
                "The repository's configuration enforces this rule, so nobody can acknowledge the finding.",
            ),
            _ if plan.errored && reviewed.acknowledgement.is_none() => AcknowledgeControl::Refusal(
                "This stack failed to plan, so its findings cannot be acknowledged. Fix the error and plan again.",
            ),
            Err(_) => AcknowledgeControl::Refusal("You need write access to the repository to acknowledge a finding."),
            Ok(person) => {
                let is_author = person.id.is_some() && person.id == self.pull.and_then(|pull| pull.author_id);
                AcknowledgeControl::Form {
                    action: format!("/plans/{}/findings/{}/acknowledgement", plan.id, finding.id),
                    back: self.link(card, &anchor),
                    refusal: (is_author && !self.config.lets_author_acknowledge()).then_some(
                        "In this repository, someone other than the author of the pull request must acknowledge \
                         findings.",
                    ),
                    is_for_one_plan: reviewed.has_hidden_changes && reviewed.hidden_values.is_none(),
                }
            }
        };
        FindingView {
            anchor,
            finding: finding.clone(),
            acknowledgement: reviewed.acknowledgement.clone(),
            blocks,
            control,
            rule_url: Some(kubeplan_pages::words::rule_url(&finding.rule, Some(&self.repository.full_name()))),
            source_url: self.source_url(finding),
        }
    }
}

impl BodySource for ReviewLoader<'_> {
    fn extras(&self, item: &Item<'_>) -> CardExtras {
        let (id, stack) = (&item.summary.id, item.section.stack);
        let change_url = format!("/plans/{}/changes/{id}", item.section.plan.map(|plan| plan.id).unwrap_or_default());
        let overlaps = self.overlaps.iter().filter(|other| other.stack == stack && other.changes.contains(id));
        let anchor = &item.anchor;
        let link_to = |number: i32| format!("{}/pulls/{number}?at={anchor}#{anchor}", repository_path(self.repository));
        CardExtras {
            badge: match (item.section.viewed.get(id), self.since_last_visit.and_then(|since| since.status(stack, id)))
            {
                (Some(ViewedMark::Changed), _) => Some("Changed since you viewed it"),
                (Some(ViewedMark::MayDiffer), _) => Some("May differ since you viewed it"),
                (None, Some(Status::Added)) => Some("New since your last visit"),
                (None, Some(Status::Altered)) => Some("Changed since your last visit"),
                _ => None,
            },
            permalink: Some(self.link(Some(anchor), anchor)),
            history_url: Some(self.history_url(id)),
            viewed_form: self.pull.and(self.context.caller.reader_id()).map(|_| ViewedForm {
                action: format!("{change_url}/viewed"),
                back: self.link(Some(anchor), anchor),
                is_viewed: item.is_viewed(),
            }),
            whole_url: Some(match self.context.params.get("view") {
                Some(view) => format!("{change_url}{}", Params::default().with("view", view)),
                None => change_url,
            }),
            outcome: (self.outcomes.iter())
                .find(|outcome| outcome.stack == stack && outcome.result.address == item.summary.address)
                .map(aftermath::card_outcome),
            overlaps: overlaps.map(|other| (other.pull, link_to(other.pull))).collect(),
            ..CardExtras::default()
        }
    }

    fn finding(&self, section: &Section<'_>, reviewed: &ReviewedFinding, card: Option<&str>) -> FindingView {
        match section.plan {
            Some(plan) => self.finding_of(plan, reviewed, card),
            None => FindingView::plain(anchor(section.stack, &reviewed.finding.id), reviewed.finding.clone()),
        }
    }

    fn source_url(&self, finding: &Finding) -> Option<String> {
        finding.location.as_ref()?.url(&self.repository.blob_url(&self.context.github_url)?)
    }
}

/// By plan, the ids of the changes whose content has the words.
async fn find(db: &PgPool, plan_ids: &[Uuid], search: Search) -> Result<HashMap<Uuid, HashSet<String>>> {
    let candidates = change_summaries::containing_all(db, plan_ids, &search.fragments()).await?;
    blocking(move || {
        let mut found: HashMap<Uuid, HashSet<String>> = HashMap::new();
        for candidate in candidates {
            let (plan_id, change) = candidate?;
            if search.finds_in(&change) {
                found.entry(plan_id).or_default().insert(change.id);
            }
        }
        Ok(found)
    })
    .await
}

/// A mark holds while the change is the same. One with hidden values may differ unseen, so its mark holds for one plan.
fn viewed(plan: &Plan, summaries: &[ChangeSummary], marks: &[Viewed]) -> HashMap<String, ViewedMark> {
    let mut by_change: HashMap<&str, Vec<&Viewed>> = HashMap::new();
    for mark in marks.iter().filter(|mark| mark.stack == plan.stack) {
        by_change.entry(&mark.change_id).or_default().push(mark);
    }
    let best = |summary: &ChangeSummary| {
        let judged = |mark: &&Viewed| match differences::status(summary, &mark.digest, mark.plan_id == plan.id) {
            None => ViewedMark::Holds,
            Some(Status::Hidden) => ViewedMark::MayDiffer,
            Some(_) => ViewedMark::Changed,
        };
        Some((summary.id.clone(), by_change.get(summary.id.as_str())?.iter().map(judged).min()?))
    };
    summaries.iter().filter_map(best).collect()
}
