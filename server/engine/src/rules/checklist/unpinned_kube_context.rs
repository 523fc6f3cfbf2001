//! `unpinned-kube-context`: a provider uses whichever context is current in its kubeconfig.

use super::Connection;
use crate::report::Severity;
use crate::rules::{Context, RawFinding, Rule};

pub static RULE: Rule = Rule {
    id: "unpinned-kube-context",
    severity: Severity::Note,
    checklist: true,
    summary: "A provider reads a kubeconfig file and names no context.",
    why: "The provider connects to whichever cluster was last used on that machine.",
    remedy: "Set `config_context`.",
    acceptable: "When CI writes a kubeconfig with one context.",
    check,
};

fn check(context: &Context<'_>) -> Vec<RawFinding> {
    let keys = super::providers(context, |provider| {
        let sets = |names: &[&str]| names.iter().any(|name| Connection::of(provider).sets(name));
        sets(&["config_path", "config_paths"]) && !sets(&["config_context", "config_context_cluster", "host"])
    });
    super::note(
        keys,
        |keys| format!("The provider configuration for {keys} uses whichever context is current in the kubeconfig."),
        RULE.remedy,
    )
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::{RULE, Severity};
    use crate::rules::checklist::plan_with_configuration;

    #[test]
    fn a_path_needs_a_context() {
        let helm = |settings: Value| {
            plan_with_configuration(
                json!({"helm": {"name": "helm", "expressions": {"kubernetes": {"constant_value": settings}}}}),
                json!([]),
            )
        };
        helm(json!({"config_path": "~/.kube/config"})).fires(RULE.id, Severity::Note, "`helm`");
        helm(json!({"config_path": "~/.kube/config", "config_context": "prod"})).quiet(RULE.id);
        helm(json!({})).quiet(RULE.id);
    }
}
