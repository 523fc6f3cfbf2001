//! Looks for an approval of each change in the new plan: of its `action`, and then of the `whole` object if that is
//! new, or else of each of its `edits`.

mod action;
mod edits;
mod merged;
mod whole;

use foldhash::HashSet;

use super::findings::{Findings, Subject};
use super::values::Comparison;
use super::{Approved, Merge, Verifier};
use crate::diff::DiffedChange;
use crate::plan::Operation;
use crate::report::Route;

/// Returns the addresses of the releases whose objects can be compared.
pub fn check_changes(verifier: &Verifier<'_>, changes: &[DiffedChange], findings: &mut Findings) -> HashSet<String> {
    let is_acted_on = |change: &&DiffedChange| {
        change.is_reported() && change.operation != Operation::Read && change.resource.deferred.is_none()
    };
    let mut comparable_charts = HashSet::default();
    for change in changes.iter().filter(is_acted_on) {
        if change.route == Route::Helm && !comparable_charts.contains(&verifier.address(change)) {
            continue;
        }
        let check = ChangeCheck {
            verifier,
            change,
            subject: verifier.subject(change),
            approved: verifier.approved_for(change),
        };
        check.run(findings);
        if change.route == Route::HelmRelease && change.new.is_some() && !check.approved.is_empty() {
            match check.why_chart_is_not_compared() {
                Some(why) => findings
                    .leaves_out(&check.subject, &format!("is compared without its chart's objects, because {why}.")),
                None => _ = comparable_charts.insert(check.subject.address),
            }
        }
    }
    comparable_charts
}

impl Verifier<'_> {
    pub(super) fn subject(&self, change: &DiffedChange) -> Subject {
        Subject { address: self.address(change), label: self.builder.redactor.show_prose(&change.label()) }
    }
}

struct ChangeCheck<'a> {
    verifier: &'a Verifier<'a>,
    change: &'a DiffedChange,
    subject: Subject,
    approved: Vec<Approved<'a>>,
}

impl ChangeCheck<'_> {
    fn run(&self, findings: &mut Findings) {
        let allowing: Vec<usize> = (0..self.approved.len()).filter(|index| self.allows_action(*index)).collect();
        let is_update = self.change.operation == Operation::Update && !self.is_adopted();
        let has_edits = !self.change.edits().is_empty() || !self.change.setting_edits.is_empty();
        if allowing.is_empty() && !(is_update && (has_edits || self.only_undoes_hashed_scaling())) {
            return self.refuse_action(findings);
        }
        match self.change.operation {
            _ if self.change.new.is_none() => {}
            Operation::Create => self.check_whole(&allowing, findings),
            _ if self.change.route == Route::Patch && self.change.resource.operation == Operation::Create => {
                self.check_whole(&allowing, findings);
            }
            Operation::Replace { .. } if self.is_tainted() => self.check_whole(&allowing, findings),
            Operation::Keep => {}
            // There is no diff to go by.
            _ if self.change.before().is_null()
                || self.change.before().is_unknown()
                || self.change.after().is_unknown() =>
            {
                self.check_whole(&allowing, findings);
            }
            _ => self.check_edits(&allowing, findings),
        }
        self.check_identity(&allowing, findings);
        let is_created = self.change.resource.operation == Operation::Create || self.is_tainted();
        if is_created && self.change.route != Route::Helm && !allowing.is_empty() {
            self.check_new_settings(&allowing, findings);
        }
        if self.only_undoes_hashed_scaling() {
            findings.note(&self.subject, "was scaled outside Terraform, and the apply sets its replicas back.");
        } else if self.change.hashed_drift.is_some() {
            findings.leaves_out(
                &self.subject,
                "differs from its YAML in the cluster, and the plan holds only hashes of the live values.",
            );
        }
        if self.change.resource.importing && self.change.name().name.is_none() {
            findings.leaves_out(&self.subject, "is imported, and a review does not record the id that is imported.");
        }
        let setting = |name: &str| self.change.setting(name);
        if !setting("set_wo_revision").is_null() || !setting("data_wo_revision").is_null() {
            findings.leaves_out(&self.subject, "has write-only values, which no plan holds.");
        }
    }

    fn is_tainted(&self) -> bool {
        self.change.resource.reason == "replace_because_tainted"
    }

    fn is_adopted(&self) -> bool {
        self.change.route != Route::Helm
            && (self.change.resource.previous_address.is_some() || self.change.resource.importing)
    }

    fn only_undoes_hashed_scaling(&self) -> bool {
        self.change.hashed_drift.as_ref().is_some_and(|fields| fields == &["spec.replicas"])
    }

    /// A `values` document that was unknown at the approval, and is known now, may have added any value.
    fn excuse_unknown_layers(&self, approved: &Approved<'_>, comparison: &mut Comparison) {
        if had_unknown_layers(approved) && self.change.after().get("more_values").is_null() {
            let excused =
                comparison.different.extract_if(.., |field| field.before.is_none() && field.path.is_within("values"));
            comparison.unknown.extend(excused.map(|field| field.path));
        }
    }

    /// The objects follow from the chart and the values, so they can be compared only where both plans make the same
    /// upgrade.
    fn why_chart_is_not_compared(&self) -> Option<&'static str> {
        let mut counting = self.approved.iter().filter(|approved| approved.approval.merge != Merge::Later);
        let Some(approved) = counting.next().filter(|_| counting.next().is_none()) else {
            return Some("several merges change it");
        };
        let at_address = self.verifier.by_address.get(&*self.subject.address).into_iter().flatten();
        let mut of_approval = at_address.filter(|other| std::ptr::eq(other.approval, approved.approval));
        let fields = self.change.edits().iter().filter_map(|edit| self.verifier.builder.shown_field(self.change, edit));
        let is_same_upgrade = approved.change.actions == self.change.resource.actions
            && self.change.provider_facts.retry.is_none()
            && fields.eq(approved.change.fields.iter().cloned());
        match () {
            () if self.change.lacks_manifest => Some("this job did not render the chart"),
            () if !of_approval.any(|other| other.change.route == Route::Helm) => Some("the approved review shows none"),
            () if !is_same_upgrade => Some("the release is no longer as it was at the approval"),
            () => None,
        }
    }
}

fn had_unknown_layers(approved: &Approved<'_>) -> bool {
    let object = approved.change.object.as_ref().filter(|_| approved.change.route == Route::HelmRelease);
    object.is_some_and(|release| release.get("more_values").is_some())
}
