//! Compares a new object, and the settings of its resource, with those that were approved.

use super::ChangeCheck;
use crate::assemble::{fingerprints, whole_object};
use crate::report::Path;
use crate::value::Value;
use crate::verify::Approved;
use crate::verify::findings::{Findings, named};
use crate::verify::values::{Comparer, Position, best};

impl ChangeCheck<'_> {
    pub(super) fn check_whole(&self, allowing: &[usize], findings: &mut Findings) {
        let (change, object) = (self.change, whole_object(self.change));
        let at = Position::new(&fingerprints::object_place(change), &Path::default());
        let approvals = || allowing.iter().map(|index| &self.approved[*index]);
        let compare = |approved: &Approved<'_>| {
            let is_omitted =
                self.verifier.builder.omitted(change).any(|omitted| omitted.is_in(&Path::default(), &object));
            let comparer = Comparer { may_omit: approved.change.omits || is_omitted, ..approved.comparer };
            let mut comparison = comparer.compare(&at, approved.change.object.as_ref(), Some(object.as_ref()));
            self.excuse_unknown_layers(approved, &mut comparison);
            comparison
        };
        match best(approvals().map(compare)) {
            Some(comparison) => findings.add(&self.subject, comparison),
            None => self.refuse_action(findings),
        }
    }

    pub(super) fn check_new_settings(&self, allowing: &[usize], findings: &mut Findings) {
        let (change, place) = (self.change, fingerprints::settings_place(self.change));
        let approvals = || allowing.iter().map(|index| &self.approved[*index]);
        let (mut other, mut is_uncompared) = (Vec::new(), false);
        for (name, value) in fingerprints::new_settings(change).filter(|(_, value)| !value.holds_unknown()) {
            let has = |approved: &Approved<'_>, value| {
                approved.comparer.has(|taker| taker.of(&place.field(name), Some(value)))
            };
            let results: Vec<_> = approvals().flat_map(|one| [has(one, value), has(one, &Value::Unknown)]).collect();
            match (results.contains(&Ok(true)), results.iter().any(Result::is_err)) {
                (true, _) => {}
                (_, true) => is_uncompared = true,
                _ => other.push(Path::default().with(name)),
            }
        }
        if !other.is_empty() {
            findings.differs(
                &self.subject,
                &format!("is created with other settings than were approved: {}.", named(&other)),
                Vec::new(),
            );
        }
        if is_uncompared {
            findings.leaves_out(
                &self.subject,
                "is new, and its Terraform-only settings are compared only with a fingerprint key.",
            );
        }
    }
}
