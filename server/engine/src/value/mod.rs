//! [`Value`] is a JSON-like value from the plan that also knows whether it is unknown or sensitive. It may hold
//! secrets, so it cannot be serialised: only [`crate::secrets`] turns it into something that a Report can hold.
//!
//! `json` and [`yaml`] read text into a value, and [`document`] decides whether a string holds either. `map` is the map
//! type, `find` follows a Report's path, and [`sequence`] compares two lists or texts.

pub mod document;
mod find;
mod json;
mod map;
pub mod sequence;
pub mod yaml;

use std::fmt;

pub use compact_str::CompactString as Text;
pub use find::{Finder, find};
pub use map::Map;

use crate::report::{HIDDEN_PART, UNKNOWN_TEXT, write_list, write_map};

static NULL: Value = Value::Null;

#[derive(Clone, Default, PartialEq)]
pub enum Value {
    #[default]
    Null,
    Bool(bool),
    Number(serde_json::Number),
    String(Text),
    List(Vec<Value>),
    Map(Map),
    /// Known only after apply.
    Unknown,
    /// The API server fills this in, so it never counts as a change from the old value.
    ServerSet,
    /// A scalar that must be hidden. Marking a list or a map marks each scalar in it.
    Sensitive(Secrecy, Box<Value>),
}

/// Why a value is hidden.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Secrecy {
    /// Terraform, the resource or the team's configuration marks the value as sensitive.
    Marked,
    /// The value is in a document that is marked as a whole, so it is probably harmless itself.
    InMarkedDocument,
    /// The value is a Secret's data.
    SecretData,
    /// The value's name or position shows that it is a credential.
    Credential,
}

/// The getters ignore a sensitive mark, and treat a missing value or one of the wrong type as empty.
impl Value {
    /// The value without its sensitive mark.
    pub fn plain(&self) -> &Value {
        match self {
            Value::Sensitive(_, inner) => inner,
            _ => self,
        }
    }

    /// A member of a map; `Null` where there is none.
    pub fn get(&self, key: &str) -> &Value {
        self.as_map().and_then(|map| map.get(key)).unwrap_or(&NULL)
    }

    /// The value at a dotted path. Below an unknown value everything is unknown.
    pub fn at(&self, dotted: &str) -> &Value {
        let (mut value, mut rest) = (self, dotted);
        while !rest.is_empty() && !value.is_unknown() {
            let Value::Map(map) = value else { return &NULL };
            // Rules call this millions of times, and `split` is slow to start on such short text.
            let end = rest.bytes().position(|byte| byte == b'.').unwrap_or(rest.len());
            if end > 0 {
                value = map.get(&rest[..end]).unwrap_or(&NULL);
            }
            rest = rest.get(end + 1..).unwrap_or_default();
        }
        value
    }

    pub fn get_mut(&mut self, key: &str) -> Option<&mut Value> {
        self.as_map_mut()?.get_mut(key)
    }

    pub fn at_mut(&mut self, dotted: &str) -> Option<&mut Value> {
        dotted.split('.').try_fold(self, |value, key| value.get_mut(key))
    }

    /// Removes a member of a map; `Null` where there is none.
    pub fn take(&mut self, key: &str) -> Value {
        self.as_map_mut().and_then(|map| map.remove(key)).unwrap_or_default()
    }

    /// Sets the value at a dotted path, making the maps on the way.
    pub fn set(&mut self, dotted: &str, value: Value) {
        if self.is_null() {
            *self = Value::Map(Map::default());
        }
        let Value::Map(map) = self else { return };
        match dotted.split_once('.') {
            Some((key, rest)) => map.entry(key).set(rest, value),
            None => map.insert(dotted, value),
        }
    }

    pub fn as_str(&self) -> Option<&str> {
        match self.plain() {
            Value::String(text) => Some(text),
            _ => None,
        }
    }

    pub fn as_bool(&self) -> Option<bool> {
        match self.plain() {
            Value::Bool(flag) => Some(*flag),
            _ => None,
        }
    }

    pub fn as_i64(&self) -> Option<i64> {
        match self.plain() {
            Value::Number(number) => number.as_i64(),
            _ => None,
        }
    }

    pub fn as_f64(&self) -> Option<f64> {
        match self.plain() {
            Value::Number(number) => number.as_f64(),
            _ => None,
        }
    }

    pub fn as_map(&self) -> Option<&Map> {
        match self {
            Value::Map(map) => Some(map),
            _ => None,
        }
    }

    pub fn as_map_mut(&mut self) -> Option<&mut Map> {
        match self {
            Value::Map(map) => Some(map),
            _ => None,
        }
    }

    /// A string, number or boolean as text, even if it is sensitive. Use this to compare values, and `Display` to quote
    /// them.
    pub fn scalar_text(&self) -> Option<Text> {
        match self.plain() {
            Value::String(text) => Some(text.clone()),
            Value::Number(number) => Some(compact_str::format_compact!("{number}")),
            Value::Bool(flag) => Some(Text::const_new(if *flag { "true" } else { "false" })),
            _ => None,
        }
    }

    pub fn items(&self) -> &[Value] {
        match self {
            Value::List(items) => items,
            _ => &[],
        }
    }

    pub fn items_mut(&mut self) -> &mut [Value] {
        match self {
            Value::List(items) => items,
            _ => &mut [],
        }
    }

