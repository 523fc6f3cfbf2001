//! What the apply really does to an object.
//!
//! It follows the change as the cluster gets it: what the provider sends, how that is merged into the live object,
//! what the server fills in, and what it then refuses. Rules put the resulting [`Objection`]s into words.

mod api_server;
mod api_versions;
mod built_in;
mod certainty;
mod context;
mod custom_resource;
mod field_conflict;
mod ignored_edits;
mod immutable;
mod inconsistent_result;
mod kubectl_live;
mod merge;
mod other_objects;
mod planned_object;
mod request;
mod rollout;
#[cfg(test)]
mod tests;
mod validate;

use std::rc::Rc;

use foldhash::HashSet;

use crate::objects::{Doubt, Objection, Sort};
pub use custom_resource::{newly_refused, serves};

use crate::config::Config;
use crate::kube::schema;
use crate::objects::Subject;
use crate::plan::Operation;
use crate::report::{Effect, Route};
use context::Surroundings;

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
    let resent: Vec<usize> = subjects.iter().filter(|it| is_resent(it)).map(|it| it.index).collect();
    resent.iter().for_each(|at| subjects[*at].operation = Operation::Update);
    let mut outlooks: Vec<Outlook> = {
        let surroundings = Surroundings::of(subjects, config);
        subjects.iter().map(|subject| outlook(subject, &surroundings).unwrap_or_default()).collect()
    };
    for (at, objection) in other_objects::objections(subjects) {
        if is_written(&subjects[at]) {
            outlooks[at].objections.push(objection);
        }
    }
    for at in resent {
        let fails = |it: &Objection| it.doubt != Some(Doubt::Remote) && it.would_refuse();
        if !outlooks[at].objections.iter().any(fails) {
            (subjects[at].operation, outlooks[at]) = (Operation::Keep, Outlook::default());
        }
    }
    for (subject, outlook) in subjects.iter_mut().zip(outlooks) {
        subject.effect = effect(subject, outlook.effect);
        subject.reaches_cluster = subject.effect != Effect::None && subject.resource.deferred.is_none();
        subject.objections.extend(outlook.objections);
        subject.notes.extend(outlook.notes.into_iter().map(String::from));
    }
}

/// Whether the apply sends the object to the server.
fn is_written(subject: &Subject) -> bool {
    let writes = matches!(
        subject.operation,
        Operation::Create | Operation::Update | Operation::Replace { .. } | Operation::Readdress
    );
    writes && subject.name().kind.is_some() && subject.resource.deferred.is_none()
}

/// An unchanged object that Helm sends all the same. It becomes a change if that can fail.
fn is_resent(subject: &Subject) -> bool {
    subject.route == Route::Helm
        && subject.operation == Operation::Keep
        && subject.resource.operation == Operation::Update
        && (subject.circumstances.is_put || subject.circumstances.retry.is_some())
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

fn outlook(subject: &Subject, surroundings: &Surroundings) -> Option<Outlook> {
    if !is_written(subject) {
        return None;
    }
    let api_version = subject.after().get("apiVersion").as_str()?;
    let mut outlook = match schema::root(api_version, subject.kind()) {
        Some(root) => built_in::outlook(subject, root, surroundings),
        None => custom_resource::outlook(subject, surroundings),
    };
    outlook.objections.extend(api_versions::objection(subject, api_version, surroundings.config));
    outlook.objections.extend(immutable::of_team(subject, surroundings.config));
    outlook.objections.extend(request::last_applied::objection(subject));
    outlook.objections.extend(field_conflict::objections(subject));
    outlook.objections.extend(planned_object::objections(subject));
    // `-replace` would uninstall the whole release, and Helm creates again what is missing.
    for objection in outlook.objections.iter_mut().filter(|_| subject.route == Route::Helm) {
        objection.fix =
            objection.fix.replace("`-replace`", "a `kubectl delete` before the apply").replace(". a `", ". A `");
    }
    let version = surroundings.config.kubernetes_version.map(|version| version.0);
    outlook.objections.retain_mut(|objection| objection.holds_in(version));
    // In a replacement, an immutable field only says why there is no update.
    let stops =
        |it: &Objection| it.is_refusal() && (it.sort != Sort::Immutable || subject.operation == Operation::Update);
    if outlook.objections.iter().any(stops) {
        outlook
            .objections
            .retain(|objection| !matches!(objection.sort, Sort::Inconsistent | Sort::Ignored | Sort::Lost));
        outlook.notes.clear();
    }
    Some(outlook)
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
        _ if subject.hashed_drift.is_some() => rollout::effect_of_hashed_drift(subject),
        _ if writes_unseen() => Effect::Update,
        _ => Effect::None,
    }
}
