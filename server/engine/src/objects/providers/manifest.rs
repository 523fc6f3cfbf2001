//! Reads a `kubernetes_manifest`, which holds its object twice: `manifest` as the author wrote it, and `object` as the
//! API server has it. The diff covers the author's fields, starting from their live values.

use std::sync::Arc;

use super::{each_side, object_state};
use crate::objects::{ObjectChange, ObjectState};
use crate::plan::{Operation, Resource, Sides};
use crate::report::{Path, Route};
use crate::value::{Map, Value};

pub fn change(resource: &Arc<Resource>, sides: Sides) -> ObjectChange {
    let (mut old, new) = each_side(sides, |mut attributes| {
        let (manifest, mut server) = (attributes.take("manifest"), attributes.take("object"));
        drop_empty_maps(&mut server);
        // An import has no manifest yet.
        let is_declared = !manifest.is_null();
        let body = if is_declared { manifest } else { server.clone() };
        let mut state = ObjectState { server, ..object_state(resource, body, attributes, "default") };
        if !is_declared {
            state.body = Value::Null;
        }
        state
    });
    if let Some(old) = &mut old {
        old.declared = std::mem::take(&mut old.body);
        old.body = match &new {
            Some(new) if old.name == new.name && !old.server.is_null() => {
                let is_update = resource.operation == Operation::Update;
                let copies = Copies { old: &old.declared, new: &new.body, live: &old.server, planned: &new.server };
                copies.before(is_update)
            }
            _ if old.declared.is_null() => old.server.clone(),
            _ => old.declared.clone(),
        };
    }
    let mut change = ObjectChange::new(resource, Route::Manifest, old, new);
    let in_object = resource.replace_paths.iter().filter(|path| path.len() > 1);
    change.replace_paths = in_object.map(|path| Path(path[1..].to_vec())).collect();
    change.replace_paths.dedup();
    change
}

/// The live values of the fields that the manifest sets. Drift is found by comparing these.
pub fn live_body(state: &ObjectState) -> Value {
    let declared = if state.declared.is_null() { &state.body } else { &state.declared };
    Copies { old: &Value::Null, new: declared, live: &state.server, planned: &Value::Null }.before(false)
}

/// `object` lists every field of the schema, so most of its maps are empty.
fn drop_empty_maps(value: &mut Value) {
    match value {
        Value::List(items) => items.iter_mut().for_each(drop_empty_maps),
        Value::Map(map) => {
            map.retain(|_, member| {
                drop_empty_maps(member);
                member.as_map().is_none_or(|map| !map.is_empty())
            });
            map.shrink();
        }
        _ => {}
    }
}

/// The value at one path in each of the four copies: the old and new `manifest`, and the old and new `object`.
#[derive(Clone, Copy)]
struct Copies<'a> {
    old: &'a Value,
    new: &'a Value,
    live: &'a Value,
    planned: &'a Value,
}

impl<'a> Copies<'a> {
    /// The live value, cut down to the fields that either manifest has.
    fn before(self, is_update: bool) -> Value {
        let Copies { old, new, live, planned } = self;
        // The provider leaves a computed field alone, or lets the manifest decide it.
        let untouched = is_update && old == new && live == planned;
        let is_computed = is_update && planned.is_unknown() && !old.is_null();
        // The server keeps no `stringData`, and no zero value.
        let never_stored = live.is_null() && (planned.is_null() || !is_update || old != new);
        if untouched || is_computed || never_stored {
            return old.clone();
        }
        match (live, if old.is_null() { new } else { old }) {
            (Value::Map(_), Value::Map(_)) => {
                let added = new.entries().filter(|(key, _)| old.get(key).is_null());
                let members = old.entries().chain(added).map(|(key, _)| (key, self.member(key).before(is_update)));
                let map: Map = members.filter(|(_, value)| !value.is_null()).collect();
                if map.is_empty() && old.is_null() { Value::Null } else { Value::Map(map) }
            }
            (Value::List(items), Value::List(_)) => {
                Value::List(items.iter().enumerate().map(|(at, item)| self.item(at, item, is_update)).collect())
            }
            // The provider turns "2" into 2 where the schema wants a number.
            _ if live.scalar_text().is_some() && live.scalar_text() == old.scalar_text() => old.clone(),
            _ => live.clone().marked_like(old).marked_like(new),
        }
    }

    fn member(self, key: &str) -> Self {
        let planned = if self.planned.is_unknown() { self.planned } else { self.planned.get(key) };
        Copies { old: self.old.get(key), new: self.new.get(key), live: self.live.get(key), planned }
    }

    fn item(self, position: usize, live: &'a Value, is_update: bool) -> Value {
        let name = live.get("name").plain();
        let same_length = |list: &Value| list.items().len() == self.live.items().len();
        let counterpart = |list: &'a Value| {
            let at_position = list.items().get(position);
            let is_named_alike = |item: &&Value| !name.is_null() && item.get("name").plain() == name;
            let by_name = at_position.filter(is_named_alike).or_else(|| list.items().iter().find(is_named_alike));
            by_name.or(at_position.filter(|_| same_length(list))).unwrap_or(&Value::Null)
        };
        let (old, new) = (counterpart(self.old), counterpart(self.new));
        if old.is_null() && new.is_null() {
            return live.clone();
        }
        // An item that the author removes or moves has no planned counterpart to compare with.
        let new = if old.is_null() || name.is_null() || new.get("name").plain() == name { new } else { old };
        match (Copies { old, new, live, planned: counterpart(self.planned) }).before(is_update) {
            // The item exists, even if it has none of the manifest's fields.
            Value::Null if live.as_map().is_some() => Value::Map(Map::default()),
            item => item,
        }
    }
}
