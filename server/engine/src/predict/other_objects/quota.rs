//! Checks object counts and requested storage against the ResourceQuotas in a namespace. Objects outside the plan also
//! count against a quota, so every sum here is a lower bound.

use crate::diff::DiffedChange;
use crate::kube::quantity::Quantity;
use crate::objects::{Doubt, Problem, ProblemKind};
use crate::plan::Operation;
use crate::report::{Path, code};
use crate::value::Value;

const OF_CLASS: &str = ".storageclass.storage.k8s.io/";
const FIX: &str = "Raise the quota first, in a separate apply, or reduce what the namespace uses.";

/// `members` are the objects of one namespace.
pub fn problems(members: &[&DiffedChange]) -> Vec<(usize, Problem)> {
    let is_unscoped = |quota: &Value| quota.at("spec.scopes").is_empty() && quota.at("spec.scopeSelector").is_empty();
    let quotas = members.iter().filter(|it| it.is("", "ResourceQuota") && is_unscoped(it.after()));
    let limits = quotas.flat_map(|quota| quota.after().at("spec.hard").entries().map(move |(name, _)| (*quota, name)));
    limits.flat_map(|(quota, name)| problems_with_limit(quota, name, members)).collect()
}

fn problems_with_limit(quota: &DiffedChange, name: &str, members: &[&DiffedChange]) -> Vec<(usize, Problem)> {
    let written = quota.after().at("spec.hard").get(name);
    let Some(Quantity(hard)) = Quantity::of(written) else { return Vec::new() };
    // Until the quota itself is written, the server goes by the old one.
    let highest = Quantity::of(quota.before().at("spec.hard").get(name))
        .filter(|_| matches!(quota.operation, Operation::Keep | Operation::Update | Operation::Forget))
        .map(|old| old.0.max(hard));
    let (mut staying, mut growths) = (made_by_the_server(name, members), Vec::new());
    for change in members {
        let [old, new] = [change.before(), change.after()].map(|object| usage(name, change, object));
        let stays = matches!(change.operation, Operation::Keep | Operation::Update | Operation::Forget);
        let kept = if stays { old.min(new) } else { 0 };
        staying = staying.saturating_add(kept);
        growths.extend((new > kept && change.index != quota.index).then_some((change, new - kept)));
    }
    let total = growths.iter().fold(staying, |sum, (_, growth)| sum.saturating_add(*growth));
    if total <= hard {
        return Vec::new();
    }
    let is_marked =
        written.is_sensitive() || members.iter().any(|it| it.after().at("spec.resources").holds_sensitive());
    let needed = if is_marked { "more".into() } else { code(Quantity(total).spelled_like(written)) };
    let description = format!(
        "exceeds {}. Together, the plan's objects need {needed} of {}, and the quota allows {}",
        quota.label(),
        code(name),
        code(written)
    );
    let problem = |(change, growth): (&&DiffedChange, i128)| {
        let doubt = match highest {
            Some(highest) if staying.saturating_add(growth) > highest => None,
            Some(highest) if total > highest => Some(Doubt::OneOfSeveral),
            _ => Some(Doubt::Possible),
        };
        let path =
            Path::dotted(if name.ends_with("requests.storage") { "spec.resources.requests.storage" } else { "" });
        (change.index, Problem::new(ProblemKind::Invalid, path, &description, FIX).doubted(doubt))
    };
    growths.into_iter().map(problem).collect()
}

/// Every namespace gets a ConfigMap with the cluster's certificate, and a ServiceAccount.
fn made_by_the_server(name: &str, members: &[&DiffedChange]) -> i128 {
    let (kind, own) = match name.trim_start_matches("count/") {
        "configmaps" => ("ConfigMap", "kube-root-ca.crt"),
        "serviceaccounts" => ("ServiceAccount", "default"),
        _ => return 0,
    };
    let is_in_plan = members.iter().any(|it| it.is("", kind) && it.name().name.as_deref() == Some(own));
    if is_in_plan { 0 } else { Quantity::ONE.0 }
}

/// How much of a quota's resource an object uses. Pods count as 0, because the rules check them with their workloads.
fn usage(name: &str, change: &DiffedChange, object: &Value) -> i128 {
    let spec = object.get("spec");
    let (class, name) = name.split_once(OF_CLASS).map_or((None, name), |(class, name)| (Some(class), name));
    if object.is_null()
        || change.kind() == "Pod"
        || class.is_some_and(|it| spec.get("storageClassName").as_str() != Some(it))
    {
        return 0;
    }
    let service_type = spec.get("type").as_str().filter(|_| change.is("", "Service"));
    let ports = spec.get("ports").items();
    let count = match (name, service_type) {
        ("requests.storage", _) if change.is("", "PersistentVolumeClaim") => {
            return Quantity::of(spec.at("resources.requests.storage")).unwrap_or_default().0;
        }
        ("services.loadbalancers", Some("LoadBalancer")) => 1,
        ("services.nodeports", Some("LoadBalancer"))
            if spec.get("allocateLoadBalancerNodePorts").as_bool() == Some(false) =>
        {
            ports.iter().filter(|port| port.get("nodePort").as_i64().is_some_and(|number| number > 0)).count()
        }
        ("services.nodeports", Some("LoadBalancer" | "NodePort")) => ports.len(),
        _ => usize::from(counts(name.strip_prefix("count/").unwrap_or(name), change)),
    };
    Quantity::ONE.0 * count as i128
}

/// Whether the object counts as a `resource` such as `secrets` or `deployments.apps`.
fn counts(resource: &str, change: &DiffedChange) -> bool {
    let (plural, group) = resource.split_once('.').unwrap_or((resource, ""));
    let is_kind = |stem: &str| stem.eq_ignore_ascii_case(change.kind());
    group == change.group()
        && (["s", "es"].iter().any(|ending| plural.strip_suffix(ending).is_some_and(is_kind))
            || plural.strip_suffix("ies").is_some_and(|stem| is_kind(&format!("{stem}y"))))
}
