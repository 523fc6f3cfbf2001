//! One stack's plan as the check needs it, and its findings under the team's severities and ignores.

use std::cmp::Reverse;
use std::collections::HashMap;

use super::Acknowledgement;
use crate::config::Config;
use crate::report::{Change, Finding, ObjectName, Report, Severity, Verdict};

/// Tells one plan of a stack from another. The caller chooses the numbers.
pub type PlanId = u128;

/// A Report without its changes, which the check does not read.
#[derive(Debug, Clone, Default)]
pub struct Stack {
    pub name: String,
    pub plan_id: PlanId,
    pub has_changes: bool,
    pub errored: bool,
    pub partial: bool,
    /// The sender says that the commit has no other stack.
    pub is_sole: bool,
    pub findings: Vec<RuleFinding>,
}

/// A finding as its rule raised it, with what the check needs to know of its change.
#[derive(Debug, Clone)]
pub struct RuleFinding {
    pub finding: Finding,
    pub object: Option<ObjectName>,
    /// The change has hidden values, so in another plan the same finding id may stand for other values.
    pub has_hidden_changes: bool,
    /// The digest of those values, from [`Report::hidden_values`].
    pub hidden_values: Option<String>,
}

#[derive(Debug, Clone)]
pub struct ReviewedStack {
    pub verdict: Verdict,
    /// Worst first, without those that the team ignores.
    pub findings: Vec<ReviewedFinding>,
}

#[derive(Debug, Clone)]
pub struct ReviewedFinding {
    /// With the team's severity.
    pub finding: Finding,
    /// The severity that the rule gave it.
    pub rule_severity: Severity,
    pub object: Option<ObjectName>,
    pub has_hidden_changes: bool,
    pub hidden_values: Option<String>,
    /// It reaches the team's `check.fail_on`.
    pub needs_acknowledgement: bool,
    /// The configuration's `enforce` lists its rule, so no acknowledgement covers it.
    pub is_enforced: bool,
    /// The newest acknowledgement that covers it.
    pub acknowledgement: Option<Acknowledgement>,
}

impl Stack {
    /// A commit's only plan. For one of several, or where acknowledgements count, set `is_sole` and `plan_id`.
    pub fn sole(name: &str, report: &Report) -> Self {
        Stack {
            name: name.to_owned(),
            plan_id: 0,
            has_changes: report.has_changes(),
            errored: report.plan.errored,
            partial: report.plan.partial,
            is_sole: true,
            findings: RuleFinding::all_of(report),
        }
    }

    /// `acknowledgements` come newest first, and may include those of other stacks.
    pub fn review(self, config: &Config, acknowledgements: &[Acknowledgement]) -> ReviewedStack {
        let mut findings: Vec<_> =
            self.findings.into_iter().filter_map(|raised| raised.review(config, &self.name)).collect();
        findings.sort_by_key(|reviewed| (reviewed.finding.checklist, Reverse(reviewed.finding.severity)));
        for reviewed in findings.iter_mut().filter(|reviewed| !reviewed.is_enforced) {
            let covers = |given: &&Acknowledgement| {
                given.stack == self.name
                    && given.finding_id == reviewed.finding.id
                    && given.seen.covers(reviewed, self.plan_id)
                    && (config.lets_author_acknowledge() || !given.is_by_author)
            };
            reviewed.acknowledgement = acknowledgements.iter().find(covers).cloned();
        }
        let is_incomplete = self.errored || self.partial;
        let verdict = Verdict::of(self.has_changes, is_incomplete, findings.iter().map(|reviewed| &reviewed.finding));
        ReviewedStack { verdict, findings }
    }
}

impl RuleFinding {
    pub fn all_of(report: &Report) -> Vec<Self> {
        let changes: HashMap<&str, &Change> = report.changes.iter().map(|change| (&*change.id, change)).collect();
        let hidden_values = report.hidden_values();
        let with_change = |finding: &Finding| {
            let change = finding.change.as_deref().and_then(|id| changes.get(id));
            let hiding = change.filter(|change| change.has_hidden_changes());
            RuleFinding {
                finding: finding.clone(),
                object: change.map(|change| change.name.clone()),
                has_hidden_changes: hiding.is_some(),
                hidden_values: hiding.and_then(|change| hidden_values.get(&*change.address).cloned()),
            }
        };
        report.findings.iter().map(with_change).collect()
    }

    /// Gives the finding the team's severity. `None` where the team ignores it or has turned its rule off.
    pub fn review(self, config: &Config, stack: &str) -> Option<ReviewedFinding> {
        let RuleFinding { finding, object, has_hidden_changes, hidden_values } = self;
        let severity = config.severity(&finding, object.as_ref(), stack)?;
        let checklist = finding.checklist && severity == Severity::Note;
        Some(ReviewedFinding {
            rule_severity: finding.severity,
            is_enforced: config.enforces(&finding.rule),
            finding: Finding { severity, checklist, ..finding },
            object,
            has_hidden_changes,
            hidden_values,
            needs_acknowledgement: !checklist && config.fails_check(severity),
            acknowledgement: None,
        })
    }
}

impl ReviewedFinding {
    pub fn fails_check(&self) -> bool {
        self.needs_acknowledgement && self.acknowledgement.is_none()
    }
}
