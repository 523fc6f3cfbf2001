//! Converts the attributes of a typed resource's block into the fields of a Kubernetes object.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use super::table::{Attribute, Block, Conversion};
use crate::value::{Map, Text, Value};

/// The order in which the provider lists the sources of one `sources` block.
const SOURCES: [&str; 4] = ["secret", "config_map", "downward_api", "service_account_token"];

type Fields = Vec<(Text, Value)>;

pub fn object(block: &Block, attributes: Value, expressions: &Value) -> Value {
    if attributes.is_unknown() {
        return attributes;
    }
    let mut fields = Fields::with_capacity(attributes.as_map().map_or(0, Map::len));
    add_fields(block, attributes, expressions, &mut fields);
    fields.shrink_to_fit();
    fields.sort_unstable_by(|a, b| a.0.cmp(&b.0));
    Value::Map(fields.into())
}

fn add_fields(block: &Block, attributes: Value, expressions: &Value, fields: &mut Fields) {
    // The provider sends an empty object for a block in which nothing is set.
    let is_used = || attributes.entries().any(|(_, value)| !value.is_empty());
    for attribute in &block.attributes {
        if let Some(zero) = attribute.null_is.as_ref().filter(|_| attributes.get(attribute.name).is_null() && is_used())
        {
            fields.push((Text::const_new(attribute.field), zero.clone()));
        }
    }
    let Value::Map(attributes) = attributes else { return };
    for (name, value) in attributes {
        if value.is_empty() || value.as_str() == Some("") {
            continue;
        }
        match block.attribute(&name) {
            Some(attribute) => add_field(attribute, value, expressions.get(&name), fields),
            // A newer provider's attribute is shown as it is.
            None => fields.push((name, value)),
        }
    }
}

fn add_field(attribute: &Attribute, value: Value, expression: &Value, fields: &mut Fields) {
    let converted = match (attribute.conversion, attribute.inner()) {
        (Conversion::Setting | Conversion::Output, _) => return,
        (Conversion::Inline, Some(inner)) if !value.is_unknown() => {
            return add_fields(inner, first(value), block_expressions(expression, 0, 1), fields);
        }
        (Conversion::Inline, _) => return fields.push((Text::const_new(attribute.name), value)),
        _ if value.is_unknown() && attribute.computed && expression.is_empty() => Value::ServerSet,
        _ if value.is_unknown() => value,
        _ if attribute.zero_unsent && value.as_i64() == Some(0) => return,
        (Conversion::Object, Some(inner)) => object(inner, first(value), block_expressions(expression, 0, 1)),
        (Conversion::Objects, Some(inner)) => {
            let Value::List(mut items) = value else { return };
            let count = items.len();
            for (index, item) in items.iter_mut().enumerate() {
                *item = object(inner, std::mem::take(item), block_expressions(expression, index, count));
            }
            Value::List(items)
        }
        (Conversion::Sources, Some(inner)) => sources(inner, value),
        (Conversion::Integer, _) => number(value, 10),
        (Conversion::Octal, _) => number(value, 8),
        (Conversion::Base64, _) => base64(&value),
        _ => value,
    };
    // A Secret's `binary_data` and `data` are one field.
    match fields.iter_mut().find(|(name, _)| attribute.conversion == Conversion::Base64 && name == attribute.field) {
        Some((_, Value::Map(earlier))) if !converted.is_unknown() => {
            for (key, value) in converted.entries() {
                if earlier.get(key).is_none() {
                    earlier.insert(key, value.clone());
                }
            }
        }
        Some((_, earlier)) => *earlier = Value::Unknown,
        None => fields.push((Text::const_new(attribute.field), converted)),
    }
}

/// The expressions of one of `count` blocks. Dynamic blocks have none, and shift the others' positions.
fn block_expressions(expression: &Value, index: usize, count: usize) -> &Value {
    match expression {
        Value::List(blocks) if blocks.len() == count => &blocks[index],
        _ => &Value::Null,
    }
}

/// Unwraps a single block from its list. A nested attribute has no list around it.
fn first(value: Value) -> Value {
    match value {
        Value::List(items) => items.into_iter().next().unwrap_or_default(),
        value => value,
    }
}

fn sources(block: &Block, blocks: Value) -> Value {
    let Value::List(blocks) = blocks else { return blocks };
    let mut sources = Vec::new();
    for mut of_block in blocks {
        if of_block.is_unknown() {
            return Value::Unknown;
        }
        for attribute in SOURCES.iter().filter_map(|name| block.attribute(name)) {
            match (of_block.take(attribute.name), attribute.inner()) {
                (Value::Unknown, _) => return Value::Unknown,
                (Value::List(items), Some(inner)) => sources.extend(
                    items
                        .into_iter()
                        .map(|item| Value::Map(Map::from_iter([(attribute.field, object(inner, item, &Value::Null))]))),
                ),
                _ => {}
            }
        }
    }
    Value::List(sources)
}

fn number(value: Value, radix: u32) -> Value {
    match value.as_str().and_then(|text| i64::from_str_radix(text, radix).ok()) {
        Some(number) => Value::from(number).marked_like(&value),
        None => value,
    }
}

fn base64(value: &Value) -> Value {
    match (value, value.as_str()) {
        (Value::Map(map), _) => Value::Map(map.iter().map(|(key, entry)| (key, base64(entry))).collect()),
        (_, Some(text)) => Value::String(BASE64_STANDARD.encode(text).into()).marked_like(value),
        _ => value.clone(),
    }
}
