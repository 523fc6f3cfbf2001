//! `index-keyed-manifests`: a manifest resource uses `count` for several objects, so inserting one shifts the rest.

use crate::report::{Route, Severity};
use crate::rules::{Context, RawFinding, Rule};

pub static RULE: Rule = Rule {
    id: "index-keyed-manifests",
    severity: Severity::Note,
    checklist: true,
    summary: "Several manifests are identified only by their `count` index.",
    why: "Adding or removing an object in the middle of the list shifts the index of every later object, and Terraform \
          deletes and recreates each of those.",
    remedy: "Use `for_each`, keyed by kind and name.",
    acceptable: "When `count` only switches one object on and off. That use raises no finding.",
    check,
};

fn check(context: &Context<'_>) -> Vec<RawFinding> {
    let manifests = context
        .changes
        .iter()
        .filter(|change| matches!(change.route, Route::Manifest | Route::Kubectl) && change.new.is_some());
    let blocks = manifests
        .filter(|change| change.resource.address.ends_with("[1]"))
        .map(|change| change.resource.block_address());
    super::note(
        blocks,
        |blocks| format!("The objects of {blocks} are identified only by their `count` index."),
        RULE.remedy,
    )
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::{RULE, Severity};
    use crate::tests::support::{TestPlan, object};

    #[test]
    fn one_instance_is_a_switch() {
        let at = |index: &str| {
            TestPlan::new()
                .create(&object("v1/ConfigMap", "a", ""))
                .with("address", json!(format!("kubectl_manifest.all[{index}]")))
        };
        at("1").fires(RULE.id, Severity::Note, "`kubectl_manifest.all`");
        at("0").quiet(RULE.id);
        at("\"ConfigMap/a\"").quiet(RULE.id);
    }
}
