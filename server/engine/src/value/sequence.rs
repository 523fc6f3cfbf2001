//! Compares two sequences, such as lines or list items, in time that grows no faster than `n log n`.
//!
//! Myers' algorithm gives the best diff but is not linear, so it only ever sees [`WINDOW`] items of each side. Longer
//! sequences are first cut at the items that each side has exactly once. Their diff is right, but may not be the shortest.

use std::hash::Hash;
use std::ops::Range;

use foldhash::HashMap;
use similar::{Algorithm, DiffOp, DiffTag, capture_diff_slices};

const WINDOW: usize = 1024;

/// The steps that turn `old` into `new`. Equal stretches and changed ones alternate.
pub fn steps<T: Eq + Hash>(old: &[T], new: &[T]) -> Vec<DiffOp> {
    if old.len().max(new.len()) <= WINDOW {
        return capture_diff_slices(Algorithm::Myers, old, new);
    }
    let mut kept = Kept::default();
    let (mut from, mut to) = (0, 0);
    for (old_at, new_at) in anchors(old, new) {
        kept.find_between(old, new, from..old_at, to..new_at);
        kept.push(old_at, new_at, 1);
        (from, to) = (old_at + 1, new_at + 1);
    }
    kept.find_between(old, new, from..old.len(), to..new.len());
    kept.change_until(old.len(), new.len());
    kept.steps
}

/// The longest series of items that each side has once, and in the same order.
fn anchors<T: Eq + Hash>(old: &[T], new: &[T]) -> Vec<(usize, usize)> {
    let only_places = |items| {
        let mut places: HashMap<&T, Option<usize>> = HashMap::default();
        for (at, item) in <[T]>::iter(items).enumerate() {
            places.entry(item).and_modify(|place| *place = None).or_insert(Some(at));
        }
        places
    };
    let (in_old, in_new) = (only_places(old), only_places(new));
    let pairs: Vec<(usize, usize)> = old.iter().filter_map(|item| in_old[item].zip(*in_new.get(item)?)).collect();

    // Patience sorting: `ends[n]` is the pair that ends the best series of `n + 1` pairs.
    let (mut ends, mut predecessors) = (Vec::<usize>::new(), Vec::new());
    for (pair, (_, new_at)) in pairs.iter().enumerate() {
        let length = ends.partition_point(|end| pairs[*end].1 < *new_at);
        predecessors.push(length.checked_sub(1).map(|shorter| ends[shorter]));
        match ends.get_mut(length) {
            Some(end) => *end = pair,
            None => ends.push(pair),
        }
    }
    let backwards = std::iter::successors(ends.last().copied(), |pair| predecessors[*pair]);
    let mut series: Vec<_> = backwards.map(|pair| pairs[pair]).collect();
    series.reverse();
    series
}

/// Builds the steps from the equal stretches, which it is given in order.
#[derive(Default)]
struct Kept {
    steps: Vec<DiffOp>,
    old_end: usize,
    new_end: usize,
}

impl Kept {
    fn find_between<T: Eq + Hash>(&mut self, old: &[T], new: &[T], mut from: Range<usize>, mut to: Range<usize>) {
        let pairs = old[from.clone()].iter().rev().zip(new[to.clone()].iter().rev());
        let same_end = pairs.take_while(|(old, new)| old == new).count();
        (from.end, to.end) = (from.end - same_end, to.end - same_end);
        while !from.is_empty() && !to.is_empty() {
            let (old_len, new_len) = (from.len().min(WINDOW), to.len().min(WINDOW));
            let window =
                capture_diff_slices(Algorithm::Myers, &old[from.start..][..old_len], &new[to.start..][..new_len]);
            let mut matched = (0, 0);
            for (tag, old_range, new_range) in window.iter().map(DiffOp::as_tag_tuple) {
                if tag == DiffTag::Equal {
                    self.push(from.start + old_range.start, to.start + new_range.start, old_range.len());
                    matched = (old_range.end, new_range.end);
                }
            }
            // What follows the last match may match in the next window. Always moving on by half keeps the time linear.
            let (old_step, new_step) =
                if matched.0.max(matched.1) >= WINDOW / 2 { matched } else { (old_len, new_len) };
            (from.start, to.start) = (from.start + old_step, to.start + new_step);
        }
        self.push(from.end, to.end, same_end);
    }

    fn push(&mut self, old_index: usize, new_index: usize, len: usize) {
        if len == 0 {
            return;
        }
        self.change_until(old_index, new_index);
        match self.steps.last_mut() {
            Some(DiffOp::Equal { len: so_far, .. }) => *so_far += len,
            _ => self.steps.push(DiffOp::Equal { old_index, new_index, len }),
        }
        (self.old_end, self.new_end) = (old_index + len, new_index + len);
    }

    fn change_until(&mut self, old_end: usize, new_end: usize) {
        let (old_index, new_index) = (self.old_end, self.new_end);
        self.steps.extend(match (old_end - old_index, new_end - new_index) {
            (0, 0) => None,
            (old_len, 0) => Some(DiffOp::Delete { old_index, old_len, new_index }),
            (0, new_len) => Some(DiffOp::Insert { old_index, new_index, new_len }),
            (old_len, new_len) => Some(DiffOp::Replace { old_index, old_len, new_index, new_len }),
        });
    }
}

#[cfg(test)]
mod tests {
    use super::{DiffTag, WINDOW, steps};

    /// Checks that the steps cover both sides and keep only equal items. Returns how many items they remove or add.
    fn changed(old: &[u32], new: &[u32]) -> usize {
        let (mut from, mut to, mut changed) = (0, 0, 0);
        for (tag, old_range, new_range) in steps(old, new).iter().map(|step| step.as_tag_tuple()) {
            assert_eq!((old_range.start, new_range.start), (from, to));
            (from, to) = (old_range.end, new_range.end);
            match tag {
                DiffTag::Equal => assert_eq!(old[old_range], new[new_range]),
                _ => changed += old_range.len() + new_range.len(),
            }
        }
        assert_eq!((from, to), (old.len(), new.len()));
        changed
    }

    #[test]
    fn a_few_edits_to_a_long_sequence_give_a_short_diff() {
        let mut random = fastrand::Rng::with_seed(20);
        for distinct in [3, 50, 3000, u32::MAX].repeat(5) {
            let old: Vec<u32> = (0..random.usize(2 * WINDOW..5 * WINDOW)).map(|_| random.u32(..distinct)).collect();
            let mut new = old.clone();
            for _ in 0..10 {
                new.remove(random.usize(..new.len()));
                new.insert(random.usize(..new.len()), random.u32(..distinct));
            }
            assert!(changed(&old, &new) <= 30, "{distinct}");
        }
    }

    #[test]
    fn any_two_long_sequences_give_a_right_diff() {
        let mut random = fastrand::Rng::with_seed(21);
        for distinct in [1, 40, 2000, u32::MAX] {
            let mut sequence = |len: usize| (0..len).map(|_| random.u32(..distinct)).collect::<Vec<_>>();
            let (old, new) = (sequence(WINDOW + 300), sequence(2 * WINDOW + 7));
            assert!(changed(&old, &new) >= new.len() - old.len());
            assert_eq!(changed(&old, &[]), old.len());
            assert_eq!(changed(&new, &new), 0);
        }
    }

    #[test]
    fn an_insertion_longer_than_the_window_is_only_an_insertion() {
        let old: Vec<u32> = (0..3000).collect();
        let new: Vec<u32> = (1..1500).chain(10_000..15_000).chain(1500..2999).collect();
        assert_eq!(changed(&old, &new), 5002);
    }
}
