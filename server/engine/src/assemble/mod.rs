//! Stage 7: builds the Report. Every value, name and sentence that enters the Report is masked here, by the [`Redactor`].

mod crd_descriptions;
pub mod fingerprints;
mod ids;
mod notes;
mod outline;
mod overview;
mod releases;
mod sources;

use std::borrow::Cow;

use crate::config::{Config, PathPattern};
use crate::diff::text::{self, Masked};
use crate::diff::{DiffedChange, Edit, SchemaCursor};
use crate::graph::RelatedObjects;
use crate::objects::ObjectChange;
use crate::parallel;
use crate::plan::{Operation, Plan};
use crate::predict::PredictedChange;
use crate::report::{
    Change, Drift, Effect, FORMAT_VERSION, Field, Finding, Fingerprints, HIDDEN_PART, Neighbour, ObjectName, Overview,
    Path, PlanStatus, Related, Report, Route, Shown, Side, Sources, Variation, Verdict,
};
use crate::rules::{RawFinding, Rule};
use crate::secrets::{FingerprintKey, Fingerprinter, Place, Redactor};
use crate::value::Value;
use fingerprints::Collector;
use ids::Ids;
use notes::LeftOut;

pub struct ReportBuilder<'a> {
    pub plan: &'a Plan,
    pub config: &'a Config,
    pub redactor: &'a Redactor,
    pub fingerprint_key: Option<&'a FingerprintKey>,
}

/// The planned object, or the old one if it is deleted, without the defaults that the author did not write.
pub fn whole_object(change: &ObjectChange) -> Cow<'_, Value> {
    let body = &change.latest().body;
    match change.route {
        Route::Typed | Route::Other => Cow::Owned(SchemaCursor::at_root(change, || None).without_defaults(body)),
        _ => Cow::Borrowed(body),
    }
}

