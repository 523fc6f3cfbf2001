//! Finds where a value starts and ends in a text whose language is not known, such as a script, a properties file or a
//! template. All positions are byte offsets.

use crate::secrets::Span;
use crate::secrets::detect::vocabulary::PROGRAMS;

pub const BLANK: [char; 2] = [' ', '\t'];
/// A line is read no further than this.
const MAX_LINE_BYTES: usize = 8192;

pub fn is_name_char(character: char) -> bool {
    character.is_ascii_alphanumeric() || "_-.".contains(character)
}

/// The rest of the line from `start`, without the blanks at its end.
pub fn line_from(text: &str, start: usize) -> &str {
    let rest = &text[start..text.floor_char_boundary(start + MAX_LINE_BYTES)];
    rest[..rest.find('\n').unwrap_or(rest.len())].trim_end()
}

/// The part of the line before `end`, up to 512 bytes of it.
pub fn line_to(text: &str, end: usize) -> &str {
    let prefix = &text[text.ceil_char_boundary(end.saturating_sub(512))..end];
    &prefix[prefix.rfind('\n').map_or(0, |at| at + 1)..]
}

/// Skips spaces, tabs and the backslashes that continue a line.
pub fn skip_blanks(text: &str, start: usize) -> usize {
    let mut rest = text[start..].trim_start_matches(BLANK);
    while let Some(next) = rest.strip_prefix("\\\n").or(rest.strip_prefix("\\\r\n")) {
        rest = next.trim_start_matches(BLANK);
    }
    text.len() - rest.len()
}

/// The quote that is still open at the end of `prefix`.
pub fn open_quote(prefix: &str) -> Option<u8> {
    let (mut open, mut previous) = (None, b' ');
    for byte in prefix.bytes() {
        open = match (open, byte) {
            _ if previous == b'\\' => open,
            (None, b'\'') if previous.is_ascii_alphabetic() => None,
            (None, b'"' | b'\'') => Some(byte),
            (Some(quote), _) if quote == byte => None,
            _ => open,
        };
        previous = byte;
    }
    open
}

/// The contents of the quoted string that begins at `start`, and the position after its closing quote.
pub fn quoted(text: &str, start: usize) -> Option<(Span, usize)> {
    // Python and C# put a letter or a sign before the quote.
    let start = start
        + usize::from(matches!(text.as_bytes()[start..], [b'b' | b'f' | b'r' | b'u' | b'N' | b'@', b'"' | b'\'', ..]));
    let rest = &text[start..];
    let quote = ["\"\"\"", "'''", "\\\"", "\"", "'", "&quot;"].into_iter().find(|quote| rest.starts_with(quote))?;
    let inside = start + quote.len();
    if quote.len() == 3 {
        let length = text[inside..].find(quote).unwrap_or(text.len() - inside);
        return Some((trimmed(text, inside..inside + length), text.len().min(inside + length + 3)));
    }
    let line = line_from(text, inside);
    let mut at = 0;
    while let Some(character) = line[at..].chars().next() {
        let rest = &line[at..];
        at += match character {
            // SQL and YAML double a quote to escape it.
            '\'' if quote == "'" && at > 0 && rest.starts_with("''") => 2,
            _ if rest.starts_with(quote) => return Some((inside..inside + at, inside + at + quote.len())),
            '\\' => 1 + rest[1..].chars().next().map_or(0, char::len_utf8),
            _ => expansion(rest).unwrap_or(character.len_utf8()),
        };
    }
    Some((inside..inside + at, inside + at))
}

/// The length of the `$(…)`, `${…}`, `{{…}}` or `<%…%>` that a text begins with.
fn expansion(text: &str) -> Option<usize> {
    let (open, close) = match text.as_bytes() {
        [b'$', b'(', ..] => (b'(', b')'),
        [b'$' | b'{', b'{', ..] => (b'{', b'}'),
        [b'<', b'%', ..] => (b'<', b'>'),
        _ => return None,
    };
    let mut depth = 0;
    let closes = |byte: u8| {
        depth += i32::from(byte == open) - i32::from(byte == close);
        byte == close && depth == 0
    };
    text.bytes().take(512).position(closes).map(|at| at + 1)
}

/// How far a value without quotes can go.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Extent {
    Word,
    /// Over spaces, up to a comment, a flag, a command or the next assignment.
    Line,
}

