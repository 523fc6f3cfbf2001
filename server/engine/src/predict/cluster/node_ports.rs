//! Checks a Service's node ports against the cluster's range, which a dry run does not do.

use std::ops::RangeInclusive;

use super::LiveCluster;
use crate::diff::DiffedChange;
use crate::evidence::cluster::{Detail, Filter};
use crate::objects::Problem;
use crate::predict::Prediction;
use crate::predict::validate::DEFAULT_NODE_PORTS;
use crate::report::{Basis, code};
use crate::value::{Value, find};

const FLAG: &str = "--service-node-port-range=";

/// The plan alone says "may fail" for a port outside the default range. This settles it.
pub fn correct(cluster: &LiveCluster, prediction: &mut Prediction, change: &DiffedChange) {
    let is_out_of_range = |problem: &Problem| {
        let field = problem.path.fields().next_back();
        problem.escapes_dry_run && problem.doubt.is_some() && matches!(field, Some("nodePort" | "healthCheckNodePort"))
    };
    if !prediction.problems.iter().any(is_out_of_range) {
        return;
    }
    let stated = stated_range(cluster);
    let services =
        cluster.view.list(("", "Service"), None, Detail::Whole, Filter::Fields("spec.type!=ClusterIP".into()));
    let in_use = || services.into_iter().flatten().flat_map(|service| node_ports(service));
    prediction.problems.retain_mut(|problem| {
        let port = find(change.after(), &problem.path).and_then(Value::as_i64).filter(|_| is_out_of_range(problem));
        let Some(port) = port else { return true };
        match &stated {
            Some(range) if range.contains(&port) => return false,
            Some(range) => {
                let (port, first, last) = (code(port), range.start(), range.end());
                problem.description = format!("is {port}, and the cluster takes node ports from {first} to {last}");
            }
            None if services.is_none() => return true,
            // The range has no gaps, so it covers whatever lies between two of its ports.
            None if in_use().any(|used| {
                used.min(*DEFAULT_NODE_PORTS.start()) <= port && port <= used.max(*DEFAULT_NODE_PORTS.end())
            }) =>
            {
                return false;
            }
            None if in_use().any(|used| !DEFAULT_NODE_PORTS.contains(&used)) => return true,
            None => problem.description += ". Nothing in the cluster shows that it has another range",
        }
        (problem.doubt, problem.rests_on) = (None, Some(Basis::Cluster));
        true
    });
}

pub fn node_ports(service: &Value) -> impl Iterator<Item = i64> {
    let of_ports = service.at("spec.ports").items().iter().map(|port| port.get("nodePort"));
    of_ports.chain([service.at("spec.healthCheckNodePort")]).filter_map(Value::as_i64).filter(|port| *port > 0)
}

/// kubeadm and similar tools run the API server as a pod, whose flags can be read.
fn stated_range(cluster: &LiveCluster) -> Option<RangeInclusive<i64>> {
    let filter = Filter::Labels("component=kube-apiserver".into());
    let pod = cluster.view.list(("", "Pod"), Some("kube-system"), Detail::Whole, filter)?.first()?;
    let containers = pod.at("spec.containers").items().iter();
    let mut words = containers.flat_map(|it| it.get("command").items().iter().chain(it.get("args").items()));
    let Some(range) = words.find_map(|word| word.as_str()?.strip_prefix(FLAG)) else { return Some(DEFAULT_NODE_PORTS) };
    let (first, last) = range.split_once('-')?;
    Some(first.parse().ok()?..=last.parse().ok()?)
}
