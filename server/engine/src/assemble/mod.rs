//! Builds the Report. Everything that enters it passes through the [`Hunter`] here.

mod crd_descriptions;
mod notes;

use std::fmt::Write;

use foldhash::HashSet;
use sha2::{Digest, Sha256};

use crate::config::{Config, PathPattern};
use crate::diff::Edit;
use crate::diff::text::{self, Masked};
use crate::graph::Surroundings;
use crate::objects::Subject;
use crate::objects::crds::Guides;
use crate::plan::{Operation, Plan};
use crate::report::{
    Change, Drift, Effect, FORMAT_VERSION, Field, Finding, HIDDEN_PART, Neighbour, ObjectName, PlanStatus, Related,
    Report, Route, Shown, Side, Variation, Verdict,
};
use crate::rules::{Draft, Judgement, Rule};
use crate::secrets::Hunter;
use crate::value::Value;

pub struct Parts<'a> {
    pub plan: &'a Plan,
    pub config: &'a Config,
    pub hunter: &'a Hunter,
    pub guides: &'a Guides,
}

impl Parts<'_> {
    pub fn report(
        &self,
        subjects: Vec<Subject>,
        drifted: &[Subject],
        outputs: &[Edit],
        Judgement { drafts, surroundings }: Judgement,
    ) -> Report {
        let is_unchanged =
            |s: &&Subject| !s.is_reported() && s.route != Route::Helm && s.resource.is_planned && !s.resource.is_data;
        let plan = PlanStatus {
            terraform_version: self
                .plan
                .terraform_version
                .as_deref()
                .map(|version| self.hunter.mask_name(version).into()),
            errored: self.plan.errored,
            partial: self.plan.incomplete && !self.plan.errored
                || subjects.iter().any(|s| s.resource.deferred.is_some()),
            unchanged: subjects.iter().filter(is_unchanged).count(),
        };
        let mut ids = Ids::default();
        // Each subject is dropped as its change is made, so a large plan is not held twice.
        let mut changes: Vec<Option<Change>> = subjects
            .into_iter()
            .map(|subject| subject.is_reported().then(|| self.change(&subject, &mut ids)))
            .collect();
        for (at, surroundings) in surroundings.into_iter().enumerate() {
            let related = surroundings.map(|surroundings| self.related(surroundings, &changes));
            if let Some(change) = &mut changes[at] {
                change.related = related;
            }
        }
        let mut findings: Vec<Finding> =
            drafts.into_iter().map(|(rule, draft)| self.finding(rule, draft, &changes, &mut ids)).collect();
        Finding::sort(&mut findings);

        let mut report = Report {
            format_version: FORMAT_VERSION,
            verdict: Verdict::NoChanges,
            plan,
            changes: changes.into_iter().flatten().collect(),
            findings,
            drift: drifted.iter().filter_map(|subject| self.drift(subject)).collect(),
            outputs: outputs.iter().map(|edit| self.field(edit)).collect(),
        };
        if !report.has_changes() {
            report.findings.retain(|finding| !finding.checklist);
        }
        report.update_verdict();
        report
    }

    fn change(&self, subject: &Subject, ids: &mut Ids) -> Change {
        let (resource, hunter) = (&subject.resource, self.hunter);
        let name = hunter.show_name(subject.name());
        let address = hunter.mask_name(&resource.address).into_owned();
        let is_object = name.name.is_some() && subject.route != Route::Patch && resource.deposed.is_none();
        let identity = match is_object {
            true => format!("{:?}", [&name.cluster, &name.group, &name.kind, &name.namespace, &name.name]),
            false => format!("{address} {:?} {:?}", resource.deposed, name.kind),
        };
        let fields = self.fields(subject);
        let former =
            subject.former_resource.as_ref().map(|former| &former.address).or(resource.previous_address.as_ref());
        Change {
            id: ids.unique(&identity, &address),
            previous_address: former.map(|former| hunter.mask_name(former).into()),
            resource_type: resource.resource_type.clone(),
            route: subject.route,
            actions: resource.actions.clone(),
            effect: subject.effect,
            reaches_cluster: subject.reaches_cluster && subject.route != Route::Other,
            notes: notes::of(subject, fields.len()).iter().map(|note| hunter.show_prose(note)).collect(),
            settings: subject.setting_edits.iter().map(|edit| self.field(edit)).collect(),
            object: self.object(subject, &fields),
            whole: match (&subject.old, &subject.new) {
                _ if subject.effect == Effect::None => None,
                (None, _) => Some(Side::After),
                (_, None) => Some(Side::Before),
                _ => None,
            },
            related: None,
            omits: self.omitted(subject).any(|omitted| match (&subject.old, &subject.new) {
                (Some(_), Some(_)) => subject.edits().iter().any(|edit| omitted.touches(&edit.path)),
                _ => omitted.is_in(&subject.latest().body),
            }),
            address,
            name,
            fields,
        }
    }

    fn omitted<'s>(&'s self, subject: &'s Subject) -> impl Iterator<Item = &'s PathPattern> {
        self.config.omit.iter().filter(|omitted| omitted.applies_to(subject.name())).map(|omitted| &omitted.path)
    }

    fn fields(&self, subject: &Subject) -> Vec<Field> {
        let is_forcing = |edit: &Edit| subject.forcing.iter().any(|forcing| edit.path.starts_with(forcing));
        let field = |edit| Field { forces_replacement: is_forcing(edit), ..self.field(edit) };
        let edits = subject.edits().iter().filter(|edit| !crd_descriptions::is_edited_by(subject, edit));
        let mut fields: Vec<Field> = edits.map(field).collect();
        for omitted in self.omitted(subject) {
            fields.retain_mut(|field| field.forces_replacement || omitted.leave_out(field));
        }
        fields
    }

    fn related(&self, Surroundings { objects, links }: Surroundings, changes: &[Option<Change>]) -> Related {
        let neighbour = |(at, name): (usize, ObjectName)| Neighbour {
            name: self.hunter.show_name(&name),
            change: changes[at].as_ref().map(|change| change.id.clone()),
        };
        Related { objects: objects.into_iter().map(neighbour).collect(), links }
    }

    fn object(&self, subject: &Subject, fields: &[Field]) -> Option<Shown> {
        let body =
            Some(&subject.latest().body).filter(|body| !body.is_null() && subject.operation != Operation::Read)?;
        let mut object = match subject.route {
            Route::Typed | Route::Other => self.hunter.show(&self.guides.for_subject(subject).without_defaults(body)),
            _ => self.hunter.show(body),
        };
        for (path, syntax, content) in &subject.diff.documents {
            if let Some(place) = object.at_mut(&self.hunter.show_path(path).0) {
                *place = Shown::Document(*syntax, Box::new(self.hunter.show(content)));
            }
        }
        // A field can hide more than its value alone would: it knows the other side.
        for field in fields.iter().filter(|field| field.variation.is_none() && field.hides_something()) {
            if let Some((after, place)) = field.after.as_ref().zip(object.at_mut(&field.path.0)) {
                place.clone_from(after);
            }
        }
        self.omitted(subject).for_each(|omitted| omitted.leave_out_of(&mut object));
        Some(object)
    }

    fn field(&self, edit: &Edit) -> Field {
        let name = edit.path.fields().next_back().unwrap_or_default();
        let (before, after) = self.hunter.show_pair(name, edit.before.as_ref(), edit.after.as_ref());
        let mut field = Field {
            path: self.hunter.show_path(&edit.path),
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

    fn drift(&self, subject: &Subject) -> Option<Drift> {
        let fields = self.fields(subject);
        (!fields.is_empty() || subject.edits().is_empty()).then(|| Drift {
            address: self.hunter.mask_name(&subject.resource.address).into(),
            object: self.hunter.show_name(subject.name()),
            deleted: subject.operation == Operation::Delete,
            fields,
        })
    }

    fn finding(&self, rule: &Rule, draft: Draft, changes: &[Option<Change>], ids: &mut Ids) -> Finding {
        let hunter = self.hunter;
        let change = draft.subject.and_then(|at| changes[at].as_ref());
        let (path, message) = (hunter.show_path(&draft.path), hunter.show_prose(&draft.message));
        let address = draft.address.as_deref().map(|address| hunter.mask_name(address).into_owned());
        let names: Vec<String> = draft.names.iter().map(|name| hunter.mask(name).into_owned()).collect();
        let diff =
            change.map(|change| (&change.id, change.effect, &change.fields, change.whole.and(change.object.as_ref())));
        let origin = (rule.id, diff, address.as_ref().filter(|_| change.is_none()), &path, names);
        Finding {
            id: ids.unique(&serde_json::to_string(&origin).unwrap_or_default(), &message),
            rule: rule.id.to_owned(),
            severity: draft.severity.unwrap_or(rule.severity),
            change: change.map(|change| change.id.clone()),
            remedy: hunter.show_prose(&draft.remedy),
            snippet: draft.snippet.map(|snippet| hunter.mask_name(&snippet).into_owned()),
            checklist: rule.checklist,
            address,
            path,
            message,
        }
    }
}

fn masked<'a>(clear: &'a Option<Value>, shown: &'a Option<Shown>) -> Option<Masked<'a>> {
    match (clear, shown) {
        (Some(Value::String(clear)), Some(Shown::String(shown))) => Some(Masked { clear, shown }),
        (Some(Value::String(clear)), Some(Shown::Hidden)) if !clear.contains('\n') => {
            Some(Masked { clear, shown: HIDDEN_PART })
        }
        _ => None,
    }
}

/// Ids are hashes of what the Report shows anyway, so they give no secret away.
#[derive(Default)]
struct Ids(HashSet<String>);

impl Ids {
    /// From `origin` alone, unless that is taken.
    fn unique(&mut self, origin: &str, tie_breaker: &str) -> String {
        let mut id = short_hash(&[origin]);
        if self.0.contains(&id) {
            id = short_hash(&[origin, tie_breaker]);
        }
        if self.0.contains(&id) {
            id = short_hash(&[origin, &self.0.len().to_string()]);
        }
        self.0.insert(id.clone());
        id
    }
}

fn short_hash(parts: &[&str]) -> String {
    let digest =
        parts.iter().fold(Sha256::new(), |hasher, part| hasher.chain_update(part).chain_update([0])).finalize();
    digest[..6].iter().fold(String::new(), |mut hex, byte| {
        let _ = write!(hex, "{byte:02x}");
        hex
    })
}
