//! Rules that give advice on the Terraform code rather than on one change. Each raises at most one note.

pub mod better_in_gitops;
pub mod cluster_in_same_state;
pub mod crd_in_same_apply;
pub mod deprecated_type;
pub mod index_keyed_manifests;
pub mod rollout_wait_off;
pub mod static_cluster_token;
pub mod unpinned_chart;
pub mod unpinned_kube_context;
pub mod unpinned_provider;

use super::{Context, RawFinding};
use crate::plan::configuration::Provider;
use crate::report::code;
use crate::report::listed;
use crate::value::Value;

/// One note about all of `names`, which `message` gets as a list.
fn note(
    names: impl IntoIterator<Item = String>,
    message: impl FnOnce(&str) -> String,
    remedy: &str,
) -> Vec<RawFinding> {
    let mut names: Vec<String> = names.into_iter().collect();
    names.sort_unstable();
    names.dedup();
    if names.is_empty() {
        return Vec::new();
    }
    vec![RawFinding::general(message(&listed(names.iter().map(code))), remedy).naming(names)]
}

/// How a provider is told to reach its cluster.
#[derive(Clone, Copy)]
struct Connection<'a>(&'a Value);

impl<'a> Connection<'a> {
    fn of(provider: &'a Provider) -> Self {
        // The helm provider nests its settings: in a block in 2.x, in an object in 3.x.
        let nested = provider.expressions.get("kubernetes");
        Connection(match nested.get("constant_value") {
            _ if provider.name != "helm" => &provider.expressions,
            Value::Null => nested.items().first().unwrap_or(nested),
            constant => constant,
        })
    }

    fn sets(self, name: &str) -> bool {
        !self.0.get(name).is_empty()
    }
}

/// The keys of the providers that reach a cluster and pass the test.
fn providers(context: &Context<'_>, test: impl Fn(&Provider) -> bool) -> Vec<String> {
    let providers = context.plan.configuration.providers.iter();
    providers
        .filter(|(_, provider)| provider.reaches_kubernetes() && test(provider))
        .map(|(key, _)| key.clone())
        .collect()
}

/// A plan with one change, whose configuration has these providers and resources.
#[cfg(test)]
fn plan_with_configuration(
    providers: serde_json::Value,
    resources: serde_json::Value,
) -> crate::tests::support::TestPlan {
    let code = serde_json::json!({"provider_config": providers, "root_module": {"resources": resources}});
    crate::tests::support::TestPlan::new()
        .create(&crate::tests::support::object("v1/ConfigMap", "any", ""))
        .top("configuration", code)
}
