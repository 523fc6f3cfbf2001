//! Reads the built-in kinds and their types from the API server's OpenAPI documents.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use serde_json::Value;

use crate::api::Api;

const BUILT_IN: [&str; 4] = ["io.k8s.api.", "io.k8s.apimachinery.", "io.k8s.apiextensions-", "io.k8s.kube-aggregator."];

/// The server's kinds, and the fields of each type by the type's id.
#[derive(Default)]
pub struct Model {
    pub version: String,
    pub kinds: Vec<Kind>,
    pub types: BTreeMap<String, BTreeMap<String, Field>>,
}

pub struct Kind {
    pub api_version: String,
    pub name: String,
    pub plural: String,
    pub namespaced: bool,
    pub type_id: String,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Shape {
    Single,
    List,
    Map,
}

pub struct Field {
    pub shape: Shape,
    /// A type's id, or one of `string`, `bytes`, `integer`, `number`, `boolean`, `quantity`, `int-or-string`, `any`.
    pub holds: String,
    pub keys: Vec<String>,
    pub is_set: bool,
    /// A map or object that server-side apply replaces whole.
    pub is_atomic: bool,
    pub required: bool,
    pub choices: Vec<String>,
    pub default: Option<Value>,
}

impl Kind {
    pub fn group(&self) -> &str {
        self.api_version.rsplit_once('/').map_or("", |(group, _)| group)
    }

    pub fn collection(&self, namespace: &str) -> String {
        let root = if self.group().is_empty() { "api" } else { "apis" };
        let scope = if self.namespaced { format!("/namespaces/{namespace}") } else { String::new() };
        format!("/{root}/{}{scope}/{}", self.api_version, self.plural)
    }
}

impl Model {
    pub fn fetch(api: &Api) -> Result<Self> {
        let mut model = Model { version: text(&api.get("/version")?["gitVersion"]), ..Model::default() };
        let index = api.get("/openapi/v3")?;
        for path in index["paths"].as_object().context("the server has no OpenAPI v3")?.keys() {
            let api_version = match path.split_once('/') {
                Some(("api", version)) => version,
                Some(("apis", version)) if version.contains('/') && is_built_in_group(version) => version,
                _ => continue,
            };
            let document = api.get(&format!("/openapi/v3/{path}"))?;
            let schemas = &document["components"]["schemas"];
            for resource in list(&api.get(&format!("/{path}"))?["resources"]) {
                model.add_kind(api_version, resource, schemas);
            }
        }
        model.kinds.sort_by(|a, b| (&a.name, &a.api_version).cmp(&(&b.name, &b.api_version)));
        Ok(model)
    }

    pub fn kind(&self, api_version: &str, name: &str) -> Option<&Kind> {
        self.kinds.iter().find(|kind| kind.api_version == api_version && kind.name == name)
    }

    pub fn kind_of(&self, object: &Value) -> Result<&Kind> {
        let (api_version, name) = (text(&object["apiVersion"]), text(&object["kind"]));
        self.kind(&api_version, &name).with_context(|| format!("the server has no {api_version} {name}"))
    }

    /// Adds the kind of a CRD's first version.
    pub fn add_definition(&mut self, definition: &Value) {
        let (spec, version) = (&definition["spec"], &definition["spec"]["versions"][0]);
        let mut schema = version["schema"]["openAPIV3Schema"].clone();
        schema["properties"]["metadata"] = serde_json::json!({});
        let type_id = format!("custom.{}", text(&spec["names"]["kind"]));
        self.add_inline_type(&type_id, &schema);
        if let Some(metadata) = self.types.get_mut(&type_id).and_then(|fields| fields.get_mut("metadata")) {
            metadata.holds = "meta.v1.ObjectMeta".into();
        }
        self.kinds.push(Kind {
            api_version: format!("{}/{}", text(&spec["group"]), text(&version["name"])),
            name: text(&spec["names"]["kind"]),
            plural: text(&spec["names"]["plural"]),
            namespaced: spec["scope"] == "Namespaced",
            type_id,
        });
    }

    /// A CRD's schema has no references: its objects are written in place.
    fn add_inline_type(&mut self, id: &str, schema: &Value) {
        let mut fields = BTreeMap::new();
        for (name, property) in schema["properties"].as_object().into_iter().flatten() {
            let mut field = self.field(property, &Value::Null);
            field.required = list(&schema["required"]).any(|required| required == name);
            let element = property.get("items").unwrap_or(property);
            if element.get("properties").is_some() {
                field.holds = format!("{id}.{name}");
                self.add_inline_type(&field.holds, element);
            } else if element["x-kubernetes-int-or-string"] == true {
                field.holds = "int-or-string".into();
            }
            fields.insert(name.clone(), field);
        }
        self.types.insert(id.into(), fields);
    }

