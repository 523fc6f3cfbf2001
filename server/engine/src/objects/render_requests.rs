//! Chooses the Helm releases whose charts a review needs, and works out which APIs their clusters serve.

use std::collections::BTreeSet;

use foldhash::HashMap;

use super::providers::Describer;
use super::{ObjectChange, Objects};
use crate::config::Config;
use crate::evidence::{Purpose, ReleaseRequest};
use crate::kube::{KNOWN_VERSION, api_versions, schema};
use crate::plan::{Operation, Plan, Sides};
use crate::report::Route;
use crate::secrets::Redactor;
use crate::value::Value;

/// The kinds that a release's objects may refer to, or be judged by, in their own namespace.
const NEIGHBOURS: [&str; 10] = [
    "ConfigMap",
    "HorizontalPodAutoscaler",
    "Ingress",
    "LimitRange",
    "PersistentVolumeClaim",
    "PodDisruptionBudget",
    "ResourceQuota",
    "Secret",
    "Service",
    "ServiceAccount",
];
/// The kinds that objects in any namespace may refer to.
const SHARED: [&str; 5] = ["ClusterRole", "CustomResourceDefinition", "IngressClass", "PriorityClass", "StorageClass"];

/// `attributes` has the sides of each `helm_release`, by address.
pub fn render_requests(
    objects: &Objects,
    mut attributes: HashMap<String, Sides>,
    plan: &Plan,
    config: &Config,
    redactor: &Redactor,
) -> Vec<ReleaseRequest> {
    let all = &objects.changes;
    let changed: Vec<&ObjectChange> = all.iter().filter(|it| it.name().kind.is_some() && is_changed(it)).collect();
    let mut served = HashMap::default();
    let mut requests = Vec::new();
    for release in all.iter().filter(|change| change.route == Route::HelmRelease && change.lacks_manifest) {
        // Helm never gets values that the provider refuses.
        if release.provider_problems.iter().any(|it| it.is_refusal()) {
            continue;
        }
        for resource in release.former_resource.iter().chain([&release.resource]) {
            let purpose = match resource.operation {
                Operation::Keep if changed.iter().any(|object| may_bear_on(object, release)) => Purpose::Neighbour,
                Operation::Keep => Purpose::LocalEdits,
                Operation::Forget | Operation::Read | Operation::Unrecognised => continue,
                _ => Purpose::Change,
            };
            let Some(sides) = attributes.remove(&resource.address) else { continue };
            let describer = Describer { resource, name: release.name(), code: &plan.configuration, config, redactor };
            let (mut old, mut new) = describer.sides(sides);
            let cluster = &release.name().cluster;
            let [before, after] = served.entry(cluster).or_insert_with(|| {
                let in_cluster = || all.iter().filter(|change| change.name().cluster == *cluster);
                [
                    served_apis(in_cluster().map(ObjectChange::before), config),
                    served_apis(in_cluster().map(ObjectChange::after), config),
                ]
            });
            old.iter_mut().for_each(|old| old.api_versions.clone_from(before));
            new.iter_mut().for_each(|new| new.api_versions.clone_from(after));
            let stated = config.kubernetes_version.map(|version| version.0);
            requests.push(ReleaseRequest {
                address: resource.address.clone(),
                purpose,
                old,
                new,
                stated_kubernetes_version: stated,
                kubernetes_version: stated.unwrap_or(KNOWN_VERSION),
            });
        }
    }
    requests
}

fn is_changed(change: &ObjectChange) -> bool {
    !matches!(change.operation, Operation::Keep | Operation::Forget | Operation::Read)
}

/// Whether a rule could relate this changed object to one of an unchanged release's objects.
fn may_bear_on(object: &ObjectChange, release: &ObjectChange) -> bool {
    let (own, of_release) = (object.name(), release.name());
    let is_new = object.old.is_none();
    own.cluster == of_release.cluster
        && match object.kind() {
            "Namespace" => own.name == of_release.namespace && !is_new,
            kind if SHARED.contains(&kind) => object.new.is_none() || object.is_renamed(),
            kind => NEIGHBOURS.contains(&kind) && own.namespace == of_release.namespace,
        }
}

/// The built-in APIs, those of the team's configuration, and those that the plan's CRDs and objects prove.
fn served_apis<'a>(objects: impl Iterator<Item = &'a Value>, config: &Config) -> Vec<String> {
    let mut served = BTreeSet::new();
    let mut add =
        |api_version: &str, kind: &str| served.extend([api_version.to_owned(), format!("{api_version}/{kind}")]);
    for (api_version, kind) in
        api_versions::served_in(config.kubernetes_version.map_or(KNOWN_VERSION, |version| version.0))
    {
        add(api_version, kind);
    }
    for object in objects {
        let Some((api_version, kind)) = object.get("apiVersion").as_str().zip(object.get("kind").as_str()) else {
            continue;
        };
        if schema::newest_version(kind).is_none() {
            add(api_version, kind);
        }
        let versions = object.at("spec.versions").items().iter().filter(|it| it.get("served").is_true());
        for version in versions.filter(|_| kind == "CustomResourceDefinition").filter_map(|it| it.get("name").as_str())
        {
            let text = |dotted| object.at(dotted).as_str().unwrap_or_default();
            add(&format!("{}/{version}", text("spec.group")), text("spec.names.kind"));
        }
    }
    for stated in &config.api_versions {
        // `example.com/v1/Vault` implies `example.com/v1`.
        let group_version = stated.rsplit_once('/').filter(|(_, kind)| kind.starts_with(char::is_uppercase));
        served.extend(
            group_version.map(|(group_version, _)| group_version.to_owned()).into_iter().chain([stated.clone()]),
        );
    }
    served.into_iter().collect()
}
