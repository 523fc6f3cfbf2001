//! Matches regular expressions as Go does, since the API server is written in Go.

use std::borrow::Cow;

use regex::bytes::{Regex, RegexBuilder};

const MAX_COMPILED_BYTES: usize = 1 << 20;

pub struct GoRegex(Regex);

impl GoRegex {
    /// `None` if the pattern is invalid, or if it might mean something else here than in Go.
    pub fn new(pattern: &str) -> Option<Self> {
        // Inside brackets these are operators here, and plain characters in Go.
        let has_operator =
            ["&&", "--", "~~", "[["].iter().any(|operator| pattern.replace("[[:", "[:").contains(operator));
        let build = || RegexBuilder::new(pattern).unicode(false).size_limit(MAX_COMPILED_BYTES).build().ok();
        (pattern.is_ascii() && !has_operator && !pattern.contains("\\x")).then(build)?.map(GoRegex)
    }

    pub fn is_match(&self, text: &str) -> bool {
        self.0.is_match(&one_byte_each(text))
    }

    pub fn find(&self, text: &str, limit: usize) -> Vec<String> {
        let (bytes, characters): (_, Vec<char>) = (one_byte_each(text), text.chars().collect());
        self.0.find_iter(&bytes).take(limit).map(|found| characters[found.range()].iter().collect()).collect()
    }
}

/// Go matches characters and not bytes, and to a pattern in ASCII all other characters are alike.
fn one_byte_each(text: &str) -> Cow<'_, [u8]> {
    match text.is_ascii() {
        true => text.as_bytes().into(),
        false => text.chars().map(|character| if character.is_ascii() { character as u8 } else { 0x80 }).collect(),
    }
}
