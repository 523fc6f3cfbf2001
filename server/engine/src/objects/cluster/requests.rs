//! Says which clusters a plan changes, how its providers reach each, and what the state has there.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;

use crate::evidence::cluster::{Alias, ClusterRequest, ProviderSettings, StateObject, StateRelease};
use crate::objects::{ObjectChange, providers};
use crate::plan::{Operation, Plan, Sides};
use crate::report::Route;

/// One object with the state's uid confirms a cluster. The others stand in for any that have gone since the plan.
const MAX_STATE_OBJECTS: usize = 8;

/// `releases` has the sides of each `helm_release`, by address.
pub fn cluster_requests(
    changes: &[ObjectChange],
    releases: &HashMap<String, Sides>,
    plan: &Plan,
    mut settings: BTreeMap<String, ProviderSettings>,
) -> Vec<ClusterRequest> {
    let in_kubernetes = || changes.iter().filter(|change| change.route != Route::Other);
    let mut aliases: BTreeSet<&Alias> = BTreeSet::new();
    for change in in_kubernetes().filter(|change| change.is_acted_on()) {
        match change.resource.cluster.is_uncertain {
            true => aliases.extend(plan.configuration.aliases()),
            false => _ = aliases.insert(&change.name().cluster),
        }
    }
    let request = |alias: &Alias| {
        let own: Vec<&ObjectChange> =
            in_kubernetes().filter(|it| it.name().cluster == *alias && !it.resource.cluster.is_uncertain).collect();
        let blocks =
            plan.configuration.providers.iter().filter(|(_, it)| it.reaches_kubernetes() && it.alias == *alias);
        let mut providers: Vec<ProviderSettings> = blocks.filter_map(|(key, _)| settings.remove(key)).collect();
        let used: BTreeSet<&str> = own.iter().filter_map(|it| it.resource.resource_type.split('_').next()).collect();
        if !used.is_empty() {
            providers.retain(|block| used.contains(block.provider.as_str()));
        }
        // A provider needs no block.
        for provider in used {
            if providers.iter().all(|block| block.provider != provider) {
                providers.push(ProviderSettings {
                    provider: provider.into(),
                    attributes: BTreeMap::new(),
                    is_partial: false,
                });
            }
        }
        let mut state_objects: Vec<(bool, StateObject)> = own
            .iter()
            .filter_map(|change| Some((change.operation != Operation::Keep, state_object(change)?)))
            .collect();
        state_objects.sort_by_key(|(is_changed, object)| (object.uid.is_none(), object.kind == "Secret", *is_changed));
        ClusterRequest {
            alias: alias.clone(),
            providers,
            state_objects: state_objects.into_iter().map(|(_, object)| object).take(MAX_STATE_OBJECTS).collect(),
            releases: own.iter().filter_map(|change| state_release(change, releases)).collect(),
        }
    };
    aliases.into_iter().map(request).collect()
}

/// Only an object that Terraform has just refreshed is certain to be in the cluster.
fn state_object(change: &ObjectChange) -> Option<StateObject> {
    let is_refreshed =
        matches!(change.route, Route::Typed | Route::Manifest | Route::Kubectl) && change.resource.is_planned;
    let old = change.old_state().filter(|_| is_refreshed && change.resource.deposed.is_none())?;
    Some(StateObject {
        api_version: old.body.get("apiVersion").as_str()?.to_owned(),
        kind: old.name.kind.clone()?,
        namespace: old.name.namespace.clone(),
        name: old.name.name.clone()?,
        uid: old.uid.as_ref().map(ToString::to_string),
    })
}

fn state_release(change: &ObjectChange, releases: &HashMap<String, Sides>) -> Option<StateRelease> {
    let old = change.old_state().filter(|_| change.route == Route::HelmRelease)?;
    let address = &change.former_resource.as_ref().unwrap_or(&change.resource).address;
    let sides = releases.get(address)?;
    let metadata = providers::release_metadata(if sides.before.is_null() { &sides.after } else { &sides.before });
    Some(StateRelease {
        address: address.clone(),
        namespace: old.name.namespace.clone().unwrap_or_else(|| "default".into()),
        name: old.name.name.clone()?,
        revision: metadata.get("revision").as_i64()?,
        first_deployed: metadata.get("first_deployed").as_i64(),
        is_changed: change.is_acted_on(),
    })
}
