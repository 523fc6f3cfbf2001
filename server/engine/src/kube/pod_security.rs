//! Checks a pod template against the Pod Security Standards, which a Namespace enforces with a label.

use super::workload::Pods;
use crate::report::{Path, code};
use crate::value::Value;

pub const ENFORCE_LABEL: &str = "pod-security.kubernetes.io/enforce";

/// The capabilities that the baseline level lets a container add.
const BASELINE_CAPABILITIES: [&str; 13] = [
    "AUDIT_WRITE",
    "CHOWN",
    "DAC_OVERRIDE",
    "FOWNER",
    "FSETID",
    "KILL",
    "MKNOD",
    "NET_BIND_SERVICE",
    "SETFCAP",
    "SETGID",
    "SETPCAP",
    "SETUID",
    "SYS_CHROOT",
];
/// The capabilities that amount to root on the node.
const ROOT_CAPABILITIES: [&str; 5] = ["ALL", "SYS_ADMIN", "SYS_MODULE", "SYS_RAWIO", "DAC_READ_SEARCH"];
/// The fields that the restricted level lets a volume have.
const RESTRICTED_VOLUMES: [&str; 10] = [
    "name",
    "configMap",
    "csi",
    "downwardAPI",
    "emptyDir",
    "ephemeral",
    "image",
    "persistentVolumeClaim",
    "projected",
    "secret",
];

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    Privileged,
    Baseline,
    Restricted,
}

impl Level {
    /// The level that a Namespace's labels enforce, if they name one.
    pub fn of(namespace: &Value) -> Option<Level> {
        let name = namespace.at("metadata.labels").get(ENFORCE_LABEL).as_str()?;
        [Level::Privileged, Level::Baseline, Level::Restricted].into_iter().find(|level| level.name() == name)
    }

    pub fn name(self) -> &'static str {
        match self {
            Level::Privileged => "privileged",
            Level::Baseline => "baseline",
            Level::Restricted => "restricted",
        }
    }
}

pub struct Violation {
    /// The violation amounts to root on the node.
    pub owns_node: bool,
    /// A clause, such as ``container `app` is privileged``.
    pub what: String,
    pub path: Path,
}

/// Everything in the pod template that `level` refuses. An unknown value is never a violation.
pub fn violations(pods: Pods<'_>, level: Level) -> Vec<Violation> {
    let mut found = Vec::new();
    if level >= Level::Baseline {
        baseline(pods, &mut |owns_node, what, path| found.push(Violation { owns_node, what, path }));
    }
    if level >= Level::Restricted {
        restricted(pods, &mut |what, path| found.push(Violation { owns_node: false, what, path }));
    }
    found
}

