//! Follows a change to an object of a built-in kind through the provider and the API server.

use super::merge::{self, Method};
use super::request::{self, Request};
use super::{
    PlanContext, Prediction, api_server, certainty, ignored_edits, immutable, inconsistent_result, kubectl_live,
    rollout, validate,
};
use crate::diff;
use crate::diff::DiffedChange;
use crate::diff::Edit;
use crate::kube::schema::Type;
use crate::objects::{Doubt, Problem, ProblemKind, Retry};
use crate::plan::Operation;
use crate::report::{Effect, Path, Route};
use crate::value::Value;
use crate::value::find;

const ALREADY_IN_CLUSTER: &str = "The cluster already has these values. The provider's hashes show that the YAML in \
    the Terraform state never reached the cluster.";
const RESTORES_LIVE_VALUES: &str = "The API server refused the old values in the failed upgrade, so the cluster still \
    has the values that this plan restores.";

/// The object before an update.
struct Old<'a> {
    /// The configuration that the API server last accepted.
    configured: &'a Value,
    live: &'a Value,
    /// Whether the provider's hashes showed that `configured` differs from the Terraform state.
    is_corrected: bool,
}

pub fn prediction(change: &DiffedChange, root: &'static Type, context: &PlanContext) -> Prediction {
    let corrected = kubectl_live::configuration(change, Some(root));
    let configured = corrected.as_ref().unwrap_or(change.before());
    let live = request::live(change, configured, root);
    let mut prediction = match &live {
        Some(live) if change.operation == Operation::Update => {
            let merged_from = |configured| {
                update(change, root, &Old { configured, live, is_corrected: corrected.is_some() }, context)
            };
            let whole = merged_from(configured);
            if request::turns_server_side(change) { in_two_requests(merged_from(&Value::Null), whole) } else { whole }
        }
        _ => create(change, root, live.as_ref(), context),
    };
    let problems_of_old = || live.map(|live| validate::of_built_in(change, &live, &Value::Null, context.config));
    certainty::of_partial_manifest(&mut prediction.problems, change, context, || problems_of_old().unwrap_or_default());
    prediction
}

/// `kubectl_manifest` switches to server-side apply in two requests. The `first` removes nothing. The second makes the
/// `whole` change, and the provider only warns if that one is refused.
fn in_two_requests(mut first: Prediction, whole: Prediction) -> Prediction {
    let is_refused = |prediction: &Prediction| prediction.problems.iter().any(Problem::is_refusal);
    if is_refused(&first) {
        return first;
    }
    if !is_refused(&whole) {
        return whole;
    }
    first.problems.extend(whole.problems.into_iter().filter(Problem::is_refusal).map(|refusal| Problem {
        kind: ProblemKind::Ignored,
        description: format!("{}. As a result, this first server-side apply removes no field", refusal.description),
        ..refusal
    }));
    first
}

fn update(change: &DiffedChange, root: &'static Type, old: &Old, context: &PlanContext) -> Prediction {
    let live = old.live;
    let Request { mut object, mut problems } = request::update(change, old.configured, root, live);
    api_server::prepare_update(&mut object, root, live);
    // A typed resource sends all of its attributes again, so the values known to be accepted are those in its state.
    // A Service's state also holds defaults that the provider has never sent.
    let accepted = if change.route == Route::Typed && change.kind() != "Service" { change.before() } else { live };
    problems.extend(validate::problems(change, &object, Some(accepted), context.config));
    if change.provider_facts.retry.is_some() && !problems.is_empty() {
        // The cluster never took what was invalid in the failed revision, so the update cannot keep it.
        let never_stored = validate::of_built_in(change, live, &Value::Null, context.config);
        problems.retain(|problem| {
            !never_stored.contains(problem) || find(change.after(), &problem.path).is_some_and(|it| !it.is_null())
        });
    }
    problems.iter_mut().for_each(|problem| explain_field_from_live_object(problem, change, &object));
    api_server::store(&mut object, root);
    if matches!(change.route, Route::Kubectl | Route::Helm) && request::method(change) == Method::StrategicPatch {
        blame_patch(&mut problems, merge::duplicate_key_problems(change, live, &object, root));
    }

    let mut differences = diff::as_stored(live, &object);
    drop_unknown_fields(&mut differences, &problems);
    if differences.iter().any(|difference| !is_in_schema(&difference.path, root)) {
        let in_old = validate::of_built_in(change, live, &Value::Null, context.config);
        drop_unknown_fields(&mut differences, &in_old);
    }
    let mut refused = immutable::problems(change, live, &object, &differences, &context.storage_classes);
    if !refused.is_empty() {
        let of_both = [live, &object].map(|side| validate::of_built_in(change, side, &Value::Null, context.config));
        let of_both = of_both.concat();
        refused.iter_mut().for_each(|problem| doubt_if_dropped(problem, &differences, &of_both));
    }
    let old_was_refused = change.provider_facts.retry.is_some() && was_refused(change, live, &object, context);
    let is_undone = old_was_refused && change.provider_facts.retry == Some(Retry::Undoes);
    if is_undone {
        refused.clear();
    }
    for problem in &mut refused {
        if old.is_corrected {
            certainty::of_unedited(problem, change, live);
        }
        certainty::of_immutable(problem, change, old_was_refused);
    }
    if let Some(mut put_problem) = immutable::put::problem(change, || context.is_bound(change)) {
        // The other fields that the API server has filled in fail for the same reason, so report only this one.
        refused.retain(|problem| problem.doubt.is_none() && change.kind() != "Job");
        problems.retain(|problem| !problem.path.is_within("spec.selector"));
        certainty::of_expiring_job(&mut put_problem, change);
        refused.push(put_problem);
    }
    problems.extend(refused);
    if is_undone {
        return Prediction {
            effect: Some(Effect::None),
            problems,
            notes: vec![RESTORES_LIVE_VALUES],
            ..Prediction::default()
        };
    }
    problems.extend(ignored_edits::kept_by_server(change, &differences));
    problems.extend(ignored_edits::dropped(change, live, &object, &problems));
    let (effect, mut notes) = rollout::effect(change, live, &object, &differences);
    notes.extend(
        (old.is_corrected && effect == Effect::None && !change.edits().is_empty()).then_some(ALREADY_IN_CLUSTER),
    );
    let changes_template = differences.iter().any(|difference: &Edit| difference.path.is_within("spec.template"));

    if change.route == Route::Manifest {
        api_server::finish_update(&mut object, root, changes_template);
        problems.extend(inconsistent_result::problems(change, Some(root), &object, Some(live)));
    }
    Prediction { effect: Some(effect), problems, notes, ..Prediction::default() }
}

