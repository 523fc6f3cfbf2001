//! One changed object: its heading, what will happen to it, its diff and its findings.

use askama::Template;
use kubeplan_engine::render::{self, Line, Mark, printable};
use kubeplan_engine::report::{Change, Effect, Route, Severity};

use super::diff::{Allowance, Diff, Layout, Source};
use super::finding::FindingView;
use super::object_map::Map;
use super::words;
use crate::base::crypto::sha256;

/// Names a stack's object or finding within a page, and stays the same from push to push.
pub fn anchor(stack: &str, id: &str) -> String {
    format!("{}{id}", anchor_prefix(stack))
}

pub(super) fn anchor_prefix(stack: &str) -> String {
    format!("o{}", hex::encode(&sha256(stack)[..3]))
}

/// What a card shows besides its change. It depends on the page.
#[derive(Default)]
pub struct Setting {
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
    pub viewing: Option<Viewing>,
    /// Other open pull requests that change it: their numbers and addresses.
    pub overlaps: Vec<(i32, String)>,
    pub findings: Vec<FindingView>,
}

pub struct Viewing {
    pub action: String,
    pub back: String,
    pub is_viewed: bool,
}

#[derive(Template)]
#[template(path = "parts/card.html")]
pub struct Card {
    setting: Setting,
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
    diff: Diff,
    settings: Option<Diff>,
    map: Option<Map>,
    /// How many lines.
    added: usize,
    removed: usize,
}

impl Card {
    pub fn new(change: &Change, setting: Setting, layout: Layout, allowance: &mut Allowance) -> Self {
        Card::with_lines(change, render::listing(change), setting, layout, allowance)
    }

    pub fn with_lines(
        change: &Change,
        lines: Vec<Line>,
        mut setting: Setting,
        layout: Layout,
        allowance: &mut Allowance,
    ) -> Self {
        let findings = std::mem::take(&mut setting.findings);
        let has_findings = findings.iter().any(|view| view.finding.severity > Severity::Note);
        let is_risky = has_findings || change.effect <= Effect::Replace;
        allowance.charge(findings.iter().map(FindingView::bytes).sum());

        let [added, removed] =
            [Mark::Added, Mark::Removed].map(|mark| lines.iter().filter(|line| line.mark == mark).count());
        let source = |anchor, lines, drifted| Source { anchor, lines, drifted, whole_url: setting.whole_url.clone() };
        let drifted = change.fields.iter().filter(|field| field.drifted).map(|field| &field.path).collect();
        let mut diff = Diff::new(source(&setting.anchor, lines, drifted), findings, layout, allowance);
        diff.is_unfolded = setting.is_unfolded;
        let settings_anchor = format!("{}-settings", setting.anchor);
        let settings = (!change.settings.is_empty()).then(|| {
            Diff::new(
                source(&settings_anchor, render::fields(&change.settings), Vec::new()),
                Vec::new(),
                layout,
                allowance,
            )
        });
        let related =
            change.related.as_ref().filter(|related| is_risky && !setting.is_past && !related.links.is_empty());
        let map = related.map(|related| Map::new(related, change.effect == Effect::Fails && !change.reaches_cluster));
        allowance.charge(map.as_ref().map_or(0, Map::bytes));

        Card {
            noun: change.noun().map(|noun| printable(noun).into_owned()),
            name: printable(&change.noun().map_or_else(|| change.address.clone(), |_| change.name.located()))
                .into_owned(),
            effect: change.effect,
            address: printable(&change.address).into_owned(),
            previous_address: change.previous_address.as_deref().map(|address| printable(address).into_owned()),
            terraform_says: words::terraform_says(change),
            cluster_will: (change.route != Route::Other).then(|| words::cluster_will(change)),
            notes: setting.remarks.iter().chain(&change.notes).cloned().collect(),
            has_findings,
            diff,
            settings,
            map,
            added,
            removed,
            setting,
        }
    }

    fn is_viewed(&self) -> bool {
        self.setting.viewing.as_ref().is_some_and(|viewing| viewing.is_viewed)
    }
}
