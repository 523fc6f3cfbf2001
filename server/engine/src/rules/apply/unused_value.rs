//! `unused-value`: a release sets a value that its chart does not read.

use crate::objects::ProblemKind;
use crate::report::Severity;
use crate::rules::support::refusal;
use crate::rules::{Context, RawFinding, Rule};

pub static RULE: Rule = Rule {
    id: "unused-value",
    severity: Severity::Warning,
    checklist: false,
    summary: "The plan sets a value that the Helm chart never reads, or upgrades to a version of the chart that no longer \
              reads a value. This rule needs `--render`.",
    why: "Helm accepts any key, so a misspelled or renamed key silently leaves the chart's default in force. With \
          `persistance` for `persistence`, that default can delete a volume claim.",
    remedy: "Rename the key to the one that the chart reads, or remove it.",
    acceptable: "When several charts share one values file.",
    check,
};

fn check(context: &Context<'_>) -> Vec<RawFinding> {
    let findings = context.acted_on().flat_map(|release| {
        refusal::problems(release, |problem| problem.kind == ProblemKind::UnusedValue).map(move |problem| {
            let message =
                format!("{} sets {}. The value has no effect on any object.", release.label(), problem.description);
            RawFinding::new(release, message, &problem.fix).at(problem.path.clone())
        })
    });
    findings.collect()
}
