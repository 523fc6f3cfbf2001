//! `evidence-missing`: the review was asked to look at something beside the plan, and could not.

use crate::objects::ProblemKind;
use crate::plan::Operation;
use crate::report::{Severity, code};
use crate::rules::support::refusal;
use crate::rules::{Context, RawFinding, Rule};

pub static RULE: Rule = Rule {
    id: "evidence-missing",
    severity: Severity::Danger,
    checklist: false,
    summary: "A Helm chart could not be fetched or rendered for `--render`, or a cluster could not be asked for `--cluster`.",
    why: "Nothing is known about the release's objects, or about what the cluster would refuse. The finding is a danger \
          so that an outage of a chart repository or an API server cannot turn the check green.",
    remedy: "Remove the cause that the finding names, and run the job again.",
    acceptable: "When someone has compared the release's objects by hand, or the review of the plan alone is enough.",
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
    let of_clusters = context.clusters.missing().map(|(alias, missing)| {
        let which = alias.as_ref().map(|alias| format!(" of the provider alias {}", code(alias))).unwrap_or_default();
        let message = format!("The cluster{which} could not be asked, because {}.", missing.reason);
        RawFinding::general(message, &missing.remedy).naming(alias.clone())
    });
    findings.chain(of_clusters).collect()
}
