//! `immutable-selector`: a workload's selector changes, so the update fails or the workload is replaced.

use crate::objects::{Problem, ProblemKind};
use crate::plan::Operation;
use crate::predict::PredictedChange;
use crate::report::{Path, Route, Severity, code};
use crate::rules::support::refusal;
use crate::rules::{Context, RawFinding, Rule};

pub static RULE: Rule = Rule {
    id: "immutable-selector",
    severity: Severity::Danger,
    checklist: false,
    summary: "The selector of a Deployment, StatefulSet, DaemonSet, ReplicaSet or Job changes.",
    why: "Kubernetes never lets a selector change. Either the provider deletes the workload and creates it again, \
          which takes all of its pods down, or the provider plans an update that the API server refuses halfway \
          through the apply.",
    remedy: "Keep the selector, and add new labels to the pod template only. If the selector must change, create the \
             workload under a new name, switch the Service to it, and then remove the old workload.",
    acceptable: "A replacement is fine when the workload can be down for a while. A refused update is never fine.",
    check,
};

const REMEDY: &str = "Keep the selector, and add new labels to the pod template only. If the selector must change, \
                      create the workload under a new name, switch the Service to it, and then remove the old \
                      workload.";

fn check(context: &Context<'_>) -> Vec<RawFinding> {
    context.acted_on().filter_map(finding).collect()
}

/// Whether this rule reports the problem, rather than `immutable-field`.
pub(super) fn is_about_selector(change: &PredictedChange, problem: &Problem) -> bool {
    let is_workload = change.is("batch", "Job") || change.group() == "apps";
    is_workload && problem.kind == ProblemKind::Immutable && problem.path.is_within("spec.selector")
}

fn finding(change: &PredictedChange) -> Option<RawFinding> {
    let problem = change.problems.iter().find(|problem| is_about_selector(change, problem))?;
    let is_certain = problem.doubt.is_none();
    let (label, from_to) = (change.label(), old_and_new(change));
    let finding = |message: String| {
        RawFinding::new(change, message, REMEDY).at(Path::dotted("spec.selector")).resting_on(problem.rests_on)
    };
    match change.operation {
        // The create takes over a workload that exists.
        Operation::Create => Some(RawFinding { remedy: REMEDY.into(), ..refusal::finding(change, problem) }),
        // The cause is more than an edit to the selector, so use the problem's own description.
        Operation::Update
            if !change.changes("spec.selector")
                || !is_certain && !change.after().at("spec.selector").holds_unknown() =>
        {
            let finding = refusal::finding(change, problem);
            Some(if change.provider_facts.is_put { finding } else { RawFinding { remedy: REMEDY.into(), ..finding } })
        }
        Operation::Update if !is_certain => Some(
            finding(format!(
                "{label} may fail at apply. Its `spec.selector` is immutable and known only after apply. The API \
                 server refuses the update unless the selector turns out to be unchanged."
            ))
            .severity(Severity::Warning),
        ),
        Operation::Update => {
            let planner = if change.route == Route::Helm { "Helm sends" } else { "Terraform plans" };
            let message =
                format!("{label} will fail at apply. {planner} an update, but `spec.selector` is immutable.{from_to}");
            Some(finding(message).fails(false))
        }
        Operation::Replace { .. } => {
            let is_idle = change.kind() == "Job" || change.before().at("spec.replicas").as_i64() == Some(0);
            let message = format!("{label} cannot be updated in place, because `spec.selector` is immutable.{from_to}");
            Some(finding(message).severity(if is_idle { Severity::Note } else { Severity::Danger }))
        }
        _ => None,
    }
}

fn old_and_new(change: &PredictedChange) -> String {
    let [before, after] = [change.before(), change.after()].map(|side| side.at("spec.selector.matchLabels"));
    if before == after || before.is_empty() || after.is_empty() {
        return String::new();
    }
    format!(" The selector changes from {} to {}.", code(before), code(after))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::report::Effect;
    use crate::report::Severity::{Danger, Warning};
    use crate::tests::support::{TestPlan, deployment, yaml};

    const RULE: &str = super::RULE.id;

    fn relabelled() -> (String, String) {
        let web = deployment("web", "", "");
        (web.clone(), web.replace("app: web", "app: shop"))
    }

    #[test]
    fn an_update_fails() {
        let (before, after) = relabelled();
        for plan in [TestPlan::new().update(&before, &after), TestPlan::new().update_manifest(&before, &after)] {
            plan.fires(RULE, Danger, "will fail at apply");
            let change = &plan.review().changes[0];
            assert_eq!((change.effect, change.reaches_cluster), (Effect::Fails, false));
        }
    }

    #[test]
    fn a_replacement_is_explained_and_does_not_fail() {
        let (before, after) = relabelled();
        let plan = TestPlan::new().replace(&before, &after);
        plan.fires(RULE, Danger, "from `{app: web}` to `{app: shop}`");
        assert_eq!(plan.review().changes[0].effect, Effect::Replace);
    }

    #[test]
    fn a_release_fails_with_its_object() {
        let (before, after) = relabelled();
        let rendered = |object: &str| json!({"manifest": json!({"web": yaml(object)}).to_string()});
        let report = TestPlan::new().helm(rendered(&before), rendered(&after)).review();
        assert_eq!(report.changes.iter().map(|change| change.effect).collect::<Vec<_>>(), [Effect::Fails; 2]);
    }

    #[test]
    fn an_unknown_selector_only_may_fail() {
        let (before, after) = relabelled();
        let unknown = json!({"spec": {"selector": {"matchLabels": {"app": true}}}});
        let unknown = json!({"manifest": unknown, "object": unknown});
        let plan = TestPlan::new().update_manifest(&before, &after).with("change/after_unknown", unknown);
        plan.fires(RULE, Warning, "may fail");
        assert_ne!(plan.review().changes[0].effect, Effect::Fails);
    }

    #[test]
    fn a_template_label_or_a_new_name_is_no_change_of_selector() {
        let web = deployment("web", "", "");
        TestPlan::new().update(&web, &web.replace("{labels: {", "{labels: {tier: a, ")).quiet(RULE);
        TestPlan::new().replace(&web, &deployment("shop", "", "")).quiet(RULE);
    }
}
