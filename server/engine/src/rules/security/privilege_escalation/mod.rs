//! `privilege-escalation`: something gains broad privileges. This file checks pods and Pod Security levels, `rbac`
//! checks roles and bindings, and `cloud` checks cloud identities.

mod rbac;

use crate::graph::{Graph, Node, Relation};
use crate::kube::pod_security::{self, ENFORCE_LABEL, Level};
use crate::kube::workload::Pods;
use crate::predict::PredictedChange;
use crate::report::listed;
use crate::report::{Path, Route, Severity, code};
use crate::rules::support::new_values;
use crate::rules::support::replicas::as_count;
use crate::rules::{Context, RawFinding, Rule};
use crate::value::Value;

pub static RULE: Rule = Rule {
    id: "privilege-escalation",
    severity: Severity::Danger,
    checklist: false,
    summary: "A subject or workload gains cluster-admin, a wildcard permission, a privileged container or access to \
              its node, or Pod Security is weakened. The rule also covers a cloud identity that becomes cluster-admin \
              through `aws-auth` or an EKS access policy, and an IAM role that every ServiceAccount can now assume.",
    why: "Each of these is a one-line change that lets one compromised pod or token take over a node or the whole \
          cluster.",
    remedy: "Grant only the verbs, resources and capabilities that are needed, and list them by name.",
    acceptable: "For system components that need the privilege, such as a network or storage driver. An existing \
                 privilege raises no finding.",
    check,
};

fn check(context: &Context<'_>) -> Vec<RawFinding> {
    let mut findings = crate::rules::cloud::gained_access(context);
    for change in context.with_effect().filter(|change| change.new.is_some()) {
        match (change.group(), change.kind()) {
            ("rbac.authorization.k8s.io", "Role" | "ClusterRole") => {
                findings.extend(rbac::role(context.graph(), change))
            }
            ("rbac.authorization.k8s.io", _) => findings.extend(rbac::binding(context.graph(), change)),
            ("", "Namespace") => findings.extend(weakened_pod_security(change)),
            _ if change.lacks_manifest => findings.extend(privileged_values(change)),
            _ => findings.extend([host_access(change), admin_account(context.graph(), change)].into_iter().flatten()),
        }
    }
    findings
}

fn host_access(change: &PredictedChange) -> Option<RawFinding> {
    let pods = Pods::of(change.after())?;
    let old = Pods::of(change.before());
    let had: Vec<String> =
        old.into_iter().flat_map(|old| pod_security::violations(old, Level::Baseline)).map(|had| had.what).collect();
    let gains = pod_security::violations(pods, Level::Baseline).into_iter().filter(|gain| !had.contains(&gain.what));
    let mut gains: Vec<_> = gains.map(|gain| (gain.owns_node, gain.what, gain.path)).collect();
    gains.extend(old.and_then(|old| becomes_root(old, pods)).map(|(what, path)| (false, what, path)));
    gains.sort_by_key(|(owns_node, ..)| !owns_node);
    let (owns_node, _, path) = gains.first()?.clone();
    let (severity, cost) = match owns_node {
        true => (Severity::Danger, " Anyone who gets into one of its pods is root on that pod's node."),
        false => (Severity::Warning, ""),
    };
    let message =
        format!("{} gains privileges: {}.{cost}", change.label(), listed(gains.into_iter().map(|(_, what, _)| what)));
    Some(
        RawFinding::new(change, message, "Give the workload only the capabilities and paths that it needs.")
            .severity(severity)
            .at(path),
    )
}

fn becomes_root(old: Pods<'_>, new: Pods<'_>) -> Option<(String, Path)> {
    let user = |pods: Pods<'_>, container: &Value| {
        [container, pods.spec()].iter().find_map(|holder| as_count(holder.at("securityContext.runAsUser")))
    };
    let (list, container) = new.containers().find(|(_, container)| {
        let was = old.containers().find(|(_, was)| was.get("name") == container.get("name"));
        user(new, container) == Some(0) && was.is_some_and(|(_, was)| user(old, was) != Some(0))
    })?;
    Some((format!("container {} runs as root", code(container.get("name"))), new.container_path(list, container)))
}

/// A workload switches to an account that was an admin already.
fn admin_account(graph: &Graph<'_>, change: &PredictedChange) -> Option<RawFinding> {
    let account_of =
        |node: &Node<'_>| node.references.iter().position(|reference| reference.relation == Relation::RunsAs);
    let workload = graph.after.node(change)?;
    let key = workload.references[account_of(workload)?].target;
    if graph.before.node(change).is_some_and(|old| account_of(old).is_some_and(|at| old.references[at].target == key)) {
        return None;
    }
    let account = graph.before.find(key)?;
    let binding = graph
        .before
        .related_by(Relation::Binds, account)
        .find(|binding| binding.key.kind == "ClusterRoleBinding" && rbac::grants_everything(&graph.before, binding))?;
    let message = format!(
        "{} becomes cluster-admin. It now runs as {}, which is cluster-admin through {}.",
        change.label(),
        account.label(),
        binding.label()
    );
    let finding = RawFinding::new(change, message, "Give the workload its own ServiceAccount.");
    Some(finding.at(workload.pods?.path("spec.serviceAccountName")).naming([binding.label()]))
}

