//! Answers "did this change?" for an object between two plans. The comment, the comparison of pushes and a reader's
//! "viewed" marks all ask here, so they agree.

use std::collections::HashMap;

use kubeplan_engine::report::Effect;
use uuid::Uuid;

use crate::db::change_summaries::ChangeSummary;

#[derive(Debug)]
pub struct Difference {
    pub status: Status,
    /// As the later plan has it. A dropped change is as the earlier plan had it.
    pub change: ChangeSummary,
    /// Its effect in the earlier plan, if that differs.
    pub previous_effect: Option<Effect>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Status {
    Added,
    Altered,
    Dropped,
    /// It looks the same, but has hidden values, which may differ.
    Hidden,
}

/// How a change differs from the one that had `earlier_digest`. `None` if it is known to be the same.
pub fn status(change: &ChangeSummary, earlier_digest: &[u8], is_same_plan: bool) -> Option<Status> {
    match change.digest == earlier_digest {
        false => Some(Status::Altered),
        true => (change.hides && !is_same_plan).then_some(Status::Hidden),
    }
}

/// The differences between two of these plans, and how many changes are the same in both.
pub fn between(
    plans: &HashMap<Uuid, Vec<ChangeSummary>>,
    from: Option<Uuid>,
    to: Option<Uuid>,
) -> (Vec<Difference>, usize) {
    let [old, new] = [from, to].map(|id| id.and_then(|id| plans.get(&id)).map_or(&[][..], Vec::as_slice));
    let mut unmatched: HashMap<&str, &ChangeSummary> = old.iter().map(|change| (change.id.as_str(), change)).collect();
    let mut differences = Vec::new();
    for change in new {
        let before = unmatched.remove(change.id.as_str());
        if let Some(status) = before.map_or(Some(Status::Added), |before| status(change, &before.digest, from == to)) {
            let previous_effect = before.map(|before| before.effect).filter(|effect| *effect != change.effect);
            differences.push(Difference { status, change: change.clone(), previous_effect });
        }
    }
    let same = new.len() - differences.len();
    for change in old.iter().filter(|change| unmatched.contains_key(change.id.as_str())) {
        differences.push(Difference { status: Status::Dropped, change: change.clone(), previous_effect: None });
    }
    differences.sort_by_key(|difference| (difference.status, difference.change.effect));
    (differences, same)
}
