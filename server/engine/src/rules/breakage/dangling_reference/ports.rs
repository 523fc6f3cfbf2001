//! Finds a Service's `targetPort`, or a probe's port, that the containers no longer declare, and a `targetPort` that
//! moves to another port.

use crate::graph::{Graph, Node};
use crate::kube::workload::Pods;
use crate::plan::Operation;
use crate::report::{Path, Route, Severity, code};
use crate::rules::support::replicas::as_count;
use crate::rules::{Context, RawFinding};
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

fn ports_of<'a>(service: &Node<'a>) -> &'a [Value] {
    service.body.at("spec.ports").items()
}

/// The port as it was: the one with the same number, or else the same name, or else the Service's only port.
fn former_port<'v>(old: &'v [Value], new: &[Value], port: &Value) -> Option<&'v Value> {
    let by = |field| old.iter().find(|old| !port.get(field).is_empty() && old.get(field) == port.get(field));
    by("port").or_else(|| by("name")).or(old.first().filter(|_| old.len() == 1 && new.len() == 1))
}

/// A typed Service keeps a `target_port` that the code leaves out at its position in the list, whichever port moves there.
pub fn shifted_target_port(context: &Context<'_>, service: &Node<'_>) -> Option<RawFinding> {
    let change = Some(service.change).filter(|it| it.route == Route::Typed && it.operation == Operation::Update)?;
    let (old, new) = (change.before().at("spec.ports").items(), ports_of(service));
    let block = context.plan.configuration.block(&change.resource.address);
    let in_code = block.and_then(|block| block.expressions.get("spec").items().first()).map(|spec| spec.get("port"));
    let (port, was) = new.iter().zip(old).enumerate().find_map(|(at, (port, was))| {
        let number = port.get("port");
        let is_carried_over =
            number != was.get("port") && target_of(port) == target_of(was) && target_of(port) != number;
        let own = old.iter().find(|old| old.get("port") == number);
        let is_unintended = match in_code.and_then(|ports| ports.items().get(at)) {
            Some(port) => port.get("target_port").is_null(),
            // A plan does not hold the expressions of a `dynamic` block.
            None => own.is_some_and(|own| target_of(own) == number),
        };
        let has_shifted = own
            .map_or(new.iter().any(|new| new.get("port") == was.get("port")), |own| target_of(own) != target_of(port));
        (is_carried_over && is_unintended && has_shifted).then_some((port, was))
    })?;
    let message = format!(
        "Port {} of {} will send its traffic to port {} of the pods. The provider keeps `target_port` and `node_port` by \
         position in the list, so this port takes over those of port {}.",
        code(port.get("port")),
        service.label(),
        code(target_of(port)),
        code(was.get("port"))
    );
    let remedy = "Set `target_port` in every `port` block, and `node_port` too if clients depend on it.";
    Some(RawFinding::new(change, message, remedy).at(Path::dotted("spec.ports")))
}

pub fn lost_target_port<'a>(graph: &Graph<'a>, service: &Node<'a>, port: &Value) -> Option<RawFinding> {
    let target = Some(target_of(port)).filter(|target| target.scalar_text().is_some())?;
    let old_service = graph.before.node(service.change)?;
    let old_port = former_port(ports_of(old_service), ports_of(service), port)?;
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

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::report::Severity::{Danger, Warning};
    use crate::tests::support::{TestPlan, deployment, service};

    const RULE: &str = super::super::RULE.id;

    #[test]
    fn a_new_service_port_takes_its_default_target_along() {
        let plan = TestPlan::new().keep(&deployment("web", "ports: [{containerPort: 80}]", ""));
        let moved = |port| service("web", port).replace("port: 80", "port: 8080");
        plan.clone().update(&service("web", ""), &moved("")).fires(RULE, Warning, "sends traffic to port `8080`");
        plan.update(&service("web", ""), &moved("targetPort: 80")).quiet(RULE);
    }

    #[test]
    fn a_typed_port_inherits_the_target_at_its_new_position() {
        let side = |ports: &[(u16, &str)]| {
            let ports: Vec<_> =
                ports.iter().map(|(port, target)| json!({"port": port, "target_port": target})).collect();
            json!({"metadata": [{"name": "web", "namespace": "shop"}], "spec": [{"port": ports}]})
        };
        let plan = |after| {
            let change =
                json!({"actions": ["update"], "before": side(&[(80, "80"), (443, "443")]), "after": side(after)});
            TestPlan::new().resource("kubernetes_service_v1.web", change)
        };
        plan(&[(443, "80")]).fires(RULE, Danger, "Port `443` of Service `shop/web` will send its traffic to port `80`");
        plan(&[(443, "443")]).quiet(RULE);
        plan(&[(8080, "80"), (443, "443")]).quiet(RULE);
    }
}
