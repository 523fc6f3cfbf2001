//! Draws a Report for a terminal: the verdict, the findings, the changes, the drift and the checklist.

use std::fmt::{self, Write};

use anstyle::{AnsiColor, Style};
use foldhash::{HashMap, HashSet};

use super::{Fold, Folded, Line, Mark, Place, Tally, describe_actions, describe_change, printable, sort_by_release};
use crate::report::{
    Change, Effect, Field, Finding, Match, Report, Route, Severity, Span, Verdict, Verification, counted,
    first_sentence, spans,
};

/// How many lines are shown of an object that is created or deleted.
const WHOLE_OBJECT_LINES: usize = 40;
const FOLDED_NAMES: usize = 8;
const RELEASE_INDENT: &str = "    ";

const BOLD: Style = Style::new().bold();
const DIM: Style = Style::new().dimmed();
const RED: Style = AnsiColor::Red.on_default();
const GREEN: Style = AnsiColor::Green.on_default();
const YELLOW: Style = AnsiColor::Yellow.on_default();
const CYAN: Style = AnsiColor::Cyan.on_default();

pub fn text(report: &Report, colour: bool) -> String {
    let mut terminal = Terminal { out: String::new(), colour, indent: "", explained: HashSet::default() };
    terminal.report(report).expect("a string takes any write");
    terminal.out
}

/// What `kubeplan verify` prints. With `withholds_values`, it names the fields that differ and shows no value.
pub fn verification_text(verification: &Verification, colour: bool, withholds_values: bool) -> String {
    let mut terminal = Terminal { out: String::new(), colour, indent: "", explained: HashSet::default() };
    terminal.verification(verification, withholds_values).expect("a string takes any write");
    terminal.out
}

struct Terminal {
    out: String,
    colour: bool,
    /// What each line starts with.
    indent: &'static str,
    /// Notes that have been printed in full. A repeat prints only its first sentence.
    explained: HashSet<String>,
}

impl Terminal {
    fn put(&mut self, style: Style, text: &str) -> fmt::Result {
        let style = if self.colour { style } else { Style::new() };
        if self.out.ends_with('\n') {
            self.out += self.indent;
        }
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
        if !report.sources.is_plan_only() {
            self.prose(DIM, "Looked at ", &format!("{}.", report.sources.describe(true)))?;
        }
        report.sources.not_looked_at().try_for_each(|sentence| self.prose(DIM, "  ", sentence))?;
        let (checklist, findings): (Vec<&Finding>, Vec<&Finding>) =
            report.findings.iter().partition(|finding| finding.checklist);
        findings.into_iter().try_for_each(|finding| self.finding(finding))?;

        self.changes(&report.changes)?;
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

    fn verification(&mut self, verification: &Verification, withholds_values: bool) -> fmt::Result {
        let (style, word, rest) = match verification.result() {
            Match::Same => (GREEN, "VERIFIED", "the plan makes the changes that were approved".into()),
            Match::CannotTell => (YELLOW, "CANNOT TELL", "the plan may not be the one that was approved".into()),
            Match::Different => (
                RED,
                "DIFFERENT",
                format!("{} from what was approved", counted(verification.differences.len(), "difference")),
            ),
        };
        self.put(style.bold(), word)?;
        self.put_line(BOLD, &format!(": {rest}"))?;
        for difference in &verification.differences {
            writeln!(self.out)?;
            self.prose(BOLD, "", &difference.message)?;
            self.put_line(DIM, &format!("  {}", difference.address))?;
            if withholds_values {
                let mut names = difference.fields.iter().map(|field| field.path.fields().collect::<Vec<_>>().join("."));
                names.try_for_each(|name| self.put_line(YELLOW, &format!("  ! {name}")))?;
            } else {
                self.lines(&super::fields(&difference.fields))?;
            }
        }
        let sections = [
            ("Cannot tell", &verification.undecided),
            ("Not compared", &verification.not_compared),
            ("Not counted as a difference", &verification.notes),
        ];
        for (title, footnotes) in sections.into_iter().filter(|(_, footnotes)| !footnotes.is_empty()) {
            self.heading(title)?;
            footnotes.iter().try_for_each(|footnote| self.prose(Style::new(), "  ", &footnote.message))?;
        }
        Ok(())
    }

    fn changes(&mut self, changes: &[Change]) -> fmt::Result {
        let mut changes: Vec<&Change> = changes.iter().collect();
        sort_by_release(&mut changes, |change| Place {
            group: &change.address,
            is_release: change.route == Route::HelmRelease,
            rank: change.effect,
        });
        let Folded { folds, own_fields } = super::fold(changes.iter().copied());
        let mut shared: HashMap<Option<&str>, Vec<&[Fold]>> = HashMap::default();
        folds
            .chunk_by(Fold::has_same_objects)
            .for_each(|folds| shared.entry(folds[0].release()).or_default().push(folds));

        for (position, (change, fields)) in changes.iter().zip(own_fields).enumerate() {
            self.indent = if change.route == Route::Helm { RELEASE_INDENT } else { "" };
            let has_own_content = !fields.is_empty() || !change.notes.is_empty() || !change.settings.is_empty();
            if has_own_content || change.fields.is_empty() || change.effect != Effect::Update {
                self.change(change, fields)?;
            }
            if changes.get(position + 1).is_none_or(|next| next.address != change.address) {
                shared
                    .remove(&Some(&*change.address))
                    .into_iter()
                    .flatten()
                    .try_for_each(|folds| self.shared_edit(folds))?;
            }
        }
        self.indent = "";
        shared.remove(&None).into_iter().flatten().try_for_each(|folds| self.shared_edit(folds))
    }

    fn shared_edit(&mut self, folds: &[Fold<'_>]) -> fmt::Result {
        let objects = &folds[0].changes;
        let mut names: Vec<String> = objects.iter().take(FOLDED_NAMES).map(|change| change.title()).collect();
        names.extend((objects.len() > FOLDED_NAMES).then(|| "…".to_owned()));
        self.heading(&format!("The same edit on {} objects", objects.len()))?;
        self.put_line(DIM, &format!("  {}", names.join(", ")))?;
        self.lines(&super::fields(folds.iter().map(|fold| fold.field)))
    }

    fn verdict(&mut self, report: &Report) -> fmt::Result {
        let tally: Tally = report.changes.iter().map(|change| change.effect).collect();
        let (style, word) = match report.verdict {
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

    fn finding(&mut self, finding: &Finding) -> fmt::Result {
        let style = match finding.severity {
            Severity::Danger => RED,
            Severity::Warning => YELLOW,
            Severity::Note => CYAN,
        };
        let (headline, rest) = finding.headline();
        writeln!(self.out)?;
        self.put(style.bold(), finding.severity.as_str())?;
        let basis = finding.rests_on.map(|basis| format!("({}) ", basis.describe())).unwrap_or_default();
        self.prose(BOLD, &format!(" [{}] {basis}", finding.rule), headline)?;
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
        // Terraform says nothing of a release's objects, and has their address on the release.
        if change.route != Route::Helm {
            let address = if change.noun().is_some() { format!("{}, ", change.address) } else { String::new() };
            self.put_line(DIM, &format!("  {address}Terraform says: {}", describe_actions(change)))?;
        }
        for note in &change.notes {
            let is_new = self.explained.insert(note.clone());
            self.prose(Style::new(), "  ", if is_new { note } else { first_sentence(note).0 })?;
        }

        if change.route == Route::Helm && change.actions == ["delete"] {
            return Ok(());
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
