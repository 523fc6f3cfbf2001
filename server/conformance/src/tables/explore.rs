//! Visits every field that the specimens reach, and hands each one to the dry-run experiments in `defaults` and
//! `constraints`.

use std::collections::BTreeSet;

use anyhow::{Context, Result};
use serde_json::Value;
use ureq::http::Method;

use super::constraints::Constraints;
use super::defaults::Defaults;
use crate::api::{Answer, Api};
use crate::openapi::{Field, Kind, Model, Shape, text};
use crate::pointer::{Site, samples};
use crate::specimens::Specimen;

/// Fields of `ObjectMeta` that a user sets. The rest are the server's.
const USER_METADATA: [&str; 4] = ["annotations", "finalizers", "generateName", "labels"];

/// One field of a valid object, on which an experiment tries values.
pub struct Trial<'a> {
    api: &'a Api,
    pub model: &'a Model,
    pub kind: &'a Kind,
    object: &'a Value,
    pub site: &'a Site,
    pub name: &'a str,
    pub field: &'a Field,
}

impl Trial<'_> {
    /// Sends the object with the field set, or left out.
    pub fn send(&self, value: Option<Value>) -> Result<Answer> {
        create(self.api, self.kind, &self.site.with(self.object, self.name, value))
    }
}

struct Explorer<'a> {
    api: &'a Api,
    model: &'a Model,
    defaults: Defaults,
    constraints: Constraints,
    /// Each value of each type is tried once in each kind.
    tried: BTreeSet<(String, String, String)>,
    /// Each nested object that the specimens lack is generated once in each kind.
    generated: BTreeSet<(String, String, String)>,
}

pub fn run(api: &Api, model: &Model, specimens: &[Specimen]) -> Result<(Defaults, Constraints)> {
    let (defaults, constraints, tried, generated) = Default::default();
    let mut explorer = Explorer { api, model, defaults, constraints, tried, generated };
    for Specimen { object, .. } in specimens {
        let kind = model.kind_of(object)?;
        create(api, kind, object)?.required().with_context(|| format!("creating a {} specimen", kind.name))?;
        explorer.explore(kind, object, Site::root(&kind.type_id))?;
    }
    explorer.defaults.add_declared(model);
    Ok((explorer.defaults, explorer.constraints))
}

fn create(api: &Api, kind: &Kind, object: &Value) -> Result<Answer> {
    let collection = kind.collection(&text(&object["metadata"]["namespace"]));
    api.send(Method::POST, &format!("{collection}?dryRun=All"), object)
}

impl Explorer<'_> {
    fn explore(&mut self, kind: &Kind, object: &Value, from: Site) -> Result<()> {
        let Some(stored) = create(self.api, kind, object)?.accepted() else { return Ok(()) };
        for site in from.descend(self.model, object) {
            let mut own = object.pointer(&site.pointer).cloned().unwrap_or_default();
            if site.fields.is_empty() || site.type_id == "meta.v1.ObjectMeta" {
                own["name"].take();
                own["metadata"].take();
            }
            if !self.tried.insert((kind.name.clone(), site.fields.join("."), own.to_string())) {
                continue;
            }
            for (name, field) in &self.model.types[&site.type_id] {
                let is_server_set = match site.type_id.as_str() {
                    "meta.v1.ObjectMeta" => !USER_METADATA.contains(&name.as_str()),
                    _ => name == "status" && field.holds == "any",
                };
                let names_the_kind = site.fields.is_empty() && ["apiVersion", "kind"].contains(&name.as_str());
                if !is_server_set && !names_the_kind {
                    self.try_field(
                        &Trial { api: self.api, model: self.model, kind, object, site: &site, name, field },
                        &stored,
                    )?;
                }
            }
        }
        Ok(())
    }

    fn try_field(&mut self, trial: &Trial, stored: &Value) -> Result<()> {
        let Trial { kind, object, site, name, field, .. } = *trial;
        let is_present = site.get(object, name).is_some();
        let answer = if is_present { Some(trial.send(None)?) } else { None };
        match &answer {
            None => self.defaults.learn(trial, stored)?,
            Some(Answer::Accepted(without)) => self.defaults.learn(trial, without)?,
            Some(Answer::Refused(_)) => {}
        }
        self.constraints.learn(trial, answer.as_ref())?;

        let is_block = self.model.types.contains_key(&field.holds) && field.shape != Shape::Map;
        if !is_present
            && is_block
            && !field.holds.ends_with("JSONSchemaProps")
            && self.generated.insert((kind.name.clone(), site.type_id.clone(), name.into()))
        {
            let position = if field.shape == Shape::List { "/0" } else { "" };
            let pointer = format!("{}/{name}{position}", site.pointer);
            let inner = Site { pointer, fields: site.path_of(name), type_id: field.holds.clone() };
            self.explore(kind, &site.with(object, name, samples(self.model, field).pop()), inner)?;
        }
        Ok(())
    }
}
