//! A pod's spec: what ties its containers, volumes and scheduling together.

use super::at::At;
use super::check::{Check, listed};
use super::syntax::Syntax;
use super::{container, metadata};
use crate::report::code;
use crate::value::Value;

const DOWNWARD_FIELDS: [&str; 5] =
    ["metadata.annotations", "metadata.labels", "metadata.name", "metadata.namespace", "metadata.uid"];

pub fn spec(check: &mut Check, at: &At) {
    let containers = || at.items("initContainers").chain(at.items("containers"));
    check.unique(containers(), "name");
    check.unique(at.items("volumes"), "name");
    check.unique(at.items("schedulingGates"), "name");
    check.unique(at.items("securityContext.sysctls"), "name");
    check.unique_by(at.items("topologySpreadConstraints"), &[("topologyKey", ""), ("whenUnsatisfiable", "")]);
    check.forbid(at, "ephemeralContainers", "here: only `kubectl debug` adds them");
    metadata::labels(check, at, "nodeSelector");
    for container in containers() {
        mounts(check, at, &container);
        host_ports(check, at, &container);
        hooks(check, at, &container);
    }

    if at.text("dnsPolicy") == Some("None") {
        check.require(at, "dnsConfig.nameservers", " with `dnsPolicy: None`");
    }
    if at.items("dnsConfig.nameservers").count() > 3 {
        check.refuse(&at.get("dnsConfig.nameservers"), "has more than 3 servers", "Keep three.");
    }
    if at.is_true("hostPID") && at.is_true("shareProcessNamespace") {
        check.forbid(at, "shareProcessNamespace", "with `hostPID`");
    }
    if at.value.get("hostUsers").as_bool() == Some(false) {
        for shared in ["hostNetwork", "hostPID", "hostIPC"].into_iter().filter(|name| at.is_true(name)) {
            check.forbid(at, shared, "with `hostUsers: false`");
        }
    } else if !at.value.get("hostUsers").is_unknown() {
        for container in containers().filter(|it| it.text("securityContext.procMount") == Some("Unmasked")) {
            let fix = "Set `hostUsers: false` on the pod.";
            check
                .refuse(&container.get("securityContext.procMount"), "can be `Unmasked` only in a user namespace", fix)
                .since = Some(33);
        }
    }
    for constraint in at.items("topologySpreadConstraints") {
        if constraint.text("whenUnsatisfiable") == Some("ScheduleAnyway") {
            check.forbid(&constraint, "minDomains", "with `ScheduleAnyway`");
        }
    }
    operating_system(check, at);
}

fn mounts(check: &mut Check, pod: &At, container: &At) {
    let claims = if check.kind == "StatefulSet" { check.root.at("spec.volumeClaimTemplates") } else { &Value::Null };
    let volumes = pod.value.get("volumes");
    let names = volumes.items().iter().map(|volume| volume.at("name"));
    let names = names.chain(claims.items().iter().map(|claim| claim.at("metadata.name")));
    if volumes.is_unknown() || claims.is_unknown() || names.clone().any(|name| name.as_str().is_none()) {
        return;
    }
    for mount in container.items("volumeMounts").chain(container.items("volumeDevices")) {
        if mount.text("name").is_some_and(|wanted| names.clone().all(|name| name.as_str() != Some(wanted))) {
            let name = code(mount.value.get("name"));
            let fix = format!("Add a volume named {name} to the pod, or correct the name.");
            check.refuse(&mount.get("name"), format_args!("names the volume {name}, which the pod does not have"), fix);
        }
    }
    for device in container.items("volumeDevices") {
        let is_it = |volume: &At| volume.text("name").is_some() && volume.text("name") == device.text("name");
        if pod.items("volumes").any(|it| is_it(&it) && it.lacks("persistentVolumeClaim") && it.lacks("ephemeral")) {
            check.refuse(&device, "must name a volume that is a claim", "Mount it with `volumeMounts`.");
        }
    }
}

fn host_ports(check: &mut Check, pod: &At, container: &At) {
    check.unique_by(container.items("ports"), &[("hostPort", ""), ("protocol", "TCP"), ("hostIP", "")]);
    for port in container.items("ports").filter(|_| pod.is_true("hostNetwork")) {
        if port.number("hostPort").zip(port.number("containerPort")).is_some_and(|(host, own)| host != 0 && host != own)
        {
            check.refuse(&port.get("hostPort"), "must equal `containerPort` with `hostNetwork`", "Remove it.");
        }
    }
}

fn hooks(check: &mut Check, pod: &At, container: &At) {
    let Some(grace) = pod.number_or("terminationGracePeriodSeconds", 30).filter(|_| container.has("lifecycle")) else {
        return;
    };
    for sleep in ["lifecycle.preStop.sleep.seconds", "lifecycle.postStart.sleep.seconds"] {
        if container.number(sleep).is_some_and(|seconds| seconds > grace && grace >= 0) {
            let problem = "is longer than the pod's grace period";
            check.refuse(&container.get(sleep), problem, "Raise `terminationGracePeriodSeconds`, or sleep less.");
        }
    }
}

