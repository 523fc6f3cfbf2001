//! Finds updates to immutable fields. The fields that can never change come from a table that dry runs produced. Those
//! that depend on the object's state are in `conditional` and `claim`.

mod claim;
mod conditional;
pub mod put;

use std::sync::LazyLock;

use crate::config::Config;
use crate::diff::DiffedChange;
use crate::diff::Edit;
use crate::kube::tsv::rows;
use crate::objects::{Doubt, Problem, ProblemKind};
use crate::plan::Operation;
use crate::report::Path;
use crate::value::Value;

/// The fields that can never change. Each row starts with the kind, the group and the dotted path.
static ALWAYS: LazyLock<Vec<[&str; 4]>> = LazyLock::new(|| {
    rows::<4>(include_str!("../../../tables/immutable.tsv")).filter(|[.., refused]| *refused == "always").collect()
});

pub const USE_NEW_NAME: &str = "Undo the change, or create the object under a new name and remove the old one. \
    `-replace` also works, if it is acceptable for the object to be gone for a moment.";

/// One difference, and the object on both sides of it.
struct FieldUpdate<'a> {
    change: &'a DiffedChange,
    live: &'a Value,
    stored: &'a Value,
    difference: &'a Edit,
    storage_classes: &'a [&'a DiffedChange],
}

enum UpdateResult {
    Allowed,
    Refused(Problem),
    /// The field has no special case, so the table decides.
    Undecided,
}

impl FieldUpdate<'_> {
    fn is_within(&self, dotted: &str) -> bool {
        self.difference.path.is_within(dotted)
    }

    /// The difference's path, cut off after this many field names.
    fn up_to(&self, fields: usize) -> Path {
        let steps = &self.difference.path.0;
        let mut places = steps.iter().enumerate().filter(|(_, step)| step.as_field().is_some());
        Path(steps[..places.nth(fields - 1).map_or(steps.len(), |(at, _)| at + 1)].to_vec())
    }

    fn problem(&self, fields: usize, description: &str, fix: &str) -> Problem {
        Problem::new(ProblemKind::Immutable, self.up_to(fields), description, fix)
    }

    fn refused(&self, fields: usize, description: &str, fix: &str) -> UpdateResult {
        UpdateResult::Refused(self.problem(fields, description, fix))
    }

    fn by_table(&self) -> Option<Problem> {
        let (kind, group) = (self.change.kind(), self.change.group());
        let is_hit = |dotted| {
            self.is_within(dotted) || self.difference.new_value().is_unknown() && self.difference.path.touches(dotted)
        };
        let [_, _, dotted, _] = ALWAYS.iter().find(|row| row[0] == kind && row[1] == group && is_hit(row[2]))?;
        Some(self.problem(dotted.split('.').count(), "is immutable", fix_for(kind, dotted)))
    }
}

pub fn problems(
    change: &DiffedChange,
    live: &Value,
    stored: &Value,
    differences: &[Edit],
    storage_classes: &[&DiffedChange],
) -> Vec<Problem> {
    let mut found: Vec<Problem> = Vec::new();
    for difference in differences {
        let update = FieldUpdate { change, live, stored, difference, storage_classes };
        let problem = match conditional::update_result(&update) {
            UpdateResult::Allowed => None,
            UpdateResult::Refused(problem) => Some(problem),
            UpdateResult::Undecided => update.by_table(),
        };
        let Some(mut problem) = problem else { continue };
        if !difference.is_certain() && !conditional::is_made_headless(&update) && problem.doubt.is_none() {
            problem.doubt = Some(Doubt::Possible);
            problem.description += ", and the plan does not show whether its value changes";
        }
        match found.iter_mut().find(|earlier| earlier.path == problem.path) {
            Some(earlier) if problem.doubt.is_none() => *earlier = problem,
            Some(_) => {}
            None => found.push(problem),
        }
    }
    found
}

/// The fields that the team's configuration lists as immutable.
pub fn of_team(change: &DiffedChange, config: &Config) -> Vec<Problem> {
    let listed =
        config.immutable.iter().filter(|it| change.operation == Operation::Update && it.applies_to(change.name()));
    let edits = listed.filter_map(|listed| {
        let covers = |edit: &&crate::diff::Edit| {
            let holds_it =
                |side: &Option<Value>| side.as_ref().is_some_and(|side| holds(&listed.path, &edit.path, side));
            edit.variation.is_none() && (holds_it(&edit.before) || holds_it(&edit.after))
        };
        change.edits().iter().find(covers)
    });
    let problem = |edit: &crate::diff::Edit| {
        let doubt = edit.after.as_ref().is_some_and(Value::is_unknown).then_some(Doubt::Possible);
        Problem::new(
            ProblemKind::Immutable,
            edit.path.clone(),
            "is listed as immutable in the kubeplan configuration",
            USE_NEW_NAME,
        )
        .doubted(doubt)
    };
    edits.map(problem).collect()
}

/// Whether the value at `path` is or contains a field that the pattern names.
fn holds(pattern: &crate::config::PathPattern, path: &Path, value: &Value) -> bool {
    pattern.covers(path)
        || pattern.touches(path)
            && (value.is_unknown()
                || value.items().iter().any(|item| holds(pattern, path, item))
                || value.entries().any(|(key, member)| holds(pattern, &path.with(key), member)))
}

fn fix_for(kind: &str, dotted: &str) -> &'static str {
    match (kind, dotted) {
        ("StatefulSet", "spec.volumeClaimTemplates") => {
            "To grow the volumes, edit each of the StatefulSet's claims. To change the template, delete the \
             StatefulSet with `kubectl delete --cascade=orphan`, which leaves its pods running, and apply again."
        }
        ("StatefulSet", _) => {
            "Undo the change, or delete the StatefulSet with `kubectl delete --cascade=orphan`, which leaves its pods \
             running, and apply again."
        }
        ("PersistentVolume" | "PersistentVolumeClaim", _) => {
            "Undo the change, or create a new volume and copy the data over. Replacing this object can lose the data."
        }
        ("CustomResourceDefinition", _) => "Undo the change. Replacing the CRD would delete every object of its kind.",
        ("StorageClass", _) => {
            "Add a StorageClass under a new name, or recreate this one with `-replace`. Existing volumes are not \
             affected."
        }
        _ => USE_NEW_NAME,
    }
}