fn baseline(pods: Pods<'_>, refuse: &mut impl FnMut(bool, String, Path)) {
    let spec = pods.spec();
    for (field, shared) in [("hostNetwork", "network"), ("hostPID", "processes"), ("hostIPC", "shared memory")] {
        if spec.get(field).is_true() {
            refuse(
                field == "hostPID",
                format!("the pod shares the node's {shared} (`{field}`)"),
                pods.path("spec").with(field),
            );
        }
    }
    for folder in spec.get("volumes").items().iter().map(|volume| volume.at("hostPath.path")) {
        if let Some(text) = folder.as_str() {
            let owns_node =
                matches!(text.trim_end_matches('/'), "" | "/etc" | "/proc" | "/root" | "/run" | "/var" | "/var/run")
                    || text.ends_with(".sock")
                    || text.starts_with("/var/lib/kubelet");
            refuse(
                owns_node,
                format!("the pod mounts the node's {} (`hostPath`)", code(folder)),
                pods.path("spec.volumes"),
            );
        }
    }
    for profile in unconfined(spec) {
        refuse(false, format!("the pod's `{profile}` is `Unconfined`"), pods.path("spec.securityContext"));
    }
    for (list, container) in pods.containers() {
        let context = container.get("securityContext");
        let mut refuse_container = |owns_node, what: &str, field: &str| {
            let what = format!("container {} {what}", code(container.get("name")));
            refuse(owns_node, what, Path([pods.container_path(list, container).0, Path::dotted(field).0].concat()));
        };
        if context.get("privileged").is_true() {
            refuse_container(true, "is privileged", "securityContext.privileged");
        }
        for added in context.at("capabilities.add").items() {
            if let Some(name) = added.as_str().filter(|name| !BASELINE_CAPABILITIES.contains(name)) {
                let what = format!("adds the capability {}", code(added));
                refuse_container(
                    ROOT_CAPABILITIES.contains(&name.trim_start_matches("CAP_")),
                    &what,
                    "securityContext.capabilities",
                );
            }
        }
        for port in container.get("ports").items().iter().map(|port| port.get("hostPort")) {
            if port.as_i64() > Some(0) {
                refuse_container(false, &format!("opens port {} on the node (`hostPort`)", code(port)), "ports");
            }
        }
        if context.get("procMount").as_str() == Some("Unmasked") {
            refuse_container(false, "sees all of `/proc`", "securityContext.procMount");
        }
        for profile in unconfined(container) {
            refuse_container(false, &format!("has an `Unconfined` `{profile}`"), "securityContext");
        }
    }
}

fn unconfined(holder: &Value) -> impl Iterator<Item = &'static str> {
    let is_unconfined =
        |profile: &&str| holder.get("securityContext").get(profile).get("type").as_str() == Some("Unconfined");
    ["seccompProfile", "appArmorProfile"].into_iter().filter(is_unconfined)
}

fn restricted(pods: Pods<'_>, refuse: &mut impl FnMut(String, Path)) {
    let spec = pods.spec();
    for (source, _) in
        spec.get("volumes").items().iter().flat_map(Value::entries).filter(|(_, source)| !source.is_empty())
    {
        if source != "hostPath" && !RESTRICTED_VOLUMES.contains(&source) {
            refuse(format!("the pod has a volume of type {}", code(source)), pods.path("spec.volumes"));
        }
    }
    let is_linux = spec.at("os.name").as_str() != Some("windows");
    for (list, container) in pods.containers() {
        let own = |field: &str| container.at("securityContext").at(field);
        let inherited =
            |field: &str| if own(field).is_empty() { spec.at("securityContext").at(field) } else { own(field) };
        let lacks = |value: &Value, wanted: bool| !value.is_unknown() && value.as_bool() != Some(wanted);
        let dropped = own("capabilities.drop");
        let drops_all = dropped.holds_unknown() || dropped.items().iter().any(|name| name.as_str() == Some("ALL"));
        let is_baseline_only = |name: &Value| {
            name.as_str().is_some_and(|name| name != "NET_BIND_SERVICE" && BASELINE_CAPABILITIES.contains(&name))
        };
        let needs = [
            (is_linux && lacks(own("allowPrivilegeEscalation"), false), "`allowPrivilegeEscalation: false`"),
            (lacks(inherited("runAsNonRoot"), true), "`runAsNonRoot: true`"),
            (inherited("runAsUser").as_i64() == Some(0), "a `runAsUser` other than 0"),
            (is_linux && inherited("seccompProfile.type").is_empty(), "a `seccompProfile`"),
            (is_linux && !drops_all, "`capabilities.drop: [ALL]`"),
            (
                own("capabilities.add").items().iter().any(is_baseline_only),
                "no added capability but `NET_BIND_SERVICE`",
            ),
        ];
        let missing: Vec<&str> =
            needs.into_iter().filter_map(|(is_missing, need)| is_missing.then_some(need)).collect();
        if !missing.is_empty() {
            let what = format!("container {} needs {}", code(container.get("name")), missing.join(", "));
            refuse(what, pods.container_path(list, container).with("securityContext"));
        }
    }
}
