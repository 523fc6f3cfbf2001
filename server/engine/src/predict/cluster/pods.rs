//! Tries one pod of a workload. Admission checks pods, so it can accept a Deployment and refuse every pod of it.

use super::refusal::{Refusal, Refused, sort_of};
use super::{LiveCluster, request};
use crate::diff::DiffedChange;
use crate::evidence::cluster::{Answer, Detail, Write};
use crate::kube::workload::{Pods, template_path};
use crate::objects::{Problem, ProblemKind};
use crate::plan::Operation;
use crate::predict::Prediction;
use crate::report::{Basis, Path};
use crate::value::{Map, Value};

pub const NEEDS_NEW_OBJECT: &str = "a policy asks about a ServiceAccount or a class that does not exist yet";
const CLAIM: &str = "PersistentVolumeClaim";

/// What admission looks up for a pod: the field that names it, its group and its kind.
const NEEDED: [(&str, &str, &str); 4] = [
    ("serviceAccountName", "", "ServiceAccount"),
    ("serviceAccount", "", "ServiceAccount"),
    ("priorityClassName", "scheduling.k8s.io", "PriorityClass"),
    ("runtimeClassName", "node.k8s.io", "RuntimeClass"),
];

/// `workload` is the object as the API server accepts it, and `live` is the one that it updates.
pub fn try_pod(
    cluster: &LiveCluster,
    prediction: &mut Prediction,
    change: &DiffedChange,
    namespace: Option<&str>,
    workload: &Value,
    live: Option<&Value>,
) {
    let is_built_in =
        request::root(change).is_some() && template_path(change.kind()).is_some_and(|path| !path.is_empty());
    let Some((pods, api)) = Pods::of(workload).filter(|_| is_built_in).zip(cluster.view.api("", "Pod")) else { return };
    let count = |workload: &Value| workload.at("spec.replicas").as_i64().unwrap_or(1);
    let grows = live.is_none_or(|live| count(workload) > count(live));
    let has_new_template = live.and_then(Pods::of).is_none_or(|old| !old.template.equals_unmarked(pods.template));
    if count(workload) == 0 || !grows && !has_new_template {
        return;
    }
    let mut pod = pod_of(workload, pods, namespace.unwrap_or_default());
    let mut is_whole = leave_out_new_objects(cluster, &mut pod, namespace);
    // `dangling-reference` reports what the cluster lacks.
    for (field, group, kind) in NEEDED {
        let name = pod.get("spec").get(field).as_str().filter(|name| !name.is_empty());
        if name.is_some_and(|name| {
            cluster.view.get((group, kind), namespace.unwrap_or_default(), name, Detail::Whole).is_absent()
        }) {
            pod.get_mut("spec").map(|spec| spec.take(field));
            is_whole = false;
        }
    }
    let write = Write::Create { body: request::text(&pod), refuses_unknown_fields: false };
    let Some((answer, stored)) = cluster.view.dry_run(api, namespace, write) else { return };
    let refused = Refused { cluster, change, namespace, answer, objects: [&pod, change.after()] };
    // A rollout can make room by stopping an old pod first.
    let may_have_room = || {
        let frees = |kind| cluster.same_plan.frees_quota(kind, namespace.unwrap_or_default(), change);
        let is_replaced = change.old.is_some() && change.operation != Operation::Update;
        let replaces_pods = live.is_some() && has_new_template;
        replaces_pods || is_replaced || ["DaemonSet", "Deployment", "Job", "Pod", "StatefulSet"].into_iter().any(frees)
    };
    match sort_of(answer) {
        _ if stored.is_some() => prediction.are_pods_admitted = true,
        Refusal::Quota if may_have_room() => prediction.are_pods_admitted = true,
        Refusal::Inconclusive(reason) => cluster.view.note_untried(format!("the pods of {}", change.label()), reason),
        Refusal::Policy if !is_whole && is_about_left_out(answer) => {
            cluster.view.note_untried(format!("the pods of {}", change.label()), NEEDS_NEW_OBJECT)
        }
        Refusal::Exists | Refusal::Conflict => {}
        Refusal::Invalid => {
            let description = format!("refuses such a pod in a dry run: {}", refused.quoted());
            let problem = Problem::new(
                ProblemKind::PodsRefused,
                Path::default(),
                description,
                "Correct the pod template as the message asks.",
            );
            prediction.problems.push(problem.resting_on(Basis::DryRun));
        }
        _ => prediction.problems.push(refused.by_admission(ProblemKind::PodsRefused, "refuses such a pod")),
    }
    if grows {
        prediction.problems.extend(refused_claim(cluster, change, namespace, workload, count(workload) - 1));
    }
}

