//! Compares two versions of an object, field by field.

pub mod drift;
mod list;
mod schema_cursor;
pub mod stored;
pub mod text;

pub use schema_cursor::Guide;

use crate::objects::mark_secrets::Concealed;
use crate::report::{Path, Step, Syntax, Variation};
use crate::secrets::detect::spelling;
use crate::secrets::{self, Gathered};
use crate::value::document::{self, Document};
use crate::value::yaml::{Dialect, YamlError};
use crate::value::{Secrecy, Value};

/// Documents in strings in documents are followed this far.
const DEEPEST_DOCUMENT: usize = 3;

/// One difference, not yet masked. Only [`compare`] makes one.
#[derive(Clone)]
pub struct Edit {
    pub path: Path,
    pub before: Option<Value>,
    pub after: Option<Value>,
    pub variation: Option<Variation>,
    /// It undoes what was done in the cluster.
    pub drifted: bool,
    _compared: Compared,
}

#[derive(Clone)]
struct Compared;

#[derive(Default)]
pub struct Diff {
    pub edits: Vec<Edit>,
    /// The new side of each string that the edits go on into, outermost first.
    pub documents: Vec<(Path, Syntax, Value)>,
    /// Documents past the limits, which are hidden.
    pub refused: Vec<(Path, YamlError)>,
}

/// `spells_out_defaults`: the values come from a typed resource, whose defaults the author did not write.
pub fn compare(
    before: Concealed<'_>,
    after: Concealed<'_>,
    guide: Guide<'_>,
    spells_out_defaults: bool,
    secrets: &mut Gathered,
) -> Diff {
    let mut walk =
        Walk { diff: Diff::default(), path: Path::default(), spells_out_defaults, document_depth: 0, secrets };
    walk.values(before.value(), after.value(), guide);
    walk.diff
}

struct Walk<'s> {
    diff: Diff,
    path: Path,
    spells_out_defaults: bool,
    document_depth: usize,
    secrets: &'s mut Gathered,
}

