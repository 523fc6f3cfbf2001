//! Sums up a pull request's review in a few numbers and a headline, for lists and page headers.

use std::collections::BTreeMap;

use kubeplan_engine::Report;
use kubeplan_engine::check::Conclusion;
use kubeplan_engine::render::Tally;
use kubeplan_engine::report::{Effect, Finding, Severity, Verdict};
use serde::{Deserialize, Serialize};

use crate::review::{Review, StackReview, StackState};

/// What a pull request asks of its reviewers, most pressing first. The database stores the variant's position.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Attention {
    /// The check fails.
    Blocked,
    /// The check does not fail, but nobody has acknowledged a warning or a danger.
    Look,
    /// A plan has yet to come.
    Waiting,
    Clear,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct PullStatus {
    pub attention: Attention,
    /// The check's title.
    pub check: String,
    pub failed_stacks: Vec<String>,
    pub awaited_stacks: Vec<String>,
    #[serde(flatten)]
    pub totals: Totals,
}

/// What some plans add up to.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Totals {
    /// Absent while there is no plan.
    pub verdict: Option<Verdict>,
    pub effects: BTreeMap<Effect, usize>,
    /// These two count what is not acknowledged.
    pub dangers: usize,
    pub warnings: usize,
    pub acknowledged: usize,
    /// The first sentence of the worst of those, as prose.
    pub headline: Option<String>,
    /// A Helm release changes, and its objects were not looked at.
    pub has_unseen_objects: bool,
    pub changed_stacks: Vec<String>,
    pub unchanged_stacks: usize,
}

impl Totals {
    pub fn of(stacks: &[StackReview]) -> Self {
        let mut totals = Totals { verdict: stacks.iter().map(|stack| stack.verdict).max(), ..Totals::default() };
        for StackReview { plan, .. } in stacks {
            plan.effects.iter().for_each(|(effect, count)| *totals.effects.entry(*effect).or_default() += count);
            match plan.has_changes || plan.errored || plan.partial {
                true => totals.changed_stacks.push(plan.stack.clone()),
                false => totals.unchanged_stacks += 1,
            }
        }
        let findings = stacks.iter().flat_map(|stack| &stack.findings);
        let (open, acknowledged): (Vec<_>, Vec<_>) = findings.partition(|reviewed| reviewed.acknowledgement.is_none());
        Totals { acknowledged: acknowledged.len(), ..totals }.with_open(open.iter().map(|reviewed| &reviewed.finding))
    }

    /// Of a Report that is not stored.
    pub fn of_report(report: &Report, stack: &str) -> Self {
        let is_changed = report.has_changes() || report.plan.errored || report.plan.partial;
        let totals = Totals {
            verdict: Some(report.verdict),
            effects: report.changes.iter().map(|change| change.effect).collect::<Tally>().0,
            changed_stacks: is_changed.then(|| stack.to_owned()).into_iter().collect(),
            ..Totals::default()
        };
        totals.with_open(report.findings.iter())
    }

    fn with_open<'a>(self, findings: impl Iterator<Item = &'a Finding> + Clone) -> Self {
        let of = |severity| findings.clone().filter(move |finding| !finding.checklist && finding.severity == severity);
        Totals {
            has_unseen_objects: findings.clone().any(Finding::is_about_unseen_objects),
            dangers: of(Severity::Danger).count(),
            warnings: of(Severity::Warning).count(),
            headline: of(Severity::Danger)
                .chain(of(Severity::Warning))
                .next()
                .map(|worst| worst.headline().0.to_owned()),
            ..self
        }
    }
}

impl PullStatus {
    /// For a filter. A failed stack is a danger, and nothing is fine while the check fails or a stack is awaited.
    pub fn has_verdict(&self, wanted: Verdict) -> bool {
        let is_of_plans = self.totals.verdict == Some(wanted);
        match wanted {
            Verdict::Danger => is_of_plans || !self.failed_stacks.is_empty(),
            Verdict::Warning => is_of_plans,
            Verdict::Ok | Verdict::NoChanges => {
                is_of_plans && self.attention != Attention::Blocked && self.awaited_stacks.is_empty()
            }
        }
    }
}

impl From<&Review> for PullStatus {
    fn from(review: &Review) -> Self {
        let (outcome, totals) = (review.outcome.clone(), Totals::of(&review.stacks));
        let attention = match outcome.conclusion {
            Conclusion::Failure => Attention::Blocked,
            _ if totals.dangers + totals.warnings > 0 => Attention::Look,
            Conclusion::Waiting => Attention::Waiting,
            Conclusion::Success => Attention::Clear,
        };
        let states = review.states();
        let [failed_stacks, awaited_stacks] =
            [StackState::Failed, StackState::Awaited].map(|state| states.names_in(state));
        PullStatus { attention, check: outcome.title, failed_stacks, awaited_stacks, totals }
    }
}
