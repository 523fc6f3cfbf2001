//! Makes random edits to the specimens. The same seed gives the same edits.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, ensure};
use fastrand::Rng;
use serde_json::{Value, json};

use super::values::{self, pick};
use crate::openapi::{Model, Shape, text};
use crate::pointer::Site;

/// How often each kind is edited, roughly in proportion to how often pull requests touch it. Other kinds have weight 1.
const WEIGHTS: &[(&str, usize)] = &[
    ("ClusterRole", 2),
    ("ConfigMap", 3),
    ("CronJob", 6),
    ("DaemonSet", 5),
    ("Database", 10),
    ("Deployment", 20),
    ("HorizontalPodAutoscaler", 5),
    ("Ingress", 5),
    ("Job", 5),
    ("NetworkPolicy", 3),
    ("PersistentVolume", 2),
    ("PersistentVolumeClaim", 3),
    ("Pod", 4),
    ("PodDisruptionBudget", 2),
    ("Role", 2),
    ("RoleBinding", 2),
    ("Secret", 3),
    ("Service", 10),
    ("StatefulSet", 7),
    ("StorageClass", 2),
];

pub struct Editor<'a> {
    model: &'a Model,
    pub specimens: Vec<Value>,
    /// Each kind is listed as many times as its weight.
    kinds: Vec<String>,
    /// The values that the specimens have in each field of each type. They are realistic values to copy into other
    /// objects.
    specimen_values: BTreeMap<(String, String), Vec<Value>>,
}

impl<'a> Editor<'a> {
    /// `only` names the kinds to edit; all of them if it is empty.
    pub fn new(model: &'a Model, specimens: impl Iterator<Item = Value>, only: &[String]) -> Result<Self> {
        let specimens: Vec<Value> = specimens.collect();
        let all: BTreeSet<String> = specimens.iter().map(|object| text(&object["kind"])).collect();
        ensure!(
            only.iter().all(|kind| all.contains(kind)),
            "--kinds accepts only the kinds that have a specimen: {all:?}"
        );
        let weighted = all.into_iter().flat_map(|kind| {
            let weight = WEIGHTS.iter().find(|(own, _)| *own == kind).map_or(1, |(_, weight)| *weight);
            std::iter::repeat_n(kind, weight)
        });
        let kinds = if only.is_empty() { weighted.collect() } else { only.to_vec() };
        let mut specimen_values: BTreeMap<_, Vec<Value>> = BTreeMap::new();
        for object in &specimens {
            for site in sites(model, object)? {
                for name in editable(model, &site) {
                    if let Some(value) = site.get(object, name) {
                        let known = specimen_values.entry((site.type_id.clone(), name.to_owned())).or_default();
                        // A long list is copied one item at a time.
                        let parts = value.as_array().map(|items| items.iter().map(|item| json!([item])).collect());
                        known.extend(parts.unwrap_or_else(|| vec![value.clone()]));
                    }
                }
            }
        }
        Ok(Editor { model, specimens, kinds, specimen_values })
    }

    /// A specimen of a kind drawn by weight.
    pub fn specimen(&self, rng: &mut Rng) -> Value {
        let kind = pick(rng, &self.kinds).as_str();
        let of_kind: Vec<&Value> = self.specimens.iter().filter(|object| object["kind"] == kind).collect();
        (*pick(rng, &of_kind)).clone()
    }

    /// One edit anywhere in the object, and a line that says what it was.
    pub fn edit(&self, rng: &mut Rng, object: &Value) -> Result<(Value, String)> {
        let sites = sites(self.model, object)?;
        loop {
            let site = pick(rng, &sites);
            let mut names = editable(self.model, site);
            // Most edits in practice are to what is there already, or add a well-known block.
            match rng.u8(..10) {
                0..4 => names.retain(|name| site.get(object, name).is_some()),
                4..6 => {
                    names.retain(|name| self.specimen_values.contains_key(&(site.type_id.clone(), (*name).to_owned())))
                }
                _ => {}
            }
            // Every object has metadata, which would otherwise take a quarter of the edits.
            let is_skipped = site.type_id == "meta.v1.ObjectMeta" && rng.u8(..4) > 0;
            if !names.is_empty() && !is_skipped {
                let name = *pick(rng, &names);
                let edit = self.edit_field(rng, object, site, name);
                if edit.0 != *object {
                    return Ok(edit);
                }
            }
        }
    }

    pub fn edit_field(&self, rng: &mut Rng, object: &Value, site: &Site, name: &str) -> (Value, String) {
        let present = site.get(object, name);
        if let Some(value) = present.filter(|_| site.fields.len() > 1 && rng.u8(..40) == 0) {
            let parent = site.pointer.trim_end_matches(|c: char| c.is_ascii_digit()).trim_end_matches('/');
            let outer = Site { pointer: parent.rsplit_once('/').map_or("", |(up, _)| up).into(), ..site.clone() };
            let moved = outer.with(&site.with(object, name, None), name, Some(value.clone()));
            return (moved, format!("{}/{name} outdented", site.pointer));
        }
        let value = self.new_value(rng, site, name, present);
        let shown = |value: Option<&Value>| value.map_or("absent".into(), Value::to_string);
        let line = format!("{}/{name}: {:.150} -> {:.300}", site.pointer, shown(present), shown(value.as_ref()));
        (site.with(object, name, value), line)
    }

    fn new_value(&self, rng: &mut Rng, site: &Site, name: &str, present: Option<&Value>) -> Option<Value> {
        let model = self.model;
        let field = &model.types[&site.type_id][name];
        let is_block = model.types.contains_key(&field.holds);
        let fresh = match self.specimen_values.get(&(site.type_id.clone(), name.to_owned())) {
            Some(specimen_values) if rng.u8(..10) < if is_block { 8 } else { 2 } => pick(rng, specimen_values).clone(),
            _ => values::whole(rng, model, name, field),
        };
        let Some(mut value) = present.cloned() else { return Some(fresh) };
        match (rng.u8(..10), field.shape, &mut value) {
            (0..2, ..) => return None,
            (2, Shape::List, Value::Array(items)) if items.len() > 1 => items.reverse(),
            (3, Shape::List, Value::Array(items)) if items.len() > 1 => drop(items.remove(rng.usize(..items.len()))),
            (2..8, Shape::List, Value::Array(items)) => items.insert(rng.usize(..=items.len()), fresh[0].clone()),
            (2..5, Shape::Map, Value::Object(entries)) => {
                let key = rng.choice(entries.keys().cloned().collect::<Vec<_>>())?;
                entries.insert(key, values::element(rng, model, name, field));
            }
            (5..8, Shape::Map, Value::Object(entries)) => entries.extend(fresh.as_object().cloned()?),
            _ => value = fresh,
        }
        Some(value)
    }
}

pub fn sites(model: &Model, object: &Value) -> Result<Vec<Site>> {
    Ok(Site::root(&model.kind_of(object)?.type_id).descend(model, object))
}

pub fn editable<'a>(model: &'a Model, site: &Site) -> Vec<&'a str> {
    let is_top_level =
        |name: &str| site.fields.is_empty() && ["apiVersion", "kind", "metadata", "spec"].contains(&name);
    let names = model.types[&site.type_id].keys().map(String::as_str);
    names.filter(|name| values::may_edit(&site.type_id, name) && !is_top_level(name)).collect()
}
