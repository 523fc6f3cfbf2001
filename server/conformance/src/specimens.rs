//! Loads the specimens: valid objects of every built-in kind, from the YAML files in `specimens/`. The experiments edit
//! them one field at a time.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::openapi::Model;
use crate::pointer::merge;

const FILES: [&str; 5] = [
    include_str!("../specimens/workloads.yaml"),
    include_str!("../specimens/network.yaml"),
    include_str!("../specimens/storage.yaml"),
    include_str!("../specimens/cluster.yaml"),
    // Last, because quotas and limit ranges change what the namespace admits.
    include_str!("../specimens/policy.yaml"),
];

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Specimen {
    pub object: Value,
    /// Merge patches, each of which makes another specimen of the kind.
    #[serde(default)]
    variants: Vec<Value>,
    /// The merge patch that made this variant.
    #[serde(skip)]
    pub patch: Value,
    /// Valid new values by dotted path, for the fields where no generic sample is valid.
    #[serde(default)]
    pub values: BTreeMap<String, Value>,
    /// A status to give the object once it exists, as a controller would.
    pub status: Option<Value>,
    /// Creating it would disturb the lab, so it is only ever sent as a dry run.
    #[serde(default)]
    pub dry_run_only: bool,
}

/// Every specimen and variant, placed in the namespace. One without a name is named after the namespace.
pub fn all(model: &Model, namespace: &str) -> Result<Vec<Specimen>> {
    let mut all = read(&FILES, model, namespace)?;
    for (index, specimen) in all.iter_mut().enumerate().filter(|(_, it)| it.object["metadata"]["name"].is_null()) {
        specimen.object["metadata"]["name"] = json!(format!("{namespace}-{index}"));
    }
    Ok(all)
}

/// Objects, valid and not, that were written from the source of Kubernetes' validation. Most have no name yet.
pub fn probes(model: &Model, namespace: &str) -> Result<Vec<Specimen>> {
    read(&[include_str!("../specimens/probes.yaml")], model, namespace)
}

fn read(files: &[&str], model: &Model, namespace: &str) -> Result<Vec<Specimen>> {
    let mut all = Vec::new();
    for file in files {
        let file = file.replace("NAMESPACE", namespace);
        for base in serde_saphyr::from_str::<Vec<Specimen>>(&file).context("reading the specimens")? {
            for patch in [json!({})].iter().chain(&base.variants) {
                let mut specimen = Specimen { patch: patch.clone(), ..base.clone() };
                merge(&mut specimen.object, patch);
                // An older Kubernetes lacks some kinds.
                let Ok(kind) = model.kind_of(&specimen.object) else { continue };
                if kind.namespaced {
                    specimen.object["metadata"]["namespace"] = json!(namespace);
                }
                all.push(specimen);
            }
        }
    }
    Ok(all)
}
