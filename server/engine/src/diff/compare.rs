//! Walks two values and finds where they differ. It has two modes: [`for_review`] finds what a person would call a
//! change, and [`as_stored`] finds what the API server would.

use super::{SchemaCursor, text};
use crate::kube::workload::named;
use crate::report::{Path, Step, Syntax, Variation};
use crate::secrets::detect::spelling;
use crate::secrets::{self, KnownSecrets};
use crate::value::document::{self, Document};
use crate::value::yaml::{Dialect, YamlError};
use crate::value::{Secrecy, Value};

/// One difference. Its values are not masked yet.
#[derive(Clone)]
pub struct Edit {
    pub path: Path,
    pub before: Option<Value>,
    pub after: Option<Value>,
    pub variation: Option<Variation>,
    /// The edit undoes a change that someone made in the cluster.
    pub drifted: bool,
}

impl Edit {
    /// An edit whose path is known and whose values are not.
    pub fn of_unknown_values(path: Path) -> Self {
        Edit { path, before: Some(Value::Unknown), after: Some(Value::Unknown), variation: None, drifted: false }
    }

    /// `Null` where the field is added.
    pub fn old_value(&self) -> &Value {
        self.before.as_ref().unwrap_or(&Value::Null)
    }

    /// `Null` where the field is removed.
    pub fn new_value(&self) -> &Value {
        self.after.as_ref().unwrap_or(&Value::Null)
    }

    /// False if the old and the new value may turn out to be equal.
    pub fn is_certain(&self) -> bool {
        !self.new_value().is_unknown() && !matches!(self.old_value(), Value::Unknown | Value::ServerSet)
    }
}

#[derive(Default)]
pub struct Diff {
    pub edits: Vec<Edit>,
    /// The new version of each JSON or YAML string that has edits inside it, outermost first.
    pub documents: Vec<(Path, Syntax, Value)>,
    /// The documents that exceed the YAML limits, and are therefore hidden.
    pub refused: Vec<(Path, YamlError)>,
}

/// Pairs list items by their keys, ignores defaults, and compares JSON or YAML inside strings by its structure.
///
/// Set `spells_out_defaults` for a typed resource, whose state holds defaults that the author did not write.
pub(super) fn for_review(
    [before, after]: [&Value; 2],
    cursor: SchemaCursor<'_>,
    spells_out_defaults: bool,
    secrets: &mut KnownSecrets,
) -> Diff {
    Differ::run(before, after, cursor, Mode::Review { spells_out_defaults, secrets })
}

/// Compares two whole objects as the API server stores them: down to the leaves, and with every list in its order.
pub fn as_stored(before: &Value, after: &Value) -> Vec<Edit> {
    Differ::run(before, after, SchemaCursor::of_built_in(after).unwrap_or(SchemaCursor::Exact), Mode::Stored).edits
}

enum Mode<'s> {
    Review { spells_out_defaults: bool, secrets: &'s mut KnownSecrets },
    Stored,
}

/// One comparison in progress: the edits so far, and the path to the current field.
pub(super) struct Differ<'s> {
    pub diff: Diff,
    path: Path,
    mode: Mode<'s>,
    document_depth: usize,
}

impl<'s> Differ<'s> {
    fn run(before: &Value, after: &Value, cursor: SchemaCursor<'_>, mode: Mode<'s>) -> Diff {
        let mut differ = Differ { diff: Diff::default(), path: Path::default(), mode, document_depth: 0 };
        differ.values(before, after, cursor);
        differ.diff
    }

    fn is_stored(&self) -> bool {
        matches!(self.mode, Mode::Stored)
    }

    /// Runs `compare` with the path one step longer.
    pub fn below(&mut self, step: Step, compare: impl FnOnce(&mut Self)) {
        self.path.0.push(step);
        compare(self);
        self.path.0.pop();
    }

    /// Adds an edit at the current path. For a typed resource, it leaves the defaults out of the values.
    pub fn record(&mut self, before: Option<&Value>, after: Option<&Value>, cursor: SchemaCursor<'_>) {
        let drops_defaults = matches!(self.mode, Mode::Review { spells_out_defaults: true, .. });
        let copy = |value: &Value| if drops_defaults { cursor.without_defaults(value) } else { value.clone() };
        self.push(before.map(copy), after.map(copy), None);
    }

    pub fn push(&mut self, before: Option<Value>, after: Option<Value>, variation: Option<Variation>) {
        self.diff.edits.push(Edit { path: self.path.clone(), before, after, variation, drifted: false });
    }

    pub fn values(&mut self, before: &Value, after: &Value, cursor: SchemaCursor<'_>) {
        match (before, after) {
            _ if self.is_stored() => self.stored_values(before, after, cursor),
            (Value::ServerSet, _) | (_, Value::ServerSet) => {}
            (Value::Map(_), Value::Map(_)) => self.maps(before, after, cursor),
            (Value::List(old), Value::List(new)) => self.lists(old, new, cursor),
            _ if cursor.same_scalar(before, after) => {}
            _ if self.documents(before, after) => {}
            _ => self.record(Some(before), Some(after), cursor),
        }
    }