fn operating_system(check: &mut Check, pod: &At) {
    let (forbidden, when): (&[&str], _) = match pod.text("os.name") {
        Some("linux") => (&["windowsOptions"], "in a Linux pod"),
        Some("windows") => (
            &[
                "allowPrivilegeEscalation",
                "appArmorProfile",
                "capabilities",
                "fsGroup",
                "privileged",
                "readOnlyRootFilesystem",
                "runAsGroup",
                "runAsUser",
                "seLinuxOptions",
                "seccompProfile",
                "supplementalGroups",
                "sysctls",
            ],
            "in a Windows pod",
        ),
        _ => return,
    };
    for holder in pod.items("initContainers").chain(pod.items("containers")).chain([*pod]) {
        forbidden.iter().for_each(|name| check.forbid(&holder.get("securityContext"), name, when));
    }
    if pod.text("os.name") == Some("windows") {
        ["shareProcessNamespace", "hostUsers"].into_iter().for_each(|name| check.forbid(pod, name, when));
    }
}

pub fn volume(check: &mut Check, at: &At) {
    let sources: Vec<&str> = at.value.entries().filter(|(_, it)| it.as_map().is_some()).map(|(name, _)| name).collect();
    if sources.len() > 1 {
        check.refuse(at, format_args!("has the sources {}", listed(&sources, "and")), "Give each a volume of its own.");
    }
    if at.has("configMap") {
        check.require(at, "configMap.name", "");
    }
    for source in at.items("projected.sources") {
        check
            .at_most_one(&source, &["secret", "configMap", "downwardAPI", "serviceAccountToken", "clusterTrustBundle"]);
        if source.number("serviceAccountToken.expirationSeconds").is_some_and(|seconds| seconds < 600) {
            check.refuse(
                &source.get("serviceAccountToken.expirationSeconds"),
                "is under 10 minutes",
                "Use 600 or more.",
            );
        }
    }
    super::resources::not_negative(check, &at.get("emptyDir.sizeLimit"));
    if at.text("nfs.path").is_some_and(|path| !path.starts_with('/')) {
        check.refuse(&at.get("nfs.path"), "must be an absolute path", "Begin it with `/`.");
    }
}

pub fn downward_file(check: &mut Check, at: &At) {
    check.exactly_one(at, &["fieldRef", "resourceFieldRef"]);
    container::field_path(check, at, &DOWNWARD_FIELDS);
    if at.has("resourceFieldRef") {
        check.require(at, "resourceFieldRef.containerName", " in a volume");
    }
}

pub fn toleration(check: &mut Check, at: &At) {
    match at.text_or("operator", "Equal") {
        Some("Exists") => check.forbid(at, "value", "with the operator `Exists`"),
        Some("Equal") => {
            check.require(at, "key", ", unless the operator is `Exists`");
            check.syntax(&at.get("value"), Syntax::LabelValue);
        }
        _ => {}
    }
    if at.text_or("effect", "").is_some_and(|effect| effect != "NoExecute") {
        check.forbid(at, "tolerationSeconds", "unless the effect is `NoExecute`");
    }
}

pub fn node_selector_term(check: &mut Check, at: &At) {
    for requirement in at.items("matchExpressions") {
        check.require(&requirement, "key", "");
        check.require(&requirement, "operator", "");
        check.syntax(&requirement.get("key"), Syntax::QualifiedName);
        metadata::values_fit_operator(check, &requirement);
        let values = requirement.get("values");
        if matches!(requirement.text("operator"), Some("Gt" | "Lt"))
            && !values.value.is_unknown()
            && values.value.items().len() != 1
        {
            check.refuse(&values, "must hold one value with `Gt` and `Lt`", "Give exactly one.");
        }
        let before = check.found.len();
        if at.field_name() != "preference" {
            values.items("").for_each(|value| check.syntax(&value, Syntax::LabelValue));
        }
        check.found[before..].iter_mut().for_each(|objection| objection.since = Some(33));
    }
    for requirement in at.items("matchFields") {
        check.one_of(&requirement.get("key"), &["metadata.name"]);
        check.one_of(&requirement.get("operator"), &["In", "NotIn"]);
        check.require(&requirement, "values", "");
    }
}

/// An affinity term or a spread constraint.
pub fn label_keys(check: &mut Check, at: &At) {
    if at.lacks("labelSelector") {
        check.forbid(at, "matchLabelKeys", "without `labelSelector`");
        check.forbid(at, "mismatchLabelKeys", "without `labelSelector`");
    }
}
