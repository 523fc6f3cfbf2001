//! Removals that the server undoes.

use super::differences::Difference;
use super::{Objection, Sort};
use crate::diff::Edit;
use crate::report::Route;
use crate::subject::Subject;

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
