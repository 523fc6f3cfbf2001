//! Merges an update into the live object, as the API server does. Fields that the old configuration never set are kept,
//! including defaults.

mod duplicate_keys;

pub use duplicate_keys::problems as duplicate_key_problems;

use crate::kube::schema::{Field, Shape, Type};
use crate::value::{Map, Text, Value};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Method {
    /// The three-way patch of `kubectl apply` and Helm.
    StrategicPatch,
    /// The same patch, applied to the real live object. It also resets the fields that have drifted.
    ThreeWayPatch,
    ServerSideApply,
    /// Nothing is merged: the new object takes the place of the old.
    Put,
}

impl Method {
    fn is_patch(self) -> bool {
        matches!(self, Method::StrategicPatch | Method::ThreeWayPatch)
    }
}

/// Types in which a strategic patch clears every field that the new configuration leaves out.
const CLEARED: [&str; 3] = ["DeploymentStrategy", "PodResourceClaim", "Volume"];

pub fn apply(live: &mut Value, old: &Value, new: &Value, of: Option<&'static Type>, method: Method) {
    let (Value::Map(fields), Value::Map(wanted)) = (&mut *live, new) else {
        return live.clone_from(new);
    };
    if method == Method::Put {
        return live.clone_from(new);
    }
    let is_cleared = method.is_patch() && old != new && of.is_some_and(|of| CLEARED.contains(&of.name()));
    fields.retain(|name, _| wanted.get(name).is_some() || !is_cleared && old.get(name).is_null());
    for (name, value) in wanted.iter() {
        let (place, old) = (fields.entry(name), old.get(name));
        if place == value || method == Method::StrategicPatch && old == value {
            continue;
        }
        let field = of.and_then(|of| of.field(name));
        let is_server_side = method == Method::ServerSideApply;
        if is_server_side && field.is_some_and(|field| field.is_atomic) {
            place.clone_from(value);
            continue;
        }
        match field {
            Some(field) if field.shape == Shape::List && !field.keys.is_empty() => {
                items(place, old, value, field, method)
            }
            Some(field) if field.shape == Shape::Single => apply(place, old, value, field.inner(), method),
            _ => apply(place, old, value, None, method),
        }
        // When server-side apply removes a map's last member, it removes the map too, even if the request has `{}` there.
        if is_server_side && !old.is_empty() && place.as_map().is_some_and(Map::is_empty) {
            fields.remove(name);
        }
    }
}

/// The key of an item in a keyed list. `None` if a part of the key is unknown.
pub fn key_of(item: &Value, list: &Field) -> Option<Vec<Text>> {
    let part = |name: &&str| match item.as_map()?.get(name) {
        None => list.inner()?.field(name)?.default()?.scalar_text(),
        Some(value) => value.scalar_text(),
    };
    list.keys.iter().map(part).collect()
}

fn items(live: &mut Value, old: &Value, new: &Value, list: &'static Field, method: Method) {
    let (Value::List(present), Value::List(wanted)) = (&mut *live, new) else {
        return live.clone_from(new);
    };
    if method.is_patch() && [present, old.items(), wanted].iter().any(|items| duplicate_keys::has_any(items, list)) {
        return *present = duplicate_keys::patched(present, old.items(), wanted, list);
    }
    let places = |items: &[Value]| -> foldhash::HashMap<Vec<Text>, usize> {
        items.iter().enumerate().filter_map(|(at, item)| Some((key_of(item, list)?, at))).collect()
    };
    let (in_live, in_old) = (places(present), places(old.items()));
    let mut merged = Vec::with_capacity(wanted.len());
    for item in wanted {
        let key = key_of(item, list);
        let place = |places: &foldhash::HashMap<Vec<Text>, usize>| places.get(key.as_ref()?).copied();
        let mut own = place(&in_live).map(|at| std::mem::take(&mut present[at])).unwrap_or_default();
        apply(&mut own, place(&in_old).map_or(&Value::Null, |at| &old.items()[at]), item, list.inner(), method);
        merged.push(own);
    }
    // Items that others added stay.
    let is_foreign =
        |item: &Value| *item == Value::ServerSet || key_of(item, list).is_some_and(|key| !in_old.contains_key(&key));
    merged.extend(present.drain(..).filter(is_foreign));
    *present = merged;
}
