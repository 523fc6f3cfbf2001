//! `change-ignored`: the apply succeeds, but a planned change does not reach the object. `predict` finds these
//! problems, and this rule reports them.

use crate::objects::ProblemKind;
use crate::predict::PredictedChange;
use crate::report::{Effect, Severity};
use crate::rules::support::refusal;
use crate::rules::{Context, RawFinding, Rule};

pub static RULE: Rule = Rule {
    id: "change-ignored",
    severity: Severity::Danger,
    checklist: false,
    summary: "A planned change does not reach the object as written: the provider or Helm leaves the change out, the \
              API server undoes it, or a patch removes more than intended.",
    why: "The apply reports success while the cluster keeps the old value, so the code no longer describes what runs. \
          A typed resource, such as `kubernetes_service_v1`, then shows the same change in every later plan. The \
          finding is a danger when the object loses something that is still in the code, as when removing port 53/UDP \
          also removes 53/TCP.",
    remedy: "Make the change in the way that the finding describes, or recreate the object.",
    acceptable: "When the object has already been changed by hand, and the code is only catching up.",
    check,
};

fn check(context: &Context<'_>) -> Vec<RawFinding> {
    let findings = context.acted_on().filter(|change| change.effect != Effect::Fails).flat_map(|change| {
        refusal::problems(change, |problem| matches!(problem.kind, ProblemKind::Ignored | ProblemKind::Lost)).map(
            move |problem| {
                let (outcome, severity) = match problem.kind {
                    ProblemKind::Lost => ("loses something that is still in the code", Severity::Danger),
                    _ if change.effect == Effect::None => ("does not get the change", Severity::Warning),
                    _ => ("does not get part of the change", Severity::Warning),
                };
                let (label, reason) = (change.label(), refusal::describe(problem));
                let message = format!("{label} silently {outcome}. {reason}. The apply still succeeds.");
                RawFinding::new(change, message, &problem.fix).at(problem.path.clone()).severity(severity)
            },
        )
    });
    findings.chain(context.changes.iter().flat_map(undeployed_parts)).collect()
}

/// A local chart can be edited while its release stays as it is, so this looks at unchanged releases too.
fn undeployed_parts(release: &PredictedChange) -> impl Iterator<Item = RawFinding> {
    refusal::problems(release, |problem| problem.kind == ProblemKind::NotDeployed).map(move |problem| {
        let message = format!("{} does not get all of its chart's changes. {}.", release.label(), problem.description);
        RawFinding::new(release, message, &problem.fix).at(problem.path.clone()).severity(Severity::Warning)
    })
}

#[cfg(test)]
mod tests {
    use serde_json::{Value as Json, json};

    use crate::report::Effect;
    use crate::report::Severity::Warning;
    use crate::tests::support::{TestPlan, deployment, object};

    const RULE: &str = super::RULE.id;

    fn typed(resource_type: &str, before: Json, after: Json) -> TestPlan {
        let side = |spec| json!({"metadata": [{"name": "a"}], "spec": [spec]});
        let change = json!({"actions": ["update"], "before": side(before), "after": side(after)});
        TestPlan::new().resource(&format!("kubernetes_{resource_type}.a"), change)
    }

    fn effect(plan: &TestPlan) -> Effect {
        plan.review().changes[0].effect
    }

    #[test]
    fn a_claim_template_is_not_sent_though_the_rest_is() {
        let spec = |replicas, size| json!({"replicas": replicas, "volume_claim_template": [{"spec": [{"resources": [{"requests": {"storage": size}}]}]}]});
        let grown = typed("stateful_set_v1", spec("1", "1Gi"), spec("1", "2Gi"));
        assert!(grown.fires(RULE, Warning, "does not get the change").remedy.contains("--cascade=orphan"));
        assert_eq!(effect(&grown), Effect::None);
        let both = typed("stateful_set_v1", spec("1", "1Gi"), spec("2", "2Gi"));
        both.fires(RULE, Warning, "get part of the change");
        assert_eq!(effect(&both), Effect::Update);
        typed("stateful_set_v1", spec("1", "1Gi"), spec("2", "1024Mi")).quiet(RULE);
    }

    #[test]
    fn a_jobs_time_to_live_is_not_sent() {
        let edited = |name: &str| typed("job_v1", json!({name: 1}), json!({name: 2}));
        edited("ttl_seconds_after_finished").fires(RULE, Warning, "`spec.ttlSecondsAfterFinished`");
        edited("parallelism").quiet(RULE);
    }

    #[test]
    fn a_value_that_is_dropped_beside_another_field_is_named() {
        let sticky = |affinity| {
            let service = |more: &str| {
                object(
                    "v1/Service",
                    "a",
                    &format!("spec: {{ports: [{{port: 80}}], sessionAffinity: {affinity}, {more}}}"),
                )
            };
            TestPlan::new().update(&service(""), &service("sessionAffinityConfig: {clientIP: {timeoutSeconds: 60}}"))
        };
        sticky("None").fires(RULE, Warning, "`spec.sessionAffinityConfig`");
        sticky("ClientIP").quiet(RULE);
    }

    #[test]
    fn a_source_that_the_provider_never_sends_leaves_an_empty_folder() {
        let mounted = |volume| {
            let spec = |volumes| json!({"template": [{"spec": [{"volume": volumes}]}]});
            typed("deployment_v1", spec(json!([])), spec(json!([volume])))
        };
        mounted(json!({"name": "a", "local": [{"path": "/a"}]})).fires(RULE, Warning, "`emptyDir`");
        mounted(json!({"name": "a", "host_path": [{"path": "/a"}]})).quiet(RULE);
    }

    #[test]
    fn what_the_server_fills_in_again_is_no_ignored_change() {
        let limit = |default| json!({"limit": [{"type": "Container", "max": {"cpu": "4"}, "default": default}]});
        let plan = typed("limit_range_v1", limit(json!({"cpu": "4"})), limit(json!({})));
        plan.quiet(RULE);
        assert_eq!(effect(&plan), Effect::None);
    }

    #[test]
    fn the_server_restores_a_removed_service_account() {
        let with = |pod| {
            TestPlan::new().update(&deployment("web", "", "serviceAccountName: web"), &deployment("web", "", pod))
        };
        with("").fires(RULE, Warning, "deprecated `serviceAccount`");
        with("serviceAccountName: default").quiet(RULE);
    }

    #[test]
    fn a_computed_key_of_a_map_is_not_sent() {
        let [old, new] = ["a", "b"].map(|mode| object("v1/ConfigMap", "a", &format!("data: {{mode: {mode}}}")));
        let plan = TestPlan::new()
            .update_manifest(&old, &new)
            .with("change/after/computed_fields", json!([r#"data["mode"]"#]));
        plan.quiet(RULE);
        let not_sent = plan.with("change/after/object/data/mode", json!("a"));
        not_sent.fires(RULE, Warning, "`computed_fields`");
        assert_eq!(effect(&not_sent), Effect::None);
    }
}
