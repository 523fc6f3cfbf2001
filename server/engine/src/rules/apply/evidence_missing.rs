//! `evidence-missing`: the review was asked to look at something beside the plan, and could not.

use crate::objects::ProblemKind;
use crate::plan::Operation;
use crate::report::Severity;
use crate::rules::support::refusal;
use crate::rules::{Context, RawFinding, Rule};

pub static RULE: Rule = Rule {
    id: "evidence-missing",
    severity: Severity::Danger,
    checklist: false,
    summary: "`--render` was asked for, but a Helm chart could not be fetched or rendered.",
    why: "Nothing is known about the release's objects, so the apply may delete or break any of them. The finding is a \
          danger so that an outage of a chart repository cannot turn the check green.",
    remedy: "Remove the cause that the finding names, and run the job again.",
    acceptable: "When someone has compared the release's objects by hand.",
    check,
};

fn check(context: &Context<'_>) -> Vec<RawFinding> {
    let findings = context.changes.iter().flat_map(|release| {
        refusal::problems(release, |problem| problem.kind == ProblemKind::NotLookedAt).map(move |problem| {
            let message =
                format!("The objects of {} could not be reviewed, because {}.", release.label(), problem.description);
            let finding = RawFinding::new(release, message, &problem.fix);
            // An unchanged release is rendered only to relate its objects to those that change.
            if release.operation == Operation::Keep { finding.severity(Severity::Note) } else { finding }
        })
    });
    findings.collect()
}
