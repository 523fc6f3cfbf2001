//! Reads the value that follows a name and an operator or a comma, as in `password = x`, `token:x` and
//! `define('PASSWORD', 'x')`. It also rules out what only looks like an assignment, such as an image's tag or a
//! sentence.

use super::{Name, Values};
use crate::secrets::detect::names::Likelihood::{Certain, Possible};
use crate::secrets::detect::names::STEMS;
use crate::secrets::detect::scan::literals::{self, BLANK, Extent, is_name_char};
use crate::secrets::detect::vocabulary::TAG_WORDS;
use crate::secrets::detect::{placeholders, spelling};

impl Name<'_> {
    pub(super) fn after_operator(&self, operator: &str, start: usize, is_quoted: bool) -> Values {
        let line = literals::line_from(self.text, start);
        if line.is_empty() || line.starts_with("# ") {
            return Vec::new();
        }
        if operator == ":" && placeholders::scheme_length(line) > 0 {
            return self.after_scheme(start);
        }
        let (word, rest) = line.split_once(BLANK).unwrap_or((line, ""));
        let is_plain = |word: &str| word.bytes().all(|byte| byte.is_ascii_alphabetic());
        let is_type = |word: &str| matches!(word, "str" | "string" | "String" | "Optional" | "bytes");
        if operator == ":" && self.prefix.contains('(') && line.split([',', ')', '[']).next().is_some_and(is_type) {
            return Vec::new();
        }
        if operator == ":" && is_plain(word) {
            // `password: str = "x"` declares a type.
            if let Some(value) = rest.strip_prefix("= ") {
                return self.assigned(start + line.len() - value.len(), Extent::Word, self.likelihood);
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
        let is_own_line = self.opens_line() && !(is_quoted && self.prefix.trim().len() > 1) && !line.starts_with('$');
        let is_in_connection_string = self.prefix.trim_end().ends_with(';') && self.prefix.contains('=');
        let extent = if is_own_line && !self.may_precede_command(start) || is_in_connection_string {
            Extent::Line
        } else {
            Extent::Word
        };
        self.assigned(start, extent, self.likelihood)
    }

    /// Whether a command may follow the value, as in `PGPASSWORD=x psql`. In a script the value ends at a space, but in
    /// a file of variables it can contain spaces.
    fn may_precede_command(&self, start: usize) -> bool {
        let line = literals::line_from(self.text, start);
        let next_line = self.text[start + line.len()..].trim_start();
        let is_in_list = next_line.trim_start_matches(is_name_char).starts_with('=')
            || next_line.is_empty() && self.text.contains('\n');
        let is_script = self.text.starts_with("#!") || line.contains(" -") || line.contains(['"', '\'', '|']);
        self.is_variable() && self.text[self.span.end..].starts_with('=') && (is_script || !is_in_list)
    }

    /// `define('PASSWORD', 'x')` and `["--password", "x"]`. In any other list, the next item is just another name.
    pub(super) fn next_argument(&self, start: usize) -> Values {
        let is_first = self.prefix.trim_end_matches([' ', '"', '\'', '\\']).ends_with('(');
        let next = self.text[start..].trim_start_matches(['"', '\'', '\\']);
        let is_name =
            STEMS.is_match(&next[..next.len() - next.trim_start_matches(is_name_char).len()]) && !self.is_flag();
        match next.starts_with("--") {
            true => Vec::new(),
            false if self.is_flag() || is_first && !is_name => self.string_at(start, self.likelihood),
            false => self.string_at(start, self.at_most(Possible)),
        }
    }

    /// Reads `name:value`. A colon with no space after it is more often part of an image, a host or an ARN.
    pub(super) fn after_colon(&self, start: usize) -> Values {
        if let string @ [_] = &self.string_at(start, self.likelihood)[..] {
            return if self.closes_string(start) { Vec::new() } else { string.to_vec() };
        }
        let value = literals::bare(self.text, start, Extent::Word, self.quote_at(start));
        let word = &self.text[value.clone()];
        // A flag on Windows, or a key of a properties file.
        let is_password = self.as_str().to_ascii_lowercase().ends_with("password");
        let is_key =
            self.prefix == "/" || self.prefix.ends_with(" /") || self.prefix.is_empty() && self.as_str().contains('.');
        if is_password && is_key {
            return vec![(value, self.likelihood)];
        }
        let is_qualified = self.prefix.ends_with(['/', ':', '@']) || word.starts_with(['/', ':']);
        let is_image_name = self.likelihood < Certain
            || self.as_str().contains(['-', '.']) && !self.as_str().to_ascii_lowercase().starts_with("x-");
        let is_commit = |part: &str| matches!(part.len(), 7..=16 | 40) && spelling::is_hex(part);
        let is_version = word.trim_start_matches('v').starts_with(|c: char| c.is_ascii_digit()) && word.contains('.');
        let is_tag = is_version || word.contains(['@', '/']) || word.split('-').any(is_commit);
        match () {
            () if is_qualified || is_tag && (is_image_name || self.prefix.contains("image")) || is_version => {
                Vec::new()
            }
            () if is_usual_tag(word) && (is_image_name || !self.as_str().to_ascii_lowercase().contains("pass")) => {
                Vec::new()
            }
            () if is_image_name => vec![(value, self.at_most(Possible))],
            () => vec![(value, self.likelihood)],
        }
    }
}

/// Whether the text is a usual image tag, such as `latest`, `v2` or `build-42a`.
fn is_usual_tag(tag: &str) -> bool {
    let mut pieces = spelling::pieces(tag);
    pieces.next().is_some_and(|first| TAG_WORDS.has(first))
        && pieces.all(|piece| piece.len() == 1 || spelling::is_hex(piece) || TAG_WORDS.has(piece))
}
