//! The serde types for Terraform's plan JSON. Large parts stay unparsed text until they are needed. Small parts accept
//! any value, so that one odd resource does not stop the review.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;

use crate::value::Value;

/// JSON that has not been parsed yet.
pub type Raw<'a> = Option<&'a RawValue>;

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub struct RawPlan<'a> {
    pub format_version: Value,
    pub terraform_version: Value,
    pub timestamp: Value,
    pub errored: Option<bool>,
    pub complete: Option<bool>,
    pub variables: Value,
    pub configuration: Value,
    pub relevant_attributes: Value,
    pub action_invocations: Value,
    pub resource_changes: Option<Vec<RawResource<'a>>>,
    pub resource_drift: Option<Vec<RawResource<'a>>>,
    pub deferred_changes: Option<Vec<RawDeferral<'a>>>,
    pub output_changes: Option<BTreeMap<String, RawChange<'a>>>,
    pub prior_state: Option<RawState<'a>>,
    // These only tell a plan from other files.
    pub planned_values: Option<AnyObject>,
    pub values: Option<IgnoredAny>,
    pub lineage: Option<IgnoredAny>,
    #[serde(rename = "@level")]
    pub log_level: Option<IgnoredAny>,
}

#[derive(Deserialize)]
pub struct AnyObject {}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub struct RawResource<'a> {
    pub address: String,
    pub previous_address: Option<String>,
    pub mode: Value,
    #[serde(rename = "type")]
    pub resource_type: String,
    pub deposed: Value,
    pub action_reason: Value,
    pub change: RawChange<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub struct RawChange<'a> {
    pub actions: Value,
    pub before: Raw<'a>,
    pub after: Raw<'a>,
    pub after_unknown: Raw<'a>,
    pub before_sensitive: Raw<'a>,
    pub after_sensitive: Raw<'a>,
    pub replace_paths: Value,
    pub importing: Option<IgnoredAny>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub struct RawDeferral<'a> {
    pub reason: String,
    pub resource_change: RawResource<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub struct RawState<'a> {
    pub values: RawStateValues<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub struct RawStateValues<'a> {
    pub outputs: Value,
    pub root_module: RawModule<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub struct RawModule<'a> {
    pub resources: Vec<RawStateResource<'a>>,
    pub child_modules: Vec<RawModule<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub struct RawStateResource<'a> {
    #[serde(borrow)]
    pub address: Cow<'a, str>,
    pub mode: Value,
    #[serde(rename = "type", borrow)]
    pub resource_type: Cow<'a, str>,
    pub values: Raw<'a>,
    pub sensitive_values: Raw<'a>,
}

impl<'a> RawModule<'a> {
    /// Its resources and those of the modules within.
    pub fn into_resources(mut self) -> Vec<RawStateResource<'a>> {
        self.resources.extend(self.child_modules.into_iter().flat_map(RawModule::into_resources));
        self.resources
    }
}
