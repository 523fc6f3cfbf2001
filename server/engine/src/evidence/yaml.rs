//! Reads YAML as Helm does, for the code that gathers evidence, which works with plain JSON.

use serde_json::Value as Json;

use crate::kube::manifest;
use crate::value::Value;
use crate::value::yaml::go;

/// The first document of the text. `None` if the text is not YAML, or is past the engine's limits.
pub fn parse_yaml(text: &str) -> Option<Json> {
    Some(go::documents(text).ok()?.first().map_or(Json::Null, to_json))
}

/// Every object in the output of `helm template`.
pub fn manifest_objects(text: &str) -> Vec<Json> {
    manifest::documents(text).unwrap_or_default().iter().map(|document| to_json(&document.body)).collect()
}

/// The text of a release's own objects, and the text of its hooks and its `crds/` folder.
pub fn split_off_hooks_and_crds(text: &str) -> (String, String) {
    let (mut own, mut others) = (String::new(), String::new());
    let mut documents = manifest::documents(text).unwrap_or_default();
    // The items of a `List` share their text.
    documents.dedup_by(|a, b| std::ptr::eq(a.text, b.text));
    for document in documents {
        let side = if document.belongs_to_release() { &mut own } else { &mut others };
        side.extend(["---", document.text, if document.text.ends_with('\n') { "" } else { "\n" }]);
    }
    (own, others)
}

/// The value in clear, with `null` for whatever is unknown. The result must never reach a Report.
pub(crate) fn to_json(value: &Value) -> Json {
    match value {
        Value::Null | Value::Unknown | Value::ServerSet => Json::Null,
        Value::Bool(flag) => Json::Bool(*flag),
        Value::Number(number) => Json::Number(number.clone()),
        Value::String(text) => Json::String(text.to_string()),
        Value::List(items) => items.iter().map(to_json).collect(),
        Value::Map(map) => map.iter().map(|(key, member)| (key.to_owned(), to_json(member))).collect(),
        Value::Sensitive(_, inner) => to_json(inner),
    }
}
