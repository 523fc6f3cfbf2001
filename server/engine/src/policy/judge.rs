//! Runs a bound policy on one request.

use super::definition::{Bound, Validation};
use super::request::Request;
use crate::expression::{Datum, Evaluation, FieldRead, Meter, Seen, Stop};
use crate::report::{Path, code};
use crate::value::Value;

const MAX_MESSAGE_BYTES: usize = 5 << 10;

const NO_PARAMETER: &str = "the binding's parameter is not among the objects that kubeplan has";
const UNKNOWN_CONDITION: &str = "a match condition needs a value that is hidden, or that the plan does not have";

#[derive(Clone, PartialEq)]
pub enum Outcome {
    Violated,
    /// The text completes "kubeplan cannot tell, because".
    Undecided(String),
    TooCostly,
}

/// A validation that does not certainly pass.
#[derive(Clone)]
pub struct Objection {
    pub outcome: Outcome,
    /// The validation's position in the policy.
    pub validation: usize,
    /// The policy's own words, which are not masked yet.
    pub message: String,
    /// The fields of the object that lead to the outcome.
    pub reads: Vec<FieldRead>,
}

impl Objection {
    /// The most specific field that is certainly part of the cause.
    pub fn path(&self) -> Path {
        // In `list.filter(…).size() == list.size()`, the items that were read are the good ones.
        let is_below_whole = |read: &FieldRead| {
            let is_whole = |it: &&FieldRead| matches!(&it.seen, Seen::Value(value) if value.is_container());
            self.reads
                .iter()
                .filter(is_whole)
                .any(|whole| read.path != whole.path && read.path.starts_with(&whole.path))
        };
        let causes = self
            .reads
            .iter()
            .filter(|read| !read.is_one_of_many && !read.path.is_within("kind") && !is_below_whole(read));
        causes.rev().map(|read| &read.path).max_by_key(|path| path.0.len()).cloned().unwrap_or_default()
    }
}

impl Bound {
    /// Empty if the request passes, or the policy does not cover it. `kubeplan` is the value of that variable.
    pub fn judge(&self, request: &Request, kubeplan: &Value, meter: &Meter) -> Vec<Objection> {
        if !self.may_cover(&request.target) {
            return Vec::new();
        }
        let doubt = match [self.policy.constraints.covers(request), self.binding.resources.covers(request)] {
            answers if answers.contains(&Ok(false)) => return Vec::new(),
            answers => answers.into_iter().find_map(Result::err),
        };
        let takes_parameter = !self.policy.parameter_kind.is_empty() && !self.binding.parameter_reference.is_empty();
        if !takes_parameter {
            return self.judge_with(request, &Value::Null, kubeplan, doubt, meter);
        }
        // Without a namespace, the reference is to the object's own.
        let namespace = Some(self.binding.parameter_reference.get("namespace")).filter(|it| !it.is_null());
        let namespace = namespace.unwrap_or(request.subject().at("metadata.namespace"));
        // A parameter that names no namespace is cluster-scoped, or gets its namespace when it is installed.
        let is_there = self.parameters.iter().any(|it| it.at("metadata.namespace") == namespace);
        let namespace = if is_there { namespace } else { &Value::Null };
        let mut parameters = self.parameters.iter().filter(|it| it.at("metadata.namespace") == namespace).peekable();
        if parameters.peek().is_none() {
            return self.judge_with(request, &Value::Unknown, kubeplan, doubt.or(Some(NO_PARAMETER)), meter);
        }
        parameters.flat_map(|parameter| self.judge_with(request, parameter, kubeplan, doubt, meter)).collect()
    }

    fn judge_with(
        &self,
        request: &Request,
        parameter: &Value,
        kubeplan: &Value,
        mut doubt: Option<&str>,
        meter: &Meter,
    ) -> Vec<Objection> {
        let Request { object, old_object, attributes, namespace_object, .. } = request;
        let inputs = [object, old_object, parameter, attributes, namespace_object, &Value::Unknown, kubeplan];
        let mut evaluation = Evaluation::new(&inputs, &self.policy.variables, meter);
        let mut stopped = None;
        for condition in &self.policy.conditions {
            match evaluation.run(condition).and_then(|result| result.as_bool()) {
                Ok(false) => return Vec::new(),
                Ok(true) => {}
                Err(Stop::Unknown) => doubt = doubt.or(Some(UNKNOWN_CONDITION)),
                Err(stop) => stopped = Some((condition, stop)),
            }
        }
        let objection = |validation: usize, stop: Option<Stop>, message: String, reads: Vec<FieldRead>| {
            let may_be_filled_in = |read: &&FieldRead| {
                !request.has_defaults && read.seen == Seen::Absent && !read.path.is_within("metadata")
            };
            let outcome = match (&stop, doubt, reads.iter().find(may_be_filled_in)) {
                (Some(Stop::TooCostly), ..) => Outcome::TooCostly,
                (_, Some(doubt), _) => Outcome::Undecided(doubt.into()),
                (Some(Stop::Unknown), ..) => Outcome::Undecided(unknown_cause(&reads)),
                (.., Some(absent)) => Outcome::Undecided(format!(
                    "the CRD is not in the plan, and may give {} a default",
                    code(&absent.path)
                )),
                _ => Outcome::Violated,
            };
            let message = if let Some(Stop::Error(error)) = stop {
                format!("{message} (the expression ends in an error: {error})")
            } else {
                message
            };
            Objection { outcome, validation, message, reads }
        };
        match stopped {
            Some((_, Stop::Error(_))) if self.policy.ignores_errors => return Vec::new(),
            Some((condition, stop)) => {
                return vec![objection(
                    0,
                    Some(stop),
                    "a match condition failed".into(),
                    evaluation.explain(condition, request.subject()),
                )];
            }
            None => {}
        }
        let mut objections = Vec::new();
        for (position, validation) in self.policy.validations.iter().enumerate() {
            let stop = match evaluation.run(&validation.expression) {
                Ok(Datum::Bool(true)) => continue,
                Err(Stop::Error(_)) if self.policy.ignores_errors => continue,
                outcome => outcome.err(),
            };
            let reads = if stop == Some(Stop::TooCostly) {
                Vec::new()
            } else {
                evaluation.explain(&validation.expression, request.subject())
            };
            objections.push(objection(position, stop, message(validation, &mut evaluation), reads));
        }
        objections
    }
}

/// A message that needs a hidden value is unknown, and so gives way to the fixed one.
fn message<'a>(validation: &'a Validation, evaluation: &mut Evaluation<'a>) -> String {
    match validation.message_expression.as_ref().map(|expression| evaluation.run(expression)) {
        Some(Ok(Datum::Text(text)))
            if (1..=MAX_MESSAGE_BYTES).contains(&text.trim().len()) && !text.trim().contains('\n') =>
        {
            text.trim().into()
        }
        _ => validation.message.clone(),
    }
}

fn unknown_cause(reads: &[FieldRead]) -> String {
    let cause = |read: &FieldRead| match &read.seen {
        Seen::Value(value) if value.holds_sensitive() => Some(format!("{} is hidden", code(&read.path))),
        Seen::Value(value) if value.any_leaf(&mut |leaf| matches!(leaf, Value::Unknown | Value::ServerSet)) => {
            Some(format!("{} is known only after apply", code(&read.path)))
        }
        _ => None,
    };
    let otherwise = "the policy needs something that kubeplan does not have, such as a hidden value, the namespace's \
        labels, the user who applies or a regular expression that only Go reads";
    reads.iter().find_map(cause).unwrap_or(otherwise.into())
}
