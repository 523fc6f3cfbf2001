//! Says what a change to a role, a binding or a CRD means. It works on masked objects, so it can show nothing that the
//! diff hides.

mod permissions;
mod schema;

use std::collections::BTreeSet;

use foldhash::HashMap;

pub use permissions::KEPT;

use super::ReportBuilder;
use crate::predict::PredictedChange;
use crate::report::{Field, Outline, OutlineLine, Path, Route, Shown, Sign, on_one_line};

/// More lines than this are no help, and the diff is shown instead.
const MAX_LINES: usize = 200;

static ABSENT: Shown = Shown::Null;

impl ReportBuilder<'_> {
    /// `fields` are the change's masked fields.
    pub(super) fn outline(&self, change: &PredictedChange, fields: &[Field]) -> Option<Outline> {
        let dotted = path_of(change.group(), change.kind()).filter(|_| change.route != Route::Patch)?;
        let mut own =
            fields.iter().filter(|field| field.path.touches(dotted) || field.path.touches("roleRef")).peekable();
        let is_whole = change.old_state().is_none() || change.new_state().is_none();
        // A field can hide more than its object does, such as the value that a secret replaces.
        if own.peek().is_none() && !is_whole || own.any(Field::hides_something) {
            return None;
        }
        let [before, after] = [change.before(), change.after()].map(|side| {
            let mut shown = self.redactor.show(side);
            self.omitted(change).for_each(|omitted| omitted.leave_out_of(&mut shown));
            shown
        });
        [&before, &after].iter().all(|side| **side != Shown::Unknown).then(|| of(dotted, &before, &after))?
    }

    /// The subjects that the plan's bindings give each changed role to, by the index of the role's change.
    pub(super) fn holders(&self, changes: &[PredictedChange]) -> HashMap<usize, BTreeSet<String>> {
        let roles = changes.iter().filter(|it| it.is_reported() && path_of(it.group(), it.kind()) == Some("rules"));
        let roles: HashMap<_, usize> = roles
            .map(|it| ((&it.name().cluster, it.name().namespace.as_deref(), it.name().name.as_deref()), it.index))
            .collect();
        let mut holders: HashMap<usize, BTreeSet<String>> = HashMap::default();
        for binding in
            changes.iter().filter(|it| !roles.is_empty() && path_of(it.group(), it.kind()) == Some("subjects"))
        {
            let body = &binding.latest().body;
            let namespace =
                binding.name().namespace.as_deref().filter(|_| body.at("roleRef.kind").as_str() == Some("Role"));
            if let Some(role) = roles.get(&(&binding.name().cluster, namespace, body.at("roleRef.name").as_str())) {
                let mut shown = self.redactor.show(body);
                self.omitted(binding).for_each(|omitted| omitted.leave_out_of(&mut shown));
                holders.entry(*role).or_default().extend(permissions::subjects(
                    &shown,
                    binding.name().namespace.as_deref().map(|it| self.redactor.mask(it)).as_deref(),
                ));
            }
        }
        holders
    }
}

/// The dotted path that an object of this kind has an outline of.
fn path_of(group: &str, kind: &str) -> Option<&'static str> {
    match (group, kind) {
        ("rbac.authorization.k8s.io", "Role" | "ClusterRole") => Some("rules"),
        ("rbac.authorization.k8s.io", "RoleBinding" | "ClusterRoleBinding") => Some("subjects"),
        ("apiextensions.k8s.io", "CustomResourceDefinition") => Some("spec.versions"),
        _ => None,
    }
}

/// A side that does not exist is `Null`. `None` if the objects are not as their kind requires, or are not all known.
fn of(dotted: &str, before: &Shown, after: &Shown) -> Option<Outline> {
    let is_readable = |object: &Shown| {
        let part = dotted.split('.').fold(object, member);
        matches!(part, Shown::Null | Shown::List(_)) && is_plain(part) && is_plain(member(object, "roleRef"))
    };
    let mut lines = match dotted {
        _ if !is_readable(before) || !is_readable(after) => return None,
        "rules" => permissions::of_role(before, after)?,
        "subjects" => permissions::of_binding(before, after),
        _ => schema::of_crd(before, after),
    };
    lines.sort_by_key(|line| line.sign);
    (lines.len() <= MAX_LINES).then(|| Outline { path: Path::dotted(dotted), lines })
}

/// Whether nothing in the value is hidden or unknown. A schema's descriptions are in no outline.
fn is_plain(value: &Shown) -> bool {
    match value {
        Shown::List(items) => items.iter().all(is_plain),
        Shown::Map(entries) => {
            entries.iter().all(|(key, it)| key == "description" && !matches!(it, Shown::Map(_)) || is_plain(it))
        }
        leaf => *leaf != Shown::Unknown && !leaf.hides_something(),
    }
}

fn line(sign: Sign, text: impl AsRef<str>) -> OutlineLine {
    OutlineLine { sign, text: on_one_line(text.as_ref()) }
}

fn member<'a>(value: &'a Shown, key: &str) -> &'a Shown {
    value.get(key).unwrap_or(&ABSENT)
}

fn items(value: &Shown) -> &[Shown] {
    if let Shown::List(items) = value { items } else { &[] }
}

fn keys(value: &Shown) -> impl Iterator<Item = &str> {
    let entries = if let Shown::Map(entries) = value { &entries[..] } else { &[] };
    entries.iter().map(|(key, _)| key.as_str())
}
