//! Marks what is secret by its place or its name, whether or not Terraform does.

use super::names::{self, Likelihood, STEMS};
use super::{Gathered, forms};
use crate::value::yaml::Dialect;
use crate::value::{Map, Secrecy, Value, document};

const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

/// For a resource's own attributes, where a Secret has no `kind`.
pub fn conceal_attributes(resource_type: &str, attributes: &mut Value, secrets: &mut Gathered) {
    if resource_type.starts_with("kubernetes_secret") {
        secrets.add_leaves(attributes.get("data"));
        attributes.get("binary_data").each_leaf(&mut |leaf| secrets.add_base64(leaf.as_str().unwrap_or_default()));
    }
    conceal(attributes, secrets);
}

/// The fields in which any copy of a Secret has a value without a mark. Call it before [`conceal`].
pub fn unmarked_data(copies: [&Value; 2]) -> Vec<&'static str> {
    let is_unmarked = |data: &Value| data.any_leaf(&mut |leaf| matches!(leaf, Value::String(text) if !text.is_empty()));
    let mut fields: Vec<_> = ["data", "stringData"]
        .into_iter()
        .filter(|field| copies.iter().any(|copy| is_unmarked(copy.get(field))))
        .collect();
    let has_data = |copy: &Value| matches!(copy, Value::String(text) if text.contains("ata\":"));
    if copies.iter().any(|copy| has_data(copy.at("metadata.annotations").get(LAST_APPLIED))) {
        fields.push(LAST_APPLIED);
    }
    fields
}

pub fn conceal(value: &mut Value, secrets: &mut Gathered) {
    under("", value, secrets);
}

fn under(name: &str, value: &mut Value, secrets: &mut Gathered) {
    match value {
        Value::Map(map) => members(map, secrets),
        Value::List(items) => {
            let mut flag = None;
            for item in items {
                let next_flag = item.as_str().filter(|text| text.starts_with('-') && !text.contains(['=', ' ']));
                let next_flag = next_flag.filter(|flag| STEMS.is_match(flag)).map(str::to_owned);
                let is_argument = !item.as_str().is_some_and(|text| text.starts_with("--"));
                under(flag.as_deref().filter(|_| is_argument).unwrap_or(name), item, secrets);
                flag = next_flag;
            }
        }
        _ => leaf(name, value, secrets),
    }
}

fn members(map: &mut Map, secrets: &mut Gathered) {
    if map.get("kind").and_then(Value::as_str) == Some("Secret") {
        secret_object(map, secrets);
    }
    // Environment variables, headers and parameters carry their name beside their value.
    let label = map.get("value").and_then(|_| map.get("name").or(map.get("key"))?.scalar_text());
    for (key, member) in map.iter_mut() {
        under(label.as_deref().filter(|_| key == "value").unwrap_or(key), member, secrets);
    }
}

fn secret_object(secret: &mut Map, secrets: &mut Gathered) {
    for (field, is_encoded) in [("data", true), ("binaryData", true), ("stringData", false)] {
        if let Some(data) = secret.get_mut(field) {
            secret_data(data, is_encoded, secrets);
        }
    }
    let annotations = secret.get_mut("metadata").and_then(|metadata| metadata.get_mut("annotations"));
    if let Some(copy) = annotations.and_then(|annotations| annotations.get_mut(LAST_APPLIED)) {
        secrets.nested(|secrets| drop(text("", copy.as_str().unwrap_or_default(), true, secrets)));
        copy.unmark();
        copy.mark(Secrecy::SecretData);
    }
}

fn secret_data(data: &mut Value, is_encoded: bool, secrets: &mut Gathered) {
    match data {
        Value::Map(map) => map.iter_mut().for_each(|(_, value)| secret_data(value, is_encoded, secrets)),
        Value::List(items) => items.iter_mut().for_each(|value| secret_data(value, is_encoded, secrets)),
        _ => {
            match data.scalar_text() {
                Some(text) if is_encoded => secrets.add_base64(&text),
                Some(text) => secrets.add(&text),
                None => {}
            }
            data.unmark();
            data.mark(Secrecy::SecretData);
        }
    }
}

fn leaf(name: &str, value: &mut Value, secrets: &mut Gathered) {
    match value.plain() {
        _ if matches!(value, Value::Sensitive(Secrecy::SecretData | Secrecy::Credential, _)) => {}
        Value::String(string) if names::is_credential(name, string) => {
            secrets.add_guess(string);
            value.mark(Secrecy::Credential);
        }
        Value::String(string) => secrets.nested(|secrets| drop(text(name, string, false, secrets))),
        // Small numbers under such names are lifetimes and counts.
        Value::Number(_) if value.as_i64() >= Some(1000) && names::likelihood(name) == Some(Likelihood::Certain) => {
            value.mark(Secrecy::Credential);
        }
        _ => {}
    }
}

/// Gathers the credentials in a string, and returns the document in it, concealed. Unless `always`,
/// it looks for a document only in a text that names a credential.
pub(super) fn text(name: &str, text: &str, always: bool, secrets: &mut Gathered) -> Option<Value> {
    for found in forms::find(text) {
        secrets.add_guess(&text[found.span]);
    }
    if !always && !may_hide_in_document(text) {
        return None;
    }
    let mut content = document::parse(name, text, Dialect::Yaml12).ok()??.content;
    conceal(&mut content, secrets);
    Some(content)
}

pub(super) fn may_hide_in_document(text: &str) -> bool {
    (text.contains('\n') || text.starts_with(['{', '['])) && STEMS.is_match(text)
}
