//! Validates Ingresses, IngressClasses and NetworkPolicies.

use super::check::Check;
use super::cursor::Cursor;
use crate::kube::syntax::{Syntax, cidr, ip, is_domain_path};
use crate::report::code;

pub fn ingress(check: &mut Check, root: &Cursor) {
    let spec = root.get("spec");
    check.at_least_one(&spec, &["rules", "defaultBackend"]);
    let annotated = root.value.at("metadata.annotations").get("kubernetes.io/ingress.class").as_str();
    if check.is_create && annotated.zip(spec.text("ingressClassName")).is_some_and(|(old, new)| old != new) {
        let description = "differs from the annotation `kubernetes.io/ingress.class`";
        check.refuse(&spec.get("ingressClassName"), description, "Remove the annotation.");
    }
    for rule in spec.items("rules") {
        if rule.text("host").and_then(ip).is_some() {
            check.refuse(&rule.get("host"), "is an IP address", "Use a DNS name, or leave the host out.");
        }
        host(check, &rule.get("host"));
    }
    spec.items("tls").for_each(|tls| tls.items("hosts").for_each(|name| host(check, &name)));
}

fn host(check: &mut Check, at: &Cursor) {
    let Some(name) = at.value.as_str().filter(|name| !name.is_empty() || at.field_name() == "hosts") else { return };
    if !Syntax::DnsSubdomain.accepts(name.strip_prefix("*.").unwrap_or(name)) {
        let fix = "Use a lower-case host name without a scheme or port. A wildcard such as `*.example.com` is allowed.";
        check.refuse(at, format_args!("cannot be {}", code(at.value)), fix);
    }
}

pub fn path(check: &mut Check, at: &Cursor) {
    let is_literal = matches!(at.text("pathType"), Some("Exact" | "Prefix"));
    let Some(path) = at.text_or("path", "") else { return };
    let is_unclean = ["//", "/./", "/../", "%2f", "%2F"].iter().any(|part| path.contains(part))
        || path.ends_with("/..")
        || path.ends_with("/.");
    if !path.starts_with('/') && (is_literal || !path.is_empty()) {
        check.refuse(&at.get("path"), "must be an absolute path", "Begin the path with `/`.");
    } else if is_literal && is_unclean {
        check.refuse(
            &at.get("path"),
            "cannot contain `//`, `/./`, `/../` or `%2f`",
            "Write the path without those sequences.",
        );
    }
}

pub fn backend(check: &mut Check, at: &Cursor) {
    check.exactly_one(at, &["service", "resource"]);
    if at.has("resource") {
        for name in ["resource.kind", "resource.name"] {
            check.require(at, name, "");
            check.syntax(&at.get(name), Syntax::PathSegment);
        }
        check.text(
            &at.get("resource.apiGroup"),
            |group| Syntax::DnsSubdomain.accepts(group),
            "an API group, or leave it out",
        );
    }
    if !at.has("service") {
        return;
    }
    let port = at.get("service.port");
    if port.number("number") == Some(0) {
        check.require(&port, "name", " when the port has no `number`");
    } else {
        check.exactly_one(&port, &["name", "number"]);
    }
}

pub fn class(check: &mut Check, at: &Cursor) {
    if at.text("controller").is_some_and(|controller| !is_domain_path(controller) || controller.len() > 250) {
        check.refuse(
            &at.get("controller"),
            "must be a domain followed by a path",
            "Use a form such as `k8s.io/ingress-nginx`.",
        );
    }
    let parameters = at.get("parameters");
    match parameters.text_or("scope", "Cluster") {
        Some("Namespace") => check.require(&parameters, "namespace", " with the scope `Namespace`"),
        Some("Cluster") => check.forbid(&parameters, "namespace", "with the scope `Cluster`"),
        _ => {}
    }
}

pub fn peer(check: &mut Check, at: &Cursor) {
    check.at_least_one(at, &["podSelector", "namespaceSelector", "ipBlock"]);
    check.at_most_one(at, &["ipBlock", "podSelector"]);
    check.at_most_one(at, &["ipBlock", "namespaceSelector"]);
}

pub fn policy_port(check: &mut Check, at: &Cursor) {
    check.port(&at.get("port"));
    if at.number("port") == Some(0) {
        check.refuse(&at.get("port"), "cannot be 0", "Leave `port` out to match every port.");
    }
    if at.lacks("port") || at.text("port").is_some() {
        check.forbid(at, "endPort", "unless `port` is a number");
    } else if at.number("endPort").zip(at.number("port")).is_some_and(|(end, start)| end < start) {
        check.refuse(&at.get("endPort"), "is below `port`", "Swap `port` and `endPort`.");
    }
}

pub fn ip_block(check: &mut Check, at: &Cursor) {
    let Some((block, length)) = at.text("cidr").and_then(cidr) else { return };
    for except in at.items("except") {
        let is_outside = |(address, own): (u128, u32)| own <= length || (address ^ block).leading_zeros() < length;
        if except.text("").and_then(cidr).is_some_and(is_outside) {
            check.refuse(&except, "is not a smaller range inside `cidr`", "List only ranges that lie inside `cidr`.");
        }
    }
}

pub fn policy(check: &mut Check, at: &Cursor) {
    if at.items("policyTypes").count() > 2 {
        check.refuse(&at.get("policyTypes"), "has more than two items", "Name `Ingress` and `Egress` once each.");
    }
}
