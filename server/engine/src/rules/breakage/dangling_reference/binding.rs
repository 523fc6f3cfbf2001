//! Finds workloads whose ServiceAccount the plan removes from a RoleBinding or ClusterRoleBinding.

use crate::graph::{Graph, Key, Node, Relation, View};
use crate::objects::{UNKNOWN_NAMESPACE, label};
use crate::predict::PredictedChange;
use crate::report::listed;
use crate::report::{Path, Severity, code};
use crate::rules::RawFinding;
use crate::rules::support::replicas::as_count;
use crate::rules::support::wording::singular_or_plural;
use crate::value::Value;

const KINDS: [&str; 2] = ["RoleBinding", "ClusterRoleBinding"];

pub fn findings(graph: &Graph<'_>, change: &PredictedChange) -> Vec<RawFinding> {
    let Some(old) = graph.before.node(change).filter(|old| KINDS.contains(&old.key.kind)) else { return Vec::new() };
    let is_unknown = graph.after.node(change).is_some_and(|new| new.body.at("subjects").holds_unknown());
    let in_place = graph.after.node(change).filter(|new| covers(new, old));
    let is_kept = |account: &Key| in_place.is_some_and(|new| binds(new, *account));
    accounts(old)
        .filter(|account| !is_unknown && !is_kept(account))
        .filter_map(|account| finding(graph, old, account))
        .collect()
}

/// Whether a binding applies in the old one's namespace. To narrow a ClusterRoleBinding is taken to be intended.
fn covers(binding: &Node<'_>, old: &Node<'_>) -> bool {
    ["", UNKNOWN_NAMESPACE, old.key.namespace].contains(&binding.key.namespace) || old.key.namespace.is_empty()
}

fn accounts<'a>(binding: &Node<'a>) -> impl Iterator<Item = Key<'a>> {
    binding
        .references
        .iter()
        .filter(|reference| reference.relation == Relation::Binds)
        .map(|reference| reference.target)
}

/// Whether the binding names the account, as a ServiceAccount, as a user or through a group of ServiceAccounts.
fn binds(binding: &Node<'_>, account: Key<'_>) -> bool {
    let Key { namespace, name, .. } = account;
    let includes_it = |subject: &Value| {
        let own = subject.get("name").as_str().and_then(|own| own.strip_prefix("system:serviceaccount"));
        own.is_some_and(|own| own == "s" || own == format!("s:{namespace}") || own == format!(":{namespace}:{name}"))
    };
    binding.key.may_share_cluster(account)
        && (accounts(binding).any(|own| (own.namespace, own.name) == (namespace, name))
            || binding.body.get("subjects").items().iter().any(includes_it))
}

fn bindings_of<'v, 'a>(view: &'v View<'a>, account: Key<'a>) -> impl Iterator<Item = &'v Node<'a>> {
    KINDS.into_iter().flat_map(|kind| view.of_kind(kind)).filter(move |binding| binds(binding, account))
}

fn runs_as(workload: &Node<'_>, account: Key<'_>) -> bool {
    let named = workload
        .references
        .iter()
        .find(|reference| reference.relation == Relation::RunsAs)
        .map(|reference| reference.target.name);
    workload.pods.is_some_and(|pods| {
        let is_unnamed = pods.spec().get("serviceAccountName").is_empty();
        pods.spec().get("automountServiceAccountToken").as_bool() != Some(false)
            && named.or(is_unnamed.then_some("default")) == Some(account.name)
    }) && as_count(workload.body.at("spec.replicas")) != Some(0)
}

