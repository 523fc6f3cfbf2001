//! The card that shows one changed object: its heading, what will happen to it, its diff and its findings.

use askama::Template;
use chrono::{DateTime, Utc};
use kubeplan_engine::render::{self, Line, Mark, printable};
use kubeplan_engine::report::{ApplyStatus, Change, Effect, Outline, ResourceResult, Route, Severity};
use ring::digest::{SHA256, digest};

use super::diff::{Diff, DiffBudget, Layout, Source};
use super::finding::FindingView;
use super::object_map::ObjectMap;
use super::words;

/// Names a stack's object or finding within a page, and stays the same from push to push.
pub fn anchor(stack: &str, id: &str) -> String {
    format!("{}{id}", anchor_prefix(stack))
}

pub fn anchor_prefix(stack: &str) -> String {
    format!("o{}", hex::encode(&digest(&SHA256, stack.as_bytes()).as_ref()[..3]))
}

/// What a card shows besides its change. It depends on the page.
#[derive(Default)]
pub struct CardExtras {
    pub anchor: String,
    pub stack: Option<String>,
    /// How it differs from what the reader has seen.
    pub badge: Option<&'static str>,
    /// Sentences of the page's own, shown with the change's notes.
    pub remarks: Vec<String>,
    pub permalink: Option<String>,
    pub history_url: Option<String>,
    /// A page that holds the whole diff.
    pub whole_url: Option<String>,
    /// It shows what was planned earlier, of which a map would mislead.
    pub is_past: bool,
    /// The folds start open.
    pub is_unfolded: bool,
    pub viewed_form: Option<ViewedForm>,
    /// Other open pull requests that change it: their numbers and addresses.
    pub overlaps: Vec<(i32, String)>,
    pub findings: Vec<FindingView>,
    pub outcome: Option<Outcome>,
}

/// What the apply did to the change's resource.
#[derive(Clone)]
pub struct Outcome {
    pub result: ResourceResult,
    pub at: DateTime<Utc>,
    /// kubeplan had predicted the opposite.
    pub is_miss: bool,
}

impl Outcome {
    fn tone(&self) -> &'static str {
        match self.result.status {
            ApplyStatus::Applied => "ok",
            ApplyStatus::Failed | ApplyStatus::Unfinished => "danger",
            ApplyStatus::NotReached => "waiting",
        }
    }

    /// Terraform reports on a Helm release as a whole, and not on its objects.
    fn text(&self, is_of_release: &bool) -> &'static str {
        match self.result.status {
            ApplyStatus::Applied => "Applied",
            ApplyStatus::NotReached => "The apply never reached it",
            _ if self.result.is_left_deleted() => "Deleted, and not created again",
            _ if *is_of_release => "Its release failed",
            ApplyStatus::Failed => "The apply failed",
            ApplyStatus::Unfinished => "The apply did not finish",
        }
    }
}

pub struct ViewedForm {
    pub action: String,
    pub back: String,
    pub is_viewed: bool,
}

#[derive(Template)]
#[template(path = "parts/card.html")]
pub struct Card {
    extras: CardExtras,
    noun: Option<String>,
    name: String,
    effect: Effect,
    address: String,
    previous_address: Option<String>,
    terraform_says: String,
    /// Absent for what is not in a cluster.
    cluster_will: Option<&'static str>,
    notes: Vec<String>,
    has_findings: bool,
    is_of_release: bool,
    /// Such a card starts collapsed.
    only_version_labels: bool,
    outline: Option<Outline>,
    /// The outline says it all, so the diff starts collapsed.
    is_diff_collapsed: bool,
    diff: Diff,
    settings: Option<Diff>,
    map: Option<ObjectMap>,
    /// How many lines.
    added: usize,
    removed: usize,
}

impl Card {
    pub fn new(change: &Change, extras: CardExtras, layout: Layout, budget: &mut DiffBudget) -> Self {
        Card::with_lines(change, render::listing(change), extras, layout, budget)
    }

    pub fn with_lines(
        change: &Change,
        lines: Vec<Line>,
        mut extras: CardExtras,
        layout: Layout,
        budget: &mut DiffBudget,
    ) -> Self {
        let findings = std::mem::take(&mut extras.findings);
        let has_findings = findings.iter().any(|view| view.finding.severity > Severity::Note);
        let only_version_labels = change.changes_only_version_labels() && findings.is_empty() && !extras.is_unfolded;
        let is_risky = has_findings || change.effect <= Effect::Replace;
        let outline = change.outline.clone().filter(|outline| !outline.lines.is_empty());
        let says_it_all =
            |outline: &Outline| change.whole.is_none() && change.fields.iter().all(|it| outline.covers(it));
        let is_diff_collapsed = findings.is_empty() && !extras.is_unfolded && outline.as_ref().is_some_and(says_it_all);
        budget.charge(outline.iter().flat_map(|outline| &outline.lines).map(|line| line.text.len() + 60).sum());
        budget.charge(findings.iter().map(FindingView::bytes).sum());

        let [added, removed] =
            [Mark::Added, Mark::Removed].map(|mark| lines.iter().filter(|line| line.mark == mark).count());
        let source = |anchor, lines, drifted| Source { anchor, lines, drifted, whole_url: extras.whole_url.clone() };
        let drifted = change.fields.iter().filter(|field| field.drifted).map(|field| &field.path).collect();
        let mut diff = Diff::new(source(&extras.anchor, lines, drifted), findings, layout, budget);
        diff.is_unfolded = extras.is_unfolded;
        let settings_anchor = format!("{}-settings", extras.anchor);
        let settings = (!change.settings.is_empty()).then(|| {
            Diff::new(
                source(&settings_anchor, render::fields(&change.settings), Vec::new()),
                Vec::new(),
                layout,
                budget,
            )
        });
        let related =
            change.related.as_ref().filter(|related| is_risky && !extras.is_past && !related.links.is_empty());
        let map =
            related.map(|related| ObjectMap::new(related, change.effect == Effect::Fails && !change.reaches_cluster));
        budget.charge(map.as_ref().map_or(0, ObjectMap::bytes));

        Card {
            noun: change.noun().map(|noun| printable(noun).into_owned()),
            name: printable(&change.noun().map_or_else(|| change.address.clone(), |_| change.name.located()))
                .into_owned(),
            effect: change.effect,
            address: printable(&change.address).into_owned(),
            previous_address: change.previous_address.as_deref().map(|address| printable(address).into_owned()),
            terraform_says: words::terraform_says(change),
            cluster_will: (change.route != Route::Other).then(|| words::cluster_will(change)),
            notes: extras.remarks.iter().chain(&change.notes).cloned().collect(),
            has_findings,
            is_of_release: change.route == Route::Helm,
            only_version_labels,
            outline,
            is_diff_collapsed,
            diff,
            settings,
            map,
            added,
            removed,
            extras,
        }
    }

    fn starts_open(&self) -> bool {
        !self.only_version_labels && !self.extras.viewed_form.as_ref().is_some_and(|viewed_form| viewed_form.is_viewed)
    }
}
