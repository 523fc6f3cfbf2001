//! `unknown-field`: an object has a field that its kind lacks, which the API server drops or refuses.

use crate::objects::{Problem, ProblemKind};
use crate::predict::PredictedChange;
use crate::report::Severity;
use crate::rules::support::refusal;
use crate::rules::{Context, RawFinding, Rule};

pub static RULE: Rule = Rule {
    id: "unknown-field",
    severity: Severity::Danger,
    checklist: false,
    summary: "An object has a field that its kind does not define, usually because of wrong indentation.",
    why: "The API server drops the field and the apply succeeds, so the setting silently has no effect. With \
          server-side apply, the API server refuses the whole object.",
    remedy: "Move the field to where it belongs. When a template inserts the output of `yamlencode`, wrap that output \
             in `indent`, or use `jsonencode`.",
    acceptable: "When the cluster runs a newer Kubernetes version that has the field. The finding then says \"may\".",
    check,
};

fn check(context: &Context<'_>) -> Vec<RawFinding> {
    let findings = context.acted_on().flat_map(|change| {
        let found = refusal::problems(change, |problem| matches!(problem.kind, ProblemKind::UnknownField { .. }));
        found.map(move |problem| finding(change, problem))
    });
    findings.collect()
}

fn finding(change: &PredictedChange, problem: &Problem) -> RawFinding {
    if problem.kind == (ProblemKind::UnknownField { is_refused: true }) {
        return refusal::finding(change, problem);
    }
    let verb = if problem.doubt.is_none() { "has" } else { "may have" };
    let (label, reason) = (change.label(), refusal::describe(problem));
    let message = format!(
        "{label} gets a field that {verb} no effect. {reason}. The API server drops unknown fields without an error."
    );
    RawFinding::new(change, message, &problem.fix).at(problem.path.clone()).severity(Severity::Warning)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::report::Effect;
    use crate::report::Severity::{Danger, Warning};
    use crate::tests::support::{TestPlan, deployment, object};

    const RULE: &str = super::RULE.id;

    fn added(container: &str, pod: &str) -> TestPlan {
        TestPlan::new().update(&deployment("web", "", ""), &deployment("web", container, pod))
    }

    #[test]
    fn a_misplaced_field_changes_nothing_and_the_remedy_says_where_it_belongs() {
        let cases = [
            (added("", "env: [{name: A}]"), "spec.template.spec.containers[0].env"),
            (added("nodeSelector: {pool: a}", ""), "spec.template.spec.nodeSelector"),
            (added("image_pull_policy: Always", ""), "spec.template.spec.containers[app].imagePullPolicy"),
        ];
        for (plan, right_path) in cases {
            assert!(
                plan.findings(RULE)
                    .iter()
                    .any(|finding| finding.remedy.contains(right_path) && finding.message.contains("has no effect")),
                "{right_path}"
            );
        }
        assert_eq!(added("nodeSelector: {pool: a}", "").review().changes[0].effect, Effect::None);
    }

    #[test]
    fn server_side_apply_refuses_it() {
        let plan = added("nodeSelector: {pool: a}", "").with("change/after/server_side_apply", json!(true));
        plan.fires(RULE, Danger, "will fail");
        assert_eq!(plan.review().changes[0].effect, Effect::Fails);
    }

    #[test]
    fn a_newer_kubernetes_may_have_it() {
        let plan = added("", "warpDrive: true");
        plan.fires(RULE, Warning, "may have no effect");
        assert_eq!(plan.review().changes[0].effect, Effect::Rollout);
        plan.config("kubernetes_version: '1.33'").fires(RULE, Warning, "has no effect");
    }

    #[test]
    fn an_older_kubernetes_lacks_it_or_has_it_turned_off() {
        let plan = added("", "resources: {limits: {cpu: 1}}");
        plan.quiet(RULE);
        let finding =
            plan.clone().config("kubernetes_version: '1.31'").fires(RULE, Warning, "not a field in Kubernetes 1.31");
        assert!(finding.remedy.contains("1.34 or later"));
        plan.config("kubernetes_version: '1.33'").fires(RULE, Warning, "may have no effect");
    }

    #[test]
    fn keys_of_maps_old_strays_and_unknown_kinds_are_left_alone() {
        added("", "nodeSelector: {env: prod}").quiet(RULE);
        let stray = deployment("web", "nodeSelector: {pool: a}", "");
        TestPlan::new().update(&stray, &stray.replace("web:1", "web:2")).quiet(RULE);
        TestPlan::new().create(&object("example.com/v1/Deployment", "a", "spec: {anything: 1}")).quiet(RULE);
    }
}
