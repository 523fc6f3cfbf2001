//! `cascading-delete`: deleting a Namespace or a CRD also deletes the objects that belong to it. `cloud` does the same
//! for clusters, projects, networks and DNS zones.

use crate::graph::{Graph, Node};
use crate::plan::Operation;
use crate::predict::PredictedChange;
use crate::report::listed;
use crate::report::{Route, Severity, code};
use crate::rules::{Context, RawFinding, Rule, cloud};

pub static RULE: Rule = Rule {
    id: "cascading-delete",
    severity: Severity::Danger,
    checklist: false,
    summary: "A Namespace, CustomResourceDefinition, cluster, cloud project, resource group, network or DNS zone is \
              deleted or replaced, which also deletes everything in it.",
    why: "Deleting a Namespace deletes every object in it, and deleting a CRD deletes every object of that kind in \
          every namespace. A replaced cluster starts empty. The plan lists those objects as unchanged, or does not \
          list them at all.",
    remedy: "To stop managing the resource without deleting it, use a `removed` block with `destroy = false`.",
    acceptable: "When you intend a teardown, and have checked what else would be deleted.",
    check,
};

fn check(context: &Context<'_>) -> Vec<RawFinding> {
    let is_container = |change: &&PredictedChange| {
        change.is("", "Namespace") || change.is("apiextensions.k8s.io", "CustomResourceDefinition")
    };
    let lost = context.acted_on().filter(is_container).filter(|change| change.loses_old());
    let findings = lost.filter_map(|change| Some(cascade(context.graph(), context.graph().before.node(change)?)));
    findings.chain(cloud::loss::lost_containers(context)).collect()
}

fn cascade<'a>(graph: &Graph<'a>, container: &Node<'a>) -> RawFinding {
    let (change, members) = (container.change, graph.before.members(container));
    let is_claim = |node: &Node| node.key.is("", "PersistentVolumeClaim");
    let is_meant_to_stay = |node: &&Node| {
        let keeps_its_name = graph.after.node(node.change).is_some_and(|after| after.key == node.key);
        keeps_its_name && (node.change.operation == Operation::Readdress || !node.change.loses_old())
    };
    let mut meant_to_stay: Vec<&Node> = members.iter().copied().filter(is_meant_to_stay).collect();
    meant_to_stay.sort_by_key(|node| (!is_claim(node), node.pods.is_none()));
    let names: Vec<String> = meant_to_stay.iter().map(|node| node.label()).collect();

    let everything = match container.key.kind {
        "Namespace" => "everything in it".to_owned(),
        _ => format!("every {} in every namespace", code(container.body.at("spec.names.kind"))),
    };
    let mut message = format!("Deleting {} deletes {everything}.", container.label());
    let is_cluster_read = meant_to_stay.iter().any(|node| node.change.resource.is_outside);
    message += &match names.is_empty() {
        true => " That includes objects that Terraform does not manage and that this plan cannot show.".to_owned(),
        false if is_cluster_read => {
            format!(" That includes {}, which this plan does not mean to delete.", listed(names.iter().cloned()))
        }
        false => format!(
            " That includes {}, which the plan intends to keep, and any objects that Terraform does not manage.",
            listed(names.iter().cloned())
        ),
    };
    let arrives = |node: &&Node| graph.before.node(node.change).is_none_or(|old| old.key != node.key);
    let is_gone = container.key.kind == "Namespace" && graph.after.find(container.key).is_none();
    let arrivals =
        listed(graph.after.members(container).into_iter().filter(|it| is_gone && arrives(it)).map(Node::label));
    if !arrivals.is_empty() {
        message += &format!(" The plan creates {arrivals} there, which either fails or is deleted with the Namespace.");
    }
    let claims: Vec<String> = members.iter().filter(|node| is_claim(node)).map(|node| code(node.key.name)).collect();
    if !claims.is_empty() {
        message += &format!(
            " The data on the volume of {} is lost unless the volume's reclaim policy is `Retain`. A claim does not \
             show that policy.",
            listed(claims)
        );
    }
    let remedy = match (change.route, change.operation) {
        (Route::Helm, _) => {
            "To keep the object, annotate it with `helm.sh/resource-policy: keep` before you remove it from the chart."
        }
        (_, Operation::Readdress) => "Move the object to its new address without deleting it.",
        (_, Operation::Replace { .. }) if !change.is_renamed() => "Undo the change that forces the replacement.",
        _ => "To stop managing the resource without deleting it, use a `removed` block with `destroy = false`.",
    };
    let is_teardown = names.is_empty() && arrivals.is_empty() && change.operation == Operation::Delete;
    let mut finding = RawFinding::new(change, message, remedy).naming(names);
    if change.operation == Operation::Delete && change.route != Route::Helm && !change.resource.address.ends_with(']') {
        finding = finding.snippet(crate::rules::support::hcl::removed(&change.resource));
    }
    let finding = finding.severity(if is_teardown { Severity::Warning } else { Severity::Danger });
    if is_teardown { finding } else { finding.if_same_cluster(change) }
}

#[cfg(test)]
mod tests {
    use crate::report::Severity::{Danger, Warning};
    use crate::tests::support::{TestPlan, deployment, namespace, object};

    const RULE: &str = super::RULE.id;

    const DEFINITION: &str = "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, \
        metadata: {name: vouchers.example.com}, spec: {group: example.com, names: {kind: Voucher}}}";

    #[test]
    fn a_namespace_takes_what_the_plan_keeps() {
        let claim = object("v1/PersistentVolumeClaim", "journal", "");
        let elsewhere = deployment("other", "", "").replace("shop", "edge");
        let plan =
            TestPlan::new().delete(&namespace("")).keep(&deployment("web", "", "")).keep(&claim).keep(&elsewhere);
        let finding = plan.fires(RULE, Danger, "PersistentVolumeClaim `shop/journal` and Deployment `shop/web`,");
        assert!(finding.message.contains("`Retain`"));
        assert!(finding.snippet.unwrap().contains("from = kubectl_manifest.r0"));
    }

    #[test]
    fn a_teardown_is_a_warning() {
        TestPlan::new().delete(&namespace("")).delete(&deployment("web", "", "")).fires(RULE, Warning, "cannot show");
    }

    #[test]
    fn a_definition_takes_its_own_kind_only() {
        let plan = TestPlan::new().delete(DEFINITION).keep(&object("example.com/v1/Voucher", "spring", ""));
        plan.keep(&object("other.io/v1/Voucher", "theirs", "")).fires(
            RULE,
            Danger,
            "includes Voucher `shop/spring`, which",
        );
    }

    #[test]
    fn forgetting_or_labelling_deletes_nothing() {
        TestPlan::new().kubectl(&["forget"], Some(&namespace("")), None).quiet(RULE);
        TestPlan::new().update(&namespace(""), &namespace("team: web")).quiet(RULE);
    }

    #[test]
    fn an_object_cannot_arrive_in_a_namespace_that_goes() {
        let plan = TestPlan::new().delete(&namespace("")).create(&deployment("web", "", ""));
        plan.fires(RULE, Danger, "The plan creates Deployment `shop/web` there");
    }
}
