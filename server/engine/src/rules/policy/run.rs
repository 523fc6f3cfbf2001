//! Runs the team's policies on every change, and words what they say.

use std::cell::{Cell, LazyCell};
use std::collections::BTreeMap;

use foldhash::HashSet;

use super::{ERROR, UNDECIDED, VIOLATION};
use crate::expression::{FieldRead, Stop};
use crate::objects::{Clusters, UNKNOWN_NAMESPACE};
use crate::parallel;
use crate::policy::{Bound, Mistake, Objection, Operation, Outcome};
use crate::predict::{Admission, AdmissionStep as Step, PredictedChange};
use crate::report::{Effect, Path, Route, Severity, code, listed};
use crate::rules::{Context, RawFinding, Team};
use crate::secrets::Redactor;
use crate::value::{Map, Value};

/// Each rule takes its own findings out.
#[derive(Default)]
pub struct Results {
    pub violations: Cell<Vec<RawFinding>>,
    pub errors: Cell<Vec<RawFinding>>,
    pub undecided: Cell<Vec<RawFinding>>,
}

/// The policies' findings for some of the changes.
struct Run<'a> {
    team: Team<'a>,
    redactor: &'a Redactor,
    results: Results,
    /// The labels of the changes for which each policy was too costly.
    too_costly: BTreeMap<String, Vec<String>>,
    /// Several bindings, or the two requests of a replacement, can meet the same objection.
    said: HashSet<(usize, String, String)>,
}

impl Results {
    pub fn of(context: &Context<'_>) -> Self {
        let (policies, mut results) = (context.team.policies, Results::default());
        let mut too_costly: BTreeMap<String, Vec<String>> = BTreeMap::new();
        for run in runs(context) {
            results.violations.get_mut().extend(run.results.violations.take());
            results.undecided.get_mut().extend(run.results.undecided.take());
            run.too_costly
                .into_iter()
                .for_each(|(policy, labels)| too_costly.entry(policy).or_default().extend(labels));
        }
        let costly = too_costly.into_iter().map(|(policy, labels)| Mistake {
            message: format!("The policy {} was too costly to run on {}.", code(policy), listed(labels)),
            severity: ERROR.severity,
        });
        let costly: Vec<Mistake> = costly.collect();
        let finding = |it: &Mistake| {
            RawFinding::general(&it.message, ERROR.remedy).severity(it.severity).naming([it.message.clone()])
        };
        let mistakes = policies.mistakes.iter().filter(|_| context.with_effect().next().is_some());
        results.errors.set(mistakes.chain(&costly).map(finding).collect());
        results
    }
}

fn runs<'a>(context: &Context<'a>) -> Vec<Run<'a>> {
    let Context { team, redactor, changes, .. } = *context;
    if team.policies.bound.is_empty() && team.policies.short.is_empty() {
        return Vec::new();
    }
    let judged: Vec<&PredictedChange> = context.with_effect().collect();
    let run = |part: &[&PredictedChange], clusters: &Clusters<'_>| {
        let admission = Admission::new(changes.iter().map(|it| &**it), clusters, redactor);
        admission.meter.keep_share(part.len(), judged.len());
        let (results, too_costly, said) = Default::default();
        let mut run = Run { team, redactor, results, too_costly, said };
        part.iter().for_each(|change| run.change(&admission, change));
        run
    };
    match context.clusters.views().next() {
        None => parallel::in_parts(judged.iter().copied(), |part| run(&part, &Clusters::none())),
        // Only one thread can ask a cluster.
        Some(_) => vec![run(&judged, context.clusters)],
    }
}

