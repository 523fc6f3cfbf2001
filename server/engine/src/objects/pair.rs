//! Pairs each old object with its new one by kind, namespace and name. Terraform pairs them by resource address, which
//! hides that an object is renamed, or moves to another resource.

use std::sync::Arc;

use foldhash::HashMap;

use super::ObjectChange;
use crate::plan::Operation;
use crate::report::{ObjectName, Route, code};

pub fn by_identity(changes: impl Iterator<Item = ObjectChange>) -> Vec<ObjectChange> {
    let mut changes: Vec<Option<ObjectChange>> = changes.flat_map(split).map(Some).collect();
    join(
        &mut changes,
        |change| change.name().name.is_some().then(|| without_cluster(change.name())),
        may_share_cluster,
    );
    // If exactly one delete and one create of a kind are left in a resource, they are a rename.
    let resource_and_kind = |change: &ObjectChange| Some((Arc::as_ptr(&change.resource), change.name().kind.clone()));
    let mut counts: HashMap<_, usize> = HashMap::default();
    for change in changes.iter().flatten().filter(|change| is_create_or_delete(change)) {
        *counts.entry(resource_and_kind(change)).or_default() += 1;
    }
    join(
        &mut changes,
        |change| resource_and_kind(change).filter(|_| counts[&resource_and_kind(change)] == 2),
        // A chart that drops one ConfigMap and gains another has not renamed anything.
        |_, new| new.route != Route::Helm || !new.provider_facts.is_rendered,
    );
    pair_forgotten_with_imported(&mut changes);

    let mut changes: Vec<ObjectChange> = changes.into_iter().flatten().collect();
    changes.iter_mut().enumerate().for_each(|(index, change)| change.index = index);
    changes
}

fn without_cluster(name: &ObjectName) -> ObjectName {
    ObjectName { cluster: None, ..name.clone() }
}

fn may_share_cluster(old: &ObjectChange, new: &ObjectChange) -> bool {
    old.resource.cluster.is_uncertain || old.name().cluster == new.name().cluster
}

fn can_be_paired(change: &ObjectChange) -> bool {
    let resource = &change.resource;
    let is_object = !matches!(change.route, Route::Other | Route::Patch | Route::HelmRelease);
    let is_named_release = change.route == Route::HelmRelease && change.name().name.is_some();
    (is_object && change.name().kind.is_some() || is_named_release)
        && resource.deposed.is_none()
        && resource.deferred.is_none()
}

fn is_create_or_delete(change: &ObjectChange) -> bool {
    can_be_paired(change) && matches!(change.operation, Operation::Create | Operation::Delete)
}

/// Splits a replacement that gives its resource a different object into a delete and a create.
fn split(mut change: ObjectChange) -> impl Iterator<Item = ObjectChange> {
    let is_replaced = matches!(change.operation, Operation::Replace { .. });
    let deleted = (is_replaced && can_be_paired(&change) && change.is_renamed()).then(|| {
        change.operation = Operation::Create;
        let mut deleted = ObjectChange::new(&change.resource, change.route, change.old.take(), None);
        deleted.operation = Operation::Delete;
        deleted
    });
    deleted.into_iter().chain([change])
}

/// Joins each delete and create that have the same key into one change.
fn join<Key: std::hash::Hash + Eq>(
    changes: &mut [Option<ObjectChange>],
    key: impl Fn(&ObjectChange) -> Option<Key>,
    fits: impl Fn(&ObjectChange, &ObjectChange) -> bool,
) {
    let key_if = |change: &Option<ObjectChange>, operation| {
        key(change.as_ref().filter(|change| change.operation == operation && is_create_or_delete(change))?)
    };
    let mut deletes: HashMap<Key, Vec<usize>> = HashMap::default();
    for (index, change) in changes.iter().enumerate() {
        if let Some(key) = key_if(change, Operation::Delete) {
            deletes.entry(key).or_default().push(index);
        }
    }
    for index in 0..changes.len() {
        let Some(candidates) = key_if(&changes[index], Operation::Create).and_then(|key| deletes.get(&key)) else {
            continue;
        };
        let fitting =
            |at: &&usize| changes[**at].as_ref().zip(changes[index].as_ref()).is_some_and(|(old, new)| fits(old, new));
        if let Some(old) = candidates.iter().find(fitting).and_then(|at| changes[*at].take())
            && let Some(new) = &mut changes[index]
        {
            merge(old, new);
        }
    }
}

fn merge(old: ObjectChange, new: &mut ObjectChange) {
    new.old = old.old;
    if Arc::ptr_eq(&old.resource, &new.resource) {
        // Helm creates a release's new objects before it removes the old ones.
        new.operation = match new.resource.operation {
            replace @ Operation::Replace { .. } => replace,
            _ => Operation::Replace { create_first: true },
        };
        return;
    }
    if old.resource.cluster.is_uncertain {
        new.notes.push(format!(
            "The plan does not say which cluster {} was in, so the old object may be a different one with the same \
             name.",
            code(&old.resource.address)
        ));
        if let Some((old, new)) = new.old.as_mut().zip(new.new.as_ref()) {
            old.name.cluster.clone_from(&new.name.cluster);
        }
    }
    new.operation = Operation::Readdress;
    new.replace_paths.clear();
    new.former_resource = Some(old.resource);
}

/// A `removed` block at one address and an `import` at another move one object between two resources.
fn pair_forgotten_with_imported(changes: &mut [Option<ObjectChange>]) {
    let mut forgotten = HashMap::default();
    for (index, change) in changes.iter().enumerate() {
        if let Some(change) =
            change.as_ref().filter(|change| change.operation == Operation::Forget && can_be_paired(change))
        {
            forgotten.insert(without_cluster(change.name()), index);
        }
    }
    for index in 0..changes.len() {
        let Some(new) = changes[index].as_ref().filter(|new| new.resource.importing && can_be_paired(new)) else {
            continue;
        };
        let fits = |at: &&usize| **at != index && changes[**at].as_ref().is_some_and(|old| may_share_cluster(old, new));
        let former = forgotten.get(&without_cluster(new.name())).filter(fits).copied();
        if let Some(old) = former.and_then(|at| changes[at].take())
            && let Some(new) = &mut changes[index]
        {
            new.former_resource = Some(old.resource);
        }
    }
}
