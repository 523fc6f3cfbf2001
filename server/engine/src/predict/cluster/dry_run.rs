//! Has the API server judge a write or a delete, and lets its answer overrule the prediction on what a dry run checks.

use super::node_ports::node_ports;
use super::refusal::{Refusal, Refused, sort_of};
use super::request::{self, Desired};
use super::{LiveCluster, pods, preconditions};
use crate::diff::{self, DiffedChange};
use crate::evidence::GUESS;
use crate::evidence::cluster::{Answer, Api, Detail, Write};
use crate::objects::{ClusterView, Doubt, Lookup, Problem, ProblemKind};
use crate::plan::Operation;
use crate::predict::request::{last_applied, turns_server_side};
use crate::predict::{Prediction, inconsistent_result, rollout};
use crate::report::{Basis, Effect, Route, code, listed};
use crate::value::Value;

/// Where an object is tried whose own namespace the apply has yet to create.
const STAND_IN_NAMESPACE: &str = "default";

const ONLY_VALIDATED: &str = "the namespace does not exist yet, and only validation can be tried elsewhere";

struct Attempt<'t> {
    cluster: &'t LiveCluster<'t>,
    change: &'t DiffedChange,
    namespace: Option<&'t str>,
    desired: Desired,
    /// The object that the request updates.
    live: Option<&'t Value>,
    is_in_stand_in: bool,
}

pub fn of_write(
    cluster: &LiveCluster,
    prediction: &mut Prediction,
    change: &DiffedChange,
    api: &Api,
    live: Lookup,
    is_namespace_new: bool,
) {
    let is_recreated =
        matches!(change.operation, Operation::Replace { .. } | Operation::Readdress) && !change.is_renamed();
    let may_update = !is_recreated
        && (change.operation == Operation::Update || matches!(change.route, Route::Kubectl | Route::Helm));
    let live = match live {
        _ if change.kind() == "Node" => {
            return cluster.note_untried(change, "kubeplan does not model a patch to a Node");
        }
        Lookup::Found(live) if may_update => Some(live),
        Lookup::Unknown if may_update && change.name().name.is_some() => {
            return cluster.note_untried(change, "the live object could not be read");
        }
        _ if change.route == Route::Patch => {
            return cluster.note_untried(change, "the patched object does not exist yet");
        }
        _ => None,
    };
    let namespace = ClusterView::namespace_of(api, change, change.latest());
    let namespace = namespace.map(|own| if is_namespace_new { STAND_IN_NAMESPACE } else { own });
    let mut desired = match request::desired(change, namespace, live) {
        Ok(desired) => desired,
        Err(reason) => return cluster.note_untried(change, reason),
    };
    let is_whole = leave_out_freed_ports(cluster, change, &mut desired.object, live)
        & pods::leave_out_new_objects(cluster, &mut desired.object, namespace);
    let write = match live {
        Some(live) => request::update(cluster, change, api, &desired.object, live),
        None => Some(request::create(change, &desired.object)),
    };
    let attempt = Attempt { cluster, change, namespace, desired, live, is_in_stand_in: is_namespace_new };
    let Some(write) = write else { return attempt.accepted(prediction, live) };
    match cluster.view.dry_run(api, namespace, write) {
        None => {}
        Some((_, Some(stored))) => attempt.accepted(prediction, Some(stored).filter(|_| is_whole)),
        Some((answer, None)) if !is_whole && sort_of(answer) == Refusal::Policy && pods::is_about_left_out(answer) => {
            cluster.note_untried(change, pods::NEEDS_NEW_OBJECT)
        }
        Some((answer, None)) => attempt.refused(prediction, answer),
    }
}

/// Whether a dry run checks what the problem is about.
fn is_checked(problem: &Problem, change: &DiffedChange) -> bool {
    match problem.kind {
        _ if problem.escapes_dry_run => false,
        // In a replacement it only explains why there is no update.
        ProblemKind::Immutable => change.operation == Operation::Update,
        ProblemKind::UnknownField { is_refused } => is_refused && request::field_manager(change).is_some(),
        _ => problem.would_refuse(),
    }
}

