//! Looks for an approval of each change in the new plan: of its action, and of each field that it sets.

use foldhash::HashSet;

use super::findings::{Findings, Subject, named};
use super::values::{Comparer, Comparison, Position};
use super::{Approved, Merge, Verifier, paths};
use crate::assemble::{fingerprints, whole_object};
use crate::diff::{DiffedChange, Edit};
use crate::plan::Operation;
use crate::report::{Field, Path, Route, Shown, Side, code};
use crate::secrets::Place;
use crate::value::Value;

const RESTARTED_AT: &str = "kubectl.kubernetes.io/restartedAt";

/// The two lists of fields that a change has.
#[derive(Clone, Copy, PartialEq)]
enum Part {
    Object,
    Settings,
}

pub fn check_changes(verifier: &Verifier<'_>, changes: &[DiffedChange], findings: &mut Findings) {
    let is_acted_on = |change: &&DiffedChange| {
        change.is_reported() && change.operation != Operation::Read && change.resource.deferred.is_none()
    };
    let mut comparable_charts = HashSet::default();
    for change in changes.iter().filter(is_acted_on) {
        if change.route == Route::Helm && !comparable_charts.contains(&change.resource.address) {
            continue;
        }
        let check = ChangeCheck {
            verifier,
            change,
            subject: verifier.subject(change),
            approved: verifier.approved_for(change),
        };
        check.run(findings);
        if change.route == Route::HelmRelease && change.new.is_some() && !check.approved.is_empty() {
            match check.why_chart_is_not_compared() {
                Some(why) => findings
                    .leaves_out(&check.subject, &format!("is compared without its chart's objects, because {why}.")),
                None => _ = comparable_charts.insert(&change.resource.address),
            }
        }
    }
}

/// An output that only the new plan updates follows a value that was refreshed, and changes nothing in a cluster.
pub fn check_outputs(verifier: &Verifier<'_>, comparers: &[Comparer<'_>], edits: &[Edit], findings: &mut Findings) {
    let subject = Subject { address: "output".into(), label: "An output".into() };
    let (mut all, mut unapproved, mut refreshed) = (Comparison::default(), Vec::new(), Vec::new());
    for edit in edits {
        let field = verifier.builder.field(edit);
        let at = Position {
            is_secret: field.hides_something(),
            ..Position::new(&fingerprints::outputs_place(), &edit.path)
        };
        let approvals = verifier.approvals.iter().zip(comparers).filter(|(approval, _)| approval.merge != Merge::Later);
        let comparisons = approvals.filter_map(|(approval, comparer)| {
            let approved = approval.report.outputs.iter().find(|approved| field.path.starts_with(&approved.path))?;
            let (shown, taken) = paths::in_shown(approved.after.as_ref(), &field.path.0[approved.path.0.len()..]);
            let is_reached = approved.path.0.len() + taken == field.path.0.len() || shown == Some(&Shown::Unknown);
            is_reached.then(|| comparer.compare(&at, shown, edit.after.as_ref()))
        });
        match best(comparisons) {
            Some(comparison) => all.extend(comparison),
            None if field.path.0.len() > 1 || field.before.is_some() && field.after.is_some() => {
                refreshed.push(field.path)
            }
            None => unapproved.push(field),
        }
    }
    findings.add(&subject, all);
    if !unapproved.is_empty() {
        findings.differs(&subject, "is added or removed, which was not approved.", unapproved);
    }
    if !refreshed.is_empty() {
        findings.leaves_out(&subject, &format!("changes that no approved plan changed: {}.", named(&refreshed)));
    }
}

/// The first that finds no difference, or else the newest approval's.
fn best(comparisons: impl Iterator<Item = Comparison>) -> Option<Comparison> {
    comparisons.min_by_key(|comparison| !comparison.is_same())
}

impl Verifier<'_> {
    pub(super) fn subject(&self, change: &DiffedChange) -> Subject {
        Subject { address: self.address(change), label: self.builder.redactor.show_prose(&change.label()) }
    }
}

struct ChangeCheck<'a> {
    verifier: &'a Verifier<'a>,
    change: &'a DiffedChange,
    subject: Subject,
    approved: Vec<Approved<'a>>,
}

impl<'a> ChangeCheck<'a> {
    fn run(&self, findings: &mut Findings) {
        let allowing: Vec<usize> = (0..self.approved.len()).filter(|index| self.allows_action(*index)).collect();
        let is_update = self.change.operation == Operation::Update && !self.is_adopted();
        let has_edits = !self.change.edits().is_empty() || !self.change.setting_edits.is_empty();
        if allowing.is_empty() && !(is_update && (has_edits || self.only_undoes_hashed_scaling())) {
            return self.refuse_action(findings);
        }
        match self.change.operation {
            _ if self.change.new.is_none() => {}
            Operation::Create => self.check_whole(&allowing, findings),
            Operation::Replace { .. } if self.is_tainted() => self.check_whole(&allowing, findings),
            _ if self.change.after().is_unknown() => self.check_whole(&allowing, findings),
            _ => self.check_edits(&allowing, findings),
        }
        if self.only_undoes_hashed_scaling() {
            findings.note(&self.subject, "was scaled outside Terraform, and the apply sets its replicas back.");
        } else if self.change.hashed_drift.is_some() {
            findings.leaves_out(
                &self.subject,
                "differs from its YAML in the cluster, and the plan holds only hashes of the live values.",
            );
        }
        let setting = |name: &str| self.change.setting(name);
        if !setting("set_wo_revision").is_null() || !setting("data_wo_revision").is_null() {
            findings.leaves_out(&self.subject, "has write-only values, which no plan holds.");
        }
    }

