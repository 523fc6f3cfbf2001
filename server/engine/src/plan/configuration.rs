//! Reads the plan's `configuration`, which describes the Terraform code: its providers and its resource blocks. This is
//! also where kubeplan learns which cluster a resource belongs to.

use std::collections::{BTreeMap, BTreeSet};

use super::resource::without_keys;
use crate::secrets::{self, KnownSecrets};
use crate::value::Value;

#[derive(Debug, Default)]
pub struct Configuration {
    /// By their key, such as `kubernetes.east`.
    pub providers: BTreeMap<String, Provider>,
    /// By address, without instance keys.
    pub blocks: BTreeMap<String, Block>,
    /// The clusters that each module's resources use; the root module is the empty string.
    clusters: BTreeMap<String, BTreeSet<Option<String>>>,
    all_clusters: BTreeSet<Option<String>>,
}

#[derive(Debug)]
pub struct Provider {
    /// The provider's type, such as `helm`, whatever the code calls it.
    pub name: String,
    pub alias: Option<String>,
    pub version_constraint: Option<String>,
    pub expressions: Value,
}

/// A `resource` or `data` block.
#[derive(Debug)]
pub struct Block {
    /// Empty, or such as `module.east.`.
    pub module: String,
    pub resource_type: String,
    pub is_data: bool,
    pub provider: String,
    pub expressions: Value,
    depends_on: Value,
}

/// The cluster of a resource, which is its provider's alias.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Cluster {
    pub alias: Option<String>,
    /// The resource is no longer in the code, and the code uses several clusters.
    pub is_uncertain: bool,
}

impl Provider {
    pub fn reaches_kubernetes(&self) -> bool {
        matches!(self.name.as_str(), "kubernetes" | "kubectl" | "helm")
    }
}

impl Configuration {
    pub(super) fn read(mut raw: Value, variables: &Value, secrets: &mut KnownSecrets) -> Self {
        let mut configuration = Configuration::default();
        for (key, provider) in raw.get("provider_config").entries() {
            let text = |name: &str| provider.get(name).as_str().map(str::to_owned);
            let name = text("full_name").or(text("name")).unwrap_or_default();
            let provider = Provider {
                name: name.rsplit('/').next().unwrap_or_default().to_owned(),
                alias: text("alias"),
                version_constraint: text("version_constraint"),
                expressions: provider.get("expressions").clone(),
            };
            add_provider_credentials(&provider.expressions, secrets);
            // A configured provider counts even with no resources, because it may have managed one that is now deleted.
            if provider.reaches_kubernetes() && !provider.expressions.is_empty() {
                configuration.all_clusters.insert(provider.alias.clone());
            }
            configuration.providers.insert(key.to_owned(), provider);
        }
        for (name, variable) in variables.entries() {
            secrets.add_if_credential(name, variable.get("value"));
        }
        configuration.read_module(
            String::new(),
            raw.take("root_module"),
            &|name| variables.get(name).get("value"),
            secrets,
        );
        configuration
    }

