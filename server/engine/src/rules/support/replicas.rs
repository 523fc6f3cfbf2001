//! Counts a workload's pods, from its `replicas`, its autoscaler or a percentage.

use crate::graph::{Node, Relation, View};
use crate::value::Value;

/// How many pods the workload keeps running, at the least. None where the plan cannot tell.
pub fn min_replicas<'a>(view: &View<'a>, workload: &Node<'a>) -> Option<i64> {
    let declared = workload.body.at("spec.replicas");
    let floor = |scaler: &Node<'_>| match scaler.key.kind {
        "HorizontalPodAutoscaler" if scaler.body.at("spec.minReplicas").is_empty() => Some(1),
        "HorizontalPodAutoscaler" => as_count(scaler.body.at("spec.minReplicas")),
        _ => as_count(scaler.body.at("spec.minReplicaCount")),
    };
    match (workload.key.kind, view.related_by(Relation::Scales, workload).next()) {
        ("Pod", _) => Some(1),
        ("DaemonSet" | "Job" | "CronJob", _) => None,
        _ if as_count(declared) == Some(0) => Some(0),
        (_, Some(scaler)) => floor(scaler),
        _ if declared.is_empty() => Some(1),
        _ => as_count(declared),
    }
}

/// Reads a whole number. Typed resources hold some numbers as strings.
pub fn as_count(value: &Value) -> Option<i64> {
    value.as_i64().or_else(|| value.as_str()?.parse().ok()).filter(|count| i32::try_from(*count).is_ok())
}

/// A number, or a percentage of `total`, as a number of pods.
pub fn resolve_int_or_percent(value: &Value, total: i64, round_up: bool) -> Option<i64> {
    let Some(percent) = value.as_str().and_then(|text| text.strip_suffix('%')) else { return as_count(value) };
    Some((i64::from(percent.parse::<u16>().ok()?) * total + if round_up { 99 } else { 0 }) / 100)
}
