//! Judges a text by its spelling alone: whether it looks like words, a name, a password or random characters.

use super::vocabulary::{NAME_WORDS, TECHNICAL_TERMS};

/// For each letter, those that commonly follow it in English and in Kubernetes' field names.
const FOLLOWERS: [&str; 26] = [
    "bcdfgiklmnprstuvwxyz",
    "aeilorstuy",
    "acehiklorstuy",
    "abdegilorsuvy",
    "abcdefghilmnopqrstuvwxy",
    "aefilortuy",
    "aeghilnorsu",
    "aeiortu",
    "abcdefglmnoprstvxz",
    "aeosu",
    "aeinsu",
    "adeilostuy",
    "abeimopsu",
    "acdefgiklmnopstuvy",
    "abcdefgiklmnoprstuvwx",
    "aehiloprstuy",
    "lu",
    "abcdefgiklmnoprstuvy",
    "acefhiklopstuwy",
    "acdehilmoprstuwy",
    "abcdegilmnprst",
    "aeio",
    "aehinors",
    "ceipty",
    "eimnopst",
    "aeou",
];

/// Splits a text at separators, digits and changes of case: `s3ForcePATH` gives `s`, `3`, `Force`, `PATH`.
pub fn pieces(text: &str) -> impl Iterator<Item = &str> {
    let (bytes, mut at) = (text.as_bytes(), 0);
    std::iter::from_fn(move || {
        let run =
            |from: usize, test: fn(&u8) -> bool| from + bytes[from..].iter().take_while(|byte| test(byte)).count();
        let start = run(at, |byte| !byte.is_ascii_alphanumeric());
        let capitals = run(start, u8::is_ascii_uppercase);
        at = match capitals - start {
            0 if bytes.get(start)?.is_ascii_digit() => run(start, u8::is_ascii_digit),
            0 | 1 => run(capitals, u8::is_ascii_lowercase),
            _ if bytes.get(capitals).is_some_and(u8::is_ascii_lowercase) => capitals - 1,
            _ => capitals,
        };
        Some(&text[start..at])
    })
}

/// Whether a piece could be an English word. A piece in capitals never counts, since it could be anything.
pub fn is_word(piece: &str) -> bool {
    let letters = piece.as_bytes();
    let is_rare = |pair: &&[u8]| {
        let followers = FOLLOWERS.get(usize::from(pair[0].to_ascii_lowercase().wrapping_sub(b'a')));
        !followers.is_some_and(|followers| followers.as_bytes().contains(&pair[1]))
    };
    letters.len() >= 3
        && letters[1].is_ascii_lowercase()
        && letters.iter().any(|letter| b"aeiouy".contains(&letter.to_ascii_lowercase()))
        && letters.windows(2).filter(is_rare).count() <= letters.len() / 6
}

/// The parts of a text that look random. The test is loose, so use it only where a secret is already expected.
pub fn random_parts(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|c: char| c.is_whitespace() || "\"'`=,;:&@?#(){}[]<>\\".contains(c));
    words.filter(|word| word.len() >= 10).flat_map(|word| {
        let is_random = |part: &&str| is_uuid(part) || part.split(['-', '_']).any(is_scrambled);
        word.split(['/', '.']).filter(is_random)
    })
}

pub fn is_uuid(text: &str) -> bool {
    text.len() == 36 && text.split('-').map(str::len).eq([8, 4, 4, 4, 12])
}

