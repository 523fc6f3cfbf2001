//! Reads the API server's refusal of a dry run: what sort of refusal it is, and whether it also holds for the apply.

use serde_json::Value as Json;

use super::{LiveCluster, message, request};
use crate::diff::DiffedChange;
use crate::evidence::cluster::{Answer, Detail};
use crate::objects::{Doubt, Problem, ProblemKind, label};
use crate::report::{Basis, Path, Step};
use crate::value::Value;

const MAX_CAUSES: usize = 3;

/// What the API server says with the status 500 when it cannot decode a patch.
const UNDECODABLE: [&str; 6] = [
    "failed to create typed patch object",
    "failed to convert",
    "cannot unmarshal",
    "illegal base64",
    "quantities must match",
    "unable to parse quantity",
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Refusal {
    /// The last step of a create, so everything else has passed.
    Exists,
    /// The last admission plugin, so everything but the name has passed.
    Quota,
    /// A ValidatingAdmissionPolicy or a webhook.
    Policy,
    WebhookDown,
    /// Another built-in admission plugin, such as Pod Security or LimitRanger.
    Plugin,
    Conflict,
    Invalid,
    /// Says nothing about the apply. The text completes "No dry run judged X, because".
    Inconclusive(&'static str),
}

pub fn sort_of(answer: &Answer) -> Refusal {
    let Answer::Error { code, status } = answer else { return Refusal::Inconclusive("the API server did not answer") };
    let says = |words: &str| answer.message().contains(words);
    match code {
        _ if answer.is_denied_to_caller() => Refusal::Inconclusive("the credentials do not allow it"),
        _ if says("does not support dry run") => Refusal::Inconclusive("a webhook does not support dry runs"),
        _ if says("\" denied the request") || says("' denied request") => Refusal::Policy,
        _ if says("failed calling webhook") => Refusal::WebhookDown,
        403 if says("exceeded quota") => Refusal::Quota,
        403 if says("status unknown for quota") => Refusal::Inconclusive("a quota has not counted its usage yet"),
        403 => Refusal::Plugin,
        404 if status["details"]["kind"] == "namespaces" => Refusal::Plugin,
        409 if status["reason"] == "AlreadyExists" => Refusal::Exists,
        409 if says("Apply failed with") => Refusal::Conflict,
        400 | 413 | 422 => Refusal::Invalid,
        500 if UNDECODABLE.into_iter().any(says) => Refusal::Invalid,
        _ => Refusal::Inconclusive("the API server failed for another reason"),
    }
}

/// One refused dry run.
pub struct Refused<'r> {
    pub cluster: &'r LiveCluster<'r>,
    pub change: &'r DiffedChange,
    pub namespace: Option<&'r str>,
    pub answer: &'r Answer,
    /// The object that was sent, and the live one.
    pub objects: [&'r Value; 2],
}

impl<'r> Refused<'r> {
    pub fn quoted(&self) -> String {
        self.quote(self.answer.message())
    }

    fn quote(&self, text: &str) -> String {
        message::quoted(text, &[self.objects[0], self.objects[1], self.change.before()], self.cluster.redactor)
    }

    /// `lead` begins the description, as in "is refused".
    pub fn by_admission(&self, kind: ProblemKind, lead: &str) -> Problem {
        let sort = sort_of(self.answer);
        let fix = match sort {
            Refusal::Quota => "Raise the quota first, in a separate apply, or reduce what the namespace uses.",
            Refusal::WebhookDown => "Get the webhook running before the apply.",
            _ => "Make the change comply, or have the owner of the policy allow it first.",
        };
        let description = format!("{lead} in a dry run: {}", self.quoted());
        let mut problem = Problem::new(kind, Path::default(), description, fix).resting_on(Basis::DryRun);
        if sort == Refusal::WebhookDown {
            problem.doubt = Some(Doubt::Possible);
        } else if let Some(other) = self.lifted_by(sort) {
            let is_first = self.cluster.same_plan.is_applied_after(self.change, other)
                || other.resource.address == self.change.resource.address;
            let name = other.old.as_ref().map_or(other.name(), |old| &old.name);
            problem.description +=
                &format!(". However, this plan also changes {}, which may lift the refusal", label(name));
            problem.doubt = Some(if is_first { Doubt::Remote } else { Doubt::Possible });
        }
        problem
    }

    /// The change of the same plan that may remove the cause.
    fn lifted_by(&self, sort: Refusal) -> Option<&'r DiffedChange> {
        let (plan, message, change) = (&self.cluster.same_plan, self.answer.message(), self.change);
        let namespace = self.namespace.unwrap_or_default();
        let of_kind = |kind| plan.in_namespace(kind, namespace).next();
        let class = || {
            let name = self.objects[1].at("spec.storageClassName").as_str();
            plan.of_kind("StorageClass").find(|class| name.is_some() && class.name().name.as_deref() == name)
        };
        let by_cause = match sort {
            Refusal::Policy => plan
                .changes_policy_in(message)
                .or_else(|| self.changed_parameter())
                .or_else(|| plan.relabels_namespace(namespace, message)),
            _ if message.contains("PodSecurity") => plan.relabels_namespace(namespace, message),
            _ if message.contains("quota") => of_kind("ResourceQuota").or_else(|| of_kind("LimitRange")),
            _ if message.contains(" per ") => of_kind("LimitRange"),
            _ if change.kind() == "PriorityClass" => {
                plan.of_kind("PriorityClass").find(|it| it.before().get("globalDefault").is_true())
            }
            _ => class(),
        };
        let other = by_cause.or_else(|| plan.creates_object_in(message, change)).filter(|it| it.index != change.index);
        other.or_else(|| plan.changes_rival_in(message, change).filter(|_| sort == Refusal::Policy))
    }

    /// The object from which the refusing ValidatingAdmissionPolicy takes its parameters.
    fn changed_parameter(&self) -> Option<&'r DiffedChange> {
        let (binding, _) = self.answer.message().split_once("' with binding '")?.1.split_once('\'')?;
        let kind = ("admissionregistration.k8s.io", "ValidatingAdmissionPolicyBinding");
        let reference = self.cluster.view.get(kind, "", binding, Detail::Whole).found()?.at("spec.paramRef");
        let (name, namespace) =
            (reference.get("name").as_str()?, reference.get("namespace").as_str().or(self.namespace));
        let is_it = |it: &&DiffedChange| {
            it.name().name.as_deref() == Some(name)
                && it.name().namespace.as_deref().is_none_or(|own| Some(own) == namespace)
        };
        self.cluster.same_plan.all().filter(is_it).min_by_key(|change| change.index)
    }

    /// One problem for each field that validation or a field manager refuses.
    pub fn by_field(&self, is_update: bool) -> Vec<Problem> {
        let Answer::Error { status, .. } = self.answer else { return Vec::new() };
        let causes = status["details"]["causes"].as_array().map_or(&[][..], Vec::as_slice);
        let mut causes: Vec<(&str, &str)> =
            causes.iter().map(|it| (text(&it["field"]), text(&it["message"]))).collect();
        causes.retain(|(field, _)| !["", "patch", "<nil>"].contains(field));
        if causes.is_empty() {
            causes.push(("", self.answer.message()));
        }
        let problem = |(field, message): (&str, &str)| {
            let says = |words: &str| message.contains(words);
            let is_immutable = [
                "immutable",
                "cannot change",
                "may not change",
                "updates to",
                "may not be changed",
                "cannot be modified",
            ];
            let (kind, fix) =
                match request::field_manager(self.change).filter(|_| sort_of(self.answer) == Refusal::Conflict) {
                    Some(own) => (ProblemKind::Conflict, own.conflict_fix),
                    None if is_update && is_immutable.into_iter().any(says) => (
                        ProblemKind::Immutable,
                        "Undo the change, or create the object under a new name and remove the old one.",
                    ),
                    None if says("field not declared in schema") || says("unknown field") => (
                        ProblemKind::UnknownField { is_refused: true },
                        "Remove the field, or move it to where it belongs.",
                    ),
                    None => (ProblemKind::Invalid, "Correct the object as the message asks."),
                };
            let description = format!("is refused in a dry run: {}", self.quote(message));
            Problem::new(kind, path(field), description, fix).resting_on(Basis::DryRun)
        };
        causes.into_iter().take(MAX_CAUSES).map(problem).collect()
    }
}

fn text(value: &Json) -> &str {
    value.as_str().unwrap_or_default()
}

/// Reads `spec.ports[0].port`, `data[key]` and `.spec.containers[name="app"].image`.
fn path(field: &str) -> Path {
    let mut steps = Vec::new();
    for part in field.split(']') {
        let (fields, inside) = part.split_once('[').unwrap_or((part, ""));
        steps.extend(Path::dotted(fields).0);
        let named = |pair: &str| {
            pair.split_once('=')
                .map(|(key, it)| (key.into(), crate::report::Shown::String(it.trim_matches('"').into())))
        };
        match (inside.parse(), inside.split(',').map(named).collect()) {
            _ if inside.is_empty() => {}
            (Ok(index), _) => steps.push(Step::Index(index)),
            (_, Some(key)) => steps.push(Step::Item(key)),
            _ => steps.push(inside.into()),
        }
    }
    Path(steps)
}
