//! Draws a Report for a terminal: the verdict, the findings, the changes, the drift and the checklist.

use std::fmt::{self, Write};

use anstyle::{AnsiColor, Style};
use foldhash::HashSet;

use super::{Folded, Line, Mark, Tally, describe_actions, describe_change, printable};
use crate::report::{Change, Effect, Field, Finding, Report, Severity, Span, Verdict, first_sentence, spans};

/// How many lines are shown of an object that is created or deleted.
const WHOLE_OBJECT_LINES: usize = 40;
const FOLDED_NAMES: usize = 8;

const BOLD: Style = Style::new().bold();
const DIM: Style = Style::new().dimmed();
const RED: Style = AnsiColor::Red.on_default();
const GREEN: Style = AnsiColor::Green.on_default();
const YELLOW: Style = AnsiColor::Yellow.on_default();
const CYAN: Style = AnsiColor::Cyan.on_default();

pub fn text(report: &Report, colour: bool) -> String {
    let mut terminal = Terminal { out: String::new(), colour, explained: HashSet::default() };
    terminal.report(report).expect("a string takes any write");
    terminal.out
}

struct Terminal {
    out: String,
    colour: bool,
    /// Notes that have been printed in full. A repeat prints only its first sentence.
    explained: HashSet<String>,
}

impl Terminal {
    fn put(&mut self, style: Style, text: &str) -> fmt::Result {
        let style = if self.colour { style } else { Style::new() };
        write!(self.out, "{style}{}{style:#}", printable(text))
    }

    fn put_line(&mut self, style: Style, text: &str) -> fmt::Result {
        self.put(style, text)?;
        writeln!(self.out)
    }

    fn heading(&mut self, text: &str) -> fmt::Result {
        writeln!(self.out)?;
        self.put_line(BOLD, text)
    }

    fn prose(&mut self, style: Style, lead: &str, prose: &str) -> fmt::Result {
        self.put(DIM, lead)?;
        for span in spans(prose) {
            match span {
                Span::Code(code) if self.colour => self.put(style.fg_color(CYAN.get_fg_color()), code)?,
                Span::Code(code) => self.put(style, &format!("`{code}`"))?,
                Span::Words(words) => self.put(style, words)?,
            }
        }
        writeln!(self.out)
    }

    fn report(&mut self, report: &Report) -> fmt::Result {
        self.verdict(report)?;
        let (checklist, findings): (Vec<&Finding>, Vec<&Finding>) =
            report.findings.iter().partition(|finding| finding.checklist);
        findings.into_iter().try_for_each(|finding| self.finding(finding))?;

        let mut changes: Vec<&Change> = report.changes.iter().collect();
        changes.sort_by_key(|change| change.effect);
        let Folded { folds, own_fields } = super::fold(changes.iter().copied());
        for (change, fields) in changes.into_iter().zip(own_fields) {
            let has_own_content = !fields.is_empty() || !change.notes.is_empty() || !change.settings.is_empty();
            if has_own_content || change.fields.is_empty() || change.effect != Effect::Update {
                self.change(change, fields)?;
            }
        }
        for fold in folds {
            let mut names: Vec<String> = fold.changes.iter().take(FOLDED_NAMES).map(|change| change.title()).collect();
            names.extend((fold.changes.len() > FOLDED_NAMES).then(|| "…".to_owned()));
            self.heading(&format!("The same edit on {} objects", fold.changes.len()))?;
            self.put_line(DIM, &format!("  {}", names.join(", ")))?;
            self.lines(&super::fields([fold.field]))?;
        }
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
        let (style, word) = match report.verdict {
            Verdict::NoChanges => return self.put_line(GREEN, "No Kubernetes changes."),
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

    fn finding(&mut self, finding: &Finding) -> fmt::Result {
        let style = match finding.severity {
            Severity::Danger => RED,
            Severity::Warning => YELLOW,
            Severity::Note => CYAN,
        };
        let (headline, rest) = finding.headline();
        writeln!(self.out)?;
        self.put(style.bold(), finding.severity.as_str())?;
        self.prose(BOLD, &format!(" [{}] ", finding.rule), headline)?;
        if !rest.is_empty() {
            self.prose(Style::new(), "  ", rest)?;
        }
        self.prose(Style::new(), "  What to do: ", &finding.remedy)?;
        finding
            .snippet
            .iter()
            .flat_map(|snippet| snippet.lines())
            .try_for_each(|line| self.put_line(CYAN, &format!("      {line}")))
    }

    fn change(&mut self, change: &Change, fields: Vec<&Field>) -> fmt::Result {
        let style = match change.effect {
            Effect::Fails | Effect::Delete | Effect::Replace => RED,
            Effect::Unknown | Effect::Rollout | Effect::Update => YELLOW,
            Effect::Create => GREEN,
            Effect::None => DIM,
        };
        writeln!(self.out)?;
        self.put(BOLD, &format!("{}: ", change.title()))?;
        self.put_line(style, &describe_change(change))?;
        let address = if change.noun().is_some() { format!("{}, ", change.address) } else { String::new() };
        self.put_line(DIM, &format!("  {address}Terraform says: {}", describe_actions(change)))?;
        for note in &change.notes {
            let is_new = self.explained.insert(note.clone());
            self.prose(Style::new(), "  ", if is_new { note } else { first_sentence(note).0 })?;
        }

        let lines = if change.whole.is_some() { super::diff(change) } else { super::fields(fields) };
        let shown = if change.whole.is_some() { lines.len().min(WHOLE_OBJECT_LINES) } else { lines.len() };
        self.lines(&lines[..shown])?;
        if shown < lines.len() {
            self.put_line(DIM, &format!("    … {} more lines, which `--format json` shows", lines.len() - shown))?;
        }
        if !change.settings.is_empty() {
            self.put_line(DIM, "  Settings that only Terraform reads:")?;
        }
        self.lines(&super::fields(&change.settings))
    }

    fn lines(&mut self, lines: &[Line]) -> fmt::Result {
        for line in lines {
            let style = match line.mark {
                Mark::Added => GREEN,
                Mark::Removed => RED,
                Mark::Remark => CYAN,
                Mark::Context => Style::new(),
            };
            self.put(style, &format!("  {} ", line.mark.sign()))?;
            for (piece, is_emphasised) in line.pieces() {
                self.put(if is_emphasised { style.invert() } else { style }, piece)?;
            }
            self.put_line(YELLOW, &line.comment.map(|comment| format!("  # {comment}")).unwrap_or_default())?;
        }
        Ok(())
    }
}
