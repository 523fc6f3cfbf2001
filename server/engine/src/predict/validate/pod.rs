//! Validates a pod's spec, including how its containers, volumes and scheduling fields fit together.

use super::check::{Check, listed};
use super::cursor::Cursor;
use super::{container, metadata};
use crate::kube::syntax::Syntax;
use crate::objects::{Doubt, ProblemKind};
use crate::report::code;
use crate::value::Value;

const DOWNWARD_FIELDS: [&str; 5] =
    ["metadata.annotations", "metadata.labels", "metadata.name", "metadata.namespace", "metadata.uid"];
const IPC_SYSCTLS: [&str; 4] = ["fs.mqueue.", "kernel.msg", "kernel.sem", "kernel.shm"];

pub fn spec(check: &mut Check, at: &Cursor) {
    let containers = || at.items("initContainers").chain(at.items("containers"));
    check.unique(containers(), "name");
    check.unique(at.items("volumes"), "name");
    check.unique(at.items("schedulingGates"), "name");
    check.unique(at.items("resourceClaims"), "name");
    sysctls(check, at);
    super::resources::amounts(check, at, "overhead");
    check.unique_by(at.items("topologySpreadConstraints"), &[("topologyKey", ""), ("whenUnsatisfiable", "")]);
    check.forbid(at, "ephemeralContainers", "here, because only `kubectl debug` adds ephemeral containers");
    metadata::labels(check, at, "nodeSelector");
    // Init containers run one at a time, so they may share a port.
    let running: Vec<Cursor> = at.items("containers").filter(|container| container.has("ports")).collect();
    let ports = running.iter().flat_map(|container| container.items("ports"));
    // With `hostNetwork`, a Pod's `hostPort` defaults to its `containerPort`.
    let on_node = if check.kind == "Pod" && at.is_true("hostNetwork") { "containerPort" } else { "hostPort" };
    check.unique_by(ports, &[(on_node, ""), ("protocol", "TCP"), ("hostIP", "")]);
    for container in containers() {
        claims(check, at, &container);
        mounts(check, at, &container);
        host_ports(check, at, &container);
        hooks(check, at, &container);
        if at.text("restartPolicy") == Some("Never") {
            let policies =
                container.items("resizePolicy").filter(|it| it.text("restartPolicy") == Some("RestartContainer"));
            check.since(33, |check| policies.for_each(|it| check.one_of(&it.get("restartPolicy"), &["NotRequired"])));
        }
    }
    check.since(34, |check| super::resources::of_pod(check, at));
    if check.kind == "Pod" && check.is_create && at.has("schedulingGates") {
        check.forbid(at, "nodeName", "while the Pod has `schedulingGates`");
    }

    if at.text("dnsPolicy") == Some("None") {
        check.require(at, "dnsConfig.nameservers", " with `dnsPolicy: None`");
    }
    if check.kind == "Pod" && at.lacks("priorityClassName") && at.number("priority").is_some_and(|it| it != 0) {
        // The API server accepts it only if it equals the priority of the cluster's default PriorityClass.
        check.refuse(&at.get("priority"), "is set by the API server", "Set `priorityClassName` instead.").doubt =
            Some(Doubt::Possible);
    }
    if at.is_true("hostPID") && at.is_true("shareProcessNamespace") {
        check.forbid(at, "shareProcessNamespace", "with `hostPID`");
    }
    if at.value.get("hostUsers").as_bool() == Some(false) {
        for shared in ["hostNetwork", "hostPID", "hostIPC"].into_iter().filter(|name| at.is_true(name)) {
            check.forbid(at, shared, "with `hostUsers: false`");
        }
        check.since(34, |check| {
            containers().for_each(|it| check.forbid(&it, "volumeDevices", "with `hostUsers: false`"))
        });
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
    super::windows::operating_system(check, at);
}

fn mounts(check: &mut Check, pod: &Cursor, container: &Cursor) {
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
            check
                .refuse(&mount.get("name"), format_args!("names the volume {name}, which the pod does not have"), fix)
                .kind = ProblemKind::Missing;
        }
    }
    for device in container.items("volumeDevices") {
        check.require(&device, "name", "");
        check.require(&device, "devicePath", "");
        let is_its_volume =
            |volume: &Cursor| volume.text("name").is_some() && volume.text("name") == device.text("name");
        if pod
            .items("volumes")
            .any(|it| is_its_volume(&it) && it.lacks("persistentVolumeClaim") && it.lacks("ephemeral"))
        {
            check.refuse(
                &device,
                "must name a volume that is backed by a PersistentVolumeClaim",
                "Mount the volume with `volumeMounts` instead.",
            );
        }
    }
}

fn claims(check: &mut Check, pod: &Cursor, container: &Cursor) {
    for claim in container.items("resources.claims").filter(|_| !pod.value.get("resourceClaims").holds_unknown()) {
        if claim.has("name") && pod.items("resourceClaims").all(|own| own.text("name") != claim.text("name")) {
            check
                .refuse(
                    &claim,
                    "is not among the pod's `resourceClaims`",
                    "Add the claim to the pod's `resourceClaims`.",
                )
                .since = Some(34);
        }
    }
}

fn host_ports(check: &mut Check, pod: &Cursor, container: &Cursor) {
    for port in container.items("ports").filter(|_| pod.is_true("hostNetwork")) {
        if port.number("hostPort").zip(port.number("containerPort")).is_some_and(|(host, own)| host != 0 && host != own)
        {
            check.refuse(
                &port.get("hostPort"),
                "must equal `containerPort` when the pod uses `hostNetwork`",
                "Remove the field.",
            );
        }
    }
}