/// Whether the API server refuses the object of a failed Helm revision, either as invalid or as an update of the
/// planned object.
fn was_refused(change: &DiffedChange, tried: &Value, planned: &Value, context: &PlanContext) -> bool {
    let differences = diff::as_stored(planned, tried);
    let mut problems = immutable::problems(change, planned, tried, &differences, &context.storage_classes);
    problems.extend(validate::of_built_in(change, tried, &Value::Null, context.config));
    problems.iter().any(Problem::is_refusal)
}

/// If a patch mixes up a list's items and so makes the list invalid, the finding blames the patch and not the YAML.
fn blame_patch(problems: &mut Vec<Problem>, patch_problems: Vec<Problem>) {
    for patch_problem in patch_problems {
        for refusal in problems.iter_mut().filter(|it| it.is_refusal() && it.path.starts_with(&patch_problem.path)) {
            refusal.description +=
                &format!(". {} {}", crate::report::code(&patch_problem.path), patch_problem.description);
            refusal.fix.clone_from(&patch_problem.fix);
        }
        problems.push(patch_problem);
    }
}

/// An immutable field does not change if the API server drops everything that is new in it.
fn doubt_if_dropped(refusal: &mut Problem, differences: &[Edit], others: &[Problem]) {
    let lies_in = |path: &Path, outer: &Path| path.fields().take(outer.fields().count()).eq(outer.fields());
    let may_be_dropped = |difference: &Edit| {
        let mut dropped =
            others.iter().filter(|it| matches!(it.kind, ProblemKind::UnknownField { .. } | ProblemKind::Inconsistent));
        dropped.any(|it| lies_in(&difference.path, &it.path))
    };
    let mut causes = differences.iter().filter(|difference| lies_in(&difference.path, &refusal.path)).peekable();
    if causes.peek().is_some() && causes.all(may_be_dropped) {
        refusal.doubt = refusal.doubt.or(Some(Doubt::Possible));
    }
}

/// Changes the advice for a field that comes from the live object, since the author cannot remove it from the code.
fn explain_field_from_live_object(problem: &mut Problem, change: &DiffedChange, sent: &Value) {
    let is_in = |object| find(object, &problem.path).map(|value| !value.is_null());
    if problem.kind == ProblemKind::Invalid && is_in(sent) == Some(true) && is_in(change.after()) == Some(false) {
        problem.fix = "The update keeps this field from the live object. The code does not set it, so make this \
            change once with `kubectl edit`, or recreate the object with `-replace`."
            .into();
    }
}

/// `replaced` is the old object, if this create is part of a replacement.
fn create(change: &DiffedChange, root: &'static Type, replaced: Option<&Value>, context: &PlanContext) -> Prediction {
    let Request { mut object, mut problems } = request::create(change, root);
    problems.extend(validate::problems(change, &object, replaced, context.config));
    if change.route == Route::Manifest {
        api_server::create(&mut object, root);
        problems.extend(inconsistent_result::problems(change, Some(root), &object, None));
        problems.extend(inconsistent_result::of_requester(change));
    }
    if let Some(live) = replaced.filter(|_| !change.is_renamed()) {
        problems.extend(refused_in_place(change, root, live, context));
    }
    Prediction { problems, ..Prediction::default() }
}

/// The problems that a replacement would have if it were an update. They explain why the object is replaced.
fn refused_in_place(change: &DiffedChange, root: &'static Type, live: &Value, context: &PlanContext) -> Vec<Problem> {
    let mut object = request::in_place(change, change.before(), root, live);
    api_server::prepare_update(&mut object, root, live);
    api_server::store(&mut object, root);
    let mut differences = diff::as_stored(live, &object);
    // A typed resource plans many fields of a new object differently from how it read the old one, so keep only the
    // fields that the author edited.
    let is_edited = |difference: &Edit| {
        let overlaps = |edit: &crate::diff::Edit| edit.path.fields().zip(difference.path.fields()).all(|(a, b)| a == b);
        change.edits().iter().any(overlaps)
    };
    differences.retain(is_edited);
    immutable::problems(change, live, &object, &differences, &context.storage_classes)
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

/// Leaves out the fields that the server certainly drops.
pub fn drop_unknown_fields(differences: &mut Vec<Edit>, problems: &[Problem]) {
    let is_dropped =
        |problem: &&Problem| matches!(problem.kind, ProblemKind::UnknownField { .. }) && problem.doubt.is_none();
    for dropped in problems.iter().filter(is_dropped) {
        let depth = dropped.path.fields().count();
        differences.retain(|difference| !difference.path.fields().take(depth).eq(dropped.path.fields()));
    }
}
