//! `hpa-conflict`: Terraform sets the replicas of a workload that an autoscaler also scales.

use crate::graph::{Graph, Relation};
use crate::predict::PredictedChange;
use crate::report::{Path, Route, Severity, code};
use crate::rules::support::replicas::as_count;
use crate::rules::{Context, RawFinding, Rule};
use crate::value::Value;

pub static RULE: Rule = Rule {
    id: "hpa-conflict",
    severity: Severity::Danger,
    checklist: false,
    summary: "Terraform sets the replica count of a workload that an autoscaler manages.",
    why: "The apply immediately scales the workload to the count in the code, whatever its load. The autoscaler needs \
          minutes to bring the pods back, and the next apply resets the count again.",
    remedy: "Leave the replica count to the autoscaler: use `ignore_changes` on a typed resource, and omit `replicas` \
             from a manifest.",
    acceptable: "When the count in the code is enough for the load at the time of the apply.",
    check,
};

fn check(context: &Context<'_>) -> Vec<RawFinding> {
    let may_reset = |change: &&PredictedChange| {
        let has_drifted = change
            .hashed_drift
            .as_ref()
            .is_some_and(|fields| fields.is_empty() || fields.iter().any(|field| field == "spec.replicas"));
        let differs =
            live_replicas(change).is_some_and(|live| as_count(live) != as_count(change.after().at("spec.replicas")));
        change.old.is_some() && (change.changes("spec.replicas") || has_drifted || differs || is_sent_unseen(change))
    };
    context.with_effect().filter(may_reset).filter_map(|change| conflict(context.graph(), change)).collect()
}

/// `ignore_fields` hides the live count from the plan, but an update for any other reason still sends the code's count.
fn is_sent_unseen(change: &PredictedChange) -> bool {
    let is_ignored = change.setting("ignore_fields").items().iter().any(|it| it.as_str() == Some("spec.replicas"));
    is_ignored && change.live.is_none() && as_count(change.after().at("spec.replicas")).is_some()
}

/// The cluster's count, if the job has read it and the provider sends the code's count with every update.
fn live_replicas(change: &PredictedChange) -> Option<&Value> {
    let is_sent =
        matches!(change.route, Route::Kubectl | Route::Helm) && as_count(change.after().at("spec.replicas")).is_some();
    change.live.as_ref().filter(|_| is_sent).map(|live| live.at("spec.replicas"))
}