fn weakened_pod_security(change: &PredictedChange) -> Option<RawFinding> {
    let labels = change.after().at("metadata.labels");
    let (from, to) = (Level::of(change.before())?, Level::of(change.after()));
    if to.unwrap_or(Level::Privileged) >= from || labels.is_unknown() || labels.get(ENFORCE_LABEL).is_unknown() {
        return None;
    }
    let (severity, cost) = match to {
        Some(Level::Baseline) => (Severity::Warning, "Its pods may then run as root."),
        _ => (Severity::Danger, "Anyone who can create a pod in the namespace can then take over a node."),
    };
    let to = to.map_or("the cluster's default".to_owned(), |level| code(level.name()));
    let message = format!("The Pod Security level of {} drops from `{}` to {to}. {cost}", change.label(), from.name());
    let finding =
        RawFinding::new(change, message, "Move the workloads that need more privileges to a separate namespace.");
    Some(finding.severity(severity).at(Path::dotted("metadata.labels").with(ENFORCE_LABEL)))
}

/// Charts name these switches after the fields that they set.
fn privileged_values(release: &PredictedChange) -> Option<RawFinding> {
    let mut paths = Vec::new();
    new_values::each(release, &mut |written| {
        let is_switch = matches!(written.fields().next(), Some("privileged" | "hostNetwork" | "hostPID" | "hostIPC"));
        paths.extend((is_switch && written.value.is_true()).then(|| written.path()));
    });
    let first = paths.first().filter(|_| release.route == Route::HelmRelease)?.clone();
    let message = format!(
        "{} turns on {}, which probably gives its pods access to their nodes.",
        release.label(),
        listed(paths.iter().map(code))
    );
    Some(
        RawFinding::new(release, message, "Check that the chart needs this access.")
            .severity(Severity::Warning)
            .at(first),
    )
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::report::Severity::{Danger, Note, Warning};
    use crate::tests::support::{TestPlan, deployment, namespace, object};

    const RULE: &str = super::RULE.id;

    fn binding(role: &str, accounts: &[&str]) -> String {
        let accounts: Vec<_> =
            accounts.iter().map(|name| format!("{{kind: ServiceAccount, name: {name}, namespace: shop}}")).collect();
        let fields = format!("roleRef: {{kind: ClusterRole, name: {role}}}, subjects: [{}]", accounts.join(", "));
        object("rbac.authorization.k8s.io/v1/ClusterRoleBinding", "grant", &fields)
    }

    fn role(name: &str, resources: &str, verbs: &str) -> String {
        let rules = format!("rules: [{{apiGroups: ['*'], resources: [{resources}], verbs: [{verbs}]}}]");
        object("rbac.authorization.k8s.io/v1/ClusterRole", name, &rules)
    }

    #[test]
    fn only_new_admins_are_named() {
        let (one, two) = (binding("cluster-admin", &["a"]), binding("cluster-admin", &["a", "b"]));
        TestPlan::new().update(&one, &two).fires(RULE, Danger, "ServiceAccount `shop/b` becomes cluster-admin");
        TestPlan::new().update(&two, &one).quiet(RULE);
        TestPlan::new().create(&binding("view", &["a"])).quiet(RULE);
        TestPlan::new().keep(&role("all", "'*'", "'*'")).create(&binding("all", &["a"])).fires(
            RULE,
            Danger,
            "cluster-admin",
        );
    }

    #[test]
    fn only_new_wildcards_are_named() {
        let changed = |from: (&str, &str), to: (&str, &str)| {
            TestPlan::new().update(&role("r", from.0, from.1), &role("r", to.0, to.1))
        };
        changed(("pods, services", "get"), ("pods, services", "'*'")).fires(
            RULE,
            Warning,
            "every verb on `pods` and `services`",
        );
        changed(("pods", "'*'"), ("'*'", "'*'")).fires(RULE, Danger, "every resource");
        changed(("pods", "get"), ("pods", "get, impersonate")).fires(RULE, Warning, "`impersonate`");
        changed(("pods", "get"), ("pods, secrets", "get")).fires(RULE, Note, "Secrets");
        changed(("'*'", "'*'"), ("pods", "'*'")).quiet(RULE);
        changed(("pods", "get"), ("pods", "get, list")).quiet(RULE);
    }

    #[test]
    fn only_new_host_access_is_named() {
        let (plain, privileged) =
            (deployment("web", "", ""), deployment("web", "securityContext: {privileged: true}", ""));
        TestPlan::new().update(&plain, &privileged).fires(RULE, Danger, "container `app` is privileged");
        TestPlan::new().create(&deployment("web", "", "hostNetwork: true")).fires(RULE, Warning, "`hostNetwork`");
        let socket = deployment("web", "", "volumes: [{name: v, hostPath: {path: /run/docker.sock}}]");
        TestPlan::new().update(&plain, &socket).fires(RULE, Danger, "docker.sock");
        TestPlan::new().update(&privileged, &privileged.replace("web:1", "web:2")).quiet(RULE);
        TestPlan::new().helm(json!({}), json!({"values": ["agent: {privileged: true}"]})).fires(
            RULE,
            Warning,
            "`values.agent.privileged`",
        );
    }

    #[test]
    fn an_admins_account_makes_an_admin() {
        let plan = TestPlan::new().keep(&object("v1/ServiceAccount", "a", "")).keep(&binding("cluster-admin", &["a"]));
        plan.update(&deployment("web", "", ""), &deployment("web", "", "serviceAccountName: a")).fires(
            RULE,
            Danger,
            "now runs as",
        );
    }

    #[test]
    fn pod_security_may_only_tighten() {
        let level = |level: &str| namespace(&format!("pod-security.kubernetes.io/enforce: {level}"));
        TestPlan::new().update(&level("restricted"), &level("baseline")).fires(
            RULE,
            Warning,
            "from `restricted` to `baseline`",
        );
        TestPlan::new().update(&level("baseline"), &namespace("")).fires(RULE, Danger, "the cluster's default");
        TestPlan::new().update(&level("baseline"), &level("restricted")).quiet(RULE);
    }
}