pub fn is_hex(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

fn is_scrambled(part: &str) -> bool {
    let letters = part.trim_end_matches(|c: char| c.is_ascii_digit());
    if part.len() < 10 || letters.is_empty() {
        return part.len() >= 16;
    }
    let all = |test: fn(&u8) -> bool| letters.bytes().all(|byte| test(&byte));
    if all(u8::is_ascii_lowercase) || all(u8::is_ascii_uppercase) {
        return letters.len() >= 28 && !is_word(letters) || part.len() - letters.len() >= 5;
    }
    // In camel case, capitals come alone or as a short acronym, and most letters are small.
    let longest_capitals = letters.split(|c: char| !c.is_ascii_uppercase()).map(str::len).max().unwrap_or_default();
    let capitals = letters.bytes().filter(u8::is_ascii_uppercase).count();
    !all(u8::is_ascii_alphabetic) && !has_digits_of_term(part)
        || longest_capitals > 5
        || capitals * 5 > letters.len() * 2
}

/// Whether the text contains a long technical term, as `PBKDF2WithHmacSHA256` does.
pub fn has_long_term(text: &str) -> bool {
    let lower = text.to_ascii_lowercase();
    TECHNICAL_TERMS.iter().any(|term| term.len() >= 5 && lower.contains(term))
}

/// Whether all the digits belong to a technical term, as in `oauth2proxy`.
fn has_digits_of_term(part: &str) -> bool {
    let lower = part.to_ascii_lowercase();
    let is_letters = |text: &str| text.bytes().all(|byte| byte.is_ascii_alphabetic());
    let mut around = TECHNICAL_TERMS.iter().filter_map(|term| lower.split_once(term));
    !lower.contains("s3cr") && around.any(|(start, end)| is_letters(start) && is_letters(end))
}

/// Whether the text is made of words and short acronyms, as `AWSSecretsManager` is.
pub fn is_written(text: &str) -> bool {
    pieces(text).all(|piece| is_word(piece) || piece.len() <= 4) && pieces(text).count() * 7 <= text.len() * 2
        || !text.contains(|c: char| c.is_ascii_lowercase())
}

/// Whether the text is spelled like `hunter2` or `Winter!Rain`, and unlike a word, a name, a number or an address.
pub fn is_password_like(text: &str) -> bool {
    let is_mixed = |part: &str| {
        let letters = part.bytes().filter(u8::is_ascii_alphabetic).count();
        let is_commit = part.len() <= 12 && is_hex(part);
        let starts_with_letter = part.starts_with(|c: char| c.is_ascii_alphabetic());
        part.len() >= 6
            && (4..part.len()).contains(&letters)
            && starts_with_letter
            && !is_commit
            && !has_digits_of_term(part)
    };
    let is_address = text.contains(['/', ':', '\\']) || text.contains('@') && text.contains('.');
    let has_symbol = text.len() >= 8
        && text.contains(['!', '@', '#', '$', '%', '^'])
        && !text.starts_with(['^', '$', '@'])
        && !text.contains("{{");
    let is_host = text.matches('.').count() >= 2;
    !text.contains(char::is_whitespace)
        && (has_symbol && !is_address && text.bytes().filter(u8::is_ascii_alphabetic).count() >= 4
            || !text.contains('/') && !is_host && text.split(|c: char| !c.is_ascii_alphanumeric()).any(is_mixed))
}

/// Whether the text is several plain words in one case, like `shop-tls`, `prod/orders/db` or `DB_PASSWORD`.
pub fn is_joined_name(text: &str) -> bool {
    let is_one_case = !text.contains(|c: char| c.is_ascii_uppercase())
        || text.contains('_') && !text.contains(|c: char| c.is_ascii_lowercase());
    let is_plain = |part: &str| {
        let is_long_number = part.len() > 2 && part.bytes().all(|byte| byte.is_ascii_digit());
        !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_alphanumeric()) && !is_long_number
    };
    let is_joined = text.contains(['-', '_', '.', '/']);
    is_joined
        && is_one_case
        && text.split(['-', '_', '.', '/']).all(|part| is_plain(part) && !is_password_like(part) && !is_scrambled(part))
}

/// Whether the text is like `correct-horse`: joined words, none of which is common in the name of an object, a header
/// or a setting.
pub fn is_passphrase(text: &str) -> bool {
    let words = || text.split(['-', '_']);
    let is_letters = |word: &str| !word.is_empty() && word.bytes().all(|byte| byte.is_ascii_alphabetic());
    // A name is written in one case, or with a capital to each word.
    let is_lower = |word: &str| word.bytes().skip(1).all(|byte| byte.is_ascii_lowercase());
    let is_even = words().all(is_lower) || !text.contains(|c: char| c.is_ascii_lowercase());
    text.len() >= 8
        && words().count() >= 2
        && words().all(is_letters)
        && !(is_even && words().any(|word| NAME_WORDS.has_in_any_case(word)))
}

#[cfg(test)]
mod tests {
    use super::{pieces, random_parts};

    #[test]
    fn pieces_end_where_the_case_changes() {
        assert_eq!(pieces("s3Force-PATHStyle é1").collect::<Vec<_>>(), ["s", "3", "Force", "PATH", "Style", "1"]);
    }

    #[test]
    fn words_do_not_look_random() {
        let texts =
            ["PersistentVolumeClaim", "registry.example.com/storefront:4.19.0", "HTTPRouteFilter", "oauth2proxy"];
        for text in texts {
            assert_eq!(random_parts(text).next(), None);
        }
        assert_eq!(random_parts("https://x.example.com/v1/q7vd2kx9mw41/rates").collect::<Vec<_>>(), ["q7vd2kx9mw41"]);
    }
}
