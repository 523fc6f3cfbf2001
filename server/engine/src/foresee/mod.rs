//! What the apply really does to an object.
//!
//! It follows the change as the cluster gets it: what the provider sends, how that is merged into the live object,
//! what the server fills in, and what it then refuses. Rules put the resulting [`Objection`]s into words.

mod built_in;
mod canonical;
mod conflict;
mod custom;
mod differences;
mod ignored;
mod immutable;
mod inconsistent;
mod merge;
mod objection;
mod planned;
mod pods;
mod request;
mod server;
mod validate;

use std::rc::Rc;

use foldhash::HashSet;

pub use differences::find;
pub use objection::{Doubt, Objection, Sort};

use crate::config::Config;
use crate::plan::Operation;
use crate::report::{Effect, Route};
use crate::schema;
use crate::subject::Subject;

/// The minor version of Kubernetes that the tables describe, which is assumed unless a team states theirs.
pub const KNOWN_VERSION: u32 = 34;

/// What is found out about one object.
#[derive(Default)]
struct Outlook {
    /// For an update, where it is not what the diff suggests.
    effect: Option<Effect>,
    objections: Vec<Objection>,
    notes: Vec<&'static str>,
}

/// Gives each subject its objections, and the effect that it has if nothing refuses it.
pub fn look_ahead(subjects: &mut [Subject], config: &Config) {
    let outlooks: Vec<Outlook> = {
        let surroundings = Surroundings::of(subjects, config);
        subjects.iter().map(|subject| surroundings.outlook(subject).unwrap_or_default()).collect()
    };
    for (subject, outlook) in subjects.iter_mut().zip(outlooks) {
        subject.effect = effect(subject, outlook.effect);
        subject.reaches_cluster = subject.effect != Effect::None && subject.resource.deferred.is_none();
        subject.objections = outlook.objections;
        subject.notes.extend(outlook.notes.into_iter().map(String::from));
    }
}

/// A Helm release fails when one of its objects does.
pub fn fail_releases(subjects: &mut [Subject]) {
    let failing = subjects.iter().filter(|subject| subject.route == Route::Helm && subject.effect == Effect::Fails);
    let failed: HashSet<_> = failing.map(|subject| Rc::as_ptr(&subject.resource)).collect();
    for release in subjects.iter_mut().filter(|subject| subject.route == Route::HelmRelease) {
        if failed.contains(&Rc::as_ptr(&release.resource)) {
            release.effect = Effect::Fails;
        }
    }
}

/// What else in the plan, and in the team's configuration, bears on how a change ends.
struct Surroundings<'a> {
    config: &'a Config,
    definitions: custom::Definitions<'a>,
    storage_classes: Vec<&'a Subject>,
}

impl<'a> Surroundings<'a> {
    fn of(subjects: &'a [Subject], config: &'a Config) -> Self {
        let is_class =
            |subject: &&Subject| subject.is("storage.k8s.io", "StorageClass") && subject.route != Route::Patch;
        Surroundings {
            config,
            definitions: custom::Definitions::of(subjects),
            storage_classes: subjects.iter().filter(is_class).collect(),
        }
    }

    fn outlook(&self, subject: &Subject) -> Option<Outlook> {
        let is_written = matches!(
            subject.operation,
            Operation::Create | Operation::Update | Operation::Replace { .. } | Operation::Readdress
        );
        if !is_written || subject.name().kind.is_none() || subject.resource.deferred.is_some() {
            return None;
        }
        let api_version = subject.after().get("apiVersion").as_str()?;
        let mut outlook = match schema::root(api_version, subject.kind()) {
            Some(root) => built_in::outlook(subject, root, self),
            None => custom::outlook(subject, &self.definitions),
        };
        outlook.objections.extend(immutable::of_team(subject, self.config));
        outlook.objections.extend(conflict::objections(subject));
        outlook.objections.extend(planned::objections(subject));
        let version = self.config.kubernetes_version.map(|version| version.0);
        outlook.objections.retain_mut(|objection| objection.holds_in(version));
        if outlook.objections.iter().any(Objection::is_refusal) {
            outlook.objections.retain(|objection| !matches!(objection.sort, Sort::Inconsistent | Sort::Ignored));
            outlook.notes.clear();
        }
        Some(outlook)
    }
}

fn effect(subject: &Subject, of_update: Option<Effect>) -> Effect {
    match subject.operation {
        _ if subject.resource.deferred.is_some() => Effect::Unknown,
        Operation::Keep | Operation::Forget | Operation::Read => Effect::None,
        Operation::Create => Effect::Create,
        Operation::Delete => Effect::Delete,
        Operation::Replace { .. } | Operation::Readdress => Effect::Replace,
        Operation::Update => update_effect(subject, of_update),
        Operation::Unrecognised => Effect::Unknown,
    }
}

fn update_effect(subject: &Subject, foreseen: Option<Effect>) -> Effect {
    let effect = foreseen.unwrap_or(if subject.edits().is_empty() { Effect::None } else { Effect::Update });
    // A plan never holds write-only data, only the number of its revision.
    let writes_unseen = || subject.setting_edits.iter().any(|edit| edit.path.to_string().ends_with("_wo_revision"));
    match subject.route {
        _ if subject.before().is_unknown() || subject.after().is_unknown() => Effect::Unknown,
        Route::HelmRelease if subject.hides_objects => Effect::Unknown,
        Route::Other | Route::HelmRelease => Effect::Update,
        _ if effect != Effect::None => effect,
        _ if subject.hashed_drift.is_some() => pods::effect_of_hashed_drift(subject),
        _ if writes_unseen() => Effect::Update,
        _ => Effect::None,
    }
}
