//! Hides the words that a secret replaces in a text, or that replace a secret. For example, when `say a` becomes
//! `say b` and only `b` is known to be secret, `a` is hidden too.

use similar::DiffTag;

use super::detect::{placeholders, spelling};
use super::redactor::merged;
use super::{Redactor, Span};
use crate::value::sequence;

/// Texts with more tokens are compared line by line first.
const MOST_TOKENS_AT_ONCE: usize = 1024;

/// The spans to hide in the old text and in the new text: each text's own secrets, and the words that are where the
/// other text has a secret.
pub fn spans(before: &str, after: &str, redactor: &Redactor) -> (Vec<Span>, Vec<Span>) {
    let (mut old_spans, mut new_spans) = (redactor.spans(before), redactor.spans(after));
    if old_spans.is_empty() && new_spans.is_empty() {
        return (old_spans, new_spans);
    }
    let (old, new) = (tokens(before, &old_spans), tokens(after, &new_spans));
    let hunks = match old.len().max(new.len()) <= MOST_TOKENS_AT_ONCE {
        true => changed_words(&texts(before, &old), &texts(after, &new)),
        false => changes_by_line((before, &old), (after, &new)),
    };
    let (mut loses_secret, mut gains_secret) = (false, false);
    let mut plain_hunks = Vec::new();
    for (old_range, new_range) in hunks {
        let (old, new) = (&old[old_range], &new[new_range]);
        let count = |tokens: &[Token]| tokens.iter().filter(|token| token.is_secret).count();
        let (lost, gained) = (count(old), count(new));
        if gained > lost {
            old_spans.extend(covering(old).filter(|span| !placeholders::is_variable(&before[span.clone()])));
        } else if lost > gained {
            new_spans.extend(covering(new).filter(|span| !placeholders::is_variable(&after[span.clone()])));
        }
        (loses_secret, gains_secret) = (loses_secret || lost > gained, gains_secret || gained > lost);
        plain_hunks.push((old, new));
    }
    // A secret can also move to another line.
    for (old, new) in plain_hunks {
        old_spans.extend(
            old.iter().filter(|token| gains_secret && token.looks_random(before)).map(|token| token.span.clone()),
        );
        new_spans.extend(
            new.iter().filter(|token| loses_secret && token.looks_random(after)).map(|token| token.span.clone()),
        );
    }
    (merged(old_spans), merged(new_spans))
}

/// The stretches of old words and of new words that replace each other.
fn changed_words(old_words: &[&str], new_words: &[&str]) -> Vec<(Span, Span)> {
    // Punctuation inside an old secret can match the text around the new one by chance.
    let is_glue = |word: &&str| *word != "\n" && (word.len() == 1 || word.bytes().all(|byte| byte == b' '));
    let mut hunks: Vec<(Span, Span)> = Vec::new();
    for step in sequence::steps(old_words, new_words) {
        let (tag, old_range, new_range) = step.as_tag_tuple();
        match hunks.last_mut() {
            _ if tag == DiffTag::Equal => {}
            Some(last) if old_words[last.0.end.min(old_range.start)..old_range.start].iter().all(is_glue) => {
                last.0.end = last.0.end.max(old_range.end);
                last.1.end = last.1.end.max(new_range.end);
            }
            _ => hunks.push((old_range, new_range)),
        }
    }
    hunks
}

/// Like [`changed_words`], but compares words only within changed lines that hold a secret. Other changed lines count whole.
fn changes_by_line((before, old): (&str, &[Token]), (after, new): (&str, &[Token])) -> Vec<(Span, Span)> {
    let ((old_lines, old_starts), (new_lines, new_starts)) = (lines(before, old), lines(after, new));
    let mut hunks = Vec::new();
    for step in sequence::steps(&old_lines, &new_lines).iter().filter(|step| step.tag() != DiffTag::Equal) {
        let from = old_starts[step.old_range().start]..old_starts[step.old_range().end];
        let to = new_starts[step.new_range().start]..new_starts[step.new_range().end];
        let (removed, added) = (&old[from.clone()], &new[to.clone()]);
        if removed.iter().chain(added).any(|token| token.is_secret) {
            let within = |outer: &Span, inner: Span| outer.start + inner.start..outer.start + inner.end;
            let words = changed_words(&texts(before, removed), &texts(after, added));
            hunks.extend(words.into_iter().map(|(old, new)| (within(&from, old), within(&to, new))));
        } else {
            hunks.push((from, to));
        }
    }
    hunks
}

/// Each line without its indentation, and the token at which each line starts or the text ends.
fn lines<'a>(text: &'a str, tokens: &[Token]) -> (Vec<&'a str>, Vec<usize>) {
    let (mut lines, mut starts) = (Vec::new(), vec![0]);
    for line in tokens.split_inclusive(|token| &text[token.span.clone()] == "\n") {
        starts.push(starts[lines.len()] + line.len());
        lines.push(covering(line).map_or("", |span| text[span].trim()));
    }
    (lines, starts)
}

struct Token {
    span: Span,
    is_secret: bool,
}

impl Token {
    fn looks_random(&self, text: &str) -> bool {
        spelling::random_parts(&text[self.span.clone()]).next().is_some()
    }
}

/// Splits a text into words, indentation and single other characters. A secret is always one token.
fn tokens(text: &str, secrets: &[Span]) -> Vec<Token> {
    let (mut tokens, mut secrets, mut at) = (Vec::new(), secrets.iter().peekable(), 0);
    while let Some(first) = text[at..].chars().next() {
        let token = match secrets.next_if(|secret| secret.start <= at) {
            Some(secret) => Token { span: at..secret.end, is_secret: true },
            None => {
                let rest = &text[at..secrets.peek().map_or(text.len(), |secret| secret.start)];
                let word = match first == ' ' && text[..at].ends_with('\n') {
                    true => rest.find(|c: char| c != ' '),
                    false => rest.find(|c: char| !c.is_alphanumeric() && c != '_' && c != '-'),
                };
                let word = word.unwrap_or(rest.len());
                Token { span: at..at + word.max(first.len_utf8()), is_secret: false }
            }
        };
        at = token.span.end;
        tokens.push(token);
    }
    tokens
}

fn texts<'a>(text: &'a str, tokens: &[Token]) -> Vec<&'a str> {
    tokens.iter().map(|token| &text[token.span.clone()]).collect()
}

fn covering(tokens: &[Token]) -> Option<Span> {
    Some(tokens.first()?.span.start..tokens.last()?.span.end)
}
