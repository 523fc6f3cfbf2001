//! Finds the broad permissions that a changed role or role binding newly grants.

use crate::graph::{Graph, Node, Relation, View};
use crate::kube::pod_security::{self, Level};
use crate::predict::PredictedChange;
use crate::report::listed;
use crate::report::{Path, Severity, code};
use crate::rules::RawFinding;
use crate::rules::support::wording::singular_or_plural;
use crate::value::Value;

const EVERYONE: [&str; 4] =
    ["system:anonymous", "system:unauthenticated", "system:authenticated", "system:serviceaccounts"];
const ESCALATING_VERBS: [&str; 3] = ["bind", "escalate", "impersonate"];

fn lists(rule: &Value, field: &str, name: &str) -> bool {
    rule.get(field).items().iter().any(|own| own.as_str().is_some_and(|own| own == name || own == "*"))
}

fn allows(role: &Value, group: &str, resource: &str, verb: &str) -> bool {
    let covers = |rule: &Value| {
        lists(rule, "apiGroups", group) && lists(rule, "resources", resource) && lists(rule, "verbs", verb)
    };
    role.get("rules").items().iter().any(|rule| covers(rule) && rule.get("resourceNames").is_empty())
}

pub fn grants_everything<'a>(view: &View<'a>, binding: &Node<'a>) -> bool {
    let granted = binding.references.iter().filter(|reference| reference.relation == Relation::Grants);
    granted.map(|reference| reference.target).any(|role| {
        role.kind == "ClusterRole" && role.name == "cluster-admin"
            || view.find(role).is_some_and(|role| allows(role.body, "*", "*", "*"))
    })
}

pub fn role(graph: &Graph<'_>, change: &PredictedChange) -> Option<RawFinding> {
    let (before, after) = (change.before(), change.after());
    let (mut gains, mut severity) = (Vec::new(), Severity::Warning);
    for rule in after.get("rules").items().iter().filter(|rule| !before.get("rules").items().contains(rule)) {
        let names = |field: &str| rule.get(field).items().iter().filter_map(|item| Some((item.as_str()?, item)));
        for (verb, written_verb) in names("verbs") {
            let is_new = |resource: &str| names("apiGroups").any(|(group, _)| !allows(before, group, resource, verb));
            let is_broad = |resource: &str| resource == "*" || verb == "*" || ESCALATING_VERBS.contains(&verb);
            let resources: Vec<_> =
                names("resources").filter(|(resource, _)| is_broad(resource) && is_new(resource)).collect();
            let is_total = verb == "*" && resources.iter().any(|(resource, _)| *resource == "*");
            if is_total && names("apiGroups").any(|(group, _)| matches!(group, "" | "*")) {
                severity = Severity::Danger;
            }
            let name = |(resource, written): &(&str, &Value)| match *resource {
                "*" if lists(rule, "apiGroups", "*") => "every resource".to_owned(),
                "*" => format!("every resource of {}", listed(names("apiGroups").map(|(_, group)| code(group)))),
                _ => code(written),
            };
            if !resources.is_empty() {
                let verb = if verb == "*" { "every verb".to_owned() } else { code(written_verb) };
                gains.push(format!("{verb} on {}", listed(resources.iter().map(name))));
            }
        }
    }
    let reads_secrets = |role: &Value| ["get", "list", "watch"].iter().any(|verb| allows(role, "", "secrets", verb));
    if gains.is_empty() && change.kind() == "ClusterRole" && reads_secrets(after) && !reads_secrets(before) {
        (gains, severity) = (vec!["reading Secrets".to_owned()], Severity::Note);
    }
    let role = graph.after.node(change).filter(|_| !gains.is_empty())?;
    let subjects: Vec<String> = graph
        .after
        .related_by(Relation::Grants, role)
        .flat_map(|binding| subjects(binding.body, binding.key.namespace))
        .collect();
    let bound_to =
        if subjects.is_empty() { String::new() } else { format!(" The role is bound to {}.", listed(subjects)) };
    let message = format!("{} now allows {}.{bound_to}", change.label(), listed(gains));
    Some(
        RawFinding::new(change, message, "List only the verbs and resources that are needed.")
            .severity(severity)
            .at(Path::dotted("rules")),
    )
}

