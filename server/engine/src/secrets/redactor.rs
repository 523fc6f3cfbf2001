//! Finds and masks secrets inside strings: copies of the plan's known secrets, and anything that has the format of a
//! credential. A copy is found even when it is escaped or in base64.

use std::borrow::Cow;

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use base64::Engine;
use base64::engine::general_purpose::{STANDARD, STANDARD_NO_PAD};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode, utf8_percent_encode};

use super::detect::{scan, spelling};
use super::known::{is_short_number, is_word_like};
use super::search_cache::SearchCache;
use super::{KnownSecrets, Span, mark};
use crate::report::{HIDDEN_PART, on_one_line};
use crate::value::Text;

/// Longer secrets are searched for by a piece, to keep the automaton small.
const MAX_PATTERN_BYTES: usize = 256;
const PIECE_BYTES: usize = 48;
const MIN_BASE64_DIGITS: usize = 12;
/// How many nested layers of base64 or URL escapes are decoded.
const MAX_ENCODING_LAYERS: usize = 4;
/// How the usual writers of XML and HTML spell the two quotation marks.
const XML_QUOTES: [[&str; 2]; 6] =
    [["\"", "'"], ["&quot;", "'"], ["&quot;", "&apos;"], ["&quot;", "&#39;"], ["&quot;", "&#x27;"], ["&#34;", "&#39;"]];
const URL_ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

/// Searches a string for all of a plan's secrets in one pass.
pub struct Redactor {
    automaton: AhoCorasick,
    /// The kind of each pattern in the automaton, by the pattern's index.
    kinds: Vec<PatternKind>,
    /// A shorter key or address holds no pattern that is hidden there.
    min_name_bytes: usize,
    search_cache: SearchCache,
}

/// Decides when a match of a pattern is hidden.
#[derive(Clone)]
enum PatternKind {
    Secret,
    /// A secret that could be an ordinary word. A short one is hidden only as a whole word.
    Word,
    /// A short number. It is not hidden inside a word, an address, a version or a date.
    Number,
    /// A value that looks generated, and is not known to be a secret.
    Generated,
    /// The middle of this long secret, which counts only if the rest is around it. The middle is used because keys and
    /// certificates all start and end alike.
    PieceOf(Text),
}

/// Which kinds of pattern a search uses. Each scope includes the ones before it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Scope {
    /// Only what is known to be secret, and cannot be there by chance.
    Known,
    WithGenerated,
    WithWords,
}

fn piece_start(secret: &str) -> usize {
    (secret.len() - PIECE_BYTES) / 2
}

impl Redactor {
    pub fn new(secrets: &KnownSecrets) -> Self {
        let (mut patterns, mut kinds) = (Vec::new(), Vec::new());
        for text in secrets.texts.difference(&secrets.kinds) {
            if text.len() > MAX_PATTERN_BYTES {
                patterns.push(text.as_bytes()[piece_start(text)..][..PIECE_BYTES].to_vec());
                kinds.push(PatternKind::PieceOf(text.clone()));
            } else if secrets.derived.contains(text) {
                patterns.push(text.as_bytes().to_vec());
                kinds.push(PatternKind::Secret);
            } else if is_short_number(text) {
                patterns.push(text.as_bytes().to_vec());
                kinds.push(PatternKind::Number);
            } else if !(is_word_like(text) && secrets.public.contains(text)) {
                patterns.extend(escaped_forms(text).into_iter().map(String::into_bytes));
                kinds.resize(patterns.len(), if is_word_like(text) { PatternKind::Word } else { PatternKind::Secret });
            }
        }
        for text in secrets.generated.difference(&secrets.public) {
            patterns.extend(escaped_forms(text).into_iter().map(String::into_bytes));
            kinds.resize(patterns.len(), PatternKind::Generated);
        }
        let automaton = AhoCorasick::builder().kind(Some(AhoCorasickKind::ContiguousNFA)).build(&patterns);
        let automaton = automaton.or_else(|_| AhoCorasick::new(&patterns)).expect("a plan's secrets fit an automaton");
        let min_name_bytes = secrets.derived.iter().map(|text| text.len()).fold(8, usize::min);
        Redactor { automaton, kinds, min_name_bytes, search_cache: secrets.search_cache.clone() }
    }

    /// The parts of the text to hide, in order and without overlaps.
    pub fn spans(&self, text: &str) -> Vec<Span> {
        let mut spans = Vec::new();
        if text.len() < 4 {
            return spans;
        }
        self.find_known(text.as_bytes(), Scope::WithWords, &mut spans);
        spans.extend(self.search_cache.find(text).into_iter().map(|found| found.span));
        self.find_encoded(text.as_bytes(), MAX_ENCODING_LAYERS, &mut spans);
        self.find_escaped(text, &mut spans);
        merged(spans)
    }

