//! Generates the cases of a run. A case is an object, an edit to it, and the way in which Terraform manages it.

use std::collections::BTreeMap;

use anyhow::Result;
use fastrand::Rng;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use ureq::http::Method;

use super::edits::{Editor, editable, sites};
use super::history::{self, History};
use super::outside;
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
    /// `None` if the case creates the edited object.
    pub before: Option<Value>,
    pub after: Value,
    #[serde(default)]
    pub history: History,
    /// An object that is applied between `before` and `after`, and is meant to fail.
    #[serde(default)]
    pub attempt: Option<Value>,
    /// The object that someone else applies before the plan.
    #[serde(default)]
    pub outside: Option<Value>,
}

pub struct Cases<'a> {
    pub api: &'a Api,
    pub model: &'a Model,
    pub mapping: &'a Mapping,
    pub editor: Editor<'a>,
    /// An existing namespace, for dry runs.
    pub namespace: &'a str,
}

impl Cases<'_> {
    /// Generates a random case: a valid variation of a specimen, and one or two edits that may be invalid.
    pub fn draw(&self, rng: &mut Rng, routes: &[Route], histories: &[History]) -> Result<Case> {
        let route = *pick(rng, routes);
        let history = Some(*pick(rng, histories)).filter(|history| history.fits(route)).unwrap_or_default();
        let must_be_valid = rng.u8(..3) == 0 || history == History::Failed || history.is_outside_state();
        loop {
            let mut before = self.editor.specimen(rng);
            for _ in 0..rng.u8(..5) {
                let varied = self.editor.edit(rng, &before)?.0;
                if self.is_valid(&varied)? && self.can_express(route, &varied) {
                    before = varied;
                }
            }
            let (mut after, mut edit) = self.editor.edit(rng, &before)?;
            if rng.u8(..6) == 0 {
                let (again, second) = self.editor.edit(rng, &after)?;
                (after, edit) = (again, format!("{edit}; {second}"));
            }
            if history == History::Large {
                let Some(inflated) = history::inflated(rng, &before) else { continue };
                (after, edit) = inflated;
            } else if must_be_valid && !self.is_valid(&after)? {
                continue;
            }
            let mut case = Case { history, ..Case::new(route, edit, Some(before), after) };
            if history == History::Failed && !self.add_attempt(rng, &mut case)? {
                continue;
            }
            if !self.add_outside(rng, &mut case)? {
                continue;
            }
            // `kubernetes_manifest` finds a misplaced field while it plans.
            let is_planned = route != Route::Manifest || !case.edit.contains("outdented");
            if is_planned && case.objects().all(|object| self.can_express(route, object)) {
                let is_created =
                    history.creates() || matches!(history, History::Applied | History::Large) && rng.u8(..8) == 0;
                return Ok(Case { before: case.before.filter(|_| !is_created), ..case });
            }
        }
    }

    /// Adds an earlier edit that is likely to fail, which the case's own edit then undoes or keeps. Returns false if it
    /// found no such edit.
    fn add_attempt(&self, rng: &mut Rng, case: &mut Case) -> Result<bool> {
        let Some(before) = &case.before else { return Ok(false) };
        let (attempt, tried) = match history::relabelled(rng, before).filter(|_| rng.u8(..8) == 0) {
            Some(relabelled) => (relabelled, "/spec/selector relabelled".into()),
            None => self.editor.edit(rng, before)?,
        };
        if !history::may_be_immutable(before, &tried) && self.is_valid(&attempt)? {
            return Ok(false);
        }
        let then = match rng.u8(..3) {
            0 => format!("undone, and {}", case.edit),
            1 => {
                case.after = before.clone();
                "undone".into()
            }
            _ => {
                case.after = attempt.clone();
                case.after["metadata"]["labels"]["attempt"] = json!("second");
                "kept, and a label added".into()
            }
        };
        (case.edit, case.attempt) = (format!("{tried} failed; {then}"), Some(attempt));
        Ok(true)
    }

    /// Adds what the history has outside the state. Returns false if the case's object does not suit the history.
    fn add_outside(&self, rng: &mut Rng, case: &mut Case) -> Result<bool> {
        let Some(before) = &case.before else { return Ok(false) };
        match case.history {
            History::Taken => case.outside = Some(before.clone()),
            History::Overwritten => {
                // Half of the time, someone else edits the very field that the case edits.
                let field = case.edit.split(':').next().unwrap_or_default();
                let wants_same_field = rng.bool();
                let edits = (0..40).map(|_| self.editor.edit(rng, before)).collect::<Result<Vec<_>>>()?;
                let fits = |(_, edit): &(Value, String)| !wants_same_field || edit.starts_with(field);
                let Some((theirs, edit)) = edits.into_iter().find(fits) else { return Ok(false) };
                if !self.is_valid(&theirs)? {
                    return Ok(false);
                }
                (case.edit, case.outside) = (format!("someone else made {edit}; then {}", case.edit), Some(theirs));
            }
            History::Policed => {
                case.after["metadata"]["labels"][outside::POLICED] = json!(*pick(rng, &["refused", "allowed"]))
            }
            History::NoNamespace | History::OverQuota => {
                return Ok(!case.after["metadata"]["namespace"].is_null()
                    && !["LimitRange", "ResourceQuota"].iter().any(|kind| case.after["kind"] == *kind));
            }
            _ => {}
        }
        Ok(true)
    }

    /// One valid edit for each attribute of a typed resource that the specimens reach.
    pub fn sweep(&self, seed: u64) -> Result<Vec<Case>> {
        let mut places: BTreeMap<_, Vec<(&Value, Site)>> = BTreeMap::new();
        for before in self.editor.specimens.iter().filter(|it| self.can_express(Route::Typed, it)) {
            // The other kinds send a pod's spec whole, so testing one of them is enough.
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
                if after != **before && self.can_express(Route::Typed, &after) && self.is_valid(&after)? {
                    return Ok(Some(Case::new(Route::Typed, edit, Some((*before).clone()), after)));
                }
            }
            Ok(None)
        })?;
        Ok(cases.into_iter().flatten().collect())
    }

    fn can_express(&self, route: Route, object: &Value) -> bool {
        routes::resource(route, self.mapping, object, self.namespace).is_some()
    }

    fn is_valid(&self, object: &Value) -> Result<bool> {
        let url =
            format!("{}?dryRun=All&fieldValidation=Strict", self.model.kind_of(object)?.collection(self.namespace));
        Ok(self.api.send(Method::POST, &url, object)?.accepted().is_some())
    }
}

