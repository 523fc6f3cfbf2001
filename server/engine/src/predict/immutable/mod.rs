//! Fields that an update may not change. Those that never can come from a table that dry runs produced; those that
//! depend on the object's state are written out.

mod claim;
mod conditional;
pub mod put;

use std::sync::LazyLock;

use crate::config::Config;
use crate::diff::stored::Difference;
use crate::kube::tsv::rows;
use crate::objects::{Doubt, Objection, Sort, Subject};
use crate::plan::Operation;
use crate::report::Path;
use crate::value::Value;

/// Kind, group and dotted path.
static ALWAYS: LazyLock<Vec<[&str; 4]>> = LazyLock::new(|| {
    rows::<4>(include_str!("../../../tables/immutable.tsv")).filter(|[.., refused]| *refused == "always").collect()
});

pub const NEW_NAME: &str = "Undo the change, or create the object under a new name and remove the old one. \
                            `-replace` also works, if it may be gone for a moment.";

/// One difference, and the object on both sides of it.
struct Change<'a> {
    subject: &'a Subject,
    live: &'a Value,
    stored: &'a Value,
    difference: &'a Difference<'a>,
    storage_classes: &'a [&'a Subject],
}

enum Ruling {
    Allowed,
    Refused(Objection),
    /// The table decides.
    Open,
}

impl Change<'_> {
    fn is_within(&self, dotted: &str) -> bool {
        self.difference.path.is_within(dotted)
    }

    /// The difference's path, cut off after this many field names.
    fn up_to(&self, fields: usize) -> Path {
        let steps = &self.difference.path.0;
        let mut places = steps.iter().enumerate().filter(|(_, step)| step.as_field().is_some());
        Path(steps[..places.nth(fields - 1).map_or(steps.len(), |(at, _)| at + 1)].to_vec())
    }

    fn objection(&self, fields: usize, problem: &str, fix: &str) -> Objection {
        Objection::new(Sort::Immutable, self.up_to(fields), problem, fix)
    }

    fn refused(&self, fields: usize, problem: &str, fix: &str) -> Ruling {
        Ruling::Refused(self.objection(fields, problem, fix))
    }

    fn by_table(&self) -> Option<Objection> {
        let (kind, group) = (self.subject.kind(), self.subject.group());
        let is_hit = |dotted| {
            self.is_within(dotted) || self.difference.after.is_unknown() && self.difference.path.touches(dotted)
        };
        let [_, _, dotted, _] = ALWAYS.iter().find(|row| row[0] == kind && row[1] == group && is_hit(row[2]))?;
        Some(self.objection(dotted.split('.').count(), "is immutable", way_out(kind, dotted)))
    }
}

pub fn objections(
    subject: &Subject,
    live: &Value,
    stored: &Value,
    differences: &[Difference],
    storage_classes: &[&Subject],
) -> Vec<Objection> {
    let mut found: Vec<Objection> = Vec::new();
    for difference in differences {
        let change = Change { subject, live, stored, difference, storage_classes };
        let objection = match conditional::ruling(&change) {
            Ruling::Allowed => None,
            Ruling::Refused(objection) => Some(objection),
            Ruling::Open => change.by_table(),
        };
        let Some(mut objection) = objection else { continue };
        if !difference.is_certain() && !conditional::is_made_headless(&change) && objection.doubt.is_none() {
            objection.doubt = Some(Doubt::Possible);
            objection.problem += ", and the plan does not show whether it stays as it is";
        }
        match found.iter_mut().find(|earlier| earlier.path == objection.path) {
            Some(earlier) if objection.doubt.is_none() => *earlier = objection,
            Some(_) => {}
            None => found.push(objection),
        }
    }
    found
}

/// The fields that the team's configuration lists as immutable.
pub fn of_team(subject: &Subject, config: &Config) -> Vec<Objection> {
    let listed =
        config.immutable.iter().filter(|it| subject.operation == Operation::Update && it.applies_to(subject.name()));
    let edits = listed.filter_map(|listed| {
        let covers = |edit: &&crate::diff::Edit| {
            let holds_it =
                |side: &Option<Value>| side.as_ref().is_some_and(|side| holds(&listed.path, &edit.path, side));
            edit.variation.is_none() && (holds_it(&edit.before) || holds_it(&edit.after))
        };
        subject.edits().iter().find(covers)
    });
    let objection = |edit: &crate::diff::Edit| {
        let doubt = edit.after.as_ref().is_some_and(Value::is_unknown).then_some(Doubt::Possible);
        Objection::new(Sort::Immutable, edit.path.clone(), "is immutable, as the team's configuration says", NEW_NAME)
            .doubted(doubt)
    };
    edits.map(objection).collect()
}

/// Whether the value at `path` is, or has in it, a field that the pattern names.
fn holds(pattern: &crate::config::PathPattern, path: &Path, value: &Value) -> bool {
    pattern.covers(path)
        || pattern.touches(path)
            && (value.is_unknown()
                || value.items().iter().any(|item| holds(pattern, path, item))
                || value.entries().any(|(key, member)| holds(pattern, &path.with(key), member)))
}

fn way_out(kind: &str, dotted: &str) -> &'static str {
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
            "Undo the change, or create a new one and copy the data over. Replacing it can lose the data."
        }
        ("CustomResourceDefinition", _) => {
            "Undo the change. Replacing the definition would delete every object of its kind."
        }
        ("StorageClass", _) => {
            "Add a class under a new name, or recreate this one with `-replace`: existing volumes are not touched."
        }
        _ => NEW_NAME,
    }
}
