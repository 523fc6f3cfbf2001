//! Validates a container: its ports, mounts, probes, environment and security context.

use super::check::Check;
use super::cursor::Cursor;
use crate::kube::KNOWN_VERSION;
use crate::kube::quantity::Quantity;
use crate::kube::syntax::Syntax;
use crate::report::code;

const PROBES: [&str; 3] = ["livenessProbe", "readinessProbe", "startupProbe"];
const ENV_FIELDS: [&str; 10] = [
    "metadata.name",
    "metadata.namespace",
    "metadata.uid",
    "spec.nodeName",
    "spec.serviceAccountName",
    "status.hostIP",
    "status.hostIPs",
    "status.podIP",
    "status.podIPs",
    "spec.host",
];

pub fn container(check: &mut Check, at: &Cursor) {
    check.unique(at.items("ports"), "name");
    check.unique(at.items("volumeMounts"), "mountPath");
    check.unique(at.items("volumeDevices"), "devicePath");
    check.since(33, |check| {
        check.unique(at.items("resizePolicy"), "resourceName");
        for policy in at.items("resizePolicy") {
            ["resourceName", "restartPolicy"].into_iter().for_each(|name| check.require(&policy, name, ""));
            check.one_of(&policy.get("resourceName"), &["cpu", "memory"]);
            check.one_of(&policy.get("restartPolicy"), &["NotRequired", "RestartContainer"]);
        }
    });
    for device in at.items("volumeDevices") {
        check.syntax(&device.get("devicePath"), Syntax::NoBacksteps);
        let is_mounted = |own, other| {
            device.text(own).is_some() && at.items("volumeMounts").any(|it| it.text(other) == device.text(own))
        };
        if is_mounted("name", "name") || is_mounted("devicePath", "mountPath") {
            check.refuse(
                &device,
                "has the same name or path as an entry in `volumeMounts`",
                "Use the volume either as a device or as a mount, and give each its own path.",
            );
        }
    }
    for mount in at.items("volumeMounts") {
        check.at_most_one(&mount, &["subPath", "subPathExpr"]);
        let privileged = at.value.at("securityContext.privileged");
        if mount.text("mountPropagation") == Some("Bidirectional") && !privileged.is_true() && !privileged.is_unknown()
        {
            let fix = "Use `HostToContainer`, or make the container privileged.";
            check.refuse(&mount.get("mountPropagation"), "can be `Bidirectional` only in a privileged container", fix);
        }
        if mount.text("recursiveReadOnly").is_some_and(|mode| mode != "Disabled") {
            if mount.lacks("readOnly") || mount.value.get("readOnly").as_bool() == Some(false) {
                check.forbid(&mount, "recursiveReadOnly", "without `readOnly`");
            } else if mount.text("mountPropagation").is_some_and(|mode| mode != "None") {
                check.forbid(&mount, "recursiveReadOnly", "with `mountPropagation`");
            }
        }
    }
    if at.field_name() == "initContainers" {
        if at.is_unsent("restartPolicy") {
            let when = "in an init container, unless it is a sidecar with `restartPolicy: Always`";
            PROBES.into_iter().chain(["lifecycle"]).for_each(|name| check.forbid(at, name, when));
        } else if at.text("restartPolicy").is_some_and(|policy| policy != "Always") {
            check
                .refuse(&at.get("restartPolicy"), "can only be `Always`", "Remove the field, or use `Always`.")
                .until = Some(34);
        }
    } else if at.has("restartPolicy") {
        let fix = "Set `restartPolicy` on the pod, or move the container to `initContainers` to make it a sidecar.";
        check.refuse(&at.get("restartPolicy"), "is allowed only in an init container", fix).until = Some(33);
        if check.stated_version.unwrap_or(KNOWN_VERSION) == 34 {
            super::dropped_fields::note_dropped(check, &at.get("restartPolicy"), false, fix);
        }
    }
    if check.kind == "Pod" && at.text("image").is_some_and(|image| image.trim() != image) {
        check.refuse(
            &at.get("image"),
            "begins or ends with white space",
            "Trim the image name, for example with `trimspace()`.",
        );
    }
}

pub fn probe(check: &mut Check, at: &Cursor) {
    check.exactly_one(at, &["exec", "httpGet", "tcpSocket", "grpc"]);
    if at.field_name() == "readinessProbe" {
        check.forbid(at, "terminationGracePeriodSeconds", "in a readiness probe");
    } else if at.number("successThreshold").is_some_and(|threshold| threshold > 1) {
        check.refuse(&at.get("successThreshold"), "must be 1 in a liveness or startup probe", "Remove the field.");
    }
}

fn variable_name(check: &mut Check, at: &Cursor) {
    if let Some(name) = at.text("") {
        let is_classic = |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_' | b'.');
        if !name.bytes().all(is_classic) || name.as_bytes()[0].is_ascii_digit() {
            let is_accepted_by_newer_versions = name.bytes().all(|byte| matches!(byte, b' '..=b'~') && byte != b'=');
            let fix = "Use letters, digits and `_`, and do not begin with a digit.";
            let description = format!("cannot be {}", code(at.value));
            check.refuse(at, description, fix).until = is_accepted_by_newer_versions.then_some(31);
        }
    }
}