fn finding<'a>(graph: &Graph<'a>, binding: &Node<'a>, account: Key<'a>) -> Option<RawFinding> {
    let workloads: Vec<String> =
        graph.after.in_namespace_of(account).filter(|node| runs_as(node, account)).map(Node::label).collect();
    // An account that is gone has a finding of its own.
    let is_gone = graph.before.find(account).is_some() && graph.after.find(account).is_none();
    if workloads.is_empty() || is_gone {
        return None;
    }
    let remaining: Vec<&Node> = bindings_of(&graph.after, account).collect();
    let replaces_binding = |other: &&Node| {
        let is_new = graph.before.node(other.change).is_none_or(|old| !binds(old, account));
        let is_as_wide = other.key.namespace.is_empty() || other.key.namespace == binding.key.namespace;
        is_new && covers(other, binding)
            || is_as_wide
                && ["roleRef.kind", "roleRef.name"].iter().all(|path| other.body.at(path) == binding.body.at(path))
    };
    if remaining.iter().any(replaces_binding) {
        return None;
    }
    let may_be_bound_unseen = KINDS.iter().any(|kind| graph.after.may_have_unlisted(Key { kind, ..account }));
    let is_last = remaining.is_empty() && !may_be_bound_unseen;
    let message = format!(
        "{} {} as {}, which this plan removes from {}. {} pods lose the permissions of {} immediately{}.",
        listed(workloads.iter().cloned()),
        singular_or_plural(workloads.len(), "runs", "run"),
        label(&account.to_name()),
        binding.label(),
        singular_or_plural(workloads.len(), "Its", "Their"),
        code(binding.body.at("roleRef.name")),
        if is_last { ", and no other binding in the plan names the ServiceAccount" } else { "" },
    );
    let remedy = "Keep the binding until the pods no longer need it, or bind the ServiceAccount to a replacement role.";
    let path = Path::dotted(if binding.change.new.is_some() { "subjects" } else { "" });
    let finding = RawFinding::new(binding.change, message, remedy).at(path).naming(workloads);
    Some(finding.severity(if is_last { Severity::Danger } else { Severity::Warning }).if_same_cluster(binding.change))
}

#[cfg(test)]
mod tests {
    use crate::report::Severity::{Danger, Warning};
    use crate::tests::support::{TestPlan, deployment, object};

    const RULE: &str = "dangling-reference";

    fn binding(name: &str, role: &str, account: &str) -> String {
        let fields =
            format!("roleRef: {{kind: Role, name: {role}}}, subjects: [{{kind: ServiceAccount, name: {account}}}]");
        object("rbac.authorization.k8s.io/v1/RoleBinding", name, &fields)
    }

    #[test]
    fn a_workload_loses_its_service_accounts_binding() {
        let web = TestPlan::new().keep(&deployment("web", "", "serviceAccountName: robot"));
        let read = binding("read", "reader", "robot");
        let deleted = web.clone().delete(&read);
        deleted.fires(RULE, Danger, "Deployment `shop/web` runs as ServiceAccount `shop/robot`");
        web.update(&read, &binding("read", "reader", "other")).fires(RULE, Danger, "permissions of `reader`");
        deleted.clone().keep(&binding("write", "writer", "robot")).fires(RULE, Warning, "removes from");
        deleted.clone().keep(&binding("again", "reader", "robot")).quiet(RULE);
        deleted.create(&binding("write", "writer", "robot")).quiet(RULE);
    }

    #[test]
    fn a_group_keeps_the_permissions_and_a_binding_elsewhere_does_not() {
        let web = TestPlan::new().keep(&deployment("web", "", "serviceAccountName: robot"));
        let read = binding("read", "reader", "robot");
        let by_group = binding("read", "reader", "'system:serviceaccounts:shop'").replace("ServiceAccount", "Group");
        web.clone().update(&read, &by_group).quiet(RULE);
        let elsewhere = binding("read", "reader", "robot, namespace: shop").replacen("shop", "default", 1);
        web.delete(&read).create(&elsewhere).fires(RULE, Warning, "lose the permissions");
    }

    #[test]
    fn an_unused_service_account_raises_nothing() {
        let deleted = TestPlan::new().delete(&binding("read", "reader", "robot"));
        deleted.clone().keep(&deployment("web", "", "")).quiet(RULE);
        deleted
            .keep(&deployment("web", "", "serviceAccountName: robot, automountServiceAccountToken: false"))
            .quiet(RULE);
    }
}
