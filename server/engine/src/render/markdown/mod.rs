//! Draws the plans of one commit as GitHub Markdown, worst news first. Text from a plan appears only inside code spans
//! and blocks.

mod applies;
mod diffs;
mod findings;
mod heading;
mod markup;
mod overview;
mod sources;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;

use foldhash::HashMap;

pub use applies::{AppliedStack, applies_markdown};

use super::Tally;
use crate::check::ReviewedFinding;
use crate::report::{Change, Field, Finding, ObjectName, Overview, Report, Sources};

/// GitHub's limit for a comment and for a check run's summary, less room for a hidden marker.
pub const MAX_COMMENT_BYTES: usize = 65_400;
/// Kept free for the sentence that says what was left out.
const FOOTER_BYTES: usize = 200;

/// The review of one commit, over all of its stacks.
#[derive(Debug, Default)]
pub struct Summary {
    pub commit: Option<String>,
    /// The dashboard page with the full review.
    pub url: Option<String>,
    /// Where the repository's files are, such as `https://github.com/acme/infra/blob`.
    pub blob_url: Option<String>,
    pub stacks: Vec<StackSummary>,
    /// Stacks whose plans are yet to come.
    pub waiting: Vec<String>,
    /// More stacks may still upload a plan for this commit.
    pub may_grow: bool,
    /// Stacks that failed before they had a plan.
    pub failed: Vec<String>,
    /// Warnings about the review itself, rather than about a plan.
    pub notices: Vec<String>,
    /// Name objects, fields and rules, but show no value.
    pub withholds_values: bool,
}

#[derive(Debug, Default)]
pub struct StackSummary {
    pub name: Option<String>,
    /// The plan's commit, if the plan is outdated and a new one is expected.
    pub outdated: Option<String>,
    pub has_changes: bool,
    pub errored: bool,
    pub partial: bool,
    pub sources: Sources,
    pub overview: Overview,
    /// Counts all of the stack's changes, including those that are not in `changes`.
    pub effects: Tally,
    pub remarks: Vec<Remark>,
    /// The changes to draw, if there is room.
    pub changes: Vec<Change>,
    pub outputs: Vec<Field>,
    pub since: Option<Since>,
}

/// A finding, with its state in the pull request's review.
#[derive(Debug)]
pub struct Remark {
    pub finding: Finding,
    pub object: Option<ObjectName>,
    /// The previous push did not have this finding.
    pub is_new: bool,
    /// The finding fails the check until someone acknowledges it.
    pub is_blocking: bool,
    pub acceptance: Option<Acceptance>,
}

impl Remark {
    /// `can_be_acknowledged` is false for a plan that errored, and for a merge queue's own plan.
    pub fn new(reviewed: &ReviewedFinding, can_be_acknowledged: bool) -> Self {
        Remark {
            finding: reviewed.finding.clone(),
            object: reviewed.object.clone(),
            is_new: false,
            is_blocking: reviewed.needs_acknowledgement && can_be_acknowledged && !reviewed.is_enforced,
            acceptance: (reviewed.acknowledgement.as_ref())
                .map(|given| Acceptance { by: given.user_login.clone(), reason: given.reason.clone() }),
        }
    }
}

#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Acceptance {
    pub by: String,
    pub reason: String,
}

/// How a stack's plan differs from that of the previous push.
#[derive(Debug, Clone, Default, serde::Serialize, serde::Deserialize)]
pub struct Since {
    pub commit: String,
    /// Ids of changes.
    pub added: BTreeSet<String>,
    pub altered: BTreeSet<String>,
    pub dropped: usize,
    /// Warnings and dangers that are gone.
    pub resolved: usize,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Medium {
    Comment,
    /// A check run's summary. It has a separate title, cannot draw alerts, and leaves the diffs to the comment.
    Check,
}

/// One plan, in a size that fits a comment.
pub fn markdown(report: &Report) -> String {
    Summary { stacks: vec![StackSummary::from(report)], ..Summary::default() }.markdown(Medium::Comment)
}

impl From<&Report> for StackSummary {
    fn from(report: &Report) -> Self {
        let objects: HashMap<&str, &ObjectName> =
            report.changes.iter().map(|change| (&*change.id, &change.name)).collect();
        let remark = |finding: &Finding| Remark {
            finding: finding.clone(),
            object: finding.change.as_deref().and_then(|id| objects.get(id)).map(|&object| object.clone()),
            is_new: false,
            is_blocking: false,
            acceptance: None,
        };
        StackSummary {
            has_changes: report.has_changes(),
            errored: report.plan.errored,
            partial: report.plan.partial,
            sources: report.sources.clone(),
            overview: report.overview.clone(),
            effects: report.changes.iter().map(|change| change.effect).collect(),
            remarks: report.findings.iter().map(remark).collect(),
            changes: report.changes.clone(),
            outputs: report.outputs.clone(),
            ..StackSummary::default()
        }
    }
}

impl Summary {
    /// Always under 65,535 bytes. To fit, it drops the checklist first, then diffs, then the findings' detail.
    pub fn markdown(&self, medium: Medium) -> String {
        self.markdown_within(medium, MAX_COMMENT_BYTES)
    }

    /// For a comment that must leave room for something else, or a job summary, which has more room.
    pub fn markdown_within(&self, medium: Medium, max_bytes: usize) -> String {
        let limit = max_bytes.saturating_sub(FOOTER_BYTES + self.url.as_ref().map_or(0, String::len));
        let mut page = Page { text: String::new(), limit };
        heading::write(self, medium, &mut page);
        let findings_left_out = findings::write(self, medium, &mut page);
        overview::write(self, &mut page);
        sources::write(self, &mut page);
        let mut changes_left_out = 0;
        if medium == Medium::Comment {
            changes_left_out = match findings_left_out {
                0 => diffs::write(self, &mut page),
                _ => self.tally().0.values().sum(),
            };
            if findings_left_out + changes_left_out == 0 {
                findings::write_checklist(self, &mut page);
            }
        }
        let left_out = markup::counts(&[(findings_left_out, "finding"), (changes_left_out, "change")]);
        if !left_out.is_empty() {
            let rest = match &self.url {
                Some(url) => format!("[The review]({url}) shows everything."),
                None => "`--format text` shows everything.".to_owned(),
            };
            page.text += &format!("Left out to fit GitHub's size limit: {}. {rest}\n", left_out.join(" and "));
        }
        page.text.trim_end().to_owned() + "\n"
    }

    fn tally(&self) -> Tally {
        let mut all = Tally::default();
        for (effect, count) in self.stacks.iter().flat_map(|stack| &stack.effects.0) {
            *all.0.entry(*effect).or_default() += count;
        }
        all
    }

    /// Whether each finding and diff has to name its stack.
    fn has_several_stacks(&self) -> bool {
        self.stacks.iter().filter(|stack| stack.has_changes || stack.errored).nth(1).is_some()
    }
}

/// The text so far. It takes only whole blocks, so that no fence or tag is ever left open.
struct Page {
    text: String,
    limit: usize,
}

impl Page {
    fn room(&self) -> usize {
        self.limit.saturating_sub(self.text.len() + 2)
    }

    /// Returns whether the block fitted.
    fn add(&mut self, block: &str) -> bool {
        let fits = block.len() <= self.room();
        if fits && !block.is_empty() {
            self.text += block;
            self.text += "\n\n";
        }
        fits
    }
}
