//! Helpers for the sentences in a Report. Text from the plan goes between backticks, so that it can be masked and
//! escaped apart from kubeplan's own words.

use std::borrow::Borrow;
use std::fmt::Display;

/// Quotes text from the plan for a sentence. The text is put on one line, between backticks that it cannot close.
pub fn code(text: impl Display) -> String {
    match on_one_line(&text.to_string()) {
        text if text.is_empty() => "`\"\"`".to_owned(),
        text => format!("`{text}`"),
    }
}

/// `1 stack`, `2 stacks`.
pub fn counted(count: impl Borrow<usize>, noun: &str) -> String {
    let count = *count.borrow();
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// `a`, `a or b`, `a, b or c`.
pub(crate) fn joined(mut items: Vec<String>, conjunction: &str) -> String {
    match items.pop() {
        Some(last) if !items.is_empty() => format!("{} {conjunction} {last}", items.join(", ")),
        only => only.unwrap_or_default(),
    }
}

/// How many items a sentence names before it counts the rest.
const NAMED: usize = 6;

/// `a`, `a and b`, `a, b and c`, or `a, b, … and 9 more`.
pub(crate) fn listed(items: impl IntoIterator<Item = String>) -> String {
    let mut items: Vec<String> = items.into_iter().collect();
    if items.len() > NAMED {
        let more = format!("{} more", items.len() - (NAMED - 1));
        items.truncate(NAMED - 1);
        items.push(more);
    }
    joined(items, "and")
}

/// Replaces backticks and control characters.
pub(crate) fn on_one_line(text: &str) -> String {
    let harmless = |character: char| match character {
        '`' => '\'',
        _ if character.is_control() => ' ',
        _ => character,
    };
    text.chars().map(harmless).collect()
}

/// A part of a sentence: kubeplan's own words, or text that was between backticks.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Span<'a> {
    Words(&'a str),
    Code(&'a str),
}

/// Splits a message, remedy or note at its backticks.
pub fn spans(prose: &str) -> impl Iterator<Item = Span<'_>> {
    let parts = prose.split('`').enumerate().filter(|(_, part)| !part.is_empty());
    parts.map(|(position, part)| if position % 2 == 0 { Span::Words(part) } else { Span::Code(part) })
}

/// The first sentence, and the rest.
pub(crate) fn first_sentence(prose: &str) -> (&str, &str) {
    let mut in_code = false;
    for (at, character) in prose.char_indices() {
        in_code ^= character == '`';
        if !in_code && prose[at..].starts_with(". ") {
            return (&prose[..=at], &prose[at + 2..]);
        }
    }
    (prose, "")
}
