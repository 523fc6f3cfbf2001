//! Finds the value that a text assigns to a credential's name, as in `password=x`, `"token": "x"`, `--api-key x` and
//! `define('DB_PASSWORD', 'x')`.
//!
//! This file finds each name and looks at what follows it. `after_operator` and `after_space` decide whether that is an
//! assignment, and `value` finds where the value ends.

mod after_operator;
mod after_space;
mod value;

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::literals::{self, Extent, is_name_char};
use super::{Found, nearby};
use crate::secrets::detect::names::Likelihood::{self, Plausible, Possible};
use crate::secrets::detect::names::{self, Hint, STEMS};
use crate::secrets::detect::placeholders;
use crate::secrets::{Span, pattern};

/// Matches from the end of a name to the start of its sibling `value`, across at most two other fields.
static TO_VALUE: LazyLock<Regex> = LazyLock::new(|| {
    let key = |name: &str| format!(r#"\\?["']?{name}\\?["']?[ \t]*[:=][ \t]*"#);
    let (other, value) = (key(r"(?:type|description|sensitive|secure|required)"), key(r"(?i:[a-z_]*value|default)"));
    pattern(&format!(r#"\A\\?["']?[\s,;]*(?:[:=]?\s*\{{\s*)?(?:{other}[^\n,{{}}]*[\s,]+){{0,2}}{value}"#))
});

pub fn find(text: &str, found: &mut Vec<Found>) {
    let mut done = 0;
    for stem in STEMS.find_iter(text) {
        if stem.start() < done {
            continue;
        }
        let start = text[..stem.start()].trim_end_matches(is_name_char).len();
        done = text.len() - text[stem.end()..].trim_start_matches(is_name_char).len();
        let hint = Hint::of(&text[start..done]);
        let Some(likelihood) = hint.own else { continue };
        if text[..start].ends_with("checksum/") {
            continue;
        }
        let name = Name { text, span: start..done, prefix: literals::line_to(text, start), hint, likelihood };
        let (mut values, known) = (name.values(), found.len());
        values.extend(nearby::members(text, name.span.clone(), hint));
        let has_placeholder = values.iter().any(|(span, _)| placeholders::is_placeholder(&text[span.clone()]));
        for (span, likelihood) in values {
            let value = &text[span.clone()];
            // `Bearer` is not secret, and in `${PASSWORD:-x}` only the default is.
            let fallback = placeholders::is_variable(value).then(|| placeholders::fallback(value)).flatten();
            let secret = fallback.unwrap_or(placeholders::scheme_length(value)..value.len());
            if let Some(whole) = Found::if_credential(text, span.clone(), likelihood) {
                done = done.max(span.end);
                found.push(Found { span: span.start + secret.start..span.start + secret.end, ..whole });
            }
        }
        let is_strong_name = likelihood >= Likelihood::MostlyName || hint.members > Some(Plausible);
        if found.len() == known && is_strong_name && !has_placeholder {
            nearby::find(text, name.span, found);
        }
    }
}

/// A name in a text that suggests a credential.
struct Name<'a> {
    text: &'a str,
    span: Span,
    /// The text before the name on its line.
    prefix: &'a str,
    hint: Hint,
    likelihood: Likelihood,
}

/// Candidate values, each with how likely its position makes a credential.
type Values = Vec<(Span, Likelihood)>;

impl Name<'_> {
    fn as_str(&self) -> &str {
        &self.text[self.span.clone()]
    }

    fn opens_line(&self) -> bool {
        matches!(self.prefix.trim_matches([' ', '\t', '"', '\'', '-', '#', ';']), "" | "export" | "ENV" | "set")
    }

    fn is_flag(&self) -> bool {
        self.as_str().starts_with('-')
    }

    fn at_most(&self, likelihood: Likelihood) -> Likelihood {
        self.likelihood.min(likelihood)
    }

    /// The values that the text assigns to this name. The syntax that follows the name decides where they are.
    fn values(&self) -> Values {
        let text = self.text;
        if self.prefix.ends_with("</") || self.prefix.ends_with('<') {
            return Vec::new();
        }
        if let Some(start) = self.value_beside() {
            return self.assigned(start, Extent::Line, self.hint.for_member("value").own.unwrap_or(self.likelihood));
        }
        if self.prefix.ends_with("${") {
            let start = self.span.start - 2;
            let line = literals::line_from(text, start);
            let fallback = placeholders::fallback(&line[..line.find('}').map_or(0, |at| at + 1)]);
            return Vec::from_iter(fallback.map(|span| (start + span.start..start + span.end, self.likelihood)));
        }
        let rest = text[self.span.end..].trim_start_matches("[]");
        let closed = text.len() - rest.trim_start_matches(['"', '\'', '\\', ']']).len();
        // A properties file escapes the `=` in a value.
        let continues = text[..closed].ends_with('\\') && !text[closed..].starts_with('=');
        let closed = closed - usize::from(continues);
        let (is_quoted, at) = (closed > self.span.end, literals::skip_blanks(text, closed));
        let rest = &text[at..];
        let after = |operator: &str| literals::skip_blanks(text, at + operator.len());
        // In a template's action, and after an index in code, a word without quotes is a variable.
        let is_in_action = self.prefix.rfind("{{") > self.prefix.rfind("}}");
        if is_in_action || text[..closed].ends_with(']') && rest.starts_with("= ") {
            let operator = [":=", "="].into_iter().find(|operator| rest.starts_with(operator));
            return operator.map_or(Vec::new(), |operator| self.string_at(after(operator), self.likelihood));
        }
        let operator = ["===", "!==", "==", "!=", "=>", ":=", "?=", "||=", "-> ", "=", ":", ",", "("];
        match operator.into_iter().find(|operator| rest.starts_with(operator)) {
            Some(operator @ ("===" | "!==" | "==" | "!=")) => self.string_at(after(operator), self.likelihood),
            Some(",") if is_quoted => self.next_argument(after(",")),
            // Ruby's `set :password, "x"` and Erlang's `{password, <<"x">>}`.
            Some(",") if self.prefix.ends_with(" :") || self.prefix.ends_with('{') => {
                self.string_at(text.len() - text[after(",")..].trim_start_matches('<').len(), self.likelihood)
            }
            Some("(") if at == closed => {
                let takes_name = !self.as_str().to_ascii_lowercase().contains("password");
                self.string_at(after("("), if takes_name { self.at_most(Possible) } else { self.likelihood })
            }
            // psql's own variable, as in `PASSWORD :'name'`.
            Some(":") if at > closed && rest.starts_with(":'") => Vec::new(),
            Some("," | "(") => Vec::new(),
            Some(":") if !is_quoted && at == closed && !rest[1..].starts_with(char::is_whitespace) => {
                self.after_colon(at + 1)
            }
            // `PASSWORD= command` sets nothing.
            Some("=") if at == closed && after("=") > at + 1 && self.is_variable() && !rest.starts_with("=\\") => {
                Vec::new()
            }
            Some(operator) => self.after_operator(operator, after(operator), is_quoted),
            None if at > closed => self.after_space(at),
            None => Vec::new(),
        }
    }

    /// Whether the name is in capitals, like an environment variable.
    fn is_variable(&self) -> bool {
        !self.as_str().contains(|c: char| c.is_ascii_lowercase())
    }

    /// Where the value starts in `name: PASSWORD, value: x`, or in `password: {value: x}`.
    fn value_beside(&self) -> Option<usize> {
        let rest = &self.text.as_bytes()[self.span.end..self.text.len().min(self.span.end + 400)];
        let key = self.prefix.trim_end_matches([' ', '\t', '"', '\'', '\\']).strip_suffix([':', '=']);
        let follows_name_key =
            key.is_some_and(|key| names::is_name_key(&key[key.trim_end_matches(|c: char| !"{,".contains(c)).len()..]));
        let opens_block = rest.iter().find(|byte| !b" \t\"'\\:=".contains(byte)) == Some(&b'{');
        (follows_name_key || opens_block).then(|| Some(self.span.end + TO_VALUE.find(rest)?.end())).flatten()
    }
}
