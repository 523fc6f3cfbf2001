//! What the API server's validation refuses.
//!
//! What it demands of single fields comes from a table that dry runs produced. What relates one field to
//! another is written out here, a function for each type. A check says nothing of a value that is not known.

mod access;
mod at;
mod autoscaling;
mod check;
mod container;
mod cron;
mod fields;
mod homes;
mod ingress;
mod job;
mod metadata;
mod pod;
mod resources;
mod scheduling;
mod service;
mod storage;
mod syntax;
mod versions;
mod workload;

use at::At;
use check::Check;
pub use syntax::Syntax;

use super::{Objection, Sort};
use crate::config::Config;
use crate::plan::Operation;
use crate::report::Route;
use crate::schema;
use crate::subject::Subject;
use crate::value::Value;

/// What the server refuses in `object`. Nothing counts that is also true of `old`: the server has taken that.
pub fn objections(subject: &Subject, object: &Value, old: Option<&Value>, config: &Config) -> Vec<Objection> {
    let unchanged = old.filter(|_| subject.operation == Operation::Update).unwrap_or(&Value::Null);
    let mut found = of_built_in(subject, object, unchanged, config);
    if let Some(old) = old.filter(|_| !found.is_empty()) {
        drop_accepted(&mut found, &of_built_in(subject, old, &Value::Null, config));
    }
    let api_version = object.get("apiVersion");
    // The other routes asked the cluster while they planned.
    if matches!(subject.route, Route::Typed | Route::Kubectl) && subject.before().get("apiVersion") != api_version {
        found.extend(
            api_version
                .as_str()
                .and_then(|it| versions::removed(it, subject.kind(), config.kubernetes_version.is_some())),
        );
    }
    found
}

/// All that is wrong with an object, but for the parts that are as in `unchanged`.
pub fn of_built_in(subject: &Subject, object: &Value, unchanged: &Value, config: &Config) -> Vec<Objection> {
    let mut check = Check::new(subject, object, config.kubernetes_version.map(|version| version.0));
    let root = At::root(object);
    metadata::of_object(&mut check, &root, schema::is_namespaced(subject.group(), subject.kind()));
    if let Some(of) = object.get("apiVersion").as_str().and_then(|version| schema::exact_root(version, subject.kind()))
    {
        fields::walk(&mut check, &root, unchanged, of, None);
    }
    versions::doubt_neighbours(&mut check);
    let mut found = check.found;
    if subject.kind() == "DaemonSet" && object.at("spec.updateStrategy.type").as_str() == Some("OnDelete") {
        found.retain(|it| it.sort != Sort::Invalid || !it.path.is_within("spec.updateStrategy.rollingUpdate"));
    }
    found.retain(|objection| objection.sort != Sort::Missing || subject.route != Route::Patch);
    if subject.kind() == "StatefulSet" {
        found
            .iter_mut()
            .filter(|it| matches!(it.sort, Sort::Invalid | Sort::Missing))
            .for_each(versions::in_stateful_set);
    }
    found
}

pub fn of_custom_metadata(subject: &Subject) -> Vec<Objection> {
    let [mut found, accepted] = [subject.after(), subject.before()].map(|object| {
        let mut check = Check::new(subject, object, None);
        metadata::of_object(&mut check, &At::root(object), None);
        check.found
    });
    drop_accepted(&mut found, &accepted);
    found
}

/// The helm provider writes a hash in place of a sensitive value.
pub fn is_redacted(value: &Value) -> bool {
    value.as_str().is_some_and(|text| text.contains("(sensitive value"))
}

fn drop_accepted(found: &mut Vec<Objection>, accepted: &[Objection]) {
    let sameness = |objection: &Objection| (objection.path.to_string(), objection.problem.clone());
    let mut seen: foldhash::HashSet<_> = accepted.iter().map(sameness).collect();
    found.retain(|objection| seen.insert(sameness(objection)));
}

