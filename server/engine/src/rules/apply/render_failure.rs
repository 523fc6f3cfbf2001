//! `render-failure`: a chart's schema or templates refuse the release's new values.

use crate::objects::ProblemKind;
use crate::plan::Operation;
use crate::report::Severity;
use crate::rules::support::refusal;
use crate::rules::{Context, RawFinding, Rule};

pub static RULE: Rule = Rule {
    id: "render-failure",
    severity: Severity::Danger,
    checklist: false,
    summary: "A Helm chart's schema or templates refuse the release's values. This rule needs `--render`.",
    why: "Terraform does not render the chart when it plans, so the plan passes and the apply fails. If the plan replaces \
          the release, the old release is uninstalled by then.",
    remedy: "Change the values as Helm's message asks. For a new version of the chart, read its upgrade notes.",
    acceptable: "When the finding says \"may fail\", and the cluster has what the chart looks for. To settle that for an \
                 API, list it under `api_versions` in `kubeplan.yml`.",
    check,
};

fn check(context: &Context<'_>) -> Vec<RawFinding> {
    let findings = context.acted_on().flat_map(|release| {
        refusal::problems(release, |problem| problem.kind == ProblemKind::NotRendered).map(move |problem| {
            let verb = if problem.doubt.is_none() { "will" } else { "may" };
            let deletes_first =
                matches!(release.operation, Operation::Replace { create_first: false } | Operation::Readdress);
            let headline = match deletes_first {
                true => format!("{} is uninstalled, and installing it again {verb} fail", release.label()),
                false => format!("{} {verb} fail at apply", release.label()),
            };
            let message = format!("{headline}, because its chart does not render. {}", problem.description);
            let finding =
                RawFinding::new(release, message, &problem.fix).severity(refusal::severity(problem, RULE.severity));
            if problem.doubt.is_none() { finding.fails(deletes_first) } else { finding }
        })
    });
    findings.collect()
}
