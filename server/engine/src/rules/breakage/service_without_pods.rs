//! `service-without-pods`: a Service that selects pods before the apply selects none after it.

use crate::graph::{Graph, Node, Relation, View};
use crate::kube::selector::Selector;
use crate::report::listed;
use crate::report::{Effect, Path, Severity, code};
use crate::rules::support::replicas::as_count;
use crate::rules::{Context, RawFinding, Rule};

pub static RULE: Rule = Rule {
    id: "service-without-pods",
    severity: Severity::Danger,
    checklist: false,
    summary: "A Service that matches pods now will match none.",
    why: "Every request to the Service fails, although the apply succeeds and the pods are healthy. The Service is \
          often unchanged, so the plan does not mention it.",
    remedy: "Change the selector and the pods' labels in steps: add the new label to the pods, switch the Service to \
             it, and then remove the old label.",
    acceptable: "When pods from outside this plan match the selector, or the Service has no clients any more.",
    check,
};

fn check(context: &Context<'_>) -> Vec<RawFinding> {
    let graph = context.graph();
    graph
        .after
        .of_kind("Service")
        .filter(|service| service.key.group.is_empty())
        .filter_map(|service| finding(graph, service))
        .collect()
}

fn serving_workloads<'v, 'a>(view: &'v View<'a>, service: &Node<'a>) -> Vec<&'v Node<'a>> {
    let serves = |node: &&Node| {
        !matches!(node.key.kind, "Job" | "CronJob") && as_count(node.body.at("spec.replicas")) != Some(0)
    };
    view.selected(service).filter(serves).collect()
}

fn finding<'a>(graph: &Graph<'a>, service: &Node<'a>) -> Option<RawFinding> {
    let (before, after) = (&graph.before, &graph.after);
    Selector::of("Service", service.body)?;
    let lost = serving_workloads(before, before.node(service.change)?);
    if lost.is_empty() || !serving_workloads(after, service).is_empty() || after.may_select_more(service) {
        return None;
    }
    let names: Vec<String> = lost.iter().map(|workload| workload.label()).collect();
    let (workloads, selector) = (listed(names.iter().cloned()), code(service.body.at("spec.selector")));
    let (workload, successor) = (lost[0], after.node(lost[0].change));
    let is_scaled_down = after.selected(service).any(|node| node.change.index == workload.change.index);
    let (cause, path, why, remedy) = match successor {
        _ if service.change.changes("spec.selector") || service.change.changes("metadata.namespace") => (
            service.change,
            Path::dotted("spec.selector"),
            format!(
                "Its selector becomes {selector}, which matches neither the pods of {workloads} nor any other pods in \
                 this plan."
            ),
            "Correct the selector, or give the pods these labels first.",
        ),
        None => (
            workload.change,
            Path::default(),
            format!("Its only pods are those of {workloads}, which the plan deletes."),
            "Remove the Service too, or point it at the pods that take over.",
        ),
        Some(_) if is_scaled_down => (
            workload.change,
            Path::dotted("spec.replicas"),
            format!("Its only pods are those of {workloads}, which the plan scales to zero."),
            "Nothing, if you intend to turn the Service off.",
        ),
        Some(successor) => (
            workload.change,
            successor.pods.map(|pods| pods.path("metadata.labels")).unwrap_or_default(),
            format!("It selects {selector}, which the pods of {workloads} no longer match."),
            "Keep the old labels on the pods until the Service selects the new ones.",
        ),
    };
    let is_refused = cause.effect == Effect::Fails && !cause.reaches_cluster;
    let when = if is_refused { format!(" once the change to {} is applied", cause.label()) } else { String::new() };
    let mut message = format!("{} will match no pod{when}. {why}", service.label());
    let mut routes: Vec<String> = after.related_by(Relation::RoutesTo, service).map(Node::label).collect();
    routes.dedup();
    if !routes.is_empty() {
        message += &format!(" Requests through {} fail too.", listed(routes));
    }
    let may_be_served = after.may_have_unlisted(service.key.sibling(("apps", "Deployment"), ""));
    if may_be_served {
        message += " This does not happen if an object that the plan does not show creates matching pods.";
    }
    let severity = if is_refused || is_scaled_down || may_be_served { Severity::Warning } else { Severity::Danger };
    let finding = RawFinding::new(cause, message, remedy).at(path).severity(severity);
    Some(finding.naming(names).naming([service.label()]).if_same_cluster(cause))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::report::Severity::{Danger, Warning};
    use crate::tests::support::{TestPlan, deployment, service};

    const RULE: &str = super::RULE.id;

    fn web() -> String {
        deployment("web", "", "")
    }

    #[test]
    fn new_labels_leave_an_unchanged_service_empty() {
        let plan = TestPlan::new().keep(&service("web", "")).replace(&web(), &web().replace("app: web", "app: www"));
        plan.fires(RULE, Danger, "Service `shop/web` will match no pod.");
        let related = plan.review().changes.remove(0).related.unwrap();
        assert_eq!(related.objects[1].name.kind.as_deref(), Some("Service"));
        assert!(matches!(&related.links[..], [link] if link.before && !link.after && link.relation == "selects"));
    }

    #[test]
    fn a_new_selector_a_delete_or_zero_replicas_leaves_it_empty() {
        let kept = TestPlan::new().keep(&service("web", ""));
        let typo = service("web", "").replace("app: web", "app: wbe");
        TestPlan::new().keep(&web()).update(&service("web", ""), &typo).fires(RULE, Danger, "`{app: wbe}`");
        kept.clone().delete(&web()).fires(RULE, Danger, "the plan deletes");
        kept.update(&web(), &web().replace("replicas: 2", "replicas: 0")).fires(RULE, Warning, "scales to zero");
    }

    #[test]
    fn other_pods_or_a_selector_that_follows_keep_it_quiet() {
        let kept = TestPlan::new().keep(&service("web", ""));
        kept.clone().delete(&web()).create(&web().replace("name: web,", "name: web2,")).quiet(RULE);
        let renamed = |object: String| object.replace("app: web", "app: www");
        TestPlan::new()
            .update(&service("web", ""), &renamed(service("web", "")))
            .replace(&web(), &renamed(web()))
            .quiet(RULE);
        kept.create(&deployment("other", "", "")).quiet(RULE);
    }

    #[test]
    fn an_unknown_label_claims_nothing() {
        let unknown = json!({"manifest": {"spec": {"template": {"metadata": {"labels": {"app": true}}}}}});
        TestPlan::new()
            .keep(&service("web", ""))
            .update_manifest(&web(), &web())
            .with("change/after_unknown", unknown)
            .quiet(RULE);
    }
}
