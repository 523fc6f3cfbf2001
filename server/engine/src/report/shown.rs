//! A value as a Report holds it, with its secrets masked. In JSON it is the plain value, except that a hidden value, an
//! unknown value and a document are objects with a `$kubeplan` key.

use std::fmt;

use compact_str::{CompactString, format_compact};
use serde::ser::SerializeMap;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value as Json;

use super::Step;

const MARKER: &str = "$kubeplan";

/// Replaces the secret part of a string.
pub const HIDDEN_PART: &str = "‹hidden›";
/// Terraform's words for a value that the plan does not have yet.
pub(crate) const UNKNOWN_TEXT: &str = "(known after apply)";

/// A masked value. `Redactor::show` makes one from a value of the plan.
#[derive(Debug, Clone, PartialEq)]
pub enum Shown {
    Null,
    Bool(bool),
    Number(serde_json::Number),
    String(CompactString),
    List(Vec<Shown>),
    /// Sorted by key.
    Map(Vec<(CompactString, Shown)>),
    Hidden,
    /// Known only after apply.
    Unknown,
    /// A string that holds JSON or YAML. It is kept parsed when a changed field or a hidden value is inside it.
    Document(Syntax, Box<Shown>),
}

/// The language of a document in a string.
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum Syntax {
    Json,
    Yaml,
    /// Several YAML documents, held as a list.
    YamlStream,
}

impl Syntax {
    const ALL: [Syntax; 3] = [Syntax::Json, Syntax::Yaml, Syntax::YamlStream];

    pub fn as_str(self) -> &'static str {
        self.into()
    }
}

impl Shown {
    pub fn get(&self, key: &str) -> Option<&Shown> {
        match self {
            Shown::Map(entries) => {
                entries.binary_search_by(|(name, _)| name.as_str().cmp(key)).ok().map(|at| &entries[at].1)
            }
            _ => None,
        }
    }

    pub fn hides_something(&self) -> bool {
        match self {
            Shown::Hidden => true,
            Shown::String(text) => text.contains(HIDDEN_PART),
            Shown::List(items) => items.iter().any(Shown::hides_something),
            Shown::Map(entries) => entries.iter().any(|(_, value)| value.hides_something()),
            Shown::Document(_, content) => content.hides_something(),
            _ => false,
        }
    }

    /// The value at the end of a path.
    pub(crate) fn at_mut(&mut self, steps: &[Step]) -> Option<&mut Shown> {
        let Some((step, rest)) = steps.split_first() else { return Some(self) };
        match self {
            Shown::Document(_, content) => content.at_mut(steps),
            Shown::Map(entries) => {
                let key = step.as_field()?;
                let at = entries.binary_search_by(|(name, _)| name.as_str().cmp(key)).ok()?;
                entries[at].1.at_mut(rest)
            }
            Shown::List(items) => {
                items.iter_mut().enumerate().find(|(position, item)| step.leads_to(*position, item))?.1.at_mut(rest)
            }
            _ => None,
        }
    }

    fn from_json(json: Json) -> Self {
        match json {
            Json::Null => Shown::Null,
            Json::Bool(flag) => Shown::Bool(flag),
            Json::Number(number) => Shown::Number(number),
            Json::String(text) => Shown::String(text.into()),
            Json::Array(items) => Shown::List(items.into_iter().map(Shown::from_json).collect()),
            Json::Object(mut map) => match map.remove(MARKER) {
                Some(marker) => Shown::from_marker(marker.as_str(), map.remove("value")),
                None => {
                    let entry = |(key, value): (String, Json)| {
                        let key = if looks_like_marker(&key) { &key[1..] } else { &key };
                        (CompactString::from(key), Shown::from_json(value))
                    };
                    let mut entries: Vec<_> = map.into_iter().map(entry).collect();
                    entries.sort_by(|a, b| a.0.cmp(&b.0));
                    Shown::Map(entries)
                }
            },
        }
    }

    fn from_marker(marker: Option<&str>, content: Option<Json>) -> Self {
        let syntax = Syntax::ALL.into_iter().find(|syntax| marker == Some(syntax.as_str()));
        match syntax.zip(content) {
            Some((syntax, content)) => Shown::Document(syntax, Box::new(Shown::from_json(content))),
            None if marker == Some("unknown") => Shown::Unknown,
            None => Shown::Hidden,
        }
    }
}

/// Whether a user's key needs one more `$` in JSON to differ from the marker. Keys that already have several are
/// escaped too, so that the escaping can be undone.
fn looks_like_marker(key: &str) -> bool {
    key.starts_with('$') && key.trim_start_matches('$').starts_with(&MARKER[1..])
}

impl Serialize for Shown {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        match self {
            Shown::Null => out.serialize_unit(),
            Shown::Bool(flag) => flag.serialize(out),
            Shown::Number(number) => number.serialize(out),
            Shown::String(text) => text.serialize(out),
            Shown::List(items) => items.serialize(out),
            Shown::Map(entries) => {
                let mut map = out.serialize_map(Some(entries.len()))?;
                for (key, value) in entries {
                    if looks_like_marker(key) {
                        map.serialize_entry(&format_compact!("${key}"), value)?;
                    } else {
                        map.serialize_entry(key, value)?;
                    }
                }
                map.end()
            }
            Shown::Hidden => out.collect_map([(MARKER, "hidden")]),
            Shown::Unknown => out.collect_map([(MARKER, "unknown")]),
            Shown::Document(syntax, content) => {
                let mut map = out.serialize_map(Some(2))?;
                map.serialize_entry(MARKER, syntax.as_str())?;
                map.serialize_entry("value", content)?;
                map.end()
            }
        }
    }
}

impl<'de> Deserialize<'de> for Shown {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        Json::deserialize(input).map(Shown::from_json)
    }
}

/// One line, with strings unquoted.
impl fmt::Display for Shown {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Shown::Null => out.write_str("null"),
            Shown::Bool(flag) => flag.fmt(out),
            Shown::Number(number) => number.fmt(out),
            Shown::String(text) => out.write_str(text),
            Shown::List(items) => write_list(out, items),
            Shown::Map(entries) => write_map(out, entries.iter().map(|(key, value)| (key.as_str(), value))),
            Shown::Hidden => out.write_str(HIDDEN_PART),
            Shown::Unknown => out.write_str(UNKNOWN_TEXT),
            Shown::Document(_, content) => content.fmt(out),
        }
    }
}

/// Writes `[a, b]`.
pub(crate) fn write_list(out: &mut fmt::Formatter<'_>, items: &[impl fmt::Display]) -> fmt::Result {
    write!(out, "[{}]", items.iter().map(ToString::to_string).collect::<Vec<_>>().join(", "))
}

/// Writes `{a: 1, b: 2}`.
pub(crate) fn write_map<'a>(
    out: &mut fmt::Formatter<'_>,
    entries: impl Iterator<Item = (&'a str, impl fmt::Display)>,
) -> fmt::Result {
    write!(out, "{{{}}}", entries.map(|(key, value)| format!("{key}: {value}")).collect::<Vec<_>>().join(", "))
}
