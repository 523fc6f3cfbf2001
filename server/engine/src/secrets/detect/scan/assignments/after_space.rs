//! Reads the value that follows a name and a space, as in `requirepass x` and `--token x`. The name may be just a word
//! in a sentence, so most such values get a low likelihood.

use super::{Name, Values};
use crate::secrets::detect::names::Likelihood::{Certain, Possible, Remote};
use crate::secrets::detect::scan::literals::{self, BLANK, Extent};
use crate::secrets::detect::vocabulary::COLUMN_TYPES;
use crate::secrets::detect::{placeholders, spelling};

impl Name<'_> {
    /// Whether the name follows a directive that sets it: `ENV NAME x`, `proxy_set_header NAME x` or
    /// `RequestHeader set NAME x`.
    fn follows_setter(&self) -> bool {
        let prefix = self.prefix.trim_end_matches('$').to_ascii_lowercase();
        match prefix.split_ascii_whitespace().take(4).collect::<Vec<_>>()[..] {
            ["env" | "set" | "setenv" | "define" | "header" | "header_up" | "header_down"] => true,
            [directive] => directive.ends_with("_header") || directive.ends_with("_param"),
            [_, "set-header" | "add-header"] | ["header" | "requestheader", "set" | "add" | "append"] => true,
            _ => false,
        }
    }

    /// Whether the name is in a command such as `npm config set NAME x` or `git config --global NAME x`.
    fn is_configured(&self) -> bool {
        // A scope can be joined to the name, as in `//registry/:_authToken`.
        let prefix = self.prefix.trim_end_matches(|c| !BLANK.contains(&c)).to_ascii_lowercase();
        let mut words =
            prefix.rsplit([' ', '\t', '"', '\'', '(']).filter(|word| !word.is_empty() && !word.starts_with('-'));
        matches!(
            (words.next(), words.next()),
            (Some("set"), Some("config" | "configure"))
                | (Some("config"), Some("git" | "poetry" | "bundle"))
                | (Some("\\set"), None)
        )
    }

    /// The value that begins at `start`, with a likelihood that depends on how much the line looks like a setting.
    pub(super) fn after_space(&self, start: usize) -> Values {
        let line = literals::line_from(self.text, start);
        let is_set = self.follows_setter();
        if is_set && placeholders::scheme_length(line) > 0 {
            return self.after_scheme(start);
        }
        // Go declares a type between the name and the value.
        if let Some(value) = line.strip_prefix("string = ") {
            return self.string_at(start + line.len() - value.len(), self.likelihood);
        }
        if line.starts_with(['{', '#', '|', '>', '<', '[']) && !line.starts_with("{{")
            || self.prefix.ends_with('$') && !is_set
            || self.prefix.ends_with('/')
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
        let is_directive = self.prefix.trim().is_empty()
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
        self.assigned(start, Extent::Word, likelihood)
    }
}
