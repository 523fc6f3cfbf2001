//! Reconstructs the live object of a `kubectl_manifest` when the provider's hashes show that it differs from the YAML
//! in the state. That happens after an apply that the API server refused, or after a change by hand.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use super::api_server::{self, canonical_quantity};
use super::merge::Method;
use super::{request, validate};
use crate::diff::DiffedChange;
use crate::kube::schema::{Field, Holds, Shape, Type};
use crate::objects::providers::kubectl::hashes::{ByField, LiveHashes, hash};
use crate::value::{Map, Value};

/// Stands for a live value that is neither the old nor the new one.
pub const ANOTHER_VALUE: &str = "(another value)";
/// The longest length to try for a list whose length is neither the old nor the new one.
const MAX_GUESSED_LENGTH: usize = 64;

/// The configuration that the cluster has. `None` if that is the state's YAML, as far as the plan shows.
pub fn configuration(change: &DiffedChange, root: Option<&'static Type>) -> Option<Value> {
    let hashes = change.provider_facts.hashes.as_ref().filter(|_| change.before().as_map().is_some())?;
    let [mut old, mut new] = [change.before(), change.after()].map(Value::clone);
    if change.is("", "Secret") {
        [&mut old, &mut new].into_iter().for_each(api_server::fold_string_data);
    }
    let Some([applied, live]) = hashes.by_field() else {
        return (old != new && hashes.were_left_by(&new)).then(|| change.after().clone());
    };
    let is_server_side = request::method(change) == Method::ServerSideApply;
    let mut running = Reconstruction { hashes, applied, live, is_server_side, new: &new }.members("", &old, &new, root);
    if running == old {
        return None;
    }
    // A patch does not remove from `data` what was written as `stringData`.
    for (key, _) in change.before().get("stringData").entries().filter(|_| change.is("", "Secret")) {
        if running.get("data").get(key) == old.get("data").get(key) {
            running.get_mut("data").map(|data| data.take(key));
            api_server::set_entry(&mut running, "stringData", key, change.before().get("stringData").get(key).clone());
        }
    }
    if running.get("data").is_empty() {
        running.take("data");
    }
    Some(running)
}

/// Rebuilds live values by comparing the provider's hashes with the hashes of candidate values.
struct Reconstruction<'a> {
    hashes: &'a LiveHashes,
    applied: ByField<'a>,
    live: ByField<'a>,
    is_server_side: bool,
    /// The whole new object.
    new: &'a Value,
}

