//! The exceptions that `typed` needs, where the provider's names and values do not follow from Kubernetes' own. Each
//! one comes from the provider's source.

/// Resources that are not one whole object of one kind. The engine has a route of its own for them.
pub const NOT_TYPED: &[&str] =
    &["annotations", "config_map_v1_data", "env", "labels", "manifest", "node_taint", "secret_v1_data"];

/// Resources whose name does not give their API version and kind: resource, apiVersion, kind, and the served
/// apiVersion whose types describe it best.
pub const RESOURCES: &[(&str, &str, &str, &str)] = &[
    (
        "certificate_signing_request",
        "certificates.k8s.io/v1beta1",
        "CertificateSigningRequest",
        "certificates.k8s.io/v1",
    ),
    ("cron_job", "batch/v1beta1", "CronJob", "batch/v1"),
    ("csi_driver", "storage.k8s.io/v1beta1", "CSIDriver", "storage.k8s.io/v1"),
    ("default_service_account", "v1", "ServiceAccount", "v1"),
    ("default_service_account_v1", "v1", "ServiceAccount", "v1"),
    // It is autoscaling/v1 unless it has metrics or a behaviour, which the engine looks for.
    ("horizontal_pod_autoscaler", "autoscaling/v1", "HorizontalPodAutoscaler", "autoscaling/v2"),
    ("horizontal_pod_autoscaler_v2", "autoscaling/v2", "HorizontalPodAutoscaler", "autoscaling/v2"),
    ("horizontal_pod_autoscaler_v2beta2", "autoscaling/v2beta2", "HorizontalPodAutoscaler", "autoscaling/v2"),
    ("ingress", "extensions/v1beta1", "Ingress", "networking.k8s.io/v1"),
    ("pod_disruption_budget", "policy/v1beta1", "PodDisruptionBudget", "policy/v1"),
    ("pod_security_policy", "policy/v1beta1", "PodSecurityPolicy", ""),
    ("pod_security_policy_v1beta1", "policy/v1beta1", "PodSecurityPolicy", ""),
    ("validating_admission_policy_v1", ADMISSION, "ValidatingAdmissionPolicy", ADMISSION),
];
const ADMISSION: &str = "admissionregistration.k8s.io/v1";

/// Attributes that only Terraform reads, and that are not part of the object.
pub const SETTINGS: &[&str] = &[
    "auto_approve",
    "binary_data_wo_revision",
    "data_wo_revision",
    "target_state",
    "timeouts",
    "wait_for_completion",
    "wait_for_default_service_account",
    "wait_for_load_balancer",
    "wait_for_rollout",
    "wait_for_service_account_token",
    "wait_until_bound",
];

/// What the provider reads back, and write-only attributes, which a plan never holds.
pub const OUTPUTS: &[&str] =
    &["binary_data_wo", "certificate", "data_wo", "default_secret_name", "id", "status", "token"];

/// Metadata that the server keeps.
pub const SERVER_METADATA: &[&str] = &["generation", "resource_version", "uid"];

/// Type, attribute, field. The type is empty for one that the server no longer serves.
pub const NAMES: &[(&str, &str, &str)] = &[
    ("AzureDiskVolumeSource", "data_disk_uri", "diskURI"),
    ("DaemonSetSpec", "strategy", "updateStrategy"),
    ("GlusterfsPersistentVolumeSource", "endpoints_name", "endpoints"),
    ("GlusterfsVolumeSource", "endpoints_name", "endpoints"),
    ("RBDPersistentVolumeSource", "ceph_monitors", "monitors"),
    ("RBDPersistentVolumeSource", "rados_user", "user"),
    ("RBDPersistentVolumeSource", "rbd_image", "image"),
    ("RBDPersistentVolumeSource", "rbd_pool", "pool"),
    ("RBDVolumeSource", "ceph_monitors", "monitors"),
    ("RBDVolumeSource", "rados_user", "user"),
    ("RBDVolumeSource", "rbd_image", "image"),
    ("RBDVolumeSource", "rbd_pool", "pool"),
    ("StorageClass", "storage_provisioner", "provisioner"),
    // The provider takes these, but the type has no such field, so they are never sent.
    ("AzureFileVolumeSource", "secret_namespace", "secretNamespace"),
    ("LocalObjectReference", "namespace", "namespace"),
    ("Volume", "local", "local"),
    // Fields of other API versions than the one whose types are used.
    ("HorizontalPodAutoscalerSpec", "target_cpu_utilization_percentage", "targetCPUUtilizationPercentage"),
    ("IngressBackend", "service_name", "serviceName"),
    ("IngressBackend", "service_port", "servicePort"),
    ("IngressSpec", "backend", "backend"),
    ("", "host_ipc", "hostIPC"),
    ("", "host_pid", "hostPID"),
    ("", "range", "ranges"),
    ("", "service_name", "serviceName"),
    ("", "service_port", "servicePort"),
];

