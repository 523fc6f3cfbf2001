//! Finds the objects nested in a Kubernetes object by JSON pointer, edits their fields, and makes sample values for
//! them.

use serde_json::{Map, Value, json};

use crate::openapi::{Field, Model, Shape};

/// The position of a nested object, such as one container of a Deployment.
#[derive(Clone)]
pub struct Site {
    /// A JSON pointer to it.
    pub pointer: String,
    /// Its field names, without list positions.
    pub fields: Vec<String>,
    pub type_id: String,
}

impl Site {
    pub fn root(type_id: &str) -> Self {
        Site { pointer: String::new(), fields: Vec::new(), type_id: type_id.into() }
    }

    /// This site and every one below it.
    pub fn descend(self, model: &Model, object: &Value) -> Vec<Site> {
        let mut sites = vec![self.clone()];
        for (name, field) in model.types.get(&self.type_id).into_iter().flatten() {
            let Some(value) = self.get(object, name).filter(|_| model.types.contains_key(&field.holds)) else {
                continue;
            };
            let positions = match (field.shape, value) {
                (Shape::Single, Value::Object(_)) => vec![String::new()],
                (Shape::List, Value::Array(items)) => (0..items.len()).map(|index| format!("/{index}")).collect(),
                _ => Vec::new(),
            };
            for position in positions {
                let child = Site {
                    pointer: format!("{}/{name}{position}", self.pointer),
                    fields: self.path_of(name),
                    type_id: field.holds.clone(),
                };
                sites.extend(child.descend(model, object));
            }
        }
        sites
    }

    pub fn path_of(&self, name: &str) -> Vec<String> {
        self.fields.iter().cloned().chain([name.to_owned()]).collect()
    }

    pub fn get<'a>(&self, object: &'a Value, name: &str) -> Option<&'a Value> {
        object.pointer(&self.pointer)?.get(name).filter(|value| !value.is_null())
    }

    /// A copy of the object with one field here set or removed.
    pub fn with(&self, object: &Value, name: &str, value: Option<Value>) -> Value {
        let mut copy = object.clone();
        if let Some(Value::Object(fields)) = copy.pointer_mut(&self.pointer) {
            match value {
                Some(value) => fields.insert(name.into(), value),
                None => fields.remove(name),
            };
        }
        copy
    }
}

/// Values of the field's type. The server is likely to accept at least one of them.
pub fn samples(model: &Model, field: &Field) -> Vec<Value> {
    let elements = match field.holds.as_str() {
        _ if !field.choices.is_empty() => field.choices.iter().map(|choice| json!(choice)).collect(),
        "string" => vec![json!("other"), json!("/other"), json!("example.com/other"), json!("192.0.2.9")],
        "bytes" => vec![json!("b3RoZXI=")],
        "integer" | "number" => vec![json!(2), json!(700)],
        "boolean" => vec![json!(true), json!(false)],
        "quantity" => vec![json!("2"), json!("3Gi")],
        "int-or-string" => vec![json!(2), json!("other")],
        id => model.types.get(id).map_or_else(Vec::new, |fields| {
            let required = fields.iter().filter(|(_, field)| field.required);
            let filled =
                required.filter_map(|(name, field)| Some((name.clone(), samples(model, field).first()?.clone())));
            vec![Value::Object(filled.collect::<Map<_, _>>())]
        }),
    };
    let shaped = elements.into_iter().map(|element| match field.shape {
        Shape::Single => element,
        Shape::List => json!([element]),
        Shape::Map if field.holds == "quantity" => json!({"storage": element}),
        Shape::Map => json!({"other": element}),
    });
    shaped.collect()
}

/// Applies a JSON merge patch.
pub fn merge(target: &mut Value, patch: &Value) {
    match (target, patch) {
        (Value::Object(fields), Value::Object(changes)) => {
            for (name, change) in changes {
                if change.is_null() {
                    fields.remove(name);
                } else {
                    merge(fields.entry(name).or_insert(Value::Null), change);
                }
            }
        }
        (target, _) => *target = patch.clone(),
    }
}