/// A StatefulSet's controller creates a pod's claims first, and no pod without them.
fn refused_claim(
    cluster: &LiveCluster,
    change: &DiffedChange,
    namespace: Option<&str>,
    workload: &Value,
    ordinal: i64,
) -> Option<Problem> {
    let (api, in_namespace) = (cluster.view.api("", CLAIM)?, namespace?);
    workload.at("spec.volumeClaimTemplates").items().iter().find_map(|template| {
        let name =
            format!("{}-{}-{ordinal}", template.at("metadata.name").as_str()?, workload.at("metadata.name").as_str()?);
        let is_free = cluster.view.get(("", CLAIM), in_namespace, &name, Detail::Whole).is_absent();
        let mut claim = Some(template.clone()).filter(|_| is_free)?;
        for (field, text) in
            [("apiVersion", "v1"), ("kind", CLAIM), ("metadata.name", &name), ("metadata.namespace", in_namespace)]
        {
            claim.set(field, text.into());
        }
        let write = Write::Create { body: request::text(&claim), refuses_unknown_fields: false };
        let (answer, None) = cluster.view.dry_run(api, namespace, write)? else { return None };
        let is_refused = match sort_of(answer) {
            Refusal::Quota => !cluster.same_plan.frees_quota(CLAIM, in_namespace, change),
            sort => sort == Refusal::Plugin,
        };
        let refused = Refused { cluster, change, namespace, answer, objects: [&claim, change.after()] };
        is_refused.then(|| refused.by_admission(ProblemKind::PodsRefused, "refuses a pod's claim"))
    })
}

/// Whether a policy may refuse a pod only because a field was left out of its dry run.
pub fn is_about_left_out(answer: &Answer) -> bool {
    let message = answer.message().to_lowercase().replace([' ', '-', '_'], "");
    ["serviceaccount", "priority", "runtimeclass"].iter().any(|words| message.contains(words))
}

/// Takes out of a Pod what the same plan creates, so that admission goes on to its other checks. Returns whether the object
/// is still whole.
pub fn leave_out_new_objects(cluster: &LiveCluster, object: &mut Value, namespace: Option<&str>) -> bool {
    let is_pod = object.get("kind").as_str() == Some("Pod");
    let Some(spec) = object.get_mut("spec").filter(|_| is_pod) else { return true };
    let mut is_whole = true;
    for (field, group, kind) in NEEDED {
        let namespace = namespace.filter(|_| group.is_empty());
        if spec.get(field).as_str().is_some_and(|name| cluster.same_plan.creates(kind, namespace, name)) {
            spec.take(field);
            is_whole = false;
        }
    }
    is_whole
}

/// The pod as the workload's controller would make it.
fn pod_of(workload: &Value, pods: Pods<'_>, namespace: &str) -> Value {
    let map = |fields: Vec<(&str, Value)>| Value::Map(Map::from_iter(fields));
    let name = workload.at("metadata.name").as_str().unwrap_or("pod");
    let (api_version, kind) = match workload.get("kind").as_str().unwrap_or_default() {
        "Deployment" => ("apps/v1", "ReplicaSet"),
        "CronJob" => ("batch/v1", "Job"),
        kind => (workload.get("apiVersion").as_str().unwrap_or_default(), kind),
    };
    // A policy may refuse a pod that has no controller.
    let owner =
        [("apiVersion", api_version), ("kind", kind), ("name", name), ("uid", "00000000-0000-0000-0000-000000000000")];
    let owner =
        map(owner.into_iter().map(|(key, text)| (key, text.into())).chain([("controller", true.into())]).collect());
    // A Job's own labels hold a uid that is new in every dry run.
    let labels = pods.labels().entries().filter(|(key, _)| !key.ends_with("controller-uid"));
    let metadata = map(vec![
        ("annotations", pods.template.at("metadata.annotations").clone()),
        ("generateName", format!("{}-", name.trim_end_matches('.')).as_str().into()),
        ("labels", map(labels.map(|(key, value)| (key, value.clone())).collect())),
        ("namespace", namespace.into()),
        ("ownerReferences", Value::List(vec![owner])),
    ]);
    let claims: Vec<&Value> =
        workload.at("spec.volumeClaimTemplates").items().iter().map(|it| it.at("metadata.name")).collect();
    let of_claim = |name: &&Value| {
        map(vec![("name", (*name).clone()), ("persistentVolumeClaim", map(vec![("claimName", (*name).clone())]))])
    };
    let own = pods.spec().get("volumes").items().iter().filter(|volume| !claims.contains(&volume.get("name")));
    let mut spec = pods.spec().clone();
    spec.set("volumes", Value::List(claims.iter().map(of_claim).chain(own.cloned()).collect()));
    map(vec![("apiVersion", "v1".into()), ("kind", "Pod".into()), ("metadata", metadata), ("spec", spec)])
}
