//! Marks the data of Kubernetes Secrets, and adds it to the known secrets.

use super::KnownSecrets;
use super::mark::search_text;
use crate::value::{Map, Secrecy, Value};

/// The annotation in which `kubectl apply` keeps a copy of the whole object, including a Secret's data.
pub const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";
/// The only fields of a Secret that are shown. Any other field is treated as data, in case it is a misspelled `data`.
const SECRET_HEADER: [&str; 5] = ["apiVersion", "kind", "metadata", "type", "immutable"];
const DATA_FIELDS: [&str; 3] = ["data", "binaryData", "stringData"];

pub fn mark_secret_object(secret: &mut Map, secrets: &mut KnownSecrets) {
    // Other API groups have a kind `Secret` too, and a reference to a Secret has no metadata.
    let is_core = secret.get("apiVersion").and_then(Value::as_str).is_none_or(|version| !version.contains('.'));
    let is_whole = is_core && secret.get("metadata").is_some();
    for (field, data) in secret.iter_mut() {
        if DATA_FIELDS.contains(&field) || is_whole && !SECRET_HEADER.contains(&field) {
            mark_secret_data(field, data, !field.to_ascii_lowercase().starts_with("string"), secrets);
        }
    }
    let Some(metadata) = secret.get_mut("metadata") else { return };
    // YAML that is indented once too often puts the data under `metadata`.
    for field in DATA_FIELDS {
        metadata
            .get_mut(field)
            .into_iter()
            .for_each(|data| mark_secret_data(field, data, field != "stringData", secrets));
    }
    if let Some(copy) = metadata.get_mut("annotations").and_then(|annotations| annotations.get_mut(LAST_APPLIED)) {
        secrets.nested(|secrets| drop(search_text(copy.as_str().unwrap_or_default(), true, secrets)));
        copy.unmark();
        copy.mark(Secrecy::SecretData);
    }
}

pub fn mark_secret_data(key: &str, data: &mut Value, is_encoded: bool, secrets: &mut KnownSecrets) {
    match data {
        Value::Map(map) => map.iter_mut().for_each(|(key, value)| mark_secret_data(key, value, is_encoded, secrets)),
        Value::List(items) => items.iter_mut().for_each(|value| mark_secret_data(key, value, is_encoded, secrets)),
        _ => {
            match data.scalar_text() {
                Some(text) if is_encoded => secrets.add_encoded_entry(key, &text),
                Some(text) => secrets.add_entry(key, &text),
                None => {}
            }
            data.unmark();
            data.mark(Secrecy::SecretData);
        }
    }
}
