//! Finds the pods that a ResourceQuota refuses. Pods from outside the plan also use the quota, so every sum is a lower
//! bound.

use super::{Policies, Refusal};
use crate::graph::{Node, View};
use crate::kube::quantity::Quantity;
use crate::report::{Effect, Path, code};
use crate::rules::support::pod_resources::{Amount, LimitRanges};
use crate::rules::support::replicas::{min_replicas, resolve_int_or_percent};
use crate::value::Value;

pub(super) struct Quota<'v, 'a> {
    node: &'v Node<'a>,
    limits: Vec<HardLimit<'a>>,
}

/// One entry of the quota's `spec.hard`.
struct HardLimit<'a> {
    name: &'a str,
    written: &'a Value,
    hard: i128,
    /// How much the namespace's workloads use together, as far as that is known.
    used: i128,
    /// The part of `used` that the quota's status counts, and that no known workload explains.
    unexplained: i128,
}

/// What an entry of `spec.hard` limits: `requests` or `limits` of a resource, or `Some(None)` for the number of pods.
/// `None` for an entry that this rule does not check.
fn measured(name: &str) -> Option<Option<(&str, &str)>> {
    match name.split_once('.') {
        _ if matches!(name, "pods" | "count/pods") => Some(None),
        _ if matches!(name, "cpu" | "memory" | "ephemeral-storage") => Some(Some(("requests", name))),
        Some((side @ ("requests" | "limits"), resource)) if resource != "storage" => Some(Some((side, resource))),
        _ => None,
    }
}

fn per_pod(name: &str, workload: &Node<'_>, defaults: &LimitRanges<'_>) -> i128 {
    match (workload.pods, measured(name)) {
        (Some(_), Some(None)) => Quantity::ONE.0,
        (Some(pods), Some(Some((side, resource)))) => defaults.per_pod(pods, side, resource),
        _ => 0,
    }
}

fn usage<'a>(name: &str, view: &View<'a>, workload: &Node<'a>, defaults: &LimitRanges<'_>) -> i128 {
    let replicas = workload.pods.and_then(|_| min_replicas(view, workload)).unwrap_or_default();
    per_pod(name, workload, defaults).saturating_mul(replicas.into())
}

impl<'v, 'a> Quota<'v, 'a> {
    /// None for a quota with scopes, which counts only some pods.
    pub fn of(view: &View<'a>, before: &View<'a>, node: &'v Node<'a>, defaults: &LimitRanges<'_>) -> Option<Self> {
        let limit = |(name, written): (&'a str, &'a Value)| {
            measured(name)?;
            let sum = |view: &View<'a>| {
                view.in_namespace_of(node.key)
                    .map(|workload| usage(name, view, workload, defaults))
                    .fold(0, i128::saturating_add)
            };
            let counted = node.change.live.as_ref().and_then(|live| Quantity::of(live.at("status.used").get(name)));
            let unexplained = counted.map_or(0, |counted| counted.0.saturating_sub(sum(before)).max(0));
            let used = sum(view).saturating_add(unexplained);
            Some(HardLimit { name, written, hard: Quantity::of(written)?.0, used, unexplained })
        };
        let spec = node.body.get("spec");
        let is_scoped = !spec.get("scopes").is_empty() || !spec.get("scopeSelector").is_empty();
        (!is_scoped).then(|| Quota { node, limits: spec.get("hard").entries().filter_map(limit).collect() })
    }

    pub fn refusal(
        &self,
        workload: &Node<'a>,
        after: &Policies<'_, 'a>,
        before: &Policies<'_, 'a>,
    ) -> Option<Refusal<'a>> {
        let refuses = |limit: &HardLimit| {
            let unset = limit.unset(workload, after).map(|refusal| (refusal, false));
            unset.or_else(|| {
                Some((
                    limit.exceeded(workload, after, before)?,
                    workload.key.kind == "Pod" && limit.has_room(workload, after),
                ))
            })
        };
        let ((reason, path), depends_on_order) = self.limits.iter().find_map(refuses)?;
        Some(Refusal { policy: self.node.change, policy_label: self.node.label(), reason, path, depends_on_order })
    }
}

