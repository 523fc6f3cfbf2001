//! Finds edits that have no effect, because the object that the API server stores keeps its old value.

use foldhash::HashSet;

use crate::diff::{DiffedChange, Edit};
use crate::objects::{Problem, ProblemKind};
use crate::report::Route;
use crate::value::{Finder, Value};

/// Removals that the server undoes.
pub fn kept_by_server(change: &DiffedChange, differences: &[Edit]) -> Vec<Problem> {
    let changed: HashSet<&str> = differences.iter().filter_map(|edit| edit.path.fields().next_back()).collect();
    let kept = |edit: &Edit| {
        let name = edit.path.fields().next_back()?;
        let is_changed = |name| changed.contains(name);
        let (description, fix) = match name {
            "serviceAccountName" if !is_changed(name) => (
                "keeps its old value, because the API server copies it back from the deprecated `serviceAccount` field",
                "Set `serviceAccountName: default` instead of leaving the field out.",
            ),
            "clusterIP" if edit.before.as_ref()?.as_str() == Some("None") && !is_changed(name) => (
                "keeps its old value, because the API server puts it back. The Service stays headless",
                "Recreate the Service with `-replace`, or create one under a new name.",
            ),
            _ if change.is("", "Secret")
                && edit.path.is_within("stringData")
                && edit.path.0.len() == 2
                && !is_changed(name) =>
            {
                change.after().get("data").get(name).is_null().then_some((
                    "stays in the Secret. The API server stores the value under `data`, which the update does not \
                     touch",
                    "Write the Secret with `data`, or recreate it with `-replace`.",
                ))?
            }
            _ => return None,
        };
        Some(Problem::new(ProblemKind::Ignored, edit.path.clone(), description, fix))
    };
    let removals = change.edits().iter().filter(|edit| edit.after.is_none() && change.route != Route::Patch);
    removals.filter_map(kept).collect()
}

/// New values that are not stored, for a reason that none of the `explained` problems gives.
pub fn dropped(change: &DiffedChange, live: &Value, stored: &Value, explained: &[Problem]) -> Vec<Problem> {
    let (mut live, mut stored) = (Finder::new(live), Finder::new(stored));
    let dropped = |edit: &Edit| {
        let wanted = edit.after.as_ref().filter(|it| edit.variation.is_none() && !it.holds_unknown())?;
        let held = stored.find(&edit.path)?;
        let is_lost = held.is_null() || held.scalar_text().zip(wanted.scalar_text()).is_some_and(|(a, b)| a != b);
        let overlaps = |other: &Problem| other.path.fields().zip(edit.path.fields()).all(|(a, b)| a == b);
        let is_dropped = is_lost && Some(held) == live.find(&edit.path) && !explained.iter().any(overlaps);
        let description = match change.route {
            Route::Typed => "is left out by the provider or dropped by the API server, given the object's other fields",
            _ => "is dropped by the API server, given the object's other fields",
        };
        let fix = "Check the fields that this one depends on, such as a type or a policy next to it.";
        is_dropped.then(|| Problem::new(ProblemKind::Ignored, edit.path.clone(), description, fix))
    };
    // `kubernetes_manifest` fails on these instead, and a Secret's `stringData` is stored under another name.
    let is_judged = matches!(change.route, Route::Typed | Route::Kubectl | Route::Helm) && !change.is("", "Secret");
    change.edits().iter().filter(|_| is_judged).filter_map(dropped).collect()
}