/// The unquoted value that begins at `start`. If the value is inside a longer string, `quote` is what closes that
/// string.
pub fn bare(text: &str, start: usize, extent: Extent, quote: Option<u8>) -> Span {
    let line = line_from(text, start);
    let (mut at, mut depth) = (0, 0);
    while let Some(character) = line[at..].chars().next() {
        let rest = &line[at + character.len_utf8()..];
        let is_separate =
            || rest.is_empty() || extent == Extent::Word && rest.starts_with(BLANK) || begins_assignment(rest);
        let ends = match character {
            ' ' | '\t' => extent == Extent::Word || ends_phrase(rest.trim_start()),
            ';' | ',' | '&' => is_separate() || rest.starts_with(['&', '"', '\'']) || rest.starts_with("amp;"),
            '"' | '\'' => quote == Some(character as u8),
            '\\' => quote.is_some() && rest.starts_with(['n', '"']),
            '<' => rest.starts_with('/'),
            ')' | ']' | '}' => {
                depth == 0
                    && extent == Extent::Word
                    && !rest.starts_with(|c: char| c.is_ascii_alphanumeric())
                    && !rest.contains(is_name_char)
            }
            _ => false,
        };
        if ends {
            break;
        }
        match expansion(&line[at..]) {
            Some(length) => at += length,
            None => {
                depth += i32::from("([{".contains(character)) - i32::from(")]}".contains(character));
                at += character.len_utf8();
            }
        }
    }
    trimmed(text, start..start + at)
}

/// Whether the text begins another assignment, as it does after the separator in `;User Id=app` or `&page=2`.
fn begins_assignment(text: &str) -> bool {
    let text = &text[..text.floor_char_boundary(48)];
    let is_word = |c: char| c.is_ascii_alphabetic() || "_-. ".contains(c);
    let name = &text[..text.len() - text.trim_start_matches(is_word).len()];
    name.trim().len() >= 2 && text[name.len()..].trim_start_matches(|c: char| c.is_ascii_digit()).starts_with('=')
}

fn ends_phrase(rest: &str) -> bool {
    let word = &rest[..rest.find(BLANK).unwrap_or(rest.len())];
    word.starts_with(['#', '-', '\\', '|', '&', '>', '/', '$'])
        || word.starts_with("./")
        || word.trim_start_matches(is_name_char).starts_with('=')
        || PROGRAMS.has(word)
}

/// The words of a shell command from `start`, with their quotes.
pub fn words(text: &str, start: usize) -> impl Iterator<Item = Span> {
    let (mut at, outer) = (start, open_quote(line_to(text, start)));
    std::iter::from_fn(move || {
        let start = skip_blanks(text, at);
        let line = line_from(text, start);
        at = start;
        while let Some(character) = line.get(at - start..).and_then(|rest| rest.chars().next()) {
            let rest = &line[at - start + character.len_utf8()..];
            let is_last = !rest.starts_with(|c: char| !c.is_whitespace());
            at = match character {
                ' ' | '\t' => break,
                '|' | '&' | ';' | '>' | '<' | '#' | ')' if at == start => break,
                ';' if is_last => break,
                '\\' if outer.is_some() && rest.starts_with('n') => break,
                '\\' if rest.starts_with('"') => quoted(text, at).map_or(at + 2, |(_, end)| end),
                '"' | '\'' if outer == Some(character as u8) && (at > start || is_last) => break,
                '"' | '\'' => quoted(text, at).map_or(at + 1, |(_, end)| end),
                _ => at + expansion(&line[at - start..]).unwrap_or(character.len_utf8()),
            };
        }
        (at > start).then_some(start..at)
    })
}

/// A word without the quotes around it.
pub fn unquoted(text: &str, word: Span) -> Span {
    quoted(text, word.start).filter(|(_, end)| *end == word.end).map_or(word, |(inside, _)| inside)
}

/// The lines after the one that holds `at`, for as long as they are indented further than `column`.
pub fn indented_block(text: &str, at: usize, column: usize) -> Span {
    let start = text[at..].find('\n').map_or(text.len(), |end| at + end + 1);
    let is_inside = |line: &&str| line.trim().is_empty() || line.len() - line.trim_start().len() > column;
    start..start + text[start..].split_inclusive('\n').take_while(is_inside).map(str::len).sum::<usize>()
}

/// The lines between `<<EOF` at `start` and `EOF`.
pub fn heredoc(text: &str, start: usize) -> Option<Span> {
    let line = line_from(text, start);
    let marker = line.strip_prefix("<<")?.trim_matches(['-', '~', '\'', '"']);
    let first = start + text[start..].find('\n')? + 1;
    let length: usize =
        text[first..].split_inclusive('\n').take_while(|line| line.trim() != marker).map(str::len).sum();
    marker.chars().all(is_name_char).then(|| trimmed(text, first..first + length))
}

/// The items of the list whose `[` is at `start`, up to the first item that is not a scalar.
pub fn items(text: &str, start: usize) -> Vec<Span> {
    let (mut items, mut at) = (Vec::new(), start + 1);
    loop {
        at = text.len() - text[at..].trim_start_matches(|c: char| c.is_whitespace() || c == ',').len();
        let (item, end) = quoted(text, at).unwrap_or_else(|| {
            let line = line_from(text, at);
            let end = at + line.find([',', ']', '[', '{', ' ', '#']).unwrap_or(line.len());
            (at..end, end)
        });
        if end == at {
            return items;
        }
        items.push(item);
        at = end;
    }
}

pub fn trimmed(text: &str, span: Span) -> Span {
    let start = span.end - text[span.clone()].trim_start().len();
    start..start + text[span].trim().len()
}
