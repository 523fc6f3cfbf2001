//! `chart-not-rendered`: Helm releases change, and the review was not asked to look inside them.

use crate::predict::PredictedChange;
use crate::report::listed;
use crate::report::{Effect, Severity};
use crate::rules::{Context, RawFinding, Rule};

pub static RULE: Rule = Rule {
    id: "chart-not-rendered",
    severity: Severity::Note,
    checklist: false,
    summary: "A Helm release changes, and the review has seen only its values, not its objects.",
    why: "A plan does not hold what a chart renders. A new value or version can delete a volume claim, or make the \
          upgrade fail halfway, and nothing in the plan shows that.",
    remedy: "Run `kubeplan review --render` where you run `terraform plan`. It needs `helm`.",
    acceptable: "When you have read the chart's changes some other way.",
    check,
};

fn check(context: &Context<'_>) -> Vec<RawFinding> {
    let is_unseen = |release: &&PredictedChange| {
        release.lacks_manifest && !release.provider_facts.is_rendered && release.effect != Effect::Fails
    };
    let releases: Vec<&PredictedChange> = context.acted_on().filter(is_unseen).collect();
    if releases.is_empty() {
        return Vec::new();
    }
    let message = format!(
        "The objects of {} were not looked at. The plan holds a release's values, but not what its chart makes of them.",
        listed(releases.iter().map(|release| release.label()))
    );
    vec![RawFinding::general(message, RULE.remedy).naming(releases.iter().map(|it| it.resource.address.clone()))]
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::report::Severity::Note;
    use crate::tests::support::{TestPlan, deployment, rendered};

    const RULE: &str = super::RULE.id;

    #[test]
    fn a_release_whose_objects_are_unseen_never_reads_as_harmless() {
        let upgrade = TestPlan::new().helm(json!({}), json!({"version": "1.0.1"}));
        assert!(upgrade.fires(RULE, Note, "`shop/web` were not looked at").remedy.contains("--render"));
        let outputs = upgrade.outputs();
        assert!(!outputs.contains("OK") && !outputs.to_lowercase().contains("nothing dangerous"), "{outputs}");

        let manifest = rendered(&[&deployment("web", "", "")]);
        TestPlan::new().helm(manifest.clone(), manifest).quiet(RULE);
    }
}
