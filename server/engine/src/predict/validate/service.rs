//! Validates Services, Endpoints, EndpointSlices and ServiceCIDRs.

use std::net::IpAddr;

use super::check::Check;
use super::cursor::Cursor;
use super::metadata;
use crate::kube::syntax::{Syntax, cidr, ip};
use crate::objects::{Doubt, ProblemKind};
use crate::report::code;

pub const DEFAULT_NODE_PORTS: std::ops::RangeInclusive<i64> = 30_000..=32_767;
const SOURCE_RANGES: &str = "service.beta.kubernetes.io/load-balancer-source-ranges";

pub fn spec(check: &mut Check, at: &Cursor) {
    metadata::labels(check, at, "selector");
    named_ports(check, at);
    check.unique_by(at.items("ports"), &[("port", ""), ("protocol", "TCP")]);
    check.unique_by(at.items("ports"), &[("nodePort", ""), ("protocol", "TCP")]);
    at.items("ports").for_each(|port| check.port(&port.get("targetPort")));
    at.items("externalIPs").for_each(|address| reachable(check, &address));
    families(check, at);
    let Some(of_type) = at.text_or("type", "ClusterIP") else { return };
    let is_headless =
        at.text("clusterIP") == Some("None") || at.items("clusterIPs").any(|ip| ip.text("") == Some("None"));
    if !is_headless && of_type != "ExternalName" {
        check.syntax(&at.get("clusterIP"), Syntax::Ip);
        at.items("clusterIPs").for_each(|ip| check.syntax(&ip, Syntax::Ip));
        if !at.value.get("clusterIP").is_unknown() {
            check.require(at, "ports", ", unless the Service is headless");
        }
    }
    // A headless Service without a selector gets no address, so any policy suits it.
    if of_type != "ExternalName" && !(is_headless && at.lacks("selector")) {
        dual_stack(check, at);
    }
    if check.is_create && at.has("clusterIPs") && at.is_unsent("clusterIP") {
        check.refuse(&at.get("clusterIP"), "is required with `clusterIPs`", "Set `clusterIP`.").kind =
            ProblemKind::Missing;
    }
    match of_type {
        "ExternalName" => external_name(check, at),
        "ClusterIP" => {
            for port in at.items("ports").filter(|port| port.number("nodePort") != Some(0)) {
                check.forbid(&port, "nodePort", "in a Service of type `ClusterIP`");
            }
        }
        _ if is_headless => {
            let description = format!("cannot be `None` in a Service of type {}", code(at.value.get("type")));
            check.refuse(
                &at.get("clusterIP"),
                description,
                "Expose the pods through a second Service, and keep this one of type `ClusterIP`.",
            );
        }
        _ => at.items("ports").for_each(|port| node_port(check, &port.get("nodePort"))),
    }
    if of_type != "LoadBalancer" {
        for name in ["allocateLoadBalancerNodePorts", "loadBalancerClass", "loadBalancerSourceRanges"] {
            check.forbid(at, name, "unless the type is `LoadBalancer`");
        }
    }
    if of_type == "ExternalName" || of_type == "ClusterIP" && at.lacks("externalIPs") {
        check.forbid(at, "externalTrafficPolicy", "in a Service that is not reachable from outside");
    }
    if at.number("healthCheckNodePort").is_some_and(|port| port != 0) {
        if of_type != "LoadBalancer" || at.text_or("externalTrafficPolicy", "Cluster") == Some("Cluster") {
            check.forbid(at, "healthCheckNodePort", "except in a `LoadBalancer` with `externalTrafficPolicy: Local`");
        } else {
            node_port(check, &at.get("healthCheckNodePort"));
        }
    }
    if at.text("sessionAffinity") == Some("ClientIP") {
        let timeout = at.get("sessionAffinityConfig.clientIP.timeoutSeconds");
        if timeout.number("").is_some_and(|seconds| !(1..=86_400).contains(&seconds)) {
            check.refuse(&timeout, format_args!("cannot be {}", code(timeout.value)), "Use 1 to 86400 seconds.");
        }
    }
}

fn families(check: &mut Check, at: &Cursor) {
    check.distinct(at, "ipFamilies");
    one_of_each_family(check, at, "clusterIPs");
    let first = at.items("clusterIPs").next().and_then(|address| address.text(""));
    if first.zip(at.text("clusterIP")).is_some_and(|(first, own)| first != own) {
        check.refuse(&at.get("clusterIPs"), "must begin with `clusterIP`", "Keep only one of the two fields.");
    }
    if check.is_create && at.text("ipFamilyPolicy") == Some("SingleStack") {
        ["clusterIPs", "ipFamilies"].into_iter().for_each(|list| check.at_most_items(at, list, 1));
    }
}

fn dual_stack(check: &mut Check, at: &Cursor) {
    if at.text("ipFamilyPolicy") == Some("RequireDualStack") {
        let description = "is `RequireDualStack`, which needs a cluster with both IPv4 and IPv6 for Services";
        let fix = "Use `PreferDualStack`, unless the cluster is dual-stack.";
        check.refuse(&at.get("ipFamilyPolicy"), description, fix).doubt = Some(Doubt::Possible);
    }
}

