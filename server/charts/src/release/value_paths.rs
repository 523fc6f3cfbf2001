//! Walks a release's values by their keys.

use serde_json::Value as Json;

pub type Keys = Vec<String>;

pub fn at<'a>(values: &'a Json, keys: &[String]) -> Option<&'a Json> {
    keys.iter().try_fold(values, |value, key| value.get(key))
}

/// Sets the value, or removes it for `None`. A map that the removal leaves empty stays, which Helm takes for no value.
pub fn set(values: &mut Json, keys: &[String], value: Option<Json>) {
    let Some((last, parents)) = keys.split_last() else { return };
    let parent = parents.iter().try_fold(values, |map, key| {
        Some(map.as_object_mut()?.entry(key).or_insert_with(|| Json::Object(Default::default())))
    });
    match (parent.and_then(Json::as_object_mut), value) {
        (Some(parent), Some(value)) => drop(parent.insert(last.clone(), value)),
        (Some(parent), None) => drop(parent.remove(last)),
        (None, _) => {}
    }
}

/// The keys of each scalar or list that differs.
pub fn changed(old: Option<&Json>, new: Option<&Json>) -> Vec<Keys> {
    let is_map = |side: Option<&Json>| side.is_none_or(Json::is_object);
    if !is_map(old) || !is_map(new) {
        return if old == new { Vec::new() } else { vec![Keys::new()] };
    }
    let mut keys: Vec<&String> =
        [old, new].into_iter().flatten().filter_map(Json::as_object).flat_map(|map| map.keys()).collect();
    keys.sort_unstable();
    keys.dedup();
    let below = |key: &String| {
        let paths = changed(old.and_then(|old| old.get(key)), new.and_then(|new| new.get(key)));
        paths.into_iter().map(|rest| [key.clone()].into_iter().chain(rest).collect()).collect::<Vec<Keys>>()
    };
    keys.into_iter().flat_map(below).collect()
}

/// The value and everything in it.
pub fn nodes(value: &Json) -> Vec<&Json> {
    let members =
        value.as_array().into_iter().flatten().chain(value.as_object().into_iter().flat_map(|map| map.values()));
    [value].into_iter().chain(members.flat_map(nodes)).collect()
}

pub fn strings(value: &Json) -> Vec<&str> {
    nodes(value).into_iter().filter_map(Json::as_str).collect()
}
