//! `unpinned-chart`: a `helm_release` installs a remote chart without an exact version.

use crate::predict::PredictedChange;
use crate::report::{Route, Severity};
use crate::rules::{Context, RawFinding, Rule};

pub static RULE: Rule = Rule {
    id: "unpinned-chart",
    severity: Severity::Note,
    checklist: true,
    summary: "A `helm_release` from a repository has no exact `version`.",
    why: "A later apply, or a rebuild of the cluster, installs whatever version is newest then.",
    remedy: "Set `version` to an exact chart version.",
    acceptable: "When the chart is in the same Git repository as the code. Such a chart raises no finding.",
    check,
};

fn check(context: &Context<'_>) -> Vec<RawFinding> {
    let is_unpinned = |release: &&PredictedChange| {
        let Some(block) = context.plan.configuration.block(&release.resource.address) else { return false };
        let (version, chart) =
            (block.expressions.get("version"), release.after().get("chart").as_str().unwrap_or_default());
        let is_remote =
            !release.after().get("repository").is_null() || chart.starts_with("oci://") && !chart.contains('@');
        let is_range = |version: &str| {
            version.is_empty() || version.contains(['~', '^', '>', '<', '*']) || version.ends_with(".x")
        };
        is_remote && (version.is_null() || version.get("constant_value").as_str().is_some_and(is_range))
    };
    let releases = context.changes.iter().filter(|change| change.route == Route::HelmRelease).filter(is_unpinned);
    let blocks = releases.map(|release| release.resource.block_address());
    super::note(blocks, |blocks| format!("No exact chart version is set in {blocks}."), RULE.remedy)
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::{RULE, Severity};
    use crate::rules::checklist::plan_with_configuration;

    #[test]
    fn only_the_code_shows_whether_a_version_is_set() {
        let release = |expressions: Value, attributes: Value| {
            plan_with_configuration(
                json!({}),
                json!([{"address": "helm_release.web", "type": "helm_release", "expressions": expressions}]),
            )
            .helm(json!({}), attributes)
        };
        let remote = json!({"repository": "https://charts.example.com"});
        release(json!({}), remote.clone()).fires(RULE.id, Severity::Note, "`helm_release.web`");
        release(json!({"version": {"constant_value": "~> 1.0"}}), remote.clone()).fires(
            RULE.id,
            Severity::Note,
            "exact",
        );
        release(json!({"version": {"references": ["var.version"]}}), remote).quiet(RULE.id);
        release(json!({}), json!({"chart": "./charts/web"})).quiet(RULE.id);
    }
}
