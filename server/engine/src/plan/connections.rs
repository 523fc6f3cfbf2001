//! Reads how each provider block connects to its cluster.
//!
//! The plan has an attribute's value only if the code writes a constant. Otherwise it has the references in the expression.
//! An attribute with one reference is taken to be that value, which the variables or the state may hold.

use std::collections::BTreeMap;

use foldhash::HashMap;

use super::configuration::references;
use super::raw::Raw;
use super::{InputError, input, marks};
use crate::evidence::cluster::ProviderSettings;
use crate::evidence::to_json;
use crate::value::Value;

/// How many variables and outputs a value is followed through.
const MAX_HOPS: usize = 8;

/// What a reference in the `kubernetes` object of helm 3.x is for, by a part of its name.
const ATTRIBUTE_BY_NAME: [(&str, &str); 10] = [
    ("client_certificate", "client_certificate"),
    ("client_key", "client_key"),
    ("certificate", "cluster_ca_certificate"),
    ("endpoint", "host"),
    ("host", "host"),
    ("token", "token"),
    ("context", "config_context"),
    ("kubeconfig", "config_path"),
    ("kube_config", "config_path"),
    ("config_path", "config_path"),
];

/// The settings of each provider block, by its key in the plan's `provider_config`.
pub fn provider_settings(text: &str) -> Result<BTreeMap<String, ProviderSettings>, InputError> {
    let raw = input::parse(text)?;
    let resources = raw.prior_state.unwrap_or_default().values.root_module.into_resources();
    let known = KnownValues {
        code: raw.configuration.get("root_module"),
        variables: &raw.variables,
        state: resources.into_iter().map(|resource| (resource.address.into_owned(), resource.values)).collect(),
    };
    let settings = |(key, provider): (&str, &Value)| {
        let name = provider.get("full_name").as_str().or(provider.get("name").as_str())?.rsplit('/').next()?;
        let module = provider.get("module_address").as_str().map(|address| format!("{address}.")).unwrap_or_default();
        Some((key.to_owned(), known.settings(name, &module, provider.get("expressions"))))
    };
    Ok(raw.configuration.get("provider_config").entries().filter_map(settings).collect())
}

struct KnownValues<'a> {
    code: &'a Value,
    variables: &'a Value,
    state: HashMap<String, Raw<'a>>,
}

impl KnownValues<'_> {
    fn settings(&self, provider: &str, module: &str, expressions: &Value) -> ProviderSettings {
        // The helm provider nests its connection: in a block in 2.x, in an object in 3.x.
        let nested = expressions.get("kubernetes");
        let of_block = expressions.entries().chain(nested.items().iter().flat_map(Value::entries));
        let mut attributes: BTreeMap<String, Option<Value>> =
            of_block.map(|(name, expression)| (name.to_owned(), self.value(module, expression, MAX_HOPS))).collect();
        let object = attributes.remove("kubernetes").flatten().filter(|object| object.as_map().is_some());
        let is_partial = nested.as_map().is_some() && object.is_none();
        attributes.extend(object.iter().flat_map(Value::entries).map(|(name, it)| (name.to_owned(), Some(it.clone()))));
        for reference in longest_references(nested).into_iter().filter(|_| is_partial) {
            let last_name = reference.trim_end_matches("[0].data").rsplit('.').next().unwrap_or_default();
            if let Some((_, attribute)) = ATTRIBUTE_BY_NAME.iter().find(|(part, _)| last_name.contains(part)) {
                attributes.insert((*attribute).to_owned(), self.follow(module, reference, MAX_HOPS));
            }
        }
        let attributes = attributes.into_iter().map(|(name, value)| (name, value.as_ref().map(to_json))).collect();
        ProviderSettings { provider: provider.to_owned(), attributes, is_partial }
    }

    fn value(&self, module: &str, expression: &Value, hops: usize) -> Option<Value> {
        match (expression.get("constant_value"), &longest_references(expression)[..]) {
            (Value::Null, [reference]) => self.follow(module, reference, hops.checked_sub(1)?),
            (Value::Null, _) => None,
            (constant, _) => Some(constant.clone()),
        }
    }

    /// `module` is empty, or such as `module.eks.`.
    fn follow(&self, module: &str, reference: &str, hops: usize) -> Option<Value> {
        if let Some(variable) = reference.strip_prefix("var.") {
            let (name, rest) = split_name(variable);
            let Some((parent, call)) = module.strip_suffix('.').and_then(|module| module.rsplit_once("module.")) else {
                return below(self.variables.get(name).get("value"), rest);
            };
            let argument = self.module_code(parent).get("module_calls").get(call).get("expressions").get(name);
            return below(&self.value(parent, argument, hops)?, rest);
        }
        if let Some(call) = reference.strip_prefix("module.") {
            let (name, output) = split_name(call);
            let (inner, (output, rest)) = (format!("{module}module.{name}."), split_name(output.strip_prefix('.')?));
            let expression = self.module_code(&inner).get("outputs").get(output).get("expression");
            return below(&self.value(&inner, expression, hops)?, rest);
        }
        reference.match_indices('.').find_map(|(at, _)| {
            let attributes = marks::read(*self.state.get(&format!("{module}{}", &reference[..at]))?).ok()?;
            below(&attributes, &reference[at..])
        })
    }

    fn module_code(&self, module: &str) -> &Value {
        let calls = module.split('.').skip(1).step_by(2);
        calls.fold(self.code, |code, call| code.get("module_calls").get(call).get("module"))
    }
}

/// Terraform lists `a.b.c` together with `a.b`.
fn longest_references(expression: &Value) -> Vec<&str> {
    let mut all = references(expression);
    all.sort_unstable();
    all.dedup();
    let extends = |other: &str, own: &str| other.strip_prefix(own).is_some_and(|rest| rest.starts_with(['.', '[']));
    all.iter().copied().filter(|own| !all.iter().any(|other| extends(other, own))).collect()
}

fn split_name(text: &str) -> (&str, &str) {
    text.split_at(text.find(['.', '[']).unwrap_or(text.len()))
}

/// `steps` is such as `.certificate_authority[0].data`.
fn below(value: &Value, steps: &str) -> Option<Value> {
    let mut steps = steps.split(['.', '[', ']', '"']).filter(|step| !step.is_empty());
    let found = steps.try_fold(value, |value, step| match step.parse::<usize>() {
        Ok(index) => value.items().get(index),
        Err(_) => Some(value.get(step)),
    });
    found.filter(|found| !found.is_null()).cloned()
}
