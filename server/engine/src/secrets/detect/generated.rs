//! Finds values that look randomly generated, even under a name that says nothing. Digests, commit hashes, UUIDs and
//! public keys look random too, and are left visible.

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;

use super::spelling::{has_long_term, is_hex, is_word, is_written, pieces};
use super::{names, placeholders};

const MIN_BYTES: usize = 12;
/// Longer runs are certificates, archives and ciphertext. A private key of that size is found by its format.
const MAX_BYTES: usize = 256;
/// How many nested layers of base64 are decoded.
const MAX_BASE64_LAYERS: usize = 2;

/// What public keys, digests and ciphertext begin with.
const PUBLIC_PREFIXES: [&str; 14] = [
    "AAAAB3Nza",
    "AAAAC3Nza",
    "AAAAE2Vj",
    "MII",
    "MFkw",
    "age1",
    "pk_live_",
    "pk_test_",
    "sha256-",
    "sha384-",
    "sha512-",
    "AQICAH",
    "H4sI",
    "ocid1",
];

/// Whether a generated value is shown when its name, such as `CLIENT_ID`, says that it is an id.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ids {
    /// Terraform would have marked the value if it came from a sensitive variable.
    Shown,
    /// Terraform's sensitive marks may have been lost, so an id could be a secret.
    Hidden,
}

impl Ids {
    /// Whether a generated value under this name stays visible.
    pub fn shows(self, name: &str) -> bool {
        names::is_fingerprint(name) || self == Ids::Shown && names::is_identifier(name)
    }
}

/// Calls `found` with each generated value in the text.
pub fn find(text: &str, ids: Ids, found: &mut dyn FnMut(&str)) {
    if ids == Ids::Hidden && is_short_token(text) {
        return found(text);
    }
    find_under(text, ids, MAX_BASE64_LAYERS, found);
}

fn find_under(text: &str, ids: Ids, layers: usize, found: &mut dyn FnMut(&str)) {
    if text.len() < MIN_BYTES {
        return;
    }
    let mut in_pem_block = false;
    for line in text.lines().filter(|line| line.len() >= MIN_BYTES) {
        if line.contains("-----") {
            in_pem_block = line.rfind("-----BEGIN ") > line.rfind("-----END ");
        } else if !in_pem_block {
            in_line(line, ids, layers, found);
        }
    }
}

fn in_line(line: &str, ids: Ids, layers: usize, found: &mut dyn FnMut(&str)) {
    let mut start = 0;
    for word in line.split([' ', '\t', '"', '\'', '`', ',', ';', '\\', '|']) {
        // The letter of an escape, as in `\n`, is not part of the next word.
        let escape = usize::from(line[..start].ends_with('\\') && word.starts_with(['n', 'r', 't']));
        let (word, at) = (&word[escape..], start + escape);
        start = at + word.len() + 1;
        if word.len() < MIN_BYTES || !has_transition(word) || word.starts_with("arn:") || word.starts_with("ENC[") {
            continue;
        }
        let mut report = |offset: usize, value: &str| {
            if !ids.shows(name_before(&line[..at + offset])) {
                found(value);
            }
        };
        let assigned = word.find('=').filter(|at| is_name(&word[..*at])).map_or(0, |at| at + 1);
        match is_password(&word[assigned..]) {
            true => report(assigned, &word[assigned..]),
            false => in_word(word, ids, layers, &mut report),
        }
    }
}

/// Whether the word changes from a small letter to a capital, or between letters and digits. Nearly every generated
/// value does, so this rules out most words cheaply.
fn has_transition(word: &str) -> bool {
    let mut previous = 0u8;
    word.bytes().any(|byte| {
        let is_transition = byte.is_ascii_uppercase() && (previous.is_ascii_lowercase() || previous.is_ascii_digit())
            || byte.is_ascii_digit() && previous.is_ascii_alphabetic();
        previous = byte;
        is_transition
    })
}

fn is_name(text: &str) -> bool {
    let is_written = !text.contains(|c: char| c.is_ascii_lowercase()) || pieces(text).any(is_word);
    is_written && text.len() > 2 && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))
}

/// The name at the end of `prefix`, to which the following value is assigned.
fn name_before(prefix: &str) -> &str {
    let prefix = prefix.trim_end_matches([' ', '\t', '"', '\'', '\\', ':', '=', '>', '[']);
    let prefix = &prefix[prefix.ceil_char_boundary(prefix.len().saturating_sub(80))..];
    &prefix[prefix.trim_end_matches(|c: char| c.is_ascii_alphanumeric() || "_-.".contains(c)).len()..]
}

