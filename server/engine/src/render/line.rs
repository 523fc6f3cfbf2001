//! One line of a diff, in a form that the terminal, the Markdown and the dashboard all draw.

use std::borrow::Cow;
use std::ops::Range;

use crate::report::Path;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Mark {
    Context,
    Added,
    Removed,
    /// Only in an outline: something stays, and is different.
    Changed,
    /// A comment by kubeplan rather than text from the plan, such as `(reordered)`.
    Remark,
}

impl Mark {
    pub fn sign(self) -> char {
        match self {
            Mark::Added => '+',
            Mark::Removed => '-',
            Mark::Changed => '!',
            Mark::Context | Mark::Remark => ' ',
        }
    }
}

#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Line {
    pub mark: Mark,
    /// With its indentation, and without control characters.
    pub text: String,
    /// The bytes of `text` that differ from the line it replaces.
    pub emphasis: Vec<Range<usize>>,
    /// The path of the value that starts on this line. It is empty on a continuation line, and outside listings.
    pub path: Path,
    /// Such as `forces replacement`.
    pub comment: Option<&'static str>,
}

impl Line {
    pub(super) fn new(mark: Mark, indent: usize, text: &str) -> Self {
        let text = format!("{:indent$}{}", "", printable(text));
        Line { mark, text, emphasis: Vec::new(), path: Path::default(), comment: None }
    }

    /// The text in pieces, each with whether it is emphasised.
    pub fn pieces(&self) -> Vec<(&str, bool)> {
        let (mut pieces, mut done) = (Vec::new(), 0);
        for range in &self.emphasis {
            pieces.extend([(&self.text[done..range.start], false), (&self.text[range.clone()], true)]);
            done = range.end;
        }
        pieces.push((&self.text[done..], false));
        pieces.retain(|(piece, _)| !piece.is_empty());
        pieces
    }
}

/// As in a unified diff.
impl std::fmt::Display for Line {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{} {}", self.mark.sign(), self.text)?;
        self.comment.iter().try_for_each(|comment| write!(out, "  # {comment}"))
    }
}

/// Spells out the characters that would move a terminal's cursor, or reorder or hide text.
pub fn printable(text: &str) -> Cow<'_, str> {
    let is_unsafe = |c: char| {
        c.is_control() && c != '\t'
            || matches!(c, '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{feff}')
    };
    if !text.contains(is_unsafe) {
        return Cow::Borrowed(text);
    }
    text.chars().map(|c| if is_unsafe(c) { c.escape_default().to_string() } else { c.to_string() }).collect()
}