impl Walk<'_> {
    fn below(&mut self, step: Step, compare: impl FnOnce(&mut Self)) {
        self.path.0.push(step);
        compare(self);
        self.path.0.pop();
    }

    fn record(&mut self, before: Option<&Value>, after: Option<&Value>, guide: Guide<'_>) {
        let copy = |value: &Value| if self.spells_out_defaults { guide.without_defaults(value) } else { value.clone() };
        self.push(before.map(copy), after.map(copy), None);
    }

    fn push(&mut self, before: Option<Value>, after: Option<Value>, variation: Option<Variation>) {
        self.diff.edits.push(Edit {
            path: self.path.clone(),
            before,
            after,
            variation,
            drifted: false,
            _compared: Compared,
        });
    }

    fn values(&mut self, before: &Value, after: &Value, guide: Guide<'_>) {
        match (before, after) {
            (Value::ServerSet, _) | (_, Value::ServerSet) => {}
            (Value::Map(_), Value::Map(_)) => self.maps(before, after, guide),
            (Value::List(old), Value::List(new)) => self.lists(old, new, guide),
            _ if guide.same_scalar(before, after) => {}
            _ if self.documents(before, after) => {}
            _ => self.record(Some(before), Some(after), guide),
        }
    }

    fn maps(&mut self, before: &Value, after: &Value, guide: Guide<'_>) {
        let (mut old, mut new) = (before.entries().peekable(), after.entries().peekable());
        while let Some(key) = old.peek().into_iter().chain(new.peek()).map(|(key, _)| *key).min() {
            let old = old.next_if(|(name, _)| *name == key).map(|(_, value)| value);
            let new = new.next_if(|(name, _)| *name == key).map(|(_, value)| value);
            if old == new && !new.is_some_and(Value::holds_unknown) {
                continue;
            }
            let guide = guide.member(key);
            let is_void = |side: Option<&Value>, parent| side.is_none_or(|value| guide.adds_nothing(value, parent));
            let is_null = |side: &&Value| side.is_null() && !matches!(guide, Guide::Exact);
            self.below(key.into(), |walk| match (old.filter(|v| !is_null(v)), new.filter(|v| !is_null(v))) {
                (Some(old), Some(new)) => walk.values(old, new, guide),
                // A default can depend on its neighbours, so it must hold on the side that relies on it.
                _ if is_void(old, after) && is_void(new, before) => {}
                (old, new) => walk.record(old, new, guide),
            });
        }
    }

    /// Goes on into two strings that both hold documents; false where they do not.
    fn documents(&mut self, before: &Value, after: &Value) -> bool {
        let is_opaque = |side: &Value| matches!(side, Value::Sensitive(Secrecy::SecretData | Secrecy::Credential, _));
        let (Some(old_text), Some(new_text)) = (before.as_str(), after.as_str()) else { return false };
        if is_opaque(before) || is_opaque(after) || self.document_depth == DEEPEST_DOCUMENT {
            return false;
        }
        let is_marked = before.is_sensitive() || after.is_sensitive();
        let first = self.diff.edits.len();
        for dialect in [Dialect::Yaml12, Dialect::Yaml11] {
            let (old, new) = match (self.parse(old_text, dialect, is_marked), self.parse(new_text, dialect, is_marked))
            {
                (Ok(Some(old)), Ok(Some(new))) => as_alike(old, new),
                (Err(limit), _) | (_, Err(limit)) => {
                    let mut sides = [before.clone(), after.clone()];
                    sides.iter_mut().for_each(|side| side.mark(Secrecy::Marked));
                    let [before, after] = sides;
                    self.push(Some(before), Some(after), None);
                    self.diff.refused.push((self.path.clone(), limit));
                    return true;
                }
                _ => return false,
            };
            if dialect == Dialect::Yaml12 {
                self.diff.documents.push((self.path.clone(), new.syntax, new.content.clone()));
            }
            let seen = self.diff.edits.len();
            self.document_depth += 1;
            self.values(&old.content, &new.content, Guide::Exact);
            self.document_depth -= 1;
            // Readers of YAML 1.1 can see a change where those of 1.2 see none.
            let found = self.diff.edits.split_off(seen);
            let known: foldhash::HashSet<String> =
                self.diff.edits[first..].iter().map(|edit| edit.path.to_string()).collect();
            self.diff
                .edits
                .extend(found.into_iter().filter(|edit| known.is_empty() || !known.contains(&edit.path.to_string())));
            if old.syntax == Syntax::Json && new.syntax == Syntax::Json {
                break;
            }
        }
        if self.diff.edits.len() == first {
            self.diff.documents.retain(|(path, ..)| *path != self.path);
            let variation = text::same_comments(old_text, new_text).then_some(Variation::Formatting);
            self.push(Some(before.clone()), Some(after.clone()), variation);
        }
        true
    }

    fn parse(&mut self, text: &str, dialect: Dialect, is_marked: bool) -> Result<Option<Document>, YamlError> {
        let name = self.path.fields().next_back().unwrap_or_default();
        let Some(mut document) = document::parse(name, text, dialect)? else { return Ok(None) };
        if is_marked && has_unsafe_keys(&document.content) {
            return Ok(None);
        }
        secrets::conceal_under(name, &mut document.content, self.secrets);
        if is_marked {
            document.content.mark(Secrecy::InMarkedDocument);
            self.secrets.add_marked(&document.content);
        }
        Ok(Some(document))
    }
}

/// A marked text that parses by accident would show its secret as a key.
fn has_unsafe_keys(value: &Value) -> bool {
    let is_unsafe = |key: &str| key.contains([' ', '=', '@']) || spelling::random_parts(key).next().is_some();
    value.items().iter().any(has_unsafe_keys)
        || value.entries().any(|(key, member)| is_unsafe(key) || has_unsafe_keys(member))
}

/// One document against several is a stream of one.
fn as_alike(old: Document, new: Document) -> (Document, Document) {
    let is_stream = old.syntax == Syntax::YamlStream || new.syntax == Syntax::YamlStream;
    let alike = |document: Document| match document.syntax {
        Syntax::Json | Syntax::Yaml if is_stream => {
            Document { syntax: Syntax::YamlStream, content: Value::List(vec![document.content]) }
        }
        _ => document,
    };
    (alike(old), alike(new))
}