impl Case {
    pub fn new(route: Route, edit: String, before: Option<Value>, after: Value) -> Self {
        Case { route, edit, before, after, history: History::Applied, attempt: None, outside: None }
    }

    fn objects(&self) -> impl Iterator<Item = &Value> {
        self.before.iter().chain(&self.attempt).chain([&self.after])
    }

    /// Gives the case's object a unique name. Pods, quotas and LimitRanges get separate namespaces, so that they do not
    /// affect other cases.
    pub fn place(&mut self, index: usize, namespace: &str) {
        for object in self.before.iter_mut().chain(&mut self.attempt).chain(&mut self.outside).chain([&mut self.after])
        {
            let suffix = match object["kind"].as_str() {
                _ if self.history == History::NoNamespace => "-absent",
                _ if self.history == History::OverQuota => outside::FULL,
                Some("LimitRange" | "ResourceQuota") => "-limits",
                Some("Pod") => "-pods",
                _ => "",
            };
            rename(object, index, namespace);
            if !object["metadata"]["namespace"].is_null() {
                object["metadata"]["namespace"] = json!(format!("{namespace}{suffix}"));
            }
        }
    }
}

/// Gives an object a unique name. In some kinds, the name must follow from other fields.
pub fn rename(object: &mut Value, index: usize, prefix: &str) {
    let name = format!("{prefix}-{index}");
    object["metadata"]["name"] = match object["kind"].as_str() {
        Some("APIService") => return,
        Some("IPAddress") => json!(format!("198.18.{}.{}", index / 256, index % 256)),
        Some("CustomResourceDefinition") => {
            let group = format!("{name}.example.com");
            if object["spec"]["group"].as_str().is_some_and(|own| own.ends_with(".example.com")) {
                object["spec"]["group"] = json!(group);
            }
            json!(format!("things.{group}"))
        }
        _ => json!(name),
    };
}
