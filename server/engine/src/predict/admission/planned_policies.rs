//! Runs the admission policies that the plan itself holds. The cluster enforces them, so their refusals fail the apply.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::super::Prediction;
use super::{Admission, Occasion, Step};
use crate::diff::DiffedChange;
use crate::kube::schema;
use crate::objects::{Clusters, Doubt, Problem, ProblemKind};
use crate::policy::{BINDING_KIND, Binding, Bound, GROUP, Objection, Operation, Outcome, POLICY_KIND, Policy};
use crate::report::{Effect, Path, Severity, code, counted, listed};
use crate::secrets::Redactor;
use crate::value::Value;

const COMPLY: &str = "Make the change comply with the policy, or change the policy in an earlier apply.";

/// A denying policy with its binding, as it is before the apply, after it, or both.
struct Version<'a> {
    bound: Bound,
    policy: &'a DiffedChange,
    holds_before: bool,
    holds_after: bool,
    /// The first of the policy, the binding and the parameters that the apply changes.
    changed: Option<&'a DiffedChange>,
}

impl AsRef<Bound> for Version<'_> {
    fn as_ref(&self) -> &Bound {
        &self.bound
    }
}

pub(in crate::predict) fn add_problems(
    changes: &[DiffedChange],
    predictions: &mut [Prediction],
    clusters: &Clusters<'_>,
    redactor: &Redactor,
) {
    let mut by_cluster: BTreeMap<_, Vec<Version<'_>>> = BTreeMap::new();
    for version in versions(changes, predictions, redactor) {
        by_cluster.entry(&version.policy.name().cluster).or_default().push(version);
    }
    if by_cluster.is_empty() {
        return;
    }
    let admission = Admission::new(changes.iter(), clusters, redactor);
    let mut newly_refused: BTreeMap<usize, Vec<String>> = BTreeMap::new();
    for change in changes.iter().filter(|change| !change.resource.is_outside && !change.resource.is_data) {
        let Some(versions) = by_cluster.get(&change.name().cluster) else { continue };
        let prediction = &mut predictions[change.index];
        if !change.is_acted_on() {
            for cause in refusing_later(&admission, versions, change) {
                newly_refused.entry(cause).or_default().push(change.label());
            }
        } else if Step::are_unknown(change) {
            let description = "may be refused by the plan's admission policies. kubeplan cannot tell, because the object \
                is known only after apply";
            let problem = Problem::new(ProblemKind::Admission, Path::default(), description, COMPLY);
            prediction.problems.push(problem.doubted(Some(Doubt::Remote)));
        } else if !prediction.problems.iter().any(Problem::is_refusal) {
            let found = Step::all_of(change)
                .into_iter()
                .flat_map(|step| problems(&admission, versions, change, step, prediction));
            prediction.problems.append(&mut found.collect());
        }
    }
    for (cause, labels) in newly_refused {
        let count = counted(labels.len(), "object");
        let description = format!(
            "makes the cluster refuse {count} of this plan at their next update or replacement: {}",
            listed(labels)
        );
        let fix = "Make those objects comply first, or bind the policy with `Warn` until they do.";
        predictions[cause].problems.push(
            Problem::new(ProblemKind::RefusesOthers, Path::default(), description, fix).doubted(Some(Doubt::Possible)),
        );
    }
}

