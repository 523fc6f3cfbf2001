//! Finds the value that a text gives to a credential's name: `password=x`, `"token": "x"`, `--api-key x`,
//! `define('DB_PASSWORD', 'x')` and their like.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::literals::{self, BLANK, Reach, in_name};
use super::names::Likelihood::{self, Certain, Plausible, Possible, Remote};
use super::names::{self, Hint, STEMS};
use super::patterns::Found;
use super::vocabulary::{COLUMN_TYPES, TAG_WORDS};
use super::{nearby, pointers, spelling};
use crate::secrets::{Span, pattern};

/// From the end of a name to the value beside it, over at most two other fields.
static TO_VALUE: LazyLock<Regex> = LazyLock::new(|| {
    let key = |name: &str| format!(r#"\\?["']?{name}\\?["']?[ \t]*[:=][ \t]*"#);
    let (other, value) = (key(r"(?:type|description|sensitive|secure|required)"), key(r"(?i:[a-z_]*value|default)"));
    pattern(&format!(r#"\A\\?["']?[\s,;]*(?:[:=]?\s*\{{\s*)?(?:{other}[^\n,{{}}]*[\s,]+){{0,2}}{value}"#))
});

/// Code that gets a value from elsewhere: a call, an index or a member.
static EXPRESSION: LazyLock<Regex> = LazyLock::new(|| {
    let call = r#"(?:(?:await|new) )?\$?[A-Za-z_][A-Za-z_.:>-]*(?:\((?:["'$)]|[a-z_.]+[,()\[])|\[["'$])"#;
    pattern(&format!(
        r"\A(?:{call}|(?:self|this|config|settings|args|options|env|request|req|ctx|props|params|process\.env)\.[A-Za-z_.]+(?:[\s;,)}}]|\z))"
    ))
});

pub fn find(text: &str, found: &mut Vec<Found>) {
    let mut done = 0;
    for stem in STEMS.find_iter(text) {
        if stem.start() < done {
            continue;
        }
        let start = text[..stem.start()].trim_end_matches(in_name).len();
        done = text.len() - text[stem.end()..].trim_start_matches(in_name).len();
        let hint = Hint::of(&text[start..done]);
        let Some(likelihood) = hint.own else { continue };
        if text[..start].ends_with("checksum/") {
            continue;
        }
        let name = Name { text, span: start..done, lead: literals::line_to(text, start), hint, likelihood };
        let (mut values, known) = (name.values(), found.len());
        values.extend(nearby::members(text, name.span.clone(), hint));
        let has_pointer = values.iter().any(|(span, _)| pointers::is_placeholder(&text[span.clone()]));
        for (span, likelihood) in values {
            let value = &text[span.clone()];
            // The scheme of an Authorization header is no secret, and neither is the variable before a fallback.
            let fallback = pointers::is_variable(value).then(|| pointers::fallback(value)).flatten();
            let secret = fallback.unwrap_or(pointers::scheme_length(value)..value.len());
            if let Some(whole) = Found::judged(text, span.clone(), likelihood) {
                done = done.max(span.end);
                found.push(Found { span: span.start + secret.start..span.start + secret.end, ..whole });
            }
        }
        let is_telling = likelihood >= Likelihood::MostlyName || hint.members > Some(Plausible);
        if found.len() == known && is_telling && !has_pointer {
            nearby::find(text, name.span, found);
        }
    }
}

/// Like `latest`, `v2` or `build-42a`.
fn is_usual_tag(tag: &str) -> bool {
    let mut pieces = spelling::pieces(tag);
    pieces.next().is_some_and(|first| TAG_WORDS.has(first))
        && pieces.all(|piece| piece.len() == 1 || spelling::is_hex(piece) || TAG_WORDS.has(piece))
}

/// A telling name in a text.
struct Name<'a> {
    text: &'a str,
    span: Span,
    /// What stands before it on its line.
    lead: &'a str,
    hint: Hint,
    likelihood: Likelihood,
}

type Values = Vec<(Span, Likelihood)>;

impl Name<'_> {
    fn as_str(&self) -> &str {
        &self.text[self.span.clone()]
    }

    fn opens_line(&self) -> bool {
        matches!(self.lead.trim_matches([' ', '\t', '"', '\'', '-', '#', ';']), "" | "export" | "ENV" | "set")
    }

    fn is_flag(&self) -> bool {
        self.as_str().starts_with('-')
    }

    fn at_most(&self, likelihood: Likelihood) -> Likelihood {
        self.likelihood.min(likelihood)
    }

    fn values(&self) -> Values {
        let text = self.text;
        if self.lead.ends_with("</") || self.lead.ends_with('<') {
            return Vec::new();
        }
        if let Some(start) = self.value_beside() {
            return self.assigned(start, Reach::Line, self.hint.below("value").own.unwrap_or(self.likelihood));
        }
        if self.lead.ends_with("${") {
            let start = self.span.start - 2;
            let line = literals::line_from(text, start);
            let fallback = pointers::fallback(&line[..line.find('}').map_or(0, |at| at + 1)]);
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
        let is_in_action = self.lead.rfind("{{") > self.lead.rfind("}}");
        if is_in_action || text[..closed].ends_with(']') && rest.starts_with("= ") {
            let operator = [":=", "="].into_iter().find(|operator| rest.starts_with(operator));
            return operator.map_or(Vec::new(), |operator| self.string_at(after(operator), self.likelihood));
        }
        let operator = ["===", "!==", "==", "!=", "=>", ":=", "?=", "||=", "-> ", "=", ":", ",", "("];
        match operator.into_iter().find(|operator| rest.starts_with(operator)) {
            Some(operator @ ("===" | "!==" | "==" | "!=")) => self.string_at(after(operator), self.likelihood),
            Some(",") if is_quoted => self.next_argument(after(",")),
            // Ruby's `set :password, "x"` and Erlang's `{password, <<"x">>}`.
            Some(",") if self.lead.ends_with(" :") || self.lead.ends_with('{') => {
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
            None if at > closed => self.after_blank(at),
            None => Vec::new(),
        }
    }

    fn is_variable(&self) -> bool {
        !self.as_str().contains(|c: char| c.is_ascii_lowercase())
    }

    /// Where the value starts in `name: PASSWORD, value: x`, or in `password: {value: x}`.
    fn value_beside(&self) -> Option<usize> {
        let rest = &self.text.as_bytes()[self.span.end..self.text.len().min(self.span.end + 400)];
        let key = self.lead.trim_end_matches([' ', '\t', '"', '\'', '\\']).strip_suffix([':', '=']);
        let is_labelled =
            key.is_some_and(|key| names::is_label(&key[key.trim_end_matches(|c: char| !"{,".contains(c)).len()..]));
        let opens_block = rest.iter().find(|byte| !b" \t\"'\\:=".contains(byte)) == Some(&b'{');
        (is_labelled || opens_block).then(|| Some(self.span.end + TO_VALUE.find(rest)?.end())).flatten()
    }

    fn string_at(&self, start: usize, likelihood: Likelihood) -> Values {
        Vec::from_iter(literals::quoted(self.text, start).map(|(inside, _)| (inside, likelihood)))
    }

    /// `define('PASSWORD', 'x')` and `["--password", "x"]`. In any other list, the next item is just another name.
    fn next_argument(&self, start: usize) -> Values {
        let is_first = self.lead.trim_end_matches([' ', '"', '\'', '\\']).ends_with('(');
        let next = self.text[start..].trim_start_matches(['"', '\'', '\\']);
        let is_name = STEMS.is_match(&next[..next.len() - next.trim_start_matches(in_name).len()]) && !self.is_flag();
        match next.starts_with("--") {
            true => Vec::new(),
            false if self.is_flag() || is_first && !is_name => self.string_at(start, self.likelihood),
            false => self.string_at(start, self.at_most(Possible)),
        }
    }

    /// With no space after it, a colon is more often that of an image, a host or an ARN.
    fn after_colon(&self, start: usize) -> Values {
        if let string @ [_] = &self.string_at(start, self.likelihood)[..] {
            return if self.closes_string(start) { Vec::new() } else { string.to_vec() };
        }
        let value = literals::bare(self.text, start, Reach::Word, self.quote_at(start));
        let word = &self.text[value.clone()];
        // A flag on Windows, or a key of a properties file.
        let is_password = self.as_str().to_ascii_lowercase().ends_with("password");
        let is_key =
            self.lead == "/" || self.lead.ends_with(" /") || self.lead.is_empty() && self.as_str().contains('.');
        if is_password && is_key {
            return vec![(value, self.likelihood)];
        }
        let is_qualified = self.lead.ends_with(['/', ':', '@']) || word.starts_with(['/', ':']);
        let is_image_name = self.likelihood < Certain
            || self.as_str().contains(['-', '.']) && !self.as_str().to_ascii_lowercase().starts_with("x-");
        let is_commit = |part: &str| matches!(part.len(), 7..=16 | 40) && spelling::is_hex(part);
        let is_version = word.trim_start_matches('v').starts_with(|c: char| c.is_ascii_digit()) && word.contains('.');
        let is_tag = is_version || word.contains(['@', '/']) || word.split('-').any(is_commit);
        match () {
            () if is_qualified || is_tag && (is_image_name || self.lead.contains("image")) || is_version => Vec::new(),
            () if is_usual_tag(word) && (is_image_name || !self.as_str().to_ascii_lowercase().contains("pass")) => {
                Vec::new()
            }
            () if is_image_name => vec![(value, self.at_most(Possible))],
            () => vec![(value, self.likelihood)],
        }
    }

    fn quote_at(&self, at: usize) -> Option<u8> {
        let lead = literals::line_to(self.text, at);
        // So long a line is JSON.
        if lead.len() > 500 { Some(b'"') } else { literals::open_quote(lead) }
    }

    /// As the second quote of `echo "Password: " && read` does.
    fn closes_string(&self, at: usize) -> bool {
        if let Some(rest) = self.text[at..].strip_prefix("\\\"") {
            return rest.starts_with(' ');
        }
        let is_open = self.text.as_bytes().get(at).is_some_and(|quote| Some(*quote) == self.quote_at(at));
        is_open && !self.text[at + 1..].starts_with(|c: char| c.is_alphanumeric())
    }

    fn after_operator(&self, operator: &str, start: usize, is_quoted: bool) -> Values {
        let line = literals::line_from(self.text, start);
        if line.is_empty() || line.starts_with("# ") {
            return Vec::new();
        }
        if operator == ":" && pointers::scheme_length(line) > 0 {
            return self.after_scheme(start);
        }
        let (word, rest) = line.split_once(BLANK).unwrap_or((line, ""));
        let is_plain = |word: &str| word.bytes().all(|byte| byte.is_ascii_alphabetic());
        let is_type = |word: &str| matches!(word, "str" | "string" | "String" | "Optional" | "bytes");
        if operator == ":" && self.lead.contains('(') && line.split([',', ')', '[']).next().is_some_and(is_type) {
            return Vec::new();
        }
        if operator == ":" && is_plain(word) {
            // `password: str = "x"` declares a type.
            if let Some(value) = rest.strip_prefix("= ") {
                return self.assigned(start + line.len() - value.len(), Reach::Word, self.likelihood);
            }
            let is_sentence = !self.opens_line()
                || line.ends_with('.')
                || rest.split(' ').any(|word| ["the", "to", "of"].contains(&word));
            if is_sentence
                && rest.starts_with(|c: char| c.is_ascii_lowercase())
                && (word.len() < 3 || spelling::is_word(word))
            {
                return Vec::new();
            }
        }
        let is_own_line = self.opens_line() && !(is_quoted && self.lead.trim().len() > 1) && !line.starts_with('$');
        let is_in_connection_string = self.lead.trim_end().ends_with(';') && self.lead.contains('=');
        let reach = if is_own_line && !self.may_precede_command(start) || is_in_connection_string {
            Reach::Line
        } else {
            Reach::Word
        };
        self.assigned(start, reach, self.likelihood)
    }

    /// In a script, `NAME=value` ends at a space. In a file of variables, where the next line is one too, it may not.
    fn may_precede_command(&self, start: usize) -> bool {
        let line = literals::line_from(self.text, start);
        let next_line = self.text[start + line.len()..].trim_start();
        let is_in_list =
            next_line.trim_start_matches(in_name).starts_with('=') || next_line.is_empty() && self.text.contains('\n');
        let is_script = self.text.starts_with("#!") || line.contains(" -") || line.contains(['"', '\'', '|']);
        self.is_variable() && self.text[self.span.end..].starts_with('=') && (is_script || !is_in_list)
    }

    fn after_scheme(&self, start: usize) -> Values {
        let credential = start + pointers::scheme_length(literals::line_from(self.text, start));
        let end = literals::bare(self.text, credential, Reach::Word, self.quote_at(start)).end;
        vec![(start..end, self.likelihood)]
    }

    /// `ENV NAME x`, `proxy_set_header NAME x` or `RequestHeader set NAME x`.
    fn follows_setter(&self) -> bool {
        let lead = self.lead.trim_end_matches('$').to_ascii_lowercase();
        match lead.split_ascii_whitespace().take(4).collect::<Vec<_>>()[..] {
            ["env" | "set" | "setenv" | "define" | "header" | "header_up" | "header_down"] => true,
            [directive] => directive.ends_with("_header") || directive.ends_with("_param"),
            [_, "set-header" | "add-header"] | ["header" | "requestheader", "set" | "add" | "append"] => true,
            _ => false,
        }
    }

    /// `npm config set NAME x`, or `git config --global NAME x`.
    fn is_configured(&self) -> bool {
        // A scope can be joined to the name, as in `//registry/:_authToken`.
        let lead = self.lead.trim_end_matches(|c| !BLANK.contains(&c)).to_ascii_lowercase();
        let mut words =
            lead.rsplit([' ', '\t', '"', '\'', '(']).filter(|word| !word.is_empty() && !word.starts_with('-'));
        matches!(
            (words.next(), words.next()),
            (Some("set"), Some("config" | "configure"))
                | (Some("config"), Some("git" | "poetry" | "bundle"))
                | (Some("\\set"), None)
        )
    }

    /// `requirepass x`, `--token x`, `PASSWORD 'x'`; or the name is just a word in a sentence.
    fn after_blank(&self, start: usize) -> Values {
        let line = literals::line_from(self.text, start);
        let is_set = self.follows_setter();
        if is_set && pointers::scheme_length(line) > 0 {
            return self.after_scheme(start);
        }
        // Go declares a type between the name and the value.
        if let Some(value) = line.strip_prefix("string = ") {
            return self.string_at(start + line.len() - value.len(), self.likelihood);
        }
        if line.starts_with(['{', '#', '|', '>', '<', '[']) && !line.starts_with("{{")
            || self.lead.ends_with('$') && !is_set
            || self.lead.ends_with('/')
        {
            return Vec::new();
        }
        let is_string = literals::quoted(self.text, start).is_some();
        let line = line.split_once(" #").map_or(line, |(uncommented, _)| uncommented);
        let is_one_word = !line.trim_end_matches([';', '\\', ' ']).contains(BLANK);
        let ends_sentence =
            line.strip_suffix(['.', ':', '!']).is_some_and(|word| word.bytes().all(|byte| byte.is_ascii_lowercase()));
        // No sentence begins with `db.password` or `BindPassword`.
        let is_compound = || spelling::pieces(self.as_str()).count() > 1 || self.as_str() == "requirepass";
        let is_directive = self.lead.trim().is_empty()
            && (self.text.contains('\n') || is_compound())
            && (is_one_word && !ends_sentence || is_string);
        let is_password = self.likelihood == Certain
            && ["pass", "psk"].iter().any(|stem| self.as_str().to_ascii_lowercase().contains(stem));
        let likelihood = match () {
            () if self.is_flag() && line.starts_with('-') => return Vec::new(),
            () if spelling::pieces(line).next().is_some_and(|word| COLUMN_TYPES.has_in_any_case(word))
                && !is_string =>
            {
                Remote
            }
            () if self.is_flag() || is_directive || is_set || self.is_configured() || is_string && is_password => {
                self.likelihood
            }
            () if self.likelihood == Certain => Possible,
            () if is_string => self.at_most(Possible),
            () => Remote,
        };
        self.assigned(start, Reach::Word, likelihood)
    }

    /// The value that begins at `start`, however it is written.
    fn assigned(&self, start: usize, reach: Reach, likelihood: Likelihood) -> Values {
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
                vec![literals::trimmed(text, literals::indented_block(text, start, self.lead.len()))]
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
                Vec::from_iter(pointers::fallback(line).map(|span| start + span.start..start + span.end))
            }
            _ => vec![literals::bare(text, start, reach, self.quote_at(start))],
        };
        spans.into_iter().map(|span| (span, likelihood)).collect()
    }
}
