//! Validates the fields of a pod that depend on its operating system, including Windows HostProcess containers.

use super::check::Check;
use super::cursor::Cursor;

pub fn operating_system(check: &mut Check, pod: &Cursor) {
    host_process(check, pod);
    if pod.has("os") {
        check.require(pod, "os.name", "");
    }
    check.one_of(&pod.get("os.name"), &["linux", "windows"]);
    let (forbidden, when): (&[&str], _) = match pod.text("os.name") {
        Some("linux") => (&["windowsOptions"], "in a Linux pod"),
        Some("windows") => (
            &[
                "allowPrivilegeEscalation",
                "appArmorProfile",
                "capabilities",
                "fsGroup",
                "fsGroupChangePolicy",
                "privileged",
                "procMount",
                "readOnlyRootFilesystem",
                "runAsGroup",
                "runAsUser",
                "seLinuxOptions",
                "seccompProfile",
                "supplementalGroups",
                "supplementalGroupsPolicy",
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
        ["hostPID", "hostIPC"]
            .into_iter()
            .filter(|name| pod.is_true(name))
            .for_each(|name| check.forbid(pod, name, when));
    }
}

fn host_process(check: &mut Check, pod: &Cursor) {
    const FLAG: &str = "securityContext.windowsOptions.hostProcess";
    let containers = || pod.items("initContainers").chain(pod.items("containers"));
    let is_host_process = |container: &Cursor| container.is_true(FLAG) || container.lacks(FLAG) && pod.is_true(FLAG);
    if !containers().any(|it| is_host_process(&it))
        || containers().chain([*pod]).any(|it| it.value.at(FLAG).is_unknown())
    {
        return;
    }
    for other in containers().filter(|it| !is_host_process(it)) {
        check.refuse(
            &other,
            "must be a HostProcess container, like the pod's other containers",
            "Set `hostProcess` on the pod.",
        );
    }
    if !pod.is_true("hostNetwork") && !pod.value.get("hostNetwork").is_unknown() {
        check.refuse(
            &pod.get("hostNetwork"),
            "must be `true` in a pod with HostProcess containers",
            "Set `hostNetwork: true`.",
        );
    }
}
