//! Makes the values that stand in for a release's hidden and unknown ones. A stand-in keeps the shape of its value, so that
//! the chart's own checks still pass: `Ab3-x` becomes `Bc4-y`.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use kubeplan_engine::evidence::{GUESS, Hiding, Release};
use serde_json::Value as Json;

use crate::chart::{Chart, scalar_text};
use crate::template::rewrite;

/// It differs from `GUESS` as a number too.
const SECOND_GUESS: &str = "17";
/// In a document that is marked as a whole, a smaller number is a count or a switch.
const LEAST_SECRET_NUMBER: f64 = 1000.0;

/// Each unknown value gets its old value, or else the chart's default, or else a made-up text.
pub fn with_guesses(release: &Release, old: Option<&Json>, chart: &Chart) -> Json {
    let mut values = release.values.clone();
    for pointer in &release.unknown {
        let earlier = [old, Some(&chart.defaults)].into_iter().flatten().filter_map(|values| values.pointer(pointer));
        let guess = earlier.into_iter().find(|value| !value.is_null() && *value != "").cloned();
        values.pointer_mut(pointer).into_iter().for_each(|value| *value = guess.clone().unwrap_or(GUESS.into()));
    }
    values
}

/// A guess that is an old value stays as hidden as it was.
pub fn hidden_with_guesses(release: &Release, old: Option<&Release>) -> Vec<(String, Hiding)> {
    let is_guess = |(pointer, _): &&(String, Hiding)| release.unknown.iter().any(|unknown| is_within(pointer, unknown));
    release.hidden.iter().chain(old.iter().flat_map(|old| &old.hidden).filter(is_guess)).cloned().collect()
}

fn is_within(pointer: &str, outer: &str) -> bool {
    pointer.strip_prefix(outer).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

/// The values with another guess for each unknown one, and then values to fall back on if the chart refuses those.
pub fn other_guesses(values: &Json, unknown: &[String], hidden: &[(String, Hiding)], chart: &Chart) -> Vec<Json> {
    let with = |guess: &dyn Fn(&str, &Json) -> Json| {
        let mut values = values.clone();
        for pointer in unknown {
            values.pointer_mut(pointer).into_iter().for_each(|value| *value = guess(pointer, value));
        }
        values
    };
    let flipped = |pointer: &str, value: &Json| match value {
        Json::Bool(flag) => Json::Bool(!flag),
        Json::String(text) if let Some(literal) = compared_literal(chart, pointer, text) => literal.into(),
        Json::String(text) if text == GUESS => SECOND_GUESS.into(),
        // A key of this render may be shown, and `other` is easy to undo.
        Json::String(text) if hidden.iter().any(|(own, _)| own == pointer) => blanked(text).into(),
        Json::Array(items) => items.iter().map(other).chain([GUESS.into()]).collect(),
        _ => other(value),
    };
    let mut guesses = vec![with(&flipped), with(&|_, _| GUESS.replace('0', "1").into()), values.clone()];
    guesses.dedup();
    guesses
}

/// The text that a template compares a value with, as `s3` in `{{ if ne .Values.storage.type "s3" }}`. No other guess would
/// take the other branch. `None` if the present guess is such a text.
fn compared_literal<'c>(chart: &'c Chart, pointer: &str, guess: &str) -> Option<&'c str> {
    let chain = format!(".Values{}", pointer.replace('/', "."));
    let mut literals = Vec::new();
    for (_, text) in chart.template_texts().filter(|(_, text)| text.contains(&chain)) {
        for call in rewrite::tokens(text).collect::<Vec<_>>().windows(3) {
            if matches!(call[0], "eq" | "ne") && call.iter().any(|token| token.ends_with(&chain)) {
                literals.extend(call.iter().filter_map(|token| token.strip_prefix('"')?.strip_suffix('"')));
            }
        }
    }
    literals.retain(|literal| !literal.is_empty());
    literals.first().copied().filter(|_| !literals.contains(&guess))
}

/// A text of the same length and punctuation. As base64 it is still text.
fn blanked(text: &str) -> String {
    let blank = |(character, filler): (char, char)| if character.is_alphanumeric() { filler } else { character };
    text.chars().zip("eHh4".chars().cycle()).map(blank).collect()
}

