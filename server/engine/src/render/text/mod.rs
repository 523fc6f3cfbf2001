//! Draws a Report for a terminal: the verdict, the findings, the overview, the changes, the drift and the checklist.

mod changes;
mod findings;
mod terminal;
mod verification;

use std::fmt;

use anstyle::Style;

use super::Tally;
use crate::report::{Change, Effect, Finding, Report, Verdict, joined};
use terminal::{BOLD, DIM, GREEN, RED, Terminal, YELLOW};
pub use verification::verification_text;

/// How much of a Report is drawn.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Extent<'a> {
    /// The verdict, the findings and the overview.
    Summary,
    /// Also the diffs, with whatever repeats drawn once and long objects cut.
    Usual,
    /// Every finding and every field by itself.
    Full,
    /// As `Full`, but only the objects that [`Change::is_named`] this.
    Object(&'a str),
}

impl Extent<'_> {
    fn is_uncut(self) -> bool {
        matches!(self, Extent::Full | Extent::Object(_))
    }
}

pub fn text(report: &Report, colour: bool) -> String {
    text_of(report, Extent::Usual, colour)
}

pub fn text_of(report: &Report, extent: Extent<'_>, colour: bool) -> String {
    let mut terminal = Terminal::new(colour);
    match extent {
        Extent::Object(name) => terminal.objects(report, name),
        _ => terminal.report(report, extent),
    }
    .expect("a string takes any write");
    terminal.out.trim_start_matches('\n').to_owned()
}

/// Objects that have no lines of their own are still named, unless they are very many.
fn named(mut titles: Vec<String>) -> String {
    const MOST: usize = 50;
    if titles.len() > MOST {
        let more = titles.split_off(MOST - 1).len();
        titles.push(format!("{more} more"));
    }
    joined(titles, "and")
}

impl Terminal {
    fn objects(&mut self, report: &Report, name: &str) -> fmt::Result {
        let changes: Vec<&Change> = report.changes.iter().filter(|change| change.is_named(name)).collect();
        let is_of_one = |finding: &&Finding| changes.iter().any(|change| finding.change.as_ref() == Some(&change.id));
        self.findings(report, report.findings.iter().filter(is_of_one), Extent::Full)?;
        self.changes(report, changes, Extent::Full)
    }

    fn report(&mut self, report: &Report, extent: Extent<'_>) -> fmt::Result {
        self.verdict(report)?;
        if !report.sources.is_plan_only() {
            self.prose(DIM, "Looked at ", &format!("{}.", report.sources.describe(true)))?;
        }
        report.sources.not_looked_at().try_for_each(|sentence| self.prose(DIM, "  ", sentence))?;
        let (checklist, findings): (Vec<&Finding>, Vec<&Finding>) =
            report.findings.iter().partition(|finding| finding.checklist);
        self.findings(report, findings, extent)?;
        for (title, sentences) in report.overview.sections() {
            self.heading(title)?;
            sentences.iter().try_for_each(|sentence| self.prose(Style::new(), "  ", sentence))?;
        }
        if extent == Extent::Summary {
            return Ok(());
        }
        self.changes(report, report.changes.iter().collect(), extent)?;
        if !report.outputs.is_empty() {
            self.heading("Outputs")?;
            self.lines(&super::fields(&report.outputs))?;
        }
        for drift in &report.drift {
            let name = if drift.object.kind.is_some() { drift.object.to_string() } else { drift.address.clone() };
            let what = if drift.deleted { "deleted" } else { "changed" };
            self.heading(&format!("Drift, not from this change: {name} was {what} outside Terraform"))?;
            self.lines(&super::fields(&drift.fields))?;
        }
        if !checklist.is_empty() {
            self.heading("Checklist (advice on the Terraform code, not part of the verdict)")?;
        }
        checklist.into_iter().try_for_each(|note| self.prose(DIM, &format!("  {}: ", note.rule), note.headline().0))
    }

    fn verdict(&mut self, report: &Report) -> fmt::Result {
        let tally: Tally = report.changes.iter().map(|change| change.effect).collect();
        let has_failure = tally.0.contains_key(&Effect::Fails);
        let (style, word) = match report.verdict {
            // The configuration ignores or lowers the finding, and the apply fails all the same.
            Verdict::Ok | Verdict::Warning if has_failure => (RED, "THE APPLY WILL FAIL"),
            Verdict::NoChanges => return self.put_line(GREEN, "No Kubernetes changes."),
            Verdict::Ok if report.findings.iter().any(Finding::is_about_unseen_objects) => {
                (YELLOW, "NOT FULLY REVIEWED")
            }
            Verdict::Ok => (GREEN, "OK"),
            Verdict::Warning => (YELLOW, "WARNING"),
            Verdict::Danger => (RED, "DANGER"),
        };
        let mut parts: Vec<String> = report.plan.errored.then(|| "the plan failed".to_owned()).into_iter().collect();
        parts.extend((!report.changes.is_empty()).then(|| tally.to_string()));
        parts.extend(
            (report.changes.is_empty() && !report.outputs.is_empty()).then(|| "only outputs change".to_owned()),
        );
        self.put(style.bold(), word)?;
        self.put_line(BOLD, &if parts.is_empty() { String::new() } else { format!(": {}", parts.join("; ")) })
    }
}
