//! Adds the cluster's objects to the plan's, as objects that do not change. Every rule then sees across stacks.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashSet;

use super::{ClusterView, Clusters, detail_of};
use crate::evidence::cluster::{Alias, Detail, Question};
use crate::objects::{ObjectChange, ObjectState};
use crate::plan::{Operation, Resource};
use crate::report::{ObjectName, Route};
use crate::value::Value;

/// An object that one of these controls is only a copy of its owner's template.
const TEMPLATE_OWNERS: [&str; 7] =
    ["CronJob", "DaemonSet", "Deployment", "Job", "ReplicaSet", "ReplicationController", "StatefulSet"];

/// Group, kind, namespace and name.
type Identity = [Option<String>; 4];

pub fn name_of(alias: &Alias, question: &Question, object: &Value) -> ObjectName {
    let text = |dotted| object.at(dotted).as_str().map(str::to_owned);
    ObjectName {
        cluster: alias.clone(),
        group: Some(question.api.group().to_owned()),
        kind: Some(question.api.kind.clone()),
        namespace: text("metadata.namespace"),
        name: text("metadata.name"),
    }
}

/// Also gives each of the plan's objects its live copy, if that has been read whole.
pub fn add_outside_objects(changes: &mut Vec<ObjectChange>, clusters: &Clusters<'_>) {
    if clusters.are_one() {
        changes.iter_mut().for_each(|change| change.may_be_in_any_cluster = false);
    }
    for view in clusters.views() {
        let found = most_detailed_copies(view);
        let (mut planned, mut unrendered) = (HashSet::default(), HashSet::default());
        for change in
            changes.iter_mut().filter(|it| it.resource.cluster.is_uncertain || it.name().cluster == *view.alias)
        {
            if change.lacks_manifest && change.operation != Operation::Keep {
                unrendered.insert((change.name().namespace.clone(), change.name().name.clone()));
            }
            let identities: Vec<Identity> =
                change.old.iter().chain(&change.new).filter_map(|state| identity_of(view, change, state)).collect();
            let live = identities.first().and_then(|identity| found.get(identity));
            if let Some((.., object)) = live.filter(|it| it.0 != Detail::Metadata && !change.may_be_in_any_cluster) {
                change.live = Some(Arc::clone(object));
            }
            if change.route != Route::Patch {
                planned.extend(identities);
            }
        }
        let resource = Arc::new(Resource::outside(view.alias.clone()));
        for (identity, (_, name, object)) in found {
            let of_release = |key| object.at("metadata.annotations").get(key).as_str().map(str::to_owned);
            // Nothing tells what the plan makes of an object whose chart was not rendered.
            let release = (of_release("meta.helm.sh/release-namespace"), of_release("meta.helm.sh/release-name"));
            if planned.contains(&identity) || unrendered.contains(&release) || is_incidental(&name, object) {
                continue;
            }
            let state = ObjectState { name, body: without_server_fields(object), ..ObjectState::default() };
            let change = ObjectChange::new(&resource, Route::Kubectl, None, Some(state));
            changes.push(ObjectChange { index: changes.len(), live: Some(Arc::clone(object)), ..change });
        }
    }
}

fn most_detailed_copies<'v>(view: &'v ClusterView<'_>) -> BTreeMap<Identity, (Detail, ObjectName, &'v Arc<Value>)> {
    let mut found: BTreeMap<Identity, (Detail, ObjectName, &Arc<Value>)> = BTreeMap::new();
    for (question, objects) in &view.objects {
        let Some(detail) = detail_of(question) else { continue };
        for object in objects {
            let name = name_of(view.alias, question, object);
            let identity = [&name.group, &name.kind, &name.namespace, &name.name].map(Option::clone);
            if found.get(&identity).is_none_or(|(known, ..)| *known < detail) {
                found.insert(identity, (detail, name, object));
            }
        }
    }
    found
}

fn identity_of(view: &ClusterView<'_>, change: &ObjectChange, state: &ObjectState) -> Option<Identity> {
    let ObjectName { group, kind, name, .. } = &state.name;
    let namespace = ClusterView::namespace_of(view.api(group.as_deref()?, kind.as_deref()?)?, change, state);
    Some([group.clone(), kind.clone(), namespace.map(str::to_owned), Some(name.clone()?)])
}

/// Whether the object is a controller's own bookkeeping, or has run to its end.
fn is_incidental(name: &ObjectName, object: &Value) -> bool {
    let is_owned_by = |kinds: &[&str]| {
        let mut owners = object.at("metadata.ownerReferences").items().iter();
        owners.any(|owner| owner.get("kind").as_str().is_some_and(|kind| kinds.contains(&kind)))
    };
    let has_ended = |condition: &Value| {
        matches!(condition.get("type").as_str(), Some("Complete" | "Failed"))
            && condition.get("status").as_str() == Some("True")
    };
    match (name.kind.as_deref().unwrap_or_default(), name.name.as_deref().unwrap_or_default()) {
        ("ConfigMap", "kube-root-ca.crt") | ("ServiceAccount", "default") => true,
        ("Secret", name) => name.starts_with("sh.helm.release.v1."),
        ("Pod", _) => {
            is_owned_by(&TEMPLATE_OWNERS) || matches!(object.at("status.phase").as_str(), Some("Succeeded" | "Failed"))
        }
        ("Job", _) => is_owned_by(&TEMPLATE_OWNERS) || object.at("status.conditions").items().iter().any(has_ended),
        _ => false,
    }
}

fn without_server_fields(object: &Value) -> Value {
    let mut body = object.clone();
    body.take("status");
    body.get_mut("metadata").map(|metadata| metadata.take("managedFields"));
    body
}