pub fn env(check: &mut Check, at: &Cursor) {
    variable_name(check, &at.get("name"));
    if at.has("valueFrom") {
        check.at_most_one(at, &["value", "valueFrom"]);
        let source = at.get("valueFrom");
        check.exactly_one(&source, &["fieldRef", "resourceFieldRef", "configMapKeyRef", "secretKeyRef", "fileKeyRef"]);
        field_path(check, &source, &ENV_FIELDS);
        for reference in ["configMapKeyRef", "secretKeyRef"].into_iter().filter(|name| source.has(name)) {
            check.require(&source.get(reference), "name", "");
        }
    }
}

/// Checks the `fieldRef` of `at`. It may name one of `fields`, or a single label or annotation.
pub fn field_path(check: &mut Check, at: &Cursor, fields: &[&str]) {
    let path = at.get("fieldRef.fieldPath");
    let is_one_entry = |text: &str| text.starts_with("metadata.labels['") || text.starts_with("metadata.annotations['");
    if path.text("").is_some_and(is_one_entry) {
        let has_key = |text: &str| {
            let key = text.split_once("['").and_then(|(_, rest)| rest.strip_suffix("']")).unwrap_or_default();
            Syntax::QualifiedName.accepts(&if text.starts_with("metadata.labels") {
                key.into()
            } else {
                key.to_lowercase()
            })
        };
        check.text(&path, has_key, "a valid key between `['` and `']`");
    } else {
        check.one_of(&path, fields);
    }
    check.one_of(&at.get("fieldRef.apiVersion"), &["v1"]);
}

pub fn resource_field(check: &mut Check, at: &Cursor) {
    let Some(resource) = at.text("resource") else { return };
    let divisors: &[&str] = match resource.split_once('.') {
        Some(("limits" | "requests", "cpu")) => &["1m", "1"],
        Some(("limits" | "requests", name))
            if ["memory", "ephemeral-storage"].contains(&name) || name.starts_with("hugepages-") =>
        {
            &["1", "1k", "1M", "1G", "1T", "1P", "1E", "1Ki", "1Mi", "1Gi", "1Ti", "1Pi", "1Ei"]
        }
        _ => {
            return check
                .one_of(&at.get("resource"), &["limits.cpu", "limits.memory", "requests.cpu", "requests.memory"]);
        }
    };
    let divisor = Quantity::of(at.value.get("divisor")).filter(|divisor| divisor.0 != 0);
    if divisor.is_some() && divisors.iter().all(|allowed| Quantity::parse(allowed) != divisor) {
        check.one_of(&at.get("divisor"), divisors);
    }
}

pub fn env_from(check: &mut Check, at: &Cursor) {
    check.exactly_one(at, &["configMapRef", "secretRef"]);
    variable_name(check, &at.get("prefix"));
    check.syntax(&at.get("configMapRef.name"), Syntax::DnsSubdomain);
    check.syntax(&at.get("secretRef.name"), Syntax::DnsSubdomain);
}

/// Checks the user and group ids in the security context of a container or a pod.
pub fn identities(check: &mut Check, at: &Cursor) {
    let ids = ["fsGroup", "runAsGroup", "runAsUser"]
        .map(|name| at.get(name))
        .into_iter()
        .chain(at.items("supplementalGroups"));
    ids.filter(|id| id.number("").is_some_and(|id| id > 0)).for_each(|id| check.within(&id, 0..=i32::MAX.into()));
}

pub fn security_context(check: &mut Check, at: &Cursor) {
    identities(check, at);
    let is_admin = || at.items("capabilities.add").any(|added| added.text("") == Some("CAP_SYS_ADMIN"));
    if at.value.get("allowPrivilegeEscalation").as_bool() == Some(false) && (at.is_true("privileged") || is_admin()) {
        let description = "cannot be `false` in a container that is privileged or has `CAP_SYS_ADMIN`";
        check.refuse(
            &at.get("allowPrivilegeEscalation"),
            description,
            "Remove the privilege, or allow privilege escalation.",
        );
    }
}

/// A seccomp or AppArmor profile.
pub fn profile(check: &mut Check, at: &Cursor) {
    if at.field_name() == "seccompProfile" {
        check.syntax(&at.get("localhostProfile"), Syntax::RelativePath);
        check.syntax(&at.get("localhostProfile"), Syntax::NoBacksteps);
    } else {
        check.require(at, "type", "");
        check.one_of(&at.get("type"), &["Localhost", "RuntimeDefault", "Unconfined"]);
    }
    match at.text("type") {
        Some("Localhost") => check.require(at, "localhostProfile", " with the type `Localhost`"),
        Some(_) if at.value.get("localhostProfile").as_str().is_some() => {
            let description = "is not allowed unless the type is `Localhost`";
            check.refuse(&at.get("localhostProfile"), description, "Remove `localhostProfile`.");
        }
        _ => {}
    }
}
