//! A release's effective values: `values` in order, then `set`, `set_list` and `set_sensitive`.

use super::set::{Assignments, Typing};
use crate::plan::Sides;
use crate::report::code;
use crate::secrets::{self, Gathered};
use crate::value::yaml::{self, Dialect};
use crate::value::{Map, Secrecy, Value};

const LAYERS: [&str; 4] = ["values", "set", "set_list", "set_sensitive"];

/// Takes out the entries that are known only after apply, and names their attributes. Their old
/// counterparts go too, or what those set would read as removed.
pub fn set_unknown_aside(sides: &mut Sides, secrets: &mut Gathered) -> Vec<String> {
    let is_unknown = |entry: &Value| entry.is_unknown() || entry.get("name").is_unknown();
    let mut attributes = Vec::new();
    for attribute in LAYERS {
        let entries = sides.after.get(attribute);
        if !entries.is_unknown() && !entries.items().iter().any(is_unknown) {
            continue;
        }
        attributes.push(code(attribute));
        let (mut old, new) = (sides.before.take(attribute), sides.after.take(attribute));
        secrets::conceal(&mut old, secrets);
        let is_aligned = attribute == "values" && old.items().len() == new.items().len();
        let is_compared = |at: usize, entry: &Value| match is_aligned {
            true => !is_unknown(&new.items()[at]),
            false if attribute == "values" => new.items().contains(entry),
            false => new.items().iter().any(|other| other.get("name").plain() == entry.get("name").plain()),
        };
        if !sides.before.is_null() {
            let compared = old.items().iter().enumerate().filter(|(at, entry)| is_compared(*at, entry));
            sides.before.set(attribute, Value::List(compared.map(|(_, entry)| entry.clone()).collect()));
        }
        sides
            .after
            .set(attribute, Value::List(new.items().iter().filter(|entry| !is_unknown(entry)).cloned().collect()));
    }
    attributes
}

/// Takes the attributes that hold values out of `attributes`, and merges them.
pub fn effective(attributes: &mut Value, notes: &mut Vec<String>, secrets: &mut Gathered) -> Value {
    let mut merged = Value::Map(Map::default());
    let files = attributes.take("values");
    let mut is_whole = true;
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
            None => {}
        }
    }
    let mut overrides = Vec::new();
    for &attribute in &LAYERS[1..] {
        for entry in attributes.take(attribute).items_mut() {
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
            overrides.extend(entry.get("name").as_str().map(|name| (name.to_owned(), value, typing)));
        }
    }
    if !is_whole {
        return Value::Unknown;
    }
    let mut merged = Assignments::new(merged, overrides.len());
    for (name, value, typing) in overrides {
        merged.assign(&name, &value, typing);
    }
    merged.values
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