    /// The text with `‹hidden›` in place of each secret.
    pub fn mask<'a>(&self, text: &'a str) -> Cow<'a, str> {
        hide(text, &self.spans(text))
    }

    /// Whether the text holds a secret of the plan that cannot be there by chance.
    pub fn finds_copy_in(&self, text: &str) -> bool {
        let mut spans = Vec::new();
        self.find_known(text.as_bytes(), Scope::Known, &mut spans);
        spans.into_iter().any(|span| text.get(span).is_some_and(|copy| spelling::random_parts(copy).next().is_some()))
    }

    /// Whether the text holds a credential whose form leaves no doubt.
    pub fn finds_credential_in(&self, text: &str) -> bool {
        self.search_cache.find(text).iter().any(|found| found.is_certain)
    }

    /// Masks a key or an address. A secret that is also an ordinary word is left there, since it is probably just that
    /// word.
    pub fn mask_name<'a>(&self, name: &'a str) -> Cow<'a, str> {
        let mut spans = Vec::new();
        if name.len() >= self.min_name_bytes {
            self.find_known(name.as_bytes(), Scope::WithGenerated, &mut spans);
        }
        if name.len() >= 20 && name.contains(|c: char| c.is_ascii_digit() || c == '@') {
            spans.extend(scan::find(name).into_iter().map(|found| found.span));
            self.find_encoded(name.as_bytes(), MAX_ENCODING_LAYERS, &mut spans);
        }
        hide(name, &merged(spans))
    }

    fn find_known(&self, text: &[u8], scope: Scope, spans: &mut Vec<Span>) {
        let with_words = scope == Scope::WithWords;
        let in_word = |at: Option<usize>| {
            at.and_then(|at| text.get(at)).is_some_and(|b| b.is_ascii_alphanumeric() || b"_-".contains(b))
        };
        for found in self.automaton.find_overlapping_iter(text) {
            let stands_alone = || !in_word(found.start().checked_sub(1)) && !in_word(Some(found.end()));
            let is_long_word = found.len() >= 12;
            spans.extend(match &self.kinds[found.pattern()] {
                PatternKind::Secret => Some(found.range()),
                PatternKind::Generated => (scope >= Scope::WithGenerated).then(|| found.range()),
                PatternKind::Number => (with_words && is_whole_number(text, found.range())).then(|| found.range()),
                PatternKind::Word => (with_words && (is_long_word || stands_alone())).then(|| found.range()),
                PatternKind::PieceOf(secret) => {
                    let whole = found.start().checked_sub(piece_start(secret)).map(|at| at..at + secret.len());
                    whole.filter(|whole| text.get(whole.clone()) == Some(secret.as_bytes()))
                }
            });
        }
    }

    /// Finds the parts of a URL that hold a secret, whichever characters were escaped and however many times.
    fn find_escaped(&self, text: &str, spans: &mut Vec<Span>) {
        let ends_part = |c: char| c.is_whitespace() || "?&=#\"'".contains(c);
        let mut done = 0;
        while let Some(sign) = text[done..].find('%').map(|at| done + at) {
            let start = text[..sign].trim_end_matches(|c| !ends_part(c)).len();
            done = text[sign..].find(ends_part).map_or(text.len(), |at| sign + at);
            let (mut part, mut found) = (text.as_bytes()[start..done].to_vec(), Vec::new());
            self.find_known(&part, Scope::WithWords, &mut found);
            if !found.is_empty() {
                continue;
            }
            for _ in 0..MAX_ENCODING_LAYERS {
                let Cow::Owned(decoded) = percent_decode(&part).into() else { break };
                part = decoded;
                self.find_known(&part, Scope::WithWords, &mut found);
                self.find_encoded(&part, MAX_ENCODING_LAYERS, &mut found);
            }
            spans.extend((!found.is_empty()).then_some(start..done));
        }
    }

    /// Finds runs of base64 that hold a secret. A run may be wrapped over lines, start at any offset, or be encoded
    /// again.
    fn find_encoded(&self, text: &[u8], layers: usize, spans: &mut Vec<Span>) {
        let is_digit = |byte: &u8| byte.is_ascii_alphanumeric() || b"+/-_".contains(byte);
        let mut start = 0;
        while layers > 0 && start + MIN_BASE64_DIGITS <= text.len() {
            let (mut end, mut digits) = (start, 0);
            loop {
                let line = text[end..].iter().take_while(|byte| is_digit(byte)).count();
                (end, digits) = (end + line, digits + line);
                let gap = text[end..].iter().take_while(|byte| byte.is_ascii_whitespace()).count();
                let is_wrapped =
                    line >= 60 && text[end..end + gap].contains(&b'\n') && text.get(end + gap).is_some_and(is_digit);
                if !is_wrapped {
                    break;
                }
                end += gap;
            }
            let run = &text[start..end];
            let is_mixed = || run.iter().any(u8::is_ascii_uppercase) && run.iter().any(u8::is_ascii_lowercase);
            if digits >= MIN_BASE64_DIGITS && is_mixed() && self.encodes_secret(run, layers) {
                spans.push(start..end + text[end..].iter().take_while(|byte| **byte == b'=').count());
            }
            start = end + 1;
        }
    }

    fn encodes_secret(&self, run: &[u8], layers: usize) -> bool {
        let standard = |byte: &u8| match byte {
            b'-' => Some(b'+'),
            b'_' => Some(b'/'),
            _ => (!byte.is_ascii_whitespace()).then_some(*byte),
        };
        let mut digits: Vec<u8> = run.iter().filter_map(standard).collect();
        // Zeros complete the last group, whatever the alignment.
        digits.extend(b"AAA");
        (0..4).any(|skipped| {
            let digits = &digits[skipped..];
            let decoded = STANDARD_NO_PAD.decode(&digits[..digits.len() / 4 * 4]).unwrap_or_default();
            let mut spans = Vec::new();
            self.find_known(&decoded, Scope::WithWords, &mut spans);
            self.find_encoded(&decoded, layers - 1, &mut spans);
            let text = str::from_utf8(&decoded).unwrap_or_default().trim_end_matches('\0');
            let hides_in_document = || {
                let content = mark::search_text(text, false, &mut KnownSecrets::default());
                content.is_some_and(|content| content.holds_sensitive())
            };
            !spans.is_empty() || !scan::find(text).is_empty() || hides_in_document()
        })
    }
}

