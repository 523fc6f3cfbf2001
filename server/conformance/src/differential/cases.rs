//! Draws the cases of a run.

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use ureq::http::Method;

use super::edits::{Editor, editable, sites};
use super::routes::{self, Route};
use super::values::pick;
use crate::api::Api;
use crate::openapi::Model;
use crate::tables::typed::Mapping;

#[derive(Serialize, Deserialize)]
pub struct Case {
    pub route: Route,
    pub edit: String,
    /// `None` where the edited object is created.
    pub before: Option<Value>,
    pub after: Value,
}

pub struct Cases<'a> {
    pub api: &'a Api,
    pub model: &'a Model,
    pub mapping: &'a Mapping,
    pub editor: Editor<'a>,
    /// Exists, for dry runs.
    pub namespace: &'a str,
}

impl Cases<'_> {
    /// A valid object with a few changes of its own, and one or two edits that may or may not be valid.
    pub fn draw(&mut self, routes: &[Route]) -> Result<Case> {
        let route = *pick(&mut self.editor.rng, routes);
        let must_be_valid = self.editor.rng.u8(..3) == 0;
        loop {
            let mut before = self.editor.specimen();
            for _ in 0..self.editor.rng.u8(..5) {
                let varied = self.editor.edit(&before)?.0;
                if self.is_valid(&varied)? && self.can_say(route, &varied) {
                    before = varied;
                }
            }
            let (mut after, mut edit) = self.editor.edit(&before)?;
            if self.editor.rng.u8(..6) == 0 {
                let (again, second) = self.editor.edit(&after)?;
                (after, edit) = (again, format!("{edit}; {second}"));
            }
            if must_be_valid && !self.is_valid(&after)? {
                continue;
            }
            if self.can_say(route, &before) && self.can_say(route, &after) {
                return Ok(Case { route, edit, before: (self.editor.rng.u8(..8) > 0).then_some(before), after });
            }
        }
    }

    /// One valid edit of every attribute that a typed resource has at the places its specimens reach.
    pub fn sweep(&mut self) -> Result<Vec<Case>> {
        let mut cases = Vec::new();
        let mut done = std::collections::BTreeSet::new();
        for before in
            self.editor.specimens.clone().into_iter().filter(|it| self.can_say(Route::Typed, it)).collect::<Vec<_>>()
        {
            for site in sites(self.model, &before)? {
                for name in editable(self.model, &site) {
                    // The other kinds send a pod's spec whole, so one of them stands for all.
                    let patched_kind = ["Job", "Pod"].into_iter().find(|kind| before["kind"] == *kind);
                    let place = (patched_kind, site.type_id.clone(), name);
                    for _ in 0..if done.contains(&place) { 0 } else { 8 } {
                        let (after, edit) = self.editor.edit_field(&before, &site, name);
                        if after != before && self.can_say(Route::Typed, &after) && self.is_valid(&after)? {
                            cases.push(Case { route: Route::Typed, edit, before: Some(before.clone()), after });
                            done.insert(place);
                            break;
                        }
                    }
                }
            }
        }
        Ok(cases)
    }

    fn can_say(&self, route: Route, object: &Value) -> bool {
        routes::resource(route, self.mapping, object, self.namespace).is_some()
    }

    fn is_valid(&self, object: &Value) -> Result<bool> {
        let url =
            format!("{}?dryRun=All&fieldValidation=Strict", self.model.kind_of(object)?.collection(self.namespace));
        Ok(self.api.send(Method::POST, &url, object)?.accepted().is_some())
    }
}

impl Case {
    /// Gives the case's object a name of its own, in a namespace where it does not meet what would limit or adopt it.
    pub fn place(&mut self, name: &str, namespace: &str) {
        for object in self.before.iter_mut().chain([&mut self.after]) {
            let suffix = match object["kind"].as_str() {
                Some("LimitRange" | "ResourceQuota") => "-limits",
                Some("Pod") => "-pods",
                _ => "",
            };
            let metadata = &mut object["metadata"];
            metadata["name"] = json!(name);
            if !metadata["namespace"].is_null() {
                metadata["namespace"] = json!(format!("{namespace}{suffix}"));
            }
        }
    }
}
