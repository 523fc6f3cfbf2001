//! Finds credentials that are near a credential's name without being assigned to it: in the section that the name
//! opens, or elsewhere on the name's line.

use super::Found;
use super::literals::{self, Extent, is_name_char};
use crate::secrets::Span;
use crate::secrets::detect::names::{Hint, Likelihood, STEMS};
use crate::secrets::detect::spelling;

/// How far from a name a value is looked for, in bytes.
const MAX_DISTANCE: usize = 80;
/// The longest value that is found near a name.
const MAX_VALUE_BYTES: usize = 256;
const MAX_MEMBERS: usize = 64;

/// The values in the block that a name opens: `[secrets]`, `passwords = {…}`, or `password:` in a YAML template.
pub fn members(text: &str, name: Span, hint: Hint) -> Vec<(Span, Likelihood)> {
    let (prefix, rest) = (literals::line_to(text, name.start), literals::line_from(text, name.end));
    let opening = rest.trim_start_matches(['"', '\'', ' ', '\t', '=', ':']);
    let next_line = || text[name.end..].find('\n').map_or(text.len(), |at| name.end + at + 1);
    let block = match opening {
        "]" if prefix.trim() == "[" && text[name.end..].contains('\n') => {
            let start = next_line();
            start..text[start - 1..].find("\n[").map_or(text.len(), |at| start + at)
        }
        _ if opening.starts_with('{') && !opening.starts_with("{{") => {
            let start = name.end + rest.len() - opening.len() + 1;
            start..start + text[start..].find(['{', '}']).unwrap_or(0)
        }
        "" if rest.ends_with([':', '=']) && prefix.trim_matches([' ', '\t', '"', '\'', '-']).is_empty() => {
            first_level(text, next_line(), prefix.trim_end_matches(['"', '\'']).len())
        }
        _ => return Vec::new(),
    };
    let is_one_line = !text[block.clone()].contains('\n');
    let entries = text[block.clone()].split(if is_one_line { ',' } else { '\n' }).take(MAX_MEMBERS);
    let member = |entry: &str| {
        let entry = entry.trim().trim_end_matches(',');
        let entry = entry.strip_prefix("- ").unwrap_or(entry);
        let (likelihood, value) =
            match entry.split_once(": ").or(entry.split_once('=').filter(|(_, value)| value.contains(is_name_char))) {
                _ if entry.starts_with(['#', ';', '{']) || entry.ends_with(':') => return None,
                Some((key, value)) => (hint.for_member(key.trim_matches([' ', '"', '\''])).own?, value.trim_start()),
                None if opening.is_empty() && (!entry.contains(' ') || entry.starts_with(['"', '\''])) => {
                    (hint.own?, entry)
                }
                None => (hint.own?.min(Likelihood::Remote), entry.rsplit(' ').next()?),
            };
        let start = value.as_ptr().addr() - text.as_ptr().addr();
        let bare = || literals::bare(text, start, Extent::Line, None);
        let span = literals::quoted(text, start).map_or_else(bare, |(inside, _)| inside);
        Some((span.start..span.end.min(start + value.len()).max(span.start), likelihood))
    };
    entries.filter_map(member).filter(|(span, _)| !span.is_empty()).collect()
}

/// The lines from `start` that are direct children of a key at `column`, up to the first line that is indented further.
fn first_level(text: &str, start: usize, column: usize) -> Span {
    let indent = |line: &str| line.len() - line.trim_start().len();
    let first = indent(literals::line_from(text, start));
    let is_member = |line: &&str| {
        indent(line) == first && (first > column || first == column && line.trim_start().starts_with("- "))
    };
    start
        ..start
            + text[start..].split_inclusive('\n').take(MAX_MEMBERS).take_while(is_member).map(str::len).sum::<usize>()
}

/// Finds words near the name that can only be credentials by their spelling, as in `echo x7Kq2Zp9wT > /run/password`.
pub fn find(text: &str, name: Span, found: &mut Vec<Found>) {
    let (prefix, rest) = (literals::line_to(text, name.start), literals::line_from(text, name.end));
    let mut near = name.start - prefix.len()..name.end + rest.len();
    // The value can be on the next line, or on the line above `name: PASSWORD`.
    if rest.ends_with([':', '=', '(', '>']) {
        near.end += 1 + literals::line_from(text, text.ceil_char_boundary(near.end + 1)).len();
    } else if prefix.trim_start().starts_with("name:") && near.start > 0 && text.is_char_boundary(near.start - 1) {
        let above = literals::line_to(text, near.start - 1);
        near.start -= if above.trim_start().starts_with("- value:") { above.len() + 1 } else { 0 };
    }
    let (start, end) = (
        near.start.max(name.start.saturating_sub(MAX_DISTANCE + MAX_VALUE_BYTES)),
        near.end.min(name.end + MAX_DISTANCE + MAX_VALUE_BYTES),
    );
    let near = text.floor_char_boundary(start)..text.floor_char_boundary(end);
    let separates = |c: char| c.is_whitespace() || "\"'`=,;()[]{}<>&\\".contains(c);
    for word in text[near].split(separates).filter(|word| word.len() >= 7) {
        let start = word.as_ptr().addr() - text.as_ptr().addr();
        let is_near = start + word.len() + MAX_DISTANCE >= name.start && start <= name.end + MAX_DISTANCE;
        // After a backslash, the first letter belongs to an escape.
        if !is_near
            || text[..start].ends_with('\\')
            || STEMS.is_match(word) && spelling::is_written(word)
            || word.starts_with(['-', '%'])
        {
            continue;
        }
        let after = text[start + word.len()..].trim_start_matches(['"', '\'']);
        let is_key = after.starts_with([':', '(']) || after.starts_with('=') && after[1..].starts_with(is_name_char);
        let is_string =
            text[..start].ends_with('\'') && !word.contains(['-', '_', '.']) && spelling::is_password_like(word);
        let likelihood = if is_string { Likelihood::Possible } else { Likelihood::Remote };
        found.extend(Found::if_credential(text, start..start + word.len(), likelihood).filter(|_| !is_key));
    }
}
