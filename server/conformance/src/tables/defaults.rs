//! What the server fills in and what it drops, found by dry runs that leave out or zero one field at a time.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result};
use serde_json::{Value, json};
use ureq::http::Method;

use super::row;
use crate::api::Api;
use crate::openapi::{Field, Kind, Model, Shape, text};
use crate::pointer::{Site, samples};
use crate::specimens::Specimen;

/// Fields of `ObjectMeta` that a user sets. The rest are the server's.
const USER_METADATA: [&str; 4] = ["annotations", "finalizers", "generateName", "labels"];

/// Fields that look like defaults in the specimens, but follow from other fields, the caller or admission.
const DERIVED: [(&str, &str); 14] = [
    ("CertificateSigningRequestSpec", "groups"),
    ("CertificateSigningRequestSpec", "uid"),
    ("CertificateSigningRequestSpec", "username"),
    ("Container", "imagePullPolicy"),
    ("CustomResourceDefinitionNames", "listKind"),
    ("CustomResourceDefinitionNames", "singular"),
    ("Node", "spec"),
    ("NodeSpec", "podCIDRs"),
    ("NodeSpec", "taints"),
    ("PodSpec", "priority"),
    ("PodSpec", "serviceAccount"),
    ("PodSpec", "tolerations"),
    ("PodTemplateSpec", "metadata"),
    ("Volume", "emptyDir"),
];

#[derive(Default)]
pub struct Defaults(BTreeMap<(String, String), Seen>);

#[derive(Default)]
struct Seen {
    /// For each kind, what the server stored when the field was left out.
    filled: BTreeMap<String, BTreeSet<Option<String>>>,
    /// The field's zero value, and whether sending it always gave the same as leaving it out.
    zero: Option<(Value, bool)>,
}

struct Probe<'a> {
    api: &'a Api,
    model: &'a Model,
    kind: &'a Kind,
    defaults: &'a mut Defaults,
    /// Each type is tried once for each kind and set of fields present.
    tried: &'a mut BTreeSet<(String, String, String)>,
}

pub fn probe(api: &Api, model: &Model, specimens: &[Specimen]) -> Result<Defaults> {
    let (mut defaults, mut tried) = (Defaults::default(), BTreeSet::new());
    for Specimen { object, .. } in specimens {
        let kind = model.kind_of(object)?;
        let mut probe = Probe { api, model, kind, defaults: &mut defaults, tried: &mut tried };
        probe.send(object)?.required().with_context(|| format!("creating a {} specimen", kind.name))?;
        probe.explore(object, Site::root(&kind.type_id))?;
    }
    // For the fields that no specimen reaches, OpenAPI says a little.
    for (id, fields) in &model.types {
        for (name, field) in fields {
            let Some(default) = field.default.as_ref().filter(|_| !field.required) else { continue };
            let seen = defaults.0.entry((id.clone(), name.clone())).or_default();
            if Some(default) == zero(model, field).as_ref() {
                seen.zero.get_or_insert((default.clone(), true));
            } else if seen.filled.is_empty() {
                seen.filled.entry(String::new()).or_default().insert(Some(default.to_string()));
            }
        }
    }
    Ok(defaults)
}

