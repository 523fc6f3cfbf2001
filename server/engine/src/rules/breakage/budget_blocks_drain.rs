//! `budget-blocks-drain`: the plan leaves a PodDisruptionBudget that allows no eviction, so nodes cannot be drained.

use crate::graph::{Graph, Node, Relation, View};
use crate::report::listed;
use crate::report::{Path, Severity, code};
use crate::rules::support::replicas::{min_replicas, resolve_int_or_percent};
use crate::rules::{Context, RawFinding, Rule};

pub static RULE: Rule = Rule {
    id: "budget-blocks-drain",
    severity: Severity::Warning,
    checklist: false,
    summary: "After this change, a PodDisruptionBudget allows no eviction.",
    why: "The apply succeeds. Weeks later a node cannot be drained, so a cluster upgrade hangs or the autoscaler \
          cannot remove the node.",
    remedy: "Run more replicas than `minAvailable`, or use `maxUnavailable: 1`.",
    acceptable: "When the pods must only ever be moved by hand.",
    check,
};

fn check(context: &Context<'_>) -> Vec<RawFinding> {
    let graph = context.graph();
    graph.after.of_kind("PodDisruptionBudget").filter_map(|budget| newly_blocking(graph, budget)).collect()
}

fn newly_blocking<'a>(graph: &Graph<'a>, budget: &Node<'a>) -> Option<RawFinding> {
    let (why, field) = blocking_reason(&graph.after, budget)?;
    let old = graph.before.node(budget.change);
    if old.is_some_and(|old| blocking_reason(&graph.before, old).is_some()) {
        return None;
    }
    let workloads = graph.after.selected(budget).chain(old.into_iter().flat_map(|old| graph.before.selected(old)));
    let suspects =
        workloads.flat_map(|workload| [workload].into_iter().chain(graph.after.related_by(Relation::Scales, workload)));
    let cause = [budget].into_iter().chain(suspects).map(|node| node.change).find(|change| change.is_reported())?;
    let path = match cause.kind() {
        "PodDisruptionBudget" => field,
        "HorizontalPodAutoscaler" => "spec.minReplicas",
        _ => "spec.replicas",
    };
    let message = format!("{} will allow no eviction, so nodes with its pods cannot be drained. {why}", budget.label());
    let remedy = if field == "spec.selector" {
        "Change the selectors so that only one budget covers each pod."
    } else {
        RULE.remedy
    };
    Some(RawFinding::new(cause, message, remedy).at(Path::dotted(path)).naming([budget.label()]))
}

/// Why the budget allows no eviction, and which of its fields is responsible.
fn blocking_reason<'a>(view: &View<'a>, budget: &Node<'a>) -> Option<(String, &'static str)> {
    let (min_available, max_unavailable) = (budget.body.at("spec.minAvailable"), budget.body.at("spec.maxUnavailable"));
    let workloads: Vec<&Node> = view.selected(budget).collect();
    let total = workloads.iter().map(|workload| min_replicas(view, workload)).sum::<Option<i64>>();
    if total == Some(0) && !workloads.is_empty() {
        return None;
    }
    if resolve_int_or_percent(max_unavailable, 1, true) == Some(0) {
        return Some((format!("Its `maxUnavailable` is {}.", code(max_unavailable)), "spec.maxUnavailable"));
    }
    if min_available.as_str() == Some("100%") {
        return Some(("Its `minAvailable` is `100%`.".to_owned(), "spec.minAvailable"));
    }
    // When two budgets overlap, report only the one that changes, or else the later one.
    let rank = |node: &Node| (node.change.is_reported(), node.change.index);
    let is_earlier_budget = |other: &&Node| other.key.kind == budget.key.kind && rank(other) < rank(budget);
    if let Some(other) = workloads.iter().find_map(|workload| view.selectors(workload).find(is_earlier_budget)) {
        return Some((
            format!("{} covers the same pods, and a pod with two budgets cannot be evicted.", other.label()),
            "spec.selector",
        ));
    }
    let total = total.filter(|total| *total > 0 && !view.may_select_more(budget))?;
    let is_scaled = workloads.iter().any(|workload| view.related_by(Relation::Scales, workload).next().is_some());
    let why = || {
        let names = listed(workloads.iter().map(|workload| workload.label()));
        let when = if is_scaled { " at the autoscaler's minimum" } else { "" };
        format!("Its `minAvailable` is {}, and the replica count of {names} is {total}{when}.", code(min_available))
    };
    (resolve_int_or_percent(min_available, total, true)? >= total).then(|| (why(), "spec.minAvailable"))
}

#[cfg(test)]
mod tests {
    use crate::report::Severity::Warning;
    use crate::tests::support::{TestPlan, autoscaler, deployment, object};

    const RULE: &str = super::RULE.id;

    fn budget(rule: &str) -> String {
        object(
            "policy/v1/PodDisruptionBudget",
            "web",
            &format!("spec: {{selector: {{matchLabels: {{app: web}}}}, {rule}}}"),
        )
    }

    fn web(replicas: u32) -> String {
        deployment("web", "", "").replace("replicas: 2", &format!("replicas: {replicas}"))
    }

    #[test]
    fn fewer_replicas_or_a_higher_minimum_blocks_eviction() {
        let two = budget("minAvailable: 2");
        let finding = TestPlan::new().keep(&two).update(&web(3), &web(2)).fires(RULE, Warning, "web` is 2");
        assert_eq!(finding.path.to_string(), "spec.replicas");
        TestPlan::new().keep(&web(2)).update(&budget("minAvailable: 1"), &two).fires(
            RULE,
            Warning,
            "`minAvailable` is `2`",
        );
        let scaled = TestPlan::new().keep(&two).keep(&web(5));
        scaled.update(&autoscaler("web", 3), &autoscaler("web", 2)).fires(RULE, Warning, "autoscaler's minimum");
    }

    #[test]
    fn percentages_round_up() {
        let created = |rule: &str| TestPlan::new().keep(&web(3)).create(&budget(rule));
        created("minAvailable: 70%").fires(RULE, Warning, "`70%`");
        created("minAvailable: 66%").quiet(RULE);
        created("maxUnavailable: 10%").quiet(RULE);
        created("maxUnavailable: 0").fires(RULE, Warning, "`maxUnavailable`");
    }

    #[test]
    fn two_budgets_block_each_other() {
        let second = budget("maxUnavailable: 1").replace("name: web", "name: again");
        TestPlan::new().keep(&web(3)).keep(&budget("minAvailable: 1")).create(&second).fires(
            RULE,
            Warning,
            "two budgets",
        );
    }

    #[test]
    fn what_blocked_before_or_has_no_pods_is_not_this_plans_doing() {
        TestPlan::new().keep(&budget("minAvailable: 2")).update(&web(2), &web(2).replace("web:1", "web:2")).quiet(RULE);
        TestPlan::new().keep(&budget("minAvailable: 2")).update(&web(3), &web(0)).quiet(RULE);
        TestPlan::new().create(&budget("minAvailable: 2")).quiet(RULE);
    }
}