/// Type, attribute, field, conversion: for values that are not passed on as they are.
pub const CONVERSIONS: &[(&str, &str, &str, &str)] = &[
    ("APIServiceSpec", "ca_bundle", "caBundle", "base64"),
    ("CertificateSigningRequestSpec", "request", "request", "base64"),
    ("LabelSelector", "label_selector", "", "inline"),
    ("PersistentVolumeSpec", "persistent_volume_source", "", "inline"),
    ("Secret", "binary_data", "data", "plain"),
    ("Secret", "data", "data", "base64"),
    ("WebhookClientConfig", "ca_bundle", "caBundle", "base64"),
    // One `sources` block can hold several sources of each sort, and Kubernetes lists each on its own.
    ("ProjectedVolumeSource", "sources", "sources", "sources"),
];

/// File modes, which the provider takes as octal text.
pub const OCTAL: &[&str] = &["default_mode", "mode"];

/// Numbers that the provider leaves out when they are 0, though the server would take a 0 differently.
pub const ZERO_UNSENT: &[(&str, &str)] = &[
    ("CertificateSigningRequestSpec", "expiration_seconds"),
    ("CronJobSpec", "starting_deadline_seconds"),
    ("HorizontalPodAutoscalerSpec", "min_replicas"),
    ("HorizontalPodAutoscalerSpec", "target_cpu_utilization_percentage"),
    ("JobSpec", "active_deadline_seconds"),
    // These two are sent for an Indexed Job, which the engine looks for.
    ("JobSpec", "backoff_limit_per_index"),
    ("JobSpec", "max_failed_indexes"),
    ("JobSpec", "completions"),
    ("MetricTarget", "average_utilization"),
    ("NetworkPolicyPort", "end_port"),
    ("PodSpec", "active_deadline_seconds"),
    ("ServiceBackendPort", "number"),
    ("TokenRequestSpec", "expiration_seconds"),
    ("TopologySpreadConstraint", "min_domains"),
];

/// Attributes for which the provider sends `false` or 0 when they are left out, and the server keeps that.
pub const ZERO_SENT: &[(&str, &str)] = &[
    ("CSIVolumeSource", "read_only"),
    ("ConfigMap", "immutable"),
    ("ConfigMapEnvSource", "optional"),
    ("ConfigMapKeySelector", "optional"),
    ("ConfigMapProjection", "optional"),
    ("ConfigMapVolumeSource", "optional"),
    ("EndpointConditions", "ready"),
    ("EndpointConditions", "serving"),
    ("EndpointConditions", "terminating"),
    ("HPAScalingRules", "stabilization_window_seconds"),
    ("JobSpec", "manual_selector"),
    ("PodSecurityContext", "run_as_non_root"),
    ("Secret", "immutable"),
    ("SecretEnvSource", "optional"),
    ("SecretKeySelector", "optional"),
    ("SecretProjection", "optional"),
    ("SecretVolumeSource", "optional"),
    ("SecurityContext", "run_as_non_root"),
    ("WindowsSecurityContextOptions", "host_process"),
];

/// Blocks that the provider computes when they are left out. Its JSON schema says so only of attributes.
pub const COMPUTED_BLOCKS: &[(&str, &str)] = &[
    ("ClusterRole", "rule"),
    ("Container", "resources"),
    ("DaemonSetSpec", "strategy"),
    ("DaemonSetUpdateStrategy", "rolling_update"),
    ("DeploymentSpec", "strategy"),
    ("DeploymentStrategy", "rolling_update"),
    ("HorizontalPodAutoscalerSpec", "behavior"),
    ("JobSpec", "selector"),
    ("PersistentVolumeSpec", "claim_ref"),
    ("PodSpec", "host_aliases"),
    ("PodSpec", "image_pull_secrets"),
    ("PodSpec", "readiness_gate"),
    ("PodSpec", "security_context"),
    ("ServiceSpec", "session_affinity_config"),
    ("SessionAffinityConfig", "client_ip"),
    ("StatefulSetSpec", "persistent_volume_claim_retention_policy"),
    ("TokenRequest", "spec"),
    ("TokenRequestSpec", "bound_object_ref"),
    ("PersistentVolumeSpec", "node_affinity"),
];