fn conflict(graph: &Graph<'_>, change: &PredictedChange) -> Option<RawFinding> {
    let scaler = graph.after.related_by(Relation::Scales, graph.after.node(change)?).next()?;
    let (label, owner) = (change.label(), scaler.label());
    let (from, to) =
        (live_replicas(change).unwrap_or(change.before().at("spec.replicas")), change.after().at("spec.replicas"));
    let message = match () {
        () if to.is_empty() && (from.is_empty() || matches!(change.route, Route::Typed | Route::Patch)) => return None,
        // A server-side apply removes a dropped field only if no autoscaler has taken the field over.
        () if to.is_empty() && change.field_manager().is_some() => {
            let message = format!(
                "{label} drops from {} replicas to one until {owner} scales it. The autoscaler is new, so removing \
                 `replicas` resets the count.",
                code(from)
            );
            let remedy = "Add the autoscaler first, and remove `replicas` after it has scaled the workload once.";
            let finding = RawFinding::new(change, message, remedy).severity(Severity::Warning);
            let is_reset = scaler.change.old_state().is_none() && as_count(from) > Some(1);
            return is_reset.then(|| finding.at(Path::dotted("spec.replicas")));
        }
        () if to.is_empty() => {
            let message = format!(
                "{label} may drop to one replica until {owner} scales it again. Removing `replicas` from the last \
                 applied configuration resets the count once."
            );
            let remedy = "Apply at a quiet time, or first remove `replicas` with `kubectl apply edit-last-applied`.";
            return Some(
                RawFinding::new(change, message, remedy).severity(Severity::Note).at(Path::dotted("spec.replicas")),
            );
        }
        () if as_count(from).is_some() && as_count(from) != as_count(to) => {
            format!(
                "The apply scales {label} from {} to {} replicas, although {owner} owns that count.",
                code(from),
                code(to)
            )
        }
        () => format!("The apply resets {label} to {} replicas, although {owner} owns that count.", code(to)),
    };
    let (remedy, snippet) = match change.route {
        Route::Typed => (
            "Add this block, so that Terraform ignores the replica count.",
            Some("lifecycle {\n  ignore_changes = [spec[0].replicas]\n}\n"),
        ),
        Route::Manifest => (
            "Remove `replicas` from the manifest, or list it in `computed_fields`. `ignore_changes` does not help \
             here, since the provider sends all of `manifest`.",
            Some("computed_fields = [\"spec.replicas\", \"metadata.labels\", \"metadata.annotations\"]\n"),
        ),
        Route::Kubectl if is_sent_unseen(change) => {
            ("Remove `replicas` from the YAML. Every update sends it, even with `ignore_fields`.", None)
        }
        Route::Kubectl => (
            "Remove `replicas` from the YAML, because every apply sends it. Until then, add this line, which is the \
             provider's form of `ignore_changes`. It stops the autoscaler's changes from causing an update.",
            Some("ignore_fields = [\"spec.replicas\"]\n"),
        ),
        _ => ("Make the chart leave `replicas` out, as most charts do with `autoscaling.enabled`.", None),
    };
    let is_halved = as_count(from).zip(as_count(to)).is_some_and(|(from, to)| to * 2 <= from);
    let finding = RawFinding::new(
        change,
        format!("{message} Terraform and the autoscaler undo each other's changes at every apply."),
        remedy,
    );
    let finding = finding.severity(if is_halved { Severity::Danger } else { Severity::Warning }).naming([owner]);
    Some(RawFinding { snippet: snippet.map(str::to_owned), ..finding.at(Path::dotted("spec.replicas")) })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::report::Severity::{Danger, Warning};
    use crate::tests::support::{TestPlan, autoscaler, deployment};

    const RULE: &str = super::RULE.id;

    fn web(replicas: u32) -> String {
        deployment("web", "", "").replace("replicas: 2", &format!("replicas: {replicas}"))
    }

    #[test]
    fn a_deep_cut_is_a_danger() {
        let scaled = TestPlan::new().keep(&autoscaler("web", 2));
        scaled.clone().update_manifest(&web(9), &web(2)).fires(RULE, Danger, "from `9` to `2`");
        scaled.update_manifest(&web(2), &web(3)).fires(RULE, Warning, "HorizontalPodAutoscaler `shop/web`");
    }

    #[test]
    fn kubectl_shows_the_live_count_only_as_a_hash() {
        let plan = TestPlan::new().keep(&autoscaler("web", 2)).update(&web(2), &web(2));
        let plan = plan.with("change/before/yaml_incluster", json!("spec.replicas=1a"));
        plan.with("change/before/live_manifest_incluster", json!("spec.replicas=2b")).fires(RULE, Warning, "resets");
    }

    #[test]
    fn an_update_sends_an_ignored_count() {
        let plan = TestPlan::new().keep(&autoscaler("web", 2)).update(&web(2), &web(2).replace("web:1", "web:2"));
        plan.with("change/after/ignore_fields", json!(["spec.replicas"])).fires(RULE, Warning, "resets");
    }

    #[test]
    fn a_new_autoscaler_does_not_own_the_dropped_count_yet() {
        let dropped = TestPlan::new().update_manifest(&web(8), &web(8).replace("replicas: 8,", ""));
        dropped.clone().create(&autoscaler("web", 2)).fires(RULE, Warning, "from `8` replicas to one");
        dropped.keep(&autoscaler("web", 2)).quiet(RULE);
    }

    #[test]
    fn other_workloads_other_fields_and_a_removed_autoscaler_are_no_conflict() {
        TestPlan::new().keep(&autoscaler("other", 2)).update(&web(9), &web(2)).quiet(RULE);
        TestPlan::new().keep(&autoscaler("web", 2)).update(&web(2), &web(2).replace("web:1", "web:2")).quiet(RULE);
        TestPlan::new().delete(&autoscaler("web", 2)).update(&web(9), &web(2)).quiet(RULE);
    }
}
