//! `crossplane-unreviewed-apply`: the inputs of a Crossplane Workspace change, and Crossplane runs Terraform on them
//! with no review.

use crate::graph::{Graph, Node, Relation};
use crate::predict::PredictedChange;
use crate::report::listed;
use crate::report::{Effect, Path, Severity};
use crate::rules::support::crossplane::{self, Module};
use crate::rules::{Context, RawFinding, Rule};

pub static RULE: Rule = Rule {
    id: "crossplane-unreviewed-apply",
    severity: Severity::Danger,
    checklist: false,
    summary: "A Crossplane Workspace's module, variables or backend change, and Crossplane applies the change with no \
              plan to review.",
    why: "This plan shows only that a string changes. Crossplane then runs `terraform apply` on its own, and nobody \
          sees what that apply replaces or destroys. If the backend changes, Crossplane starts from an empty state.",
    remedy: "Run `terraform plan` on the module against the Workspace's state before you merge.",
    acceptable: "When you have already planned the module. A paused or observe-only Workspace raises no finding.",
    check,
};

/// What a Workspace's apply depends on.
const INPUTS: [(&str, &str); 7] = [
    ("spec.forProvider.module", "module"),
    ("spec.forProvider.source", "module"),
    ("spec.forProvider.entrypoint", "module"),
    ("spec.forProvider.vars", "variables"),
    ("spec.forProvider.varmap", "variables"),
    ("spec.forProvider.varFiles", "variables"),
    ("spec.forProvider.env", "environment"),
];

fn check(context: &Context<'_>) -> Vec<RawFinding> {
    let check = |change: &PredictedChange| match change.kind() {
        _ if crossplane::is_workspace(change) && is_active(change) => workspace(change),
        "ProviderConfig" | "ClusterProviderConfig" if crossplane::is_terraform_group(change.group()) => {
            provider_config(context.graph(), change)
        }
        "ConfigMap" | "Secret" if change.changes("data") || change.changes("stringData") => {
            variables(context.graph(), change)
        }
        _ => None,
    };
    context
        .with_effect()
        .filter(|change| change.new.is_some() && change.effect != Effect::Fails)
        .filter_map(check)
        .collect()
}

fn is_active(workspace: &PredictedChange) -> bool {
    let is_paused = workspace.after().at("metadata.annotations").get("crossplane.io/paused").as_str() == Some("true");
    !is_paused && crossplane::may(workspace.latest(), "Update")
}

fn workspace(change: &PredictedChange) -> Option<RawFinding> {
    let (old, new, label) = (Module::of(change.before()), Module::of(change.after()), change.label());
    let (had, has) = (old.addresses(), new.addresses());
    let added = listed(has.difference(&had).map(|address| new.name(address)));
    let adds = if added.is_empty() { String::new() } else { format!(" The module adds {added}.") };
    if change.old.is_none() {
        let message =
            format!("Crossplane applies the module of the new {label} with no plan for anyone to review.{adds}");
        return Some(RawFinding::new(change, message, "Review the module's code.").severity(Severity::Note));
    }
    if change.changes("spec.providerConfigRef") {
        let message = format!(
            "{label} moves to another ProviderConfig, and Crossplane applies the module with no plan for anyone to \
             review. If that ProviderConfig has another backend, Crossplane creates every resource again."
        );
        return Some(
            RawFinding::new(change, message, "Copy the state to the new backend first.")
                .at(Path::dotted("spec.providerConfigRef")),
        );
    }
    let is_changed = |field: &str| change.edits_to(field).any(|edit| edit.variation.is_none());
    let changed = || INPUTS.iter().filter(|(field, _)| is_changed(field));
    let mut inputs: Vec<String> = changed().map(|(_, input)| (*input).to_owned()).collect();
    inputs.dedup();
    let is_inline = change
        .after()
        .at("spec.forProvider.module")
        .as_str()
        .is_some_and(|module| module.contains(['{', '\n']) || module.is_empty());
    let dropped = listed(
        had.difference(&has)
            .filter(|address| is_inline && !new.is_moved_or_forgotten(address))
            .map(|address| old.name(address)),
    );
    let (severity, drops) = match dropped.is_empty() {
        true => (Severity::Warning, String::new()),
        false => (Severity::Danger, format!(" The module drops {dropped}, which will be destroyed.")),
    };
    let message = format!(
        "Crossplane applies the changed {} of {label} with no plan for anyone to review.{drops}{adds}",
        listed(inputs)
    );
    Some(RawFinding::new(change, message, RULE.remedy).severity(severity).at(Path::dotted(changed().next()?.0)))
}