    fn read_module<'v>(
        &mut self,
        prefix: String,
        mut module: Value,
        input: &dyn Fn(&str) -> &'v Value,
        secrets: &mut KnownSecrets,
    ) {
        for (name, variable) in module.get("variables").entries().filter(|(_, v)| v.get("sensitive").is_true()) {
            secrets.add_leaves(input(name));
            secrets.add_leaves(variable.get("default"));
        }
        for (_, output) in module.get("outputs").entries().filter(|(_, output)| output.get("sensitive").is_true()) {
            secrets.add_leaves(output.at("expression.constant_value"));
        }
        for resource in module.take("resources").items_mut() {
            self.read_block(&prefix, resource);
        }
        if let Value::Map(calls) = module.take("module_calls") {
            for (name, mut call) in calls {
                let inner = call.take("module");
                let argument = |name: &str| {
                    let expression = call.get("expressions").get(name);
                    passed_variable(expression)
                        .map(input)
                        .filter(could_be_secret)
                        .unwrap_or(expression.get("constant_value"))
                };
                self.read_module(format!("{prefix}module.{name}."), inner, &argument, secrets);
            }
        }
    }

    fn read_block(&mut self, prefix: &str, resource: &mut Value) {
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let mut provider = text(resource.get("provider_config_key"));
        // Before Terraform 1.2 an inherited provider has a key of the module's own, which nothing defines.
        if !self.providers.contains_key(&provider) {
            provider = provider.rsplit(':').next().unwrap_or_default().to_owned();
        }
        let block = Block {
            module: prefix.to_owned(),
            resource_type: text(resource.get("type")),
            is_data: resource.get("mode").as_str() == Some("data"),
            provider,
            expressions: resource.take("expressions"),
            depends_on: resource.take("depends_on"),
        };
        if ["kubernetes_", "kubectl_", "helm_"].iter().any(|start| block.resource_type.starts_with(start)) {
            let alias = self.alias_of(&block);
            self.clusters.entry(prefix.to_owned()).or_default().insert(alias.clone());
            self.all_clusters.insert(alias);
        }
        self.blocks.insert(format!("{prefix}{}", text(resource.get("address"))), block);
    }

    fn alias_of(&self, block: &Block) -> Option<String> {
        match self.providers.get(&block.provider) {
            Some(provider) => provider.alias.clone(),
            None => block.provider.split_once('.').map(|(_, alias)| alias.to_owned()),
        }
    }

    /// The alias of every cluster that the code uses.
    pub fn aliases(&self) -> impl Iterator<Item = &Option<String>> {
        self.all_clusters.iter()
    }

    pub fn block(&self, address: &str) -> Option<&Block> {
        if self.blocks.is_empty() { None } else { self.blocks.get(&without_keys(address)) }
    }

    /// Whether the resource at `address` refers to the one at `other`, or lists it in `depends_on`. The plan does not show
    /// every way in which one resource waits for another.
    pub fn waits_for(&self, address: &str, other: &str) -> bool {
        let other = without_keys(other);
        self.block(address).is_some_and(|block| {
            let listed = block.depends_on.items().iter().filter_map(Value::as_str);
            references(&block.expressions).into_iter().chain(listed).any(|it| format!("{}{it}", block.module) == other)
        })
    }

    pub(super) fn cluster_of(&self, address: &str) -> Cluster {
        let certain = |alias: Option<String>| Cluster { alias, is_uncertain: false };
        if let Some(block) = self.block(address) {
            return certain(self.alias_of(block));
        }
        // A removed resource has no block. A child module's other resources show which provider it is given.
        let address = without_keys(address);
        let module = address.rmatch_indices('.').nth(1).map(|(at, _)| &address[..=at]);
        let candidates = module.and_then(|module| self.clusters.get(module)).unwrap_or(&self.all_clusters);
        match candidates.len() {
            0 | 1 => certain(candidates.first().cloned().flatten()),
            _ => Cluster { alias: None, is_uncertain: true },
        }
    }
}

/// The variable that an argument is made of, if it refers to nothing else.
fn passed_variable(expression: &Value) -> Option<&str> {
    let [only] = expression.get("references").items() else { return None };
    only.as_str()?.strip_prefix("var.")
}

/// `"${var.stage}-x"` also refers to just one variable without being equal to it, so a plain word is not taken for a
/// secret.
fn could_be_secret(value: &&Value) -> bool {
    value.as_str().is_some_and(|text| !secrets::is_word_like(text))
}

/// Collects the credentials that are written as constants in a provider block.
fn add_provider_credentials(expressions: &Value, secrets: &mut KnownSecrets) {
    expressions.items().iter().for_each(|block| add_provider_credentials(block, secrets));
    for (name, expression) in expressions.entries() {
        secrets.add_if_credential(name, expression.get("constant_value"));
        add_provider_credentials(expression, secrets);
    }
}

/// Everything that an expression refers to, including the expressions nested in it.
pub fn references(expression: &Value) -> Vec<&str> {
    let nested = expression.entries().flat_map(|(key, value)| match key {
        "references" => value.items().iter().filter_map(Value::as_str).collect(),
        "constant_value" => Vec::new(),
        _ => references(value),
    });
    expression.items().iter().flat_map(references).chain(nested).collect()
}
