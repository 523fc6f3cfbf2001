//! A release's effective values: `values` in order, then `set`, `set_list` and `set_sensitive`.

use super::set::{self, Typing};
use crate::secrets::Gathered;
use crate::value::yaml::{self, Dialect};
use crate::value::{Map, Secrecy, Value};

/// Takes the attributes that hold values out of `attributes`, and merges them.
pub fn effective(attributes: &mut Value, notes: &mut Vec<String>, secrets: &mut Gathered) -> Value {
    let mut merged = Value::Map(Map::default());
    let files = attributes.take("values");
    let mut is_whole = !files.is_unknown();
    for file in files.items() {
        match file.as_str().map(|text| yaml::parse(text, Dialect::Yaml11)) {
            Some(Ok(documents)) => {
                for mut document in documents.into_iter().filter(|document| document.as_map().is_some()) {
                    if file.is_sensitive() {
                        document.mark(Secrecy::InMarkedDocument);
                    }
                    merge(&mut merged, document);
                }
            }
            Some(Err(error)) => {
                notes.push(format!("An entry of `values` cannot be read, and is not shown: {error}."));
                is_whole = false;
            }
            None => is_whole &= !file.is_unknown(),
        }
    }
    let mut overrides = Vec::new();
    for attribute in ["set", "set_list", "set_sensitive"] {
        let mut entries = attributes.take(attribute);
        is_whole &= !entries.is_unknown();
        for entry in entries.items_mut() {
            let mut value = entry.take("value");
            if attribute == "set_sensitive" {
                value.unmark();
                value.mark(Secrecy::Marked);
                secrets.add_leaves(&value);
            }
            let typing = match entry.get("type").as_str() {
                Some("string") => Typing::String,
                Some("literal") => Typing::Literal,
                _ => Typing::Auto,
            };
            match entry.get("name").as_str() {
                Some(name) => overrides.push((name.to_owned(), value, typing)),
                None => is_whole = false,
            }
        }
    }
    if !is_whole {
        // A missing entry may set anything, and what it set before would read as removed.
        notes.push("Some of its values are not known from the plan.".into());
        return Value::Unknown;
    }
    for (name, value, typing) in overrides {
        set::assign(&mut merged, &name, &value, typing);
    }
    merged
}

/// Maps merge by key; anything else replaces what was there.
fn merge(base: &mut Value, over: Value) {
    match (base, over) {
        (Value::Map(base), Value::Map(over)) => {
            over.into_iter().for_each(|(key, value)| merge(base.entry(&key), value))
        }
        (base, over) => *base = over,
    }
}
