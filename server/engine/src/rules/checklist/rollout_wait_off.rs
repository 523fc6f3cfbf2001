//! `rollout-wait-off`: a changed workload or Helm release tells Terraform not to wait for its pods.

use crate::predict::PredictedChange;
use crate::report::{Route, Severity};
use crate::rules::{Context, RawFinding, Rule};

pub static RULE: Rule = Rule {
    id: "rollout-wait-off",
    severity: Severity::Note,
    checklist: true,
    summary: "Terraform does not wait for the pods of a changed workload or Helm release.",
    why: "The apply succeeds as soon as the API server accepts the change, even if no new pod ever starts.",
    remedy: "Keep `wait_for_rollout = true` on a workload, and `wait = true` on a Helm release.",
    acceptable: "When something else watches the rollout.",
    check,
};

fn check(context: &Context<'_>) -> Vec<RawFinding> {
    let does_not_wait = |change: &&PredictedChange| match change.route {
        Route::HelmRelease => change.setting("wait").as_bool() == Some(false) && !change.setting("atomic").is_true(),
        _ => change.group() == "apps" && change.setting("wait_for_rollout").as_bool() == Some(false),
    };
    let blocks = context
        .with_effect()
        .filter(|change| change.new.is_some())
        .filter(does_not_wait)
        .map(|change| change.resource.block_address());
    super::note(blocks, |blocks| format!("The apply does not wait for the pods of {blocks}."), RULE.remedy)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::{RULE, Severity};
    use crate::tests::support::{TestPlan, deployment};

    #[test]
    fn only_an_explicit_false_counts() {
        let created = TestPlan::new().create(&deployment("web", "", ""));
        created.quiet(RULE.id);
        created.with("change/after/wait_for_rollout", json!(false)).fires(
            RULE.id,
            Severity::Note,
            "`kubectl_manifest.r0`",
        );
        TestPlan::new().helm(json!({}), json!({"wait": false})).fires(RULE.id, Severity::Note, "`helm_release.web`");
    }
}
