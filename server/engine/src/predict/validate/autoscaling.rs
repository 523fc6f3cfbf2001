//! Validates HorizontalPodAutoscalers and PodDisruptionBudgets.

use super::check::Check;
use super::cursor::Cursor;
use super::workload::at_most_100_percent;
use crate::kube::quantity::Quantity;
use crate::objects::Doubt;
use crate::report::code;

/// A metric's types, and the field that each needs.
const SOURCES: [(&str, &str); 5] = [
    ("ContainerResource", "containerResource"),
    ("External", "external"),
    ("Object", "object"),
    ("Pods", "pods"),
    ("Resource", "resource"),
];

pub fn spec(check: &mut Check, at: &Cursor) {
    if let Some(least) = at.number("minReplicas").filter(|least| *least < 1) {
        // A feature gate allows 0 with a metric that needs no pods.
        let needs_no_pods = |metric: Cursor| metric.text("type").is_none_or(|it| it == "Object" || it == "External");
        let may_pass = least == 0 && (at.value.get("metrics").is_unknown() || at.items("metrics").any(needs_no_pods));
        let fix = "Use a number above 0.";
        check
            .refuse(&at.get("minReplicas"), format_args!("cannot be {}", code(at.value.get("minReplicas"))), fix)
            .doubt = may_pass.then_some(Doubt::Possible);
    }
    let target = at.get("scaleTargetRef");
    let lacks_group = target.text_or("apiVersion", "").is_some_and(|version| !version.contains('/'));
    if lacks_group && target.text("kind").is_some_and(|kind| kind != "ReplicationController") {
        check.refuse(&target.get("apiVersion"), "must name an API group", "Use a form such as `apps/v1`.").since =
            Some(34);
    }
    if at.number("maxReplicas").zip(at.number_or("minReplicas", 1)).is_some_and(|(most, least)| most < least) {
        check.refuse(&at.get("maxReplicas"), "is below `minReplicas`", "Raise `maxReplicas`, or lower `minReplicas`.");
    }
}

pub fn scaling_rules(check: &mut Check, at: &Cursor) {
    super::resources::not_negative(check, &at.get("tolerance"));
}

pub fn metric(check: &mut Check, at: &Cursor) {
    check.at_most_one(at, &SOURCES.map(|(_, field)| field));
    let Some((_, field)) = SOURCES.into_iter().find(|(name, _)| at.text("type") == Some(name)) else { return };
    check.require(at, field, " for this type of metric");
    let source = at.get(field);
    if field == "containerResource" {
        let is_resource = |name: &str| {
            name.is_empty()
                || name.contains('/')
                || name.starts_with("hugepages-")
                || ["cpu", "ephemeral-storage", "memory"].contains(&name)
        };
        check.text(&source.get("name"), is_resource, "`cpu` or `memory`");
    }
    let target = source.get("target");
    if !target.has("") {
        return;
    }
    check.one_of(&target.get("type"), &["Utilization", "Value", "AverageValue"]);
    match field {
        "resource" | "containerResource" => check.exactly_one(&target, &["averageUtilization", "averageValue"]),
        "external" => check.exactly_one(&target, &["value", "averageValue"]),
        "object" => check.at_least_one(&target, &["value", "averageValue"]),
        _ => check.require(&target, "averageValue", " for a metric of type `Pods`"),
    }
    for amount in ["value", "averageValue"].map(|name| target.get(name)) {
        if Quantity::of(amount.value).is_some_and(|amount| amount.0 <= 0) {
            check.refuse(&amount, format_args!("cannot be {}", code(amount.value)), "Use an amount above 0.");
        }
    }
}

pub fn budget(check: &mut Check, at: &Cursor) {
    check.at_most_one(at, &["minAvailable", "maxUnavailable"]);
    at_most_100_percent(check, &at.get("minAvailable"));
    at_most_100_percent(check, &at.get("maxUnavailable"));
}
