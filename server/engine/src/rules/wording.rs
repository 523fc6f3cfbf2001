//! Phrases that several rules use.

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
    match items.pop() {
        Some(last) if !items.is_empty() => format!("{} and {last}", items.join(", ")),
        only => only.unwrap_or_default(),
    }
}

/// The form of a word that agrees with `count`.
pub fn agreeing<'a>(count: usize, one: &'a str, several: &'a str) -> &'a str {
    if count == 1 { one } else { several }
}