/// The checks that relate the fields of one type.
fn relate(check: &mut Check, at: &At, type_name: &str) {
    let related: fn(&mut Check, &At) = match type_name {
        "AppArmorProfile" | "SeccompProfile" => container::profile,
        "ClusterRoleBinding" | "RoleBinding" => access::binding,
        "ConfigMap" => storage::config_map,
        "Container" => container::container,
        "CronJobSpec" => cron::spec,
        "CustomResourceDefinition" => access::definition,
        "CSIDriverSpec" => storage::driver,
        "CSIPersistentVolumeSource" | "CSIVolumeSource" => storage::csi_source,
        "DaemonSet" | "Deployment" | "ReplicaSet" | "StatefulSet" => workload::workload,
        "DownwardAPIVolumeFile" => pod::downward_file,
        "EndpointSlice" => service::endpoint_slice,
        "EndpointSubset" => service::endpoint_subset,
        "EnvFromSource" => container::env_from,
        "EnvVar" => container::env,
        "HorizontalPodAutoscalerSpec" => autoscaling::spec,
        "HPAScalingRules" => autoscaling::scaling_rules,
        "HTTPGetAction" | "TCPSocketAction" | "GRPCAction" => |check, at| check.port(&at.get("port")),
        "HTTPIngressPath" => ingress::path,
        "Ingress" => ingress::ingress,
        "IngressBackend" => ingress::backend,
        "IngressClassSpec" => ingress::class,
        "IPBlock" => ingress::ip_block,
        "ISCSIPersistentVolumeSource" | "ISCSIVolumeSource" => storage::iscsi_source,
        "Job" | "CronJob" => job::job,
        // The server leaves a metric's selector to the metrics API.
        "LabelSelector" if check.kind != "HorizontalPodAutoscaler" => metadata::selector,
        "LifecycleHandler" => |check, at| check.exactly_one(at, &["exec", "httpGet", "tcpSocket", "sleep"]),
        "LimitRangeItem" => resources::limit_range_item,
        "LimitRangeSpec" => |check, at| check.unique(at.items("limits"), "type"),
        "MetricSpec" => autoscaling::metric,
        "MutatingWebhookConfiguration" | "ValidatingWebhookConfiguration" => access::webhooks,
        "NetworkPolicyPeer" => ingress::peer,
        "NetworkPolicyPort" => ingress::policy_port,
        "NetworkPolicySpec" => ingress::policy,
        "NodeSelectorTerm" => scheduling::node_selector_term,
        "Overhead" => |check, at| resources::amounts(check, at, "podFixed"),
        "PersistentVolumeClaimSpec" => storage::claim,
        "PersistentVolumeSpec" => storage::volume,
        "PodAffinityTerm" | "TopologySpreadConstraint" => scheduling::label_keys,
        "PodDisruptionBudgetSpec" => autoscaling::budget,
        "PodDNSConfig" => pod::dns,
        "PodSpec" => pod::spec,
        "PodTemplateSpec" => |check, at| metadata::labels_and_annotations(check, &at.get("metadata")),
        "PolicyRule" => access::rule,
        "PriorityClass" => workload::priority_class,
        "Probe" => container::probe,
        "ReplicationController" => workload::replication_controller,
        "PodResourceClaim" => pod::resource_claim,
        "ResourceFieldSelector" => container::resource_field,
        "ResourceQuotaSpec" => resources::quota,
        "ResourceRequirements" => resources::requirements,
        "RuleWithOperations" => access::webhook_rule,
        "Scheduling" => |check, at| metadata::labels(check, at, "nodeSelector"),
        "Secret" => storage::secret,
        "SecurityContext" => container::security_context,
        "ServiceSpec" => service::spec,
        "StorageClass" => storage::class,
        "Toleration" => scheduling::toleration,
        "Volume" => pod::volume,
        _ => return,
    };
    related(check, at);
}
