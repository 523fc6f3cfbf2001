//! Applies Terraform's unknown and sensitive marks to a value. The plan keeps them in separate trees of the same shape:
//! `"after": {"a": "x"}` comes with `"after_sensitive": {"a": true}`.

use super::raw::Raw;
use crate::value::{Secrecy, Value};

/// The kubectl provider marks these whatever they hold.
const ALWAYS_MARKED: [&str; 3] = ["yaml_body", "yaml_incluster", "live_manifest_incluster"];

pub fn read(raw: Raw<'_>) -> serde_json::Result<Value> {
    raw.map_or(Ok(Value::Null), |raw| serde_json::from_str(raw.get()))
}

/// Whether a tree of marks may have a `true` in it. Most do not, and need no parsing.
pub fn marks_something(marks: Raw<'_>) -> bool {
    marks.is_some_and(|raw| raw.get().contains("true"))
}

pub fn apply_unknown(value: &mut Value, marks: Raw<'_>) -> serde_json::Result<()> {
    if marks_something(marks) {
        set_unknown(value, &read(marks)?);
    }
    Ok(())
}

pub fn apply_sensitive(value: &mut Value, marks: Raw<'_>, resource_type: &str) -> serde_json::Result<()> {
    if !marks_something(marks) {
        return Ok(());
    }
    let mut marks = read(marks)?;
    if resource_type == "kubectl_manifest" {
        for attribute in ALWAYS_MARKED {
            marks.take(attribute);
        }
    }
    // The provider marks a Secret's data whatever it holds. `mark_attributes` later judges each entry by its key.
    if resource_type.starts_with("kubernetes_secret") && marks.get("data").is_true() {
        value.get_mut("data").into_iter().for_each(|data| data.mark(Secrecy::SecretData));
    }
    let holds_objects = resource_type.starts_with("kubernetes_") || resource_type == "helm_release";
    set_sensitive(value, &marks, holds_objects);
    Ok(())
}

/// An unknown member is missing from the value, so this walks the marks and adds the member.
fn set_unknown(value: &mut Value, marks: &Value) {
    match marks {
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

fn set_sensitive(value: &mut Value, marks: &Value, holds_objects: bool) {
    match (marks, value) {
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
        // Marks of another shape than the value cannot say which part is safe.
        (marks, value) if marks.any_leaf(&mut Value::is_true) => value.mark(Secrecy::Marked),
        _ => {}
    }
}
