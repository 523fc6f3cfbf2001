//! Phrases that several rules use.

use crate::report::joined;

/// How many items a sentence names before it counts the rest.
const NAMED: usize = 6;

/// `a`, `a and b`, `a, b and c`, or `a, b, … and 9 more`.
pub fn listed(items: impl IntoIterator<Item = String>) -> String {
    let mut items: Vec<String> = items.into_iter().collect();
    if items.len() > NAMED {
        let more = format!("{} more", items.len() - (NAMED - 1));
        items.truncate(NAMED - 1);
        items.push(more);
    }
    joined(items, "and")
}

/// The form of a word that agrees with `count`.
pub fn singular_or_plural<'a>(count: usize, one: &'a str, several: &'a str) -> &'a str {
    if count == 1 { one } else { several }
}
