//! Checks that a CRD's schema is structural: every field has a type, and the schema uses only the parts of OpenAPI that
//! the API server supports.

use super::check::Check;
use super::cursor::Cursor;
use crate::value::Value;

const TYPES: [&str; 6] = ["array", "boolean", "integer", "number", "object", "string"];
const UNSUPPORTED: [&str; 6] = ["$ref", "additionalItems", "definitions", "dependencies", "id", "patternProperties"];
const KEEPS_UNKNOWN: &str = "x-kubernetes-preserve-unknown-fields";
const LIST_TYPE: &str = "x-kubernetes-list-type";
const LIST_KEYS: &str = "x-kubernetes-list-map-keys";

pub fn root(check: &mut Check, at: &Cursor) {
    if at.text("type").is_some_and(|of_type| TYPES.contains(&of_type)) {
        check.one_of(&at.get("type"), &["object"]);
    }
    check.forbid(at, "additionalProperties", "at the root of a schema");
    let metadata = at.get("properties.metadata");
    for (_, other) in metadata.entries("properties").filter(|(name, _)| !["generateName", "name"].contains(name)) {
        check.refuse(&other, "cannot be defined by a CRD", "Describe only `name` and `generateName` under `metadata`.");
    }
    schema(check, at);
}

fn is_set(at: &Cursor, flag: &str) -> bool {
    at.is_true(flag) || at.value.get(flag).is_unknown()
}

fn schema(check: &mut Check, at: &Cursor) {
    if at.value.as_map().is_none() {
        return;
    }
    if !is_set(at, KEEPS_UNKNOWN) && !is_set(at, "x-kubernetes-int-or-string") {
        check.require(at, "type", " in every field of a schema");
    }
    check.one_of(&at.get("type"), &TYPES);
    for keyword in UNSUPPORTED.into_iter().filter(|keyword| !at.value.get(keyword).is_empty()) {
        check.forbid(at, keyword, "in a CRD");
    }
    if at.is_true("uniqueItems") {
        check.refuse(&at.get("uniqueItems"), "is not allowed in a CRD", format_args!("Use `{LIST_TYPE}: set`."));
    }
    if at.value.get(KEEPS_UNKNOWN).as_bool() == Some(false) {
        check.refuse(&at.get(KEEPS_UNKNOWN), "cannot be `false`", "Remove the field.");
    }
    if !at.value.get("properties").is_empty() && at.has("properties") && !is_set(at, "additionalProperties") {
        check.forbid(at, "additionalProperties", "together with `properties`");
    }
    if at.text("type") == Some("array") {
        check.require(at, "items", " in an array");
    }
    default(check, at);
    list(check, at);
    alternatives(check, at);
    at.items("x-kubernetes-validations").for_each(|rule| check.require(&rule, "rule", ""));
    at.entries("properties").for_each(|(_, property)| schema(check, &property));
    ["items", "additionalProperties"].into_iter().for_each(|inner| schema(check, &at.get(inner)));
}

/// Under `allOf`, `anyOf`, `oneOf` and `not`, a schema may constrain a value, but not define one.
fn alternatives(check: &mut Check, at: &Cursor) {
    let is_int_or_string = at.items("anyOf").map(|it| it.text("type")).eq([Some("integer"), Some("string")]);
    let lists = ["allOf", "anyOf", "oneOf"].into_iter().filter(|list| !(*list == "anyOf" && is_int_or_string));
    for alternative in lists.flat_map(|list| at.items(list)).chain([at.get("not")]) {
        constraints_only(check, &alternative);
    }
}

fn constraints_only(check: &mut Check, at: &Cursor) {
    if at.value.as_map().is_none() {
        return;
    }
    for keyword in ["type", "description", "title"] {
        check.forbid(at, keyword, "under `allOf`, `anyOf`, `oneOf` or `not`");
    }
    alternatives(check, at);
    at.entries("properties").for_each(|(_, property)| constraints_only(check, &property));
    constraints_only(check, &at.get("items"));
}

fn default(check: &mut Check, at: &Cursor) {
    let (default, choices) = (at.value.get("default"), at.value.get("enum"));
    let is_of_type = match (at.text("type"), default.plain()) {
        (_, Value::Null | Value::Unknown) | (None, _) => return,
        (Some("integer" | "number"), value) => matches!(value, Value::Number(_)),
        (Some("string"), value) => matches!(value, Value::String(_)),
        (Some("boolean"), value) => matches!(value, Value::Bool(_)),
        _ => true,
    };
    let is_a_choice = default.as_str().is_none()
        || choices.is_empty()
        || choices.holds_unknown()
        || choices.items().iter().any(|choice| choice.plain() == default.plain());
    if !is_of_type || !is_a_choice {
        check.refuse(
            &at.get("default"),
            "is not a valid value for the field",
            "Check the default against the field's `type` and `enum`.",
        );
    }
}

fn list(check: &mut Check, at: &Cursor) {
    check.one_of(&at.get(LIST_TYPE), &["atomic", "map", "set"]);
    if at.text("type").is_some_and(|of_type| of_type != "array") {
        check.forbid(at, LIST_TYPE, "unless the type is `array`");
    }
    match at.text_or(LIST_TYPE, "atomic") {
        Some("map") => check.require(at, LIST_KEYS, " in a list of the type `map`"),
        Some(_) => return check.forbid(at, LIST_KEYS, "unless the list's type is `map`"),
        None => return,
    }
    let item = at.value.get("items");
    for key in at.items(LIST_KEYS).filter(|_| item.as_map().is_some() && !item.holds_unknown()) {
        let Some(name) = key.text("") else { continue };
        let is_required = item.get("required").items().iter().any(|required| required.as_str() == Some(name));
        let property = item.get("properties").get(name);
        if property.is_null() || !is_required && property.get("default").is_null() {
            check.refuse(
                &key,
                "must name a field that is required or has a default in the list's items",
                "Add the field to `items.required`.",
            );
        }
    }
}
