//! Pairs old and new objects by identity, since Terraform pairs them by address.

use std::rc::Rc;

use foldhash::HashMap;

use super::Subject;
use crate::plan::Operation;
use crate::report::{ObjectName, Route, code};

pub fn by_identity(subjects: impl Iterator<Item = Subject>) -> Vec<Subject> {
    let mut halves: Vec<Option<Subject>> = subjects.flat_map(split).map(Some).collect();
    join(&mut halves, |half| half.name().name.is_some().then(|| without_cluster(half.name())), may_share_cluster);
    // What is left at one address with one kind is a rename.
    let place = |half: &Subject| Some((Rc::as_ptr(&half.resource), half.name().kind.clone()));
    let mut crowds: HashMap<_, usize> = HashMap::default();
    for half in halves.iter().flatten().filter(|half| is_half(half)) {
        *crowds.entry(place(half)).or_default() += 1;
    }
    join(&mut halves, |half| place(half).filter(|_| crowds[&place(half)] == 2), |_, _| true);
    hand_over_forgotten(&mut halves);

    let mut subjects: Vec<Subject> = halves.into_iter().flatten().collect();
    subjects.iter_mut().enumerate().for_each(|(index, subject)| subject.index = index);
    subjects
}

fn without_cluster(name: &ObjectName) -> ObjectName {
    ObjectName { cluster: None, ..name.clone() }
}

fn may_share_cluster(old: &Subject, new: &Subject) -> bool {
    old.resource.cluster.is_uncertain || old.name().cluster == new.name().cluster
}

fn takes_part(subject: &Subject) -> bool {
    let resource = &subject.resource;
    let is_object = !matches!(subject.route, Route::Other | Route::Patch | Route::HelmRelease);
    let is_named_release = subject.route == Route::HelmRelease && subject.name().name.is_some();
    (is_object && subject.name().kind.is_some() || is_named_release)
        && resource.deposed.is_none()
        && resource.deferred.is_none()
}

fn is_half(subject: &Subject) -> bool {
    takes_part(subject) && matches!(subject.operation, Operation::Create | Operation::Delete)
}

/// An address that comes to hold another object is a delete and a create.
fn split(mut subject: Subject) -> impl Iterator<Item = Subject> {
    let is_replaced = matches!(subject.operation, Operation::Replace { .. });
    let deleted = (is_replaced && takes_part(&subject) && subject.is_renamed()).then(|| {
        subject.operation = Operation::Create;
        let mut deleted = Subject::new(&subject.resource, subject.route, subject.old.take(), None);
        deleted.operation = Operation::Delete;
        deleted
    });
    deleted.into_iter().chain([subject])
}

/// Makes one subject of each delete and create that have the same key.
fn join<Key: std::hash::Hash + Eq>(
    halves: &mut [Option<Subject>],
    key: impl Fn(&Subject) -> Option<Key>,
    fits: impl Fn(&Subject, &Subject) -> bool,
) {
    let key_if =
        |half: &Option<Subject>, operation| key(half.as_ref().filter(|h| h.operation == operation && is_half(h))?);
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

fn merge(old: Subject, new: &mut Subject) {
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
            "The plan does not say which cluster {} was in, so it may have been another object of the same name.",
            code(&old.resource.address)
        ));
        if let Some((old, new)) = new.old.as_mut().zip(new.new.as_ref()) {
            old.name.cluster.clone_from(&new.name.cluster);
        }
    }
    new.operation = Operation::Readdress;
    new.forcing.clear();
    new.former_resource = Some(old.resource);
}

/// `removed` at one address and `import` at another is one object changing hands.
fn hand_over_forgotten(subjects: &mut [Option<Subject>]) {
    let mut forgotten = HashMap::default();
    for (index, subject) in subjects.iter().enumerate() {
        if let Some(subject) = subject.as_ref().filter(|s| s.operation == Operation::Forget && takes_part(s)) {
            forgotten.insert(without_cluster(subject.name()), index);
        }
    }
    for index in 0..subjects.len() {
        let Some(new) = subjects[index].as_ref().filter(|new| new.resource.importing && takes_part(new)) else {
            continue;
        };
        let fits =
            |at: &&usize| **at != index && subjects[**at].as_ref().is_some_and(|old| may_share_cluster(old, new));
        let giver = forgotten.get(&without_cluster(new.name())).filter(fits).copied();
        if let Some(old) = giver.and_then(|at| subjects[at].take())
            && let Some(new) = &mut subjects[index]
        {
            new.former_resource = Some(old.resource);
        }
    }
}
