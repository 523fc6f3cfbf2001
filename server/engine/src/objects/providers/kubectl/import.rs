//! Works out the old side of an imported `kubectl_manifest`. The provider's old YAML is then the whole live object, but
//! an apply removes only the fields that an earlier `kubectl apply` set.

use super::managed_fields::{applies_client_side, owned_items};
use crate::kube::schema::{self, Shape, Type};
use crate::value::{Map, Value};

/// The live values of the fields that the new YAML sets, or that the apply removes.
pub fn applied_fields(live: &Value, new: &Value, managers: &Value) -> Value {
    let applier = managers.items().iter().find(|entry| applies_client_side(entry)).unwrap_or(&Value::Null);
    let kind = live.get("kind").as_str().unwrap_or_default();
    let root = live.get("apiVersion").as_str().and_then(|version| schema::root(version, kind));
    Pruner { kind }.value(live, new, applier.get("fieldsV1"), root)
}

/// Cuts a live object down to the fields that the apply acts on.
struct Pruner<'a> {
    kind: &'a str,
}

impl Pruner<'_> {
    /// `owned` is the part of `kubectl apply`'s `fieldsV1` that describes this value.
    fn value(&self, live: &Value, new: &Value, owned: &Value, of: Option<&'static Type>) -> Value {
        if live.as_map().is_none() || new.as_map().is_none() {
            return live.clone();
        }
        let member = |(name, value): (&str, &Value)| {
            let is_owned_whole = owned.as_map().is_some_and(Map::is_empty);
            let (wanted, owned) = (new.get(name), if is_owned_whole { owned } else { owned.get(&format!("f:{name}")) });
            let field = of.and_then(|of| of.field(name));
            // `kubectl apply` owns the defaults too, but the API server fills those in again.
            let is_of_claim_template = of.is_some_and(|of| of.name() == "PersistentVolumeClaim");
            let is_default = || {
                is_of_claim_template && ["apiVersion", "kind", "status"].contains(&name)
                    || field.is_some_and(|field| field.is_default_in(self.kind, value, live))
            };
            if wanted.is_null() && (owned.is_null() || value.is_empty() || is_default()) {
                return None;
            }
            let inner = field.filter(|field| field.shape != Shape::Map).and_then(|field| field.inner());
            let pruned = match (value, field) {
                (Value::List(items), Some(list)) if !wanted.is_null() => {
                    self.items(items, wanted, owned, &list.keys, inner)
                }
                (Value::Map(_), _) if wanted.is_null() => {
                    Some(self.value(value, &Value::Map(Map::default()), owned, inner)).filter(|it| !it.is_empty())?
                }
                _ => self.value(value, wanted, owned, inner),
            };
            Some((name.to_owned(), pruned))
        };
        Value::Map(live.entries().filter_map(member).collect())
    }

    fn items(&self, live: &[Value], new: &Value, owned: &Value, keys: &[&str], of: Option<&'static Type>) -> Value {
        let Some(key) = keys.first() else {
            // A list without keys is sent whole, so everything that it loses belongs in the diff.
            let whole = Value::Map(Map::default());
            let pruned = |(live, new)| self.value(live, new, &whole, of);
            let is_aligned = live.len() == new.items().len();
            return Value::List(if is_aligned {
                live.iter().zip(new.items()).map(pruned).collect()
            } else {
                live.to_vec()
            });
        };
        let owners: Vec<(Value, &Value)> = owned_items(owned).collect();
        let item = |item: &Value| {
            let has_same_key = |other: &Value| other.get(key).scalar_text() == item.get(key).scalar_text();
            let owned = owners.iter().find(|(identity, _)| has_same_key(identity)).map(|(_, fields)| *fields);
            match new.items().iter().find(|other| has_same_key(other)) {
                Some(wanted) => Some(self.value(item, wanted, owned.unwrap_or(&Value::Null), of)),
                None => owned.map(|_| item.clone()),
            }
        };
        Value::List(live.iter().filter_map(item).collect())
    }
}