impl Reconstruction<'_> {
    /// A field that the state's YAML lacks has a hash only from the last successful apply.
    fn hash_of(&self, field: &str, old: &Value) -> Option<&str> {
        if old.is_null() { &self.applied } else { &self.live }.get(field).copied()
    }

    /// The fields below a prefix that the last successful apply had, each without that prefix.
    fn applied_below<'s>(&'s self, prefix: &'s str) -> impl Iterator<Item = &'s str> {
        self.applied.range(prefix..).map_while(move |(field, _)| field.strip_prefix(prefix))
    }

    /// Whether the last successful apply had these values and no others, and the cluster still has them.
    fn has_exactly(&self, path: &str, value: &Value) -> bool {
        let fields = self.hashes.fields(path, value);
        let is_live = |(field, text): (&String, &String)| {
            let applied = self.applied.get(field.as_str());
            applied.is_some_and(|applied| has_hash(&text.as_str().into(), applied))
                && self.live.get(field.as_str()).is_none_or(|live| Some(live) == applied)
        };
        self.applied_below(&format!("{path}.")).count() == fields.len() && fields.iter().all(is_live)
    }

    fn members(&self, prefix: &str, old: &Value, new: &Value, of: Option<&'static Type>) -> Value {
        let in_schema = of.into_iter().flat_map(Type::fields).map(|field| field.name);
        let others = new.entries().map(|(name, _)| name).chain(in_schema).filter(|name| old.get(name).is_null());
        let member = |name: &str| {
            let (path, old, new) = (format!("{prefix}{name}"), old.get(name), new.get(name));
            let field = of.and_then(|of| of.field(name));
            let is_unhashed = match prefix {
                "" => ["apiVersion", "kind", "status"].contains(&name),
                "metadata." => !["annotations", "labels"].contains(&name),
                _ => name == "openAPIV3Schema",
            };
            // Client-side apply succeeds with a field that the server drops, so its absence tells nothing.
            let may_be_dropped = of.is_some()
                && !new.is_null()
                && field.map_or(!self.is_server_side, validate::depends_on_version)
                && !has_any(&self.live, &path)
                && !has_any(&self.applied, &path);
            if is_unhashed || may_be_dropped || self.hashes.ignores(&path) {
                return old.clone();
            }
            // An empty block has no hash, so only the new YAML can show the empty blocks that the refused YAML removed.
            let running = self.value(&path, old, new, field);
            if running != *old && new.is_container() && self.has_exactly(&path, new) { new.clone() } else { running }
        };
        let members = old.entries().map(|(name, _)| name).chain(others).map(|name| (name, member(name)));
        Value::Map(members.filter(|(_, value)| !value.is_null()).collect())
    }

    fn value(&self, path: &str, old: &Value, new: &Value, field: Option<&'static Field>) -> Value {
        let prefix = format!("{path}.");
        if old.is_null() && !has_any(&self.applied, path) {
            return Value::Null;
        }
        let inner = field.and_then(Field::inner);
        let running = match (if old.is_null() { new } else { old }, field.map(|field| field.shape)) {
            (Value::List(_), _) => return self.items(path, old, new, field),
            (Value::Null, Some(Shape::List)) => return self.items(path, old, new, field),
            (Value::Map(_) | Value::Null, Some(Shape::Map)) => self.entries(&prefix, old, new),
            (Value::Map(_), _) => self.members(&prefix, old, new, inner),
            (Value::Null, _) if !self.applied.contains_key(path) => self.members(&prefix, old, new, inner),
            _ => return self.scalar(path, old, new, field),
        };
        // A map with nothing in it has no hash, so one stays unless all that was in it is known to be absent.
        if running.is_empty() && (old.is_null() || !old.is_empty()) { Value::Null } else { running }
    }

    fn entries(&self, prefix: &str, old: &Value, new: &Value) -> Value {
        let others = self.applied_below(prefix).filter(|key| old.get(key).is_null());
        let entry = |key: &str| match (format!("{prefix}{key}"), old.get(key)) {
            (path, old) if self.hashes.ignores(&path) || key.ends_with("/last-applied-configuration") => old.clone(),
            // Unlike an empty field, an empty entry gets no default, so another value or none means that it never arrived.
            (path, old) if old.as_str() == Some("") && self.live.get(&*path).is_none_or(|it| !has_hash(old, it)) => {
                self.scalar(&path, &ANOTHER_VALUE.into(), new.get(key), None)
            }
            (path, old) => self.value(&path, old, new.get(key), None),
        };
        let entries = old.entries().map(|(key, _)| key).chain(others).map(|key| (key, entry(key)));
        Value::Map(entries.filter(|(_, value)| !value.is_null()).collect::<Map>())
    }

    fn items(&self, path: &str, old: &Value, new: &Value, field: Option<&'static Field>) -> Value {
        let Some(length) = self.hash_of(&format!("{path}.#"), old) else {
            return if old.is_empty() { old.clone() } else { Value::Null };
        };
        let mut lengths = [old, new].map(|list| list.items().len()).into_iter().chain(0..=MAX_GUESSED_LENGTH);
        let Some(length) = lengths.find(|guess| hash(&guess.to_string()) == length) else { return old.clone() };
        let item = |at: usize| {
            let [old_item, new_item] = [old, new].map(|list| list.items().get(at).unwrap_or(&Value::Null));
            let path = format!("{path}.{at}");
            match field.and_then(Field::inner) {
                _ if self.hashes.ignores(&path) => old_item.clone(),
                Some(inner) if old_item.as_map().is_some() => {
                    self.members(&format!("{path}."), old_item, new_item, Some(inner))
                }
                Some(inner) if old_item.is_null() => {
                    Some(self.members(&format!("{path}."), old_item, new_item, Some(inner)))
                        .filter(|it| !it.is_empty())
                        .unwrap_or_default()
                }
                _ => self.value(&path, old_item, new_item, None),
            }
        };
        // Items that others added have no hashes, and the server adds them again.
        Value::List((0..length).map(item).filter(|item| !item.is_null()).collect())
    }

    /// Guesses the two values that matter most: a claim's size, which decides whether it shrinks, and a pod's label,
    /// which its workload selects.
    fn guess(&self, path: &str, hashed: &str) -> Option<Value> {
        if path.ends_with(".storage") {
            return size(hashed);
        }
        let selector = self.new.at("spec.selector");
        let selected = selector.entries().chain(selector.get("matchLabels").entries());
        selected.map(|(_, label)| label).find(|label| path.contains(".labels.") && has_hash(label, hashed)).cloned()
    }

    fn scalar(&self, path: &str, old: &Value, new: &Value, field: Option<&'static Field>) -> Value {
        let is_zero = old.as_str() == Some("") || old.as_i64() == Some(0) || old.as_bool() == Some(false);
        let may_be_dropped = is_zero && field.is_none_or(|field| field.is_dropped(old) || field.has_default());
        let Some(live) = self.hash_of(path, old) else { return if may_be_dropped { old.clone() } else { Value::Null } };
        // The live value is a default from the API server, which no successful apply has set.
        if new.is_null() && !self.applied.contains_key(path) && !has_hash(old, live) {
            return Value::Null;
        }
        // Go formats fractions differently, so their hashes cannot be compared.
        let is_fraction = matches!(old.plain(), Value::Number(number) if number.is_f64());
        let is_quantity = field.is_some_and(|field| matches!(field.holds(), Holds::Quantity));
        match old.as_bool() {
            _ if has_hash(old, live) || is_fraction && !is_quantity => old.clone(),
            _ if has_hash(new, live) => new.clone(),
            // The API server has replaced the new YAML's zero value with its default.
            _ if field.is_some_and(|it| it.is_dropped(new) && it.default().is_some_and(|it| has_hash(it, live))) => {
                new.clone()
            }
            Some(flag) => (!flag).into(),
            None if may_be_dropped => old.clone(),
            None => self.guess(path, live).unwrap_or_else(|| ANOTHER_VALUE.into()),
        }
    }
}

fn has_any(hashes: &ByField, path: &str) -> bool {
    let prefix = format!("{path}.");
    hashes.contains_key(path)
        || hashes.range(prefix.as_str()..).next().is_some_and(|(field, _)| field.starts_with(&prefix))
}

/// Whether this value, spelled as the API server returns it, has this hash.
fn has_hash(value: &Value, hashed: &str) -> bool {
    let Some(text) = value.scalar_text() else { return false };
    let as_base64 = || BASE64_STANDARD.decode(text.replace(['\r', '\n'], "")).ok().map(|it| BASE64_STANDARD.encode(it));
    hash(&text) == hashed
        || canonical_quantity::spelling(&text).into_iter().chain(as_base64()).any(|text| hash(&text) == hashed)
}

/// Finds a storage size from its hash by trying the common sizes.
fn size(hashed: &str) -> Option<Value> {
    let mut sizes =
        ["Gi", "Mi", "Ti", "G"].into_iter().flat_map(|unit| (1..1024).map(move |count| format!("{count}{unit}")));
    sizes.find(|size| hash(size) == hashed).map(|size| size.as_str().into())
}
