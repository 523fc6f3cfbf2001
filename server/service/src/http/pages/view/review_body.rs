//! The body of a review page: findings, filters, tree and cards. The pages of a pull request, a plan and `/try` share
//! it.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use askama::Template;
use kubeplan_engine::check::ReviewedFinding;
use kubeplan_engine::render;
use kubeplan_engine::report::{Change, Effect, Field, Finding, Severity};
use kubeplan_pages::card::{Card, CardExtras, anchor};
use kubeplan_pages::diff::{Diff, DiffBudget, Layout, Source};
use kubeplan_pages::finding::FindingView;
use kubeplan_pages::first_screen::{Headlines, OverviewView, Raised, Target};

use super::params::{Pager, Params};
use super::selection::{FILTERS, Item, MissingTarget, PageNumbers, Section, Selection, ViewedMark, finding_passes};
use super::tree::Tree;
use super::wording;

const MOST_OVERVIEWS: usize = 5;
const MOST_GENERAL_FINDINGS: usize = 15;
const MOST_DRIFTED: usize = 25;

/// What differs between the pages that show a review body.
pub trait BodySource {
    fn extras(&self, item: &Item<'_>) -> CardExtras;
    fn finding(&self, section: &Section<'_>, reviewed: &ReviewedFinding, card: Option<&str>) -> FindingView;

    /// A plan that is not stored has no repository to link to.
    fn source_url(&self, _: &Finding) -> Option<String> {
        None
    }
}

#[derive(Template)]
#[template(path = "parts/review_body.html")]
pub struct ReviewBody {
    params: Params,
    layout: Layout,
    has_stacks: bool,
    headlines: Headlines,
    overviews: Vec<OverviewView>,
    /// Where there are too many to list: each rule, its worst severity and how often it is raised.
    by_rule: Vec<(String, Severity, usize)>,
    /// Findings about a plan as a whole, and those of them that are advice on the code.
    general: Vec<(String, FindingView)>,
    checklist: Vec<(String, FindingView)>,
    general_left_out: usize,
    effects: BTreeMap<Effect, usize>,
    kinds: BTreeMap<String, usize>,
    stacks: Vec<String>,
    total: usize,
    matching: usize,
    is_filtered: bool,
    viewed: Option<usize>,
    tree: Tree,
    cards: Vec<Card>,
    shown: std::ops::Range<usize>,
    pager: Pager,
    page_numbers: Option<PageNumbers>,
    missing_target: Option<MissingTarget>,
    outputs: Vec<SideDiff>,
    drift: Vec<SideDiff>,
    drifted: usize,
}

/// Fields that are no change of an object: a stack's outputs, or what drifted in one object.
struct SideDiff {
    title: String,
    stack: String,
    diff: Option<Diff>,
}

impl ReviewBody {
    /// `changes` holds the content of the items on the page.
    pub fn new(selection: &Selection<'_>, changes: &[Option<Change>], page: &impl BodySource, layout: Layout) -> Self {
        let (sections, params) = (selection.sections, selection.params);
        let has_stacks = sections.len() > 1;
        let mut budget = DiffBudget::PAGE;
        let mut can_mark = false;
        let card = |(item, change): (&Item<'_>, &Option<Change>)| {
            let views = item.findings.iter().map(|reviewed| page.finding(item.section, reviewed, Some(&item.anchor)));
            let extras = CardExtras {
                anchor: item.anchor.clone(),
                stack: has_stacks.then(|| item.section.stack.to_owned()),
                findings: views.collect(),
                ..page.extras(item)
            };
            can_mark |= extras.viewed_form.is_some();
            let mut unlimited = DiffBudget::UNLIMITED;
            let budget = if params.is("open", &item.anchor) { &mut unlimited } else { &mut budget };
            Some(Card::new(change.as_ref()?, extras, layout, budget))
        };
        let cards = selection.on_page().iter().zip(changes).filter_map(card).collect();

        let marks = || sections.iter().flat_map(|section| section.viewed.values());
        let summaries = || sections.iter().flat_map(|section| &section.summaries);
        let mut review_body = ReviewBody {
            params: params.clone(),
            layout,
            has_stacks,
            headlines: Headlines::default(),
            overviews: overviews(selection),
            by_rule: Vec::new(),
            general: Vec::new(),
            checklist: Vec::new(),
            general_left_out: 0,
            effects: count(summaries().map(|summary| summary.effect)),
            kinds: count(summaries().filter_map(|summary| summary.noun().map(String::from))),
            stacks: sections
                .iter()
                .filter(|section| !section.summaries.is_empty())
                .map(|section| section.stack.into())
                .collect(),
            total: summaries().count(),
            matching: selection.items.len(),
            is_filtered: selection.is_filtered(),
            viewed: can_mark.then(|| marks().filter(|mark| **mark == ViewedMark::Holds).count()),
            tree: Tree::new(selection),
            cards,
            shown: selection.range(),
            pager: selection.pager(),
            page_numbers: selection.page_numbers(),
            missing_target: selection.missing_target(),
            outputs: Vec::new(),
            drift: Vec::new(),
            drifted: 0,
        };
        review_body.add_headlines(selection, page);
        review_body.add_general_findings(selection, page);
        review_body.add_side_diffs(selection);
        review_body
    }

    fn add_headlines(&mut self, selection: &Selection<'_>, page: &impl BodySource) {
        let mut raised = Vec::new();
        let mut by_rule: HashMap<&str, (Severity, usize)> = HashMap::new();
        for (place, item) in selection.items.iter().enumerate() {
            let shown = item.findings.iter().filter(|it| !it.finding.checklist && finding_passes(it, selection.params));
            for ReviewedFinding { finding, acknowledgement, .. } in shown {
                raised.push(Raised {
                    finding,
                    kind: item.summary.noun(),
                    is_acknowledged: acknowledgement.is_some(),
                    place,
                });
                let (worst, count) = by_rule.entry(&finding.rule).or_insert((finding.severity, 0));
                (*worst, *count) = (finding.severity.max(*worst), *count + 1);
            }
        }
        self.headlines = Headlines::new(raised, |Raised { finding, place, .. }| {
            let Item { section, summary, .. } = &selection.items[*place];
            Target {
                url: selection.link(*place, &anchor(section.stack, &finding.id)),
                object: render::printable(&summary.title()).into_owned(),
                stack: self.has_stacks.then(|| section.stack.to_owned()),
                source_url: page.source_url(finding),
                rule_url: Some(selection.params.with("rule", &finding.rule)),
            }
        });
        if self.headlines.is_cut {
            self.by_rule = by_rule.into_iter().map(|(rule, (worst, count))| (rule.into(), worst, count)).collect();
            self.by_rule.sort_by_key(|(rule, worst, count)| (Reverse((*worst, *count)), rule.clone()));
        }
    }

    fn add_general_findings(&mut self, selection: &Selection<'_>, page: &impl BodySource) {
        let mut found: Vec<(&Section<'_>, &ReviewedFinding)> = chosen_sections(selection)
            .flat_map(|section| section.findings.iter().map(move |reviewed| (section, reviewed)))
            .filter(|(_, reviewed)| reviewed.finding.change.is_none() && finding_passes(reviewed, selection.params))
            .collect();
        found.sort_by_key(|(_, reviewed)| (reviewed.finding.checklist, Reverse(reviewed.finding.severity)));
        let most = if selection.params.get("all").is_some() { usize::MAX } else { MOST_GENERAL_FINDINGS };
        self.general_left_out = found.len().saturating_sub(most);
        for (section, reviewed) in found.into_iter().take(most) {
            let list = if reviewed.finding.checklist { &mut self.checklist } else { &mut self.general };
            list.push((section.stack.into(), page.finding(section, reviewed, None)));
        }
    }

    fn add_side_diffs(&mut self, selection: &Selection<'_>) {
        let wants_all = selection.params.get("all").is_some();
        let mut budget = if wants_all { DiffBudget::UNLIMITED } else { DiffBudget::SIDE_DIFFS };
        let mut side_diff = |title: String, stack: &str, key: &str, fields: &[Field]| {
            let source = Source {
                anchor: &anchor(stack, key),
                lines: render::fields(fields),
                drifted: Vec::new(),
                whole_url: Some(selection.params.with("all", 1)),
            };
            let diff = (!fields.is_empty()).then(|| Diff::new(source, Vec::new(), Layout::Unified, &mut budget));
            SideDiff { title, stack: stack.into(), diff }
        };
        for Section { stack, envelope, .. } in chosen_sections(selection) {
            if !envelope.outputs.is_empty() {
                self.outputs.push(side_diff("Outputs".into(), stack, "-outputs", &envelope.outputs));
            }
            self.drifted += envelope.drift.len();
            let room = if wants_all { usize::MAX } else { MOST_DRIFTED - self.drift.len() };
            for (position, drift) in envelope.drift.iter().enumerate().take(room) {
                let title = wording::drifted(drift);
                self.drift.push(side_diff(title, stack, &format!("-drift{position}"), &drift.fields));
            }
        }
    }

    /// The address without any filter.
    fn unfiltered(&self) -> String {
        self.params.with_all(&FILTERS.map(|key| (key, "")))
    }

    /// The same, at the object that this address names.
    fn unfiltered_at_target(&self) -> String {
        let target = self.params.text("at");
        let changed: Vec<_> = FILTERS.iter().map(|key| (*key, "")).chain([("at", target)]).collect();
        format!("{}#{target}", self.params.with_all(&changed))
    }

    /// A filter's value that no object has. Its list must offer it all the same, or it would read "Any".
    fn unmatched(&self, key: &str) -> Option<&str> {
        self.params.get(key).filter(|value| match key {
            "effect" => !self.effects.keys().any(|effect| effect.as_str() == *value),
            "kind" => !self.kinds.contains_key(*value),
            _ => !self.stacks.iter().any(|stack| stack == value),
        })
    }

    /// What the filter form must send along to keep.
    fn carried(&self) -> Params {
        self.params.only(&["commit", "view", "namespace", "rule"])
    }
}

/// Stacks often get the same upgrade, and then share an overview. A filtered page has none, since it is about all objects.
fn overviews(selection: &Selection<'_>) -> Vec<OverviewView> {
    let is_filtered = FILTERS.iter().any(|key| *key != "stack" && selection.params.get(key).is_some());
    let mut views: Vec<OverviewView> = Vec::new();
    for Section { stack, envelope, .. } in
        chosen_sections(selection).filter(|it| !is_filtered && !it.envelope.overview.is_empty())
    {
        let stack = (selection.sections.len() > 1).then(|| stack.to_string());
        match views.iter_mut().find(|view| view.overview == envelope.overview) {
            Some(view) => view.stacks.extend(stack),
            None => views.push(OverviewView { overview: envelope.overview.clone(), stacks: Vec::from_iter(stack) }),
        }
    }
    views.truncate(MOST_OVERVIEWS);
    views
}

fn chosen_sections<'a>(selection: &'a Selection<'a>) -> impl Iterator<Item = &'a Section<'a>> {
    selection.sections.iter().filter(|section| selection.params.get("stack").is_none_or(|name| name == section.stack))
}

fn count<T: Ord>(values: impl Iterator<Item = T>) -> BTreeMap<T, usize> {
    let mut counts = BTreeMap::new();
    values.for_each(|value| *counts.entry(value).or_default() += 1);
    counts
}
