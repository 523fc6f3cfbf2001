//! Finds pods whose new labels take them out of a NetworkPolicy or a PodDisruptionBudget. `service-without-pods` does the
//! same for a Service.

use crate::graph::{Graph, Node};
use crate::report::{Severity, listed};
use crate::rules::RawFinding;

pub fn lost<'a>(graph: &Graph<'a>, workload: &Node<'a>) -> Option<RawFinding> {
    let (before, after) = (&graph.before, &graph.after);
    let old = before.node(workload.change)?;
    let pods = workload.pods.filter(|pods| old.pods.is_some_and(|old| old.labels() != pods.labels()))?;
    let is_new = |selector: &Node| before.selectors(old).all(|own| own.change.index != selector.change.index);
    let has_successor = |kind| after.selectors(workload).any(|own| own.key.kind == kind && is_new(own));
    let is_lost = |selector: &&Node<'a>| {
        matches!(selector.key.kind, "NetworkPolicy" | "PodDisruptionBudget")
            && !selector.change.is_acted_on()
            && !after.may_select_more(selector)
            && after.selectors(workload).all(|own| own.change.index != selector.change.index)
            && !has_successor(selector.key.kind)
    };
    let names: Vec<String> = before.selectors(old).filter(is_lost).map(Node::label).collect();
    if names.is_empty() || old.key.namespace != workload.key.namespace {
        return None;
    }
    let message = format!(
        "With their new labels, the pods of {} are no longer selected by {}. What is allowed, blocked or protected there \
         no longer applies to these pods.",
        workload.label(),
        listed(names.iter().cloned())
    );
    let finding = RawFinding::new(workload.change, message, "Change the selectors along with the labels.");
    Some(finding.severity(Severity::Warning).at(pods.path("metadata.labels")).naming(names))
}

#[cfg(test)]
mod tests {
    use crate::report::Severity::Warning;
    use crate::tests::support::{TestPlan, object};

    const RULE: &str = super::super::RULE.id;

    #[test]
    fn a_new_label_leaves_a_policy_unless_another_takes_over() {
        let web = |tier: &str| {
            let template = format!("{{metadata: {{labels: {{app: web, tier: {tier}}}}}, spec: {{containers: []}}}}");
            object("apps/v1/Deployment", "web", &format!("spec: {{template: {template}}}"))
        };
        let policy = |name: &str, label: &str| {
            let spec = format!("spec: {{podSelector: {{matchLabels: {{{label}}}}}}}");
            object("networking.k8s.io/v1/NetworkPolicy", name, &spec)
        };
        let relabelled = TestPlan::new().update(&web("front"), &web("frontend"));
        let plan = relabelled.clone().keep(&policy("allow", "tier: front"));
        plan.fires(RULE, Warning, "no longer selected by NetworkPolicy `shop/allow`");
        plan.create(&policy("new", "tier: frontend")).quiet(RULE);
        relabelled.keep(&policy("allow", "app: web")).quiet(RULE);
    }
}