impl Attempt<'_> {
    /// `stored` is absent where the API server got only as far as the object's name, or judged an altered object.
    fn accepted(&self, prediction: &mut Prediction, stored: Option<&Value>) {
        let change = self.change;
        if self.is_in_stand_in {
            self.cluster.view.note_untried(change.label(), ONLY_VALIDATED);
        } else {
            prediction.are_pods_admitted = change.is("", "Pod");
        }
        if !self.desired.has_guesses {
            prediction.problems.retain(|problem| !is_checked(problem, change));
        }
        if let Some(stored) = stored.filter(|_| !self.desired.has_guesses && !self.is_in_stand_in) {
            self.take_outcome(prediction, stored);
        }
        if !self.is_in_stand_in {
            pods::try_pod(
                self.cluster,
                prediction,
                change,
                self.namespace,
                stored.unwrap_or(&self.desired.object),
                self.live,
            );
        }
    }

    /// The API server's response shows what the apply stores.
    fn take_outcome(&self, prediction: &mut Prediction, stored: &Value) {
        let change = self.change;
        prediction.is_admitted = true;
        if change.route == Route::Manifest {
            let (stored, live) = (as_provider_reads(stored), self.live.map(as_provider_reads));
            let found = inconsistent_result::problems(change, request::root(change), &stored, live.as_ref());
            prediction.problems.retain(|problem| problem.kind != ProblemKind::Inconsistent);
            prediction.problems.extend(found.into_iter().map(|problem| problem.resting_on(Basis::DryRun)));
        }
        // The second request of a first server-side apply removes fields, and a dry run cannot follow the first.
        let Some(live) = self.live.filter(|_| change.old.is_none() || !turns_server_side(change)) else { return };
        let (live, stored) = (without_bookkeeping(live), without_bookkeeping(stored));
        let differences = diff::as_stored(&live, &stored);
        let (effect, notes) = rollout::effect(change, &live, &stored, &differences);
        let is_shown = |difference: &&diff::Edit| {
            change.edits().iter().any(|edit| edit.path.fields().zip(difference.path.fields()).all(|(a, b)| a == b))
        };
        let is_surprising = differences.iter().all(|it| !is_shown(&it))
            || effect == Effect::Rollout && !change.changes("spec.template");
        if is_surprising && effect != Effect::None {
            let fields = listed(differences.iter().filter(|it| !is_shown(it)).map(|difference| code(&difference.path)));
            prediction
                .cluster_notes
                .push(format!("A dry run shows that the apply changes {fields} in the cluster's object."));
        }
        if effect != Effect::None || prediction.effect != Some(Effect::None) {
            prediction.notes = notes;
        }
        prediction.tried_effect = Some(effect);
    }

    fn refused(&self, prediction: &mut Prediction, answer: &Answer) {
        let (cluster, change, namespace) = (self.cluster, self.change, self.namespace);
        let refused = Refused {
            cluster,
            change,
            namespace,
            answer,
            objects: [&self.desired.object, self.live.unwrap_or(&Value::Null)],
        };
        let sort = sort_of(answer);
        let quotes_guess = [GUESS, request::ENCODED_GUESS].iter().any(|guess| answer.message().contains(guess));
        let may_have_room = || {
            let (plan, namespace) = (&cluster.same_plan, namespace.unwrap_or_default());
            plan.frees_quota(change.kind(), namespace, change)
                || plan.in_namespace("ResourceQuota", namespace).next().is_some()
        };
        let found = match sort {
            Refusal::Inconclusive(reason) => return cluster.note_untried(change, reason),
            Refusal::Exists if self.is_in_stand_in || change.old.is_some() && !change.is_renamed() => {
                return self.accepted(prediction, None);
            }
            Refusal::Exists => {
                let fix = "Give the object another name. To manage the existing object here, add this `import` block.";
                let problem =
                    Problem::new(ProblemKind::Exists, Default::default(), "It already exists in the cluster.", fix);
                vec![problem.resting_on(Basis::DryRun)]
            }
            // The quota's usage has been read, and the plan's changes are added up against it.
            Refusal::Quota if self.is_in_stand_in || may_have_room() => return self.accepted(prediction, None),
            _ if quotes_guess => return cluster.note_untried(change, request::UNKNOWN_VALUES),
            Refusal::Invalid | Refusal::Conflict if self.desired.has_guesses && self.live.is_some() => {
                return cluster.note_untried(change, request::UNKNOWN_VALUES);
            }
            Refusal::Invalid | Refusal::Conflict => refused.by_field(self.live.is_some()),
            Refusal::Policy if self.is_in_stand_in && !answer.message().to_lowercase().contains("namespace") => {
                let mut problem = refused.by_admission(ProblemKind::Admission, "is refused");
                problem.description +=
                    ". Its namespace does not exist yet, so the dry run was in the namespace `default`";
                vec![Problem { doubt: problem.doubt.or(Some(Doubt::Possible)), ..problem }]
            }
            _ if self.is_in_stand_in => return cluster.note_untried(change, ONLY_VALIDATED),
            _ => vec![refused.by_admission(ProblemKind::Admission, "is refused")],
        };
        self.merge(prediction, found, sort);
    }

    /// Where the plan alone foresees the same refusal, its finding stays, because it explains more and has better advice.
    fn merge(&self, prediction: &mut Prediction, found: Vec<Problem>, sort: Refusal) {
        let change = self.change;
        let is_foreseen = |problem: &Problem| match sort {
            _ if !problem.is_refusal() || !is_checked(problem, change) => false,
            Refusal::Conflict => problem.kind == ProblemKind::Conflict,
            Refusal::Invalid => problem.kind != ProblemKind::Conflict,
            Refusal::Plugin => problem.kind == ProblemKind::Immutable,
            _ => false,
        };
        let is_certain = found.iter().any(|problem| problem.doubt.is_none());
        if is_certain && prediction.problems.iter().any(is_foreseen) {
            prediction.problems.retain(|problem| is_foreseen(problem) || !is_checked(problem, change));
            for (at, problem) in prediction.problems.iter_mut().filter(|it| is_foreseen(it)).enumerate() {
                problem.rests_on = Some(Basis::DryRun);
                let words = found[0].description.split_once(" in a dry run: ").filter(|_| at == 0);
                problem
                    .description
                    .extend(words.map(|(_, words)| format!(". In a dry run, the API server says {words}")));
            }
            return;
        }
        // Validation comes before a policy and a quota, so it has passed.
        if is_certain || matches!(sort, Refusal::Policy | Refusal::Quota) {
            prediction.problems.retain(|problem| !is_checked(problem, change));
        }
        prediction.problems.extend(found);
    }
}

