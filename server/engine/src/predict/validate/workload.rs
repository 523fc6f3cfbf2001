//! Validates Deployments, StatefulSets, DaemonSets, ReplicaSets, ReplicationControllers and PriorityClasses.

use super::check::Check;
use super::cursor::Cursor;
use super::metadata::{self, missed_key};
use crate::kube::syntax::{Syntax, percent};
use crate::objects::ProblemKind;
use crate::report::code;
use crate::value::Value;

pub fn workload(check: &mut Check, root: &Cursor) {
    check.require(root, "spec", "");
    let spec = root.get("spec");
    if !spec.has("") {
        return;
    }
    let is_empty = |name| spec.value.at(name).is_empty() && spec.value.at(name) != &Value::ServerSet;
    if !spec.lacks("selector") && is_empty("selector.matchLabels") && is_empty("selector.matchExpressions") {
        check.refuse(&spec.get("selector"), "is empty", "Make the selector match the pod template's labels.").kind =
            ProblemKind::Missing;
    }
    selects_template(check, &spec, spec.value.at("selector.matchLabels"));
    long_running(check, &spec);
    match check.kind {
        "Deployment" => deployment(check, &spec),
        "DaemonSet" => daemon_set(check, &spec),
        "StatefulSet" => stateful_set(check, &spec),
        _ => {}
    }
}

pub fn replication_controller(check: &mut Check, root: &Cursor) {
    let spec = root.get("spec");
    selects_template(check, &spec, spec.value.get("selector"));
    long_running(check, &spec);
    metadata::labels(check, &spec, "selector");
}

pub fn selects_template(check: &mut Check, spec: &Cursor, match_labels: &Value) {
    let labels = spec.get("template.metadata.labels");
    if let Some(key) = missed_key(match_labels, spec.value.at("selector.matchExpressions"), labels.value) {
        let description = format!("does not match `spec.selector` on the label {}", code(key));
        let problem =
            check.refuse(&labels, description, "Give the pod template every label that the selector asks for.");
        problem.kind = if labels.value.is_null() { ProblemKind::Missing } else { ProblemKind::Invalid };
    }
}

fn long_running(check: &mut Check, spec: &Cursor) {
    check.require(spec, "template.spec", "");
    let pod = spec.get("template.spec");
    check.one_of(&pod.get("restartPolicy"), &["Always"]);
    check.forbid(&pod, "activeDeadlineSeconds", "in pods that are meant to keep running");
}

fn deployment(check: &mut Check, spec: &Cursor) {
    if spec.text("strategy.type") == Some("Recreate") {
        check.forbid(spec, "strategy.rollingUpdate", "with the type `Recreate`");
    }
    let rolling = spec.get("strategy.rollingUpdate");
    at_most_100_percent(check, &rolling.get("maxUnavailable"));
    if is_zero(&rolling, "maxSurge", false) == Some(true) && is_zero(&rolling, "maxUnavailable", false) == Some(true) {
        check.refuse(
            &rolling,
            "has both `maxSurge` and `maxUnavailable` at 0",
            "Raise one of them above 0, so that a rollout can replace pods.",
        );
    }
    let times = spec.number_or("progressDeadlineSeconds", 600).zip(spec.number_or("minReadySeconds", 0));
    if times.is_some_and(|(deadline, ready)| deadline <= ready) {
        let fix = "Raise `progressDeadlineSeconds`, which defaults to 600.";
        check.refuse(&spec.get("progressDeadlineSeconds"), "must be more than `minReadySeconds`", fix);
    }
}

fn daemon_set(check: &mut Check, spec: &Cursor) {
    if spec.text_or("updateStrategy.type", "RollingUpdate") != Some("RollingUpdate") {
        return;
    }
    let rolling = spec.get("updateStrategy.rollingUpdate");
    at_most_100_percent(check, &rolling.get("maxUnavailable"));
    at_most_100_percent(check, &rolling.get("maxSurge"));
    let zeros = is_zero(&rolling, "maxSurge", true).zip(is_zero(&rolling, "maxUnavailable", false));
    if zeros.is_some_and(|(surge, unavailable)| surge == unavailable) {
        let description = "must have exactly one of `maxSurge` and `maxUnavailable` at 0";
        check.refuse(
            &rolling,
            description,
            "Set one of them to 0 and the other above 0. `maxUnavailable` defaults to 1.",
        );
    }
}

fn stateful_set(check: &mut Check, spec: &Cursor) {
    if spec.text("updateStrategy.type") == Some("OnDelete") {
        check.forbid(spec, "updateStrategy.rollingUpdate", "with the type `OnDelete`");
    }
    for claim in spec.items("volumeClaimTemplates") {
        check.require(&claim, "metadata.name", "");
        check.require(&claim, "spec", "");
        check.syntax(&claim.get("metadata.name"), Syntax::DnsLabel);
    }
}

/// Whether a number or percentage is 0. `None` if it is unknown.
fn is_zero(at: &Cursor, name: &str, by_default: bool) -> Option<bool> {
    match (at.number(name), at.text(name)) {
        _ if at.lacks(name) => Some(by_default),
        (Some(number), _) => Some(number == 0),
        (_, text) => Some(percent(text?)? == 0),
    }
}

pub fn at_most_100_percent(check: &mut Check, at: &Cursor) {
    if at.text("").and_then(percent).is_some_and(|percent| percent > 100) {
        check.refuse(at, format_args!("cannot be {}", code(at.value)), "Use at most `100%`.");
    }
}

pub fn priority_class(check: &mut Check, root: &Cursor) {
    match root.text("metadata.name") {
        Some("system-cluster-critical" | "system-node-critical") | None => {}
        Some(name) if name.starts_with("system-") => {
            check.refuse(&root.get("metadata.name"), "begins with `system-`, which is reserved", "Use another name.");
        }
        Some(_) if root.number("value").is_some_and(|value| value > 1_000_000_000) => {
            check.refuse(
                &root.get("value"),
                "is in the range that is reserved for system PriorityClasses",
                "Use at most 1000000000.",
            );
        }
        Some(_) => {}
    }
}
