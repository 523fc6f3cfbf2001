//! Limits what the YAML aliases of all the texts of one review may copy. Without this limit, a small plan of many texts,
//! each just within its own limit, could use up a server's memory.
//!
//! Any stage may read a text, so the review's thread holds the budget, and lends shares of it to other threads. Once the
//! budget or a share is spent, all stays spent: a text that the search for secrets could not read is not read later either.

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

    /// What is left, divided by `parts`.
    pub fn share(parts: usize) -> Share {
        Share(LEFT.get() / parts)
    }
}

#[derive(Clone, Copy)]
pub struct Share(usize);

impl Share {
    /// Runs `work` within this share, on any thread. It also returns what is left of the share.
    pub fn spend_on<Output>(self, work: impl FnOnce() -> Output) -> (Output, Share) {
        let outer = LEFT.replace(self.0);
        let output = work();
        (output, Share(LEFT.replace(outer)))
    }

    /// On the review's thread, takes from the budget what was spent of this share.
    pub fn settle(self, left: Share) {
        LEFT.set(if left.0 == 0 { 0 } else { LEFT.get().saturating_sub(self.0 - left.0) });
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
