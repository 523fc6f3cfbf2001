//! Lists the modules and resource blocks that the plan was made from, so that the command can find them in a checkout.

use std::collections::{BTreeMap, BTreeSet};

use super::input;
use crate::value::Value;

#[derive(Default)]
pub struct CodeModule {
    /// The `source` of the call. Empty for the root module.
    pub source: String,
    /// Such as `helm_release.shop`. Data sources are left out.
    pub resources: BTreeSet<String>,
    pub calls: BTreeMap<String, CodeModule>,
}

#[derive(serde::Deserialize)]
struct OnlyConfiguration {
    configuration: Value,
}

/// `None` if the input is no plan, or has no `configuration`.
pub fn root_module(input: &[u8]) -> Option<CodeModule> {
    let text = input::decode(input).ok()?;
    let plan: OnlyConfiguration =
        serde_json::Deserializer::from_str(input::next_object(&text)?).into_iter().next()?.ok()?;
    Some(module(plan.configuration.get("root_module"), ""))
}

fn module(code: &Value, source: &str) -> CodeModule {
    let managed = code.get("resources").items().iter().filter(|it| it.get("mode").as_str() == Some("managed"));
    let call = |(name, call): (&str, &Value)| {
        (name.to_owned(), module(call.get("module"), call.get("source").as_str().unwrap_or_default()))
    };
    CodeModule {
        source: source.to_owned(),
        resources: managed.map(|resource| resource.get("address").to_string()).collect(),
        calls: code.get("module_calls").entries().map(call).collect(),
    }
}
