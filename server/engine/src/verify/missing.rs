//! Checks the approved changes that the new plan does not make. Such a change is fine if the state shows that it is
//! already applied, as it is when an apply is retried.

use foldhash::{HashMap, HashSet};

use super::findings::{Findings, Subject, named};
use super::values::Position;
use super::{Approved, Merge, Verifier, paths};
use crate::assemble::fingerprints;
use crate::diff::{DiffedChange, Edit};
use crate::kube::quantity::Quantity;
use crate::plan::Operation;
use crate::report::{Field, HIDDEN_PART, Route, Shown, Side, Step, code};
use crate::secrets::Place;
use crate::value::Value;

/// What the state says about an approved field that the plan leaves alone.
#[derive(PartialEq)]
enum Progress {
    Applied,
    NotApplied,
    /// The field is hidden and has no fingerprint, or is in a list whose items may have moved.
    Unclear,
}

pub fn check(
    verifier: &Verifier<'_>,
    changes: &[DiffedChange],
    comparable_charts: &HashSet<String>,
    findings: &mut Findings,
) {
    // A release's objects share its address, so their names count too.
    let identity = |change: &DiffedChange| {
        (
            verifier.address(change),
            (change.route == Route::Helm).then(|| verifier.builder.redactor.show_name(change.name())),
        )
    };
    let current = changes.iter().filter(|change| change.resource.deposed.is_none());
    let by_identity: HashMap<_, &DiffedChange> = current.map(|change| (identity(change), change)).collect();
    let own = verifier.approvals.iter().filter(|approval| approval.merge == Merge::Own);
    for change in own.flat_map(|approval| &approval.report.changes) {
        let mut listed = verifier.by_address[&*change.address].iter();
        let approved = listed.find(|approved| std::ptr::eq(approved.change, change)).expect("each change is listed");
        let is_of_release = change.route == Route::Helm;
        let is_comparable = !is_of_release || comparable_charts.contains(&change.address);
        if !is_comparable || change.deposed || approved.does("read") || approved.does("no-op") {
            continue;
        }
        let label = match change.noun() {
            Some(noun) => format!("{} {}", noun.replace('`', "'"), code(change.name.located())),
            None => code(&change.address),
        };
        let subject = Subject { address: change.address.clone(), label };
        let stays = (approved.does("create") || approved.does("update")) && change.whole != Some(Side::Before);
        match (by_identity.get(&(change.address.clone(), is_of_release.then(|| change.name.clone()))), stays) {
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
            // The plan may make the change at another position in the list.
            let has_moved = edited.iter().any(|path| paths::overlap(path, &field.path));
            match item_progress(approved, field, state).unwrap_or_else(|| progress(approved, field, state, &root)) {
                Progress::Applied | Progress::Unclear if has_moved => {}
                Progress::Applied => applied += 1,
                Progress::NotApplied => dropped.push(field.clone()),
                Progress::Unclear => unclear.push(&field.path),
            }
        }
    }
    if !unclear.is_empty() {
        let what = format!(
            "no longer changes in {}, and the state does not show whether the approved value is applied.",
            named(unclear.iter().copied())
        );
        findings.leaves_out(subject, &what);
    }
    if !dropped.is_empty() {
        findings.differs(subject, "has approved changes that this plan does not make.", dropped);
    } else if applied == 0
        && approved.does("delete")
        && !matches!(planned.operation, Operation::Replace { .. } | Operation::Readdress)
    {
        findings
            .leaves_out(subject, "was approved to be replaced, and a state does not show whether that has happened.");
    } else if is_left_alone(planned) && unclear.is_empty() {
        findings.note(subject, "is already applied.");
    } else if applied > 0 && planned.provider_facts.retry.is_none() {
        findings.note(subject, "is already applied in part.");
    }
}

/// A plain item of a list counts wherever it is in that list. `None` for any other field.
fn item_progress(approved: &Approved<'_>, field: &Field, state: &Value) -> Option<Progress> {
    let is_plain = |item: &Shown| matches!(item, Shown::String(_) | Shown::Number(_)) && !item.hides_something();
    let (Step::Index(_), list) = field.path.0.split_last()? else { return None };
    let Some(Shown::List(wanted)) = paths::in_shown(approved.change.object.as_ref(), list).0 else { return None };
    let current = paths::in_value(state, list).filter(|current| !current.holds_unknown())?;
    let is_nested = list.iter().any(|step| matches!(step, Step::Index(_)));
    if !field.before.iter().chain(&field.after).all(is_plain) || is_nested && may_have_moved(approved, field, state) {
        return None;
    }
    let count = |item: &Shown| current.items().iter().filter(|own| own.to_string() == item.to_string()).count();
    let is_kept = |old: &Shown| count(old) > wanted.iter().filter(|own| *own == old).count();
    let is_lacking =
        field.before.as_ref().is_some_and(is_kept) || field.after.as_ref().is_some_and(|new| count(new) == 0);
    Some(if is_lacking { Progress::NotApplied } else { Progress::Applied })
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
    // Only these read their values back, where the others keep what the code says.
    let is_read_back = matches!(approved.change.route, Route::Typed | Route::Other);
    let is_as_stored = |found: &Field| match (&found.before, &found.after) {
        // The state of a typed resource also holds defaults that the diff leaves out.
        (None, _) => found.path != field.path || field.before != found.after,
        // The API server drops `false`, `0` and empty values, and writes `0.5` as `500m`.
        (Some(approved), None) => {
            is_empty(approved) || is_read_back && ["false", "0"].contains(&&*approved.to_string())
        }
        (Some(approved), Some(stored)) => {
            let [approved, stored] = [approved, stored].map(Shown::to_string);
            // The versions `1.1` and `1.10` are the same amount.
            let may_be_respelled = is_read_back || stored.ends_with(char::is_alphabetic);
            !approved.contains(HIDDEN_PART) && approved == stored
                || may_be_respelled
                    && Quantity::parse(&approved).is_some_and(|amount| Some(amount) == Quantity::parse(&stored))
        }
    };
    match with_new.different.iter().all(is_as_stored) {
        true if with_new.undecided.is_empty() => Progress::Applied,
        false if !may_have_moved(approved, field, state) => Progress::NotApplied,
        _ => Progress::Unclear,
    }
}

/// Whether the field is in a list that has neither its approved length nor its old one.
fn may_have_moved(approved: &Approved<'_>, field: &Field, state: &Value) -> bool {
    let Some(end) = field.path.0.iter().position(|step| matches!(step, Step::Index(_))) else { return false };
    let list = &field.path.0[..end];
    let Some(Shown::List(items)) = paths::in_shown(approved.change.object.as_ref(), list).0 else { return true };
    let of_items =
        || approved.change.fields.iter().filter(|own| own.path.0.len() == end + 1 && own.path.0.starts_with(list));
    let (added, removed) =
        (of_items().filter(|own| own.before.is_none()).count(), of_items().filter(|own| own.after.is_none()).count());
    let length = paths::in_value(state, list).map_or(0, |current| current.items().len());
    length != items.len() && length + added != items.len() + removed
}

fn is_empty(value: &Shown) -> bool {
    ["", "[]", "{}", "null"].contains(&value.to_string().as_str())
}
