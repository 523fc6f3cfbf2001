//! Draws valid objects, and asks the API server which policies refuse to create, update or delete each.

use std::collections::BTreeSet;

use anyhow::Result;
use fastrand::Rng;
use serde_json::{Value, json};
use ureq::http::Method;

use super::Options;
use super::installed::{GROUP_LABEL, Installed, warning_policies};
use crate::api::{Answer, Api};
use crate::differential::cases::rename;
use crate::differential::edits::Editor;
use crate::openapi::{Model, text};
use crate::{parallel, specimens};

/// An update or a delete needs a real object, and these kinds disturb no other case.
const STORED_KINDS: [&str; 11] = [
    "ConfigMap",
    "CronJob",
    "DaemonSet",
    "Deployment",
    "Ingress",
    "NetworkPolicy",
    "Role",
    "RoleBinding",
    "Secret",
    "Service",
    "StatefulSet",
];
const MOST_EDITS: usize = 6;

pub struct Case {
    before: Option<Value>,
    after: Option<Value>,
    pub refused: BTreeSet<String>,
}

impl Case {
    pub fn action(&self) -> &'static str {
        match (&self.before, &self.after) {
            (None, _) => "create",
            (_, None) => "delete",
            _ => "update",
        }
    }

    pub fn describe(&self) -> String {
        self.before.iter().chain(&self.after).map(Value::to_string).collect::<Vec<_>>().join("\n  -> ")
    }

    /// The object before and after, labelled for one group of policies. `None` if the case is not sent to that group.
    pub fn sides(&self, group: usize) -> Option<[Option<Value>; 2]> {
        match &self.after {
            Some(after) => Some([self.before.clone(), Some(labelled(after, group))]),
            None => (group == 0).then(|| [self.before.as_ref().map(|before| labelled(before, 0)), None]),
        }
    }
}

fn labelled(object: &Value, group: usize) -> Value {
    let mut object = object.clone();
    object["metadata"]["labels"][GROUP_LABEL] = json!(group.to_string());
    object
}

pub fn draw(api: &Api, model: &Model, installed: &Installed, options: &Options, namespace: &str) -> Result<Vec<Case>> {
    let specimens = specimens::all(model, namespace)?.into_iter().map(|specimen| specimen.object);
    // A quota in the plan would refuse other cases.
    let editor = Editor::new(
        model,
        specimens.filter(|it| !["LimitRange", "ResourceQuota"].contains(&&*text(&it["kind"]))),
        &[],
    )?;
    let lab = Lab { api, model, namespace, groups: installed.group_count() };
    let (mut cases, mut drawn) = (Vec::new(), 0);
    while cases.len() < options.objects {
        let numbers: Vec<usize> = (drawn..drawn + options.objects - cases.len()).collect();
        drawn += numbers.len();
        let case =
            |number: &usize| lab.case(&editor, &mut Rng::with_seed((options.seed << 32) + *number as u64), *number);
        cases.extend(parallel::map(&numbers, case)?.into_iter().flatten());
    }
    Ok(cases)
}

struct Lab<'a> {
    api: &'a Api,
    model: &'a Model,
    namespace: &'a str,
    groups: usize,
}

impl Lab<'_> {
    /// A server-side apply, which creates or updates.
    fn apply(&self, object: &Value, query: &str) -> Result<(Answer, Vec<String>)> {
        self.api.send_for_warnings(
            Method::PATCH,
            &format!("{}?fieldManager=kubectl&force=true{query}", self.path(object)?),
            object,
        )
    }

    fn path(&self, object: &Value) -> Result<String> {
        Ok(format!("{}/{}", self.model.kind_of(object)?.collection(self.namespace), text(&object["metadata"]["name"])))
    }

    /// Keeps each edit that the API server accepts.
    fn edited(&self, editor: &Editor<'_>, rng: &mut Rng, mut object: Value) -> Result<Value> {
        for _ in 0..rng.usize(1..=MOST_EDITS) {
            let (edited, _) = editor.edit(rng, &object)?;
            let keeps_name = ["name", "namespace"].iter().all(|key| edited["metadata"][key] == object["metadata"][key]);
            if keeps_name && self.apply(&edited, "&dryRun=All")?.0.accepted().is_some() {
                object = edited;
            }
        }
        Ok(object)
    }

    /// `None` if the API server refuses the object for a reason of its own.
    fn case(&self, editor: &Editor<'_>, rng: &mut Rng, number: usize) -> Result<Option<Case>> {
        let mut specimen = editor.specimen(rng);
        rename(&mut specimen, number, self.namespace);
        let object = self.edited(editor, rng, specimen)?;
        let (before, after) = match rng.u8(..10) {
            choice @ 0..4
                if STORED_KINDS.contains(&&*text(&object["kind"])) && object["metadata"]["finalizers"].is_null() =>
            {
                if self
                    .apply(&if choice == 0 { labelled(&object, 0) } else { object.clone() }, "")?
                    .0
                    .accepted()
                    .is_none()
                {
                    return Ok(None);
                }
                (Some(object.clone()), (choice > 0).then(|| self.edited(editor, rng, object)).transpose()?)
            }
            _ => (None, Some(object)),
        };
        let mut case = Case { before, after, refused: BTreeSet::new() };
        let mut is_valid = true;
        for sides in (0..self.groups).filter_map(|group| case.sides(group)).collect::<Vec<_>>() {
            let (answer, warnings) = match &sides {
                [_, Some(after)] => self.apply(after, "&dryRun=All")?,
                [before, None] => {
                    let path = self.path(before.as_ref().unwrap_or(&Value::Null))?;
                    self.api.send_for_warnings(Method::DELETE, &path, &json!({"dryRun": ["All"]}))?
                }
            };
            is_valid &= answer.accepted().is_some();
            case.refused.extend(warning_policies(&warnings)?);
        }
        case.before.iter().try_for_each(|before| self.api.delete(&self.path(before)?))?;
        Ok(is_valid.then_some(case))
    }
}
