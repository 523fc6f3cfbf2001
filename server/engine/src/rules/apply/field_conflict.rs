//! `field-conflict`: a server-side apply sets a field that another field manager owns. `predict` finds these problems,
//! and this rule reports them.

use crate::objects::ProblemKind;
use crate::report::Severity;
use crate::rules::support::refusal;
use crate::rules::{Context, RawFinding, Rule};

pub static RULE: Rule = Rule {
    id: "field-conflict",
    severity: Severity::Danger,
    checklist: false,
    summary: "A server-side apply overwrites a field that someone else has set in the cluster.",
    why: "`kubectl edit`, `kubectl scale` and autoscalers take ownership of the fields that they change. The API \
          server then refuses Terraform's value with a field manager conflict, and applies no part of the change to \
          that object.",
    remedy: "Put the cluster's value in the code, remove the field from the code, or set `force_conflicts`.",
    acceptable: "When the other change came from a Terraform state that uses the same field manager name.",
    check,
};

fn check(context: &Context<'_>) -> Vec<RawFinding> {
    let findings = context.acted_on().flat_map(|change| {
        refusal::problems(change, |problem| problem.kind == ProblemKind::Conflict)
            .map(move |problem| refusal::finding(change, problem))
    });
    findings.collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::report::Effect;
    use crate::report::Severity::{Danger, Warning};
    use crate::tests::support::{TestPlan, deployment, yaml};

    const RULE: &str = super::RULE.id;

    /// The code says 2 replicas, and the cluster has been scaled to 9.
    fn scaled() -> TestPlan {
        let web = deployment("web", "", "");
        let side = |live: &str| json!({"manifest": yaml(&web), "object": yaml(live)});
        let (applied, live) = (side(&web), side(&web.replace("replicas: 2", "replicas: 9")));
        let drift = json!({"address": "kubernetes_manifest.web", "mode": "managed", "type": "kubernetes_manifest",
            "change": {"actions": ["update"], "before": applied, "after": live}});
        TestPlan::new()
            .resource("kubernetes_manifest.web", json!({"actions": ["update"], "before": live, "after": applied}))
            .top("resource_drift", json!([drift]))
    }

    #[test]
    fn taking_a_field_back_fails() {
        scaled().fires(RULE, Danger, "`spec.replicas` was changed in the cluster");
        let change = &scaled().review().changes[0];
        assert_eq!((change.effect, change.reaches_cluster), (Effect::Fails, false));
    }

    #[test]
    fn force_and_the_authors_own_edit_pass() {
        scaled().with("change/after/field_manager", json!([{"force_conflicts": true}])).quiet(RULE);
        let web = deployment("web", "", "");
        TestPlan::new().update_manifest(&web, &web.replace("replicas: 2", "replicas: 9")).quiet(RULE);
    }

    #[test]
    fn hashed_drift_may_conflict_only_on_the_server_side() {
        let web = deployment("web", "", "");
        let drifted = TestPlan::new()
            .update(&web, &web)
            .with("change/before/yaml_incluster", json!("spec.replicas=1f"))
            .with("change/before/live_manifest_incluster", json!("spec.replicas=2e"));
        drifted.quiet(RULE);
        drifted.with("change/after/server_side_apply", json!(true)).fires(RULE, Warning, "may fail");
    }

    #[test]
    fn an_imported_field_that_the_manifest_leaves_out_is_sent_as_it_is() {
        let web = deployment("web", "", "");
        TestPlan::new()
            .update_manifest(&web, &web)
            .with("change/before/manifest", json!(null))
            .with("change/after/manifest/spec/selector", json!({}))
            .with("change/importing", json!({"id": "web"}))
            .quiet(RULE);
    }

    #[test]
    fn an_imported_field_that_kubectl_applied_certainly_conflicts() {
        let web = deployment("web", "", "");
        let imported = TestPlan::new()
            .update_manifest(&web, &web.replace("replicas: 2", "replicas: 3"))
            .with("change/before/manifest", json!(null))
            .with("change/importing", json!({"id": "web"}));
        imported.fires(RULE, Warning, "may fail");
        let annotations = json!({"kubectl.kubernetes.io/last-applied-configuration": yaml(&web).to_string()});
        imported.with("change/before/object/metadata/annotations", annotations).fires(RULE, Danger, "will fail");
    }
}
