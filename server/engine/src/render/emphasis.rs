//! Highlights the words in which a line differs from the one it replaces.

use std::ops::Range;

use similar::{Algorithm, DiffTag, capture_diff_slices};

use super::{Line, Mark};

const MAX_LINE_BYTES: usize = 2000;

pub fn add(lines: &mut [Line]) {
    let mut runs = lines.chunk_by_mut(|a, b| a.mark == b.mark).peekable();
    while let Some(removed) = runs.next() {
        let replaces = |next: &&mut [Line]| removed[0].mark == Mark::Removed && next[0].mark == Mark::Added;
        if let Some(added) = runs.next_if(replaces) {
            removed.iter_mut().zip(added).for_each(|(old, new)| compare(old, new));
        }
    }
}

fn compare(old: &mut Line, new: &mut Line) {
    if old.text.len().max(new.text.len()) > MAX_LINE_BYTES {
        return;
    }
    let (old_words, new_words) = (words(&old.text), words(&new.text));
    let bytes = |words: &[&str], range: Range<usize>| {
        let length = |end: usize| words[..end].iter().map(|word| word.len()).sum();
        length(range.start)..length(range.end)
    };
    let (mut old_ranges, mut new_ranges, mut shares_a_word) = (Vec::new(), Vec::new(), false);
    for step in capture_diff_slices(Algorithm::Myers, &old_words, &new_words) {
        match step.as_tag_tuple() {
            (DiffTag::Equal, kept, _) => {
                shares_a_word |= old_words[kept].iter().any(|word| word.starts_with(char::is_alphanumeric))
            }
            (_, removed, added) => {
                old_ranges.extend((!removed.is_empty()).then(|| bytes(&old_words, removed)));
                new_ranges.extend((!added.is_empty()).then(|| bytes(&new_words, added)));
            }
        }
    }
    let is_ordered = |ranges: &[Range<usize>]| ranges.is_sorted_by(|a, b| a.end <= b.start);
    if shares_a_word && is_ordered(&old_ranges) && is_ordered(&new_ranges) {
        (old.emphasis, new.emphasis) = (old_ranges, new_ranges);
    }
}

fn words(mut text: &str) -> Vec<&str> {
    let mut words = Vec::new();
    while let Some(first) = text.chars().next() {
        let length = text.find(|c: char| !c.is_alphanumeric()).unwrap_or(text.len()).max(first.len_utf8());
        words.push(&text[..length]);
        text = &text[length..];
    }
    words
}
