//! Edits that leave the stored object as it was.

use crate::diff::Edit;
use crate::diff::stored::{Difference, find};
use crate::objects::{Objection, Sort, Subject};
use crate::report::Route;
use crate::value::Value;

/// Removals that the server undoes.
pub fn kept_by_server(subject: &Subject, differences: &[Difference]) -> Vec<Objection> {
    let kept = |edit: &Edit| {
        let name = edit.path.fields().next_back()?;
        let is_changed = |name| differences.iter().any(|difference| difference.path.fields().next_back() == Some(name));
        let (problem, fix) = match name {
            "serviceAccountName" if !is_changed(name) => (
                "is put back by the server, which copies it from the deprecated `serviceAccount`",
                "Set `serviceAccountName: default` instead of leaving it out.",
            ),
            "clusterIP" if edit.before.as_ref()?.as_str() == Some("None") && !is_changed(name) => (
                "is put back by the server, so the Service stays headless",
                "Recreate the Service with `-replace`, or under a new name.",
            ),
            _ if subject.is("", "Secret")
                && edit.path.is_within("stringData")
                && edit.path.0.len() == 2
                && !is_changed(name) =>
            {
                subject.after().get("data").get(name).is_null().then_some((
                    "stays in the Secret, because the server keeps it under `data`, which the update does not touch",
                    "Write the Secret with `data`, or recreate it with `-replace`.",
                ))?
            }
            _ => return None,
        };
        Some(Objection::new(Sort::Ignored, edit.path.clone(), problem, fix))
    };
    let removals = subject.edits().iter().filter(|edit| edit.after.is_none() && subject.route != Route::Patch);
    removals.filter_map(kept).collect()
}

/// New values that are not stored, for a cause that no other objection gives.
pub fn dropped(subject: &Subject, live: &Value, stored: &Value, explained: &[Objection]) -> Vec<Objection> {
    let dropped = |edit: &Edit| {
        let wanted = edit.after.as_ref().filter(|it| edit.variation.is_none() && !it.holds_unknown())?;
        let held = find(stored, &edit.path)?;
        let is_lost = held.is_null() || held.scalar_text().zip(wanted.scalar_text()).is_some_and(|(a, b)| a != b);
        let overlaps = |other: &Objection| other.path.fields().zip(edit.path.fields()).all(|(a, b)| a == b);
        let is_dropped = is_lost && Some(held) == find(live, &edit.path) && !explained.iter().any(overlaps);
        let problem = match subject.route {
            Route::Typed => "is left out by the provider, or dropped by the server, beside the object's other fields",
            _ => "is dropped by the server beside the object's other fields",
        };
        let fix = "Check the fields that it depends on, such as the type or policy beside it.";
        is_dropped.then(|| Objection::new(Sort::Ignored, edit.path.clone(), problem, fix))
    };
    // `kubernetes_manifest` fails on these instead, and a Secret's `stringData` is stored under another name.
    let is_judged = matches!(subject.route, Route::Typed | Route::Kubectl | Route::Helm) && !subject.is("", "Secret");
    subject.edits().iter().filter(|_| is_judged).filter_map(dropped).collect()
}
