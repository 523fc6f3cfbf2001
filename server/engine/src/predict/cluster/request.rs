//! Builds the request that a provider sends for a change.
//!
//! A patch is applied here to the live object, by the provider's own rules, and the difference is sent as a JSON merge
//! patch. The API server then judges the same object as in the apply.

use serde_json::Value as Json;

use super::LiveCluster;
use crate::diff::DiffedChange;
use crate::evidence::cluster::{Api, Write};
use crate::evidence::{GUESS, to_json};
use crate::kube::manifest;
use crate::kube::schema::{self, Type};
use crate::plan::Operation;
use crate::predict::api_server::set_entry;
use crate::predict::merge::{self, Method};
use crate::predict::request::{self, last_applied};
use crate::predict::validate;
use crate::report::Route;
use crate::value::Value;

pub const UNKNOWN_VALUES: &str = "the plan does not hold all of the values";

/// [`GUESS`] in base64.
pub const ENCODED_GUESS: &str = "dW5rbm93bjB2YWx1ZQ==";

/// The kinds that a typed resource updates with a PUT.
const REPLACED_WHOLE: [&str; 3] = ["CronJob", "Ingress", "IngressClass"];

/// The kinds whose whole `spec` a typed resource's patch replaces.
const SPEC_REPLACED: [&str; 2] = ["DaemonSet", "Deployment"];

pub struct FieldManager<'a> {
    pub name: &'a str,
    pub is_forcing: bool,
    pub conflict_fix: &'static str,
}

/// `None` unless the provider uses server-side apply.
pub fn field_manager(change: &DiffedChange) -> Option<FieldManager<'_>> {
    let (name, force, usual, conflict_fix) = match change.route {
        Route::Manifest => {
            let block = change.setting("field_manager").items().first().unwrap_or(&Value::Null);
            let fix = "Put the cluster's value in the code, or remove the field from the code. To overwrite the cluster's \
                value, set `field_manager { force_conflicts = true }`.";
            (block.get("name"), block.get("force_conflicts"), "Terraform", fix)
        }
        Route::Patch => {
            let fix = "Leave the field to its owner, or set `force = true` to take it over.";
            (change.setting("field_manager"), change.setting("force"), "Terraform", fix)
        }
        Route::Kubectl if request::method(change) == Method::ServerSideApply => {
            let fix = "Put the cluster's value in the code, or set `force_conflicts = true` to overwrite it.";
            (change.setting("field_manager"), change.setting("force_conflicts"), "kubectl", fix)
        }
        _ => return None,
    };
    let name = name.as_str().filter(|name| !name.is_empty()).unwrap_or(usual);
    Some(FieldManager { name, is_forcing: force.is_true() || force.is_unknown(), conflict_fix })
}

/// The object that the provider wants the cluster to have.
pub struct Desired {
    pub object: Value,
    /// A made-up text stands for each value that is known only after apply.
    pub has_guesses: bool,
}

/// The error completes "No dry run judged X, because". `live` is absent for a create.
pub fn desired(change: &DiffedChange, namespace: Option<&str>, live: Option<&Value>) -> Result<Desired, &'static str> {
    let is_write_only = |(name, _): (&str, &Value)| name.ends_with("_wo_revision");
    let is_hashed = change.route == Route::Helm && !change.provider_facts.is_rendered && change.is("", "Secret");
    if is_hashed || change.latest().settings.entries().any(is_write_only) || validate::holds_redaction(change.after()) {
        return Err(UNKNOWN_VALUES);
    }
    let mut object = match (change.route, root(change), live) {
        (Route::Typed, Some(root), Some(live)) => request::update(change, change.before(), root, live).object,
        (_, Some(root), _) => request::create(change, root).object,
        (Route::Manifest, None, _) => request::complete_custom(&change.latest().server, change.after()),
        _ => change.after().clone(),
    };
    fill_server_set(&mut object, live.unwrap_or(&Value::Null));
    if let Some(metadata) = object.get_mut("metadata").and_then(Value::as_map_mut) {
        let is_generated = metadata.get("generateName").is_some();
        metadata.retain(|key, value| key != "namespace" && !(key == "name" && is_generated && value.is_unknown()));
    }
    namespace.into_iter().for_each(|namespace| object.set("metadata.namespace", namespace.into()));
    let has_guesses = guess(&mut object, change.kind());
    if object.holds_unknown() {
        return Err(UNKNOWN_VALUES);
    }
    match (change.route, &change.provider_facts.release) {
        (Route::Helm, None) => return Err(UNKNOWN_VALUES),
        (Route::Helm, Some(release)) => request::mark_as_owned_by(release, &mut object),
        (Route::Kubectl, _) if field_manager(change).is_none() => add_last_applied(&mut object),
        _ => {}
    }
    Ok(Desired { object, has_guesses })
}