impl HardLimit<'_> {
    /// Whether the workload fits beside those that the plan leaves as they are.
    fn has_room<'a>(&self, workload: &Node<'a>, after: &Policies<'_, 'a>) -> bool {
        let unchanged = after.view.in_namespace_of(workload.key).filter(|other| !other.change.is_reported());
        let usages = unchanged.chain([workload]).map(|it| usage(self.name, after.view, it, &after.defaults));
        usages.fold(self.unexplained, i128::saturating_add) <= self.hard
    }

    /// A quota on CPU or memory requires every container to set that request or limit.
    fn unset(&self, workload: &Node<'_>, after: &Policies<'_, '_>) -> Option<(String, Path)> {
        let (side, resource) = measured(self.name)?.filter(|(_, resource)| matches!(*resource, "cpu" | "memory"))?;
        let pods = workload.pods.filter(|pods| pods.spec().get("resources").is_empty())?;
        let (list, container) = pods
            .containers()
            .find(|(_, container)| after.defaults.amount(container, side, resource) == Amount::Unset)?;
        let reason =
            format!("container {} sets no `{side}.{resource}`, which the quota requires", code(container.get("name")));
        Some((reason, pods.container_path(list, container).with("resources")))
    }

    fn exceeded<'a>(
        &self,
        workload: &Node<'a>,
        after: &Policies<'_, 'a>,
        before: &Policies<'_, 'a>,
    ) -> Option<(String, Path)> {
        let (change, name, hard) = (workload.change, code(self.name), code(self.written));
        let own = usage(self.name, after.view, workload, &after.defaults);
        let old = before.view.node(change).map_or(0, |old| usage(self.name, before.view, old, &before.defaults));
        let path = Path::dotted(if change.changes("spec.replicas") { "spec.replicas" } else { "" });
        // Where the quota has room for all that runs now, the workloads that grow are to blame.
        let mut old_limits = before.quotas.iter().flat_map(|quota| &quota.limits);
        let had_room = old_limits.any(|limit| limit.name == self.name && limit.used <= self.hard);
        if own > 0 && self.used > self.hard && (own > old || !had_room) {
            let scope = if after.quotas.iter().any(|quota| quota.node.change.live.is_some()) {
                "the namespace"
            } else {
                "this plan"
            };
            let is_marked = self.written.is_sensitive() || workload.body.at("kind").is_sensitive();
            let total =
                if is_marked { "more".to_owned() } else { code(Quantity(self.used).spelled_like(self.written)) };
            return Some((
                format!("the workloads in {scope} need {total} of {name} together, and the quota is {hard}"),
                path,
            ));
        }
        // A rolling update that may take no pod down must add one first.
        let strategy = workload.body.at("spec.strategy");
        let unavailable = strategy.at("rollingUpdate.maxUnavailable");
        let replicas = min_replicas(after.view, workload)?;
        let spare =
            if unavailable.is_empty() { replicas / 4 } else { resolve_int_or_percent(unavailable, replicas, false)? };
        let must_surge = change.effect == Effect::Rollout
            && workload.key.kind == "Deployment"
            && strategy.get("type").as_str() != Some("Recreate")
            && resolve_int_or_percent(strategy.at("rollingUpdate.maxSurge"), replicas, true) != Some(0)
            && before.view.node(change).and_then(|old| min_replicas(before.view, old)) == Some(replicas)
            && spare == 0;
        let peak = (self.used - own).saturating_add(old).saturating_add(per_pod(self.name, workload, &after.defaults));
        let reason = || {
            format!(
                "the rollout needs one more pod before it stops an old one, and the {name} quota of {hard} leaves no \
                 room for that pod"
            )
        };
        (must_surge && own > 0 && peak > self.hard).then(|| (reason(), path))
    }
}