fn workspaces(graph: &Graph<'_>, change: &PredictedChange, relation: Relation) -> Vec<String> {
    let users = graph.after.node(change).into_iter().flat_map(|node| graph.after.related_by(relation, node));
    let mut labels: Vec<String> =
        users.filter(|user| crossplane::is_workspace(user.change) && is_active(user.change)).map(Node::label).collect();
    labels.dedup();
    labels
}

fn provider_config(graph: &Graph<'_>, change: &PredictedChange) -> Option<RawFinding> {
    let field = ["spec.configuration", "spec.backendFile"].into_iter().find(|field| change.changes(field))?;
    let backend = |side: &crate::value::Value| {
        let code = side.at("spec.configuration").as_str().unwrap_or_default();
        let block = code.split_once("backend").and_then(|(_, rest)| rest.split('}').next()).unwrap_or_default();
        (block.split_whitespace().collect::<String>(), side.at("spec.backendFile").clone())
    };
    let workspaces = workspaces(graph, change, Relation::Uses);
    let users = if workspaces.is_empty() {
        "every Workspace that uses it".to_owned()
    } else {
        listed(workspaces.iter().cloned())
    };
    let label = change.label();
    let finding = if backend(change.before()) == backend(change.after()) {
        let message = format!(
            "The configuration in {label} changes, and Crossplane applies the change to {users} with no plan for \
             anyone to review."
        );
        RawFinding::new(change, message, RULE.remedy).severity(Severity::Warning)
    } else {
        let message = format!(
            "The backend in {label} changes, and Crossplane applies {users} against the new backend with no plan. \
             Crossplane does not move the state, so it may create every resource again."
        );
        RawFinding::new(change, message, "Pause the Workspaces, and copy their state to the new backend first.")
    };
    Some(finding.at(Path::dotted(field)).naming(workspaces))
}

fn variables(graph: &Graph<'_>, change: &PredictedChange) -> Option<RawFinding> {
    let workspaces = Some(workspaces(graph, change, Relation::Reads)).filter(|workspaces| !workspaces.is_empty())?;
    let message = format!(
        "{} holds variables of {}, and Crossplane applies the changed variables with no plan for anyone to review.",
        change.label(),
        listed(workspaces.iter().cloned())
    );
    Some(RawFinding::new(change, message, RULE.remedy).severity(Severity::Warning).naming(workspaces))
}

#[cfg(test)]
mod tests {
    use crate::report::Severity::{Danger, Warning};
    use crate::tests::support::{TestPlan, object};

    const RULE: &str = super::RULE.id;

    const QUEUE: &str = r#"resource \"aws_sqs_queue\" \"events\" {}\n"#;
    const TOPIC: &str = r#"resource \"aws_sns_topic\" \"events\" {}\n"#;

    fn workspace(module: &str, size: &str) -> String {
        let spec = format!("spec: {{forProvider: {{module: \"{module}\", vars: [{{key: size, value: {size}}}]}}}}");
        object("tf.upbound.io/v1beta1/Workspace", "orders", &spec).replace(", namespace: shop", "")
    }

    fn changed(from: &str, to: &str) -> TestPlan {
        TestPlan::new().update(&workspace(from, "small"), &workspace(to, "small"))
    }

    #[test]
    fn added_and_dropped_resources_are_named() {
        changed(QUEUE, TOPIC).fires(
            RULE,
            Danger,
            "drops `aws_sqs_queue.events`, which will be destroyed. The module adds `aws_sns_topic.events`.",
        );
        changed(QUEUE, &format!("# {QUEUE}")).fires(RULE, Danger, "drops");
        let released = r"removed {\n from = aws_sqs_queue.events\n lifecycle { destroy = false }\n}";
        changed(QUEUE, released).fires(RULE, Warning, "changed module");
    }

    #[test]
    fn variables_count_and_labels_do_not() {
        let small = workspace(QUEUE, "small");
        TestPlan::new().update(&small, &workspace(QUEUE, "large")).fires(RULE, Warning, "changed variables");
        TestPlan::new().update(&small, &small.replace("name: orders", "name: orders, labels: {a: b}")).quiet(RULE);
        let paused = workspace(QUEUE, "large")
            .replace("name: orders", "name: orders, annotations: {crossplane.io/paused: 'true'}");
        TestPlan::new().update(&small, &paused).quiet(RULE);
    }

    #[test]
    fn a_new_backend_names_the_workspaces_that_use_it() {
        let settings = |bucket: &str| {
            let spec = format!("spec: {{configuration: 'terraform {{ backend \"s3\" {{ bucket = \"{bucket}\" }} }}'}}");
            object("tf.upbound.io/v1beta1/ProviderConfig", "default", &spec).replace(", namespace: shop", "")
        };
        TestPlan::new().keep(&workspace(QUEUE, "small")).update(&settings("a"), &settings("b")).fires(
            RULE,
            Danger,
            "Workspace `orders`",
        );
    }
}
