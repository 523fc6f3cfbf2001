//! Models the addresses and ports that the API server allocates for a Service, and keeps or releases in an update.

use crate::value::Value;

/// What a Service's type and policies make it need.
struct Needs {
    cluster_ip: bool,
    node_ports: bool,
    load_balancer: bool,
    health_check: bool,
    traffic_policy: bool,
}

impl Needs {
    fn of(spec: &Value) -> Option<Self> {
        let of_type = if spec.get("type").is_null() { "ClusterIP" } else { spec.get("type").as_str()? };
        let load_balancer = of_type == "LoadBalancer";
        let node_ports = load_balancer || of_type == "NodePort";
        Some(Needs {
            cluster_ip: of_type != "ExternalName",
            node_ports,
            load_balancer,
            health_check: load_balancer && spec.get("externalTrafficPolicy").as_str() == Some("Local"),
            traffic_policy: node_ports || of_type == "ClusterIP" && !spec.get("externalIPs").is_empty(),
        })
    }
}

fn is_unset(value: &Value) -> bool {
    value.is_null() || value.as_i64() == Some(0) || value.as_str() == Some("")
}

fn fill(owner: &mut Value, name: &str, value: Value) {
    if is_unset(owner.get(name)) && !value.is_null() {
        owner.set(name, value);
    }
}

pub fn allocate(service: &mut Value) {
    let Some((spec, needs)) = service.get_mut("spec").and_then(|spec| Needs::of(spec).map(|needs| (spec, needs)))
    else {
        return;
    };
    if needs.cluster_ip {
        let first = spec.get("clusterIPs").items().first().cloned();
        fill(spec, "clusterIP", first.unwrap_or(Value::ServerSet));
        let address = spec.get("clusterIP").clone();
        fill(
            spec,
            "clusterIPs",
            if address.as_str().is_some() { Value::List(vec![address]) } else { Value::ServerSet },
        );
        fill(spec, "ipFamilies", Value::ServerSet);
        if spec.get("clusterIP").as_str() == Some("None") && spec.get("selector").is_empty() {
            fill(spec, "ipFamilyPolicy", "RequireDualStack".into());
        }
    } else {
        spec.take("internalTrafficPolicy");
    }
    if needs.node_ports && spec.get("allocateLoadBalancerNodePorts").as_bool() != Some(false) {
        let ports = spec.get_mut("ports").into_iter().flat_map(Value::items_mut);
        ports.for_each(|port| fill(port, "nodePort", Value::ServerSet));
    }
    if needs.health_check {
        fill(spec, "healthCheckNodePort", Value::ServerSet);
    }
    if needs.traffic_policy {
        fill(spec, "externalTrafficPolicy", "Cluster".into());
    }
}

/// Keeps the allocations that are still needed. Clears the others, unless the update gives them a new value.
pub fn carry_over(service: &mut Value, live: &Value) {
    let (Some(spec), old) = (service.get_mut("spec"), live.get("spec")) else { return };
    let Some((old_needs, needs)) = Needs::of(old).zip(Needs::of(spec)) else { return };
    if old_needs.cluster_ip && needs.cluster_ip {
        ["clusterIP", "clusterIPs", "ipFamilies"].into_iter().for_each(|name| fill(spec, name, old.get(name).clone()));
    }
    if spec.get("clusterIP") != old.get("clusterIP") && spec.get("clusterIPs") == old.get("clusterIPs") {
        spec.take("clusterIPs");
    }
    if old_needs.health_check && needs.health_check {
        fill(spec, "healthCheckNodePort", old.get("healthCheckNodePort").clone());
    }
    let released: [(bool, &[&str]); 4] = [
        (old_needs.cluster_ip && !needs.cluster_ip, &["clusterIP", "clusterIPs", "ipFamilies", "ipFamilyPolicy"]),
        (old_needs.health_check && !needs.health_check, &["healthCheckNodePort"]),
        (old_needs.load_balancer && !needs.load_balancer, &["allocateLoadBalancerNodePorts", "loadBalancerClass"]),
        (old_needs.traffic_policy && !needs.traffic_policy, &["externalTrafficPolicy"]),
    ];
    for name in released.into_iter().filter(|(is_released, _)| *is_released).flat_map(|(_, names)| names) {
        if spec.get(name).plain() == old.get(name).plain() {
            spec.take(name);
        }
    }
    if let Some(ports) = spec.get_mut("ports").filter(|_| old_needs.node_ports) {
        node_ports(ports.items_mut(), old.get("ports").items(), needs.node_ports);
    }
}

fn node_ports(ports: &mut [Value], old: &[Value], are_needed: bool) {
    let is_among =
        |number: &Value, ports: &[Value]| ports.iter().any(|port| port.get("nodePort").plain() == number.plain());
    if !are_needed {
        if ports.iter().all(|port| is_unset(port.get("nodePort")) || is_among(port.get("nodePort"), old)) {
            ports.iter_mut().for_each(|port| drop(port.take("nodePort")));
        }
        return;
    }
    for at in 0..ports.len() {
        let same_name = old.iter().find(|port| port.get("name") == ports[at].get("name"));
        if let Some(number) = same_name.map(|port| port.get("nodePort")).filter(|number| !is_among(number, ports)) {
            fill(&mut ports[at], "nodePort", number.clone());
        }
    }
}
