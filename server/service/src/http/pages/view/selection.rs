//! Which of a review's changes a page shows, and in what order.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use kubeplan_engine::Report;
use kubeplan_engine::check::ReviewedFinding;
use kubeplan_engine::render::{Place, sort_by_release};
use kubeplan_engine::report::{Effect, Severity, is_workload};
use kubeplan_pages::card::{anchor, anchor_prefix};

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
    /// By id, the changes that the reader has marked.
    pub viewed: HashMap<String, ViewedMark>,
    /// The ids of the changes whose changed lines have the words that are searched for.
    pub found: HashSet<String>,
}

/// How a change compares with the one that the reader marked as viewed, from the closest to the furthest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum ViewedMark {
    Holds,
    /// It looks the same, but has hidden values.
    MayDiffer,
    Changed,
}

/// Why the page lacks the object or the finding that its address names.
#[derive(Clone, Copy)]
pub enum MissingTarget {
    FilteredOut,
    Gone,
}

/// What the form that goes to a page by its number needs.
pub struct PageNumbers {
    pub current: usize,
    pub last: usize,
    pub carried: Params,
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
        self.section.viewed.get(&self.summary.id) == Some(&ViewedMark::Holds)
    }

    /// Whether the anchor is its own, or that of one of its findings.
    fn answers_to(&self, anchor: &str) -> bool {
        let id = self.anchor.strip_suffix(&self.summary.id).and_then(|prefix| anchor.strip_prefix(prefix));
        id.is_some_and(|id| id == self.summary.id || self.findings.iter().any(|reviewed| reviewed.finding.id == id))
    }

    /// The worst of its findings, if that is more than a note.
    pub fn severity(&self) -> Option<Severity> {
        self.findings.iter().map(|reviewed| reviewed.finding.severity).max().filter(|worst| *worst > Severity::Note)
    }

    /// Sorts the worst first, and workloads before the rest. Acknowledging does not move it.
    fn rank(&self) -> Rank {
        let is_workload = self.summary.kind.as_deref().is_some_and(is_workload);
        (Reverse(self.severity()), self.summary.effect, !is_workload)
    }

    fn passes(&self, params: &Params, search: Option<&Search>) -> bool {
        let allows = |key: &str, value: &str| params.get(key).is_none_or(|wanted| wanted == value);
        let summary = self.summary;
        let has_finding = || self.findings.iter().any(|reviewed| finding_passes(reviewed, params));
        let has_words = |search: &Search| {
            let title = summary.title();
            let findings = self.findings.iter().map(|reviewed| &reviewed.finding);
            let of_findings = findings.flat_map(|finding| [finding.message.as_str(), &finding.rule, &finding.id]);
            self.section.found.contains(&summary.id)
                || search.finds([title.as_str(), &summary.address, self.section.stack].into_iter().chain(of_findings))
        };
        allows("effect", summary.effect.as_str())
            && allows("kind", summary.noun().unwrap_or_default())
            && allows("stack", self.section.stack)
            && allows("namespace", self.namespace())
            && (params.get("severity").or(params.get("rule")).is_none() || has_finding())
            && search.is_none_or(has_words)
    }
}

type Rank = (Reverse<Option<Severity>>, Effect, bool);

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
        let wanted = params.get("at").or(params.get("open"));
        let is_wanted = |item: &Item| wanted.is_some_and(|anchor| item.answers_to(anchor));
        // A link must lead to its object also for a reader who has viewed that.
        let is_listed = |item: &Item| params.get("unviewed").is_none() || !item.is_viewed() || is_wanted(item);
        let last_read = params.get("after").and_then(|anchor| items.iter().position(|item| item.anchor == anchor));
        let passed = last_read.map(|last| items[..=last].iter().filter(|item| is_listed(item)).count());
        items.retain(is_listed);

        let start = match (items.iter().position(is_wanted), passed) {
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

    pub fn missing_target(&self) -> Option<MissingTarget> {
        let wanted = self.params.get("at")?;
        let is_general = |section: &Section| {
            let mut general = section.findings.iter().filter(|reviewed| reviewed.finding.change.is_none());
            general.any(|reviewed| anchor(section.stack, &reviewed.finding.id) == wanted)
        };
        if self.on_page().iter().any(|item| item.answers_to(wanted)) || self.sections.iter().any(is_general) {
            return None;
        }
        let is_planned = self.sections.iter().flat_map(items_of).any(|item| item.answers_to(wanted));
        Some(if is_planned { MissingTarget::FilteredOut } else { MissingTarget::Gone })
    }

    /// The id of the newest plan. It is empty for a plan that is not stored.
    fn pinned_plan(&self) -> String {
        let newest = self.sections.iter().filter_map(|section| section.plan).max_by_key(|plan| plan.sequence);
        newest.map(|plan| plan.id.to_string()).unwrap_or_default()
    }

    /// `None` if one page holds everything.
    pub fn page_numbers(&self) -> Option<PageNumbers> {
        let last = self.items.len().div_ceil(CARDS_PER_PAGE);
        (last > 1).then(|| PageNumbers {
            current: self.range().end.div_ceil(CARDS_PER_PAGE),
            last,
            carried: self.params.without_position().and(PINNED_PLAN, &self.pinned_plan()),
        })
    }

    /// Links to the objects before and after this page's, in the same plans.
    pub fn pager(&self) -> Pager {
        let pinned = self.pinned_plan();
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
