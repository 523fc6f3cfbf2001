//! Works out which of the plan's Kubernetes objects are in a cluster that the plan also manages, from the providers'
//! settings.

use foldhash::{HashMap, HashSet};

use super::types::{Category, category_of};
use crate::plan::Configuration;
use crate::plan::configuration::{Provider, references};
use crate::predict::PredictedChange;
use crate::report::Route;

pub struct Connections<'a> {
    changes: &'a [PredictedChange],
    clusters: Vec<&'a PredictedChange>,
    /// For each provider alias, the indexes of the clusters that its settings lead to.
    by_alias: HashMap<Option<&'a str>, HashSet<usize>>,
}

pub struct ClusterObjects<'a> {
    pub objects: Vec<&'a PredictedChange>,
    /// False where the objects may be in another cluster.
    pub is_certain: bool,
}

impl<'a> Connections<'a> {
    pub fn of(code: &'a Configuration, changes: &'a [PredictedChange]) -> Self {
        let clusters: Vec<_> = changes.iter().filter(|change| category_of(change) == Some(Category::Cluster)).collect();
        let mut by_alias: HashMap<_, HashSet<usize>> = HashMap::default();
        for (key, provider) in code.providers.iter().filter(|(_, provider)| provider.reaches_kubernetes()) {
            let module = key.rsplit_once(':').map_or(String::new(), |(module, _)| format!("{module}."));
            let closeness: Vec<_> =
                clusters.iter().map(|cluster| closeness(code, &module, provider, cluster)).collect();
            let best = closeness.iter().max().copied().flatten();
            let closest = clusters.iter().zip(closeness).filter(|(_, own)| best.is_some() && *own == best);
            by_alias.entry(provider.alias.as_deref()).or_default().extend(closest.map(|(cluster, _)| cluster.index));
        }
        Connections { changes, clusters, by_alias }
    }

    /// The objects that exist in the cluster now.
    pub fn objects_in(&self, cluster: &PredictedChange) -> ClusterObjects<'a> {
        let candidates = |object: &'a PredictedChange| {
            self.by_alias.get(&object.resource.cluster.alias.as_deref()).filter(|clusters| !clusters.is_empty())
        };
        let objects = self.changes.iter().filter(|change| change.route != Route::Other && change.old_state().is_some());
        let connected: Vec<_> = objects
            .clone()
            .filter(|object| candidates(object).is_some_and(|clusters| clusters.contains(&cluster.index)))
            .collect();
        if connected.is_empty() && self.clusters.len() == 1 {
            // The provider may connect through a local or a kubeconfig, and the plan shows neither.
            return ClusterObjects { objects: objects.collect(), is_certain: false };
        }
        let is_certain = connected.iter().all(|object| candidates(object).is_some_and(|clusters| clusters.len() == 1));
        ClusterObjects { objects: connected, is_certain }
    }
}

/// How closely a provider's settings name a cluster: by the length of the longest address that leads to it.
fn closeness(code: &Configuration, module: &str, provider: &Provider, cluster: &PredictedChange) -> Option<usize> {
    let is_endpoint = |text: &str| {
        let endpoint = ["endpoint", "fqdn"].into_iter().find_map(|name| cluster.before().get(name).as_str());
        endpoint.is_some_and(|endpoint| {
            !endpoint.is_empty() && text.trim_start_matches("https://") == endpoint.trim_start_matches("https://")
        })
    };
    if provider.expressions.any_leaf(&mut |leaf| leaf.as_str().is_some_and(is_endpoint)) {
        return Some(usize::MAX);
    }
    let leads = |reference: &str| {
        let reference = format!("{module}{reference}");
        let rest = cluster.resource.address.strip_prefix(&reference)?;
        (rest.is_empty() || rest.starts_with(['.', '['])).then_some(reference.len())
    };
    // A data source reads the cluster by a reference, or by its name.
    let through_data = |reference: &str| {
        let source = code.blocks.get(&format!("{module}{reference}")).filter(|block| block.is_data)?;
        let name = source.expressions.at("name.constant_value");
        let is_named = source.resource_type == cluster.resource.resource_type
            && !name.is_null()
            && name == cluster.before().get("name");
        references(&source.expressions).into_iter().filter_map(leads).max().or(is_named.then_some(usize::MAX))
    };
    references(&provider.expressions)
        .into_iter()
        .filter_map(|reference| leads(reference).or_else(|| through_data(reference)))
        .max()
}
