//! Compares a plan with the Reports of the plans that were approved.
//!
//! Suppose a reviewer approved `image: v1 → v2`, and an earlier merge's `replicas: 2 → 3` is not applied yet. The new
//! plan is what was approved if it changes the image to `v2`, with or without the replicas. Two checks decide that:
//!
//! 1. `planned` takes each change of the new plan, and looks for an approval of it.
//! 2. `missing` takes each approved change that the new plan lacks, and checks that it is already applied.
//!
//! Both compare a masked value of a Report with a clear value of the plan, through `values`. Another old value of a field
//! is only noted, because a refresh or another apply changes that.

mod findings;
mod missing;
mod outputs;
mod paths;
mod planned;
mod values;

use foldhash::HashMap;

use crate::assemble::ReportBuilder;
use crate::diff::Diffs;
use crate::objects::ObjectChange;
use crate::report::{Change, Report, Route, Verification};
use findings::Findings;
use values::Comparer;

/// The Report of a plan that passed the check.
pub struct Approval {
    pub report: Report,
    pub merge: Merge,
}

/// When a pull request was merged, compared with the commit that is applied.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Merge {
    /// It approves nothing here. It only shows that the plan would undo a newer change.
    Later,
    /// It brought the commit, so the plan must make all of its changes.
    Own,
    /// Its changes may still be waiting for an apply.
    Earlier,
}

/// One change of an approved plan.
#[derive(Clone, Copy)]
struct Approved<'a> {
    change: &'a Change,
    approval: &'a Approval,
    comparer: Comparer<'a>,
}

struct Verifier<'a> {
    builder: &'a ReportBuilder<'a>,
    approvals: &'a [Approval],
    /// Newest approval first. A change that moves an object is also listed under the object's old address.
    by_address: HashMap<&'a str, Vec<Approved<'a>>>,
}

/// `approvals` come newest first.
pub(crate) fn run(diffs: &Diffs, builder: &ReportBuilder<'_>, approvals: &[Approval]) -> Verification {
    if builder.plan.errored {
        return Verification::impossible(
            "Planning failed, so the plan may lack changes. Fix the error, and plan again.".into(),
        );
    }
    let digests: Vec<_> = approvals.iter().map(|approval| values::digests(&approval.report)).collect();
    let mut verifier = Verifier { builder, approvals, by_address: HashMap::default() };
    for (approval, digests) in approvals.iter().zip(&digests) {
        for change in &approval.report.changes {
            let comparer = Comparer { may_omit: change.omits, ..Comparer::new(builder, &approval.report, digests) };
            for address in change.previous_address.iter().chain([&change.address]) {
                verifier.by_address.entry(address).or_default().push(Approved { change, approval, comparer });
            }
        }
    }
    let mut findings = Findings::default();
    let comparable_charts = planned::check_changes(&verifier, &diffs.changes, &mut findings);
    let comparers = approvals.iter().zip(&digests).map(|(one, digests)| Comparer::new(builder, &one.report, digests));
    outputs::check(&verifier, &comparers.collect::<Vec<_>>(), &diffs.outputs, &mut findings);
    missing::check(&verifier, &diffs.changes, &comparable_charts, &mut findings);
    if !builder.plan.invoked_actions.is_empty() {
        findings.not_compared(None, "The plan invokes provider actions, which a review does not record.".into());
    }
    if diffs.changes.iter().any(|change| change.is_reported()) {
        findings.not_compared(None, "A review does not record which cluster or account a provider connects to.".into());
    }
    findings.finish()
}

impl<'a> Verifier<'a> {
    /// As a Report has it.
    fn address(&self, change: &ObjectChange) -> String {
        self.builder.redactor.mask_name(&change.resource.address).into_owned()
    }

    /// What was approved for the same object, newest first.
    fn approved_for(&self, change: &ObjectChange) -> Vec<Approved<'a>> {
        let name = (change.route == Route::Helm).then(|| self.builder.redactor.show_name(change.name()));
        let is_same = |approved: &&Approved<'_>| match &name {
            Some(name) => approved.change.route == Route::Helm && approved.change.name == *name,
            None => approved.change.route != Route::Helm,
        };
        self.by_address.get(&*self.address(change)).into_iter().flatten().filter(is_same).copied().collect()
    }
}

impl Approved<'_> {
    fn does(&self, action: &str) -> bool {
        self.change.actions.iter().any(|own| own == action)
    }
}
