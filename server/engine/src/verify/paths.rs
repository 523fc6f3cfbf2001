//! Follows a field's path through a masked value and through a clear one, also into JSON and YAML inside strings.

use crate::report::{Path, Shown, Step, Syntax};
use crate::value::{Value, document};

/// Goes as far as the masked value has structure. Returns what is there, and how many steps led to it.
pub fn in_shown<'s>(shown: Option<&'s Shown>, steps: &[Step]) -> (Option<&'s Shown>, usize) {
    let (found, taken) = match (shown, steps.first()) {
        (_, None) => return (shown, 0),
        (None, _) => return (None, steps.len()),
        (Some(Shown::Document(_, content)), _) => return in_shown(Some(content), steps),
        (Some(map @ Shown::Map(_)), Some(Step::Field(name))) => in_shown(map.get(name), &steps[1..]),
        (Some(Shown::List(items)), Some(step)) => {
            let item = items.iter().enumerate().find(|(position, item)| step.leads_to(*position, item));
            in_shown(item.map(|(_, item)| item), &steps[1..])
        }
        _ => return (shown, 0),
    };
    (found, taken + 1)
}

/// Returns `None` if the value has no such field.
pub fn in_value(value: &Value, steps: &[Step]) -> Option<Value> {
    let Some((step, rest)) = steps.split_first().filter(|_| !value.is_unknown()) else { return Some(value.clone()) };
    let has_key = |item: &Value, name: &str, part: &Shown| match item.get(name).scalar_text() {
        Some(own) => own == part.to_string(),
        None => part.to_string() == "TCP",
    };
    let member = match (step, value.plain()) {
        (_, Value::String(_)) => return in_value(&document::content(value, Syntax::Yaml)?, steps),
        (Step::Field(name), _) => value.as_map()?.get(name),
        (Step::Index(index), _) => value.items().get(*index),
        (Step::Item(key), _) => {
            value.items().iter().find(|item| key.iter().all(|(name, part)| has_key(item, name, part)))
        }
    };
    in_value(member?, rest)
}

/// Whether one path leads through the other, whatever the positions of the list items on the way.
pub fn overlap(one: &Path, other: &Path) -> bool {
    one.0.iter().zip(&other.0).all(|steps| matches!(steps, (Step::Index(_), Step::Index(_))) || steps.0 == steps.1)
}
