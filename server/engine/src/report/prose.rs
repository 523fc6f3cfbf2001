//! Keeps text from the plan apart from our own words.

use std::fmt::Display;

const LONGEST_CODE: usize = 300;

/// Text from the plan, fit to stand in a sentence: between backticks that it cannot close.
pub fn code(text: impl Display) -> String {
    let text = text.to_string();
    let mut quoted = String::from("`");
    quoted.extend(text.chars().take(LONGEST_CODE).map(|character| match character {
        '`' => '\'',
        _ if character.is_control() => ' ',
        _ => character,
    }));
    if text.chars().nth(LONGEST_CODE).is_some() {
        quoted.push('…');
    }
    if text.is_empty() {
        quoted.push_str("\"\"");
    }
    quoted.push('`');
    quoted
}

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
