//! `admission-refusal`: the cluster refuses a valid object, or its delete. `predict` finds these problems in the cluster's
//! answers and in the plan's own policies, and this rule reports them.

use crate::objects::{Problem, ProblemKind};
use crate::predict::PredictedChange;
use crate::report::Severity;
use crate::rules::support::refusal;
use crate::rules::{Context, RawFinding, Rule};

pub static RULE: Rule = Rule {
    id: "admission-refusal",
    severity: Severity::Danger,
    checklist: false,
    summary: "The cluster refuses a write or a delete: its namespace is missing, or a quota, an admission policy or a \
              webhook says no. Without `--cluster` or `--cluster-dry-run`, the rule knows only the policies that are in the plan.",
    why: "Terraform does not ask admission when it plans, so the plan succeeds and the apply stops halfway.",
    remedy: "Make the change comply, or remove the cause that the finding names before the apply.",
    acceptable: "When the policy exempts the identity that applies, and not the identity that reviews.",
    check,
};

fn check(context: &Context<'_>) -> Vec<RawFinding> {
    let findings = context.acted_on().flat_map(|change| {
        let found =
            refusal::problems(change, |it| matches!(it.kind, ProblemKind::Admission | ProblemKind::DeleteRefused));
        found.map(move |problem| match problem.kind {
            ProblemKind::Admission => refusal::finding(change, problem),
            _ => refused_delete(change, problem),
        })
    });
    let of_policies = context.changes.iter().flat_map(|policy| {
        refusal::problems(policy, |it| it.kind == ProblemKind::RefusesOthers).map(move |problem| {
            let message = format!("{} {}.", policy.label(), problem.description);
            let finding = match policy.is_acted_on() {
                true => RawFinding::new(policy, message, &problem.fix),
                false => RawFinding::general(message, &problem.fix).naming([policy.label()]),
            };
            finding.severity(refusal::severity(problem, Severity::Danger))
        })
    });
    let changes_something = context.acted_on().next().is_some();
    findings.chain(of_policies.filter(|_| changes_something)).collect()
}

fn refused_delete(change: &PredictedChange, problem: &Problem) -> RawFinding {
    let verb = if problem.doubt.is_none() { "will" } else { "may" };
    let message = format!("Deleting {} {verb} fail at apply. The API server {}.", change.label(), problem.description);
    let finding = RawFinding::new(change, message, &problem.fix).resting_on(problem.rests_on);
    let finding = finding.severity(refusal::severity(problem, Severity::Danger));
    if problem.doubt.is_none() { finding.fails(false) } else { finding }
}
