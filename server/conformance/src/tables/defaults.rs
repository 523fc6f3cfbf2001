//! Generates `defaults.tsv`: what the server fills in and what it drops. Each dry run leaves out one field, or sets it
//! to zero.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use serde_json::{Value, json};

use super::explore::Trial;
use super::row;
use crate::openapi::{Field, Model, Shape};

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
pub struct Defaults(BTreeMap<(String, String), Observations>);

#[derive(Default)]
struct Observations {
    /// For each kind, what the server stored when the field was left out.
    filled: BTreeMap<String, BTreeSet<Option<String>>>,
    /// The field's zero value, and whether sending it always gave the same as leaving it out.
    zero: Option<(Value, bool)>,
}

impl Defaults {
    /// `without` is what the server stored when the field was left out.
    pub fn learn(&mut self, trial: &Trial, without: &Value) -> Result<()> {
        let Trial { site, name, .. } = *trial;
        let filled = site.get(without, name);
        let seen = self.0.entry((site.type_id.clone(), name.to_owned())).or_default();
        let is_new = seen.filled.entry(trial.kind.name.clone()).or_default().insert(filled.map(Value::to_string));
        if let Some(zero) = zero(trial.model, trial.field).filter(|_| is_new) {
            let is_same = trial.send(Some(zero.clone()))?.accepted().is_some_and(|it| site.get(&it, name) == filled);
            seen.zero.get_or_insert((zero, true)).1 &= is_same;
        }
        Ok(())
    }

    /// Adds the defaults that OpenAPI declares, for the fields that no specimen reaches.
    pub fn add_declared(&mut self, model: &Model) {
        for (id, fields) in &model.types {
            for (name, field) in fields {
                let Some(default) = field.default.as_ref().filter(|_| !field.required) else { continue };
                let seen = self.0.entry((id.clone(), name.clone())).or_default();
                if Some(default) == zero(model, field).as_ref() {
                    seen.zero.get_or_insert((default.clone(), true));
                } else if seen.filled.is_empty() {
                    seen.filled.entry(String::new()).or_default().insert(Some(default.to_string()));
                }
            }
        }
    }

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

fn zero(model: &Model, field: &Field) -> Option<Value> {
    match field.holds.as_str() {
        _ if field.shape != Shape::Single => None,
        "string" | "bytes" => Some(json!("")),
        "integer" | "number" | "int-or-string" => Some(json!(0)),
        "boolean" => Some(json!(false)),
        id => model.types.contains_key(id).then(|| json!({})),
    }
}
