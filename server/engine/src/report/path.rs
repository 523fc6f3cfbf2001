//! The path from an object's root to one of its fields, such as `spec.containers[api].image`.

use std::collections::BTreeMap;
use std::fmt;

use compact_str::CompactString;
use serde::{Deserialize, Serialize};

use super::Shown;

/// One step down from a value.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Step {
    /// A field, or a key of a map.
    Field(CompactString),
    /// A list item, by position.
    Index(usize),
    /// A list item, by the fields that identify it.
    Item(BTreeMap<CompactString, Shown>),
}

impl Step {
    pub fn as_field(&self) -> Option<&str> {
        match self {
            Step::Field(name) => Some(name),
            _ => None,
        }
    }

    /// Whether this step selects `item`, which is at `position` in its list. A port with no `protocol` matches a key
    /// that says `TCP`, the default.
    pub fn leads_to(&self, position: usize, item: &Shown) -> bool {
        match self {
            Step::Field(_) => false,
            Step::Index(index) => *index == position,
            Step::Item(key) => key.iter().all(|(name, value)| match item.get(name) {
                Some(own) => own == value,
                None => key.len() > 1 && value.to_string() == "TCP",
            }),
        }
    }
}

impl From<&str> for Step {
    fn from(name: &str) -> Self {
        Step::Field(name.into())
    }
}

/// Steps from the root of an object. Displays as `spec.containers[api].image`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Path(pub Vec<Step>);

impl Path {
    /// A path of fields only, written with dots.
    pub fn dotted(fields: &str) -> Self {
        Path(fields.split('.').filter(|name| !name.is_empty()).map(Step::from).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// This path, one step further down.
    #[must_use]
    pub fn with(&self, step: impl Into<Step>) -> Self {
        let mut longer = self.clone();
        longer.0.push(step.into());
        longer
    }

    pub fn starts_with(&self, prefix: &Path) -> bool {
        self.0.starts_with(&prefix.0)
    }

    /// The field names, without the list items between them.
    pub fn fields(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.0.iter().filter_map(Step::as_field)
    }

    /// Whether this path is the dotted field or is below it. List items in the path are skipped.
    pub fn is_within(&self, dotted: &str) -> bool {
        let mut own = self.fields();
        dotted.split('.').all(|name| own.next() == Some(name))
    }

    /// Whether a change at this path can alter the dotted field, because one of them contains the other.
    pub fn touches(&self, dotted: &str) -> bool {
        self.fields().zip(dotted.split('.')).all(|(own, name)| own == name)
    }
}

impl fmt::Display for Path {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (position, step) in self.0.iter().enumerate() {
            match step {
                Step::Field(name) if !is_plain(name) => write!(out, "[{name:?}]")?,
                Step::Field(name) if position == 0 => out.write_str(name)?,
                Step::Field(name) => write!(out, ".{name}")?,
                Step::Index(index) => write!(out, "[{index}]")?,
                Step::Item(key) => {
                    let parts: Vec<String> = key.values().map(Shown::to_string).collect();
                    write!(out, "[{}]", parts.join("/"))?;
                }
            }
        }
        Ok(())
    }
}

fn is_plain(name: &str) -> bool {
    !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || c == '_' || c == '-')
}