fn versions<'a>(changes: &'a [DiffedChange], predictions: &mut [Prediction], redactor: &Redactor) -> Vec<Version<'a>> {
    let of_kind = |kind| changes.iter().filter(move |it| it.is(GROUP, kind) && !it.resource.is_data);
    let (mut versions, bindings): (_, Vec<_>) = (Vec::new(), of_kind(BINDING_KIND).collect());
    let shown = |value: &Value| {
        let mut value = value.clone();
        redactor.mark_hidden("", &mut value);
        value
    };
    for policy in of_kind(POLICY_KIND) {
        for is_after in [true, false] {
            let side = |change: &'a DiffedChange| if is_after { change.after() } else { change.before() };
            let is_here = |change: &&DiffedChange| change.name().cluster == policy.name().cluster;
            let bindings = bindings.iter().copied().filter(is_here).map(|it| (it, Binding::read(&shown(side(it)))));
            let is_own =
                |it: &Binding| Some(&it.policy_name) == policy.name().name.as_ref() && it.severity == Severity::Danger;
            let mut bindings = bindings.filter(|(_, binding)| is_own(binding) && !side(policy).is_null()).peekable();
            let compiled = match bindings.peek().map(|_| Policy::compile(&shown(side(policy)), false)) {
                Some(Ok(compiled)) => Arc::new(compiled),
                Some(Err(fault)) if is_after => {
                    let description = format!("was not run on the plan's objects, because {fault}");
                    let problem = Problem::new(
                        ProblemKind::RefusesOthers,
                        Path::default(),
                        description,
                        "Review with `--cluster-dry-run`.",
                    );
                    predictions[policy.index].problems.push(problem.doubted(Some(Doubt::Remote)));
                    continue;
                }
                _ => continue,
            };
            for (of_binding, binding) in bindings {
                let is_parameter = |object: &Value| compiled.takes_as_parameter(object) && binding.refers_to(object);
                let here = || changes.iter().filter(is_here);
                let parameters: Vec<&DiffedChange> = here().filter(|it| is_parameter(side(it))).collect();
                if is_after && parameters.is_empty() && binding.denies_without_parameter() {
                    let removed = here().filter(|it| is_parameter(it.before()) && !it.after().is_unknown());
                    removed.for_each(|it| predictions[it.index].problems.push(lost_parameter(policy)));
                }
                let changed =
                    [policy, of_binding].into_iter().chain(parameters.iter().copied()).find(|it| it.is_acted_on());
                if is_after || changed.is_some() {
                    let parameters = parameters.into_iter().map(|it| in_namespace(shown(side(it)), it)).collect();
                    let bound = Bound { policy: compiled.clone(), binding, parameters };
                    versions.push(Version {
                        bound,
                        policy,
                        holds_before: !is_after || changed.is_none(),
                        holds_after: is_after,
                        changed,
                    });
                }
            }
        }
    }
    versions
}

fn lost_parameter(policy: &DiffedChange) -> Problem {
    let description = format!(
        "is a parameter of {}, which refuses every request that it covers once it finds no parameter",
        policy.label()
    );
    let fix = "Keep the parameter, or remove the binding in an earlier apply.";
    Problem::new(ProblemKind::RefusesOthers, Path::default(), description, fix).doubted(Some(Doubt::Possible))
}

/// The code may leave a parameter's namespace to the provider.
fn in_namespace(mut parameter: Value, change: &DiffedChange) -> Value {
    let is_namespaced = schema::is_namespaced(change.group(), change.kind()) == Some(true);
    if is_namespaced && parameter.at("metadata.namespace").is_null() {
        let of_release = change.provider_facts.release.as_ref().map(|release| release.namespace.as_str());
        parameter
            .set("metadata.namespace", change.name().namespace.as_deref().or(of_release).unwrap_or("default").into());
    }
    parameter
}

struct Answer<'v> {
    version: &'v Version<'v>,
    objection: Objection,
    /// Whether the cluster gives this answer before the apply, and whether it does after the apply.
    holds: [bool; 2],
}

/// What each policy says of one request, with its refusals first.
fn answers<'v>(
    admission: &Admission<'_>,
    change: &DiffedChange,
    covering: Vec<&'v Version<'v>>,
    occasions: impl FnOnce() -> Vec<Occasion>,
) -> Vec<Vec<Answer<'v>>> {
    let mut by_policy: BTreeMap<usize, Vec<Answer<'v>>> = BTreeMap::new();
    for Occasion { request, holds: [before, after] } in (!covering.is_empty()).then(occasions).unwrap_or_default() {
        for &version in &covering {
            let holds = [before && version.holds_before, after && version.holds_after];
            let objections = admission.judge(&version.bound, change, &request, &Value::Null);
            for objection in objections.into_iter().filter(|_| holds.contains(&true)) {
                by_policy.entry(version.policy.index).or_default().push(Answer { version, objection, holds });
            }
        }
    }
    by_policy.values_mut().for_each(|all| all.sort_by_key(|answer| answer.objection.outcome != Outcome::Violated));
    by_policy.into_values().collect()
}

