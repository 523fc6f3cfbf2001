//! `cluster-in-same-state`: a provider connects to a cluster that the same Terraform state manages.

use crate::plan::configuration::references;
use crate::report::Severity;
use crate::rules::{Context, RawFinding, Rule};

pub static RULE: Rule = Rule {
    id: "cluster-in-same-state",
    severity: Severity::Note,
    checklist: true,
    summary: "A provider gets its connection from a cluster that the same state creates.",
    why: "When a plan changes the cluster, the cluster's endpoint is unknown, so the provider cannot connect or falls \
          back to localhost. Plans and destroys then fail halfway.",
    remedy: "Keep the cluster in one state and its Kubernetes objects in another, and read the connection details from \
             data sources.",
    acceptable: "For short-lived clusters that are only ever created and destroyed as a whole.",
    check,
};

const CLUSTERS: [&str; 6] =
    ["_eks_cluster", "_container_cluster", "_kubernetes_cluster", "_k8s_cluster", "_lke_cluster", "kind_cluster"];

fn check(context: &Context<'_>) -> Vec<RawFinding> {
    let blocks = &context.plan.configuration.blocks;
    let clusters: Vec<_> = blocks
        .iter()
        .filter(|(_, block)| !block.is_data && CLUSTERS.iter().any(|end| block.resource_type.ends_with(end)))
        .collect();
    let is_cluster = |reference: &str| {
        let module = format!("{reference}.");
        clusters.iter().any(|(address, block)| *address == reference || block.module.starts_with(&module))
    };
    // A data source that is read from the cluster's outputs waits for the cluster just the same.
    let leads_to_cluster = |reference: &&str| {
        is_cluster(reference)
            || blocks
                .get(*reference)
                .is_some_and(|block| block.is_data && references(&block.expressions).into_iter().any(is_cluster))
    };
    let keys = super::providers(context, |provider| references(&provider.expressions).iter().any(leads_to_cluster));
    super::note(
        keys,
        |keys| format!("The provider configuration for {keys} connects to a cluster that the same state creates."),
        RULE.remedy,
    )
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::{RULE, Severity};
    use crate::rules::checklist::plan_with_configuration;

    #[test]
    fn a_managed_cluster_counts_and_one_that_is_only_read_does_not() {
        let connected = |address: &str, mode: &str| {
            let provider = json!({"name": "kubernetes", "expressions": {"host": {"references": [format!("{address}.endpoint"), address]}}});
            plan_with_configuration(
                json!({"kubernetes": provider}),
                json!([{"address": address, "mode": mode, "type": "aws_eks_cluster"}]),
            )
        };
        connected("aws_eks_cluster.main", "managed").fires(RULE.id, Severity::Note, "`kubernetes`");
        connected("data.aws_eks_cluster.main", "data").quiet(RULE.id);
    }
}
