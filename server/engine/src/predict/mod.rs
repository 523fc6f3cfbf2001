//! Stage 4: predicts what the apply really does to each object.
//!
//! The prediction follows a change on its way into the cluster: what the provider sends (`request`), how the API server
//! merges that into the live object (`merge`), which defaults it fills in (`api_server`), and what it then refuses
//! (`validate`, `immutable`, `admission`). The result is a list of [`Problem`]s, which the rules in `rules/apply` put into words.
//! If the job has asked the cluster, `cluster` then corrects that list.

mod admission;
mod api_server;
mod api_versions;
mod built_in;
mod certainty;
mod change;
mod cluster;
mod context;
mod custom_resource;
mod failed_release;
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

use crate::objects::{Clusters, CrdIndex, Doubt, Problem, ProblemKind};
pub use admission::{Admission, Step as AdmissionStep};
pub use change::PredictedChange;
pub use custom_resource::{newly_refused, serves};
pub use failed_release::fail_releases;

use crate::config::Config;
use crate::diff::{DiffedChange, Edit};
use crate::kube::schema;
use crate::parallel;
use crate::plan::{Operation, Plan};
use crate::report::{Basis, Effect, Route};
use crate::secrets::Redactor;
use cluster::LiveCluster;
use context::PlanContext;

/// What the apply is predicted to do to one object.
#[derive(Default)]
struct Prediction {
    /// The effect of an update, if the diff alone would suggest a different one.
    effect: Option<Effect>,
    problems: Vec<Problem>,
    notes: Vec<&'static str>,
    cluster_notes: Vec<String>,
    /// The effect that a dry run has shown.
    tried_effect: Option<Effect>,
    /// The API server has accepted the write in a dry run.
    is_admitted: bool,
    are_pods_admitted: bool,
}

pub fn run(
    mut changes: Vec<DiffedChange>,
    plan: &Plan,
    crds: &CrdIndex,
    clusters: &Clusters<'_>,
    redactor: &Redactor,
    config: &Config,
) -> Vec<PredictedChange> {
    let resent: Vec<usize> = changes.iter().filter(|it| is_resent(it)).map(|it| it.index).collect();
    resent.iter().for_each(|at| changes[*at].operation = Operation::Update);
    let mut predictions = match clusters.views().next() {
        None => predictions_from_plan(&changes, crds, config),
        Some(_) => predictions_with_clusters(&changes, plan, crds, clusters, redactor, config),
    };
    for (at, problem) in other_objects::problems(&changes, &plan.configuration) {
        if is_written(&changes[at]) {
            add_unless_tried(&mut predictions[at].problems, problem);
        }
    }
    admission::planned_policies::add_problems(&changes, &mut predictions, clusters, redactor);
    for at in resent {
        let fails = |it: &Problem| it.doubt != Some(Doubt::Remote) && it.would_refuse();
        let resets_drift = predictions[at].tried_effect.is_some_and(|effect| effect != Effect::None);
        if !predictions[at].problems.iter().any(fails) && !resets_drift {
            (changes[at].operation, predictions[at]) = (Operation::Keep, Prediction::default());
        }
    }
    changes.into_iter().zip(predictions).map(|(change, prediction)| with_prediction(change, prediction)).collect()
}

fn predictions_from_plan(changes: &[DiffedChange], crds: &CrdIndex, config: &Config) -> Vec<Prediction> {
    let parts = parallel::in_parts(changes, |part| {
        let context = PlanContext::of(changes, crds, config);
        part.into_iter().map(|change| prediction(change, &context, None).unwrap_or_default()).collect::<Vec<_>>()
    });
    parts.into_iter().flatten().collect()
}

/// On one thread, because what a cluster is asked depends on the order of the questions.
fn predictions_with_clusters(
    changes: &[DiffedChange],
    plan: &Plan,
    crds: &CrdIndex,
    clusters: &Clusters<'_>,
    redactor: &Redactor,
    config: &Config,
) -> Vec<Prediction> {
    let without_cluster = PlanContext::of(changes, crds, config);
    let configs: Vec<Config> = clusters.views().map(|view| config.for_version(view.cluster.version)).collect();
    let of_clusters: Vec<_> = (clusters.views().zip(&configs))
        .map(|(view, config)| {
            let cluster = LiveCluster::new(view, clusters, changes, &plan.configuration, redactor);
            (view.alias, PlanContext::of(changes, crds, config), cluster)
        })
        .collect();
    let predict = |change| {
        let view = cluster::cluster_of(change, clusters);
        let Some((_, context, cluster)) = view.and_then(|view| of_clusters.iter().find(|it| it.0 == view.alias)) else {
            return prediction(change, &without_cluster, None).unwrap_or_default();
        };
        let mut prediction = prediction(change, context, Some(cluster)).unwrap_or_default();
        cluster.add_other_problems(&mut prediction, change);
        prediction
    };
    changes.iter().map(predict).collect()
}

