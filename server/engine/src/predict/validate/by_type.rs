//! Maps each type in Kubernetes' schema to the function that validates it.

use super::check::Check;
use super::cursor::Cursor;
use super::{
    access, admission, autoscaling, cel, container, crd, cron, devices, flow_control, ingress, job, metadata, pod,
    resources, scheduling, service, storage, volume_sources, workload,
};

/// Runs the checks that involve several fields of one type.
pub fn check_type(check: &mut Check, at: &Cursor, type_name: &str) {
    let validate: fn(&mut Check, &Cursor) = match type_name {
        "AggregationRule" => access::aggregation,
        "APIService" => admission::api_service,
        "AppArmorProfile" | "SeccompProfile" => container::profile,
        "AzureDiskVolumeSource" => volume_sources::azure_disk,
        "CertificateSigningRequestSpec" => access::signing_request,
        "ClusterRoleBinding" | "RoleBinding" => access::binding,
        "ConfigMap" => storage::config_map,
        "Container" => container::container,
        "ControllerRevision" => |check, at| check.require(at, "data", ""),
        "CronJobSpec" => cron::spec,
        "CSINodeSpec" => storage::node_drivers,
        "CSIStorageCapacity" => |check, at| resources::not_negative(check, &at.get("capacity")),
        "CustomResourceColumnDefinition" => crd::column,
        "CustomResourceDefinition" => crd::definition,
        "CSIDriverSpec" => storage::driver,
        "CSIPersistentVolumeSource" | "CSIVolumeSource" => volume_sources::csi,
        "CustomResourceSubresourceScale" => crd::scale,
        "DaemonSet" | "Deployment" | "ReplicaSet" | "StatefulSet" => workload::workload,
        "DeviceClaim" => devices::claim,
        "DeviceClaimConfiguration" | "DeviceClassConfiguration" => devices::configuration,
        "DeviceSelector" => |check, at| {
            check.require(at, "cel.expression", "");
            cel::expression(check, &at.get("cel.expression"), cel::OF_DEVICE);
        },
        "MatchCondition" if check.kind.ends_with("WebhookConfiguration") => {
            |check, at| cel::expression(check, &at.get("expression"), cel::OF_WEBHOOK)
        }
        "AuditAnnotation" | "MatchCondition" | "Validation" | "Variable" => |check, at| {
            for name in ["expression", "messageExpression", "valueExpression"] {
                cel::expression(check, &at.get(name), cel::OF_POLICY);
            }
        },
        "DownwardAPIVolumeFile" => pod::downward_file,
        "EndpointAddress" => |check, at| service::reachable(check, &at.get("ip")),
        "EndpointSlice" => service::endpoint_slice,
        "EndpointSubset" => service::endpoint_subset,
        "EnvFromSource" => container::env_from,
        "EnvVar" => container::env,
        "FCVolumeSource" => volume_sources::fibre_channel,
        "FlowSchema" => flow_control::schema,
        "HorizontalPodAutoscalerSpec" => autoscaling::spec,
        "HPAScalingRules" => autoscaling::scaling_rules,
        "HTTPGetAction" | "TCPSocketAction" | "GRPCAction" => |check, at| check.port(&at.get("port")),
        "HTTPIngressPath" => ingress::path,
        "Ingress" => ingress::ingress,
        "IngressBackend" => ingress::backend,
        "IngressClassSpec" => ingress::class,
        "IPBlock" => ingress::ip_block,
        "ISCSIPersistentVolumeSource" | "ISCSIVolumeSource" => volume_sources::iscsi,
        "Job" | "CronJob" => job::job,
        "KeyToPath" => volume_sources::file,
        // The server leaves a metric's selector to the metrics API.
        "LabelSelector" if check.kind != "HorizontalPodAutoscaler" => metadata::selector,
        "LifecycleHandler" => |check, at| check.exactly_one(at, &["exec", "httpGet", "tcpSocket", "sleep"]),
        "LimitRangeItem" => resources::limit_range_item,
        "LimitRangeSpec" => |check, at| check.unique(at.items("limits"), "type"),
        "MetricSpec" => autoscaling::metric,
        "MutatingWebhookConfiguration" | "ValidatingWebhookConfiguration" => admission::webhooks,
        "NetworkPolicyPeer" => ingress::peer,
        "NetworkPolicyPort" => ingress::policy_port,
        "NetworkPolicySpec" => ingress::policy,
        "NodeSelectorTerm" => scheduling::node_selector_term,
        "NodeSpec" => scheduling::node,
        "Overhead" => |check, at| resources::amounts(check, at, "podFixed"),
        "PersistentVolumeClaimSpec" => storage::claim,
        "PersistentVolumeSpec" => storage::volume,
        "Pod" => pod::annotations,
        "PodAffinityTerm" | "TopologySpreadConstraint" => scheduling::label_keys,
        "PodDisruptionBudgetSpec" => autoscaling::budget,
        "PodDNSConfig" => pod::dns,
        "PodSecurityContext" => container::identities,
        "PodSpec" => pod::spec,
        "PodTemplate" => |check, at| check.require(at, "template.spec", ""),
        "PodTemplateSpec" => |check, at| {
            metadata::labels_and_annotations(check, &at.get("metadata"));
            pod::annotations(check, at);
        },
        "PolicyRule" => access::rule,
        "PolicyRulesWithSubjects" => flow_control::rules,
        "PriorityClass" => workload::priority_class,
        "PriorityLevelConfiguration" => flow_control::priority_level,
        "Probe" => container::probe,
        "QuobyteVolumeSource" => volume_sources::quobyte,
        "ReplicationController" => workload::replication_controller,
        "PodResourceClaim" => pod::resource_claim,
        "ResourceFieldSelector" => container::resource_field,
        "ResourceQuotaSpec" => resources::quota,
        "ResourceRequirements" => resources::requirements,
        "NamedRuleWithOperations" | "RuleWithOperations" => admission::rule,
        "ResourceSliceSpec" => devices::slice,
        "Scheduling" => scheduling::runtime_class,
        "Secret" => storage::secret,
        "SecurityContext" => container::security_context,
        "Service" => service::source_ranges,
        "ServiceCIDRSpec" => service::address_ranges,
        "ServiceSpec" => service::spec,
        "StorageClass" => storage::class,
        "Toleration" => scheduling::toleration,
        "ValidatingAdmissionPolicyBindingSpec" => admission::policy_binding,
        "ValidatingAdmissionPolicySpec" => admission::policy,
        "Volume" => pod::volume,
        "VolumeAttachmentSource" => |check, at| check.exactly_one(at, &["persistentVolumeName", "inlineVolumeSpec"]),
        "VolumeAttributesClass" => storage::attributes_class,
        "WebhookClientConfig" => admission::client,
        _ => return,
    };
    validate(check, at);
}
