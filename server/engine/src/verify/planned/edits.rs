//! Looks for an approval of each field that an update or a replacement sets.

use super::{ChangeCheck, had_unknown_layers};
use crate::assemble::fingerprints;
use crate::diff::Edit;
use crate::report::{Field, Path, Shown, Side};
use crate::secrets::Place;
use crate::value::Value;
use crate::verify::findings::{Findings, named};
use crate::verify::values::{Comparison, Position, best};
use crate::verify::{Approved, paths};

const RESTARTED_AT: &str = "kubectl.kubernetes.io/restartedAt";

/// The two lists of fields that a change has.
#[derive(Clone, Copy, PartialEq)]
enum Part {
    Object,
    Settings,
}

impl ChangeCheck<'_> {
    pub(super) fn check_edits(&self, allowing: &[usize], findings: &mut Findings) {
        let (change, builder) = (self.change, self.verifier.builder);
        let (mut all, mut unapproved, mut left_out) = (Comparison::default(), Vec::new(), Vec::new());
        let mut overwritten = Vec::new();
        let settings = change.setting_edits.iter().map(|edit| (Part::Settings, edit));
        for (part, edit) in change.edits().iter().map(|edit| (Part::Object, edit)).chain(settings) {
            let field =
                if part == Part::Object { builder.shown_field(change, edit) } else { Some(builder.field(edit)) };
            let Some(field) = field else {
                left_out.push(edit);
                continue;
            };
            if part == Part::Settings && fingerprints::REPOSITORY_LOGIN.iter().any(|name| edit.path.is_within(name)) {
                findings.leaves_out(
                    &self.subject,
                    "has another login for its chart repository, which does not count as a change.",
                );
                continue;
            }
            let comparison = self.compare_edit(allowing, part, edit, &field);
            let is_refused = comparison.as_ref().is_none_or(|found| !found.different.is_empty());
            if is_refused && part == Part::Object && self.is_merged_with_others(allowing, &field) {
                continue;
            }
            if !is_refused && self.has_other_old_value(allowing, part, edit, &field) {
                overwritten.push(field.path.clone());
            }
            match comparison {
                Some(comparison) => all.extend(comparison),
                None if self.undoes_scaling(allowing, edit, &field) => {
                    findings.note(&self.subject, "was scaled outside Terraform, and the apply sets its replicas back.");
                }
                None if undoes_restart(edit) => {
                    findings.note(
                        &self.subject,
                        "was restarted with kubectl, and the apply removes that annotation, which replaces its pods.",
                    );
                }
                None if allowing.iter().any(|index| had_unknown_layers(&self.approved[*index]))
                    && edit.path.is_within("values") =>
                {
                    all.unknown.push(field.path);
                }
                // Provider 3 works these out anew for every upgrade.
                None if part == Part::Settings && !allowing.is_empty() && !edit.is_certain() => {}
                None => unapproved.push(field),
            }
        }
        if !left_out.is_empty() {
            self.check_left_out(allowing, &left_out, &mut all, findings);
        }
        findings.add(&self.subject, all);
        if !overwritten.is_empty() {
            let what =
                format!("has changed in {} since the approval, and the apply overwrites that.", named(&overwritten));
            findings.note(&self.subject, &what);
        }
        if !unapproved.is_empty() {
            let what = match unapproved.iter().all(|field| field.drifted) {
                true => "was changed outside Terraform after the approval, and the apply undoes that.",
                false => "has changes that were not approved.",
            };
            findings.differs(&self.subject, what, unapproved);
        }
    }

    /// Once a refresh is saved in the state, the scaling no longer shows as drift. The approved object then tells.
    fn undoes_scaling(&self, allowing: &[usize], edit: &Edit, field: &Field) -> bool {
        let is_as_approved = |index: &usize| {
            let replicas = paths::in_shown(self.approved[*index].change.object.as_ref(), &field.path.0).0;
            replicas.is_some() && replicas == field.after.as_ref()
        };
        edit.path == Path::dotted("spec.replicas") && (edit.drifted || allowing.iter().any(is_as_approved))
    }

    fn has_other_old_value(&self, allowing: &[usize], part: Part, edit: &Edit, field: &Field) -> bool {
        let all = allowing.iter().flat_map(|index| fields(&self.approved[*index], part));
        let same: Vec<_> = all.filter(|approved| approved.path == field.path).collect();
        edit.is_certain() && !same.is_empty() && same.iter().all(|approved| approved.before != field.before)
    }

    /// The edits that `omit` leaves out of a diff, and the descriptions in a CRD.
    fn check_left_out(&self, allowing: &[usize], edits: &[&Edit], all: &mut Comparison, findings: &mut Findings) {
        let has = |index: &usize| {
            self.approved[*index].comparer.has(|taker| fingerprints::of_left_out(taker, self.change, edits))
        };
        let results: Vec<_> = allowing.iter().map(has).collect();
        let paths: Vec<Path> = edits.iter().map(|edit| self.verifier.builder.redactor.show_path(&edit.path)).collect();
        let is_omitted = |edit: &&Edit| {
            let sides = || edit.before.iter().chain(&edit.after);
            self.verifier.builder.omitted(self.change).any(|it| sides().any(|side| it.is_in(&edit.path, side)))
        };
        match results.iter().find_map(|result| result.err()) {
            _ if results.contains(&Ok(true)) => {}
            Some(why) if edits.iter().any(is_omitted) => {
                all.undecided.extend(paths.into_iter().map(|path| (path, why)))
            }
            Some(_) => findings.leaves_out(
                &self.subject,
                "changes descriptions in its schema, which are compared only with a fingerprint key.",
            ),
            None => {
                let what = format!(
                    "has other changes than were approved, in fields that its diff leaves out: {}.",
                    named(&paths)
                );
                findings.differs(&self.subject, &what, Vec::new());
            }
        }
    }

    /// Returns `None` if no approval says anything about the field.
    fn compare_edit(&self, allowing: &[usize], part: Part, edit: &Edit, field: &Field) -> Option<Comparison> {
        let compare = |index: &usize| {
            let approved = &self.approved[*index];
            let mut comparison = self
                .compare_with(approved, part, edit, field)
                .filter(|_| !self.is_overtaken(*index, part, edit, field))?;
            self.excuse_unknown_layers(approved, &mut comparison);
            Some(comparison)
        };
        let comparison = best(allowing.iter().filter_map(compare));
        // Two merges may each have added a key to a map that was not there.
        let added = edit.after.as_ref().filter(|_| edit.before.is_none() && allowing.len() > 1).and_then(Value::as_map);
        let Some(added) = added.filter(|_| comparison.as_ref().is_none_or(|found| !found.different.is_empty())) else {
            return comparison;
        };
        let mut all = Comparison::default();
        for (key, member) in added.iter() {
            let edit = Edit { path: edit.path.with(key), after: Some(member.clone()), ..edit.clone() };
            match self.compare_edit(allowing, part, &edit, &self.verifier.builder.field(&edit)) {
                Some(found) => all.extend(found),
                None => return comparison,
            }
        }
        Some(all)
    }

    fn root(&self, part: Part) -> Place {
        if part == Part::Object {
            fingerprints::object_place(self.change)
        } else {
            fingerprints::settings_place(self.change)
        }
    }

    fn compare_with(&self, approved: &Approved<'_>, part: Part, edit: &Edit, field: &Field) -> Option<Comparison> {
        let around = fields(approved, part).iter().filter(|approved| field.path.starts_with(&approved.path));
        // A list can have one field for its new order and others for its items.
        let around = around.filter(|approved| approved.variation.is_none() || approved.path == field.path);
        // Nobody who approved a new object has seen what was changed in it later.
        let is_later_drift = edit.drifted && approved.change.actions == ["create"];
        let is_whole = approved.does("create")
            || approved.change.whole == Some(Side::After)
            || approved.change.object == Some(Shown::Unknown);
        let mut starts: Vec<(usize, Option<&Shown>)> =
            around.map(|approved| (approved.path.0.len(), approved.after.as_ref())).collect();
        if starts.is_empty() && is_whole && !is_later_drift && part == Part::Object {
            starts.push((0, approved.change.object.as_ref()));
        }
        best(starts.into_iter().map(|(start, value)| {
            let (shown, taken) = paths::in_shown(value, &field.path.0[start..]);
            let path = Path(edit.path.0[..start + taken].to_vec());
            let whole = if part == Part::Object { self.change.after() } else { &self.change.latest().settings };
            let planned = if path == edit.path { edit.after.clone() } else { paths::in_value(whole, &path.0) };
            let at = Position { is_secret: field.hides_something(), ..Position::new(&self.root(part), &path) };
            approved.comparer.compare(&at, shown, planned.as_ref())
        }))
    }

    /// Whether the field now holds what a newer merge gave it, so that this approval's value would undo that merge.
    fn is_overtaken(&self, index: usize, part: Part, edit: &Edit, field: &Field) -> bool {
        let at = Position::new(&self.root(part), &edit.path);
        let is_old_value = |approved: &Approved<'_>, side: fn(&Field) -> &Option<Shown>| {
            let mut same = fields(approved, part).iter().filter(|approved| approved.path == field.path);
            same.any(|same| approved.comparer.compare(&at, side(same).as_ref(), edit.before.as_ref()).is_same())
        };
        self.approved[..index].iter().any(|newer| is_old_value(newer, |field| &field.after))
            && !is_old_value(&self.approved[index], |field| &field.before)
    }
}

fn fields<'f>(approved: &Approved<'f>, part: Part) -> &'f [Field] {
    if part == Part::Object { &approved.change.fields } else { &approved.change.settings }
}

/// Whether the edit only removes the annotation that `kubectl rollout restart` sets.
fn undoes_restart(edit: &Edit) -> bool {
    let is_only_key = || edit.old_value().as_map().is_some_and(|map| map.len() == 1 && map.get(RESTARTED_AT).is_some());
    edit.after.is_none() && (edit.path.fields().next_back() == Some(RESTARTED_AT) || is_only_key())
}
