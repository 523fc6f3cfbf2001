//! Finds a Service's `targetPort`, or a probe's port, that the containers no longer declare.

use crate::graph::{Graph, Node};
use crate::kube::workload::Pods;
use crate::report::{Path, Severity, code};
use crate::rules::RawFinding;
use crate::rules::support::replicas::as_count;
use crate::value::Value;

/// Whether a container declares the port, by name or number. `None` if an unknown port may be the one.
fn declares_port(containers: &[&Value], wanted: &Value) -> Option<bool> {
    let ports = || containers.iter().map(|container| container.at("ports"));
    let is_wanted =
        |port: &Value| ["name", "containerPort"].iter().any(|by| port.get(by).scalar_text() == wanted.scalar_text());
    let found = ports().any(|ports| ports.items().iter().any(is_wanted));
    (found || !ports().any(Value::holds_unknown)).then_some(found)
}

fn containers(pods: Option<Pods<'_>>) -> Vec<&Value> {
    pods.into_iter().flat_map(Pods::containers).map(|(_, container)| container).collect()
}

fn target_of(port: &Value) -> &Value {
    let target = port.at("targetPort");
    if target.is_empty() { port.at("port") } else { target }
}

pub fn lost_target_port<'a>(graph: &Graph<'a>, service: &Node<'a>, port: &Value) -> Option<RawFinding> {
    let target = Some(target_of(port)).filter(|target| target.scalar_text().is_some())?;
    let old_service = graph.before.node(service.change)?;
    let old_port = old_service.body.at("spec.ports").items().iter().find(|old| old.get("port") == port.get("port"))?;
    let was_served = |old: &Node| declares_port(&containers(old.pods), target_of(old_port)) == Some(true);
    let workloads: Vec<&Node> = graph.after.selected(service).collect();
    let workload = workloads.first()?;
    if workloads.iter().any(|workload| declares_port(&containers(workload.pods), target) != Some(false))
        || !graph.before.selected(old_service).any(was_served)
    {
        return None;
    }
    let (severity, outcome) = match as_count(target) {
        None => (Severity::Danger, "The Service's port gets no endpoints, so requests to it fail."),
        // A container can listen on a port that it does not declare.
        Some(_) if containers(workload.pods).iter().all(|container| container.get("ports").is_empty()) => return None,
        Some(_) => {
            (Severity::Warning, "Requests fail unless the application listens on that port without declaring it.")
        }
    };
    let (cause, path) =
        match workload.change.edits().iter().find(|edit| edit.path.fields().any(|field| field == "ports")) {
            Some(edit) if target == target_of(old_port) => (workload.change, edit.path.clone()),
            _ if service.change.is_reported() => (service.change, Path::dotted("spec.ports")),
            _ => (Some(workload.change).filter(|change| change.is_reported())?, Path::default()),
        };
    let message = format!(
        "{} sends traffic to port {}, which the pods of {} will not have. {outcome}",
        service.label(),
        code(target),
        workload.label()
    );
    let finding = RawFinding::new(
        cause,
        message,
        "Give the container's port and the Service's `targetPort` the same name or number.",
    );
    Some(finding.at(path).severity(severity).naming([service.label(), workload.label(), target.to_string()]))
}

pub fn lost_probe_ports(workload: &Node<'_>) -> Vec<RawFinding> {
    let (Some(pods), old) = (workload.pods, containers(Pods::of(workload.change.before()))) else { return Vec::new() };
    let lost = |(list, container): (&str, &Value)| {
        let was = old.iter().find(|old| old.get("name") == container.get("name"))?;
        let probes = ["livenessProbe", "readinessProbe", "startupProbe"].into_iter();
        let mut ports = probes
            .flat_map(|probe| ["httpGet", "tcpSocket"].map(|by| (probe, container.get(probe).get(by).get("port"))));
        let (probe, port) = ports.find(|(_, port)| {
            let is_named = port.as_str().is_some() && as_count(port).is_none();
            is_named && declares_port(&[container], port) == Some(false) && declares_port(&[was], port) == Some(true)
        })?;
        let message = format!(
            "The `{probe}` of {} uses the port {}, which container {} no longer has. The probe cannot succeed.",
            workload.label(),
            code(port),
            code(container.get("name"))
        );
        let finding = RawFinding::new(workload.change, message, "Use the port's new name in the probes.");
        Some(finding.at(pods.container_path(list, container).with("ports")))
    };
    pods.containers().filter_map(lost).collect()
}
