//! Turns values, paths, names and sentences that may hold secrets into the masked forms that a Report holds.

use super::redactor::hide;
use super::{KnownSecrets, Redactor, Span, mark, replaced_text};
use crate::report::{ObjectName, Path, Shown, Span as Prose, Step, spans};
use crate::value::yaml::Dialect;
use crate::value::{Secrecy, Value, document};

const MAX_QUOTE_BYTES: usize = 300;

impl Redactor {
    /// The value with every secret in it masked.
    pub fn show(&self, value: &Value) -> Shown {
        self.show_under("", value, document::MAX_DEPTH)
    }

    fn show_under(&self, name: &str, value: &Value, depth: usize) -> Shown {
        match value {
            Value::Null => Shown::Null,
            Value::Bool(flag) => Shown::Bool(*flag),
            Value::Number(number) => self.show_number(number),
            Value::String(text) => {
                self.show_document(name, text, depth).unwrap_or_else(|| shown_text(text, &self.spans(text)))
            }
            Value::List(items) => Shown::List(items.iter().map(|item| self.show_under(name, item, depth)).collect()),
            Value::Map(map) => {
                let members = map.iter().filter(|(_, member)| !matches!(member, Value::ServerSet));
                let entry = |(key, member)| (self.mask_name(key).into(), self.show_under(key, member, depth));
                let mut entries: Vec<(crate::value::Text, Shown)> = members.map(entry).collect();
                // Masking a key can change its place.
                entries.sort_by(|a, b| a.0.cmp(&b.0));
                entries.dedup_by(|a, b| a.0 == b.0);
                Shown::Map(entries)
            }
            Value::Unknown | Value::ServerSet => Shown::Unknown,
            Value::Sensitive(..) => Shown::Hidden,
        }
    }

    /// Marks every value of which [`Redactor::show`] hides any part.
    pub fn mark_hidden(&self, name: &str, value: &mut Value) {
        let is_hidden = match value {
            Value::List(items) => return items.iter_mut().for_each(|item| self.mark_hidden(name, item)),
            Value::Map(map) if map.iter().any(|(key, _)| self.mask_name(key) != key) => return *value = Value::Unknown,
            Value::Map(map) => return map.iter_mut().for_each(|(key, member)| self.mark_hidden(key, member)),
            Value::String(text) => {
                !self.spans(text).is_empty() || self.show_document(name, text, document::MAX_DEPTH).is_some()
            }
            Value::Number(number) => self.show_number(number) == Shown::Hidden,
            _ => false,
        };
        if is_hidden {
            value.mark(Secrecy::Marked);
        }
    }

    fn show_number(&self, number: &serde_json::Number) -> Shown {
        // A number below 1000 is too short to be a known secret, so it needs no search.
        let is_short = number.as_u64().is_some_and(|whole| whole < 1000);
        if is_short || self.spans(&number.to_string()).is_empty() {
            Shown::Number(number.clone())
        } else {
            Shown::Hidden
        }
    }

    /// Shows a string that holds a document with secrets as that document's structure, where each secret can be hidden
    /// exactly. Returns `None` for any other string.
    fn show_document(&self, name: &str, text: &str, depth: usize) -> Option<Shown> {
        if !mark::may_be_document_with_secrets(name, text) {
            return None;
        }
        let mut document = match document::parse(name, text, Dialect::Yaml12) {
            Ok(document) if depth > 0 => document?,
            _ => return Some(Shown::Hidden),
        };
        mark::mark_credentials_under(name, &mut document.content, &mut KnownSecrets::default());
        let content = self.show_under("", &document.content, depth - 1);
        content.hides_something().then(|| Shown::Document(document.syntax, Box::new(content)))
    }

    /// Masks the old and the new value of an edit together, so that what a secret replaces is hidden too.
    pub fn show_pair(
        &self,
        name: &str,
        before: Option<&Value>,
        after: Option<&Value>,
    ) -> (Option<Shown>, Option<Shown>) {
        let alone = |side: Option<&Value>| side.map(|value| self.show_under(name, value, document::MAX_DEPTH));
        let (Some(Value::String(old)), Some(Value::String(new))) = (before, after) else {
            return (alone(before), alone(after));
        };
        let (old_spans, new_spans) = replaced_text::spans(old, new, self);
        let side = |text: &str, spans: &[Span]| {
            self.show_document(name, text, document::MAX_DEPTH).unwrap_or_else(|| shown_text(text, spans))
        };
        (Some(side(old, &old_spans)), Some(side(new, &new_spans)))
    }

    pub fn show_path(&self, path: &Path) -> Path {
        let step = |step: &Step| match step {
            Step::Field(name) => Step::Field(self.mask_name(name).into()),
            Step::Index(_) => step.clone(),
            Step::Item(key) => {
                let part = |part: &Shown| match part {
                    Shown::String(text) => shown_text(text, &self.spans(text)),
                    Shown::Number(number) => self.show_number(number),
                    other => other.clone(),
                };
                Step::Item(key.iter().map(|(name, value)| (name.clone(), part(value))).collect())
            }
        };
        Path(path.0.iter().map(step).collect())
    }

    pub fn show_name(&self, name: &ObjectName) -> ObjectName {
        let as_value = |part: &Option<String>| part.as_deref().map(|text| self.mask(text).into_owned());
        let as_key = |part: &Option<String>| part.as_deref().map(|text| self.mask_name(text).into_owned());
        ObjectName {
            cluster: name.cluster.clone(),
            group: as_key(&name.group),
            kind: as_key(&name.kind),
            namespace: as_value(&name.namespace),
            name: as_value(&name.name),
        }
    }

    /// Masks the text that a sentence quotes in backticks. A long quote is shortened afterwards, so that no secret is
    /// cut in two.
    pub fn show_prose(&self, prose: &str) -> String {
        let span = |span| match span {
            Prose::Words(words) => words.to_owned(),
            Prose::Code(quoted) => match self.mask(quoted) {
                masked if masked.len() <= MAX_QUOTE_BYTES => format!("`{masked}`"),
                masked => format!("`{}…`", &masked[..masked.floor_char_boundary(MAX_QUOTE_BYTES)]),
            },
        };
        spans(prose).map(span).collect()
    }
}

fn shown_text(text: &str, spans: &[Span]) -> Shown {
    match spans {
        [whole] if whole.len() >= text.trim().len() => Shown::Hidden,
        _ => Shown::String(hide(text, spans).into()),
    }
}