    pub fn is_container(&self) -> bool {
        matches!(self, Value::List(_) | Value::Map(_))
    }

    pub fn entries(&self) -> impl Iterator<Item = (&str, &Value)> {
        self.as_map().into_iter().flat_map(Map::iter)
    }

    pub fn is_null(&self) -> bool {
        matches!(self, Value::Null)
    }

    pub fn is_true(&self) -> bool {
        self.as_bool() == Some(true)
    }

    pub fn is_unknown(&self) -> bool {
        matches!(self, Value::Unknown)
    }

    pub fn is_sensitive(&self) -> bool {
        matches!(self, Value::Sensitive(..))
    }

    /// Null, left to the server, or a container with nothing in it.
    pub fn is_empty(&self) -> bool {
        match self {
            Value::Null | Value::ServerSet => true,
            Value::List(items) => items.is_empty(),
            Value::Map(map) => map.is_empty(),
            _ => false,
        }
    }

    /// Whether any leaf passes the test.
    pub fn any_leaf(&self, test: &mut impl FnMut(&Value) -> bool) -> bool {
        match self {
            Value::List(items) => items.iter().any(|item| item.any_leaf(test)),
            Value::Map(map) => map.iter().any(|(_, value)| value.any_leaf(test)),
            leaf => test(leaf),
        }
    }

    pub fn each_leaf(&self, visit: &mut impl FnMut(&Value)) {
        self.any_leaf(&mut |leaf| {
            visit(leaf);
            false
        });
    }

    pub fn holds_unknown(&self) -> bool {
        self.any_leaf(&mut Value::is_unknown)
    }

    pub fn holds_sensitive(&self) -> bool {
        self.any_leaf(&mut Value::is_sensitive)
    }

    /// Whether the two values are equal, whatever their sensitive marks.
    pub fn equals_unmarked(&self, other: &Value) -> bool {
        match (self, other) {
            (Value::Map(own), Value::Map(other)) => {
                own.len() == other.len()
                    && own.iter().zip(other.iter()).all(|(a, b)| a.0 == b.0 && a.1.equals_unmarked(b.1))
            }
            (Value::List(own), Value::List(other)) => {
                own.len() == other.len() && own.iter().zip(other).all(|(own, other)| own.equals_unmarked(other))
            }
            _ => self.plain() == other.plain(),
        }
    }

    /// Marks every leaf that has no mark yet.
    pub fn mark(&mut self, secrecy: Secrecy) {
        match self {
            Value::List(items) => items.iter_mut().for_each(|item| item.mark(secrecy)),
            Value::Map(map) => map.iter_mut().for_each(|(_, value)| value.mark(secrecy)),
            Value::Bool(_) | Value::Number(_) | Value::String(_) => {
                *self = Value::Sensitive(secrecy, Box::new(std::mem::take(self)));
            }
            Value::Null | Value::Unknown | Value::ServerSet | Value::Sensitive(..) => {}
        }
    }

    /// Takes the mark off a scalar.
    pub fn unmark(&mut self) {
        if let Value::Sensitive(_, inner) = self {
            *self = std::mem::take(inner);
        }
    }

    /// Drops the members that are `null`, at any depth.
    pub fn drop_nulls(&mut self) {
        match self {
            Value::List(items) => items.iter_mut().for_each(Value::drop_nulls),
            Value::Map(map) => map.retain(|_, value| {
                value.drop_nulls();
                !value.is_null()
            }),
            _ => {}
        }
    }

    /// Gives a value that was made from `source` the mark of `source`.
    #[must_use]
    pub fn marked_like(mut self, source: &Value) -> Value {
        if let Value::Sensitive(secrecy, _) = source {
            self.mark(*secrecy);
        }
        self
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Value::String(text.into())
    }
}

impl From<i64> for Value {
    fn from(number: i64) -> Self {
        Value::Number(number.into())
    }
}

impl From<bool> for Value {
    fn from(flag: bool) -> Self {
        Value::Bool(flag)
    }
}

/// Prints only the shape. A panic or a log line must not print a secret, and even an unmarked value or a key may be
/// one.
impl fmt::Debug for Value {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Value::Null => out.write_str("Null"),
            Value::Bool(_) => out.write_str("Bool"),
            Value::Number(_) => out.write_str("Number"),
            Value::String(_) => out.write_str("String"),
            Value::List(items) => out.debug_list().entries(items).finish(),
            Value::Map(map) => fmt::Debug::fmt(map, out),
            Value::Unknown => out.write_str("Unknown"),
            Value::ServerSet => out.write_str("ServerSet"),
            Value::Sensitive(secrecy, _) => out.debug_tuple("Sensitive").field(secrecy).finish(),
        }
    }
}

impl fmt::Debug for Map {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_set().entries(self.iter().map(|(_, member)| member)).finish()
    }
}

/// One line for a message, with marked values hidden.
impl fmt::Display for Value {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Value::Null => out.write_str("null"),
            Value::Bool(flag) => flag.fmt(out),
            Value::Number(number) => number.fmt(out),
            Value::String(text) => out.write_str(text),
            Value::List(items) => write_list(out, items),
            Value::Map(map) => write_map(out, map.iter()),
            Value::Unknown | Value::ServerSet => out.write_str(UNKNOWN_TEXT),
            Value::Sensitive(..) => out.write_str(HIDDEN_PART),
        }
    }
}