    fn add_kind(&mut self, api_version: &str, resource: &Value, schemas: &Value) {
        let (plural, name) = (text(&resource["name"]), text(&resource["kind"]));
        // A TokenRequest is served as a subresource, but Terraform has a resource for it.
        let api_version = match plural.split_once('/') {
            None => api_version,
            Some(("serviceaccounts", "token")) => "authentication.k8s.io/v1",
            Some(_) => return,
        };
        let (group, version) = api_version.rsplit_once('/').unwrap_or(("", api_version));
        let describes_it = |schema: &Value| {
            list(&schema["x-kubernetes-group-version-kind"])
                .any(|it| it["group"] == group && it["version"] == version && it["kind"] == name.as_str())
        };
        let mut named = schemas.as_object().into_iter().flatten();
        let Some((full, _)) = named.find(|(full, schema)| is_built_in(full) && describes_it(schema)) else { return };
        let type_id = self.add_type(full, schemas);
        let namespaced = resource["namespaced"] == true;
        self.kinds.push(Kind { api_version: api_version.into(), name, plural, namespaced, type_id });
    }

    /// Adds the named schema and every schema that it refers to. Returns the value for [`Field::holds`].
    fn add_type(&mut self, full: &str, schemas: &Value) -> String {
        let schema = &schemas[full];
        let Some(properties) = schema["properties"].as_object() else {
            return match full.rsplit('.').next() {
                Some("Quantity") => "quantity",
                Some("IntOrString") => "int-or-string",
                _ if schema["type"] == "string" => "string",
                _ => "any",
            }
            .into();
        };
        let parts: Vec<&str> = full.split('.').collect();
        let id = parts[parts.len() - 3..].join(".");
        if !self.types.contains_key(&id) {
            self.types.insert(id.clone(), BTreeMap::new());
            let is_root = schema.get("x-kubernetes-group-version-kind").is_some();
            let mut fields = BTreeMap::new();
            for (name, property) in properties {
                let mut field = self.field(if is_root && name == "status" { &Value::Null } else { property }, schemas);
                field.required = list(&schema["required"]).any(|required| required == name);
                fields.insert(name.clone(), field);
            }
            self.types.insert(id.clone(), fields);
        }
        id
    }

    fn field(&mut self, property: &Value, schemas: &Value) -> Field {
        let (shape, element) = match (property.get("items"), property.get("additionalProperties")) {
            (Some(items), _) => (Shape::List, items),
            (_, Some(values)) => (Shape::Map, values),
            _ => (Shape::Single, property),
        };
        let reference = element["$ref"].as_str().or(element["allOf"][0]["$ref"].as_str());
        let reference = reference.map(|reference| reference.trim_start_matches("#/components/schemas/"));
        let own_type = reference.filter(|_| shape == Shape::Single).map(|name| &schemas[name]);
        let map_type = [property].into_iter().chain(own_type).find_map(|schema| schema.get("x-kubernetes-map-type"));
        let holds = match (reference, element["type"].as_str()) {
            (Some(reference), _) => self.add_type(reference, schemas),
            (_, Some("string")) if element["format"] == "byte" => "bytes".into(),
            (_, Some(scalar @ ("string" | "integer" | "number" | "boolean"))) => scalar.into(),
            _ => "any".into(),
        };
        let mut keys: Vec<String> = list(&property["x-kubernetes-list-map-keys"]).map(text).collect();
        if keys.is_empty() {
            keys.extend(property.get("x-kubernetes-patch-merge-key").map(text));
        }
        Field {
            shape,
            holds,
            keys,
            is_set: property["x-kubernetes-list-type"] == "set",
            is_atomic: map_type.is_some_and(|map_type| map_type == "atomic"),
            required: false,
            choices: list(&element["enum"]).map(text).collect(),
            default: property.get("default").cloned(),
        }
    }
}

fn is_built_in(schema_name: &str) -> bool {
    BUILT_IN.iter().any(|prefix| schema_name.starts_with(prefix))
}

fn is_built_in_group(api_version: &str) -> bool {
    !api_version.contains('.') || api_version.contains(".k8s.io/")
}

/// The items of an array; none for anything else.
pub fn list(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

/// A string's text; empty for anything else.
pub fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}
