//! Generates `immutable.tsv`. A field is immutable if the server accepts another value for it in a new object, but
//! refuses that value in an update.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result};
use serde_json::{Value, json};
use ureq::http::Method;

use super::row;
use crate::api::{Answer, Api};
use crate::openapi::{Kind, Model, list, text};
use crate::pointer::{Site, samples};
use crate::specimens::Specimen;

/// How the server words a refusal to change a field. Needed only where the edit is not valid in a new object either.
const REFUSALS: [&str; 4] = ["immutable", "cannot change", "may not change", "may not be changed"];

/// How often an edit at a path was refused, and how often it was accepted.
#[derive(Default, Clone, Copy)]
struct Tally {
    refused: usize,
    accepted: usize,
}

type Tallies = BTreeMap<Vec<String>, Tally>;

pub fn probe(api: &Api, model: &Model, specimens: &[Specimen]) -> Result<Vec<String>> {
    let mut by_kind: BTreeMap<(&str, &str), Tallies> = BTreeMap::new();
    for specimen in specimens.iter().filter(|specimen| !specimen.dry_run_only) {
        let kind = model.kind_of(&specimen.object)?;
        let metadata = &specimen.object["metadata"];
        let collection = kind.collection(&text(&metadata["namespace"]));
        let url = format!("{collection}/{}", text(&metadata["name"]));
        let tallies = by_kind.entry((&kind.name, kind.group())).or_default();
        let probe = Probe { api, model, kind, collection: &collection, url: &url };
        let outcome = probe.run(specimen, tallies);
        api.delete(&url)?;
        outcome.with_context(|| format!("editing {url}"))?;
    }
    let rows = by_kind.iter().flat_map(|((kind, group), tallies)| {
        summarise(tallies).into_iter().map(move |(path, refused)| row(&[kind, group, &path, refused]))
    });
    Ok(rows.collect())
}

struct Probe<'a> {
    api: &'a Api,
    model: &'a Model,
    kind: &'a Kind,
    collection: &'a str,
    url: &'a str,
}

impl Probe<'_> {
    fn run(&self, specimen: &Specimen, tallies: &mut Tallies) -> Result<()> {
        let object = &specimen.object;
        // New objects are tried first, while the name is still free.
        let unedited = self.create(object)?.required()?;
        let mut edits = Vec::new();
        for site in Site::root(&self.kind.type_id).descend(self.model, object) {
            if site.fields.first().is_some_and(|name| name == "metadata") {
                continue;
            }
            for (name, field) in &self.model.types[&site.type_id] {
                if site.fields.is_empty() && ["apiVersion", "kind", "metadata", "status"].contains(&name.as_str()) {
                    continue;
                }
                let present = site.get(object, name);
                let mut values: Vec<Option<Value>> = samples(self.model, field).into_iter().map(Some).collect();
                if present.is_some() && self.model.types.contains_key(&field.holds) {
                    values.clear();
                }
                values.extend(specimen.values.get(&site.path_of(name).join(".")).cloned().map(Some));
                let mut attempts = Vec::new();
                for value in values.into_iter().filter(|value| value.as_ref() != site.get(&unedited, name)) {
                    let answer = self.create(&site.with(object, name, value.clone()))?;
                    let is_valid = matches!(answer, Answer::Accepted(_));
                    if is_valid {
                        attempts.clear();
                    }
                    if is_valid || attempts.is_empty() {
                        attempts.push((value, answer));
                    }
                    if is_valid {
                        break;
                    }
                }
                if present.is_some() {
                    attempts.push((None, self.create(&site.with(object, name, None))?));
                }
                for (value, answer) in attempts {
                    let is_valid = matches!(answer, Answer::Accepted(_));
                    if answer.accepted().is_none_or(|new| site.get(&new, name) != site.get(&unedited, name)) {
                        edits.push((site.clone(), name, value, is_valid));
                    }
                }
            }
        }

        self.api.send(Method::POST, self.collection, object)?.required()?;
        if let Some(status) = &specimen.status {
            self.api.send(Method::PATCH, &format!("{}/status", self.url), &json!({"status": status}))?.required()?;
        }
        for (site, name, value, is_valid) in edits {
            let path = site.path_of(name);
            match self.update(&site, name, value)? {
                Answer::Accepted(_) => tallies.entry(path).or_default().accepted += 1,
                Answer::Refused(status) if is_valid || refuses_change(&status, &path) => {
                    tallies.entry(path).or_default().refused += 1;
                }
                Answer::Refused(_) => {}
            }
        }
        Ok(())
    }

    fn create(&self, object: &Value) -> Result<Answer> {
        self.api.send(Method::POST, &format!("{}?dryRun=All", self.collection), object)
    }

    fn update(&self, site: &Site, name: &str, value: Option<Value>) -> Result<Answer> {
        loop {
            let edited = site.with(&self.api.get(self.url)?, name, value.clone());
            match self.api.send(Method::PUT, &format!("{}?dryRun=All", self.url), &edited)? {
                // A controller wrote to the object in between.
                Answer::Refused(status) if status["reason"] == "Conflict" => {}
                answer => return Ok(answer),
            }
        }
    }
}

fn refuses_change(status: &Value, path: &[String]) -> bool {
    list(&status["details"]["causes"]).any(|cause| {
        let (message, field) = (text(&cause["message"]), text(&cause["field"]));
        let blamed = field.split('.').map(|name| name.split('[').next().unwrap_or(name));
        REFUSALS.iter().any(|words| message.contains(words)) && blamed.zip(path).all(|(blamed, own)| blamed == own)
    })
}

/// The highest paths below which every edit was refused (`always`), and the fields that went both ways (`sometimes`).
fn summarise(tallies: &Tallies) -> BTreeSet<(String, &'static str)> {
    let accepted_below =
        |prefix: &[String]| tallies.iter().any(|(path, tally)| tally.accepted > 0 && path.starts_with(prefix));
    let mut rows = BTreeSet::new();
    for path in tallies.iter().filter(|(_, tally)| tally.refused > 0).map(|(path, _)| path) {
        match (1..=path.len()).map(|length| &path[..length]).find(|prefix| !accepted_below(prefix)) {
            Some(highest) => rows.insert((highest.join("."), "always")),
            // Removing an object also removes what cannot change inside it, which says nothing new.
            None if tallies.iter().any(|(below, it)| it.refused > 0 && below != path && below.starts_with(path)) => {
                false
            }
            None => rows.insert((path.join("."), "sometimes")),
        };
    }
    rows
}
