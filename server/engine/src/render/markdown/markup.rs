//! Markdown building blocks that escape their content, so that text from a plan cannot break out, mention anyone or
//! create a link.

use std::borrow::Cow;
use std::fmt::Display;

use super::Medium;
use crate::render::printable;
use crate::report::{self, Severity, Span, counted, spans};

const MAX_NAME_BYTES: usize = 300;
const MAX_LINE_BYTES: usize = 500;
const MAX_NAMED: usize = 8;

fn clipped(text: &str, max_bytes: usize) -> Cow<'_, str> {
    match text.len() > max_bytes {
        true => format!("{}…", &text[..text.floor_char_boundary(max_bytes)]).into(),
        false => text.into(),
    }
}

pub fn code(text: impl Display) -> String {
    report::code(clipped(&printable(&text.to_string()), MAX_NAME_BYTES))
}

/// Code inside raw HTML, where backticks mean nothing.
pub fn html_code(text: &str) -> String {
    let text = printable(text);
    let text = clipped(&text, MAX_NAME_BYTES).replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    format!("<code>{text}</code>")
}

/// A message, remedy or note. A word that GitHub would act on goes into code too, wherever it came from.
pub fn prose(text: &str) -> String {
    let word = |word: &str| if is_inert(word) { word.to_owned() } else { code(word) };
    let span = |span| match span {
        Span::Code(text) => code(text),
        Span::Words(words) => words.split(' ').map(word).collect::<Vec<_>>().join(" "),
    };
    spans(text).map(span).collect()
}

/// Whether GitHub shows the word as it is, with no markup, mention or link.
pub fn is_inert(word: &str) -> bool {
    let is_harmless = |character: char| character.is_alphanumeric() || ".,;:'\"()-/%?!=+…‹›’–×".contains(character);
    // GitHub links `GH-26`, and a repository can define more such prefixes.
    let is_reference = word.split('-').skip(1).any(|rest| rest.starts_with(|first: char| first.is_ascii_digit()));
    let is_address = word.contains("://") || word.to_ascii_lowercase().contains("www.");
    // GitLab runs `/merge` at the start of a line, and links `!7` and `%7`.
    let is_for_gitlab =
        word.starts_with('/') || word.split(['!', '%']).skip(1).any(|rest| rest.starts_with(char::is_alphanumeric));
    word.chars().all(is_harmless) && !is_reference && !is_address && !is_for_gitlab
}

pub fn fenced(language: &str, lines: impl IntoIterator<Item = impl Display>) -> String {
    let line = |line: &dyn Display| format!("{}\n", clipped(&printable(&line.to_string()), MAX_LINE_BYTES));
    let body: String = lines.into_iter().map(|text| line(&text)).collect();
    let longest_run = body.split(|character| character != '`').map(str::len).max().unwrap_or_default();
    let fence = "`".repeat(longest_run.max(2) + 1);
    if body.is_empty() { body } else { format!("{fence}{language}\n{body}{fence}") }
}

/// `title` is HTML, and `parts` are Markdown.
pub fn details(title: &str, parts: &[String]) -> String {
    let parts: Vec<&str> = parts.iter().map(String::as_str).filter(|part| !part.is_empty()).collect();
    format!("<details><summary>{title}</summary>\n\n{}\n</details>", parts.join("\n\n"))
}

pub fn alert(medium: Medium, severity: Severity, body: &str) -> String {
    let label = match (medium, severity) {
        (Medium::Comment, Severity::Danger) => "[!CAUTION]\n",
        (Medium::Comment, Severity::Warning) => "[!WARNING]\n",
        (Medium::Comment, Severity::Note) => "[!NOTE]\n",
        (Medium::Check, Severity::Danger) => "Danger: ",
        (Medium::Check, Severity::Warning) => "Warning: ",
        (Medium::Check, Severity::Note) => "",
    };
    let quoted: Vec<String> =
        format!("{label}{body}").lines().map(|line| format!("> {line}").trim_end().into()).collect();
    quoted.join("\n")
}

/// Phrases such as `2 warnings`, for the counts that are not zero.
pub fn counts(nouns: &[(usize, &str)]) -> Vec<String> {
    nouns.iter().filter(|(count, _)| *count > 0).map(|(count, noun)| counted(*count, noun)).collect()
}

/// Names the first few items, and counts the rest.
pub fn some_of(items: impl IntoIterator<Item = String>) -> String {
    let mut items = items.into_iter();
    let named = items.by_ref().take(MAX_NAMED).collect::<Vec<_>>().join(", ");
    match items.count() {
        0 => named,
        more => format!("{named} and {more} more"),
    }
}
