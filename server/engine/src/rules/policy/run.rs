//! Runs the team's policies on every change, and words what they say.

use std::cell::{Cell, LazyCell};
use std::cmp::Reverse;
use std::collections::BTreeMap;

use foldhash::HashSet;

use super::old_violations::{is_touched_by_patch, without_old};
use super::{ERROR, UNDECIDED, VIOLATION};
use crate::expression::Stop;
use crate::objects::{Clusters, UNKNOWN_NAMESPACE};
use crate::parallel;
use crate::policy::{Mistake, Objection, Operation, Outcome};
use crate::predict::{Admission, AdmissionStep as Step, PredictedChange};
use crate::report::{Effect, ObjectName, Path, Route, Severity, code, listed};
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
        let mut run = Run { team, redactor, results: Results::default(), too_costly: BTreeMap::new() };
        part.iter().for_each(|change| run.change(&admission, change));
        run
    };
    match context.clusters.views().next() {
        None => parallel::in_parts(judged.iter().copied(), |part| run(&part, &Clusters::none())),
        // Only one thread can ask a cluster.
        Some(_) => vec![run(&judged, context.clusters)],
    }
}

/// An objection to a change, before it is put into words.
struct Raised<'p> {
    subject: String,
    policy: &'p str,
    severity: Severity,
    objection: Objection,
    path: Path,
}

impl<'a> Run<'a> {
    fn change(&mut self, admission: &Admission<'_>, change: &PredictedChange) {
        let facts = facts_of(self.team, self.redactor, change, change.name());
        let mut raised = self.by_short_entries(admission, change, &facts);
        // A replacement under a new name deletes the object that has the old name.
        if let Some(old) = change.old.as_ref().filter(|old| old.name != *change.name()) {
            raised.extend(self.by_short_entries(
                admission,
                change,
                &facts_of(self.team, self.redactor, change, &old.name),
            ));
        }
        for step in Step::all_of(change) {
            raised.extend(self.by_bound_policies(admission, change, step, &facts));
        }
        // Several bindings, or the two requests of a replacement, can meet the same objection. The worst one stands.
        raised.sort_by_key(|it| (it.objection.outcome != Outcome::Violated, Reverse(it.severity)));
        let mut said = HashSet::default();
        raised.retain(|it| said.insert((it.policy, it.objection.message.clone())));
        raised.into_iter().for_each(|it| self.add(change, it));
        if Step::are_unknown(change) {
            self.add_for_unknown_object(change);
        }
    }

    fn by_short_entries(&self, admission: &Admission<'_>, change: &PredictedChange, facts: &Value) -> Vec<Raised<'a>> {
        let objections = self.team.policies.short_objections(facts, &admission.meter).into_iter();
        let raised = objections.map(|(short, stop)| {
            let (outcome, message) = match stop {
                None => (Outcome::Violated, short.message().to_owned()),
                Some(Stop::Error(error)) => (Outcome::Violated, format!("the expression ends in an error: {error}")),
                Some(Stop::Unknown) => (
                    Outcome::Undecided("the object's kind, name or namespace is not known".into()),
                    short.message().to_owned(),
                ),
                Some(Stop::TooCostly) => (Outcome::TooCostly, String::new()),
            };
            let objection = Objection { outcome, validation: 0, message, reads: Vec::new() };
            Raised {
                subject: change.label(),
                policy: &short.name,
                severity: short.severity(),
                objection,
                path: Path::default(),
            }
        });
        raised.collect()
    }

    fn by_bound_policies(
        &self,
        admission: &Admission<'_>,
        change: &PredictedChange,
        step: Step,
        facts: &Value,
    ) -> Vec<Raised<'a>> {
        let covering = admission.covering(&self.team.policies.bound, change, step);
        let occasions = if covering.is_empty() { Vec::new() } else { admission.requests(change, step) };
        let has_old = step != Step::Own(Operation::Delete) && change.route != Route::Patch && !change.is_renamed();
        let old = LazyCell::new(|| {
            let as_created = if step == Step::Pod { step } else { Step::Own(Operation::Create) };
            let mut facts = facts.clone();
            facts.set("effect", Effect::None.as_str().into());
            facts.set("actions", Value::List(vec!["no-op".into()]));
            (if has_old { admission.requests_for_old(change, as_created) } else { Vec::new() }, facts)
        });
        let mut raised = Vec::new();
        for bound in covering {
            let of_old = LazyCell::new(|| {
                let (occasions, facts) = &*old;
                occasions.iter().flat_map(|it| admission.judge(bound, change, &it.request, facts)).collect::<Vec<_>>()
            });
            let objections = occasions.iter().flat_map(|it| admission.judge(bound, change, &it.request, facts));
            for objection in
                objections.filter_map(|it| without_old(it, &of_old)).filter(|it| is_touched_by_patch(it, change))
            {
                let subject = match step {
                    Step::Pod => format!("A pod of {}", change.label()),
                    Step::Own(Operation::Delete) => format!("Deleting {}", change.label()),
                    Step::Own(_) => change.label(),
                };
                let path = step.path(change, &objection);
                raised.push(Raised {
                    subject,
                    policy: &bound.policy.name,
                    severity: bound.binding.severity,
                    objection,
                    path,
                });
            }
        }
        raised
    }

    fn add(&mut self, change: &PredictedChange, Raised { subject, policy, severity, objection, path }: Raised<'_>) {
        let (name, message) = (code(policy), code(objection.message.trim_end_matches('.')));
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
                self.results.undecided.get_mut().push(undecided(change, message, severity).at(path).naming(names));
            }
            Outcome::TooCostly => self.too_costly.entry(policy.to_owned()).or_default().push(change.label()),
        }
    }

    fn add_for_unknown_object(&mut self, change: &PredictedChange) {
        if let Some(worst) = self.team.policies.bound.iter().map(|bound| bound.binding.severity).max() {
            let message = format!(
                "{} may break the team's policies. kubeplan cannot tell, because the object is known only after apply.",
                change.label()
            );
            self.results.undecided.get_mut().push(undecided(change, message, worst));
        }
    }
}

fn undecided(change: &PredictedChange, message: String, if_violated: Severity) -> RawFinding {
    let severity = if if_violated == Severity::Danger { Severity::Warning } else { Severity::Note };
    RawFinding::new(change, message, UNDECIDED.remedy).severity(severity)
}

/// The variable `kubeplan`.
fn facts_of(team: Team<'_>, redactor: &Redactor, change: &PredictedChange, name: &ObjectName) -> Value {
    let is_object = name.kind.is_some();
    let mut facts = Value::Map(Map::from_iter([
        ("actions", Value::List(change.resource.actions.iter().map(|action| action.as_str().into()).collect())),
        ("address", change.resource.address.as_str().into()),
        ("effect", change.effect.as_str().into()),
        ("group", name.group.as_deref().unwrap_or_default().into()),
        ("kind", name.kind.as_deref().unwrap_or_default().into()),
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
    if !is_object && Step::are_unknown(change) {
        ["group", "kind", "name", "namespace"].into_iter().for_each(|key| facts.set(key, Value::Unknown));
    }
    for key in ["address", "name", "namespace"] {
        facts.get_mut(key).into_iter().for_each(|value| redactor.mark_hidden(key, value));
    }
    facts
}
