//! Folds the mirrors `after_unknown` and `*_sensitive` into the values that they describe.

use super::raw::Raw;
use crate::value::{Secrecy, Value};

/// The kubectl provider marks these whatever they hold.
const ALWAYS_MARKED: [&str; 3] = ["yaml_body", "yaml_incluster", "live_manifest_incluster"];

pub fn read(raw: Raw<'_>) -> serde_json::Result<Value> {
    raw.map_or(Ok(Value::Null), |raw| serde_json::from_str(raw.get()))
}

/// Most mirrors mark nothing, and need no parsing.
pub fn marks_something(mirror: Raw<'_>) -> bool {
    mirror.is_some_and(|raw| raw.get().contains("true"))
}

pub fn apply_unknown(value: &mut Value, mirror: Raw<'_>) -> serde_json::Result<()> {
    if marks_something(mirror) {
        set_unknown(value, &read(mirror)?);
    }
    Ok(())
}

pub fn apply_sensitive(value: &mut Value, mirror: Raw<'_>, resource_type: &str) -> serde_json::Result<()> {
    if !marks_something(mirror) {
        return Ok(());
    }
    let mut mirror = read(mirror)?;
    if resource_type == "kubectl_manifest" {
        for attribute in ALWAYS_MARKED {
            mirror.take(attribute);
        }
    }
    // The provider marks a Secret's data whatever it holds, and `conceal` judges each entry by its key.
    if resource_type.starts_with("kubernetes_secret") && mirror.get("data").is_true() {
        value.get_mut("data").into_iter().for_each(|data| data.mark(Secrecy::SecretData));
    }
    let holds_objects = resource_type.starts_with("kubernetes_") || resource_type == "helm_release";
    set_sensitive(value, &mirror, holds_objects);
    Ok(())
}

/// An unknown member is missing from the value, so the mirror leads.
fn set_unknown(value: &mut Value, mirror: &Value) {
    match mirror {
        Value::Bool(true) => *value = Value::Unknown,
        Value::List(marks) => value.items_mut().iter_mut().zip(marks).for_each(|(item, mark)| set_unknown(item, mark)),
        Value::Map(marks) => {
            for (key, mark) in marks.iter().filter(|(_, mark)| mark.any_leaf(&mut Value::is_true)) {
                if value.is_null() {
                    *value = Value::Map(Default::default());
                }
                if let Some(map) = value.as_map_mut() {
                    set_unknown(map.entry(key), mark);
                }
            }
        }
        _ => {}
    }
}

fn set_sensitive(value: &mut Value, mirror: &Value, holds_objects: bool) {
    match (mirror, value) {
        (Value::Bool(true), value) => {
            // One secret marks all of a decoded manifest, or of a set of blocks.
            let nested =
                value.items().iter().any(Value::is_container) || value.entries().any(|(_, v)| v.is_container());
            value.mark(if holds_objects && nested { Secrecy::InMarkedDocument } else { Secrecy::Marked });
        }
        (Value::List(marks), Value::List(items)) => {
            items.iter_mut().zip(marks).for_each(|(item, mark)| set_sensitive(item, mark, holds_objects));
        }
        (Value::Map(marks), Value::Map(map)) => {
            for (key, mark) in marks.iter() {
                if let Some(member) = map.get_mut(key) {
                    set_sensitive(member, mark, holds_objects);
                }
            }
        }
        // A mirror that does not fit its value cannot say which part is safe.
        (mirror, value) if mirror.any_leaf(&mut Value::is_true) => value.mark(Secrecy::Marked),
        _ => {}
    }
}
