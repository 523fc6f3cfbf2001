//! Compares the root module's outputs with those that were approved.

use super::findings::{Findings, Subject, named};
use super::values::{Comparer, Comparison, Position, best};
use super::{Merge, Verifier, paths};
use crate::assemble::fingerprints;
use crate::diff::Edit;
use crate::report::Shown;

/// An output that only the new plan updates follows a value that was refreshed, and changes nothing in a cluster.
pub fn check(verifier: &Verifier<'_>, comparers: &[Comparer<'_>], edits: &[Edit], findings: &mut Findings) {
    let subject = Subject { address: "output".into(), label: "An output".into() };
    let (mut all, mut unapproved, mut refreshed) = (Comparison::default(), Vec::new(), Vec::new());
    for edit in edits {
        let field = verifier.builder.field(edit);
        let at = Position {
            is_secret: field.hides_something(),
            ..Position::new(&fingerprints::outputs_place(), &edit.path)
        };
        let approvals = verifier.approvals.iter().zip(comparers).filter(|(approval, _)| approval.merge != Merge::Later);
        let comparisons = approvals.filter_map(|(approval, comparer)| {
            let approved = approval.report.outputs.iter().find(|approved| field.path.starts_with(&approved.path))?;
            let (shown, taken) = paths::in_shown(approved.after.as_ref(), &field.path.0[approved.path.0.len()..]);
            let is_reached = approved.path.0.len() + taken == field.path.0.len() || shown == Some(&Shown::Unknown);
            is_reached.then(|| comparer.compare(&at, shown, edit.after.as_ref()))
        });
        match best(comparisons) {
            Some(comparison) => all.extend(comparison),
            None if field.path.0.len() > 1 || field.before.is_some() && field.after.is_some() => {
                refreshed.push(field.path)
            }
            None => unapproved.push(field),
        }
    }
    findings.add(&subject, all);
    if !unapproved.is_empty() {
        findings.differs(&subject, "is added or removed, which was not approved.", unapproved);
    }
    if !refreshed.is_empty() {
        findings
            .leaves_out(&subject, &format!("follows a value that changed since the approval: {}.", named(&refreshed)));
    }
}