    fn stored_values(&mut self, before: &Value, after: &Value, cursor: SchemaCursor<'_>) {
        let count = self.diff.edits.len();
        let differs = match (before.plain(), after.plain()) {
            (old, Value::ServerSet) => old.is_null(),
            (Value::Map(_), Value::Map(_) | Value::Null) | (Value::Null, Value::Map(_)) => {
                self.maps(before, after, cursor);
                self.diff.edits.len() == count && before.is_null() != after.is_null()
            }
            (Value::List(old), Value::List(new)) if old.len() == new.len() => {
                for (index, (old, new)) in old.iter().zip(new).enumerate().filter(|(_, (old, new))| old != new) {
                    let is_named = new.get("name").as_str().is_some() && old.get("name") == new.get("name");
                    let step = if is_named { named(new) } else { Step::Index(index) };
                    self.below(step, |differ| differ.values(old, new, cursor.item()));
                }
                false
            }
            (old, new) => old != new && !cursor.same_amount(old, new),
        };
        if differs {
            self.record(Some(before), Some(after), cursor);
        }
    }

    fn maps(&mut self, before: &Value, after: &Value, cursor: SchemaCursor<'_>) {
        let (mut old, mut new) = (before.entries().peekable(), after.entries().peekable());
        while let Some(key) = old.peek().into_iter().chain(new.peek()).map(|(key, _)| *key).min() {
            let old = old.next_if(|(name, _)| *name == key).map(|(_, value)| value);
            let new = new.next_if(|(name, _)| *name == key).map(|(_, value)| value);
            if old == new && (self.is_stored() || !new.is_some_and(Value::holds_unknown)) {
                continue;
            }
            let cursor = cursor.member(key);
            let adds_nothing =
                |side: Option<&Value>, parent| side.is_none_or(|value| cursor.adds_nothing(value, parent));
            let is_null = |side: &&Value| side.is_null() && !matches!(cursor, SchemaCursor::Exact);
            self.below(key.into(), |differ| match (old.filter(|v| !is_null(v)), new.filter(|v| !is_null(v))) {
                (Some(old), Some(new)) => differ.values(old, new, cursor),
                (old, new) if differ.is_stored() => {
                    differ.values(old.unwrap_or(&Value::Null), new.unwrap_or(&Value::Null), cursor);
                }
                // A default can depend on sibling fields, so check it in the object that leaves the field out.
                _ if adds_nothing(old, after) && adds_nothing(new, before) => {}
                (old, new) => differ.record(old, new, cursor),
            });
        }
    }

    /// Compares two strings as JSON or YAML documents. Returns false if they cannot be compared that way.
    fn documents(&mut self, before: &Value, after: &Value) -> bool {
        let is_opaque = |side: &Value| matches!(side, Value::Sensitive(Secrecy::SecretData | Secrecy::Credential, _));
        let (Some(old_text), Some(new_text)) = (before.as_str(), after.as_str()) else { return false };
        if is_opaque(before) || is_opaque(after) || self.document_depth + 1 == document::MAX_DEPTH {
            return false;
        }
        let is_marked = before.is_sensitive() || after.is_sensitive();
        let first = self.diff.edits.len();
        for dialect in [Dialect::Yaml12, Dialect::Yaml11] {
            let (old, new) = match (self.parse(old_text, dialect, is_marked), self.parse(new_text, dialect, is_marked))
            {
                (Ok(Some(old)), Ok(Some(new))) => with_same_syntax(old, new),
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
            self.values(&old.content, &new.content, SchemaCursor::Exact);
            self.document_depth -= 1;
            // YAML 1.1 can see a change where 1.2 sees none, as from `'no'` to `no`. Keep each path once.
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
        let Mode::Review { secrets, .. } = &mut self.mode else { return Ok(None) };
        let name = self.path.fields().next_back().unwrap_or_default();
        let Some(mut document) = document::parse(name, text, dialect)? else { return Ok(None) };
        if is_marked && has_unsafe_keys(&document.content) {
            return Ok(None);
        }
        secrets::mark_credentials_under(name, &mut document.content, secrets);
        if is_marked {
            document.content.mark(Secrecy::InMarkedDocument);
            secrets.add_marked(&document.content);
        }
        Ok(Some(document))
    }
}

/// Keys are shown, so a sensitive text that parses as YAML by accident could leak through its keys.
fn has_unsafe_keys(value: &Value) -> bool {
    let is_unsafe = |key: &str| key.contains([' ', '=', '@']) || spelling::random_parts(key).next().is_some();
    value.items().iter().any(has_unsafe_keys)
        || value.entries().any(|(key, member)| is_unsafe(key) || has_unsafe_keys(member))
}

/// If either side has several YAML documents, this treats a single document as a list of one.
fn with_same_syntax(old: Document, new: Document) -> (Document, Document) {
    let is_stream = old.syntax == Syntax::YamlStream || new.syntax == Syntax::YamlStream;
    let alike = |document: Document| match document.syntax {
        Syntax::Json | Syntax::Yaml if is_stream => {
            Document { syntax: Syntax::YamlStream, content: Value::List(vec![document.content]) }
        }
        _ => document,
    };
    (alike(old), alike(new))
}