fn in_word(word: &str, ids: Ids, layers: usize, report: &mut dyn FnMut(usize, &str)) {
    let offset = |part: &str| part.as_ptr().addr() - word.as_ptr().addr();
    let runs = word.split(|c: char| !c.is_ascii_alphanumeric() && !"+/-_".contains(c));
    for run in runs.filter(|run| run.len() >= MIN_BYTES && !PUBLIC_PREFIXES.iter().any(|start| run.starts_with(start)))
    {
        let (before, after) = (&word[..offset(run)], &word[offset(run) + run.len()..]);
        let is_mixed = run.contains(|c: char| c.is_ascii_uppercase()) && run.contains(|c: char| c.is_ascii_lowercase());
        if !is_mixed {
            // Hosts, images and buckets have such parts, so only a value that stands alone counts.
            let is_alone = (before.is_empty() || before.ends_with('=')) && (after.is_empty() || after.starts_with('&'));
            if is_alone && is_token_in_one_case(run) {
                report(offset(run), run);
            }
        } else if let Some(text) = decoded(run) {
            if layers > 0 {
                find_under(&text, ids, layers - 1, &mut |value| report(offset(run), value));
            }
        } else if run.len() <= MAX_BYTES {
            let is_path = before.ends_with(['.', ':']) || run.split('/').any(|part| part.len() > 3 && is_word(part));
            if !is_path && (is_token(run) || run.contains(['/', '+']) && is_base64(run, after)) {
                report(offset(run), run);
            } else {
                run.split('/').filter(|part| is_token(part)).for_each(|part| report(offset(part), part));
            }
        }
    }
}

/// Decodes a run of base64, if it holds printable text.
fn decoded(run: &str) -> Option<String> {
    let digits = run[..run.len() - usize::from(run.len() % 4 == 1)].replace('-', "+").replace('_', "/");
    let text = String::from_utf8(STANDARD_NO_PAD.decode(digits).ok()?).ok()?;
    let is_printable = text.chars().all(|c| !c.is_control() || c.is_ascii_whitespace());
    (is_printable && (text.is_ascii() || text.len() > 32)).then_some(text)
}

/// The share of a text's letters that are in words, in percent.
fn percent_in_words(text: &str) -> usize {
    let letters = text.bytes().filter(u8::is_ascii_alphabetic).count();
    100 * pieces(text).filter(|piece| is_word(piece)).map(str::len).sum::<usize>() / letters.max(1)
}

/// A short random text repeats few characters, unlike `yyyyMMddHHmmss`.
fn is_varied(text: &str) -> bool {
    let start = &text.as_bytes()[..text.len().min(24)];
    let seen = start.iter().fold(0u128, |seen, byte| seen | 1 << (byte & 127));
    seen.count_ones() as usize * 5 >= start.len() * 3
}

/// How often the case changes, or digits begin or end, with no separator.
fn transitions(text: &str) -> usize {
    text.split(|c: char| !c.is_ascii_alphanumeric()).map(|part| pieces(part).count().saturating_sub(1)).sum()
}

fn has_both_cases(text: &str) -> bool {
    text.contains(|c: char| c.is_ascii_uppercase()) && text.contains(|c: char| c.is_ascii_lowercase())
}

/// Whether the text is random letters of both cases and digits, perhaps after a prefix such as `key-`.
fn is_token(text: &str) -> bool {
    let is_random = |part: &str, min_transitions: usize| {
        transitions(part) >= min_transitions
            && has_both_cases(part)
            && !is_hex(part)
            && percent_in_words(part) < 45
            && is_varied(part)
            && !has_long_term(part)
    };
    text.split(['-', '_', '+', '/']).any(|part| part.len() >= MIN_BYTES && is_random(part, 3 + part.len() / 12))
        || text.len() >= 20 && !text.contains('/') && is_random(text, text.len() * 3 / 8) && percent_in_words(text) < 25
}

/// A looser test than `is_token`, for a whole value whose sensitive mark may have been lost.
fn is_short_token(text: &str) -> bool {
    (MIN_BYTES..=24).contains(&text.len())
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric())
        && has_both_cases(text)
        && transitions(text) >= 2
        && percent_in_words(text) < 45
        && is_varied(text)
        && !(is_hex(text) || is_written(text) || has_long_term(text) || decoded(text).is_some())
}

