//! `deprecated-type`: the code uses a resource type that has a versioned successor, such as `kubernetes_deployment`.

use crate::objects::providers::typed;
use crate::report::Severity;
use crate::rules::{Context, RawFinding, Rule};

pub static RULE: Rule = Rule {
    id: "deprecated-type",
    severity: Severity::Note,
    checklist: true,
    summary: "The code uses an unversioned resource type, such as `kubernetes_deployment`.",
    why: "Version 3.0 of the Kubernetes provider deprecates these types in favour of the `_v1` types. Simply renaming \
          the type deletes the object and creates it again.",
    remedy: "Move to the versioned type with a `removed` block (`destroy = false`) and an `import` block.",
    acceptable: "Until you upgrade to a provider version that removes the unversioned types.",
    check,
};

fn check(context: &Context<'_>) -> Vec<RawFinding> {
    let types: std::collections::BTreeSet<&String> =
        context.plan.configuration.blocks.values().map(|block| &block.resource_type).collect();
    let has_versioned_type =
        |name: &&String| *name == "kubernetes_daemonset" || typed::kind_of(&format!("{name}_v1")).is_some();
    super::note(
        types.into_iter().filter(has_versioned_type).cloned(),
        |types| format!("The code uses deprecated resource types: {types}."),
        RULE.remedy,
    )
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::{RULE, Severity};
    use crate::report::Verdict;
    use crate::rules::checklist::plan_with_configuration;

    #[test]
    fn unversioned_types_are_noted_without_touching_the_verdict() {
        let using =
            |name: &str| plan_with_configuration(json!({}), json!([{"address": format!("{name}.a"), "type": name}]));
        assert!(using("kubernetes_deployment").fires(RULE.id, Severity::Note, "`kubernetes_deployment`").checklist);
        assert_eq!(using("kubernetes_deployment").review().verdict, Verdict::Ok);
        using("kubernetes_deployment_v1").quiet(RULE.id);
        using("kubernetes_manifest").quiet(RULE.id);
        using("kubernetes_deployment").with("change/actions", json!(["no-op"])).quiet(RULE.id);
    }
}
