//! Pairs each old object with its new one by kind, namespace and name. Terraform pairs them by resource address, which
//! hides that an object is renamed, or moves to another resource.

use std::rc::Rc;

use foldhash::HashMap;

use super::ObjectChange;
use crate::plan::Operation;
use crate::report::{ObjectName, Route, code};

pub fn by_identity(changes: impl Iterator<Item = ObjectChange>) -> Vec<ObjectChange> {
    let mut halves: Vec<Option<ObjectChange>> = changes.flat_map(split).map(Some).collect();
    join(&mut halves, |half| half.name().name.is_some().then(|| without_cluster(half.name())), may_share_cluster);
    // If exactly one delete and one create of a kind are left in a resource, they are a rename.
    let place = |half: &ObjectChange| Some((Rc::as_ptr(&half.resource), half.name().kind.clone()));
    let mut crowds: HashMap<_, usize> = HashMap::default();
    for half in halves.iter().flatten().filter(|half| is_half(half)) {
        *crowds.entry(place(half)).or_default() += 1;
    }
    join(&mut halves, |half| place(half).filter(|_| crowds[&place(half)] == 2), |_, _| true);
    hand_over_forgotten(&mut halves);

    let mut changes: Vec<ObjectChange> = halves.into_iter().flatten().collect();
    changes.iter_mut().enumerate().for_each(|(index, change)| change.index = index);
    changes
}

fn without_cluster(name: &ObjectName) -> ObjectName {
    ObjectName { cluster: None, ..name.clone() }
}

fn may_share_cluster(old: &ObjectChange, new: &ObjectChange) -> bool {
    old.resource.cluster.is_uncertain || old.name().cluster == new.name().cluster
}

fn takes_part(change: &ObjectChange) -> bool {
    let resource = &change.resource;
    let is_object = !matches!(change.route, Route::Other | Route::Patch | Route::HelmRelease);
    let is_named_release = change.route == Route::HelmRelease && change.name().name.is_some();
    (is_object && change.name().kind.is_some() || is_named_release)
        && resource.deposed.is_none()
        && resource.deferred.is_none()
}

fn is_half(change: &ObjectChange) -> bool {
    takes_part(change) && matches!(change.operation, Operation::Create | Operation::Delete)
}

/// Splits a replacement that gives its resource a different object into a delete and a create.
fn split(mut change: ObjectChange) -> impl Iterator<Item = ObjectChange> {
    let is_replaced = matches!(change.operation, Operation::Replace { .. });
    let deleted = (is_replaced && takes_part(&change) && change.is_renamed()).then(|| {
        change.operation = Operation::Create;
        let mut deleted = ObjectChange::new(&change.resource, change.route, change.old.take(), None);
        deleted.operation = Operation::Delete;
        deleted
    });
    deleted.into_iter().chain([change])
}

/// Joins each delete and create that have the same key into one change.
fn join<Key: std::hash::Hash + Eq>(
    halves: &mut [Option<ObjectChange>],
    key: impl Fn(&ObjectChange) -> Option<Key>,
    fits: impl Fn(&ObjectChange, &ObjectChange) -> bool,
) {
    let key_if = |half: &Option<ObjectChange>, operation| {
        key(half.as_ref().filter(|h| h.operation == operation && is_half(h))?)
    };
    let mut deletes: HashMap<Key, Vec<usize>> = HashMap::default();
    for (index, half) in halves.iter().enumerate() {
        if let Some(key) = key_if(half, Operation::Delete) {
            deletes.entry(key).or_default().push(index);
        }
    }
    for index in 0..halves.len() {
        let Some(candidates) = key_if(&halves[index], Operation::Create).and_then(|key| deletes.get(&key)) else {
            continue;
        };
        let fitting =
            |at: &&usize| halves[**at].as_ref().zip(halves[index].as_ref()).is_some_and(|(old, new)| fits(old, new));
        if let Some(old) = candidates.iter().find(fitting).and_then(|at| halves[*at].take())
            && let Some(new) = &mut halves[index]
        {
            merge(old, new);
        }
    }
}

fn merge(old: ObjectChange, new: &mut ObjectChange) {
    new.old = old.old;
    if Rc::ptr_eq(&old.resource, &new.resource) {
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
fn hand_over_forgotten(changes: &mut [Option<ObjectChange>]) {
    let mut forgotten = HashMap::default();
    for (index, change) in changes.iter().enumerate() {
        if let Some(change) = change.as_ref().filter(|s| s.operation == Operation::Forget && takes_part(s)) {
            forgotten.insert(without_cluster(change.name()), index);
        }
    }
    for index in 0..changes.len() {
        let Some(new) = changes[index].as_ref().filter(|new| new.resource.importing && takes_part(new)) else {
            continue;
        };
        let fits = |at: &&usize| **at != index && changes[**at].as_ref().is_some_and(|old| may_share_cluster(old, new));
        let giver = forgotten.get(&without_cluster(new.name())).filter(fits).copied();
        if let Some(old) = giver.and_then(|at| changes[at].take())
            && let Some(new) = &mut changes[index]
        {
            new.former_resource = Some(old.resource);
        }
    }
}
