//! What a ResourceQuota refuses. Pods from outside the plan count too, so every sum is a lower bound.

use super::{Policies, Refusal};
use crate::graph::{Node, View};
use crate::kube::quantity::Quantity;
use crate::report::{Effect, Path, code};
use crate::rules::support::pod_resources::{Amount, Ranges};
use crate::rules::support::replicas::{self, share};
use crate::value::Value;

pub(super) struct Quota<'v, 'a> {
    node: &'v Node<'a>,
    caps: Vec<Cap<'a>>,
}

struct Cap<'a> {
    name: &'a str,
    written: &'a Value,
    hard: i128,
    /// By the plan's workloads together.
    used: i128,
}

/// The side and the resource that a cap is on; none for a count of pods.
fn measured(name: &str) -> Option<Option<(&str, &str)>> {
    match name.split_once('.') {
        _ if matches!(name, "pods" | "count/pods") => Some(None),
        _ if matches!(name, "cpu" | "memory" | "ephemeral-storage") => Some(Some(("requests", name))),
        Some((side @ ("requests" | "limits"), resource)) if resource != "storage" => Some(Some((side, resource))),
        _ => None,
    }
}

fn per_pod(name: &str, workload: &Node<'_>, defaults: &Ranges<'_>) -> i128 {
    match (workload.pods, measured(name)) {
        (Some(_), Some(None)) => Quantity::ONE.0,
        (Some(pods), Some(Some((side, resource)))) => defaults.per_pod(pods, side, resource),
        _ => 0,
    }
}

fn usage<'a>(name: &str, view: &View<'a>, workload: &Node<'a>, defaults: &Ranges<'_>) -> i128 {
    let replicas = workload.pods.and_then(|_| replicas::replicas(view, workload)).unwrap_or_default();
    per_pod(name, workload, defaults).saturating_mul(replicas.into())
}

impl<'v, 'a> Quota<'v, 'a> {
    /// None for a quota with scopes, which counts only some pods.
    pub fn of(view: &View<'a>, node: &'v Node<'a>, defaults: &Ranges<'_>) -> Option<Self> {
        let cap = |(name, written): (&'a str, &'a Value)| {
            measured(name)?;
            let used = view
                .beside(node.key)
                .map(|workload| usage(name, view, workload, defaults))
                .fold(0, i128::saturating_add);
            Some(Cap { name, written, hard: Quantity::of(written)?.0, used })
        };
        let spec = node.body.get("spec");
        let is_scoped = !spec.get("scopes").is_empty() || !spec.get("scopeSelector").is_empty();
        (!is_scoped).then(|| Quota { node, caps: spec.get("hard").entries().filter_map(cap).collect() })
    }

    pub fn refusal(
        &self,
        workload: &Node<'a>,
        now: &Policies<'_, 'a>,
        before: &Policies<'_, 'a>,
    ) -> Option<Refusal<'a>> {
        let refuses = |cap: &Cap| {
            let unset = cap.unset(workload, now).map(|refusal| (refusal, false));
            unset.or_else(|| {
                Some((cap.exceeded(workload, now, before)?, workload.key.kind == "Pod" && cap.has_room(workload, now)))
            })
        };
        let ((reason, path), is_shared) = self.caps.iter().find_map(refuses)?;
        Some(Refusal { policy: self.node.change, by: self.node.label(), reason, path, is_shared })
    }
}

impl Cap<'_> {
    /// Whether the workload fits beside those that the plan leaves as they are.
    fn has_room<'a>(&self, workload: &Node<'a>, now: &Policies<'_, 'a>) -> bool {
        let unchanged = now.view.beside(workload.key).filter(|other| !other.change.is_reported());
        let usages = unchanged.chain([workload]).map(|it| usage(self.name, now.view, it, &now.defaults));
        usages.fold(0, i128::saturating_add) <= self.hard
    }

    /// A cap on CPU or memory obliges every container to say how much it takes.
    fn unset(&self, workload: &Node<'_>, now: &Policies<'_, '_>) -> Option<(String, Path)> {
        let (side, resource) = measured(self.name)?.filter(|(_, resource)| matches!(*resource, "cpu" | "memory"))?;
        let pods = workload.pods.filter(|pods| pods.spec().get("resources").is_empty())?;
        let (list, container) =
            pods.containers().find(|(_, container)| now.defaults.amount(container, side, resource) == Amount::Unset)?;
        let reason =
            format!("container {} sets no `{side}.{resource}`, which the quota requires", code(container.get("name")));
        Some((reason, pods.container_path(list, container).with("resources")))
    }

    fn exceeded<'a>(
        &self,
        workload: &Node<'a>,
        now: &Policies<'_, 'a>,
        before: &Policies<'_, 'a>,
    ) -> Option<(String, Path)> {
        let (change, name, hard) = (workload.change, code(self.name), code(self.written));
        let own = usage(self.name, now.view, workload, &now.defaults);
        let old = before.view.node(change).map_or(0, |old| usage(self.name, before.view, old, &before.defaults));
        let path = Path::dotted(if change.changes("spec.replicas") { "spec.replicas" } else { "" });
        // Where the quota has room for all that runs now, the workloads that grow are to blame.
        let mut old_caps = before.quotas.iter().flat_map(|quota| &quota.caps);
        let had_room = old_caps.any(|cap| cap.name == self.name && cap.used <= self.hard);
        if own > 0 && self.used > self.hard && (own > old || !had_room) {
            let is_marked = self.written.is_sensitive() || workload.body.at("kind").is_sensitive();
            let total =
                if is_marked { "more".to_owned() } else { code(Quantity(self.used).spelled_like(self.written)) };
            return Some((
                format!("the workloads in this plan need {total} of {name} together, and the quota is {hard}"),
                path,
            ));
        }
        // A rolling update that may take no pod down must add one first.
        let strategy = workload.body.at("spec.strategy");
        let unavailable = strategy.at("rollingUpdate.maxUnavailable");
        let replicas = replicas::replicas(now.view, workload)?;
        let spare = if unavailable.is_empty() { replicas / 4 } else { share(unavailable, replicas, false)? };
        let must_surge = change.effect == Effect::Rollout
            && workload.key.kind == "Deployment"
            && strategy.get("type").as_str() != Some("Recreate")
            && share(strategy.at("rollingUpdate.maxSurge"), replicas, true) != Some(0)
            && before.view.node(change).and_then(|old| replicas::replicas(before.view, old)) == Some(replicas)
            && spare == 0;
        let peak = (self.used - own).saturating_add(old).saturating_add(per_pod(self.name, workload, &now.defaults));
        let reason = || {
            format!(
                "the rollout needs one more pod before it stops an old one, and the {hard} of {name} leave no room for it"
            )
        };
        (must_surge && own > 0 && peak > self.hard).then(|| (reason(), path))
    }
}
