//! Generates `resources.tsv` and `attributes.tsv`, which map the attributes of typed resources such as
//! `kubernetes_deployment_v1` to Kubernetes' fields. It walks the provider's schema and the server's side by side.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;

use super::typed_exceptions::{
    COMPUTED_BLOCKS, CONVERSIONS, NAMES, NOT_TYPED, OCTAL, OUTPUTS, RESOURCES, SERVER_METADATA, SETTINGS, ZERO_SENT,
    ZERO_UNSENT,
};
use super::{flags, row};
use crate::openapi::{Field, Model, Shape};
use crate::terraform::Terraform;

/// Newest first: where the two describe one resource, the newer is a superset.
pub const PROVIDER_VERSIONS: [&str; 2] = ["3.1.0", "2.38.0"];

#[derive(Default)]
pub struct Mapping {
    pub resources: BTreeMap<String, Resource>,
    /// Blocks by id. Equal blocks are kept once.
    pub blocks: BTreeMap<String, Block>,
}

pub struct Resource {
    pub api_version: String,
    pub kind: String,
    pub block: String,
}

#[derive(PartialEq)]
pub struct Block {
    type_id: String,
    pub attributes: BTreeMap<String, Attribute>,
}

#[derive(Default, PartialEq)]
pub struct Attribute {
    pub field: String,
    pub conversion: &'static str,
    pub inner: String,
    pub required: bool,
    computed: bool,
    /// The zero that the provider's SDK puts in place of null.
    zero: Option<&'static str>,
}

impl Mapping {
    pub fn derive(model: &Model) -> Result<Self> {
        let mut mapping = Mapping::default();
        let mut schemas = Value::Null;
        for version in PROVIDER_VERSIONS.iter().rev() {
            crate::pointer::merge(&mut schemas, &Terraform::init(version, None)?.resource_schemas()?);
        }
        for (resource, schema) in schemas.as_object().context("the provider has no resources")? {
            let short = resource.trim_start_matches("kubernetes_");
            if NOT_TYPED.contains(&short) {
                continue;
            }
            let (api_version, kind, type_id) = identify(model, short)?;
            let block = mapping.add_block(model, &schema["block"], type_id, true).context(resource.clone())?;
            mapping.resources.insert(resource.clone(), Resource { api_version, kind, block });
        }
        Ok(mapping)
    }

    /// Fails on an attribute that is neither mapped nor listed as Terraform's own.
    fn add_block(&mut self, model: &Model, schema: &Value, type_id: &str, is_root: bool) -> Result<String> {
        let members = ["attributes", "block_types"].into_iter().filter_map(|sort| schema[sort].as_object()).flatten();
        let mut attributes = BTreeMap::new();
        for (name, member) in members {
            let is_server_set = type_id == "meta.v1.ObjectMeta" && SERVER_METADATA.contains(&name.as_str());
            let attribute = if is_root && SETTINGS.contains(&name.as_str()) {
                Attribute { conversion: "setting", ..Attribute::default() }
            } else if is_server_set || is_root && OUTPUTS.contains(&name.as_str()) {
                Attribute { conversion: "output", ..Attribute::default() }
            } else {
                self.attribute(model, type_id, name, member).with_context(|| name.clone())?
            };
            attributes.insert(name.clone(), attribute);
        }
        let block = Block { type_id: type_id.into(), attributes };
        let stem = if type_id.is_empty() { "Unserved" } else { short_name(type_id) };
        let mut ids = (1..).map(|count| if count == 1 { stem.to_owned() } else { format!("{stem}{count}") });
        let id = ids.find(|id| self.blocks.get(id).is_none_or(|known| *known == block)).unwrap_or_default();
        self.blocks.insert(id.clone(), block);
        Ok(id)
    }

