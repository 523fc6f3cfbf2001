//! Chooses the Helm releases whose charts a review needs, and works out which APIs their clusters serve.

use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};

use super::providers::Describer;
use super::{ObjectChange, Objects};
use crate::config::Config;
use crate::evidence::cluster::Cluster;
use crate::evidence::{Evidence, Purpose, ReleaseRequest};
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
    evidence: &Evidence,
    config: &Config,
    redactor: &Redactor,
) -> Vec<ReleaseRequest> {
    let all = &objects.changes;
    let changed: Vec<&ObjectChange> = all.iter().filter(|it| it.name().kind.is_some() && it.is_acted_on()).collect();
    // A second release of one chart may bring an object of the same name. One earlier release is enough to show that.
    let installs = all.iter().filter(|it| it.route == Route::HelmRelease && it.operation == Operation::Create);
    let mut installed: HashSet<_> = installs.map(|it| (&it.name().cluster, it.after().get("chart").as_str())).collect();
    let mut served = HashMap::default();
    let mut requests = Vec::new();
    let is_unseen = |it: &&ObjectChange| it.lacks_manifest && !evidence.releases.contains_key(&it.resource.address);
    for release in all.iter().filter(|change| change.route == Route::HelmRelease).filter(is_unseen) {
        // Helm never gets values that the provider refuses.
        if release.provider_problems.iter().any(|it| it.is_refusal()) {
            continue;
        }
        for resource in release.former_resource.iter().chain([&release.resource]) {
            let purpose = match resource.operation {
                Operation::Keep if changed.iter().any(|object| may_bear_on(object, release)) => Purpose::Neighbour,
                Operation::Keep
                    if installed.remove(&(&release.name().cluster, release.after().get("chart").as_str())) =>
                {
                    Purpose::Neighbour
                }
                Operation::Keep => Purpose::LocalEdits,
                Operation::Forget | Operation::Read | Operation::Unrecognised => continue,
                _ => Purpose::Change,
            };
            let Some(sides) = attributes.remove(&resource.address) else { continue };
            let describer = Describer { resource, name: release.name(), code: &plan.configuration, config, redactor };
            let (mut old, mut new) = describer.sides(sides);
            let cluster = &release.name().cluster;
            let live = evidence.clusters.get(cluster).filter(|live| live.version.is_some());
            let [before, after] = served.entry(cluster).or_insert_with(|| {
                let in_cluster = || all.iter().filter(|change| change.name().cluster == *cluster);
                [
                    served_apis(in_cluster().map(ObjectChange::before), config, live),
                    served_apis(in_cluster().map(ObjectChange::after), config, live),
                ]
            });
            old.iter_mut().for_each(|old| old.api_versions.clone_from(before));
            new.iter_mut().for_each(|new| new.api_versions.clone_from(after));
            let stated = live.and_then(|live| live.version).or(config.kubernetes_version.map(|version| version.0));
            requests.push(ReleaseRequest {
                address: resource.address.clone(),
                purpose,
                old,
                new,
                installed: live.and_then(|live| live.releases.get(&resource.address)).cloned(),
                stated_kubernetes_version: stated,
                has_exact_apis: live.is_some() && !all.iter().any(|other| may_add_apis(other, release)),
                kubernetes_version: stated.unwrap_or(KNOWN_VERSION),
            });
        }
    }
    requests
}

fn may_add_apis(other: &ObjectChange, release: &ObjectChange) -> bool {
    let is_other_release = other.route == Route::HelmRelease && other.index != release.index;
    is_other_release && other.is_acted_on() && other.new.is_some() && other.name().cluster == release.name().cluster
}

/// Whether a rule could relate this changed object to one of an unchanged release's objects.
fn may_bear_on(object: &ObjectChange, release: &ObjectChange) -> bool {
    let (own, of_release) = (object.name(), release.name());
    let (is_new, is_removed) = (object.old.is_none(), object.new.is_none() || object.is_renamed());
    own.cluster == of_release.cluster
        && match object.kind() {
            "Namespace" => own.name == of_release.namespace && !is_new,
            kind if SHARED.contains(&kind) => is_removed,
            // Nearly every upgrade changes such objects, if only in their labels.
            _ if object.route == Route::Helm && object.provider_facts.is_rendered && !is_removed => false,
            kind => NEIGHBOURS.contains(&kind) && own.namespace == of_release.namespace,
        }
}

/// The cluster's APIs, and those of the plan's CRDs. Without a cluster, the built-in APIs, those of the team's
/// configuration and those that the plan's objects prove take the place of the cluster's.
fn served_apis<'a>(objects: impl Iterator<Item = &'a Value>, config: &Config, live: Option<&Cluster>) -> Vec<String> {
    let mut served = BTreeSet::new();
    let mut add =
        |api_version: &str, kind: &str| served.extend([api_version.to_owned(), format!("{api_version}/{kind}")]);
    let version = config.kubernetes_version.map_or(KNOWN_VERSION, |version| version.0);
    match live {
        Some(live) => live.apis.iter().for_each(|api| add(&api.api_version, &api.kind)),
        None => api_versions::served_in(version).for_each(|(api_version, kind)| add(api_version, kind)),
    }
    for object in objects {
        let Some((api_version, kind)) = object.get("apiVersion").as_str().zip(object.get("kind").as_str()) else {
            continue;
        };
        if live.is_none() && schema::newest_version(kind).is_none() {
            add(api_version, kind);
        }
        let versions = object.at("spec.versions").items().iter().filter(|it| it.get("served").is_true());
        for version in versions.filter(|_| kind == "CustomResourceDefinition").filter_map(|it| it.get("name").as_str())
        {
            let text = |dotted| object.at(dotted).as_str().unwrap_or_default();
            add(&format!("{}/{version}", text("spec.group")), text("spec.names.kind"));
        }
    }
    for stated in config.api_versions.iter().filter(|_| live.is_none()) {
        // `example.com/v1/Vault` implies `example.com/v1`.
        let group_version = stated.rsplit_once('/').filter(|(_, kind)| kind.starts_with(char::is_uppercase));
        served.extend(
            group_version.map(|(group_version, _)| group_version.to_owned()).into_iter().chain([stated.clone()]),
        );
    }
    served.into_iter().collect()
}
