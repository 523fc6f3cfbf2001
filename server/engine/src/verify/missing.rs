//! Checks the approved changes that the new plan does not make. Such a change is fine if the state shows that it is
//! already applied, as it is when an apply is retried.

use foldhash::HashMap;

use super::findings::{Findings, Subject, named};
use super::values::Position;
use super::{Approved, Merge, Verifier, paths};
use crate::assemble::fingerprints;
use crate::diff::{DiffedChange, Edit};
use crate::plan::Operation;
use crate::report::{Field, HIDDEN_PART, Route, Shown, code};
use crate::secrets::Place;
use crate::value::Value;

/// What the state says about an approved field that the plan leaves alone.
#[derive(PartialEq)]
enum Progress {
    Applied,
    NotApplied,
    /// It holds neither the old value nor the approved one, perhaps because the API server rewrote it.
    Unclear,
}

pub fn check(verifier: &Verifier<'_>, changes: &[DiffedChange], findings: &mut Findings) {
    let is_resource = |change: &&DiffedChange| change.route != Route::Helm && change.resource.deposed.is_none();
    let by_address: HashMap<String, &DiffedChange> =
        changes.iter().filter(is_resource).map(|change| (verifier.address(change), change)).collect();
    let own = verifier.approvals.iter().filter(|approval| approval.merge == Merge::Own);
    for change in own.flat_map(|approval| &approval.report.changes) {
        let mut listed = verifier.by_address[&*change.address].iter();
        let approved = listed.find(|approved| std::ptr::eq(approved.change, change)).expect("each change is listed");
        if change.route == Route::Helm || change.deposed || approved.does("read") || approved.does("no-op") {
            continue;
        }
        let label = match change.noun() {
            Some(noun) => format!("{} {}", noun.replace('`', "'"), code(change.name.located())),
            None => code(&change.address),
        };
        let subject = Subject { address: change.address.clone(), label };
        let stays = approved.does("create") || approved.does("update");
        match (by_address.get(&change.address), stays) {
            (None, false) => findings.note(&subject, "is already gone from the state."),
            (None, true) => {
                findings.differs(&subject, "has an approved change, but is not in this plan or its state.", Vec::new())
            }
            (Some(planned), false) if is_left_alone(planned) => {
                findings.differs(&subject, "was approved to be removed, but this plan keeps it.", Vec::new());
            }
            (Some(planned), true) if planned.new.is_some() => check_fields(approved, planned, &subject, findings),
            _ => {}
        }
    }
}

fn is_left_alone(change: &DiffedChange) -> bool {
    change.operation == Operation::Keep || change.resource.deferred.is_some()
}

fn check_fields(approved: &Approved<'_>, planned: &DiffedChange, subject: &Subject, findings: &mut Findings) {
    if planned.resource.deferred.is_some() {
        return findings.differs(subject, "has an approved change, which this plan defers.", Vec::new());
    }
    if planned.old_state().is_none() || planned.after().is_unknown() {
        return;
    }
    let parts = [
        (&approved.change.fields, planned.edits(), planned.after(), fingerprints::object_place(planned)),
        (
            &approved.change.settings,
            &planned.setting_edits[..],
            &planned.latest().settings,
            fingerprints::settings_place(planned),
        ),
    ];
    let (mut dropped, mut unclear, mut applied) = (Vec::new(), Vec::new(), 0);
    for (fields, edits, state, root) in parts {
        let mask = |edit: &Edit| approved.comparer.builder.redactor.show_path(&edit.path);
        let edited: Vec<_> = edits.iter().map(mask).collect();
        let is_edited =
            |field: &Field| edited.iter().any(|path| path.starts_with(&field.path) || field.path.starts_with(path));
        let is_login = |field: &Field| fingerprints::REPOSITORY_LOGIN.iter().any(|name| field.path.is_within(name));
        for field in fields.iter().filter(|field| field.variation.is_none() && !is_edited(field) && !is_login(field)) {
            match progress(approved, field, state, &root) {
                Progress::Applied => applied += 1,
                Progress::NotApplied => dropped.push(field.clone()),
                Progress::Unclear => unclear.push(&field.path),
            }
        }
    }
    if !unclear.is_empty() {
        let what = format!(
            "no longer changes in {}, and the state does not show whether the approved value is applied.",
            named(unclear)
        );
        findings.leaves_out(subject, &what);
    }
    if !dropped.is_empty() {
        findings.differs(subject, "has approved changes that this plan does not make.", dropped);
    } else if is_left_alone(planned) {
        findings.note(subject, "is already applied.");
    } else if applied > 0 && planned.provider_facts.retry.is_none() {
        findings.note(subject, "is already applied in part.");
    }
}

fn progress(approved: &Approved<'_>, field: &Field, state: &Value, root: &Place) -> Progress {
    if field.after == Some(Shown::Unknown) {
        return Progress::Applied;
    }
    if field.path.to_string().contains(HIDDEN_PART) {
        return Progress::Unclear;
    }
    let current =
        paths::in_value(state, &field.path.0).filter(|value| !value.is_null() || field.after == Some(Shown::Null));
    let at = Position::new(root, &field.path);
    let with_new = approved.comparer.compare(&at, field.after.as_ref(), current.as_ref());
    // The state of a typed resource also holds defaults that the diff leaves out.
    if with_new.different.iter().all(|found| found.before.is_none() && found.path != field.path) {
        return if with_new.undecided.is_empty() { Progress::Applied } else { Progress::Unclear };
    }
    let is_old = match &field.before {
        // The old value has no fingerprint, but the new one has, and differs.
        Some(before) if before.hides_something() => true,
        // The API server drops `false`, `0` and empty values.
        None if current.is_none() => !field.after.as_ref().is_some_and(is_zero),
        before => approved.comparer.compare(&at, before.as_ref(), current.as_ref()).is_same(),
    };
    if is_old { Progress::NotApplied } else { Progress::Unclear }
}

fn is_zero(value: &Shown) -> bool {
    ["false", "0", "", "[]", "{}", "null"].contains(&value.to_string().as_str())
}