fn is_base64(run: &str, after: &str) -> bool {
    let length = run.len() + after.bytes().take_while(|byte| *byte == b'=').count();
    length >= 20
        && length.is_multiple_of(4)
        && !run.contains(['-', '_'])
        && transitions(run) >= run.len() / 4
        && percent_in_words(run) < 30
}

fn is_token_in_one_case(run: &str) -> bool {
    let is_capitals = !run.contains(|c: char| c.is_ascii_lowercase());
    // AWS's ids have up to 21 capitals and digits, and a ULID has 26.
    let is_id = is_capitals && (run.len() <= 21 || run.len() == 26 && run.starts_with('0'));
    (16..=MAX_BYTES).contains(&run.len())
        && run.bytes().all(|byte| byte.is_ascii_alphanumeric())
        && !is_id
        && !is_hex(run.trim_start_matches("0x"))
        && transitions(run) >= 4
        && percent_in_words(run) < 45
        && is_varied(run)
}

/// Whether the word looks like the result of `random_password`, with symbols between its letters and digits.
fn is_password(word: &str) -> bool {
    const SYMBOLS: &[u8] = b"!@#$%&*()[]{}<>?^~";
    let symbols = SYMBOLS.iter().filter(|symbol| word.as_bytes().contains(symbol)).count();
    let joins = b"-_=+:".iter().filter(|join| word.as_bytes().contains(join)).count();
    let is_notation = || {
        ["a-z", "A-Z", "0-9", "{{", "%Y", "%H", "HH:"].iter().any(|notation| word.contains(notation))
            || word.starts_with('^')
            || word.starts_with('%') && word.matches('%').count() >= 3
            || placeholders::is_variable(word)
    };
    (MIN_BYTES..=128).contains(&word.len())
        && symbols > 0
        && word.bytes().all(|byte| byte.is_ascii_graphic() && !b"./".contains(&byte))
        && has_both_cases(word)
        && transitions(word) > word.len() / 16
        && transitions(word) + symbols + joins > word.len() / 4
        && percent_in_words(word) < 40
        && is_varied(word)
        && !is_notation()
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;

    use super::{Ids, find};

    const LETTERS_AND_DIGITS: &str = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789";

    /// How many of a thousand random values are found whole.
    fn found_of_thousand(alphabet: &str, length: usize) -> usize {
        let mut random = Rng::with_seed(1);
        let is_found = |_: &usize| {
            let value: String =
                (0..length).map(|_| char::from(alphabet.as_bytes()[random.usize(..alphabet.len())])).collect();
            let mut is_whole = false;
            find(&value, Ids::Shown, &mut |found| is_whole |= found == value);
            is_whole
        };
        (0..1000).filter(is_found).count()
    }

    #[test]
    fn nearly_all_random_values_are_found() {
        let with = |symbols: &str| format!("{LETTERS_AND_DIGITS}{symbols}");
        let password = with("!@#$%&*()-_=+[]{}<>:?");
        let kinds = [
            (with(""), 16, 950),
            (with(""), 32, 990),
            (with("+/"), 40, 980),
            (with("-_"), 43, 990),
            (password.clone(), 16, 850),
            (password, 32, 950),
            ("abcdefghijklmnopqrstuvwxyz0123456789".to_owned(), 32, 950),
        ];
        let found = kinds.each_ref().map(|(alphabet, length, _)| found_of_thousand(alphabet, *length));
        assert!(kinds.iter().zip(found).all(|((.., least), found)| found >= *least), "{found:?}");
    }

    #[test]
    fn short_tokens_are_found_where_a_sensitive_mark_may_have_been_lost() {
        let is_found = |text: &str, ids: Ids| {
            let mut is_found = false;
            find(text, ids, &mut |_| is_found = true);
            is_found
        };
        assert!(is_found("MADEUPwtg883Cs", Ids::Hidden) && !is_found("MADEUPwtg883Cs", Ids::Shown));
        for written in ["HTTPSRedirect", "AWSSecretsManager", "TLSv12Only2024", "yyyyMMddHHmmss"] {
            assert!(!is_found(written, Ids::Hidden), "{written}");
        }
    }

    #[test]
    fn no_hex_digest_is_found() {
        for length in [12, 32, 40, 64] {
            assert_eq!(
                found_of_thousand("0123456789abcdef", length) + found_of_thousand("0123456789ABCDEF", length),
                0
            );
        }
    }
}
