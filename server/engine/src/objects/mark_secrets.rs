//! Marks the secrets in every copy of an object that a change holds, before any later stage reads the object.

use super::{ObjectChange, ObjectState};
use crate::config::Config;
use crate::plan::{Resource, Sides};
use crate::report::ObjectName;
use crate::secrets::detect::generated::Ids;
use crate::secrets::{KnownSecrets, LAST_APPLIED, mark_attributes, mark_credentials, mark_credentials_and_generated};
use crate::value::Value;

pub fn in_change(change: &mut ObjectChange, config: &Config, secrets: &mut KnownSecrets) {
    if let Some(old) = &mut change.old {
        in_state(old, change.former_resource.as_ref().unwrap_or(&change.resource), config, secrets);
    }
    if let Some(new) = &mut change.new {
        in_state(new, &change.resource, config, secrets);
    }
}

pub fn in_live_object(object: &mut Value, name: &ObjectName, config: &Config, secrets: &mut KnownSecrets) {
    for hidden in config.hide.iter().filter(|hidden| hidden.applies_to(name)) {
        hidden.path.mark(object);
        secrets.add_marked(object);
    }
    // Field names such as `f:password` look like credentials, and these hold no values.
    let managers = object.get_mut("metadata").map(|metadata| metadata.take("managedFields"));
    mark_credentials(object, secrets);
    managers.into_iter().filter(|it| !it.is_null()).for_each(|it| object.set("metadata.managedFields", it));
    secrets.add_public(object);
}

pub fn in_outputs(outputs: &mut Sides, secrets: &mut KnownSecrets) {
    for side in [&mut outputs.before, &mut outputs.after] {
        mark_credentials_and_generated(side, Ids::Shown, secrets);
    }
}

/// The API server's copy is marked too, because rules quote from it.
fn in_state(state: &mut ObjectState, resource: &Resource, config: &Config, secrets: &mut KnownSecrets) {
    let ObjectState { name, body, settings, server, declared, unmarked_data: unmarked, .. } = state;
    for hidden in config.hide.iter().filter(|hidden| hidden.applies_to(name)) {
        for copy in [&mut *body, server, declared] {
            hidden.path.mark(copy);
            secrets.add_marked(copy);
        }
    }
    secrets.add_marked(body);
    if name.kind.as_deref() == Some("Secret") {
        *unmarked = unmarked_data([body, server]);
    }
    if name.kind.is_none() && resource.resource_type.starts_with("kubernetes_secret") {
        mark_attributes(&resource.resource_type, body, secrets);
    }
    // The kubectl provider marks all of `yaml_body`, so nothing tells which part came from a sensitive variable.
    let ids = if resource.resource_type == "kubectl_manifest" { Ids::Hidden } else { Ids::Shown };
    mark_credentials_and_generated(body, ids, secrets);
    mark_credentials_and_generated(settings, Ids::Shown, secrets);
    mark_credentials(server, secrets);
    mark_credentials(declared, secrets);
    if name.kind.is_some() {
        secrets.add_public(body);
    }
}

/// The fields in which any copy of a Secret has a value that Terraform has not marked.
fn unmarked_data(copies: [&Value; 2]) -> Vec<&'static str> {
    let is_unmarked = |data: &Value| data.any_leaf(&mut |leaf| matches!(leaf, Value::String(text) if !text.is_empty()));
    let mut fields: Vec<_> = ["data", "stringData"]
        .into_iter()
        .filter(|field| copies.iter().any(|copy| is_unmarked(copy.get(field))))
        .collect();
    let has_data = |copy: &Value| matches!(copy, Value::String(text) if text.contains("ata\":"));
    if copies.iter().any(|copy| has_data(copy.at("metadata.annotations").get(LAST_APPLIED))) {
        fields.push(LAST_APPLIED);
    }
    fields
}
