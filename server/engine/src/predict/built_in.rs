//! Follows a change to an object of a built-in kind through the provider and the API server.

use super::merge::{self, Method};
use super::request::{self, Request};
use super::{
    Outlook, Surroundings, api_server, certainty, ignored_edits, immutable, inconsistent_result, kubectl_live, rollout,
    validate,
};
use crate::diff::stored::{self, Difference};
use crate::kube::schema::Type;
use crate::objects::{Doubt, Objection, Retry, Sort, Subject};
use crate::plan::Operation;
use crate::report::{Effect, Path, Route};
use crate::value::Value;

const NOT_AS_IN_STATE: &str = "The cluster has this already: by the provider's hashes it never took the old YAML.";
const UNDONE: &str = "The cluster refused the old side, and this is what it had before.";

/// The object before an update.
struct Old<'a> {
    /// The configuration that the server last took.
    configured: &'a Value,
    live: &'a Value,
    /// The provider's hashes show that `configured` is not the state's.
    is_corrected: bool,
}

pub fn outlook(subject: &Subject, root: &'static Type, surroundings: &Surroundings) -> Outlook {
    let corrected = kubectl_live::configuration(subject, Some(root));
    let configured = corrected.as_ref().unwrap_or(subject.before());
    let live = request::live(subject, configured, root);
    let mut outlook = match &live {
        Some(live) if subject.operation == Operation::Update => {
            let merged_from = |configured| {
                update(subject, root, &Old { configured, live, is_corrected: corrected.is_some() }, surroundings)
            };
            let whole = merged_from(configured);
            if request::turns_server_side(subject) { in_two_requests(merged_from(&Value::Null), whole) } else { whole }
        }
        _ => create(subject, root, live.as_ref(), surroundings),
    };
    let faults_of_old = || live.map(|live| validate::of_built_in(subject, &live, &Value::Null, surroundings.config));
    certainty::of_partial_manifest(&mut outlook.objections, subject, surroundings, || {
        faults_of_old().unwrap_or_default()
    });
    outlook
}

/// The `first` request removes nothing. The second makes the `whole` change, and its refusal is only a warning.
fn in_two_requests(mut first: Outlook, whole: Outlook) -> Outlook {
    let is_refused = |outlook: &Outlook| outlook.objections.iter().any(Objection::is_refusal);
    if is_refused(&first) {
        return first;
    }
    if !is_refused(&whole) {
        return whole;
    }
    first.objections.extend(whole.objections.into_iter().filter(Objection::is_refusal).map(|refusal| Objection {
        sort: Sort::Ignored,
        problem: format!("{}, so the first server-side apply removes no field", refusal.problem),
        ..refusal
    }));
    first
}

fn update(subject: &Subject, root: &'static Type, old: &Old, surroundings: &Surroundings) -> Outlook {
    let live = old.live;
    let Request { mut object, mut objections } = request::update(subject, old.configured, root, live);
    api_server::prepare_update(&mut object, root, live);
    // A typed resource sends all of its attributes anew, so it is those of its state that are known to pass.
    let accepted = if subject.route == Route::Typed { subject.before() } else { live };
    objections.extend(validate::objections(subject, &object, Some(accepted), surroundings.config));
    objections.iter_mut().for_each(|objection| explain_leftover(objection, subject, &object));
    api_server::store(&mut object, root);
    if matches!(subject.route, Route::Kubectl | Route::Helm) && request::method(subject) == Method::StrategicPatch {
        blame_patch(&mut objections, merge::of_repeated_keys(subject, live, &object, root));
    }

    let mut differences = stored::between(live, &object);
    stored::drop_unknown_fields(&mut differences, &objections);
    if differences.iter().any(|difference| !is_in_schema(&difference.path, root)) {
        let in_old = validate::of_built_in(subject, live, &Value::Null, surroundings.config);
        stored::drop_unknown_fields(&mut differences, &in_old);
    }
    let mut refused = immutable::objections(subject, live, &object, &differences, &surroundings.storage_classes);
    if !refused.is_empty() {
        let of_both =
            [live, &object].map(|side| validate::of_built_in(subject, side, &Value::Null, surroundings.config));
        let of_both = of_both.concat();
        refused.iter_mut().for_each(|objection| doubt_if_dropped(objection, &differences, &of_both));
    }
    let old_was_refused = subject.circumstances.retry.is_some() && was_refused(subject, live, &object, surroundings);
    let is_undone = old_was_refused && subject.circumstances.retry == Some(Retry::Undoes);
    if is_undone {
        refused.clear();
    }
    for objection in &mut refused {
        if old.is_corrected {
            certainty::of_unedited(objection, subject, live);
        }
        certainty::of_immutable(objection, subject, old_was_refused);
    }
    if let Some(mut unsendable) = immutable::put::objection(subject, || surroundings.is_bound(subject)) {
        // The rest of what the server has filled in has the same cause.
        refused.retain(|objection| objection.doubt.is_none() && subject.kind() != "Job");
        objections.retain(|objection| !objection.path.is_within("spec.selector"));
        certainty::of_expiring_job(&mut unsendable, subject);
        refused.push(unsendable);
    }
    objections.extend(refused);
    if is_undone {
        return Outlook { effect: Some(Effect::None), objections, notes: vec![UNDONE] };
    }
    objections.extend(ignored_edits::kept_by_server(subject, &differences));
    objections.extend(ignored_edits::dropped(subject, live, &object, &objections));
    let (effect, mut notes) = rollout::effect(subject, live, &object, &differences);
    notes
        .extend((old.is_corrected && effect == Effect::None && !subject.edits().is_empty()).then_some(NOT_AS_IN_STATE));
    let changes_template = differences.iter().any(|difference: &Difference| difference.path.is_within("spec.template"));

    if subject.route == Route::Manifest {
        api_server::finish_update(&mut object, root, changes_template);
        objections.extend(inconsistent_result::objections(subject, Some(root), &object, Some(live)));
    }
    Outlook { effect: Some(effect), objections, notes }
}

