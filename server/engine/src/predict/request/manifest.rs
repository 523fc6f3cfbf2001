//! Works out what `kubernetes_manifest` sends. That is its planned `object`, which keeps every live value that the
//! manifest does not set, matching list items by position.

use crate::kube::schema::{Field, Holds, Shape, Type};
use crate::value::{Map, Value};

/// Converts the provider's `object` to Kubernetes' form, and adds what only the manifest has: computed fields, empty
/// maps and sensitive marks.
pub fn complete(object: &Value, manifest: &Value, root: &'static Type) -> Value {
    at_root(object, manifest, Holds::Object(root))
}

pub fn complete_custom(object: &Value, manifest: &Value) -> Value {
    at_root(object, manifest, Holds::Any)
}

fn at_root(object: &Value, manifest: &Value, holds: Holds) -> Value {
    combine(if object.is_null() { &Value::Unknown } else { object }, manifest, Shape::Single, holds)
}

fn combine(object: &Value, manifest: &Value, shape: Shape, holds: Holds) -> Value {
    if manifest.is_unknown() {
        return Value::Unknown;
    }
    let is_open = object.is_unknown();
    let inner = |value| if is_open { &Value::Unknown } else { value };
    match if is_open || object.is_null() && manifest.as_map().is_some() { manifest } else { object } {
        Value::Map(_) => {
            let from_manifest = manifest.entries().filter(|(key, _)| object.get(key).is_null());
            // The provider cannot look up a single map key in the manifest, so it does not send a computed key.
            let is_sent = |(key, planned): &(&str, &Value)| {
                shape != Shape::Map || !planned.is_unknown() || manifest.get(key).is_unknown()
            };
            let members = object.entries().filter(is_sent).chain(from_manifest).map(|(key, _)| {
                let (shape, holds) = match (shape, holds) {
                    (Shape::Map, _) => (Shape::Single, holds),
                    (_, Holds::Object(of)) => of.field(key).map_or((Shape::Single, Holds::Any), shape_and_holds),
                    _ => (Shape::Single, Holds::Any),
                };
                (key, combine(inner(object.get(key)), manifest.get(key), shape, holds))
            });
            let map: Map = members.filter(|(_, value)| !value.is_null()).collect();
            if map.is_empty() && manifest.is_null() { Value::Null } else { Value::Map(map) }
        }
        Value::List(items) => {
            let item = |(at, item)| match combine(
                inner(item),
                manifest.items().get(at).unwrap_or(&Value::Null),
                Shape::Single,
                holds,
            ) {
                Value::Null => Value::Map(Map::default()),
                item => item,
            };
            Value::List(items.iter().enumerate().map(item).collect())
        }
        scalar => converted(scalar, holds).marked_like(scalar).marked_like(manifest),
    }
}

fn shape_and_holds(field: &Field) -> (Shape, Holds) {
    (field.shape, field.holds())
}

/// The provider converts between text, numbers and booleans as the schema asks.
fn converted(scalar: &Value, holds: Holds) -> Value {
    let converted = match (holds, scalar.plain()) {
        (Holds::Integer | Holds::IntOrString, Value::String(text)) => text.parse::<i64>().ok().map(Value::from),
        (Holds::Boolean, Value::String(text)) => text.parse::<bool>().ok().map(Value::from),
        (Holds::String | Holds::Quantity, Value::Bool(_) | Value::Number(_)) => scalar.scalar_text().map(Value::String),
        _ => None,
    };
    converted.unwrap_or_else(|| scalar.clone())
}
