//! Finds the values in a column with a credential's name, in SQL's `INSERT` and in comma-separated text.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::Found;
use super::literals;
use crate::secrets::detect::names::{self, Likelihood};
use crate::secrets::{Span, pattern};

static INSERT: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?i)\binto\s+[^\s(]+\s*\(([^()]+)\)\s*values\s*"));

pub fn find(text: &str, found: &mut Vec<Found>) {
    in_csv(text, found);
    if text.contains("INTO ") || text.contains("into ") {
        in_inserts(text, found);
    }
}

fn column_likelihood(column: &str) -> Option<Likelihood> {
    names::likelihood(column.trim().trim_matches(['"', '`'])).filter(|it| *it >= Likelihood::MostlyName)
}

fn in_csv(text: &str, found: &mut Vec<Found>) {
    let header = literals::line_from(text, 0);
    if !header.contains(',') || !header.chars().all(|c| literals::is_name_char(c) || ",\"".contains(c)) {
        return;
    }
    let columns: Vec<_> = header.split(',').map(column_likelihood).collect();
    if columns.iter().all(Option::is_none) {
        return;
    }
    for row in text.lines().skip(1) {
        let mut start = row.as_ptr().addr() - text.as_ptr().addr();
        let end = start + row.len();
        for column in &columns {
            let (cell, after) = literals::quoted(text, start).unwrap_or((start..start, start));
            let comma = text[after.min(end)..end].find(',').map_or(end, |at| after + at);
            let cell = if after == start { start..comma } else { cell };
            found.extend(column.and_then(|likelihood| Found::if_credential(text, cell, likelihood)));
            if comma == end {
                break;
            }
            start = comma + 1;
        }
    }
}

fn in_inserts(text: &str, found: &mut Vec<Found>) {
    let mut statements = INSERT.captures_iter(text.as_bytes()).peekable();
    while let Some(captures) = statements.next() {
        let end = statements.peek().and_then(|next| next.get(0)).map_or(text.len(), |next| next.start());
        let [whole, columns] = [0, 1].map(|group| captures.get(group).map_or(0..0, |found| found.range()));
        let columns: Vec<_> = text[columns].split(',').map(column_likelihood).collect();
        for (column, string) in strings_of_rows(&text[..end], whole.end) {
            let likelihood = columns.get(column).copied().flatten();
            found.extend(likelihood.and_then(|likelihood| Found::if_credential(text, string, likelihood)));
        }
    }
}

/// The strings of `(1, 'a'), (2, md5('b'))`, each with its column.
fn strings_of_rows(text: &str, mut at: usize) -> Vec<(usize, Span)> {
    let (mut strings, mut depth, mut column) = (Vec::new(), 0usize, 0);
    while let Some(character) = text[at..].chars().next() {
        match character {
            '(' if depth == 0 => (depth, column) = (1, 0),
            _ if depth == 0 && character != ',' && !character.is_whitespace() => break,
            ';' => break,
            '(' => depth += 1,
            ')' => depth -= 1,
            ',' if depth == 1 => column += 1,
            '\'' | '"' if let Some((inside, end)) = literals::quoted(text, at) => {
                // Deeper than one call, a string is a setting, as in `crypt('a', gen_salt('bf'))`.
                strings.extend((depth <= 2).then_some((column, inside)));
                at = end;
                continue;
            }
            _ => {}
        }
        at += character.len_utf8();
    }
    strings
}