/// Checks that a list of addresses or ranges has at most one entry of each IP family.
pub fn one_of_each_family(check: &mut Check, at: &Cursor, list: &str) {
    let families: Vec<bool> =
        at.items(list).filter_map(|it| Some(ip(it.text("")?.split('/').next()?)?.is_ipv4())).collect();
    if families.len() > 2 || matches!(families[..], [first, second] if first == second) {
        check.refuse(
            &at.get(list),
            "has more than one entry of the same IP family",
            "Keep at most one IPv4 entry and one IPv6 entry.",
        );
    }
}

/// Checks that other machines can reach an address.
pub fn reachable(check: &mut Check, at: &Cursor) {
    let is_local = |address: IpAddr| match address.to_canonical() {
        IpAddr::V4(address) => address.is_link_local() || address.octets()[..3] == [224, 0, 0],
        IpAddr::V6(address) => address.is_unicast_link_local() || address.segments()[0] == 0xff02,
    };
    let is_reachable =
        |text: &str| ip(text).is_none_or(|it| !it.is_unspecified() && !it.is_loopback() && !is_local(it));
    check.text(at, is_reachable, "an address that is not unspecified, loopback or link-local");
}

fn external_name(check: &mut Check, at: &Cursor) {
    check.require(at, "externalName", " in a Service of type `ExternalName`");
    if at.text("externalName").is_some_and(|name| !name.ends_with('.')) {
        check.syntax(&at.get("externalName"), Syntax::DnsSubdomain);
    }
    for name in ["clusterIP", "clusterIPs", "ipFamilies", "ipFamilyPolicy"] {
        check.forbid(at, name, "in a Service of type `ExternalName`");
    }
}

fn node_port(check: &mut Check, at: &Cursor) {
    if at.number("").is_some_and(|port| port != 0 && !DEFAULT_NODE_PORTS.contains(&port)) {
        let description = format!("is {}, outside the default range of node ports", code(at.value));
        // A cluster can be set up with another range.
        let doubt = at.number("").is_some_and(|port| (1..=65_535).contains(&port)).then_some(Doubt::Possible);
        let fix = "Use a port from 30000 to 32767, or leave the field out so that the API server chooses one.";
        let problem = check.refuse(at, description, fix);
        (problem.doubt, problem.escapes_dry_run) = (doubt, true);
    }
}

fn named_ports(check: &mut Check, at: &Cursor) {
    check.unique(at.items("ports"), "name");
    if at.items("ports").count() > 1 {
        at.items("ports").for_each(|port| check.require(&port, "name", " when there are several ports"));
    }
}

pub fn endpoint_subset(check: &mut Check, at: &Cursor) {
    check.at_least_one(at, &["addresses", "notReadyAddresses"]);
    if at.items("ports").count() > 1 {
        at.items("ports").for_each(|port| check.require(&port, "name", " when there are several ports"));
    }
}

pub fn endpoint_slice(check: &mut Check, at: &Cursor) {
    check.unique(at.items("ports"), "name");
    if at.items("ports").filter(|port| port.lacks("name")).count() > 1 {
        check.refuse(&at.get("ports"), "has several ports without a name", "Give each port a name.");
    }
    check.at_most_items(at, "endpoints", 1000);
    for endpoint in at.items("endpoints") {
        check.at_most_items(&endpoint, "addresses", 100);
        check.unique(endpoint.items("hints.forZones"), "name");
        check.unique(endpoint.items("hints.forNodes"), "name");
        for name in endpoint.items("addresses").filter(|_| at.text("addressType") == Some("FQDN")) {
            let is_domain = |name: &str| {
                name.trim_end_matches('.').contains('.') && Syntax::DnsSubdomain.accepts(name.trim_end_matches('.'))
            };
            check.text(&name, is_domain, "a domain name with at least two parts");
        }
    }
    for endpoint in at.items("endpoints").filter(|_| matches!(at.text("addressType"), Some("IPv4" | "IPv6"))) {
        for address in endpoint.items("addresses") {
            check.syntax(&address, Syntax::Ip);
            reachable(check, &address);
            if address.text("").and_then(ip).is_some_and(|it| it.is_ipv4() != (at.text("addressType") == Some("IPv4")))
            {
                check.refuse(
                    &address,
                    "does not match the EndpointSlice's `addressType`",
                    "Put the address in an EndpointSlice of its own type.",
                );
            }
        }
    }
}

pub fn address_ranges(check: &mut Check, at: &Cursor) {
    one_of_each_family(check, at, "cidrs");
    for range in at.items("cidrs") {
        let is_network = |text: &str| {
            !text.is_empty() && cidr(text).is_none_or(|(bits, length)| bits.checked_shl(length).unwrap_or(0) == 0)
        };
        check.text(&range, is_network, "the first address of the range");
    }
}

/// Checks the annotation for source ranges, which counts only if `loadBalancerSourceRanges` is not set.
pub fn source_ranges(check: &mut Check, root: &Cursor) {
    let annotated = root.entries("metadata.annotations").find(|(key, _)| *key == SOURCE_RANGES);
    let Some((_, ranges)) = annotated.filter(|_| root.lacks("spec.loadBalancerSourceRanges")) else { return };
    if root.text_or("spec.type", "ClusterIP").is_some_and(|of_type| of_type != "LoadBalancer") {
        check.refuse(&ranges, "is not allowed unless the type is `LoadBalancer`", "Remove the annotation.");
    }
    let are_ranges = |text: &str| text.trim().is_empty() || text.split(',').all(|range| Syntax::Cidr.accepts(range));
    check.text(&ranges, are_ranges, "ranges such as `10.0.0.0/16`, with commas between them");
}
