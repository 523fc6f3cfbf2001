//! Finds the pods that a LimitRange refuses: those outside its minimum, maximum or ratio.

use super::Refusal;
use crate::graph::Node;
use crate::kube::quantity::Quantity;
use crate::kube::workload::Pods;
use crate::report::code;
use crate::rules::support::pod_resources::{Amount, LimitRanges};
use crate::value::Value;

pub fn entries<'a>(range: &Node<'a>, of_type: &'static str) -> impl Iterator<Item = &'a Value> + use<'a> {
    range.body.at("spec.limits").items().iter().filter(move |entry| entry.get("type").as_str() == Some(of_type))
}

pub(super) fn refusal<'a>(range: &Node<'a>, defaults: &LimitRanges<'_>, pods: Pods<'_>) -> Option<Refusal<'a>> {
    let of_container = pods.containers().find_map(|(list, container)| {
        let amount = |side: &str, resource: &str| defaults.amount(container, side, resource).known();
        let mut entries = entries(range, "Container");
        let reason = entries
            .find_map(|entry| out_of_bounds(entry, &amount).or_else(|| above_default(entry, defaults, container)))?;
        Some((
            format!("container {} {reason}", code(container.get("name"))),
            pods.container_path(list, container).with("resources"),
        ))
    });
    let (reason, path) = of_container.or_else(|| {
        let amount = |side: &str, resource: &str| {
            let is_known =
                pods.containers().all(|(_, container)| defaults.amount(container, side, resource).known().is_some());
            is_known.then(|| Quantity(defaults.per_pod(pods, side, resource)))
        };
        let reason = entries(range, "Pod").find_map(|entry| out_of_bounds(entry, &amount))?;
        Some((format!("the pod {reason}"), pods.path("spec.containers")))
    })?;
    Some(Refusal { depends_on_order: false, policy: range.change, policy_label: range.label(), reason, path })
}

fn out_of_bounds(entry: &Value, amount: &dyn Fn(&str, &str) -> Option<Quantity>) -> Option<String> {
    let bounds =
        |field: &str| entry.get(field).entries().filter_map(|(name, bound)| Some((name, bound, Quantity::of(bound)?)));
    let amounts = |resource: &str| [amount("requests", resource), amount("limits", resource)].into_iter().flatten();
    if let Some((resource, bound, _)) =
        bounds("max").find(|(resource, _, most)| amounts(resource).any(|own| own > *most))
    {
        return Some(format!("asks for {} above the maximum of {}", code(resource), code(bound)));
    }
    if let Some((resource, bound, _)) =
        bounds("min").find(|(resource, _, least)| amounts(resource).any(|own| own < *least))
    {
        return Some(format!("asks for {} below the minimum of {}", code(resource), code(bound)));
    }
    let (resource, bound, _) = bounds("maxLimitRequestRatio").find(|(resource, _, ratio)| {
        let amounts = amount("requests", resource).zip(amount("limits", resource));
        amounts
            .is_some_and(|(request, limit)| limit.0.saturating_mul(Quantity::ONE.0) > request.0.saturating_mul(ratio.0))
    })?;
    Some(format!("has a {} limit of more than {} times its request", code(resource), code(bound)))
}

/// A default limit is filled in whatever the request, and the pod is then invalid.
fn above_default(entry: &Value, defaults: &LimitRanges<'_>, container: &Value) -> Option<String> {
    let (resource, default) = entry.get("default").entries().find(|(resource, default)| {
        let request = defaults.amount(container, "requests", resource).known();
        LimitRanges(Vec::new()).amount(container, "limits", resource) == Amount::Unset
            && request.zip(Quantity::of(default)).is_some_and(|(request, limit)| request > limit)
    })?;
    Some(format!("requests more {} than its default limit of {}", code(resource), code(default)))
}