/// The values with another text for each hidden one, and the pairs of texts.
pub fn with_other_secrets(values: &Json, hidden: &[(String, Hiding)], chart: &Chart) -> (Json, Vec<(String, String)>) {
    let (mut values, mut pairs) = (values.clone(), Vec::new());
    for (pointer, hiding) in hidden {
        let Some(value) = values.pointer_mut(pointer) else { continue };
        if *hiding == Hiding::InMarkedDocument && is_public(value, chart.defaults.pointer(pointer), chart) {
            continue;
        }
        let stand_in = other(value);
        pairs.extend(scalar_text(value).zip(scalar_text(&stand_in)).filter(|(own, other)| own != other));
        *value = stand_in;
    }
    pairs.sort_by_key(|(secret, _)| std::cmp::Reverse(secret.len()));
    (values, pairs)
}

/// What the chart itself spells out is no secret, and another value would often make the chart take another branch.
fn is_public(value: &Json, default: Option<&Json>, chart: &Chart) -> bool {
    match value {
        Json::String(text) => Some(value) == default || chart.mentions(&format!("\"{text}\"")),
        Json::Number(number) => number
            .as_f64()
            .is_some_and(|it| it.abs() < LEAST_SECRET_NUMBER || Some(it) == default.and_then(Json::as_f64)),
        _ => true,
    }
}

fn other(value: &Json) -> Json {
    match value {
        Json::String(text) => other_text(text).into(),
        Json::Number(number) => match number.as_i64() {
            Some(whole) => whole.wrapping_add(1).into(),
            None => (number.as_f64().unwrap_or_default() + 1.0).into(),
        },
        _ => value.clone(),
    }
}

fn other_text(text: &str) -> String {
    // A template may decode the text, and must then get text again.
    let decoded = BASE64_STANDARD.decode(text).ok().and_then(|bytes| String::from_utf8(bytes).ok());
    if let Some(decoded) =
        decoded.filter(|it| it.len() >= 6 && !it.contains(|c: char| c.is_control() && !c.is_whitespace()))
    {
        return BASE64_STANDARD.encode(other_text(&decoded));
    }
    // A template may compare a version, so a version stays valid and close.
    if let Some((release, patch)) =
        text.rsplit_once('.').filter(|_| semver::Version::parse(text.trim_start_matches('v')).is_ok())
        && let Ok(patch) = patch.parse::<u32>()
    {
        return format!("{release}.{}", u64::from(patch) + 1);
    }
    // A value may be a template itself, and its actions must still parse.
    let mut out = String::new();
    let mut rest = text;
    while let Some((before, action, after)) =
        rest.split_once("{{").and_then(|(before, it)| it.split_once("}}").map(|(a, b)| (before, a, b)))
    {
        out += &format!("{}{{{{{action}}}}}", shifted(before));
        rest = after;
    }
    out + &shifted(rest)
}

fn shifted(text: &str) -> String {
    let mut is_escaped = false;
    let shift = |character: char| {
        let was_escaped = std::mem::replace(&mut is_escaped, character == '\\');
        match character {
            _ if was_escaped => character,
            'z' => 'a',
            'Z' => 'A',
            '9' => '1',
            _ if character.is_ascii_alphanumeric() => char::from(character as u8 + 1),
            _ if character.is_alphanumeric() => {
                if character == 'é' {
                    'è'
                } else {
                    'é'
                }
            }
            _ => character,
        }
    };
    let other: String = text.chars().map(shift).collect();
    // A password may be all punctuation.
    if other == text && !text.trim().is_empty() && text.len() > 3 { format!("{text}x") } else { other }
}

#[cfg(test)]
mod tests {
    use super::other_text;

    #[test]
    fn a_stand_in_keeps_what_a_chart_may_check() {
        assert_eq!(other_text("Ab3-z9"), "Bc4-a1");
        assert_eq!(other_text("v1.20.9"), "v1.20.10");
        assert_eq!(other_text("db-{{ .Release.Name }}"), "ec-{{ .Release.Name }}");
        assert_eq!(other_text("aHVudGVyMg=="), "aXZvdWZzMw==");
    }

    #[test]
    fn every_secret_gets_another_text() {
        let mut random = fastrand::Rng::with_seed(7);
        let alphabet: Vec<char> = "abzAZ019 .-=+/!é日".chars().collect();
        for _ in 0..2000 {
            let text: String = (0..random.usize(4..24)).map(|_| alphabet[random.usize(..alphabet.len())]).collect();
            assert!(other_text(&text) != text || text.trim().is_empty(), "{text:?}");
        }
    }
}
