//! Stage 1: reads the output of `terraform show -json`. Each value comes out knowing whether Terraform calls it
//! sensitive or unknown.
//!
//! [`read`] is the entry point. `input` finds the plan in the file and parses it into the types in `raw`. From those,
//! `resource` takes each resource's address and action, [`configuration`] takes the Terraform code, and `marks` applies
//! the sensitive and unknown marks.

pub mod configuration;
mod connections;
mod input;
mod marks;
mod modules;
mod raw;
mod resource;

use foldhash::HashMap;
use serde_json::value::RawValue;

pub use configuration::Configuration;
pub use connections::provider_settings;
pub use input::{InputError, decode};
pub use modules::{CodeModule, root_module};
pub use resource::{Operation, Resource, without_keys};

use crate::secrets::{self, KnownSecrets};
use crate::value::Value;
use raw::{Raw, RawChange, RawResource, RawStateResource};

/// What holds for the plan as a whole.
#[derive(Debug, Default)]
pub struct Plan {
    pub terraform_version: Option<String>,
    /// When the plan was made, in RFC 3339.
    pub timestamp: Option<String>,
    pub errored: bool,
    /// Some resources got no planned action.
    pub incomplete: bool,
    pub configuration: Configuration,
    /// The addresses of provider actions that the apply runs.
    pub invoked_actions: Vec<String>,
}

/// A resource's attributes before and after the apply. A side that does not exist is `Null`, and so is `before` if
/// nothing changes.
#[derive(Debug, Default)]
pub struct Sides {
    pub before: Value,
    pub after: Value,
}

/// A resource whose values are still text, so that only a few are parsed at a time. The texts are copies, so that the rest
/// of the plan, which is most of it, can be freed first.
pub struct Entry {
    pub resource: Resource,
    before: Option<Box<RawValue>>,
    after: Option<Box<RawValue>>,
    after_unknown: Option<Box<RawValue>>,
    before_sensitive: Option<Box<RawValue>>,
    after_sensitive: Option<Box<RawValue>>,
}

/// The parts of a plan that hold values.
pub struct Entries {
    /// Terraform's `resource_changes`, and the resources of the state that the plan does not list.
    pub changes: Vec<Entry>,
    pub drift: Vec<Entry>,
    /// The root outputs that change, by name.
    pub outputs: Sides,
}

/// Reads a plan, and adds the sensitive values of its variables, outputs and state to `secrets`.
pub fn read(text: &str, secrets: &mut KnownSecrets) -> Result<(Plan, Entries), InputError> {
    let raw = input::parse(text)?;
    let configuration = Configuration::read(raw.configuration, &raw.variables, secrets);
    let entry = |raw: RawResource<'_>| Entry::new(Resource::new(&raw, &configuration), &raw.change);
    let is_persistent = |raw: &RawResource<'_>| raw.mode.as_str() != Some("ephemeral");

    let mut changes: Vec<Entry> = raw.resource_changes.into_iter().flatten().filter(is_persistent).map(entry).collect();
    for deferral in raw.deferred_changes.into_iter().flatten() {
        let mut deferred = entry(deferral.resource_change);
        deferred.resource.deferred = Some(deferral.reason);
        changes.push(deferred);
    }
    let state = raw.prior_state.unwrap_or_default().values;
    for (_, output) in state.outputs.entries().filter(|(_, output)| output.get("sensitive").is_true()) {
        secrets.add_leaves(output.get("value"));
    }
    let planned = changes.len();
    // Terraform 0.12 has no marks, and writes the state's addresses without module and index.
    let can_match = !raw.terraform_version.as_str().is_some_and(|version| version.starts_with("0.12."));
    for raw in read_state(state.root_module.into_resources(), &changes, secrets).into_iter().filter(|_| can_match) {
        let mut unplanned = entry(raw);
        unplanned.resource.is_planned = false;
        changes.push(unplanned);
    }

    // Like Terraform, show other providers' drift only where it feeds a change.
    let relevant: foldhash::HashSet<_> =
        raw.relevant_attributes.items().iter().filter_map(|item| item.get("resource").as_str()).collect();
    let matters = |raw: &RawResource<'_>| {
        raw.resource_type.starts_with("kube") || raw.resource_type == "helm_release" || relevant.contains(&*raw.address)
    };
    let drift = raw.resource_drift.into_iter().flatten().filter(matters).map(entry).collect();

    let plan = Plan {
        terraform_version: raw.terraform_version.as_str().map(str::to_owned),
        timestamp: raw.timestamp.as_str().filter(|time| time.len() >= 20).map(str::to_owned),
        errored: raw.errored == Some(true),
        // OpenTofu has no such flag. Its plans list every resource, unless they are targeted or only refresh.
        incomplete: raw.complete.map_or(planned > 0 && changes.len() > planned, |complete| !complete),
        invoked_actions: raw
            .action_invocations
            .items()
            .iter()
            .map(|action| action.get("address").to_string())
            .collect(),
        configuration,
    };
    let outputs = read_outputs(raw.output_changes.into_iter().flatten(), secrets);
    Ok((plan, Entries { changes, drift, outputs }))
}