    fn is_tainted(&self) -> bool {
        self.change.resource.reason == "replace_because_tainted"
    }

    fn is_adopted(&self) -> bool {
        self.change.route != Route::Helm
            && (self.change.resource.previous_address.is_some() || self.change.resource.importing)
    }

    fn only_undoes_hashed_scaling(&self) -> bool {
        self.change.hashed_drift.as_ref().is_some_and(|fields| fields == &["spec.replicas"])
    }

    /// Whether an approval has the same action, or one that leaves this action to do after an apply that stopped halfway.
    fn allows_action(&self, index: usize) -> bool {
        let (approved, resource) = (&self.approved[index], &self.change.resource);
        let (creates, deletes) = (approved.does("create"), approved.does("delete"));
        let is_at_old_address = approved.change.address != self.subject.address;
        let is_undone = |by: Side| self.approved[..index].iter().any(|newer| newer.change.whole == Some(by));
        let is_same_move = resource.previous_address.as_ref().is_none_or(|previous| {
            approved.change.previous_address.as_deref() == Some(&*self.verifier.builder.redactor.mask_name(previous))
        });
        match self.change.operation {
            _ if approved.approval.merge == Merge::Later => false,
            _ if self.change.route == Route::Helm => {
                approved.change.actions == resource.actions
                    || approved.change.whole.is_some() == (self.change.old.is_none() || self.change.new.is_none())
            }
            Operation::Delete if resource.deposed.is_some() => deletes,
            Operation::Delete if is_at_old_address => deletes || self.change.former_resource.is_none() && creates,
            _ if is_at_old_address || !is_same_move => false,
            Operation::Delete => deletes && !creates && !approved.change.deposed && !is_undone(Side::After),
            Operation::Create => creates && !is_undone(Side::Before),
            Operation::Replace { .. } if self.is_tainted() => creates,
            Operation::Readdress => creates && approved.change.previous_address.is_some(),
            Operation::Update => creates || approved.does("update"),
            _ => approved.change.actions == resource.actions,
        }
    }

    fn refuse_action(&self, findings: &mut Findings) {
        let (change, builder) = (self.change, self.verifier.builder);
        let what = match change.operation {
            Operation::Create if change.was_deleted_outside => "was deleted outside Terraform, and is created again",
            Operation::Create => "is created",
            Operation::Delete => "is deleted",
            Operation::Replace { .. } | Operation::Readdress => "is replaced",
            Operation::Forget => "is removed from the state",
            _ if change.resource.importing => "is imported",
            _ if change.resource.previous_address.is_some() => "moves to another address",
            _ => "is updated",
        };
        let instead = match self.approved.iter().find(|approved| approved.approval.merge != Merge::Later) {
            Some(approved) => format!("but the approved action was {}", code(approved.change.actions.join(", then "))),
            None => "which was not approved".into(),
        };
        let fields = change.edits().iter().filter_map(|edit| builder.shown_field(change, edit)).collect();
        findings.differs(&self.subject, &format!("{what}, {instead}."), fields);
    }

