//! `unpinned-provider`: a Kubernetes, Helm or kubectl provider has no upper bound on its version.

use crate::report::Severity;
use crate::rules::{Context, RawFinding, Rule};

pub static RULE: Rule = Rule {
    id: "unpinned-provider",
    severity: Severity::Note,
    checklist: true,
    summary: "A provider that connects to the cluster has no upper bound on its version.",
    why: "Major versions of these providers change how resources are written and planned.",
    remedy: "Give the provider a constraint such as `~> 3.1` in `required_providers`, and commit the lock file.",
    acceptable: "When the lock file is committed and `terraform init -upgrade` is reviewed.",
    check,
};

fn check(context: &Context<'_>) -> Vec<RawFinding> {
    let code = &context.plan.configuration;
    let providers = || code.providers.values().filter(|provider| provider.reaches_kubernetes());
    let is_bounded = |constraint: &str| constraint.split(',').any(|part| !part.trim().starts_with(['>', '!']));
    // A constraint in any module binds the provider in all of them.
    // The plan leaves out the constraints of a child module that inherits its provider.
    let in_modules = code.blocks.values().filter(|block| !block.module.is_empty());
    let bounded: foldhash::HashSet<&String> = providers()
        .filter(|provider| provider.version_constraint.as_deref().is_some_and(is_bounded))
        .chain(in_modules.filter_map(|block| code.providers.get(&block.provider)))
        .map(|provider| &provider.name)
        .collect();
    let names = providers().map(|provider| provider.name.clone()).filter(|name| !bounded.contains(name));
    super::note(
        names,
        |names| format!("No provider version constraint stops {names} from moving to a new major version."),
        RULE.remedy,
    )
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::{RULE, Severity};
    use crate::rules::checklist::plan_with_configuration;

    #[test]
    fn a_lower_bound_does_not_pin_the_version() {
        let constrained = |constraint: Value| {
            plan_with_configuration(json!({"helm": {"name": "helm", "version_constraint": constraint}}), json!([]))
        };
        constrained(json!(null)).fires(RULE.id, Severity::Note, "`helm`");
        constrained(json!(">= 2.0")).fires(RULE.id, Severity::Note, "`helm`");
        constrained(json!(">= 2.0, < 4.0")).quiet(RULE.id);
        constrained(json!("~> 3.1")).quiet(RULE.id);
    }

    #[test]
    fn a_child_module_may_hold_the_pin() {
        let release = json!({"address": "helm_release.a", "type": "helm_release", "provider_config_key": "helm"});
        let root = json!({"module_calls": {"app": {"module": {"resources": [release]}}}});
        let code = json!({"provider_config": {"helm": {"name": "helm"}}, "root_module": root});
        plan_with_configuration(json!({}), json!([])).top("configuration", code).quiet(RULE.id);
    }
}
