//! Reads a live object's `managedFields`, to find the fields that an apply would take from another field manager.

use crate::report::{Path, Step};
use crate::value::Value;

const LAST_APPLIED: &str = "f:kubectl.kubernetes.io/last-applied-configuration";

/// A field that another field manager owns, and to which the new YAML gives a different value.
#[derive(Debug, Clone)]
pub struct Conflict {
    pub path: Path,
    pub manager: String,
    /// The API server lets the `kubectl` manager take over what `kubectl apply` set, unless defaults were added to the
    /// value.
    pub may_be_handed_over: bool,
}

pub fn applies_client_side(entry: &Value) -> bool {
    !entry.at("fieldsV1.f:metadata.f:annotations").get(LAST_APPLIED).is_null()
}

/// For each owned item of a keyed list: its key fields, and the fields in it that are owned.
pub fn owned_items(owned: &Value) -> impl Iterator<Item = (Value, &Value)> {
    owned.entries().filter_map(|(name, fields)| Some((serde_json::from_str(name.strip_prefix("k:")?).ok()?, fields)))
}

pub fn conflicts(live: &Value, new: &Value, managers: &Value, own_name: &str) -> Vec<Conflict> {
    let is_own = |entry: &&Value| {
        entry.get("manager").as_str() == Some(own_name) && entry.get("operation").as_str() == Some("Apply")
    };
    let mut found = Vec::new();
    for entry in managers.items().iter().filter(|entry| !is_own(entry)) {
        let may_be_handed_over = own_name == "kubectl" && applies_client_side(entry);
        let mut note = |path: &Path, live: &Value, new: &Value| {
            if !may_be_handed_over || lacks_a_field_of(new, live) {
                found.push(Conflict {
                    path: path.clone(),
                    manager: entry.get("manager").to_string(),
                    may_be_handed_over,
                });
            }
        };
        each_overwritten(entry.get("fieldsV1"), live, new, &Path::default(), &mut note);
    }
    found
}

fn each_overwritten(
    owned: &Value,
    live: &Value,
    new: &Value,
    path: &Path,
    visit: &mut impl FnMut(&Path, &Value, &Value),
) {
    if new.is_null() || live.is_null() || are_equal(live, new) {
        return;
    }
    if owned.is_empty() {
        // One manager can own an empty block while other managers own the fields in it.
        if !path.is_empty() && !new.is_empty() && !live.is_empty() {
            visit(path, live, new);
        }
        return;
    }
    for (name, owned) in owned.entries().filter_map(|(key, owned)| Some((key.strip_prefix("f:")?, owned))) {
        each_overwritten(owned, live.get(name), new.get(name), &path.with(name), visit);
    }
    for (identity, owned) in owned_items(owned).filter(|(_, owned)| !owned.is_empty()) {
        let has_identity = |item: &&Value| {
            identity.entries().all(|(key, part)| match item.get(key) {
                Value::Null => part.as_str() == Some("TCP"),
                own => own.plain() == part,
            })
        };
        let live = live.items().iter().find(has_identity).unwrap_or(&Value::Null);
        if let Some((at, new)) = new.items().iter().enumerate().find(|(_, item)| has_identity(item)) {
            each_overwritten(owned, live, new, &path.with(Step::Index(at)), visit);
        }
    }
}

fn are_equal(live: &Value, new: &Value) -> bool {
    match (live, new) {
        (Value::Map(own), Value::Map(other)) => {
            own.len() == other.len() && own.iter().all(|(key, value)| are_equal(value, new.get(key)))
        }
        (Value::List(own), Value::List(other)) => {
            own.len() == other.len() && own.iter().zip(other).all(|(a, b)| are_equal(a, b))
        }
        _ => live.plain() == new.plain(),
    }
}

fn lacks_a_field_of(new: &Value, live: &Value) -> bool {
    live.entries().any(|(key, member)| new.get(key).is_null() || lacks_a_field_of(new.get(key), member))
        || live.items().iter().zip(new.items()).any(|(live, new)| lacks_a_field_of(new, live))
}
