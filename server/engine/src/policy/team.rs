//! Reads the team's own policies: the files and the short entries under `policies` in the configuration.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::definition::{BINDING_KIND, Binding, Bound, POLICY_KIND, Policy};
use super::matching::Matcher;
use super::typos::{self, check};
use crate::config::{Config, ShortPolicy};
use crate::expression::{Datum, Evaluation, Expression, Meter, Names, Stop};
use crate::kube::manifest;
use crate::report::{Severity, code, listed};
use crate::value::Value;

#[derive(Default)]
pub struct TeamPolicies {
    pub(crate) bound: Vec<Bound>,
    pub(crate) short: Vec<(ShortPolicy, Expression)>,
    pub(crate) mistakes: Vec<Mistake>,
}

pub(crate) struct Mistake {
    /// A whole sentence.
    pub message: String,
    pub severity: Severity,
}

pub struct PolicySummary {
    /// Such as `policy/owner-label`.
    pub rule: String,
    pub severity: Severity,
    pub messages: Vec<String>,
}

impl TeamPolicies {
    pub fn read(config: &Config) -> Self {
        let mut team = TeamPolicies::default();
        for path in config.policy_paths().filter(|path| !config.has_policy_file_in(path)) {
            team.note(format!(
                "No policy was read from {}, because it is missing, has no YAML file, or is too large.",
                code(path)
            ));
        }
        let mut objects: Vec<(&str, Value)> = Vec::new();
        // `--policy` may name a file of the configuration again.
        let mut seen = foldhash::HashSet::default();
        for (file, text) in config.policy_files().filter(|(_, text)| seen.insert(*text)) {
            match manifest::documents(text) {
                Ok(documents) => objects.extend(documents.into_iter().map(|document| (file, document.body))),
                Err(error) => team.note(format!("No policy was read from {}, because {error}.", code(file))),
            }
        }
        for (file, object) in objects.iter().filter(|(_, object)| typos::is_misspelt_kind(object)) {
            team.note(format!(
                "An object in {} was not used, because {} is not a kind.",
                code(file),
                code(object.get("kind"))
            ));
        }
        if team.mistakes.is_empty()
            && config.policy_files().next().is_some()
            && objects.iter().all(|(_, it)| it.get("kind").as_str() != Some(POLICY_KIND))
        {
            team.note(format!("The policy files have no {}.", code(POLICY_KIND)));
        }
        team.bind(&objects);
        for short in config.short_policies() {
            let names = Names { inputs: &["kubeplan"], variables: &[] };
            match typos::check_effects(short.condition()).and_then(|()| Expression::compile(short.condition(), names)) {
                Ok(expression) => team.short.push((short.clone(), expression)),
                Err(fault) => {
                    team.note(format!("The policy {} was not run, because its expression {fault}.", code(&short.name)))
                }
            }
        }
        team
    }

    fn note(&mut self, message: String) {
        self.mistakes.push(Mistake { message, severity: Severity::Danger });
    }

    fn bind(&mut self, objects: &[(&str, Value)]) {
        let of_kind =
            |kind: &'static str| objects.iter().filter(move |(_, object)| object.get("kind").as_str() == Some(kind));
        let has_bindings = of_kind(BINDING_KIND).next().is_some();
        let mut policies: BTreeMap<String, Option<Arc<Policy>>> = BTreeMap::new();
        for (file, object) in of_kind(POLICY_KIND) {
            let name = object.at("metadata.name").to_string();
            let is_repeat = policies.contains_key(&name);
            let lacks = |field| object.get("spec").get(field).is_empty();
            let compiled = check(object, "matchConstraints.resourceRules").and_then(|()| match () {
                () if is_repeat => Err("another policy has the same name".into()),
                () if lacks("validations") && lacks("auditAnnotations") => Err("it has no `spec.validations`".into()),
                () if !has_bindings && !lacks("paramKind") => {
                    Err("it has a `paramKind`, and so needs a binding".into())
                }
                () => Policy::compile(object, true),
            });
            let compiled = compiled.map_err(|fault| {
                self.note(format!("The policy {} in {} was not run, because {fault}.", code(&name), code(file)))
            });
            policies.entry(name).or_insert(compiled.ok().map(Arc::new));
        }
        let mut bindings = Vec::new();
        for (file, object) in of_kind(BINDING_KIND) {
            let binding = Binding::read(object);
            let unknown_policy = (!policies.contains_key(&binding.policy_name))
                .then(|| format!("no policy is named {}", code(&binding.policy_name)));
            match check(object, "validationActions").err().or(unknown_policy) {
                Some(fault) => self.note(format!(
                    "The binding {} in {} was not used, because {fault}.",
                    code(object.at("metadata.name")),
                    code(file)
                )),
                None => bindings.push(binding),
            }
        }
        // Whoever gives policies and no binding at all wants them run.
        if !has_bindings {
            let everywhere = |name: &String| Binding {
                policy_name: name.clone(),
                severity: Severity::Danger,
                resources: Matcher(Value::Null),
                parameter_reference: Value::Null,
            };
            bindings.extend(policies.keys().map(everywhere));
        }
        let unbound =
            listed(policies.keys().filter(|name| bindings.iter().all(|it| it.policy_name != **name)).map(code));
        if !unbound.is_empty() {
            self.mistakes.push(Mistake {
                message: format!("These policies were not run, because no binding names them: {unbound}."),
                severity: Severity::Note,
            });
        }
        for binding in bindings {
            let Some(policy) = policies[&binding.policy_name].clone() else { continue };
            let candidates = objects.iter().map(|(_, object)| object);
            let parameters =
                candidates.filter(|it| policy.takes_as_parameter(it) && binding.refers_to(it)).cloned().collect();
            self.bound.push(Bound { policy, binding, parameters });
        }
    }

    /// The policies that are run, by name.
    pub fn summaries(&self) -> Vec<PolicySummary> {
        let of_files = self.bound.iter().map(|Bound { policy, binding, .. }| {
            (&policy.name, binding.severity, policy.validations.iter().map(|it| it.message.clone()).collect())
        });
        let short =
            self.short.iter().map(|(short, _)| (&short.name, short.severity(), vec![short.message().to_owned()]));
        let mut all: Vec<_> = of_files.chain(short).collect();
        all.sort_by_key(|(name, severity, _)| (*name, std::cmp::Reverse(*severity)));
        all.dedup_by_key(|(name, ..)| *name);
        all.into_iter()
            .map(|(name, severity, messages)| PolicySummary { rule: format!("policy/{name}"), severity, messages })
            .collect()
    }

    /// Sentences on the policies that cannot be run.
    pub fn errors(&self) -> impl Iterator<Item = &str> {
        self.mistakes.iter().filter(|it| it.severity == Severity::Danger).map(|it| it.message.as_str())
    }

    /// Sentences on the policies that are left out on purpose, as far as kubeplan can tell.
    pub fn notes(&self) -> impl Iterator<Item = &str> {
        self.mistakes.iter().filter(|it| it.severity == Severity::Note).map(|it| it.message.as_str())
    }

    /// Each short entry whose condition is not false, with why kubeplan cannot say that it is true.
    pub(crate) fn short_objections(&self, kubeplan: &Value, meter: &Meter) -> Vec<(&ShortPolicy, Option<Stop>)> {
        let inputs = [kubeplan];
        let objections = self.short.iter().filter_map(|(short, expression)| {
            match Evaluation::new(&inputs, &[], meter).run(expression) {
                Ok(Datum::Bool(false)) => None,
                outcome => Some((short, outcome.and_then(|it| it.as_bool()).err())),
            }
        });
        objections.collect()
    }
}