fn subjects(binding: &Value, own_namespace: &str) -> Vec<String> {
    let subject = |subject: &Value| match (subject.get("kind").as_str(), subject.get("name")) {
        (Some("ServiceAccount"), name) if subject.get("namespace").is_null() => {
            format!("ServiceAccount {}", code(format!("{own_namespace}/{name}")))
        }
        (Some("ServiceAccount"), name) => {
            format!("ServiceAccount {}", code(format!("{}/{name}", subject.get("namespace"))))
        }
        (Some("Group"), name) => format!("Group {}", code(name)),
        (_, name) => format!("User {}", code(name)),
    };
    binding.get("subjects").items().iter().map(subject).collect()
}

pub fn binding(graph: &Graph<'_>, change: &PredictedChange) -> Option<RawFinding> {
    let binding = graph.after.node(change)?;
    let (before, after) = (change.before(), change.after());
    let role = after.at("roleRef.name");
    let old_subjects =
        if before.at("roleRef.name") == role { subjects(before, binding.key.namespace) } else { Vec::new() };
    let mut new_subjects = subjects(after, binding.key.namespace);
    new_subjects.retain(|subject| !old_subjects.contains(subject));
    let is_everyone = new_subjects.iter().any(|subject| EVERYONE.iter().any(|group| subject.ends_with(&code(group))));
    let is_cluster_wide = change.kind() == "ClusterRoleBinding";
    let (become_, get) = (
        singular_or_plural(new_subjects.len(), "becomes", "become"),
        singular_or_plural(new_subjects.len(), "gets", "get"),
    );
    let (severity, gain) = match grants_everything(&graph.after, binding) {
        _ if new_subjects.is_empty() => return None,
        true if is_cluster_wide => (Severity::Danger, format!("{become_} cluster-admin")),
        true => (Severity::Warning, format!("{get} every permission in the namespace")),
        false if is_cluster_wide && matches!(role.as_str(), Some("admin" | "edit")) => {
            (Severity::Danger, format!("{get} the role {} in every namespace, Secrets included", code(role)))
        }
        false if is_everyone => {
            (Severity::Warning, format!("{get} the role {}, which opens that role to almost anyone", code(role)))
        }
        false => return None,
    };
    let message = format!(
        "{} {gain}, through {}.{}",
        listed(new_subjects),
        change.label(),
        workloads_sentence(&graph.after, binding)
    );
    let finding = RawFinding::new(change, message, "Bind a role that grants only the permissions needed.");
    Some(finding.severity(severity).at(Path::dotted(if old_subjects.is_empty() { "roleRef" } else { "subjects" })))
}

/// A sentence on the workloads that run as the binding's ServiceAccounts, and on whether they are privileged or
/// exposed.
fn workloads_sentence<'a>(view: &View<'a>, binding: &Node<'a>) -> String {
    let describe = |workload: &Node<'a>| {
        let violations = workload.pods.map(|pods| pod_security::violations(pods, Level::Baseline)).unwrap_or_default();
        let is_exposed =
            |service: &Node| matches!(service.body.at("spec.type").as_str(), Some("LoadBalancer" | "NodePort"));
        let traits = [
            violations.iter().any(|violation| violation.owns_node).then(|| "privileged".to_owned()),
            view.selectors(workload)
                .find(|service| is_exposed(service))
                .map(|service| format!("exposed by {}", service.label())),
        ];
        match listed(traits.into_iter().flatten()) {
            traits if traits.is_empty() => workload.label(),
            traits => format!("{} (which is also {traits})", workload.label()),
        }
    };
    let accounts = binding.references.iter().filter(|reference| reference.relation == Relation::Binds);
    let workloads = accounts
        .filter_map(|account| view.find(account.target))
        .flat_map(|account| view.related_by(Relation::RunsAs, account));
    match listed(workloads.map(describe)) {
        workloads if workloads.is_empty() => workloads,
        workloads => format!(" The pods of {workloads} get the same access."),
    }
}
