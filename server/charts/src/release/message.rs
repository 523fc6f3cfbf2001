//! Takes the secrets out of the message with which Helm refuses a chart.

use std::collections::HashSet;

use kubeplan_engine::report::HIDDEN_PART;

use super::side::Side;
use super::stand_ins;
use crate::chart::Chart;
use crate::template::Run;

const MAX_LINES: usize = 8;
/// A word that has this many letters in a row from a secret may be a piece of it.
const PIECE_LENGTH: usize = 4;

/// A message may quote a hidden value, or anything that a template has made of one. So a word stays only if Helm also says
/// it for other secrets, or if the chart has it, or if it is plain English.
pub fn without_secrets(side: &Side<'_>, message: &str) -> String {
    let mut message = message.lines().take(MAX_LINES).collect::<Vec<_>>().join("\n");
    let (values, mut pairs) = stand_ins::with_other_secrets(&side.values, &side.hidden, &side.chart);
    let finds_secrets = side.chart.mentions("lookup") && side.old.is_some();
    if let Some(old) = side.old.filter(|_| finds_secrets) {
        pairs.extend(stand_ins::with_other_secrets(&old.values, &old.hidden, &old.chart).1);
    }
    if pairs.is_empty() && !finds_secrets {
        return message;
    }
    let probe = side.template(&Run { checks_schemas: side.checks_schemas, ..side.secret_run(&values) });
    let probed = probe.ok().and_then(|rendered| rendered.err()).unwrap_or_default();
    if probed.starts_with(&message) && !pairs.iter().any(|(secret, _)| secret.len() > 3 && message.contains(secret)) {
        return message;
    }
    for (secret, _) in pairs.iter().filter(|(secret, _)| secret.len() > 3) {
        message = message.replace(secret, "\0");
    }
    let is_separator = |character: char| !character.is_alphanumeric();
    let texts = side.chart.with_descendants().into_iter().flat_map(Chart::texts);
    let of_chart = texts.filter(|(path, _)| !path.starts_with("crds/")).flat_map(|(path, text)| [path, text]);
    let public: HashSet<&str> = of_chart.flat_map(|text| text.split(is_separator)).collect();
    let steady: HashSet<&str> = probed.split(is_separator).collect();
    let secret: HashSet<&str> = pairs.iter().flat_map(|(secret, _)| secret.split(is_separator)).collect();
    let in_lower_case: Vec<String> = pairs.iter().map(|(secret, _)| secret.to_lowercase()).collect();
    let has_piece_of_secret = |word: &str| {
        let mut pieces = (PIECE_LENGTH..=word.len()).map(|end| &word[end - PIECE_LENGTH..end]);
        pieces.any(|piece| in_lower_case.iter().any(|secret| secret.contains(piece)))
    };
    let word = |piece: &str| {
        let word = piece.trim_end_matches(is_separator);
        let is_english =
            word.len() <= 14 && word.bytes().all(|byte| byte.is_ascii_lowercase()) && !has_piece_of_secret(word);
        let is_shown = word.is_empty()
            || steady.contains(word)
            || !secret.contains(word) && (public.contains(word) || probed.is_empty() && is_english);
        if is_shown { piece.to_owned() } else { piece.replacen(word, "\0", 1) }
    };
    message.split_inclusive(is_separator).map(word).collect::<String>().replace('\0', HIDDEN_PART)
}
