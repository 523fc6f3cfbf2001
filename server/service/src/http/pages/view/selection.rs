//! Which of a review's changes a page shows, and in what order.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use kubeplan_engine::Report;
use kubeplan_engine::check::ReviewedFinding;
use kubeplan_engine::render::{Place, sort_by_release};
use kubeplan_engine::report::{Effect, Severity};
use kubeplan_pages::card::anchor_prefix;

use super::params::{PINNED_PLAN, Pager, Params};
use super::search::Search;
use crate::db::change_summaries::ChangeSummary;
use crate::db::plans::Plan;
use crate::error::Result;

pub const CARDS_PER_PAGE: usize = 20;
pub const FILTERS: [&str; 8] = ["q", "effect", "severity", "kind", "stack", "namespace", "rule", "unviewed"];

/// What stands for no namespace in an address. No namespace can have this name.
pub const NO_NAMESPACE: &str = "-";

/// One stack's plan, without the content of its changes.
pub struct Section<'a> {
    pub stack: &'a str,
    /// Absent for a plan that is not stored.
    pub plan: Option<&'a Plan>,
    pub findings: &'a [ReviewedFinding],
    pub summaries: Vec<ChangeSummary>,
    pub envelope: Report,
    /// The ids of the changes that the reader has marked, and whether each is still as it was then.
    pub viewed: HashMap<String, bool>,
    /// The ids of the changes whose changed lines have the words that are searched for.
    pub found: HashSet<String>,
}

#[derive(Clone)]
pub struct Item<'a> {
    pub section: &'a Section<'a>,
    pub summary: &'a ChangeSummary,
    pub anchor: String,
    pub findings: Vec<&'a ReviewedFinding>,
}

impl<'a> Item<'a> {
    /// Its stack and its Terraform address.
    fn resource(&self) -> (&'a str, &'a str) {
        (self.section.stack, &self.summary.address)
    }

    pub fn namespace(&self) -> &str {
        self.summary.namespace.as_deref().unwrap_or(NO_NAMESPACE)
    }

    pub fn is_viewed(&self) -> bool {
        self.section.viewed.get(&self.summary.id) == Some(&true)
    }

    /// The worst of its findings, if that is more than a note.
    pub fn severity(&self) -> Option<Severity> {
        self.findings.iter().map(|reviewed| reviewed.finding.severity).max().filter(|worst| *worst > Severity::Note)
    }

    /// Sorts the worst first. Acknowledging does not move it.
    fn rank(&self) -> Rank {
        (Reverse(self.severity()), self.summary.effect)
    }

    fn passes(&self, params: &Params, search: Option<&Search>) -> bool {
        let allows = |key: &str, value: &str| params.get(key).is_none_or(|wanted| wanted == value);
        let summary = self.summary;
        let has_finding = || self.findings.iter().any(|reviewed| finding_passes(reviewed, params));
        let has_words = |search: &Search| {
            let messages = self.findings.iter().map(|reviewed| reviewed.finding.message.as_str());
            let title = summary.title();
            self.section.found.contains(&summary.id)
                || search.finds([title.as_str(), &summary.address, self.section.stack].into_iter().chain(messages))
        };
        allows("effect", summary.effect.as_str())
            && allows("kind", summary.noun().unwrap_or_default())
            && allows("stack", self.section.stack)
            && allows("namespace", self.namespace())
            && (params.get("severity").or(params.get("rule")).is_none() || has_finding())
            && search.is_none_or(has_words)
    }
}

type Rank = (Reverse<Option<Severity>>, Effect);

pub fn finding_passes(reviewed: &ReviewedFinding, params: &Params) -> bool {
    params.get("severity").is_none_or(|wanted| wanted == reviewed.finding.severity.as_str())
        && params.get("rule").is_none_or(|wanted| wanted == reviewed.finding.rule)
}

pub struct Selection<'a> {
    pub sections: &'a [Section<'a>],
    pub params: &'a Params,
    /// Those that pass the filters, by stack and namespace, and at each level the worst first.
    pub items: Vec<Item<'a>>,
    /// The position in `items` of the first on this page.
    start: usize,
}

impl<'a> Selection<'a> {
    pub fn new(sections: &'a [Section<'a>], params: &'a Params) -> Result<Self> {
        let search = Search::of(params);
        let mut items: Vec<Item> =
            sections.iter().flat_map(items_of).filter(|item| item.passes(params, search.as_ref())).collect();

