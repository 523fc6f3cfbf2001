//! Decides whether an update replaces a workload's pods.

use crate::diff::DiffedChange;
use crate::diff::Edit;
use crate::report::{Effect, Path};
use crate::value::Value;

/// The effect of an update that the API server accepts, and notes on anything that a reviewer would not expect.
pub fn effect(
    change: &DiffedChange,
    live: &Value,
    stored: &Value,
    differences: &[Edit],
) -> (Effect, Vec<&'static str>) {
    let touches = |dotted| differences.iter().any(|difference| difference.path.touches(dotted));
    let spec = stored.get("spec");
    let is = |dotted, text| spec.at(dotted).as_str() == Some(text);
    let partition = spec.at("updateStrategy.rollingUpdate.partition").as_i64().filter(|partition| *partition > 0);
    let (effect, note) = match change.kind() {
        _ if differences.is_empty() => (Effect::None, ""),
        "Pod" if touches("spec.containers.image") => {
            (Effect::Update, "The container restarts in place with the new image.")
        }
        "Deployment"
            if live.at("spec.paused").is_true() && !spec.get("paused").is_true() && !touches("spec.template") =>
        {
            (
                Effect::Update,
                "The Deployment is resumed, so any change that was made while it was paused now rolls out.",
            )
        }
        _ if !touches("spec.template") => (Effect::Update, ""),
        "Deployment" if spec.get("paused").is_true() => {
            (Effect::Update, "The Deployment is paused, so no pod is replaced until it is resumed.")
        }
        "Deployment" if is("strategy.type", "Recreate") => (
            Effect::Rollout,
            "With the strategy `Recreate`, all old pods stop before the new ones start, so the Deployment is down in \
             between.",
        ),
        "DaemonSet" | "StatefulSet" if is("updateStrategy.type", "OnDelete") => {
            (Effect::Update, "With the strategy `OnDelete`, each pod keeps the old template until that pod is deleted.")
        }
        "StatefulSet" if partition.zip(spec.get("replicas").as_i64()).is_some_and(|(first, count)| first >= count) => {
            (Effect::Update, "The StatefulSet's `partition` holds every pod back, so no pod is replaced.")
        }
        "StatefulSet" if partition.is_some() => {
            (Effect::Rollout, "Only the pods with an ordinal from `partition` upwards are replaced.")
        }
        "DaemonSet" | "Deployment" | "StatefulSet" => (Effect::Rollout, ""),
        "ReplicaSet" | "ReplicationController" => {
            (Effect::Update, "The running pods are not replaced. Only new pods get the change.")
        }
        _ => (Effect::Update, ""),
    };
    (effect, [note].into_iter().filter(|note| !note.is_empty()).collect())
}

/// The effect when `kubectl_manifest` reverts drift. The plan has at most the names of the drifted fields.
pub fn effect_of_hashed_drift(change: &DiffedChange) -> Effect {
    let reverted = |field: &String| Edit::of_unknown_values(Path::dotted(field));
    match &change.hashed_drift.iter().flatten().map(reverted).collect::<Vec<_>>()[..] {
        [] => Effect::Unknown,
        differences => effect(change, change.before(), change.after(), differences).0,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::report::Effect::{self, None, Rollout, Unknown, Update};
    use crate::tests::support::{TestPlan, deployment, object};

    fn outcome(plan: TestPlan) -> (Effect, String) {
        let change = plan.review().changes.remove(0);
        (change.effect, change.notes.concat())
    }

    #[test]
    fn a_new_image_rolls_out_unless_something_holds_it() {
        let cases = [
            ("Deployment", "replicas: 2", Rollout, ""),
            ("Deployment", "paused: true", Update, "paused"),
            ("Deployment", "strategy: {type: Recreate}", Rollout, "down in between"),
            ("DaemonSet", "updateStrategy: {type: OnDelete}", Update, "`OnDelete`"),
            ("StatefulSet", "replicas: 2, updateStrategy: {rollingUpdate: {partition: 1}}", Rollout, "upwards"),
            ("StatefulSet", "replicas: 2, updateStrategy: {rollingUpdate: {partition: 2}}", Update, "every pod"),
            ("ReplicaSet", "replicas: 2", Update, "not replaced"),
        ];
        for (kind, spec, expected, words) in cases {
            let before = deployment("web", "", "").replace("Deployment", kind).replace("replicas: 2", spec);
            let (effect, notes) = outcome(TestPlan::new().update(&before, &before.replace("web:1", "web:2")));
            assert!(effect == expected && notes.contains(words), "{kind} with {spec}: {effect:?}, {notes}");
        }
    }

    #[test]
    fn a_cron_job_restarts_nothing() {
        let pod = "{spec: {restartPolicy: Never, containers: [{name: a, image: 'a:1'}]}}";
        let spec = format!("spec: {{schedule: '@daily', jobTemplate: {{spec: {{template: {pod}}}}}}}");
        let before = object("batch/v1/CronJob", "a", &spec);
        assert_eq!(outcome(TestPlan::new().update(&before, &before.replace("a:1", "a:2"))).0, Update);
    }

    #[test]
    fn a_default_that_is_spelled_out_changes_nothing() {
        let added = |pod| outcome(TestPlan::new().update(&deployment("web", "", ""), &deployment("web", "", pod))).0;
        assert_eq!(added("terminationGracePeriodSeconds: 30"), None);
        assert_eq!(added("terminationGracePeriodSeconds: 31"), Rollout);
    }

    #[test]
    fn hashed_drift_has_the_effect_of_its_fields() {
        let web = deployment("web", "", "");
        for (field, expected) in
            [("spec.replicas=", Update), ("spec.template.spec.containers.0.image=", Rollout), ("", Unknown)]
        {
            let plan = TestPlan::new()
                .update(&web, &web)
                .with("change/before/yaml_incluster", json!(format!("{field}1f")))
                .with("change/before/live_manifest_incluster", json!(format!("{field}2e")));
            assert_eq!(outcome(plan).0, expected);
        }
    }
}
