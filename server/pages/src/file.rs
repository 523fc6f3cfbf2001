//! The review of one plan as a single HTML file, which loads nothing and runs no script.

use std::collections::{BTreeMap, HashMap};

use askama::Template;
use kubeplan_engine::Report;
use kubeplan_engine::render::{Place, printable, sort_by_release};
use kubeplan_engine::report::{Change, Effect, Finding, Route, Severity, Sources, Verdict, counted};

use crate::card::{Card, CardExtras, anchor};
use crate::diff::{Diff, DiffBudget, Layout};
use crate::finding::FindingView;
use crate::first_screen::{Headlines, OverviewView, Raised, Target};
use crate::words;

const STYLES: [&str; 6] = [
    include_str!("../../../static/css/base.css"),
    include_str!("../../../static/css/layout.css"),
    include_str!("../../../static/css/lists.css"),
    include_str!("../../../static/css/review.css"),
    include_str!("../../../static/css/diff.css"),
    include_str!("../../../static/css/figures.css"),
];

#[derive(Template)]
#[template(path = "file.html")]
struct File<'a> {
    stack: &'a str,
    tone: &'static str,
    verdict: String,
    effects: BTreeMap<Effect, usize>,
    sources: &'a Sources,
    headlines: Headlines,
    overview: Option<OverviewView>,
    /// The findings about the plan as a whole, and those of them that are advice on the code.
    general: Vec<FindingView>,
    checklist: Vec<FindingView>,
    /// Each card's anchor and change, for the list beside the cards.
    links: Vec<(String, &'a Change)>,
    cards: Vec<Card>,
    outputs: Option<Diff>,
    drift: Vec<(String, Diff)>,
}

pub fn html(report: &Report, stack: &str) -> String {
    let view = |finding: &Finding| FindingView {
        rule_url: None,
        ..FindingView::plain(anchor(stack, &finding.id), finding.clone())
    };
    let (of_changes, general): (Vec<_>, Vec<_>) = report.findings.iter().partition(|finding| finding.change.is_some());
    let mut by_change: HashMap<&str, Vec<&Finding>> = HashMap::new();
    for finding in &of_changes {
        by_change.entry(finding.change.as_deref().unwrap_or_default()).or_default().push(finding);
    }
    let findings_of = |change: &Change| by_change.get(&*change.id).into_iter().flatten().copied();
    let mut changes: Vec<&Change> = report.changes.iter().collect();
    sort_by_release(&mut changes, |change| Place {
        group: &change.address,
        is_release: change.route == Route::HelmRelease,
        rank: (
            std::cmp::Reverse(findings_of(change).map(|finding| finding.severity).max()),
            change.effect,
            !change.name.is_workload(),
        ),
    });
    let card = |change: &&Change| {
        let findings = findings_of(change).map(view).collect();
        let extras = CardExtras { anchor: anchor(stack, &change.id), findings, ..CardExtras::default() };
        Card::new(change, extras, Layout::Unified, &mut { DiffBudget::UNLIMITED })
    };
    let drift = report.drift.iter().enumerate();
    let mut effects = BTreeMap::new();
    report.changes.iter().for_each(|change| *effects.entry(change.effect).or_default() += 1);
    let (tone, verdict) = verdict(report);
    let file = File {
        stack,
        tone,
        verdict,
        effects,
        sources: &report.sources,
        headlines: headlines(report, stack),
        overview: (!report.overview.is_empty())
            .then(|| OverviewView { overview: report.overview.clone(), stacks: Vec::new() }),
        general: general.iter().filter(|finding| !finding.checklist).map(|finding| view(finding)).collect(),
        checklist: general.iter().filter(|finding| finding.checklist).map(|finding| view(finding)).collect(),
        links: changes.iter().map(|change| (anchor(stack, &change.id), *change)).collect(),
        cards: changes.iter().map(card).collect(),
        outputs: (!report.outputs.is_empty()).then(|| Diff::of_fields("outputs", &report.outputs)),
        drift: drift
            .map(|(at, one)| (words::drifted(one), Diff::of_fields(&format!("drift{at}"), &one.fields)))
            .collect(),
    };
    file.to_string()
}

fn headlines(report: &Report, stack: &str) -> Headlines {
    let changes: HashMap<&str, &Change> = report.changes.iter().map(|change| (&*change.id, change)).collect();
    let raised = report.findings.iter().filter(|finding| !finding.checklist).filter_map(|finding| {
        let change = *changes.get(finding.change.as_deref()?)?;
        Some(Raised { finding, kind: change.noun(), is_acknowledged: false, place: change })
    });
    Headlines::new(raised.collect(), |raised| Target {
        url: format!("#{}", anchor(stack, &raised.finding.id)),
        object: printable(&raised.place.title()).into_owned(),
        stack: None,
        source_url: None,
        rule_url: None,
    })
}

fn verdict(report: &Report) -> (&'static str, String) {
    let count = |severity| report.findings.iter().filter(|finding| finding.severity == severity).count();
    let counts = [(count(Severity::Danger), "danger"), (count(Severity::Warning), "warning")];
    let open: Vec<_> =
        counts.iter().filter(|(count, _)| *count > 0).map(|(count, noun)| counted(count, noun)).collect();
    let has_failure = report.changes.iter().any(|change| change.effect == Effect::Fails);
    match report.verdict {
        Verdict::Ok if has_failure => ("danger", "The apply will fail".into()),
        Verdict::Danger | Verdict::Warning => (report.verdict.as_str(), open.join(", ")),
        Verdict::Ok if report.findings.iter().any(Finding::is_about_unseen_objects) => {
            ("note", "Helm charts not looked at".into())
        }
        Verdict::Ok => ("ok", "No warnings".into()),
        Verdict::NoChanges => ("no-changes", "No changes".into()),
    }
}