impl ReportBuilder<'_> {
    pub fn report(
        &self,
        changes: Vec<PredictedChange>,
        drifted: &[DiffedChange],
        outputs: &[Edit],
        findings: Vec<(&Rule, RawFinding)>,
        related_objects: Vec<Option<RelatedObjects>>,
    ) -> Report {
        let is_unchanged = |change: &&PredictedChange| {
            !change.is_reported()
                && change.route != Route::Helm
                && change.resource.is_planned
                && !change.resource.is_data
                && !change.resource.is_outside
        };
        let plan = PlanStatus {
            terraform_version: self
                .plan
                .terraform_version
                .as_deref()
                .map(|version| self.redactor.mask_name(version).into()),
            errored: self.plan.errored,
            partial: self.plan.incomplete && !self.plan.errored
                || changes.iter().any(|change| change.resource.deferred.is_some()),
            unchanged: changes.iter().filter(is_unchanged).count(),
        };
        let mut ids = Ids::default();
        let holders = self.holders(&changes);
        // Each change is dropped once the Report has its masked copy, so a large plan is not held twice.
        let masked = parallel::map(changes, |change| change.is_reported().then(|| self.change(&change)));
        let mut identified =
            |(change, identity): (Change, String)| Change { id: ids.unique(&identity, &change.address), ..change };
        let mut report_changes: Vec<Option<Change>> = masked.into_iter().map(|it| it.map(&mut identified)).collect();
        for (index, related) in related_objects.into_iter().enumerate() {
            let related = related.map(|related| self.related(related, &report_changes));
            if let Some(report_change) = &mut report_changes[index] {
                report_change.related = related;
            }
        }
        let with_id = |(index, subjects): (usize, _)| Some((report_changes[index].as_ref()?.id.clone(), subjects));
        let holders = holders.into_iter().filter_map(with_id).collect();
        let mut findings: Vec<Finding> = findings
            .into_iter()
            .map(|(rule, finding)| self.finding(rule, finding, &report_changes, &mut ids))
            .collect();
        Finding::sort(&mut findings);

        let mut report = Report {
            format_version: FORMAT_VERSION,
            verdict: Verdict::NoChanges,
            plan,
            sources: Sources::default(),
            overview: Overview::default(),
            changes: report_changes.into_iter().flatten().collect(),
            findings,
            drift: drifted.iter().filter_map(|change| self.drift(change)).collect(),
            outputs: outputs.iter().map(|edit| self.field(edit)).collect(),
            fingerprints: None,
        };
        report.fingerprints = self.collector().map(|mut collector| {
            add_hidden_edits(&mut collector, &fingerprints::outputs_place(), outputs.iter().zip(&report.outputs));
            Fingerprints { key_id: collector.fingerprinter.key.id(), outputs: collector.fingerprints }
        });
        report.overview = overview::of(&report.changes, &holders);
        releases::set_version_labels_aside(&mut report.changes);
        if !report.has_changes() {
            report.findings.retain(|finding| !finding.checklist);
        }
        report.update_verdict();
        report
    }

    /// The change without an id, and the text to make its id from.
    fn change(&self, change: &PredictedChange) -> (Change, String) {
        let (resource, redactor) = (&change.resource, self.redactor);
        let name = redactor.show_name(change.name());
        let address = redactor.mask_name(&resource.address).into_owned();
        let is_object = name.name.is_some() && change.route != Route::Patch && resource.deposed.is_none();
        let identity = match is_object {
            true => format!("{:?}", [&name.cluster, &name.group, &name.kind, &name.namespace, &name.name]),
            false => format!("{address} {:?} {:?}", resource.deposed, name.kind),
        };
        let (fields, left_out) = self.fields(change);
        let former =
            change.former_resource.as_ref().map(|former| &former.address).or(resource.previous_address.as_ref());
        let mut shown = Change {
            id: String::new(),
            previous_address: former.map(|former| redactor.mask_name(former).into()),
            resource_type: resource.resource_type.clone(),
            route: change.route,
            actions: resource.actions.clone(),
            effect: change.effect,
            reaches_cluster: change.reaches_cluster && change.route != Route::Other,
            notes: notes::of(change, left_out).iter().map(|note| redactor.show_prose(note)).collect(),
            settings: change.setting_edits.iter().map(|edit| self.field(edit)).collect(),
            object: self.object(change, &fields),
            whole: match (&change.old, &change.new) {
                _ if change.effect == Effect::None => None,
                (None, _) => Some(Side::After),
                (_, None) => Some(Side::Before),
                _ => None,
            },
            related: None,
            outline: self.outline(change, &fields),
            omits: self.omitted(change).any(|omitted| match (&change.old, &change.new) {
                (Some(_), Some(_)) => change
                    .edits()
                    .iter()
                    .any(|edit| edit.before.iter().chain(&edit.after).any(|side| omitted.is_in(&edit.path, side))),
                _ => omitted.is_in(&Path::default(), &change.latest().body),
            }),
            deposed: resource.deposed.is_some(),
            fingerprints: Vec::new(),
            address,
            name,
            fields,
        };
        shown.fingerprints = self.fingerprints(change, &shown).unwrap_or_default();
        (shown, identity)
    }

    pub fn fingerprinter(&self) -> Option<Fingerprinter<'_>> {
        self.fingerprint_key.map(|key| Fingerprinter { key, plan_time: self.plan.timestamp.as_deref() })
    }

    fn collector(&self) -> Option<Collector<'_>> {
        self.fingerprinter().map(|fingerprinter| Collector { fingerprinter, fingerprints: Vec::new() })
    }

    fn fingerprints(&self, change: &DiffedChange, shown: &Change) -> Option<Vec<String>> {
        let (mut collector, place) = (self.collector()?, fingerprints::object_place(change));
        let (kept, left_out): (Vec<_>, Vec<_>) =
            change.edits().iter().partition(|edit| self.shown_field(change, edit).is_some());
        add_hidden_edits(&mut collector, &place, kept.into_iter().zip(&shown.fields));
        if !left_out.is_empty() {
            collector.fingerprints.push(fingerprints::of_left_out(collector.fingerprinter, change, &left_out));
        }
        let settings = change.setting_edits.iter().zip(&shown.settings);
        add_hidden_edits(&mut collector, &fingerprints::settings_place(change), settings);
        // When a replacement stops halfway, the next plan creates the whole object.
        let is_created = change.new.is_some() && shown.actions.iter().any(|action| action == "create");
        if is_created || shown.whole.is_some() || change.before().is_unknown() {
            collector.add_hidden(&place, &whole_object(change), shown.object.as_ref());
        }
        if is_created && change.route != Route::Helm {
            collector.add_new_settings(change);
        }
        Some(collector.fingerprints)
    }

    /// The paths that the team's `omit` setting leaves out of this object.
    pub fn omitted<'s>(&'s self, change: &'s ObjectChange) -> impl Iterator<Item = &'s PathPattern> {
        self.config.omit.iter().filter(|omitted| omitted.applies_to(change.name())).map(|omitted| &omitted.path)
    }

    /// The changed fields that the diff shows, and how many it leaves out.
    fn fields(&self, change: &DiffedChange) -> (Vec<Field>, LeftOut) {
        let fields: Vec<Field> = change.edits().iter().filter_map(|edit| self.shown_field(change, edit)).collect();
        let descriptions = change.edits().iter().filter(|edit| crd_descriptions::is_description_edit(change, edit));
        let crd_descriptions = descriptions.count();
        let by_config = change.edits().len() - crd_descriptions - fields.len();
        (fields, LeftOut { crd_descriptions, by_config })
    }

    /// An edit to the object, masked. Returns `None` if the diff leaves the edit out.
    pub fn shown_field(&self, change: &DiffedChange, edit: &Edit) -> Option<Field> {
        if crd_descriptions::is_description_edit(change, edit) {
            return None;
        }
        let forces_replacement = change.forcing_paths.iter().any(|path| edit.path.starts_with(path));
        let mut field = Field { forces_replacement, ..self.field(edit) };
        self.omitted(change).all(|omitted| forces_replacement || omitted.leave_out(&mut field)).then_some(field)
    }

    fn related(&self, RelatedObjects { objects, links }: RelatedObjects, report_changes: &[Option<Change>]) -> Related {
        let neighbour = |(index, name): (usize, ObjectName)| Neighbour {
            name: self.redactor.show_name(&name),
            change: report_changes[index].as_ref().map(|report_change| report_change.id.clone()),
        };
        Related { objects: objects.into_iter().map(neighbour).collect(), links }
    }

    /// The whole object for the Report, masked.
    fn object(&self, change: &PredictedChange, fields: &[Field]) -> Option<Shown> {
        if change.latest().body.is_null() || change.operation == Operation::Read {
            return None;
        }
        let mut object = self.redactor.show(&whole_object(change));
        for (path, syntax, content) in &change.diff.documents {
            if let Some(place) = object.at_mut(&self.redactor.show_path(path).0) {
                *place = Shown::Document(*syntax, Box::new(self.redactor.show(content)));
            }
        }
        // Masking a field compares its old and new value, and so can hide more than masking the new value alone.
        for field in fields.iter().filter(|field| field.variation.is_none() && field.hides_something()) {
            if let Some((after, place)) = field.after.as_ref().zip(object.at_mut(&field.path.0)) {
                place.clone_from(after);
            }
        }
        self.omitted(change).for_each(|omitted| omitted.leave_out_of(&mut object));
        Some(object)
    }

    pub fn field(&self, edit: &Edit) -> Field {
        let name = edit.path.fields().next_back().unwrap_or_default();
        let (before, after) = self.redactor.show_pair(name, edit.before.as_ref(), edit.after.as_ref());
        let mut field = Field {
            path: self.redactor.show_path(&edit.path),
            variation: edit.variation,
            drifted: edit.drifted,
            before,
            after,
            ..Field::default()
        };
        if let Some((old, new)) = masked(&edit.before, &field.before).zip(masked(&edit.after, &field.after))
            && (old.clear.contains('\n') || new.clear.contains('\n'))
            && field.variation.is_none()
        {
            match text::same_but_for_line_ends(old.clear, new.clear)
                && old.clear.contains('\r') == new.clear.contains('\r')
            {
                true if old.clear.trim_end().contains('\n') => field.variation = Some(Variation::Formatting),
                true => {}
                false => field.lines = text::lines(old, new),
            }
        }
        field
    }

    fn drift(&self, change: &DiffedChange) -> Option<Drift> {
        let (fields, _) = self.fields(change);
        (!fields.is_empty() || change.edits().is_empty()).then(|| Drift {
            address: self.redactor.mask_name(&change.resource.address).into(),
            object: self.redactor.show_name(change.name()),
            deleted: change.operation == Operation::Delete,
            fields,
        })
    }

    fn finding(&self, rule: &Rule, finding: RawFinding, report_changes: &[Option<Change>], ids: &mut Ids) -> Finding {
        let redactor = self.redactor;
        let report_change = finding.change.and_then(|index| report_changes[index].as_ref());
        let (path, message) = (redactor.show_path(&finding.path), redactor.show_prose(&finding.message));
        let address = finding.address.as_deref().map(|address| redactor.mask_name(address).into_owned());
        let names: Vec<String> = finding.names.iter().map(|name| redactor.mask(name).into_owned()).collect();
        let diff = report_change.map(|report_change| {
            (
                &report_change.id,
                report_change.effect,
                &report_change.fields,
                report_change.whole.and(report_change.object.as_ref()),
            )
        });
        let rule_id = finding.own_rule.unwrap_or_else(|| rule.id.to_owned());
        let origin = (&rule_id, diff, address.as_ref().filter(|_| report_change.is_none()), &path, names);
        Finding {
            id: ids.unique(&serde_json::to_string(&origin).unwrap_or_default(), &message),
            rule: rule_id,
            severity: finding.severity.unwrap_or(rule.severity),
            change: report_change.map(|report_change| report_change.id.clone()),
            remedy: redactor.show_prose(&finding.remedy),
            snippet: finding.snippet.map(|snippet| redactor.mask_name(&snippet).into_owned()),
            location: None,
            rests_on: finding.rests_on,
            checklist: rule.checklist,
            address,
            path,
            message,
        }
    }
}

fn add_hidden_edits<'e>(
    collector: &mut Collector<'_>,
    root: &Place,
    edits: impl Iterator<Item = (&'e Edit, &'e Field)>,
) {
    for (edit, field) in edits {
        edit.after.iter().for_each(|after| collector.add_hidden(&root.at(&edit.path), after, field.after.as_ref()));
    }
}

/// A string beside its masked form, for a line-by-line diff.
fn masked<'a>(clear: &'a Option<Value>, shown: &'a Option<Shown>) -> Option<Masked<'a>> {
    match (clear, shown) {
        (Some(Value::String(clear)), Some(Shown::String(shown))) => Some(Masked { clear, shown }),
        (Some(Value::String(clear)), Some(Shown::Hidden)) if !clear.contains('\n') => {
            Some(Masked { clear, shown: HIDDEN_PART })
        }
        _ => None,
    }
}