/// A dry run's refusal says the same already. Only for a field, such as a node port, does reading say more: who has it.
fn add_unless_tried(problems: &mut Vec<Problem>, problem: Problem) {
    match problems.iter_mut().find(|tried| tried.rests_on == Some(Basis::DryRun) && tried.is_refusal()) {
        Some(tried) if problem.is_refusal() && tried.path == problem.path && !problem.path.is_empty() => {
            *tried = problem.resting_on(Basis::DryRun)
        }
        Some(_) => {}
        None => problems.push(problem),
    }
}

fn with_prediction(mut change: DiffedChange, prediction: Prediction) -> PredictedChange {
    let effect = prediction.tried_effect.unwrap_or_else(|| effect(&change, prediction.effect));
    let reaches_cluster = effect != Effect::None && change.resource.deferred.is_none();
    let problems = change.provider_problems.drain(..).chain(prediction.problems).collect();
    change.notes.extend(prediction.notes.into_iter().map(String::from).chain(prediction.cluster_notes));
    PredictedChange { change, problems, effect, reaches_cluster, are_pods_admitted: prediction.are_pods_admitted }
}

/// Whether the apply sends the object to the server.
fn is_written(change: &DiffedChange) -> bool {
    let writes = matches!(
        change.operation,
        Operation::Create | Operation::Update | Operation::Replace { .. } | Operation::Readdress
    );
    writes && change.name().kind.is_some() && change.resource.deferred.is_none()
}

/// Whether Helm sends this object although it is unchanged. It is reported as a change only if that can fail.
fn is_resent(change: &DiffedChange) -> bool {
    change.route == Route::Helm
        && change.operation == Operation::Keep
        && change.resource.operation == Operation::Update
        && (change.provider_facts.is_put || change.provider_facts.retry.is_some())
}

fn prediction(change: &DiffedChange, context: &PlanContext, cluster: Option<&LiveCluster>) -> Option<Prediction> {
    if !is_written(change) {
        return None;
    }
    let api_version = change.after().get("apiVersion").as_str()?;
    let mut prediction = match schema::root(api_version, change.kind()) {
        Some(root) => built_in::prediction(change, root, context),
        None => custom_resource::prediction(change, context),
    };
    prediction.problems.extend(api_versions::problem(change, api_version, context.config));
    prediction.problems.extend(immutable::of_team(change, context.config).into_iter().map(Problem::escaping_dry_run));
    prediction.problems.extend(request::last_applied::problem(change));
    prediction.problems.extend(field_conflict::problems(change, context));
    prediction.problems.extend(planned_object::problems(change));
    // `-replace` would uninstall the whole release, and Helm creates again what is missing.
    for problem in prediction.problems.iter_mut().filter(|_| change.route == Route::Helm) {
        problem.fix =
            problem.fix.replace("`-replace`", "a `kubectl delete` before the apply").replace(". a `", ". A `");
    }
    certainty::of_unknown_layers(&mut prediction.problems, change);
    let version = context.config.kubernetes_version.map(|version| version.0);
    prediction.problems.retain_mut(|problem| problem.holds_in(version));
    cluster.into_iter().for_each(|cluster| cluster.correct(&mut prediction, change, context));
    // In a replacement, an immutable field does not stop the apply. It only explains why there is no update.
    let stops =
        |it: &Problem| it.is_refusal() && (it.kind != ProblemKind::Immutable || change.operation == Operation::Update);
    if prediction.problems.iter().any(stops) {
        prediction.problems.retain(|problem| {
            !matches!(problem.kind, ProblemKind::Inconsistent | ProblemKind::Ignored | ProblemKind::Lost)
        });
        prediction.notes.clear();
    }
    Some(prediction)
}

fn effect(change: &DiffedChange, of_update: Option<Effect>) -> Effect {
    match change.operation {
        _ if change.resource.deferred.is_some() => Effect::Unknown,
        Operation::Keep | Operation::Forget | Operation::Read => Effect::None,
        Operation::Create => Effect::Create,
        Operation::Delete => Effect::Delete,
        Operation::Replace { .. } | Operation::Readdress => Effect::Replace,
        Operation::Update => update_effect(change, of_update),
        Operation::Unrecognised => Effect::Unknown,
    }
}

fn update_effect(change: &DiffedChange, predicted: Option<Effect>) -> Effect {
    let effect = predicted.unwrap_or(if change.edits().is_empty() { Effect::None } else { Effect::Update });
    // A plan never holds write-only data, only the number of its revision.
    let writes_unseen = || change.setting_edits.iter().any(|edit| edit.path.to_string().ends_with("_wo_revision"));
    match change.route {
        _ if change.before().is_unknown() || change.after().is_unknown() => Effect::Unknown,
        Route::HelmRelease if change.lacks_manifest => Effect::Unknown,
        Route::HelmRelease if change.provider_facts.is_rendered && change.after().get("more_values").is_unknown() => {
            Effect::Unknown
        }
        Route::Other | Route::HelmRelease => Effect::Update,
        _ if change.provider_facts.looks_outside
            && effect != Effect::None
            && !change.edits().iter().any(Edit::is_certain) =>
        {
            Effect::Unknown
        }
        _ if effect != Effect::None => effect,
        _ if change.hashed_drift.is_some() => rollout::effect_of_hashed_drift(change),
        _ if writes_unseen() => Effect::Update,
        _ => Effect::None,
    }
}
