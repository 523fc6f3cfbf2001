//! Finds where an assigned value ends. The value may be quoted, unquoted, a list, a YAML block or a heredoc.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::{Name, Values};
use crate::secrets::detect::names::Likelihood;
use crate::secrets::detect::placeholders;
use crate::secrets::detect::scan::literals::{self, Extent};
use crate::secrets::pattern;

/// Matches code that gets a value from elsewhere: a call, an index or a member.
static EXPRESSION: LazyLock<Regex> = LazyLock::new(|| {
    let call = r#"(?:(?:await|new) )?\$?[A-Za-z_][A-Za-z_.:>-]*(?:\((?:["'$)]|[a-z_.]+[,()\[])|\[["'$])"#;
    pattern(&format!(
        r"\A(?:{call}|(?:self|this|config|settings|args|options|env|request|req|ctx|props|params|process\.env)\.[A-Za-z_.]+(?:[\s;,)}}]|\z))"
    ))
});

impl Name<'_> {
    /// The value that begins at `start`, however it is written.
    pub(super) fn assigned(&self, start: usize, extent: Extent, likelihood: Likelihood) -> Values {
        let (text, line) = (self.text, literals::line_from(self.text, start));
        let spans = match line.as_bytes() {
            // With a space before it, this is JavaScript's string and not a shell's command.
            [b'`', ..]
                if text[..start].ends_with("= ")
                    && let Some(length) = line[1..].find('`') =>
            {
                Vec::from_iter((!line[1..1 + length].contains(' ')).then_some(start + 1..start + 1 + length))
            }
            [b'('] => {
                let next = text.len() - text[start + 1..].trim_start().len();
                return self.string_at(next, likelihood);
            }
            [] | [b'`', ..] | [b'/', b'/', ..] => Vec::new(),
            _ if self.closes_string(start) => Vec::new(),
            _ if let Some((inside, _)) = literals::quoted(text, start) => vec![inside],
            [b'|' | b'>'] | [b'|' | b'>', b'-' | b'+'] => {
                vec![literals::trimmed(text, literals::indented_block(text, start, self.prefix.len()))]
            }
            [b'<', b'<', ..] if let Some(lines) = literals::heredoc(text, start) => vec![lines],
            [b'['] | [b'[', b'"' | b'\'' | b' ' | b']', ..] => literals::items(text, start),
            [b'[', .., b']'] => literals::items(text, start),
            [b'{'] | [b'{', b'"' | b'\'' | b' ' | b'}' | b'\\', ..] => Vec::new(),
            // SQL Server takes a password with a semicolon in braces.
            [b'{', second, ..] if *second != b'{' && text[..start].ends_with('=') => {
                let end = line.find("};").or(line.rfind('}')).map_or(line.len(), |at| at + 1);
                return vec![(start..start + end, likelihood)];
            }
            [b'{', ..] if line.split('}').next().is_some_and(|map| map.contains(": ")) => Vec::new(),
            _ if EXPRESSION.is_match(line.as_bytes()) => {
                Vec::from_iter(placeholders::fallback(line).map(|span| start + span.start..start + span.end))
            }
            _ => vec![literals::bare(text, start, extent, self.quote_at(start))],
        };
        spans.into_iter().map(|span| (span, likelihood)).collect()
    }

    /// The quoted string at `start`, if there is one.
    pub(super) fn string_at(&self, start: usize, likelihood: Likelihood) -> Values {
        Vec::from_iter(literals::quoted(self.text, start).map(|(inside, _)| (inside, likelihood)))
    }

    /// The value `Bearer x` that begins at `start`, including its scheme.
    pub(super) fn after_scheme(&self, start: usize) -> Values {
        let credential = start + placeholders::scheme_length(literals::line_from(self.text, start));
        let end = literals::bare(self.text, credential, Extent::Word, self.quote_at(start)).end;
        vec![(start..end, self.likelihood)]
    }

    /// The quote of the string that `at` is inside, if it is inside one.
    pub(super) fn quote_at(&self, at: usize) -> Option<u8> {
        let prefix = literals::line_to(self.text, at);
        // A line this long is probably JSON.
        if prefix.len() > 500 { Some(b'"') } else { literals::open_quote(prefix) }
    }

    /// Whether the quote at `at` closes a string, as the second quote in `echo "Password: " && read` does.
    pub(super) fn closes_string(&self, at: usize) -> bool {
        if let Some(rest) = self.text[at..].strip_prefix("\\\"") {
            return rest.starts_with(' ');
        }
        let is_open = self.text.as_bytes().get(at).is_some_and(|quote| Some(*quote) == self.quote_at(at));
        is_open && !self.text[at + 1..].starts_with(|c: char| c.is_alphanumeric())
    }
}