/// Whether the policy refuses the request before the apply, and whether it does after the apply.
fn refuses(answers: &[Answer<'_>]) -> [bool; 2] {
    [0, 1].map(|side| answers.iter().any(|answer| answer.objection.outcome == Outcome::Violated && answer.holds[side]))
}

fn problems(
    admission: &Admission<'_>,
    versions: &[Version<'_>],
    change: &DiffedChange,
    step: Step,
    prediction: &Prediction,
) -> Vec<Problem> {
    let covering = admission.covering(versions, change, step);
    let answers = answers(admission, change, covering, || admission.requests(change, step));
    // A dry run has asked the policies that the cluster has now, and those that it has after the apply may differ.
    let is_admitted = match step {
        Step::Pod => prediction.are_pods_admitted,
        Step::Own(operation) => prediction.is_admitted && operation != Operation::Delete,
    };
    let may_not_be_sent =
        step == Step::Own(Operation::Update) && (prediction.effect == Some(Effect::None) || change.edits().is_empty());
    let problem = |answers: &Vec<Answer<'_>>| {
        let (Answer { version, objection, .. }, [before, after]) = (&answers[0], refuses(answers));
        if is_admitted && (before || !after) {
            return None;
        }
        let (policy, message) = (version.policy.label(), code(objection.message.trim_end_matches('.')));
        let (reason, doubt) = match &objection.outcome {
            Outcome::TooCostly => (format!("{policy}, which is too costly for kubeplan to run"), Some(Doubt::Remote)),
            Outcome::Undecided(why) => {
                (format!("{policy}: {message}. kubeplan cannot tell, because {why}"), Some(Doubt::Remote))
            }
            Outcome::Violated if before != after => (
                format!(
                    "{policy}: {message}. This plan also changes {}, so the order of the apply decides",
                    if version.changed.is_some() { "that policy" } else { "the namespace" }
                ),
                Some(Doubt::Possible),
            ),
            // A webhook often completes a pod before any policy sees it.
            Outcome::Violated if may_not_be_sent || step == Step::Pod || change.resource.cluster.is_uncertain => {
                (format!("{policy}: {message}"), Some(Doubt::Possible))
            }
            Outcome::Violated => (format!("{policy}: {message}"), None),
        };
        let may = if doubt == Some(Doubt::Remote) { "may be" } else { "is" };
        let (kind, description) = match step {
            Step::Pod if doubt == Some(Doubt::Remote) => return None,
            Step::Pod => (ProblemKind::PodsRefused, format!("refuses its pods through {reason}")),
            Step::Own(Operation::Delete) => (ProblemKind::DeleteRefused, format!("checks the delete with {reason}")),
            Step::Own(_) => (ProblemKind::Admission, format!("{may} refused by {reason}")),
        };
        Some(Problem::new(kind, step.path(change, objection), description, COMPLY).doubted(doubt))
    };
    answers.iter().filter_map(problem).collect()
}

/// The changes that make a policy refuse an object which the apply leaves as it is.
fn refusing_later(admission: &Admission<'_>, versions: &[Version<'_>], change: &DiffedChange) -> Vec<usize> {
    let steps = [Step::Own(Operation::Create), Step::Own(Operation::Update), Step::Pod];
    let relabelled = admission.relabelled_namespace(change, change.name().namespace.as_deref().unwrap_or_default());
    let mut causes = Vec::new();
    for step in steps.into_iter().take(2 + usize::from(Step::has_pods(change))).filter(|_| !change.after().is_null()) {
        let mut covering = admission.covering(versions, change, step);
        covering.retain(|version| version.changed.or(relabelled).is_some());
        let answers = answers(admission, change, covering, || admission.requests_for_old(change, step));
        let tightened = answers.iter().filter(|answers| refuses(answers) == [false, true]);
        causes.extend(tightened.filter_map(|answers| Some(answers[0].version.changed.or(relabelled)?.index)));
    }
    causes.sort_unstable();
    causes.dedup();
    causes
}
