//! Draws the cases of a run.

use std::collections::BTreeMap;

use anyhow::Result;
use fastrand::Rng;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use ureq::http::Method;

use super::edits::{Editor, editable, sites};
use super::routes::{self, Route};
use super::values::pick;
use crate::api::Api;
use crate::openapi::Model;
use crate::parallel;
use crate::pointer::Site;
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
    pub fn draw(&self, rng: &mut Rng, routes: &[Route]) -> Result<Case> {
        let route = *pick(rng, routes);
        let must_be_valid = rng.u8(..3) == 0;
        loop {
            let mut before = self.editor.specimen(rng);
            for _ in 0..rng.u8(..5) {
                let varied = self.editor.edit(rng, &before)?.0;
                if self.is_valid(&varied)? && self.can_say(route, &varied) {
                    before = varied;
                }
            }
            let (mut after, mut edit) = self.editor.edit(rng, &before)?;
            if rng.u8(..6) == 0 {
                let (again, second) = self.editor.edit(rng, &after)?;
                (after, edit) = (again, format!("{edit}; {second}"));
            }
            if must_be_valid && !self.is_valid(&after)? {
                continue;
            }
            // `kubernetes_manifest` finds a misplaced field while it plans.
            let is_planned = route != Route::Manifest || !edit.contains("outdented");
            if is_planned && self.can_say(route, &before) && self.can_say(route, &after) {
                return Ok(Case { route, edit, before: (rng.u8(..8) > 0).then_some(before), after });
            }
        }
    }

    /// One valid edit of every attribute that a typed resource has at the places its specimens reach.
    pub fn sweep(&self, seed: u64) -> Result<Vec<Case>> {
        let mut places: BTreeMap<_, Vec<(&Value, Site)>> = BTreeMap::new();
        for before in self.editor.specimens.iter().filter(|it| self.can_say(Route::Typed, it)) {
            // The other kinds send a pod's spec whole, so one of them stands for all.
            let patched_kind = ["Job", "Pod"].into_iter().find(|kind| before["kind"] == *kind);
            for site in sites(self.model, before)? {
                for name in editable(self.model, &site) {
                    places.entry((patched_kind, site.type_id.clone(), name)).or_default().push((before, site.clone()));
                }
            }
        }
        let cases = parallel::map(&Vec::from_iter(places), |((.., name), objects)| {
            let rng = &mut Rng::with_seed(seed);
            for (before, site) in objects.iter().cycle().take(objects.len().max(12)) {
                let (after, edit) = self.editor.edit_field(rng, before, site, name);
                if after != **before && self.can_say(Route::Typed, &after) && self.is_valid(&after)? {
                    return Ok(Some(Case { route: Route::Typed, edit, before: Some((*before).clone()), after }));
                }
            }
            Ok(None)
        })?;
        Ok(cases.into_iter().flatten().collect())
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
