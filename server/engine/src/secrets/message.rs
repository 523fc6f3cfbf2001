//! Masks a message of a provider or the API server.
//!
//! Such a message can quote three kinds of secret. Those of the plan are found by the [`Redactor`]. The other two are not in
//! the plan: values of the live object, and values that the apply itself makes, such as a `random_password`. So a dump of
//! an object is left out, and a quoted or random-looking text is shown only if the plan shows it too.

use std::sync::LazyLock;

use foldhash::HashSet;
use regex::bytes::Regex;

use crate::report::HIDDEN_PART;
use crate::secrets::detect::spelling;
use crate::secrets::{self, Redactor};

const MAX_BYTES: usize = 4000;
/// Longer messages are cut before they are searched. What is left is cut again, so no half of a secret stays.
const MAX_SEARCHED_BYTES: usize = 1 << 20;

/// A text in quotation marks, which may themselves be escaped.
static QUOTED: LazyLock<Regex> = LazyLock::new(|| secrets::pattern(r#"\\?"((?:[^"\\\n]|\\[^\n])*?)\\?"(?:[^\w]|$)"#));

/// How JSON, a Go struct and a Go map begin.
static DUMP: LazyLock<Regex> =
    LazyLock::new(|| secrets::pattern(r#"\{(?:\s|\\*"|[A-Za-z][a-z]{2}[\w.]*:|[A-Z]{3}\w*:)|\bmap\["#));

#[derive(Default)]
pub struct MessageMasker {
    /// The words that the review shows anyway.
    shown_words: HashSet<String>,
    /// The apply works out values that the plan lacks, and any of those may be secret.
    pub has_unknown_values: bool,
}

impl MessageMasker {
    pub fn add_shown(&mut self, text: &str) {
        self.shown_words.extend(words(text).map(str::to_owned));
    }

    pub fn mask(&self, message: &str, redactor: &Redactor) -> String {
        let message = &message[..message.floor_char_boundary(MAX_SEARCHED_BYTES)];
        // Secrets go first, because one may hold a brace or a quotation mark.
        let mut text = without_dumps(&redactor.mask(message));
        let is_new = |word: &&str| !self.shown_words.contains(*word);
        let mut hidden: Vec<&str> = words(&text).filter(is_new).filter(|word| looks_generated(word)).collect();
        // A generated password has brackets and colons of its own, so only blanks can tell where it ends.
        let runs = text.split_whitespace().filter(|run| words(run).any(|word| is_new(&word)));
        hidden.extend(runs.filter(|run| is_scrambled(words(run).filter(is_new)) || is_jumbled(run)));
        if self.has_unknown_values {
            let quoted = QUOTED.captures_iter(text.as_bytes()).filter_map(|found| text.get(found.get(1)?.range()));
            hidden.extend(
                quoted.filter(|quoted| quoted.len() >= 4 && words(quoted).filter(is_new).any(|word| !is_plain(word))),
            );
        }
        hidden.sort_by_key(|part| std::cmp::Reverse(part.len()));
        text = hidden.iter().take(MAX_BYTES).fold(text.clone(), |text, part| text.replace(part, HIDDEN_PART));
        if text.len() > MAX_BYTES {
            text.truncate(text.floor_char_boundary(MAX_BYTES));
            text.push('…');
        }
        text
    }
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| c.is_whitespace() || "\"'`,;:(){}[]\\‹›".contains(c)).filter(|word| !word.is_empty())
}

fn looks_generated(word: &str) -> bool {
    spelling::random_parts(word).next().is_some()
}

/// Whether the words have letters of both cases, of which too few spell anything.
fn is_scrambled<'w>(words: impl Iterator<Item = &'w str>) -> bool {
    let pieces: Vec<&str> =
        words.flat_map(spelling::pieces).filter(|piece| piece.starts_with(char::is_alphabetic)).collect();
    let letters =
        |test: fn(&str) -> bool| pieces.iter().filter(|piece| test(piece)).map(|piece| piece.len()).sum::<usize>();
    let has = |case: fn(char) -> bool| pieces.iter().any(|piece| piece.contains(case));
    // Random letters often spell a word of three, so those count only beside a long word, as in `IfNotPresent`.
    let in_words = match letters(|piece| piece.len() > 5 && spelling::is_word(piece)) {
        0 => letters(|piece| piece.len() > 3 && spelling::is_word(piece)),
        _ => letters(spelling::is_word),
    };
    let all = letters(|_| true);
    pieces.len() >= 3 && all >= 5 && has(char::is_uppercase) && has(char::is_lowercase) && in_words * 5 < all * 3
}

/// Whether nearly every other character is of another class than the one before it, as in `9%b4&1]7c=3$`.
fn is_jumbled(run: &str) -> bool {
    let run = run.trim_matches(['"', '\'', '`', ',', '.', ';']);
    let class = |byte: &u8| (byte.is_ascii_uppercase(), byte.is_ascii_lowercase(), byte.is_ascii_digit());
    let switches = run.as_bytes().windows(2).filter(|pair| class(&pair[0]) != class(&pair[1])).count();
    run.len() >= 12 && run.bytes().filter(u8::is_ascii_alphabetic).count() >= 3 && switches * 2 >= run.len()
}

/// Such as `Always`, `apps/v1` or `ClusterIP`: what the API server lists as the values that it takes.
fn is_plain(word: &str) -> bool {
    let is_name = |part: &str| {
        let letters = part.trim_end_matches(|c: char| c.is_ascii_digit());
        part.len() - letters.len() <= 1 && letters.bytes().all(|byte| byte.is_ascii_alphabetic())
    };
    word.split(['.', '/', '-', '_', '='])
        .all(|part| is_name(part) && (part.len() < 6 || spelling::pieces(part).any(spelling::is_word)))
}

/// Replaces each dump of an object with `{…}`. One that is never closed ends with its line.
fn without_dumps(text: &str) -> String {
    let (mut kept, mut rest) = (String::new(), text);
    while let Some(start) = DUMP.find(rest.as_bytes()).map(|found| found.start()) {
        let (open, close) = if rest[start..].starts_with('{') { (b'{', b'}') } else { (b'[', b']') };
        let mut depth = 0;
        let is_end = |byte: u8| {
            depth += i32::from(byte == open) - i32::from(byte == close);
            byte == close && depth == 0
        };
        let dump = &rest[start..];
        let end = dump.bytes().position(is_end).map_or_else(|| dump.find('\n').unwrap_or(dump.len()), |last| last + 1);
        kept += &rest[..start];
        kept += "{…}";
        rest = &dump[end..];
    }
    kept + rest
}
