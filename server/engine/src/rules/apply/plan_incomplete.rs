//! `plan-incomplete`: the plan does not show everything, because it failed, is targeted, defers changes or invokes
//! actions.

use crate::report::listed;
use crate::report::{Severity, code};
use crate::rules::support::wording::singular_or_plural;
use crate::rules::{Context, RawFinding, Rule};

pub static RULE: Rule = Rule {
    id: "plan-incomplete",
    severity: Severity::Danger,
    checklist: false,
    summary: "The plan failed, leaves resources out, or defers changes.",
    why: "Terraform writes a plan file even when planning fails, with only the changes that it had planned so far. A \
          resource that is missing from such a plan looks unchanged.",
    remedy: "Read the error in Terraform's own output, because the plan file does not include it. Plan without \
             `-target`.",
    acceptable: "When the plan is partial, and the remaining changes follow in another plan that is also reviewed.",
    check,
};

fn check(context: &Context<'_>) -> Vec<RawFinding> {
    let plan = context.plan;
    if plan.errored {
        let message = "The plan failed, so it cannot be applied. It may be incomplete: a resource that it does not list \
                       may still change.";
        return vec![RawFinding::general(
            message,
            "Fix the error shown in the output of `terraform plan`, and plan again.",
        )];
    }
    let addresses = |test: fn(&crate::plan::Resource) -> bool| {
        let resources = context.changes.iter().map(|change| &*change.resource).filter(|resource| test(resource));
        let mut addresses: Vec<String> = resources.map(|resource| resource.address.clone()).collect();
        addresses.dedup();
        addresses
    };
    let (deferred, left_out) =
        (addresses(|resource| resource.deferred.is_some()), addresses(|resource| !resource.is_planned));
    let mut findings = Vec::new();
    if !deferred.is_empty() {
        let noun = singular_or_plural(deferred.len(), "change", "changes");
        let message = format!(
            "The plan is incomplete: it defers the {noun} to {}. A deferred change needs values or objects that exist \
             only after this apply.",
            listed(deferred.iter().map(code))
        );
        let remedy = "Plan again after the apply, and review that plan too.";
        findings.push(RawFinding::general(message, remedy).severity(Severity::Warning).naming(deferred));
    } else if plan.incomplete {
        let which = match left_out.len() {
            0 => "The code may have changes that this plan does not show.".to_owned(),
            _ => format!("The plan says nothing about {}, which may change too.", listed(left_out.iter().map(code))),
        };
        let message = format!("The plan is partial, as happens with `-target`. {which}");
        findings.push(RawFinding::general(message, "Plan the whole stack.").severity(Severity::Warning));
    }
    if !plan.invoked_actions.is_empty() {
        let actions = listed(plan.invoked_actions.iter().map(code));
        let message = format!("The apply also runs {actions}. A plan does not show what an action does.");
        let finding = RawFinding::general(message, "Read the action's definition in the Terraform code.");
        findings.push(finding.severity(Severity::Warning).naming(plan.invoked_actions.iter().cloned()));
    }
    findings
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::report::Severity::{Danger, Warning};
    use crate::report::{Effect, Verdict};
    use crate::tests::support::{TestPlan, object};

    const RULE: &str = super::RULE.id;

    #[test]
    fn an_errored_plan_never_reads_as_no_changes() {
        let plan = TestPlan::new().top("errored", json!(true));
        plan.fires(RULE, Danger, "The plan failed");
        assert_eq!(plan.config("rules: {plan-incomplete: off}").review().verdict, Verdict::Ok);
    }

    #[test]
    fn a_targeted_plan_is_partial_with_or_without_terraforms_flag() {
        let state = json!({"values": {"root_module": {"resources": [
            {"address": "random_id.left", "mode": "managed", "type": "random_id", "values": {}},
        ]}}});
        let plan = TestPlan::new().create(&object("v1/ConfigMap", "a", "")).top("prior_state", state.clone());
        plan.fires(RULE, Warning, "`random_id.left`");
        TestPlan::new().top("complete", json!(false)).fires(RULE, Warning, "partial");
        TestPlan::new().top("prior_state", state).quiet(RULE);
    }

    #[test]
    fn a_deferred_change_is_not_made() {
        let change = json!({"actions": ["create"], "after": {"manifest": {"apiVersion": "a.io/v1", "kind": "A", "metadata": {"name": "a"}}}});
        let resource = json!({"address": "kubernetes_manifest.a", "type": "kubernetes_manifest", "change": change});
        let plan =
            TestPlan::new().top("deferred_changes", json!([{"reason": "absent_prereq", "resource_change": resource}]));
        plan.fires(RULE, Warning, "`kubernetes_manifest.a`");
        assert_eq!(plan.review().changes[0].effect, Effect::Unknown);
    }

    #[test]
    fn actions_are_named() {
        let plan = TestPlan::new().top("action_invocations", json!([{"address": "action.aws_lambda_invoke.warm"}]));
        plan.fires(RULE, Warning, "aws_lambda_invoke.warm");
    }
}