fn is_whole_number(text: &[u8], span: Span) -> bool {
    let goes_on = |next: Option<&u8>, beyond: Option<&u8>| match next {
        Some(b'.' | b'-' | b'_') => beyond.is_some_and(u8::is_ascii_alphanumeric),
        next => next.is_some_and(u8::is_ascii_alphanumeric),
    };
    let (mut before, mut after) = (text[..span.start].iter().rev(), text[span.end..].iter());
    !goes_on(before.next(), before.next()) && !goes_on(after.next(), after.next())
}

/// The text itself, and how it looks once it is escaped for JSON, YAML, XML, a URL or a message.
fn escaped_forms(text: &str) -> Vec<String> {
    let mut escaped_forms = vec![text.to_owned()];
    if text.len() < MIN_BASE64_DIGITS {
        escaped_forms.push(STANDARD.encode(text));
    }
    if !text.bytes().all(|byte| byte.is_ascii_alphanumeric()) {
        let quoted = serde_json::to_string(text).unwrap_or_default();
        let json = &quoted[1..quoted.len() - 1];
        let url = utf8_percent_encode(text, URL_ESCAPED).to_string();
        escaped_forms.extend([
            json.to_owned(),
            json.replace('<', "\\u003c").replace('>', "\\u003e").replace('&', "\\u0026"),
            text.replace('\'', "''"),
            url.replace("%20", "+"),
            url,
            on_one_line(text),
        ]);
        if text.contains(['&', '<', '>', '"', '\'']) {
            let xml = text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
            escaped_forms.extend(XML_QUOTES.map(|[double, single]| xml.replace('"', double).replace('\'', single)));
        }
        escaped_forms.sort_unstable();
        escaped_forms.dedup();
    }
    escaped_forms
}

/// Sorts the spans and joins those that touch.
pub(super) fn merged(mut spans: Vec<Span>) -> Vec<Span> {
    spans.retain(|span| !span.is_empty());
    spans.sort_by_key(|span| span.start);
    spans.dedup_by(|next, kept| {
        let overlaps = next.start <= kept.end;
        if overlaps {
            kept.end = kept.end.max(next.end);
        }
        overlaps
    });
    spans
}

/// Replaces each span, line by line, so that the text keeps its line numbers.
pub(super) fn hide<'a>(text: &'a str, spans: &[Span]) -> Cow<'a, str> {
    if spans.is_empty() {
        return Cow::Borrowed(text);
    }
    let (mut masked, mut done) = (String::new(), 0);
    for span in spans {
        masked.push_str(&text[done..span.start]);
        for line in text[span.clone()].split_inclusive('\n') {
            masked.push_str(if line == "\n" { "" } else { HIDDEN_PART });
            masked.push_str(if line.ends_with('\n') { "\n" } else { "" });
        }
        done = span.end;
    }
    Cow::Owned(masked + &text[done..])
}