fn hooks(check: &mut Check, pod: &Cursor, container: &Cursor) {
    let Some(grace) = pod.number_or("terminationGracePeriodSeconds", 30).filter(|_| container.has("lifecycle")) else {
        return;
    };
    for sleep in ["lifecycle.preStop.sleep.seconds", "lifecycle.postStart.sleep.seconds"] {
        if container.number(sleep).is_some_and(|seconds| seconds > grace && grace >= 0) {
            let description = "is longer than the pod's grace period";
            check.refuse(
                &container.get(sleep),
                description,
                "Raise `terminationGracePeriodSeconds`, or shorten the sleep.",
            );
        }
    }
}

pub fn volume(check: &mut Check, at: &Cursor) {
    let sources: Vec<&str> = at.value.entries().filter(|(_, it)| it.as_map().is_some()).map(|(name, _)| name).collect();
    if sources.len() > 1 {
        check.refuse(
            at,
            format_args!("has the sources {}", listed(&sources, "and")),
            "Give each source a volume of its own.",
        );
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
    let projected: Vec<Cursor> = at.items("projected.sources").collect();
    let files = projected
        .iter()
        .flat_map(|source| ["configMap.items", "secret.items", "downwardAPI.items"].map(|list| source.items(list)));
    check.unique(files.flatten(), "path");
    super::resources::not_negative(check, &at.get("emptyDir.sizeLimit"));
    if at.text("nfs.path").is_some_and(|path| !path.starts_with('/')) {
        check.refuse(&at.get("nfs.path"), "must be an absolute path", "Begin the path with `/`.");
    }
}

pub fn downward_file(check: &mut Check, at: &Cursor) {
    super::volume_sources::file(check, at);
    check.exactly_one(at, &["fieldRef", "resourceFieldRef"]);
    container::field_path(check, at, &DOWNWARD_FIELDS);
    if at.has("resourceFieldRef") {
        check.require(at, "resourceFieldRef.containerName", " in a volume");
    }
}

pub fn dns(check: &mut Check, at: &Cursor) {
    at.items("options").for_each(|option| check.require(&option, "name", ""));
    // Newer versions also take underscores.
    let is_domain =
        |text: &str| text == "." || Syntax::DnsSubdomain.accepts(&text.trim_end_matches('.').replace('_', "a"));
    for domain in at.items("searches").filter(|domain| domain.value.as_str().is_some_and(|text| !is_domain(text))) {
        check.refuse(&domain, format_args!("cannot be {}", code(domain.value)), "Use a lower-case domain name.");
    }
    if at.items("nameservers").count() > 3 {
        check.refuse(&at.get("nameservers"), "has more than 3 servers", "Keep at most 3 servers.");
    }
    check.at_most_items(at, "searches", 32);
}

pub fn resource_claim(check: &mut Check, at: &Cursor) {
    const SOURCES: [&str; 2] = ["resourceClaimName", "resourceClaimTemplateName"];
    check.require(at, "name", "");
    check.syntax(&at.get("name"), Syntax::DnsLabel);
    check.exactly_one(at, &SOURCES);
    SOURCES.into_iter().for_each(|source| check.syntax(&at.get(source), Syntax::DnsSubdomain));
}

fn sysctls(check: &mut Check, pod: &Cursor) {
    check.unique(pod.items("securityContext.sysctls"), "name");
    for sysctl in pod.items("securityContext.sysctls") {
        let Some(name) = sysctl.text("name") else { continue };
        if !Syntax::DnsSubdomain.accepts(&name.replace('/', ".").replace('_', "-")) {
            let description = format!("cannot be {}", code(sysctl.value.get("name")));
            check.refuse(&sysctl.get("name"), description, "Use a name such as `net.core.somaxconn`.");
        } else if name.starts_with("net.") && pod.is_true("hostNetwork") {
            check.refuse(&sysctl, "cannot be set with `hostNetwork`", "Set the sysctl on the node instead.").since =
                Some(29);
        } else if IPC_SYSCTLS.iter().any(|start| name.starts_with(start)) && pod.is_true("hostIPC") {
            check.refuse(&sysctl, "cannot be set with `hostIPC`", "Set the sysctl on the node instead.").since =
                Some(29);
        }
    }
}

/// Checks the annotations that the API server reads on a Pod or a pod template.
pub fn annotations(check: &mut Check, template: &Cursor) {
    let containers = || template.items("spec.initContainers").chain(template.items("spec.containers"));
    for (key, annotation) in template.entries("metadata.annotations") {
        if let Some(name) = key.strip_prefix("container.apparmor.security.beta.kubernetes.io/") {
            let is_profile =
                |it: &str| ["", "runtime/default", "unconfined"].contains(&it) || it.starts_with("localhost/");
            check.text(&annotation, is_profile, "`runtime/default`, `unconfined` or `localhost/NAME`");
            if template.has("spec.containers") && containers().all(|it| it.text("name").is_some_and(|own| own != name))
            {
                check.refuse(
                    &annotation,
                    "names a container that the pod does not have",
                    "Correct the container's name, or remove the annotation.",
                );
            }
        } else if key == "seccomp.security.alpha.kubernetes.io/pod"
            || key.starts_with("container.seccomp.security.alpha.")
        {
            let is_profile = |it: &str| {
                ["docker/default", "runtime/default", "unconfined"].contains(&it) || it.starts_with("localhost/")
            };
            check.text(&annotation, is_profile, "`runtime/default`, `unconfined` or `localhost/NAME`");
        } else if key == "controller.kubernetes.io/pod-deletion-cost" {
            check.text(&annotation, |cost| cost.parse::<i32>().is_ok(), "a whole number, in quotes");
        }
    }
}