    fn check_whole(&self, allowing: &[usize], findings: &mut Findings) {
        let (change, object) = (self.change, whole_object(self.change));
        let at = Position::new(&fingerprints::object_place(change), &Path::default());
        let approvals = || allowing.iter().map(|index| &self.approved[*index]);
        let compare = |approved: &Approved<'_>| {
            let is_omitted = self.verifier.builder.omitted(change).any(|omitted| omitted.is_in(&object));
            let comparer = Comparer { may_omit: approved.change.omits || is_omitted, ..approved.comparer };
            let mut comparison =
                comparer.compare(&at, approved.change.object.as_ref(), Some(&object).map(AsRef::as_ref));
            self.excuse_unknown_layers(approved, &mut comparison);
            comparison
        };
        match best(approvals().map(compare)) {
            Some(comparison) => findings.add(&self.subject, comparison),
            None => return self.refuse_action(findings),
        }
        if change.route == Route::Helm || change.after().is_unknown() && change.operation == Operation::Update {
            return;
        }
        let place = fingerprints::settings_place(change);
        let (mut other, mut is_uncompared) = (Vec::new(), false);
        for (name, value) in fingerprints::new_settings(change).filter(|(_, value)| !value.holds_unknown()) {
            let has = |approved: &Approved<'_>, value| {
                approved.comparer.has(|taker| taker.of(&place.field(name), Some(value)))
            };
            let results: Vec<_> = approvals().flat_map(|one| [has(one, value), has(one, &Value::Unknown)]).collect();
            match (results.contains(&Ok(true)), results.iter().any(Result::is_err)) {
                (true, _) => {}
                (_, true) => is_uncompared = true,
                _ => other.push(Path::default().with(name)),
            }
        }
        if !other.is_empty() {
            findings.differs(
                &self.subject,
                &format!("is created with other settings than were approved: {}.", named(&other)),
                Vec::new(),
            );
        }
        if is_uncompared {
            findings.leaves_out(
                &self.subject,
                "is new, and its Terraform-only settings are compared only with a fingerprint key.",
            );
        }
    }

    fn check_edits(&self, allowing: &[usize], findings: &mut Findings) {
        let (change, builder) = (self.change, self.verifier.builder);
        let (mut all, mut unapproved, mut left_out) = (Comparison::default(), Vec::new(), Vec::new());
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
            match self.compare_edit(allowing, part, edit, &field) {
                Some(comparison) => all.extend(comparison),
                None if edit.drifted && edit.path == Path::dotted("spec.replicas") => {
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
        if !unapproved.is_empty() {
            let what = match unapproved.iter().all(|field| field.drifted) {
                true => "was changed outside Terraform after the approval, and the apply undoes that.",
                false => "has changes that were not approved.",
            };
            findings.differs(&self.subject, what, unapproved);
        }
    }

    /// The edits that `omit` leaves out of a diff, and the descriptions in a CRD.
    fn check_left_out(&self, allowing: &[usize], edits: &[&Edit], all: &mut Comparison, findings: &mut Findings) {
        let has = |index: &usize| {
            self.approved[*index].comparer.has(|taker| fingerprints::of_left_out(taker, self.change, edits))
        };
        let results: Vec<_> = allowing.iter().map(has).collect();
        let paths: Vec<Path> = edits.iter().map(|edit| self.verifier.builder.redactor.show_path(&edit.path)).collect();
        let is_omitted =
            |edit: &&Edit| self.verifier.builder.omitted(self.change).any(|omitted| omitted.touches(&edit.path));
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
        let is_whole = approved.does("create")
            || approved.change.whole == Some(Side::After)
            || approved.change.object == Some(Shown::Unknown);
        let mut starts: Vec<(usize, Option<&Shown>)> =
            around.map(|approved| (approved.path.0.len(), approved.after.as_ref())).collect();
        if starts.is_empty() && is_whole && part == Part::Object {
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

    /// A `values` document that was unknown at the approval, and is known now, may have set any value.
    fn excuse_unknown_layers(&self, approved: &Approved<'_>, comparison: &mut Comparison) {
        if had_unknown_layers(approved) && self.change.after().get("more_values").is_null() {
            let excused = comparison.different.extract_if(.., |field| field.path.is_within("values"));
            comparison.unknown.extend(excused.map(|field| field.path));
        }
    }

    /// The objects follow from the chart and the values, so they can be compared only where both plans make the same
    /// upgrade.
    fn why_chart_is_not_compared(&self) -> Option<&'static str> {
        let mut counting = self.approved.iter().filter(|approved| approved.approval.merge != Merge::Later);
        let Some(approved) = counting.next().filter(|_| counting.next().is_none()) else {
            return Some("several merges change it");
        };
        let at_address = self.verifier.by_address.get(&*self.subject.address).into_iter().flatten();
        let mut of_approval = at_address.filter(|other| std::ptr::eq(other.approval, approved.approval));
        let fields = self.change.edits().iter().filter_map(|edit| self.verifier.builder.shown_field(self.change, edit));
        let is_same_upgrade = approved.change.actions == self.change.resource.actions
            && self.change.provider_facts.retry.is_none()
            && fields.eq(approved.change.fields.iter().cloned());
        match () {
            () if self.change.lacks_manifest => Some("this job did not render the chart"),
            () if !of_approval.any(|other| other.change.route == Route::Helm) => Some("the approved review shows none"),
            () if !is_same_upgrade => Some("the release is no longer as it was at the approval"),
            () => None,
        }
    }
}

fn fields<'f>(approved: &Approved<'f>, part: Part) -> &'f [Field] {
    if part == Part::Object { &approved.change.fields } else { &approved.change.settings }
}

fn had_unknown_layers(approved: &Approved<'_>) -> bool {
    let object = approved.change.object.as_ref().filter(|_| approved.change.route == Route::HelmRelease);
    object.is_some_and(|release| release.get("more_values").is_some())
}

/// Whether the edit only removes the annotation that `kubectl rollout restart` sets.
fn undoes_restart(edit: &Edit) -> bool {
    let is_only_key = || edit.old_value().as_map().is_some_and(|map| map.len() == 1 && map.get(RESTARTED_AT).is_some());
    edit.after.is_none() && (edit.path.fields().next_back() == Some(RESTARTED_AT) || is_only_key())
}
