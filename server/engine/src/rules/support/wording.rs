//! Phrases that several rules use.

/// The form of a word that agrees with `count`.
pub fn singular_or_plural<'a>(count: usize, one: &'a str, several: &'a str) -> &'a str {
    if count == 1 { one } else { several }
}