/// Whether the server refuses the object of a revision that failed: in itself, or as an update of the planned one.
fn was_refused(subject: &Subject, tried: &Value, planned: &Value, surroundings: &Surroundings) -> bool {
    let differences = stored::between(planned, tried);
    let mut objections = immutable::objections(subject, planned, tried, &differences, &surroundings.storage_classes);
    objections.extend(validate::of_built_in(subject, tried, &Value::Null, surroundings.config));
    objections.iter().any(Objection::is_refusal)
}

/// Where a patch that mixes up a list's items also makes the list invalid, the author's YAML is not at fault.
fn blame_patch(objections: &mut Vec<Objection>, mix_ups: Vec<Objection>) {
    for mix_up in mix_ups {
        for refusal in objections.iter_mut().filter(|it| it.is_refusal() && it.path.starts_with(&mix_up.path)) {
            refusal.problem += &format!(". {} {}", crate::report::code(&mix_up.path), mix_up.problem);
            refusal.fix.clone_from(&mix_up.fix);
        }
        objections.push(mix_up);
    }
}

/// An immutable field does not change if the server drops all that is new in it.
fn doubt_if_dropped(refusal: &mut Objection, differences: &[Difference], others: &[Objection]) {
    let lies_in = |path: &Path, outer: &Path| path.fields().take(outer.fields().count()).eq(outer.fields());
    let may_be_dropped = |difference: &Difference| {
        let mut dropped = others.iter().filter(|it| matches!(it.sort, Sort::UnknownField { .. } | Sort::Inconsistent));
        dropped.any(|it| lies_in(&difference.path, &it.path))
    };
    let mut causes = differences.iter().filter(|difference| lies_in(&difference.path, &refusal.path)).peekable();
    if causes.peek().is_some() && causes.all(may_be_dropped) {
        refusal.doubt = refusal.doubt.or(Some(Doubt::Possible));
    }
}

/// The author cannot remove a field that is not in the code.
fn explain_leftover(objection: &mut Objection, subject: &Subject, sent: &Value) {
    let is_in = |object| stored::find(object, &objection.path).map(|value| !value.is_null());
    if objection.sort == Sort::Invalid && is_in(sent) == Some(true) && is_in(subject.after()) == Some(false) {
        objection.fix =
            "The code does not set it: the update keeps it from the live object. Make this change once with \
                         `kubectl edit`, or recreate the object with `-replace`."
                .into();
    }
}

/// `replaced` is the object that goes to make room.
fn create(subject: &Subject, root: &'static Type, replaced: Option<&Value>, surroundings: &Surroundings) -> Outlook {
    let Request { mut object, mut objections } = request::create(subject, root);
    objections.extend(validate::objections(subject, &object, replaced, surroundings.config));
    if subject.route == Route::Manifest {
        api_server::create(&mut object, root);
        objections.extend(inconsistent_result::objections(subject, Some(root), &object, None));
    }
    if let Some(live) = replaced.filter(|_| !subject.is_renamed()) {
        objections.extend(refused_in_place(subject, root, live, surroundings));
    }
    Outlook { objections, ..Outlook::default() }
}

/// What stands in the way of making a replacement's change as an update.
fn refused_in_place(
    subject: &Subject,
    root: &'static Type,
    live: &Value,
    surroundings: &Surroundings,
) -> Vec<Objection> {
    let mut object = request::in_place(subject, subject.before(), root, live);
    api_server::prepare_update(&mut object, root, live);
    api_server::store(&mut object, root);
    let mut differences = stored::between(live, &object);
    // A typed resource plans much of a new object differently than it read the old one.
    let is_edited = |difference: &Difference| {
        let overlaps = |edit: &crate::diff::Edit| edit.path.fields().zip(difference.path.fields()).all(|(a, b)| a == b);
        subject.edits().iter().any(overlaps)
    };
    differences.retain(is_edited);
    immutable::objections(subject, live, &object, &differences, &surroundings.storage_classes)
}

fn is_in_schema(path: &Path, root: &'static Type) -> bool {
    let mut owner = Some(root);
    path.fields().all(|name| match owner.map(|of| of.field(name)) {
        Some(None) => false,
        field => {
            owner = field.flatten().and_then(|field| field.inner());
            true
        }
    })
}
