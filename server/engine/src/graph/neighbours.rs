//! Asks the cluster for the objects that the plan's changes rely on, and for those that rely on the changes.
//!
//! Lists stay within the namespaces that the plan changes. Only a change to something that the whole cluster shares, such
//! as a CRD or a node port, lists a kind in every namespace.

use super::{Graph, Key, Need, Node, Part, Reference, Relation};
use crate::evidence::cluster::{Detail, Filter};
use crate::kube::schema;
use crate::objects::{ClusterView, Clusters, Lookup};
use crate::predict::PredictedChange;
use crate::report::Route;

type Kind = (&'static str, &'static str);

const RBAC: &str = "rbac.authorization.k8s.io";
const GATEWAY_API: &str = "gateway.networking.k8s.io";
const SERVICE: Kind = ("", "Service");
const INGRESS: Kind = ("networking.k8s.io", "Ingress");
const CLAIM: Kind = ("", "PersistentVolumeClaim");
const STORAGE_CLASS: Kind = ("storage.k8s.io", "StorageClass");
const BINDINGS: [Kind; 2] = [(RBAC, "RoleBinding"), (RBAC, "ClusterRoleBinding")];
const LIMITS: [Kind; 2] = [("", "LimitRange"), ("", "ResourceQuota")];
const WORKLOADS: [Kind; 6] = [
    ("apps", "Deployment"),
    ("apps", "StatefulSet"),
    ("apps", "DaemonSet"),
    ("batch", "CronJob"),
    ("batch", "Job"),
    ("", "Pod"),
];
const AROUND_WORKLOADS: [Kind; 4] = [
    SERVICE,
    ("autoscaling", "HorizontalPodAutoscaler"),
    ("keda.sh", "ScaledObject"),
    ("policy", "PodDisruptionBudget"),
];
const ROUTES: [Kind; 3] = [INGRESS, (GATEWAY_API, "HTTPRoute"), (GATEWAY_API, "GRPCRoute")];
const SERVICE_CALLERS: [Kind; 3] = [
    ("admissionregistration.k8s.io", "MutatingWebhookConfiguration"),
    ("admissionregistration.k8s.io", "ValidatingWebhookConfiguration"),
    ("apiregistration.k8s.io", "APIService"),
];

pub fn ask_for_neighbours(graph: &Graph<'_>, changes: &[PredictedChange], clusters: &Clusters<'_>) {
    for change in changes.iter().filter(|it| it.is_acted_on() && !matches!(it.route, Route::Other | Route::HelmRelease))
    {
        let Some(view) = clusters.of(change) else { continue };
        if let Some(new) = graph.after.node(change) {
            what_it_needs(view, graph, new);
        }
        if let Some(old) = graph.before.node(change) {
            what_needs_it(view, old);
        }
    }
}

/// The target of a reference in the cluster. A Secret's keys are read only if the reference names one.
pub fn look_up<'v>(view: &'v ClusterView<'_>, reference: &Reference<'_>) -> Lookup<'v> {
    let Key { group, kind, namespace, name, .. } = reference.target;
    let detail = match (kind, reference.part) {
        ("ConfigMap" | "Secret", Part::Entry(_)) => Detail::WithoutValues,
        ("ConfigMap" | "Secret", _) => Detail::Metadata,
        _ => Detail::Whole,
    };
    view.get((group, kind), namespace, name, detail)
}

fn list(view: &ClusterView<'_>, kinds: &[Kind], namespace: Option<&str>) {
    for kind in kinds {
        view.list(*kind, namespace, Detail::Whole, Filter::None);
    }
}

fn what_it_needs<'a>(view: &ClusterView<'_>, graph: &Graph<'a>, node: &Node<'a>) {
    let (change, namespace) = (node.change, Some(node.key.namespace));
    for reference in &node.references {
        let is_used = reference.need != Need::Optional || reference.relation == Relation::Uses;
        if is_used && graph.after.find(reference.target).is_none() {
            look_up(view, reference);
        }
    }
    list(view, &LIMITS, namespace);
    let has = |dotted: &str| !node.body.at(dotted).is_empty();
    match (node.key.group, node.key.kind) {
        SERVICE => {
            let ports = node.body.at("spec.ports").items().iter();
            let has_node_port = has("spec.healthCheckNodePort")
                || ports.into_iter().any(|port| port.get("nodePort").as_i64() > Some(0));
            let is_new = |dotted| change.old.is_none() || change.changes(dotted);
            if has_node_port && is_new("spec") {
                view.list(SERVICE, None, Detail::Whole, Filter::Fields("spec.type!=ClusterIP".into()));
            }
            if let Some(address) = node
                .body
                .at("spec.clusterIP")
                .as_str()
                .filter(|it| is_new("spec.clusterIP") && it.parse::<std::net::IpAddr>().is_ok())
            {
                view.list(SERVICE, None, Detail::Whole, Filter::Fields(format!("spec.clusterIP={address}")));
            }
        }
        CLAIM => list(view, &[STORAGE_CLASS], None),
        ("scheduling.k8s.io", "PriorityClass") if node.body.get("globalDefault").is_true() => {
            list(view, &[("scheduling.k8s.io", "PriorityClass")], None)
        }
        ("", "LimitRange" | "ResourceQuota")
        | ("policy", "PodDisruptionBudget")
        | ("networking.k8s.io", "NetworkPolicy") => list(view, &WORKLOADS, namespace),
        ("", "Namespace") if change.changes("metadata.labels") => list(view, &WORKLOADS, Some(node.key.name)),
        _ => {}
    }
}

