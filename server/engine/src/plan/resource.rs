//! One resource of the plan: its address and what Terraform does with it, without its values.

use super::configuration::{Cluster, Configuration};
use super::raw::RawResource;
use crate::report::Step;
use crate::value::Value;

/// What Terraform does with a resource.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Operation {
    Keep,
    Create,
    Update,
    Delete,
    Replace {
        create_first: bool,
    },
    /// One object is deleted at one address and created at another, in no set order.
    Readdress,
    /// Dropped from the state, and left in the cluster.
    Forget,
    /// A data source that is read during the apply.
    Read,
    Unrecognised,
}

#[derive(Debug)]
pub struct Resource {
    pub address: String,
    /// Set by a `moved` block.
    pub previous_address: Option<String>,
    /// Names an object left over from an unfinished `create_before_destroy`.
    pub deposed: Option<String>,
    pub is_data: bool,
    pub resource_type: String,
    pub actions: Vec<String>,
    pub operation: Operation,
    /// Terraform's `action_reason`, or empty.
    pub reason: String,
    /// In the resource's own attribute names.
    pub replace_paths: Vec<Vec<Step>>,
    pub importing: bool,
    /// Why Terraform deferred the resource to a later plan.
    pub deferred: Option<String>,
    /// False for a resource that only the state lists, as happens under `-target`.
    pub is_planned: bool,
    pub cluster: Cluster,
    /// It stands for an object that the cluster has and that no resource of this plan manages. It has no address.
    pub is_outside: bool,
}

impl Resource {
    pub(super) fn new(raw: &RawResource<'_>, configuration: &Configuration) -> Self {
        let actions: Vec<String> = raw.change.actions.items().iter().map(Value::to_string).collect();
        let step = |step: &Value| match step.as_i64().and_then(|index| index.try_into().ok()) {
            Some(index) => Step::Index(index),
            None => Step::Field(step.scalar_text().unwrap_or_default()),
        };
        let paths = raw.change.replace_paths.items().iter();
        Resource {
            address: raw.address.clone(),
            previous_address: raw.previous_address.clone().filter(|previous| *previous != raw.address),
            deposed: raw.deposed.as_str().map(str::to_owned),
            is_data: raw.mode.as_str() == Some("data"),
            resource_type: raw.resource_type.clone(),
            operation: operation(&actions),
            actions,
            reason: raw.action_reason.as_str().unwrap_or_default().to_owned(),
            replace_paths: paths.map(|path| path.items().iter().map(step).collect()).collect(),
            importing: raw.change.importing.is_some(),
            deferred: None,
            is_planned: true,
            cluster: configuration.cluster_of(&raw.address),
            is_outside: false,
        }
    }

    pub fn outside(alias: Option<String>) -> Self {
        Resource {
            actions: vec!["no-op".into()],
            operation: Operation::Keep,
            cluster: Cluster { alias, is_uncertain: false },
            is_outside: true,
            ..Resource::new(&RawResource::default(), &Configuration::default())
        }
    }

    /// The address without instance keys, as the code has it.
    pub fn block_address(&self) -> String {
        without_keys(&self.address)
    }

    /// Whether this is a replacement under `destroy = false`, which leaves the old object in place.
    pub fn leaves_old_running(&self) -> bool {
        self.actions.len() == 2 && self.actions.iter().any(|action| action == "forget")
    }
}

fn operation(actions: &[String]) -> Operation {
    match actions.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["no-op"] => Operation::Keep,
        ["create"] | ["create", "forget"] | ["forget", "create"] => Operation::Create,
        ["update"] => Operation::Update,
        ["delete"] => Operation::Delete,
        ["delete", "create"] => Operation::Replace { create_first: false },
        ["create", "delete"] => Operation::Replace { create_first: true },
        ["forget"] => Operation::Forget,
        ["read"] => Operation::Read,
        _ => Operation::Unrecognised,
    }
}

/// Removes the instance keys from an address: `module.a["x"].b.c[0]` becomes `module.a.b.c`.
pub fn without_keys(address: &str) -> String {
    let (mut in_key, mut quoted, mut escaped) = (false, false, false);
    let outside_keys = |character: &char| {
        let was_in_key = in_key;
        match character {
            _ if escaped => escaped = false,
            '\\' => escaped = quoted,
            '"' => quoted = !quoted,
            '[' if !quoted => in_key = true,
            ']' if !quoted => in_key = false,
            _ => {}
        }
        !was_in_key && !in_key
    };
    address.chars().filter(outside_keys).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn instance_keys_may_hold_brackets_and_quotes() {
        assert_eq!(super::without_keys(r#"module.a["x]\".y"].kubectl_manifest.b[0]"#), "module.a.kubectl_manifest.b");
    }
}
