//! The rules: one file each, with its explanation, its check and its tests.

mod draft;
mod forced_replacement;
mod immutable_selector;
mod wording;

pub(crate) use draft::{Context, Draft};

use crate::report::Severity;

/// Rules run in this order, and each sees the effects that earlier ones decided.
static RULES: &[&Rule] = &[
    // These decide how a change ends.
    &immutable_selector::RULE,
    // These read the outcome.
    &forced_replacement::RULE,
];

/// The texts are Markdown paragraphs with nothing but backticks in them.
#[non_exhaustive]
pub struct Rule {
    pub id: &'static str,
    /// The worst that it raises.
    pub severity: Severity,
    /// Advice on the code, shown folded.
    pub checklist: bool,
    /// What it detects, in one sentence.
    pub summary: &'static str,
    /// Why that hurts.
    pub why: &'static str,
    /// What to do.
    pub remedy: &'static str,
    /// When it is fine to go ahead.
    pub acceptable: &'static str,
    pub(crate) check: fn(&Context<'_>) -> Vec<Draft>,
}

pub fn all() -> &'static [&'static Rule] {
    RULES
}

pub fn find(id: &str) -> Option<&'static Rule> {
    RULES.iter().copied().find(|rule| rule.id == id)
}

/// As a section of `docs/rules.md`.
impl std::fmt::Display for Rule {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Rule { id, summary, why, remedy, acceptable, .. } = self;
        let level = if self.checklist { "checklist" } else { self.severity.as_str() };
        writeln!(out, "## {id}\n\n{summary} ({level})\n")?;
        writeln!(out, "- **Why it matters:** {why}\n- **What to do:** {remedy}\n- **When it is fine:** {acceptable}")
    }
}
