//! `reverts-drift`: the apply undoes a change that was made in the cluster, outside Terraform.

use crate::diff::Edit;
use crate::plan::Operation;
use crate::predict::PredictedChange;
use crate::report::listed;
use crate::report::{Effect, Severity, code};
use crate::rules::{Context, RawFinding, Rule};

pub static RULE: Rule = Rule {
    id: "reverts-drift",
    severity: Severity::Warning,
    checklist: false,
    summary: "The apply undoes a change that was made in the cluster outside Terraform. That part of the diff does not \
              come from the pull request.",
    why: "Someone may have made the change to end an incident. Terraform shows the revert like any other edit, and the \
          pull request's author may not know about it.",
    remedy: "Find out why the object was changed in the cluster. Then make the same change in the code, or tell \
             Terraform to keep it with `ignore_changes`.",
    acceptable: "When the change in the cluster was temporary, or a mistake.",
    check,
};

fn check(context: &Context<'_>) -> Vec<RawFinding> {
    // What a failed Helm upgrade left in the state looks like drift, and is Terraform's own doing.
    context.with_effect().filter(|change| change.provider_facts.retry.is_none()).filter_map(revert).collect()
}

fn revert(change: &PredictedChange) -> Option<RawFinding> {
    let label = || change.label();
    let undoes = if change.reaches_cluster { "undoes" } else { "tries to undo" };
    let reverts: Vec<&Edit> = change.edits().iter().filter(|edit| edit.drifted).collect();
    let message = match (&reverts[..], &change.hashed_drift) {
        _ if change.was_deleted_outside && change.operation == Operation::Create => {
            format!(
                "{} was deleted outside Terraform, and the apply creates it again. This change does not come from this \
                 pull request.",
                label()
            )
        }
        ([_, ..], _) => {
            let fields = listed(reverts.iter().map(|edit| code(drifted_path(edit))));
            let all = if reverts.len() == change.edits().len() {
                "None of this object's diff comes"
            } else {
                "That part of the diff does not come"
            };
            format!(
                "The apply {undoes} a change made to {} outside Terraform: {fields}. {all} from this pull request.{}",
                label(),
                restart_sentence(change)
            )
        }
        (_, Some(fields)) if change.operation == Operation::Update && !is_in_code(change, fields) => {
            let which = match fields.len() {
                0 => "The provider keeps only a hash, so the plan does not show which fields changed".to_owned(),
                _ => format!("The change was to {}", listed(fields.iter().map(code))),
            };
            format!(
                "The apply {undoes} a change made to {} outside Terraform. {which}. The revert does not come from this \
                 pull request.",
                label()
            )
        }
        _ => return None,
    };
    Some(
        RawFinding::new(change, message, RULE.remedy)
            .at(reverts.first().map(|edit| edit.path.clone()).unwrap_or_default()),
    )
}

/// Whether the job has read the live object, and the code now has that object's value in each drifted field.
fn is_in_code(change: &PredictedChange, fields: &[String]) -> bool {
    let is_same = |live: &crate::value::Value, field: &String| {
        let value = live.at(field).scalar_text();
        value.is_some() && value == change.after().at(field).scalar_text()
    };
    change.live.as_ref().is_some_and(|live| !fields.is_empty() && fields.iter().all(|field| is_same(live, field)))
}

/// The edit's path, extended by the key if the edit adds or removes a map with one entry.
fn drifted_path(edit: &Edit) -> crate::report::Path {
    let whole =
        edit.before.as_ref().xor(edit.after.as_ref()).and_then(|side| side.as_map()).filter(|map| map.len() == 1);
    whole.and_then(|map| map.iter().next()).map_or_else(|| edit.path.clone(), |(key, _)| edit.path.with(key))
}

fn restart_sentence(change: &PredictedChange) -> String {
    if change.effect != Effect::Rollout || !change.edits_to("spec.template").all(|edit| edit.drifted) {
        return String::new();
    }
    let is_restart_annotation =
        |edit: &Edit| drifted_path(edit).fields().any(|field| field == "kubectl.kubernetes.io/restartedAt");
    match change.edits_to("spec.template").all(is_restart_annotation) {
        true => " The pods restart only because the `restartedAt` annotation of `kubectl rollout restart` is removed."
            .into(),
        false => " The pods restart only because of this revert.".into(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::report::Severity::Warning;
    use crate::tests::support::{TestPlan, object};

    const RULE: &str = super::RULE.id;

    /// From the last apply's level, by the cluster's, to the code's.
    fn levels(applied: &str, live: &str, planned: &str) -> TestPlan {
        let side =
            |level: &str| json!({"metadata": [{"name": "settings", "namespace": "shop"}], "data": {"level": level}});
        let update = |before, after| json!({"actions": ["update"], "before": side(before), "after": side(after)});
        let address = "kubernetes_config_map_v1.settings";
        let drift = json!([{"address": address, "type": "kubernetes_config_map_v1", "change": update(applied, live)}]);
        TestPlan::new().resource(address, update(live, planned)).top("resource_drift", drift)
    }

    #[test]
    fn a_change_back_is_a_revert_and_the_authors_own_edit_is_not() {
        levels("info", "debug", "info").fires(RULE, Warning, "`data.level`");
        levels("info", "debug", "warn").quiet(RULE);
        levels("info", "info", "warn").quiet(RULE);
    }

    #[test]
    fn kubectl_shows_drift_only_as_hashes() {
        let settings = object("v1/ConfigMap", "settings", "data: {level: info}");
        let plan = TestPlan::new().update(&settings, &settings).with("change/before/yaml_incluster", json!("1a"));
        plan.clone().with("change/before/live_manifest_incluster", json!("2b")).fires(RULE, Warning, "only a hash");
        plan.with("change/before/live_manifest_incluster", json!("1a")).quiet(RULE);
    }
}
