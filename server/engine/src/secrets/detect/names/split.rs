//! Splits a name into lower-case words, whether it is in camel case, has separators or is run together.

use super::MAX_NAME_BYTES;
use crate::secrets::detect::vocabulary::{EMBEDDED_KEYWORDS, VARIANTS};
use crate::value::Text;

/// `dbPassword`, `DBPASSWORD` and `--db-password` all give `db`, `password`. The domain of an annotation is left out.
pub fn words(name: &str) -> Vec<Text> {
    let name = match name.rsplit_once(['/', ':']) {
        Some((domain, rest)) if domain.contains('.') => rest,
        _ => name,
    };
    let mut words = Vec::new();
    let mut start = 0;
    let bytes = name.as_bytes();
    for at in 0..=bytes.len() {
        let is_letter = bytes.get(at).is_some_and(u8::is_ascii_alphabetic);
        let begins_word =
            is_letter && at > start && bytes[at].is_ascii_uppercase() && bytes[at - 1].is_ascii_lowercase();
        if !is_letter || begins_word {
            if at > start {
                push_word(&Text::from(&name[start..at]).to_ascii_lowercase(), &mut words);
            }
            start = if is_letter { at } else { at + 1 };
        }
    }
    words
}

fn push_word(word: &str, words: &mut Vec<Text>) {
    // `contains` starts much sooner than `find` and `rfind` do, and most words hold no stem.
    let inside = |stem: &str| word.contains(stem).then(|| word.find(stem))?.map(|at| at..at + stem.len());
    let stem =
        (word.len() > 5 && word.len() <= MAX_NAME_BYTES).then(|| EMBEDDED_KEYWORDS.iter().find_map(inside)).flatten();
    let Some(mut stem) = stem else {
        // `pass` and `key` are inside too many words to be split off, unless a variant follows, as in `DBPASSPROD`.
        let end = |stem: &&str| {
            word.contains(stem)
                .then(|| word.rfind(stem))?
                .map(|at| at + stem.len())
                .filter(|end| VARIANTS.has(&word[*end..]))
        };
        let (start, variant) = word.split_at(["pass", "pwd", "pw", "key"].iter().find_map(end).unwrap_or(word.len()));
        return words.extend([start, variant].into_iter().filter(|part| !part.is_empty()).map(Text::from));
    };
    if &word[stem.end..] == "s" {
        stem.end += 1;
    }
    push_word(&word[..stem.start], words);
    words.push(word[stem.clone()].into());
    push_word(&word[stem.end..], words);
}