impl Run<'_> {
    fn change(&mut self, admission: &Admission<'_>, change: &PredictedChange) {
        let (team, redactor) = (self.team, self.redactor);
        let (policies, facts) = (team.policies, facts_of(team, redactor, change, change.effect));
        for (short, stop) in policies.short_objections(&facts, &admission.meter) {
            let (outcome, message) = match stop {
                None => (Outcome::Violated, short.message().to_owned()),
                Some(Stop::Error(error)) => (Outcome::Violated, format!("the expression ends in an error: {error}")),
                Some(Stop::Unknown) => (
                    Outcome::Undecided("the object's name or namespace is not known".into()),
                    short.message().to_owned(),
                ),
                Some(Stop::TooCostly) => (Outcome::TooCostly, String::new()),
            };
            let objection = Objection { outcome, validation: 0, message, reads: Vec::new() };
            self.add(change, change.label(), (&short.name, short.severity()), &objection, Path::default());
        }
        for step in Step::all_of(change) {
            let mut covering = admission.covering(&policies.bound, change, step);
            let Some(request) = (!covering.is_empty()).then(|| admission.request(change, step)).flatten() else {
                continue;
            };
            covering.sort_by_key(|bound| std::cmp::Reverse(bound.binding.severity));
            let has_old = step != Step::Own(Operation::Delete) && change.route != Route::Patch && !change.is_renamed();
            let old = LazyCell::new(|| {
                let old = has_old.then(|| admission.request_for_old(change, step)).flatten()?;
                Some((old, facts_of(team, redactor, change, Effect::None)))
            });
            for bound @ Bound { policy, binding, .. } in covering {
                let of_old = LazyCell::new(|| {
                    old.as_ref().map(|(old, facts)| bound.judge(old, facts, &admission.meter)).unwrap_or_default()
                });
                let objections = bound.judge(&request, &facts, &admission.meter).into_iter();
                for objection in
                    objections.filter_map(|it| without_old(it, &of_old)).filter(|it| is_touched_by_patch(it, change))
                {
                    let subject = match step {
                        Step::Pod => format!("A pod of {}", change.label()),
                        Step::Own(Operation::Delete) => format!("Deleting {}", change.label()),
                        Step::Own(_) => change.label(),
                    };
                    self.add(
                        change,
                        subject,
                        (&policy.name, binding.severity),
                        &objection,
                        step.path(change, &objection),
                    );
                }
            }
        }
    }

    fn add(
        &mut self,
        change: &PredictedChange,
        subject: String,
        (policy, severity): (&str, Severity),
        objection: &Objection,
        path: Path,
    ) {
        if !self.said.insert((change.index, policy.to_owned(), objection.message.clone())) {
            return;
        }
        let (name, message) = (code(policy), code(&objection.message));
        let names = [policy.to_owned(), objection.validation.to_string()];
        match &objection.outcome {
            Outcome::Violated => {
                let finding = RawFinding::new(
                    change,
                    format!("{subject} breaks the policy {name}. {message}."),
                    VIOLATION.remedy,
                );
                let finding = finding.at(path).severity(severity).naming(names);
                self.results
                    .violations
                    .get_mut()
                    .push(RawFinding { own_rule: Some(format!("policy/{policy}")), ..finding });
            }
            Outcome::Undecided(why) => {
                let message =
                    format!("{subject} may break the policy {name}. {message}. kubeplan cannot tell, because {why}.");
                let severity = if severity == Severity::Danger { Severity::Warning } else { Severity::Note };
                let finding = RawFinding::new(change, message, UNDECIDED.remedy);
                self.results.undecided.get_mut().push(finding.at(path).severity(severity).naming(names));
            }
            Outcome::TooCostly => self.too_costly.entry(policy.to_owned()).or_default().push(change.label()),
        }
    }
}

/// `None` if the object as it is today meets the same objection, for the same fields and values.
fn without_old(mut objection: Objection, of_old: &[Objection]) -> Option<Objection> {
    let is_same = |old: &&Objection| old.validation == objection.validation && old.outcome == objection.outcome;
    let known: Vec<&Objection> =
        of_old.iter().filter(is_same).filter(|old| old.outcome != Outcome::TooCostly).collect();
    let is_old = |read: &FieldRead| known.iter().any(|old| old.reads.contains(read));
    objection.reads.retain(|read| !is_old(read));
    (known.is_empty() || !objection.reads.is_empty()).then_some(objection)
}

/// A patch has no old object to compare with, so only an objection to the patched fields can be new.
fn is_touched_by_patch(objection: &Objection, change: &PredictedChange) -> bool {
    let is_patched = |read: &FieldRead| {
        let dotted = read.path.fields().take(2).collect::<Vec<_>>().join(".");
        !change.latest().body.at(&dotted).is_null()
    };
    change.route != Route::Patch || objection.outcome == Outcome::Violated || objection.reads.iter().any(is_patched)
}

/// The variable `kubeplan`.
fn facts_of(team: Team<'_>, redactor: &Redactor, change: &PredictedChange, effect: Effect) -> Value {
    let name = change.name();
    let is_object = name.kind.is_some();
    let mut facts = Value::Map(Map::from_iter([
        ("actions", Value::List(change.resource.actions.iter().map(|action| action.as_str().into()).collect())),
        ("address", change.resource.address.as_str().into()),
        ("effect", effect.as_str().into()),
        ("group", change.group().into()),
        ("kind", change.kind().into()),
        ("name", name.name.as_deref().map_or(if is_object { Value::Unknown } else { "".into() }, Value::from)),
        (
            "namespace",
            name.namespace
                .as_deref()
                .map_or("".into(), |it| if it == UNKNOWN_NAMESPACE { Value::Unknown } else { it.into() }),
        ),
        ("resourceType", change.resource.resource_type.as_str().into()),
        ("stack", team.stack.into()),
    ]));
    for key in ["address", "name", "namespace"] {
        facts.get_mut(key).into_iter().for_each(|value| redactor.mark_hidden(key, value));
    }
    facts
}