pub fn of_delete(cluster: &LiveCluster, change: &DiffedChange) -> Option<Problem> {
    let old = change.old.as_ref().filter(|old| !old.settings.get("apply_only").is_true())?;
    // A Helm upgrade goes on after a delete that fails.
    let is_deleted = change.operation != Operation::Update && change.resource.operation != Operation::Update;
    if !is_deleted || change.route == Route::Patch || !cluster.view.cluster.allows_dry_runs {
        return None;
    }
    let api = cluster.view.api_of(&old.body).filter(|api| preconditions::is_built_in_or_defined(cluster, api))?;
    let (namespace, name) = (ClusterView::namespace_of(api, change, old), old.name.name.clone()?);
    let (answer, _) = cluster.view.dry_run(api, namespace, Write::Delete { name })?;
    let refused = Refused { cluster, change, namespace, answer, objects: [&old.body, &Value::Null] };
    match (answer, sort_of(answer)) {
        (Answer::Objects { .. } | Answer::Error { code: 404 | 409, .. }, _) => None,
        (_, Refusal::Inconclusive(reason)) => {
            cluster.note_untried(change, reason);
            None
        }
        _ => Some(refused.by_admission(ProblemKind::DeleteRefused, "refuses the delete")),
    }
}

/// A node port is allocated before anything is validated, so a port that the apply frees would hide the rest of the
/// answer. Returns whether the object is still whole.
fn leave_out_freed_ports(
    cluster: &LiveCluster,
    change: &DiffedChange,
    service: &mut Value,
    live: Option<&Value>,
) -> bool {
    if !change.is("", "Service") || node_ports(service).next().is_none() {
        return true;
    }
    let mut freed = Vec::new();
    for holder in cluster.same_plan.of_kind("Service").filter(|it| it.index != change.index || live.is_none()) {
        let held = holder.old.as_ref().and_then(|old| cluster.view.get_object(holder, old, Detail::Whole).found());
        let may_free = holder.operation != Operation::Update || holder.changes("spec");
        let is_kept =
            |port: &i64| holder.operation == Operation::Update && node_ports(holder.after()).any(|own| own == *port);
        freed.extend(held.filter(|_| may_free).into_iter().flat_map(node_ports).filter(|port| !is_kept(port)));
    }
    let is_whole = node_ports(service).all(|port| !freed.contains(&port));
    let leave_out = |owner: &mut Value, field: &str| {
        if owner.get(field).as_i64().is_some_and(|port| freed.contains(&port)) {
            owner.take(field);
        }
    };
    service.get_mut("spec").into_iter().for_each(|spec| leave_out(spec, "healthCheckNodePort"));
    service.at_mut("spec.ports").into_iter().flat_map(Value::items_mut).for_each(|port| leave_out(port, "nodePort"));
    is_whole
}

fn as_provider_reads(object: &Value) -> Value {
    let mut object = object.clone();
    object.take("status");
    if let Some(metadata) = object.get_mut("metadata").and_then(Value::as_map_mut) {
        metadata.retain(|key, _| !crate::objects::providers::SERVER_METADATA.contains(&key));
    }
    object
}

fn without_bookkeeping(object: &Value) -> Value {
    let mut object = as_provider_reads(object);
    let is_bookkeeping = |key: &str| {
        key == last_applied::ANNOTATION
            || key.starts_with("deployment.kubernetes.io/")
            || key.starts_with("deprecated.")
    };
    if let Some(annotations) = object.at_mut("metadata.annotations").and_then(Value::as_map_mut) {
        annotations.retain(|key, _| !is_bookkeeping(key));
    }
    // A PUT drops the finalizers, and their controllers put them back.
    object.get_mut("metadata").map(|metadata| metadata.take("finalizers"));
    if object.at("metadata.annotations").is_empty() {
        object.get_mut("metadata").map(|metadata| metadata.take("annotations"));
    }
    object
}
