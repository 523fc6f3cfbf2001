//! What becomes of a Helm release's other objects when one of them is refused.
//!
//! Helm goes through the objects in order. It stops at a create that fails, but carries on past an update that fails.
//! Either way it then skips the deletions. Under `atomic` it undoes what it has done, as far as its rollback gets.

use std::sync::Arc;

use foldhash::HashMap;

use super::PredictedChange;
use crate::objects::ProblemKind;
use crate::plan::Operation;
use crate::report::{Effect, Route, counted};

const NOT_REACHED: &str = "Helm fails before it gets to this object. This change happens once that failure is fixed.";
const ROLLED_BACK: &str = "Helm makes this change, and undoes it when the release fails.";

/// A Helm release fails when one of its objects does.
pub fn fail_releases(changes: &mut [PredictedChange]) {
    let mut by_release: HashMap<_, Vec<&mut PredictedChange>> = HashMap::default();
    for change in changes.iter_mut().filter(|change| matches!(change.route, Route::Helm | Route::HelmRelease)) {
        by_release.entry(Arc::as_ptr(&change.resource)).or_default().push(change);
    }
    for mut objects in by_release.into_values() {
        let mut releases: Vec<_> = objects.extract_if(.., |change| change.route == Route::HelmRelease).collect();
        let Some(release) = releases.last_mut().filter(|_| objects.iter().any(|it| it.effect == Effect::Fails)) else {
            continue;
        };
        release.effect = Effect::Fails;
        // The provider's own manifest does not keep the order of the objects.
        if release.provider_facts.is_rendered && release.operation == Operation::Update {
            let note = end_upgrade(&mut objects, release.setting("atomic").is_true());
            release.change.notes.push(note);
        }
    }
}

/// Corrects the effects of the objects, and returns a note for the release.
fn end_upgrade(objects: &mut [&mut PredictedChange], is_atomic: bool) -> String {
    // Helm checks who owns each new object before it touches any.
    let is_taken =
        |object: &PredictedChange| object.problems.iter().any(|it| it.kind == ProblemKind::Exists && it.is_refusal());
    let (mut has_stopped, mut applied) = (objects.iter().any(|object| is_taken(object)), 0);
    let stops_rollback = |it: &&&mut PredictedChange| it.provider_facts.outlasts_rollback && it.new.is_none();
    let obstacle = objects.iter().find(stops_rollback).filter(|_| !has_stopped).map(|it| it.label());
    for object in objects {
        match object.effect {
            Effect::Fails => has_stopped |= object.old.is_none(),
            Effect::None => {}
            effect if has_stopped || effect == Effect::Delete => {
                (object.effect, object.reaches_cluster) = (Effect::None, false);
                object.change.notes.push(NOT_REACHED.into());
            }
            _ => {
                applied += 1;
                if is_atomic && !object.provider_facts.outlasts_rollback {
                    object.effect = Effect::None;
                    object.change.notes.push(ROLLED_BACK.into());
                }
            }
        }
    }
    let others = counted(applied, "other object");
    match (applied, is_atomic) {
        (_, true) if let Some(obstacle) = obstacle => format!(
            "The upgrade fails after it has changed {others}. The rollback of `atomic = true` then fails too, at {obstacle}, \
             which the upgrade has not removed. The changes to the objects that Helm installs after that one stay."
        ),
        (0, true) => "The upgrade fails with no object changed, and `atomic = true` rolls the release back.".into(),
        (0, false) => "The upgrade fails with no object changed, and leaves the release in the state `failed`.".into(),
        (_, true) => {
            format!("The upgrade fails after it has changed {others}. `atomic = true` then rolls all of that back.")
        }
        (_, false) => format!(
            "The upgrade fails halfway: it has changed {others} by then, and nothing rolls that back. The release is left \
             in the state `failed`."
        ),
    }
}
