//! Spreads a stage's work on a large plan over all cores.
//!
//! How the items are split depends on their number alone, and results come back in order. So equal input gives equal
//! bytes on any machine.

use rayon::prelude::*;

use crate::value::yaml::AliasBudget;

/// Fewer are done sooner than threads start.
pub const MIN_ITEMS: usize = 256;
const PARTS: usize = 16;

/// Calls `work` on consecutive parts of `items`.
pub fn in_parts<Item: Send, Output: Send>(
    items: impl IntoIterator<Item = Item>,
    work: impl Fn(Vec<Item>) -> Output + Sync,
) -> Vec<Output> {
    let items: Vec<Item> = items.into_iter().collect();
    if items.len() < MIN_ITEMS {
        return vec![work(items)];
    }
    let (part_size, share) = (items.len().div_ceil(PARTS), AliasBudget::share(PARTS));
    let parts = items.into_par_iter().chunks(part_size);
    let (outputs, left): (Vec<_>, Vec<_>) = parts.map(|part| share.spend_on(|| work(part))).unzip();
    left.into_iter().for_each(|left| share.settle(left));
    outputs
}

pub fn map<Item: Send, Output: Send>(
    items: impl IntoIterator<Item = Item>,
    work: impl Fn(Item) -> Output + Sync,
) -> Vec<Output> {
    in_parts(items, |part| part.into_iter().map(&work).collect::<Vec<_>>()).into_iter().flatten().collect()
}
