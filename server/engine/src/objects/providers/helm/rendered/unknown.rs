//! Makes each field unknown that comes out differently with other guesses, draws and answers to `lookup`.

use super::counterparts::same_item;
use crate::evidence::GUESS;
use crate::kube::manifest::Document;
use crate::report::code;
use crate::value::Value;

/// A field that equals `kept` is left as it is.
pub fn mark_unknown(value: &mut Value, probed: &Value, kept: &Value, may_grow: bool) {
    match (&mut *value, probed) {
        (Value::Map(map), Value::Map(other)) => {
            for (key, member) in map.iter_mut() {
                mark_unknown(member, probed.get(key), kept.get(key), may_grow);
            }
            for (key, _) in other.iter().filter(|(_, member)| may_grow && !member.is_null()) {
                if map.get(key).is_none() {
                    map.insert(key, Value::Unknown);
                }
            }
        }
        (Value::List(items), Value::List(other)) if items.len() == other.len() => {
            for (index, (item, probed)) in items.iter_mut().zip(other).enumerate() {
                let kept = same_item(item, index, other.len(), kept);
                mark_unknown(item, probed, kept, may_grow);
            }
        }
        (own, _) if !own.equals_unmarked(probed) && !own.equals_unmarked(kept) => *value = Value::Unknown,
        _ => {}
    }
}

/// For the guesses that no second render has varied, such as that for the release's namespace.
pub fn mark_guesses(value: &mut Value) {
    match value {
        Value::Map(map) => map.iter_mut().for_each(|(_, member)| mark_guesses(member)),
        Value::List(items) => items.iter_mut().for_each(mark_guesses),
        leaf if leaf.as_str().is_some_and(|text| text.contains(GUESS)) => *leaf = Value::Unknown,
        _ => {}
    }
}

/// The objects that only one of the two renders has. Those of the probe go by their file, since nothing has checked
/// their names for secrets.
pub fn undecided_objects(own: &[Document<'_>], counterparts: &[Option<&Value>], probe: &[Document<'_>]) -> Vec<String> {
    let is_paired = |it: &Document<'_>| counterparts.iter().flatten().any(|body| std::ptr::eq(*body, &it.body));
    let only_own = own.iter().zip(counterparts).filter(|(it, probed)| probed.is_none() && it.belongs_to_release());
    let only_probed = probe.iter().filter(|it| it.belongs_to_release() && !is_paired(it));
    let mut labels: Vec<String> = only_own
        .map(|(it, _)| code(format_args!("{} {}", it.body.get("kind"), it.body.at("metadata.name"))))
        .chain(only_probed.map(|it| format!("the objects of {}", code(it.source))))
        .collect();
    labels.dedup();
    labels
}