        let mut worst: HashMap<(&str, Option<&str>), Rank> = HashMap::new();
        let groups = |item: &Item<'a>| {
            let namespace = item.summary.namespace.as_deref().unwrap_or(NO_NAMESPACE);
            [(item.section.stack, None), (item.section.stack, Some(namespace))]
        };
        for item in &items {
            for group in groups(item) {
                worst.entry(group).and_modify(|rank| *rank = item.rank().min(*rank)).or_insert(item.rank());
            }
        }
        let releases: HashSet<_> = items.iter().filter(|item| item.summary.is_release()).map(Item::resource).collect();
        items.sort_by_cached_key(|item| {
            // A release's objects keep the Report's order, which has those with only new version labels last.
            let summary = Some(item.summary).filter(|it| it.is_release() || !releases.contains(&item.resource()));
            (groups(item).map(|group| (worst[&group], group)), summary.map(|it| (&it.name, &it.kind)))
        });
        for of_namespace in items.chunk_by_mut(|a, b| groups(a) == groups(b)) {
            sort_by_release(of_namespace, |item| Place {
                group: item.resource(),
                is_release: item.summary.is_release(),
                rank: item.rank(),
            });
        }

        // Marks change while a person reads. So they have no say in the order, and a page begins after an object
        // rather than at a number.
        let is_listed = |item: &Item| params.get("unviewed").is_none() || !item.is_viewed();
        let last_read = params.get("after").and_then(|anchor| items.iter().position(|item| item.anchor == anchor));
        let passed = last_read.map(|last| items[..=last].iter().filter(|item| is_listed(item)).count());
        items.retain(is_listed);

        let wanted = params.get("at").or(params.get("open"));
        let start = match (wanted.and_then(|anchor| items.iter().position(|item| item.anchor == anchor)), passed) {
            (Some(position), _) => position / CARDS_PER_PAGE * CARDS_PER_PAGE,
            (None, Some(passed)) => passed,
            (None, None) => (params.page()?.min(items.len().div_ceil(CARDS_PER_PAGE).max(1)) - 1) * CARDS_PER_PAGE,
        };
        Ok(Selection { sections, params, items, start })
    }

    /// The positions in `items` of those on this page.
    pub fn range(&self) -> std::ops::Range<usize> {
        self.start..self.items.len().min(self.start + CARDS_PER_PAGE)
    }

    /// Links to the objects before and after this page's, in the same plans.
    pub fn pager(&self) -> Pager {
        let newest = self.sections.iter().filter_map(|section| section.plan).max_by_key(|plan| plan.sequence);
        let pinned = newest.map(|plan| plan.id.to_string()).unwrap_or_default();
        let from = |position: usize| {
            let last_read = position.checked_sub(1).map_or("", |last| &self.items[last].anchor);
            self.params.with_all(&[("after", last_read), (PINNED_PLAN, &pinned)])
        };
        let shown = self.range();
        Pager {
            previous: (shown.start > 0).then(|| from(shown.start.saturating_sub(CARDS_PER_PAGE))),
            next: (shown.end < self.items.len()).then(|| from(shown.end)),
        }
    }

    pub fn on_page(&self) -> &[Item<'a>] {
        &self.items[self.range()]
    }

    /// A link to `fragment`, which is in the card of the item at this position.
    pub fn link(&self, position: usize, fragment: &str) -> String {
        match self.range().contains(&position) {
            true => format!("#{fragment}"),
            false => format!("{}#{fragment}", self.params.with("at", &self.items[position].anchor)),
        }
    }

    pub fn is_filtered(&self) -> bool {
        FILTERS.iter().any(|key| self.params.get(key).is_some())
    }
}

fn items_of<'a>(section: &'a Section<'a>) -> impl Iterator<Item = Item<'a>> {
    let mut findings: HashMap<&str, Vec<&ReviewedFinding>> = HashMap::new();
    for reviewed in section.findings {
        findings.entry(reviewed.finding.change.as_deref().unwrap_or_default()).or_default().push(reviewed);
    }
    let prefix = anchor_prefix(section.stack);
    section.summaries.iter().map(move |summary| Item {
        section,
        summary,
        anchor: format!("{prefix}{}", summary.id),
        findings: findings.remove(summary.id.as_str()).unwrap_or_default(),
    })
}
