//! Tells the objections that a change brings about from those that the object already met.

use crate::expression::{FieldRead, Seen};
use crate::policy::{Objection, Outcome};
use crate::predict::PredictedChange;
use crate::report::Route;

/// `None` if the object as it is today meets the same objection, for the same fields and values.
pub fn without_old(mut objection: Objection, of_old: &[Objection]) -> Option<Objection> {
    // What is not known, such as who applies, may be different this time.
    if objection.reads.is_empty() && objection.outcome != Outcome::Violated {
        return Some(objection);
    }
    let is_same = |old: &&Objection| old.validation == objection.validation && old.outcome == objection.outcome;
    let known: Vec<&Objection> = of_old.iter().filter(is_same).collect();
    let is_old = |read: &FieldRead| known.iter().flat_map(|old| &old.reads).any(|old| is_same_read(old, read));
    objection.reads.retain(|read| !is_old(read));
    (known.is_empty() || !objection.reads.is_empty()).then_some(objection)
}

/// A label is just as absent when the object gets its first other label, or loses its last.
fn is_same_read(old: &FieldRead, new: &FieldRead) -> bool {
    let holds = |outer: &FieldRead, inner: &FieldRead| {
        let rest = inner.path.0.strip_prefix(&outer.path.0[..]);
        rest.is_some_and(|rest| rest.iter().all(|step| step.as_field().is_some()))
    };
    match (&old.seen, &new.seen) {
        (Seen::Absent, Seen::Absent) => holds(old, new) || holds(new, old),
        (Seen::Absent, Seen::Present) => holds(old, new) && old.path.is_within("metadata"),
        _ => old == new,
    }
}

/// A patch has no old object to compare with, so only an objection to the patched fields can be new.
pub fn is_touched_by_patch(objection: &Objection, change: &PredictedChange) -> bool {
    let is_patched = |read: &FieldRead| {
        let dotted = read.path.fields().take(2).collect::<Vec<_>>().join(".");
        !change.latest().body.at(&dotted).is_null()
    };
    change.route != Route::Patch || objection.outcome == Outcome::Violated || objection.reads.iter().any(is_patched)
}
