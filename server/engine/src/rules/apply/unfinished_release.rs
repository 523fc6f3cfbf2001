//! `unfinished-release`: a Helm release is stuck in a pending state, or repeats an upgrade that failed. `predict` finds
//! these problems, and this rule reports them.

use crate::objects::ProblemKind;
use crate::report::Severity;
use crate::rules::support::refusal;
use crate::rules::{Context, RawFinding, Rule};

pub static RULE: Rule = Rule {
    id: "unfinished-release",
    severity: Severity::Danger,
    checklist: false,
    summary: "A Helm release is stuck in a pending state, or is upgraded again with the values that failed.",
    why: "A cancelled apply leaves its Helm release pending, and Helm then refuses every upgrade. A failed upgrade \
          usually fails again, unless the cause was outside the release.",
    remedy: "Roll a pending release back with `helm rollback`. For a failed release, read the cause in `helm history`.",
    acceptable: "When the pending operation is still running and ends before the apply, or the cause of the failure is \
                 gone.",
    check,
};

fn check(context: &Context<'_>) -> Vec<RawFinding> {
    let findings = context.acted_on().flat_map(|change| {
        refusal::problems(change, |problem| problem.kind == ProblemKind::Unfinished)
            .map(move |problem| refusal::finding(change, problem))
    });
    findings.collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::report::Severity::{Danger, Warning};
    use crate::tests::support::TestPlan;

    const RULE: &str = super::RULE.id;

    #[test]
    fn a_pending_release_takes_no_upgrade() {
        let finding =
            TestPlan::new().helm(json!({"status": "pending-upgrade"}), json!({})).fires(RULE, Danger, "will fail");
        assert!(finding.remedy.contains("`helm rollback web --namespace shop`"));
    }

    #[test]
    fn only_the_values_that_failed_may_fail_again() {
        let failed = json!({"status": "failed", "values": ["tag: a"], "metadata": {"values": r#"{"tag":"b"}"#}});
        let upgrade = |after| TestPlan::new().helm(failed.clone(), after);
        upgrade(json!({"values": ["tag: b"]})).fires(RULE, Warning, "the same chart version and values");
        upgrade(json!({"values": ["tag: a"]})).quiet(RULE);
        upgrade(json!({"values": ["{tag: b, memory: 1Gi}"]})).fires(RULE, Warning, "keeps every value");
        upgrade(json!({"values": ["tag: c"]})).quiet(RULE);
        upgrade(json!({"values": ["tag: b"], "version": "1.0.1"})).quiet(RULE);
    }
}