    fn attribute(&mut self, model: &Model, type_id: &str, name: &str, member: &Value) -> Result<Attribute> {
        let owner = short_name(type_id);
        let special = CONVERSIONS.iter().find(|(of, attribute, ..)| (*of, *attribute) == (owner, name));
        let field_name = match special {
            Some((_, _, field, _)) => (*field).to_owned(),
            None => field_name(model, type_id, name)?,
        };
        let field = model.types.get(type_id).and_then(|fields| fields.get(&field_name));
        let nested = member.get("block").or(member.get("nested_type"));
        let conversion = special.map_or_else(|| conversion(name, member, field), |(.., conversion)| *conversion);
        let inner = match (nested, field) {
            (None, _) => String::new(),
            (Some(nested), _) if conversion == "inline" => self.add_block(model, nested, type_id, false)?,
            (Some(nested), Some(field)) => {
                ensure!(
                    model.types.contains_key(&field.holds),
                    "the attribute is a block, but the field {field_name} holds no object"
                );
                self.add_block(model, nested, &field.holds, false)?
            }
            (Some(nested), None) if name == "metadata" => self.add_block(model, nested, "meta.v1.ObjectMeta", false)?,
            (Some(nested), None) => self.add_block(model, nested, "", false)?,
        };
        let computed = member["computed"] == true || COMPUTED_BLOCKS.contains(&(owner, name));
        let zero = match member["type"].as_str() {
            Some("bool") => Some("false"),
            Some("number") => Some("0"),
            _ => None,
        };
        let required = member["required"] == true || member["min_items"].as_u64() > Some(0);
        Ok(Attribute { field: field_name, conversion, inner, required, computed, zero })
    }

    pub fn resource_rows(&self) -> Vec<String> {
        self.resources.iter().map(|(name, it)| row(&[name, &it.api_version, &it.kind, &it.block])).collect()
    }

    pub fn attribute_rows(&self) -> Vec<String> {
        let mut rows = Vec::new();
        for (id, block) in &self.blocks {
            for (name, it) in &block.attributes {
                let unsent = ZERO_UNSENT.contains(&(short_name(&block.type_id), name));
                let sent = it.zero.filter(|_| ZERO_SENT.contains(&(short_name(&block.type_id), name)));
                let flags = flags(&[
                    ("computed", it.computed),
                    ("zero-unsent", unsent),
                    ("null-is-false", sent == Some("false")),
                    ("null-is-0", sent == Some("0")),
                ]);
                rows.push(row(&[id, name, &it.field, it.conversion, &it.inner, &flags]));
            }
        }
        rows
    }
}

/// A resource's apiVersion, kind and type.
fn identify<'a>(model: &'a Model, resource: &str) -> Result<(String, String, &'a str)> {
    if let Some((_, api_version, kind, served)) = RESOURCES.iter().find(|(name, ..)| *name == resource) {
        let type_id = model.kind(served, kind).map_or("", |kind| &kind.type_id);
        return Ok(((*api_version).into(), (*kind).into(), type_id));
    }
    let name = normalised(resource.trim_end_matches("_v1"));
    let kind = model.kinds.iter().find(|kind| normalised(&kind.name) == name && kind.api_version.ends_with("v1"));
    let kind = kind.with_context(|| format!("no kind is known for kubernetes_{resource}"))?;
    Ok((kind.api_version.clone(), kind.name.clone(), &kind.type_id))
}

fn field_name(model: &Model, type_id: &str, attribute: &str) -> Result<String> {
    if let Some((.., field)) = NAMES.iter().find(|(of, name, _)| (*of, *name) == (short_name(type_id), attribute)) {
        return Ok((*field).into());
    }
    let Some(fields) = model.types.get(type_id) else { return Ok(camel_case(attribute)) };
    let one = normalised(attribute);
    let plurals = [format!("{one}s"), format!("{one}es"), format!("{}ies", one.trim_end_matches('y'))];
    match [&one].into_iter().chain(&plurals).find_map(|name| fields.keys().find(|field| normalised(field) == *name)) {
        Some(field) => Ok(field.clone()),
        None => bail!("{type_id} has no such field; add it to typed_exceptions.rs"),
    }
}

fn conversion(name: &str, member: &Value, field: Option<&Field>) -> &'static str {
    if member.get("block").or(member.get("nested_type")).is_some() {
        let is_list = field.map_or(member["max_items"] != 1, |field| field.shape == Shape::List);
        return if is_list { "objects" } else { "object" };
    }
    match field.map(|field| field.holds.as_str()) {
        _ if member["type"] != "string" => "plain",
        Some("integer") if OCTAL.contains(&name) => "octal",
        Some("integer" | "int-or-string") => "integer",
        None if name == "service_port" => "integer",
        _ => "plain",
    }
}

fn short_name(type_id: &str) -> &str {
    type_id.rsplit('.').next().unwrap_or(type_id)
}

fn normalised(name: &str) -> String {
    name.replace('_', "").to_lowercase()
}

fn camel_case(name: &str) -> String {
    let mut words = name.split('_');
    let first = words.next().unwrap_or_default().to_owned();
    words.fold(first, |name, word| name + &word[..1].to_uppercase() + &word[1..])
}
