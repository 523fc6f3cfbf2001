//! A cursor points at a value inside an object. It builds the value's path only when a problem needs it.

use crate::kube::workload::named;
use crate::report::{Path, Step};
use crate::value::Value;

#[derive(Clone, Copy)]
pub struct Cursor<'a> {
    pub value: &'a Value,
    up: Option<&'a Cursor<'a>>,
    /// The dotted fields from `up` to this value, or to the list or map that holds this value.
    fields: &'a str,
    member: Member<'a>,
}

#[derive(Clone, Copy)]
enum Member<'a> {
    Whole,
    Item(usize),
    Entry(&'a str),
}

impl<'a> Cursor<'a> {
    pub fn root(value: &'a Value) -> Self {
        Cursor { value, up: None, fields: "", member: Member::Whole }
    }

    pub fn get(&'a self, dotted: &'a str) -> Cursor<'a> {
        Cursor { value: self.value.at(dotted), up: Some(self), fields: dotted, member: Member::Whole }
    }

    /// The items of the list at a dotted path.
    pub fn items(&'a self, dotted: &'a str) -> impl Iterator<Item = Cursor<'a>> + Clone {
        let items = self.value.at(dotted).items().iter().enumerate();
        items.map(move |(index, value)| Cursor { value, up: Some(self), fields: dotted, member: Member::Item(index) })
    }

    /// The entries of the map at a dotted path.
    pub fn entries(&'a self, dotted: &'a str) -> impl Iterator<Item = (&'a str, Cursor<'a>)> {
        let entries = self.value.at(dotted).entries();
        entries.map(move |(key, value)| {
            (key, Cursor { value, up: Some(self), fields: dotted, member: Member::Entry(key) })
        })
    }

    /// The text of a field, unless it is empty or not known.
    pub fn text(&self, dotted: &str) -> Option<&'a str> {
        self.value.at(dotted).as_str().filter(|text| !text.is_empty())
    }

    pub fn number(&self, dotted: &str) -> Option<i64> {
        self.value.at(dotted).as_i64()
    }

    pub fn is_true(&self, dotted: &str) -> bool {
        self.value.at(dotted).is_true()
    }

    /// Whether the field certainly has a value. An empty map counts as one, as in `emptyDir: {}`.
    pub fn has(&self, dotted: &str) -> bool {
        let value = self.value.at(dotted);
        !matches!(value, Value::Unknown | Value::ServerSet) && !is_absent(value)
    }

    /// Whether the field certainly has no value.
    pub fn lacks(&self, dotted: &str) -> bool {
        is_absent(self.value.at(dotted))
    }

    /// Whether the request certainly leaves the field out. A typed resource plans such a field as computed.
    pub fn is_unsent(&self, dotted: &str) -> bool {
        self.lacks(dotted) || *self.value.at(dotted) == Value::ServerSet
    }

    /// The text of a field, or its default if it has none. `None` while it is not known.
    pub fn text_or(&self, dotted: &str, default: &'a str) -> Option<&'a str> {
        if self.lacks(dotted) { Some(default) } else { self.text(dotted) }
    }

    pub fn number_or(&self, dotted: &str, default: i64) -> Option<i64> {
        if self.lacks(dotted) { Some(default) } else { self.number(dotted) }
    }

    /// The name of the field that holds this.
    pub fn field_name(&self) -> &'a str {
        match (self.fields, self.member, self.up) {
            ("", Member::Entry(key), _) => key,
            ("", _, Some(up)) => up.field_name(),
            (fields, ..) => fields.rsplit('.').next().unwrap_or(fields),
        }
    }

    pub fn path(&self) -> Path {
        let mut path = self.up.map(Cursor::path).unwrap_or_default();
        path.0.extend(Path::dotted(self.fields).0);
        match self.member {
            Member::Whole => {}
            Member::Item(_) if self.text("name").is_some() => path.0.push(named(self.value)),
            Member::Item(index) => path.0.push(Step::Index(index)),
            Member::Entry(key) => path.0.push(key.into()),
        }
        path
    }
}

fn is_absent(value: &Value) -> bool {
    match value.plain() {
        Value::Null => true,
        Value::String(text) => text.is_empty(),
        Value::List(items) => items.is_empty(),
        _ => false,
    }
}
