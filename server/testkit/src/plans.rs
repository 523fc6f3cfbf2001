//! Loads recorded plans, and makes small ones, for tests to upload.

use std::fs;

use serde_json::{Value, json};

const SCENARIOS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../fixtures/scenarios");

/// A recorded plan.
pub fn scenario(name: &str) -> Vec<u8> {
    fs::read(format!("{SCENARIOS}/{name}/plan.json")).unwrap()
}

pub fn scenario_names() -> Vec<String> {
    fs::read_dir(SCENARIOS).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect()
}

/// Updates a ConfigMap in `shop` for each name, from the first data to the second.
pub fn config_map_plan(changes: impl IntoIterator<Item = (impl AsRef<str>, Value, Value)>) -> Vec<u8> {
    let change = |(name, before, after): (_, Value, Value)| {
        let name: &str = AsRef::as_ref(&name);
        let side = |data| {
            let metadata = json!({"name": name, "namespace": "shop"});
            let object = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data});
            json!({"manifest": object, "object": object})
        };
        json!({
            "address": format!("kubernetes_manifest.config[{}]", json!(name)),
            "mode": "managed",
            "type": "kubernetes_manifest",
            "name": "config",
            "index": name,
            "provider_name": "registry.terraform.io/hashicorp/kubernetes",
            "change": {"actions": ["update"], "before": side(before), "after": side(after)},
        })
    };
    let changes: Vec<Value> = changes.into_iter().map(change).collect();
    let plan = json!({"format_version": "1.2", "terraform_version": "1.15.5", "planned_values": {}, "resource_changes": changes});
    plan.to_string().into_bytes()
}