impl Entries {
    /// The values of the current resources of one type that this apply may act on, by address.
    pub fn sides_of_type(&self, resource_type: &str, secrets: &mut KnownSecrets) -> HashMap<String, Sides> {
        let is_wanted = |Entry { resource, .. }: &&Entry| {
            resource.resource_type == resource_type && resource.deposed.is_none() && resource.deferred.is_none()
        };
        let with_address = |entry: &Entry| Some((entry.resource.address.clone(), entry.sides(secrets).ok()?));
        self.changes.iter().filter(is_wanted).filter_map(with_address).collect()
    }
}

impl Entry {
    fn new(resource: Resource, change: &RawChange<'_>) -> Self {
        let copy = |raw: Raw<'_>| raw.map(RawValue::to_owned);
        let copy_marks = |raw: Raw<'_>| copy(raw.filter(|_| marks::marks_something(raw)));
        let is_repeated = resource.operation == Operation::Keep && change.after.is_some();
        Entry {
            before: copy(change.before.filter(|_| !is_repeated)),
            after: copy(change.after),
            after_unknown: copy_marks(change.after_unknown),
            before_sensitive: copy_marks(change.before_sensitive),
            after_sensitive: copy_marks(change.after_sensitive),
            resource,
        }
    }

    /// Parses the resource's values, and adds the sensitive ones to `secrets`. Fails for values nested past
    /// serde_json's limit of 128 levels.
    pub fn sides(&self, secrets: &mut KnownSecrets) -> serde_json::Result<Sides> {
        let resource_type = &self.resource.resource_type;
        let change = &RawChange {
            before: self.before.as_deref(),
            after: self.after.as_deref(),
            after_unknown: self.after_unknown.as_deref(),
            before_sensitive: self.before_sensitive.as_deref(),
            after_sensitive: self.after_sensitive.as_deref(),
            ..RawChange::default()
        };
        if self.resource.operation != Operation::Keep {
            return read_sides(change, resource_type, secrets);
        }
        let mut after = read_marked(change.after.or(change.before), change.after_sensitive, resource_type, secrets)?;
        if text(change.before_sensitive) != text(change.after_sensitive) {
            marks::apply_sensitive(&mut after, change.before_sensitive, resource_type)?;
            secrets.add_marked(&after);
        }
        Ok(Sides { before: Value::Null, after })
    }
}

fn text(raw: Raw<'_>) -> Option<&str> {
    raw.map(|raw| raw.get())
}

fn read_sides(change: &RawChange<'_>, resource_type: &str, secrets: &mut KnownSecrets) -> serde_json::Result<Sides> {
    let before = read_marked(change.before, change.before_sensitive, resource_type, secrets)?;
    let mut after = read_marked(change.after, change.after_sensitive, resource_type, secrets)?;
    marks::apply_unknown(&mut after, change.after_unknown)?;
    Ok(Sides { before, after })
}

fn read_marked(
    raw: Raw<'_>,
    sensitive_marks: Raw<'_>,
    resource_type: &str,
    secrets: &mut KnownSecrets,
) -> serde_json::Result<Value> {
    let mut value = marks::read(raw)?;
    if marks::marks_something(sensitive_marks) {
        marks::apply_sensitive(&mut value, sensitive_marks, resource_type)?;
        secrets.add_marked(&value);
    }
    Ok(value)
}

/// Collects the state's secrets, and returns the managed resources that the plan does not list.
fn read_state<'a>(
    state: Vec<RawStateResource<'a>>,
    changes: &[Entry],
    secrets: &mut KnownSecrets,
) -> Vec<RawResource<'a>> {
    let mut planned = HashMap::default();
    for Entry { resource, before_sensitive, .. } in changes {
        for address in resource.previous_address.iter().chain([&resource.address]) {
            planned.insert(address.as_str(), text(before_sensitive.as_deref()));
        }
    }
    let mut unplanned = Vec::new();
    for resource in state {
        let (values, sensitive_marks) = (resource.values, resource.sensitive_values);
        let is_data = resource.mode.as_str() == Some("data");
        match planned.get(&*resource.address) {
            None if !is_data => unplanned.push(RawResource {
                address: resource.address.into_owned(),
                resource_type: resource.resource_type.into_owned(),
                change: RawChange {
                    actions: Value::List(vec!["no-op".into()]),
                    after: values,
                    after_sensitive: sensitive_marks,
                    ..RawChange::default()
                },
                ..RawResource::default()
            }),
            Some(known)
                if !is_data && (*known == text(sensitive_marks) || !marks::marks_something(sensitive_marks)) => {}
            _ => {
                if let Ok(mut value) = read_marked(values, sensitive_marks, &resource.resource_type, secrets) {
                    secrets::mark_attributes(&resource.resource_type, &mut value, secrets);
                }
            }
        }
    }
    unplanned
}

fn read_outputs<'a>(outputs: impl Iterator<Item = (String, RawChange<'a>)>, secrets: &mut KnownSecrets) -> Sides {
    let (mut before, mut after) = (Vec::new(), Vec::new());
    for (name, change) in outputs {
        let sides = read_sides(&change, "", secrets).unwrap_or(Sides { before: Value::Null, after: Value::Unknown });
        if change.actions.items() != [Value::from("no-op")] {
            before.push((name.as_str().into(), sides.before));
            after.push((name.into(), sides.after));
        }
    }
    Sides { before: Value::Map(before.into()), after: Value::Map(after.into()) }
}
