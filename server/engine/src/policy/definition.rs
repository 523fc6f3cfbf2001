//! Compiles a `ValidatingAdmissionPolicy`, and reads its bindings.

use std::sync::Arc;

use super::matching::{self, Matcher};
use super::request::Target;
use crate::expression::{Expression, Names};
use crate::kube::selector::Selector;
use crate::report::{Severity, code};
use crate::value::Value;

pub const GROUP: &str = "admissionregistration.k8s.io";
pub const POLICY_KIND: &str = "ValidatingAdmissionPolicy";
pub const BINDING_KIND: &str = "ValidatingAdmissionPolicyBinding";

/// In the order in which `judge` passes them. Only a team's own policy has the last one.
const INPUTS: [&str; 7] = ["object", "oldObject", "params", "request", "namespaceObject", "authorizer", "kubeplan"];

pub struct Policy {
    pub name: String,
    pub(super) constraints: Matcher,
    pub(super) parameter_kind: Value,
    pub(super) ignores_errors: bool,
    pub(super) variables: Vec<Expression>,
    pub(super) conditions: Vec<Expression>,
    pub(super) validations: Vec<Validation>,
}

pub(super) struct Validation {
    pub expression: Expression,
    pub message: String,
    pub message_expression: Option<Expression>,
}

impl Policy {
    /// The error is a clause with no capital and no full stop.
    pub fn compile(object: &Value, knows_kubeplan: bool) -> Result<Self, String> {
        let (spec, inputs) = (object.get("spec"), &INPUTS[..INPUTS.len() - usize::from(!knows_kubeplan)]);
        if spec.any_leaf(&mut |leaf| leaf.is_unknown()) || spec.get("matchConstraints").holds_sensitive() {
            return Err("parts of it are hidden, or are known only after apply".into());
        }
        let compile = |list: &str, position: usize, key: &str, variables: &[String]| {
            let compiled = match spec.get(list).items()[position].get(key) {
                Value::String(text) => Expression::compile(text, Names { inputs, variables }),
                Value::Sensitive(..) => Err("is hidden".into()),
                _ => Err("is not a string".into()),
            };
            compiled.map_err(|fault| format!("{} {fault}", code(format!("spec.{list}[{position}].{key}"))))
        };
        let names: Vec<String> = spec.get("variables").items().iter().map(|it| it.get("name").to_string()).collect();
        let validation = |(position, entry): (usize, &Value)| {
            let message = match entry.get("message") {
                Value::String(message) if !message.trim().is_empty() => message.trim().into(),
                _ => format!(
                    "failed expression: {}",
                    entry.get("expression").to_string().split_whitespace().collect::<Vec<_>>().join(" ")
                ),
            };
            let has_expression = matches!(entry.get("messageExpression"), Value::String(text) if !text.is_empty());
            Ok(Validation {
                expression: compile("validations", position, "expression", &names)?,
                message,
                message_expression: has_expression
                    .then(|| compile("validations", position, "messageExpression", &names))
                    .transpose()?,
            })
        };
        let condition = |position| compile("matchConditions", position, "expression", &names);
        Ok(Policy {
            name: object.at("metadata.name").to_string(),
            constraints: Matcher(spec.get("matchConstraints").clone()),
            parameter_kind: spec.get("paramKind").clone(),
            ignores_errors: spec.get("failurePolicy").as_str() == Some("Ignore"),
            variables: (0..names.len())
                .map(|at| compile("variables", at, "expression", &names[..at]))
                .collect::<Result<_, _>>()?,
            conditions: (0..spec.get("matchConditions").items().len()).map(condition).collect::<Result<_, _>>()?,
            validations: spec
                .get("validations")
                .items()
                .iter()
                .enumerate()
                .map(validation)
                .collect::<Result<_, String>>()?,
        })
    }

    pub fn takes_as_parameter(&self, object: &Value) -> bool {
        !self.parameter_kind.is_empty()
            && ["apiVersion", "kind"].iter().all(|key| self.parameter_kind.get(key).equals_unmarked(object.get(key)))
    }
}

pub struct Binding {
    pub policy_name: String,
    /// `Deny` is a danger, `Warn` a warning, and `Audit` a note.
    pub severity: Severity,
    pub(super) resources: Matcher,
    pub(super) parameter_reference: Value,
}

impl Binding {
    pub fn read(object: &Value) -> Self {
        let spec = object.get("spec");
        let has = |action: &str| spec.get("validationActions").items().iter().any(|it| it.as_str() == Some(action));
        Binding {
            policy_name: spec.get("policyName").to_string(),
            severity: if has("Deny") {
                Severity::Danger
            } else if has("Warn") {
                Severity::Warning
            } else {
                Severity::Note
            },
            resources: Matcher(spec.get("matchResources").clone()),
            parameter_reference: spec.get("paramRef").clone(),
        }
    }

    pub fn denies_without_parameter(&self) -> bool {
        self.parameter_reference.get("parameterNotFoundAction").as_str() == Some("Deny")
    }

    /// Whether `paramRef` names or selects the object, in whichever namespace the object is.
    pub fn refers_to(&self, object: &Value) -> bool {
        let (name, selector) = (self.parameter_reference.get("name"), self.parameter_reference.get("selector"));
        match selector.is_null() {
            true => !name.is_null() && name.equals_unmarked(object.at("metadata.name")),
            false => Selector::structured(selector).matches_by(|key| matching::label(object, key)) == Some(true),
        }
    }
}

/// A policy with one of its bindings, and the objects that the binding may take as parameters.
pub struct Bound {
    pub policy: Arc<Policy>,
    pub binding: Binding,
    pub parameters: Vec<Value>,
}

impl Bound {
    pub fn may_cover(&self, target: &Target) -> bool {
        self.policy.constraints.may_cover(target) && self.binding.resources.may_cover(target)
    }
}
