//! Limits what the YAML aliases of all the texts of one review may copy. Without this limit, a small plan of many texts,
//! each just within its own limit, could use up a server's memory.
//!
//! Any stage may read a text, and a review runs on one thread, so the thread holds the budget. Once the budget is spent, it
//! stays spent: a text that the search for secrets could not read is not read later either.

use std::cell::Cell;

/// For each review, on top of the size of its plan. A text counts each time that a stage reads it.
pub(super) const BYTES: usize = 64 << 20;

thread_local! {
    static LEFT: Cell<usize> = const { Cell::new(usize::MAX) };
}

/// The budget holds until this is dropped.
#[must_use]
pub struct AliasBudget(());

impl AliasBudget {
    pub fn for_plan(plan: &[u8]) -> Self {
        LEFT.set(BYTES + plan.len());
        AliasBudget(())
    }
}

impl Drop for AliasBudget {
    fn drop(&mut self) {
        LEFT.set(usize::MAX);
    }
}

/// Returns whether the budget had that much left.
pub(super) fn spend(bytes: usize) -> bool {
    let left = LEFT.get().checked_sub(bytes);
    LEFT.set(left.unwrap_or(0));
    left.is_some()
}
