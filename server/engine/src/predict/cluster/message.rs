//! Quotes the API server's message, without the values that the review hides.

use base64::prelude::{BASE64_STANDARD, Engine};

use crate::report::{HIDDEN_PART, code};
use crate::secrets::{MessageMasker, Redactor};
use crate::value::Value;

/// `objects` are what the API server had before it: the object that was sent, and the live one.
pub fn quoted(message: &str, objects: &[&Value], redactor: &Redactor) -> String {
    let (mut masker, mut hidden) = (MessageMasker::default(), Vec::new());
    for object in objects {
        object
            .each_leaf(&mut |leaf| hidden.extend(leaf.scalar_text().filter(|_| leaf.is_sensitive()).map(String::from)));
    }
    let decoded = |text: &String| String::from_utf8(BASE64_STANDARD.decode(text).ok()?).ok();
    let other_forms: Vec<String> =
        hidden.iter().flat_map(|it| decoded(it).into_iter().chain([BASE64_STANDARD.encode(it)])).collect();
    hidden.extend(other_forms);
    hidden.sort_by_key(|text| std::cmp::Reverse(text.len()));
    objects.iter().take(1).for_each(|sent| masker.add_shown(&redactor.show(sent).to_string()));
    // The redactor leaves a secret alone if it is short or is an ordinary word. Here it is known to belong to the object.
    let message =
        hidden.iter().fold(without_preamble(message).to_owned(), |message, text| hide_word(&message, text.trim()));
    // What follows a change to an immutable field is a diff of the live object.
    let is_diff = |line: &&str| line.starts_with("@@") || line.trim_start().starts_with("core.");
    let lines: Vec<&str> = message.lines().take_while(|line| !is_diff(line)).flat_map(str::split_whitespace).collect();
    code(masker.mask(&lines.join(" "), redactor).replace("{…}", "…"))
}

/// The finding already names the object.
fn without_preamble(message: &str) -> &str {
    let rest = |words| message.split_once(words).filter(|(object, _)| object.matches(' ').count() <= 1);
    rest(" is forbidden: ").or_else(|| rest(" is invalid: ")).map_or(message, |(_, rest)| rest.trim_start_matches(": "))
}

fn hide_word(message: &str, word: &str) -> String {
    let (mut masked, mut done) = (String::new(), 0);
    for (at, _) in message.match_indices(word).filter(|_| !word.is_empty()) {
        let is_inside = message[..at].ends_with(char::is_alphanumeric)
            || message[at + word.len()..].starts_with(char::is_alphanumeric);
        if word.len() >= 6 || !is_inside {
            masked.extend([&message[done..at], HIDDEN_PART]);
            done = at + word.len();
        }
    }
    masked + &message[done..]
}
