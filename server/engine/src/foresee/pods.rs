//! Whether an update replaces pods.

use super::differences::Difference;
use crate::report::Effect;
use crate::subject::Subject;
use crate::value::Value;

/// The effect of an update that the server accepts, and what a reviewer would not expect of it.
pub fn effect(
    subject: &Subject,
    live: &Value,
    stored: &Value,
    differences: &[Difference],
) -> (Effect, Vec<&'static str>) {
    let changes = |dotted| differences.iter().any(|difference| difference.path.touches(dotted));
    let spec = stored.get("spec");
    let is = |dotted, text| spec.at(dotted).as_str() == Some(text);
    let partition = spec.at("updateStrategy.rollingUpdate.partition").as_i64().filter(|partition| *partition > 0);
    let (effect, note) = match subject.kind() {
        _ if differences.is_empty() => (Effect::None, ""),
        "Pod" if changes("spec.containers.image") => {
            (Effect::Update, "The container restarts in place with the new image.")
        }
        "Deployment"
            if live.at("spec.paused").is_true() && !spec.get("paused").is_true() && !changes("spec.template") =>
        {
            (Effect::Update, "It is resumed: whatever was changed while it was paused now rolls out.")
        }
        _ if !changes("spec.template") => (Effect::Update, ""),
        "Deployment" if spec.get("paused").is_true() => {
            (Effect::Update, "It is paused, so no pod is replaced until it is resumed.")
        }
        "Deployment" if is("strategy.type", "Recreate") => (
            Effect::Rollout,
            "With the strategy `Recreate` all of its pods stop before the new ones start, so it is down in between.",
        ),
        "DaemonSet" | "StatefulSet" if is("updateStrategy.type", "OnDelete") => {
            (Effect::Update, "With the strategy `OnDelete` each pod keeps the old template until it is deleted.")
        }
        "StatefulSet" if partition.zip(spec.get("replicas").as_i64()).is_some_and(|(first, count)| first >= count) => {
            (Effect::Update, "Its `partition` holds every pod back, so none is replaced.")
        }
        "StatefulSet" if partition.is_some() => {
            (Effect::Rollout, "Only the pods from its `partition` upwards are replaced.")
        }
        "DaemonSet" | "Deployment" | "StatefulSet" => (Effect::Rollout, ""),
        "ReplicaSet" | "ReplicationController" => {
            (Effect::Update, "Its running pods are not replaced: only new ones get the change.")
        }
        _ => (Effect::Update, ""),
    };
    (effect, [note].into_iter().filter(|note| !note.is_empty()).collect())
}
