//! Reads a `kubectl_manifest` of the alekc or gavinbunney provider, which holds one YAML document in `yaml_body`.

pub mod hashes;
mod import;
pub mod managed_fields;

use std::sync::Arc;

use super::{each_side, identity, object_state};
use crate::objects::{ObjectChange, ObjectState, ProviderFacts};
use crate::plan::{Operation, Resource, Sides};
use crate::report::{Path, Route};
use crate::value::{Secrecy, Value, yaml};
use hashes::LiveHashes;
use managed_fields::Conflict;

/// The attributes that are not settings: the YAML itself, and what the provider computes.
const COMPUTED: [&str; 12] = [
    "api_version",
    "drift",
    "id",
    "kind",
    "live_manifest_incluster",
    "live_uid",
    "name",
    "namespace",
    "uid",
    "yaml_body",
    "yaml_body_parsed",
    "yaml_incluster",
];

/// The attributes that force a replacement, and the fields that they come from.
const DERIVED: [(&str, &str); 4] =
    [("api_version", "apiVersion"), ("kind", "kind"), ("name", "metadata.name"), ("namespace", "metadata.namespace")];

pub fn change(resource: &Arc<Resource>, sides: Sides) -> ObjectChange {
    let hashed_drift = hashed_drift(&sides);
    let is_yaml_unknown = sides.after.get("yaml_body").is_unknown();
    let mut notes = Vec::new();
    let is_update = resource.operation == Operation::Update;
    let hashes = (is_update && !resource.importing).then(|| LiveHashes::of(&sides.before)).flatten();
    let managers = if is_update && resource.importing { managers(&sides.before) } else { Value::Null };
    let (mut old, new) = each_side(sides, |attributes| side(resource, attributes, &mut notes));
    let mut provider_facts = ProviderFacts { hashes, ..ProviderFacts::default() };
    if let Some((old, new)) = old.as_mut().zip(new.as_ref()).filter(|_| is_update && resource.importing) {
        provider_facts.conflicts = prepare_import(old, new, &managers);
    }
    let declared = old.as_ref().map(|old| &old.body).filter(|body| hashed_drift.is_some() && body.as_map().is_some());
    let drifted = provider_facts.hashes.as_ref().zip(declared).and_then(|(hashes, declared)| hashes.drifted(declared));
    let hashed_drift = drifted.map_or(hashed_drift, |fields| (!fields.is_empty()).then_some(fields));
    let mut change = ObjectChange::new(resource, Route::Kubectl, old, new);
    notes.dedup();
    if is_yaml_unknown {
        notes.push("The `yaml_body` is known only after apply, so the object's content cannot be reviewed.".into());
    }
    if change.operation == Operation::Delete && change.setting("apply_only").is_true() {
        change.operation = Operation::Forget;
    }
    for attribute in resource.replace_paths.iter().filter_map(|path| path.first()?.as_field()) {
        change
            .replace_paths
            .extend(DERIVED.iter().filter(|(name, _)| *name == attribute).map(|(_, field)| Path::dotted(field)));
    }
    ObjectChange { notes, hashed_drift, provider_facts, ..change }
}

/// The `managedFields` of an imported object. They are read here because an `ObjectState` drops them.
fn managers(attributes: &Value) -> Value {
    let documents = attributes.get("yaml_body").as_str().and_then(|text| yaml::go::documents(text).ok());
    documents.into_iter().flatten().next().unwrap_or_default().take("metadata").take("managedFields")
}

/// Moves an imported object to `old.server`, and leaves in `old.body` only the fields that the apply acts on.
fn prepare_import(old: &mut ObjectState, new: &ObjectState, managers: &Value) -> Vec<Conflict> {
    if old.body.as_map().is_none() || new.body.as_map().is_none() {
        return Vec::new();
    }
    old.server = std::mem::take(&mut old.body);
    old.body = import::applied_fields(&old.server, &new.body, managers);
    managed_fields::conflicts(
        &old.server,
        &new.body,
        managers,
        new.settings.get("field_manager").as_str().unwrap_or("kubectl"),
    )
}

fn side(resource: &Resource, mut attributes: Value, notes: &mut Vec<String>) -> ObjectState {
    let yaml_body = attributes.take("yaml_body");
    let parsed = yaml_body.as_str().map(yaml::go::documents);
    let mut body = match parsed {
        Some(Ok(documents)) if documents.first().is_some_and(|first| first.as_map().is_some()) => {
            if documents.len() > 1 {
                notes.push(format!(
                    "The `yaml_body` holds {} documents, and the provider applies only the first.",
                    documents.len()
                ));
            }
            documents.into_iter().next().unwrap_or_default()
        }
        Some(unusable) => {
            let why = unusable.err().map_or("it holds no object".to_owned(), |error| error.to_string());
            notes.push(format!("The `yaml_body` cannot be read, and is not shown: {why}."));
            Value::Unknown
        }
        None => Value::Unknown,
    };
    body.drop_nulls();
    match attributes.take("override_namespace") {
        namespace if namespace.is_null() || namespace.as_str() == Some("") => {}
        namespace => body.set("metadata.namespace", namespace),
    }
    for field in attributes.get("sensitive_fields").items().iter().filter_map(Value::as_str) {
        if let Some(value) = body.at_mut(field) {
            value.mark(Secrecy::Marked);
        }
    }
    // Without YAML, the attributes still name the object.
    let name = body.is_unknown().then(|| {
        let mut header = Value::Null;
        for (attribute, field) in DERIVED.into_iter().filter(|(name, _)| !attributes.get(name).is_unknown()) {
            header.set(field, attributes.get(attribute).clone());
        }
        identity(resource, &header, "default")
    });
    let printed_copy = match attributes.take("yaml_body_parsed") {
        Value::String(text) if resource.operation != Operation::Keep => Some(text),
        _ => None,
    };
    let uid =
        ["live_uid", "uid"].into_iter().find_map(|name| attributes.get(name).scalar_text().filter(|it| !it.is_empty()));
    if let Some(settings) = attributes.as_map_mut() {
        settings.retain(|key, _| !COMPUTED.contains(&key));
    }
    let state = object_state(resource, body, attributes, "default");
    ObjectState { name: name.unwrap_or(state.name), printed_copy, uid, ..state }
}

/// The provider keeps hashes of the live fields, from the last apply and from now. The alekc provider hashes each field
/// on its own line, and from version 3 on it describes the drift instead.
fn hashed_drift(sides: &Sides) -> Option<Vec<String>> {
    let text = |name: &str| sides.before.get(name).as_str().unwrap_or_default();
    let (applied, live) = (text("yaml_incluster"), text("live_manifest_incluster"));
    if applied == live || applied.is_empty() {
        return (!text("drift").trim().is_empty()).then(Vec::new);
    }
    let live: foldhash::HashSet<&str> = live.lines().collect();
    let changed = applied.lines().filter(|line| !live.contains(line)).filter_map(|line| line.rsplit_once('='));
    Some(changed.map(|(field, _)| field.trim_end_matches(".#").to_owned()).collect())
}
