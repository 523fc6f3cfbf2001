//! Finds the traffic that a changed or deleted NetworkPolicy no longer blocks.

use crate::graph::{Graph, Node, View};
use crate::kube::selector::Selector;
use crate::predict::PredictedChange;
use crate::report::Path;
use crate::report::listed;
use crate::rules::RawFinding;
use crate::value::Value;

struct Direction {
    policy_type: &'static str,
    rules: &'static str,
    peers: &'static str,
    adjective: &'static str,
}

static DIRECTIONS: [Direction; 2] = [
    Direction { policy_type: "Ingress", rules: "ingress", peers: "from", adjective: "incoming" },
    Direction { policy_type: "Egress", rules: "egress", peers: "to", adjective: "outgoing" },
];

impl Direction {
    fn is_limited_by(&self, policy: &Value) -> bool {
        match policy.at("spec.policyTypes") {
            types if types.is_empty() => self.rules == "ingress" || !policy.at("spec.egress").is_empty(),
            types => types.holds_unknown() || types.items().iter().any(|own| own.as_str() == Some(self.policy_type)),
        }
    }

    /// A rule with neither peers nor ports, or for every address.
    fn is_opened_by(&self, policy: &Value) -> bool {
        let is_everyone = |peer: &Value| {
            peer.at("ipBlock.cidr").as_str().is_some_and(|range| range.ends_with("/0"))
                && peer.at("ipBlock.except").is_empty()
        };
        let is_open = |rule: &Value| {
            rule.at("ports").is_empty()
                && (rule.at(self.peers).is_empty() || rule.get(self.peers).items().iter().any(is_everyone))
        };
        self.is_limited_by(policy) && policy.get("spec").get(self.rules).items().iter().any(is_open)
    }
}

pub fn opened(graph: &Graph<'_>, change: &PredictedChange) -> Option<RawFinding> {
    let (old, new) = (graph.before.node(change), graph.after.node(change));
    let incoming = &DIRECTIONS[0];
    if new.is_some_and(|new| incoming.is_opened_by(new.body)) && !old.is_some_and(|old| incoming.is_opened_by(old.body))
    {
        let message = format!(
            "{} allows traffic from anywhere, on every port. That overrides every other NetworkPolicy for the pods \
             that it selects.",
            change.label()
        );
        return Some(
            RawFinding::new(change, message, "Allow only the peers or the ports that are needed.")
                .at(Path::dotted("spec.ingress")),
        );
    }
    let old = old.filter(|_| !change.after().is_unknown())?;
    let namespace = old.key.cluster_scoped(("", "Namespace"), old.key.namespace);
    if graph.before.find(namespace).is_some() && graph.after.find(namespace).is_none() {
        return None;
    }
    let limited =
        DIRECTIONS.iter().filter(|direction| direction.is_limited_by(old.body) && !direction.is_opened_by(old.body));
    let (direction, pods) =
        limited.into_iter().find_map(|direction| Some((direction, uncovered(graph, old, direction)?)))?;
    let fate = if new.is_some() { "changes" } else { "is deleted" };
    let message = format!(
        "{} {fate}, and no longer limits the {} traffic of {pods}. No other policy in this plan takes its place.",
        old.label(),
        direction.adjective
    );
    Some(RawFinding::new(change, message, "Add a replacement NetworkPolicy first."))
}

/// The pods that no policy covers any more, in words.
fn uncovered<'a>(graph: &Graph<'a>, old: &Node<'a>, direction: &Direction) -> Option<String> {
    let after: &View = &graph.after;
    let limits = |policy: &Node| policy.key.kind == "NetworkPolicy" && direction.is_limited_by(policy.body);
    let covers_all = |policy: &Node| Selector::of("NetworkPolicy", policy.body).is_some_and(Selector::selects_all);
    let same_pods = |policy: &Node| policy.body.at("spec.podSelector") == old.body.at("spec.podSelector");
    let mut successors = after.node(old.change).into_iter().chain(after.same_kind_in_namespace(old.key));
    if successors
        .any(|policy| limits(policy) && (covers_all(policy) || same_pods(policy) || after.may_select_more(policy)))
    {
        return None;
    }
    if covers_all(old) {
        return Some("every pod in the namespace".to_owned());
    }
    let covered: Vec<&Node> = graph.before.selected(old).collect();
    let staying = covered.iter().filter_map(|workload| after.node(workload.change));
    match listed(staying.filter(|workload| !after.selectors(workload).any(limits)).map(Node::label)) {
        _ if covered.is_empty() => Some("the pods that it selected".to_owned()),
        names => (!names.is_empty()).then_some(names),
    }
}
