//! Checks object counts and requested storage against the ResourceQuotas in a namespace. Objects outside the plan also
//! count against a quota, so a sum is a lower bound unless the job has read the quota's usage.

use crate::diff::DiffedChange;
use crate::kube::quantity::Quantity;
use crate::objects::{Doubt, Problem, ProblemKind};
use crate::plan::Operation;
use crate::report::{Basis, Path, code};
use crate::value::Value;

const OF_CLASS: &str = ".storageclass.storage.k8s.io/";
const ANY_ORDER: &str = ". Each new object fits alone, so the error may name another of them";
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
    let used = quota.live.as_ref().and_then(|live| Quantity::of(live.at("status.used").get(name)));
    let (mut staying, mut growths) =
        (used.map_or_else(|| made_by_the_server(name, members), |used| used.0), Vec::new());
    for change in members {
        let [old, new] =
            [change.live.as_deref().unwrap_or(change.before()), change.after()].map(|it| usage(name, change, it));
        let is_adopted = change.operation == Operation::Create && change.live.is_some();
        let stays = is_adopted || matches!(change.operation, Operation::Keep | Operation::Update | Operation::Forget);
        let kept = if stays { old.min(new) } else { 0 };
        staying = match used {
            Some(_) if !change.is_acted_on() => continue,
            Some(_) => staying.saturating_sub(old - kept),
            None => staying.saturating_add(kept),
        };
        growths.extend((new > kept && change.index != quota.index).then_some((change, new - kept)));
    }
    let total = growths.iter().fold(staying, |sum, (_, growth)| sum.saturating_add(*growth));
    if total <= hard {
        return Vec::new();
    }
    let is_marked =
        written.is_sensitive() || members.iter().any(|it| it.after().at("spec.resources").holds_sensitive());
    let needed = if is_marked { "more".into() } else { code(Quantity(total).spelled_like(written)) };
    let who = if used.is_some() { "the namespace's objects" } else { "the plan's objects" };
    let description = format!(
        "exceeds {}. Together, {who} need {needed} of {}, and the quota allows {}",
        quota.label(),
        code(name),
        code(written)
    );
    let mut sum = staying;
    let problem = |(change, growth): (&&DiffedChange, i128)| {
        sum = sum.saturating_add(growth);
        let (doubt, order) = match highest {
            Some(highest) if staying.saturating_add(growth) > highest => (None, ""),
            // The sum is exact, so the apply certainly fails. The last objects in the plan stand for those that do not fit.
            Some(highest) if total > highest && used.is_some() => (sum > highest).then_some((None, ANY_ORDER))?,
            Some(highest) if total > highest => (Some(Doubt::OneOfSeveral), ""),
            _ => (Some(Doubt::Possible), ""),
        };
        let path =
            Path::dotted(if name.ends_with("requests.storage") { "spec.resources.requests.storage" } else { "" });
        let problem = Problem::new(ProblemKind::Invalid, path, format!("{description}{order}"), FIX).doubted(doubt);
        Some((change.index, Problem { rests_on: used.map(|_| Basis::Cluster), ..problem }))
    };
    growths.into_iter().filter_map(problem).collect()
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
