//! Collects what a comparison finds, and words it.

use std::collections::BTreeSet;

use super::values::Comparison;
use crate::report::{Difference, Field, Footnote, Path, Verification, code, joined};

const MOST_NAMED: usize = 6;

#[derive(Default)]
pub struct Findings(Verification);

/// What a sentence is about: an object, or the outputs.
pub struct Subject {
    pub address: String,
    /// Such as ``Deployment `shop/cart` ``.
    pub label: String,
}

impl Findings {
    pub fn differs(&mut self, subject: &Subject, what: &str, fields: Vec<Field>) {
        let message = format!("{} {what}", subject.label);
        self.0.differences.push(Difference { address: subject.address.clone(), message, fields });
    }

    pub fn note(&mut self, subject: &Subject, what: &str) {
        self.0.notes.push(footnote(subject, what));
    }

    pub fn not_compared(&mut self, address: Option<String>, message: String) {
        self.0.not_compared.push(Footnote { address, message });
    }

    pub fn leaves_out(&mut self, subject: &Subject, what: &str) {
        self.0.not_compared.push(footnote(subject, what));
    }

    pub fn add(&mut self, subject: &Subject, comparison: Comparison) {
        let Comparison { different, unknown, undecided, .. } = comparison;
        if !different.is_empty() {
            self.differs(
                subject,
                "gets other values than were approved. `-` is approved, and `+` is planned now.",
                different,
            );
        }
        if let Some((_, why)) = undecided.first() {
            let what = format!("has hidden values in {}, and {why}.", named(undecided.iter().map(|(path, _)| path)));
            self.0.undecided.push(footnote(subject, &what));
        }
        if !unknown.is_empty() {
            self.leaves_out(subject, &format!("was approved with {} known only after apply.", named(&unknown)));
        }
    }

    pub fn finish(mut self) -> Verification {
        self.0.not_compared.dedup();
        self.0
    }
}

fn footnote(subject: &Subject, what: &str) -> Footnote {
    Footnote { address: Some(subject.address.clone()), message: format!("{} {what}", subject.label) }
}

/// Names masked paths by their fields alone, because the key of a list item is a value.
pub fn named<'p>(paths: impl IntoIterator<Item = &'p Path>) -> String {
    let name = |path: &Path| match path.is_empty() {
        true => "its content".to_owned(),
        false => code(path.fields().collect::<Vec<_>>().join(".")),
    };
    let names: BTreeSet<String> = paths.into_iter().map(name).collect();
    let more = (names.len() > MOST_NAMED).then(|| format!("{} more", names.len() - MOST_NAMED));
    joined(names.into_iter().take(MOST_NAMED).chain(more).collect(), "and")
}