fn what_needs_it(view: &ClusterView<'_>, node: &Node<'_>) {
    let (change, namespace) = (node.change, Some(node.key.namespace));
    let is_lost = change.loses_old();
    match (node.key.group, node.key.kind) {
        _ if node.pods.is_some() => {
            list(view, &AROUND_WORKLOADS, namespace);
            let may_lose_pods =
                is_lost || change.changes("spec.template.metadata.labels") || change.changes("spec.replicas");
            if may_lose_pods {
                list(view, &WORKLOADS, namespace);
                list(view, &ROUTES, namespace);
            }
        }
        ("", "ConfigMap" | "Secret") => {
            list(view, &WORKLOADS, namespace);
            if node.key.kind == "Secret" {
                list(view, &[INGRESS, (GATEWAY_API, "Gateway"), ("", "ServiceAccount")], namespace);
            }
        }
        ("", "ServiceAccount") => list(view, &WORKLOADS, namespace),
        ("", "LimitRange") if is_lost => list(view, &[&WORKLOADS[..], &LIMITS].concat(), namespace),
        CLAIM if is_lost => {
            list(view, &WORKLOADS, namespace);
            list(view, &[STORAGE_CLASS], None);
            if let Some(volume) = change.live.as_ref().and_then(|live| live.at("spec.volumeName").as_str()) {
                view.get(("", "PersistentVolume"), "", volume, Detail::Whole);
            }
        }
        SERVICE if is_lost || change.changes("spec") => {
            list(view, &WORKLOADS, namespace);
            list(view, &ROUTES, namespace);
            list(view, if is_lost { &SERVICE_CALLERS } else { &[] }, None);
        }
        (RBAC, "RoleBinding" | "ClusterRoleBinding") if is_lost || change.changes("subjects") => {
            for account in node.references.iter().filter(|reference| reference.relation == Relation::Binds) {
                list(view, &WORKLOADS, Some(account.target.namespace));
                list(view, &BINDINGS, Some(account.target.namespace));
            }
        }
        ("apiextensions.k8s.io", "CustomResourceDefinition") if is_lost || change.changes("spec.versions") => {
            let text = |dotted| node.body.at(dotted).as_str().unwrap_or_default();
            view.list((text("spec.group"), text("spec.names.kind")), None, Detail::Whole, Filter::None);
        }
        ("networking.k8s.io", "NetworkPolicy") => list(view, &[("networking.k8s.io", "NetworkPolicy")], namespace),
        _ if !is_lost => {}
        ("", "Namespace") => contents(view, node.key.name),
        (RBAC, "Role") => list(view, &BINDINGS[..1], namespace),
        (RBAC, "ClusterRole") => list(view, &BINDINGS, None),
        ("networking.k8s.io", "IngressClass") => list(view, &[INGRESS], None),
        (GATEWAY_API, "Gateway") => list(view, &ROUTES[1..], None),
        ("scheduling.k8s.io", "PriorityClass") | ("node.k8s.io", "RuntimeClass") => list(view, &WORKLOADS[..4], None),
        STORAGE_CLASS => list(view, &[("apps", "StatefulSet")], None),
        _ => {}
    }
}

/// What a namespace takes along when it is deleted.
fn contents(view: &ClusterView<'_>, namespace: &str) {
    list(view, &WORKLOADS, Some(namespace));
    list(view, &[SERVICE, INGRESS, CLAIM], Some(namespace));
    let is_custom = |group: &str, kind: &str| {
        schema::is_namespaced(group, kind).is_none() && group != "metrics.k8s.io" && group.contains('.')
    };
    let custom = view.cluster.apis.iter().filter(|api| api.is_namespaced && is_custom(api.group(), &api.kind));
    for kind in custom.map(|api| (api.group(), api.kind.as_str())).chain([("", "ConfigMap"), ("", "Secret")]) {
        view.list(kind, Some(namespace), Detail::Metadata, Filter::None);
    }
}