/// The request for an object that the cluster has. `None` if the provider has nothing to send.
pub fn update(cluster: &LiveCluster, change: &DiffedChange, api: &Api, desired: &Value, live: &Value) -> Option<Write> {
    let name = live.at("metadata.name").as_str()?.to_owned();
    if let Some(own) = field_manager(change) {
        return Some(Write::Apply { name, body: text(desired), field_manager: own.name.into(), force: own.is_forcing });
    }
    if change.provider_facts.is_put || change.route == Route::Typed && REPLACED_WHOLE.contains(&change.kind()) {
        let mut object = desired.clone();
        // Most other kinds take no PUT without one. These do, and their status changes too often for one to hold.
        if !["", "apps", "autoscaling", "batch"].contains(&change.group()) {
            object.set("metadata.resourceVersion", live.at("metadata.resourceVersion").clone());
        }
        return Some(Write::Replace { name, body: text(&object) });
    }
    let mut target = live.clone();
    match (change.route, root(change)) {
        (Route::Typed, _) => {
            let mut old = request::expanded(change.before()).object;
            fill_server_set(&mut old, live);
            merge::apply(&mut target, &old, desired, None, Method::StrategicPatch);
            if SPEC_REPLACED.contains(&change.kind()) && change.changes("spec") {
                target.set("spec", desired.get("spec").clone());
            }
        }
        (Route::Kubectl, root) => {
            let applied = live.at("metadata.annotations").get(last_applied::ANNOTATION).as_str();
            let applied = applied.and_then(|text| Value::from_json_document(text).ok()).unwrap_or_default();
            merge::apply(&mut target, &applied, desired, root, Method::ThreeWayPatch);
        }
        // For a custom resource, Helm compares only its own two manifests.
        (_, root) => {
            let method = if root.is_some() { Method::ThreeWayPatch } else { Method::StrategicPatch };
            merge::apply(&mut target, &last_successful(cluster, change, api), desired, root, method);
        }
    }
    let patch = merge_patch(&to_json(live), &to_json(&target))?;
    Some(Write::MergePatch { name, body: patch.to_string() })
}

pub fn create(change: &DiffedChange, desired: &Value) -> Write {
    Write::Create { body: text(desired), refuses_unknown_fields: field_manager(change).is_some() }
}

pub fn text(object: &Value) -> String {
    to_json(object).to_string()
}

pub fn root(change: &DiffedChange) -> Option<&'static Type> {
    schema::root(change.after().get("apiVersion").as_str()?, change.kind())
}

/// The object in the manifest that Helm patches from.
fn last_successful(cluster: &LiveCluster, change: &DiffedChange, api: &Api) -> Value {
    let release = cluster.view.cluster.releases.get(&change.resource.address);
    let Some(text) = release.and_then(|release| release.last_successful_manifest.as_deref()) else {
        return if change.operation == Operation::Create { Value::Null } else { change.before().clone() };
    };
    let is_it = |body: &Value| {
        body.get("kind").as_str() == Some(&api.kind)
            && body.at("metadata.name").as_str() == change.name().name.as_deref()
    };
    manifest::documents(text).unwrap_or_default().into_iter().map(|it| it.body).find(is_it).unwrap_or_default()
}

fn add_last_applied(object: &mut Value) {
    if object.at("metadata.annotations").is_null() {
        object.set("metadata.annotations", Value::Map(Default::default()));
    }
    object.at_mut("metadata.annotations").map(|annotations| annotations.take(last_applied::ANNOTATION));
    let copy = text(object).replace('<', "\\u003c").replace('>', "\\u003e").replace('&', "\\u0026") + "\n";
    set_entry(object, "metadata.annotations", last_applied::ANNOTATION, copy.as_str().into());
}

/// What the provider leaves to the API server stays as it is in the live object.
fn fill_server_set(value: &mut Value, live: &Value) {
    match value {
        Value::ServerSet => value.clone_from(live),
        Value::Map(map) => map.retain(|key, member| {
            let was_null = member.is_null();
            fill_server_set(member, live.get(key));
            was_null || !member.is_null()
        }),
        Value::List(items) => {
            let lives = live.items().iter().chain(std::iter::repeat(&Value::Null));
            items.iter_mut().zip(lives).for_each(|(item, live)| fill_server_set(item, live));
        }
        _ => {}
    }
}

/// Fills in the unknown values where any text is valid: in data, annotations and environment variables.
fn guess(object: &mut Value, kind: &str) -> bool {
    fn fill(value: &mut Value, text: &str) -> bool {
        match value {
            Value::Map(map) => map.iter_mut().fold(false, |filled, (_, member)| fill(member, text) | filled),
            Value::Unknown => {
                *value = text.into();
                true
            }
            _ => false,
        }
    }
    fn below(value: &mut Value) -> bool {
        let of_member = |(key, member): (&str, &mut Value)| match (key, member) {
            ("annotations", member @ Value::Map(_)) => fill(member, GUESS),
            ("env", Value::List(items)) => {
                items.iter_mut().filter_map(|it| it.get_mut("value")).fold(false, |filled, it| fill(it, GUESS) | filled)
            }
            (_, member) => below(member),
        };
        match value {
            Value::Map(map) => map.iter_mut().map(of_member).fold(false, |a, b| a | b),
            Value::List(items) => items.iter_mut().map(below).fold(false, |a, b| a | b),
            _ => false,
        }
    }
    let mut has_guesses = below(object);
    for field in ["data", "stringData"].into_iter().filter(|_| matches!(kind, "ConfigMap" | "Secret")) {
        let text = if (kind, field) == ("Secret", "data") { ENCODED_GUESS } else { GUESS };
        has_guesses |= object.get_mut(field).filter(|data| !data.is_unknown()).is_some_and(|data| fill(data, text));
    }
    has_guesses
}

/// `None` if the two are equal.
fn merge_patch(from: &Json, to: &Json) -> Option<Json> {
    let (Json::Object(old), Json::Object(new)) = (from, to) else { return (from != to).then(|| to.clone()) };
    let removed = old.keys().filter(|key| !new.contains_key(*key)).map(|key| (key.clone(), Json::Null));
    let changed = new.iter().filter_map(|(key, value)| Some((key.clone(), merge_patch(&from[key], value)?)));
    let patch: serde_json::Map<String, Json> = removed.chain(changed).collect();
    (!patch.is_empty()).then_some(Json::Object(patch))
}
