//! What the apply does to an object if nothing refuses it. Rules then mark the changes that fail.

use std::rc::Rc;

use foldhash::HashSet;

use crate::plan::Operation;
use crate::report::{Effect, Route};
use crate::subject::Subject;

pub fn effect(subject: &Subject) -> Effect {
    match subject.operation {
        _ if subject.resource.deferred.is_some() => Effect::Unknown,
        Operation::Keep | Operation::Forget | Operation::Read => Effect::None,
        Operation::Create => Effect::Create,
        Operation::Delete => Effect::Delete,
        Operation::Replace { .. } | Operation::Readdress => Effect::Replace,
        Operation::Update => update_effect(subject),
        Operation::Unrecognised => Effect::Unknown,
    }
}

/// A Helm release fails when one of its objects does.
pub fn fail_releases(subjects: &mut [Subject]) {
    let failing = subjects.iter().filter(|subject| subject.route == Route::Helm && subject.effect == Effect::Fails);
    let failed: HashSet<_> = failing.map(|subject| Rc::as_ptr(&subject.resource)).collect();
    for release in subjects.iter_mut().filter(|subject| subject.route == Route::HelmRelease) {
        if failed.contains(&Rc::as_ptr(&release.resource)) {
            release.effect = Effect::Fails;
        }
    }
}

fn update_effect(subject: &Subject) -> Effect {
    match subject.route {
        _ if subject.before().is_unknown() || subject.after().is_unknown() => Effect::Unknown,
        Route::Other => Effect::Update,
        Route::HelmRelease if subject.hides_objects => Effect::Unknown,
        Route::HelmRelease => Effect::Update,
        _ if rolls_pods(subject) => Effect::Rollout,
        _ if !subject.edits().is_empty() => Effect::Update,
        _ if subject.hashed_drift.is_some() => Effect::Unknown,
        _ => Effect::None,
    }
}

fn rolls_pods(subject: &Subject) -> bool {
    subject.group() == "apps"
        && matches!(subject.kind(), "Deployment" | "StatefulSet" | "DaemonSet")
        && subject.changes("spec.template")
}