impl Probe<'_> {
    fn send(&self, object: &Value) -> Result<crate::api::Answer> {
        let collection = self.kind.collection(&text(&object["metadata"]["namespace"]));
        self.api.send(Method::POST, &format!("{collection}?dryRun=All"), object)
    }

    fn explore(&mut self, object: &Value, from: Site) -> Result<()> {
        let Some(stored) = self.send(object)?.accepted() else { return Ok(()) };
        for site in from.descend(self.model, object) {
            let mut own = object.pointer(&site.pointer).cloned().unwrap_or_default();
            if site.fields.is_empty() || site.type_id == "meta.v1.ObjectMeta" {
                own["name"].take();
                own["metadata"].take();
            }
            if !self.tried.insert((self.kind.name.clone(), site.type_id.clone(), own.to_string())) {
                continue;
            }
            for (name, field) in &self.model.types[&site.type_id] {
                let is_the_servers = match site.type_id.as_str() {
                    "meta.v1.ObjectMeta" => !USER_METADATA.contains(&name.as_str()),
                    _ => name == "status" && field.holds == "any",
                };
                let names_the_kind = site.fields.is_empty() && ["apiVersion", "kind"].contains(&name.as_str());
                if !is_the_servers && !names_the_kind {
                    self.try_field(object, &stored, &site, name, field)?;
                }
            }
        }
        Ok(())
    }

    fn try_field(&mut self, object: &Value, stored: &Value, site: &Site, name: &str, field: &Field) -> Result<()> {
        let is_present = site.get(object, name).is_some();
        let without = if is_present { self.send(&site.with(object, name, None))?.accepted() } else { None };
        let Some(without) = without.as_ref().or((!is_present).then_some(stored)) else { return Ok(()) };
        let filled = site.get(without, name);
        let key = (site.type_id.clone(), name.to_owned());
        let seen = self.defaults.0.entry(key.clone()).or_default();
        let is_new_here = seen.filled.entry(self.kind.name.clone()).or_default().insert(filled.map(Value::to_string));
        if !is_new_here {
            return Ok(());
        }

        if let Some(zero) = zero(self.model, field) {
            let answer = self.send(&site.with(object, name, Some(zero.clone())))?.accepted();
            let is_same = answer.is_some_and(|stored| site.get(&stored, name) == filled);
            self.defaults.0.entry(key).or_default().zero.get_or_insert((zero, true)).1 &= is_same;
        }
        // Goes on into a nested object that the specimen lacks, if the server takes a plain sample of it.
        if !is_present && self.model.types.contains_key(&field.holds) && field.shape != Shape::Map {
            let position = if field.shape == Shape::List { "/0" } else { "" };
            let pointer = format!("{}/{name}{position}", site.pointer);
            let inner = Site { pointer, fields: site.path_of(name), type_id: field.holds.clone() };
            if !inner.type_id.ends_with("JSONSchemaProps") {
                self.explore(&site.with(object, name, samples(self.model, field).pop()), inner)?;
            }
        }
        Ok(())
    }
}

fn zero(model: &Model, field: &Field) -> Option<Value> {
    match field.holds.as_str() {
        _ if field.shape != Shape::Single => None,
        "string" | "bytes" => Some(json!("")),
        "integer" | "number" | "int-or-string" => Some(json!(0)),
        "boolean" => Some(json!(false)),
        id => model.types.contains_key(id).then(|| json!({})),
    }
}

impl Defaults {
    pub fn rows(&self) -> Vec<String> {
        let mut rows = Vec::new();
        for ((id, name), seen) in &self.0 {
            let everywhere: BTreeSet<&Option<String>> = seen.filled.values().flatten().collect();
            let zero = seen.zero.as_ref().filter(|(_, dropped)| *dropped).map(|(zero, _)| zero.to_string());
            if let [Some(value)] = Vec::from_iter(everywhere)[..]
                && !is_derived(id, name)
            {
                rows.push(row(&[id, name, "default", value]));
            } else {
                // The default depends on the kind, or on other fields. Values that vary say nothing, and are left out.
                let mut kinds_by_fact: BTreeMap<(&str, &str), Vec<&str>> = BTreeMap::new();
                for (kind, values) in &seen.filled {
                    let fact = match Vec::from_iter(values)[..] {
                        [None] => continue,
                        [Some(value)] if !is_derived(id, name) => ("default", value.as_str()),
                        _ => ("varies", "-"),
                    };
                    kinds_by_fact.entry(fact).or_default().push(kind);
                }
                for ((fact, value), kinds) in kinds_by_fact {
                    rows.push(row(&[id, name, fact, value, &kinds.join(",")]));
                }
            }
            rows.extend(zero.map(|zero| row(&[id, name, "zero", &zero])));
        }
        rows
    }
}

/// Whether the server works the field out from the rest of the request, so that no value seen for it is a default.
fn is_derived(type_id: &str, name: &str) -> bool {
    let owner = type_id.rsplit('.').next().unwrap_or(type_id);
    owner == "ObjectMeta" || DERIVED.contains(&(owner, name))
}
