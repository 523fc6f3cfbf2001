//! Finds the hosts that an Ingress or a Gateway API route starts to serve, or serves with less protection.

use super::RULE;
use crate::plan::Operation;
use crate::predict::PredictedChange;
use crate::report::listed;
use crate::report::{Path, Severity, code};
use crate::rules::RawFinding;
use crate::value::Value;

const PRIVATE_WORDS: [&str; 4] = ["internal", "private", "intranet", "tailscale"];
const PRIVATE_DOMAINS: [&str; 7] = ["local", "localhost", "lan", "corp", "svc", "test", "arpa"];
/// The suffixes of annotations that restrict access.
const ACCESS_ANNOTATIONS: [&str; 5] =
    ["-source-range", "/inbound-cidrs", "/auth-url", "/auth-type", "/auth-tls-secret"];

/// The host of a rule that names none, and so matches any.
static ANY_HOST: Value = Value::Null;

pub fn opened(change: &PredictedChange) -> Vec<RawFinding> {
    let (before, after, label) = (change.before(), change.after(), change.label());
    let (old, new) = (public_hosts(before), public_hosts(after));
    let names = |hosts: Vec<&Value>| {
        listed(hosts.into_iter().map(|host| if host.is_null() { "any host".to_owned() } else { code(host) }))
    };
    let is_among = |hosts: &[&Value], host: &Value| hosts.iter().any(|own| own.plain() == host.plain());
    let mut findings = Vec::new();

    let added: Vec<&Value> = new.iter().copied().filter(|host| !is_among(&old, host)).collect();
    if !added.is_empty() {
        let path = Path::dotted(if change.kind() == "Ingress" { "spec.rules" } else { "spec.hostnames" });
        // Serving its host is what a new release is for, and nothing that was private opens.
        let is_first_install = change.provider_facts.is_rendered && change.resource.operation == Operation::Create;
        findings.push(
            RawFinding::new(
                change,
                format!("{label} starts serving {}, which may be public.", names(added)),
                RULE.remedy,
            )
            .at(path)
            .severity(if is_first_install { Severity::Note } else { RULE.severity }),
        );
    }
    let mut unsecured = hosts(after);
    unsecured.retain(|host| is_among(&hosts(before), host) && has_tls(before, host) && !has_tls(after, host));
    if !unsecured.is_empty() {
        let finding = RawFinding::new(
            change,
            format!("{label} serves {} without TLS from now on.", names(unsecured)),
            "Keep the `tls` entry, unless a load balancer in front of the Ingress terminates TLS.",
        );
        findings.push(finding.at(Path::dotted("spec.tls")));
    }
    let annotations = after.at("metadata.annotations");
    let is_protection_removed = |key: &str| match annotations.get(key) {
        value if key.ends_with("ssl-redirect") => {
            value.as_str() == Some("false") && before.at("metadata.annotations").get(key) != value
        }
        value => {
            !annotations.is_unknown()
                && ACCESS_ANNOTATIONS.iter().any(|end| key.ends_with(end))
                && (value.is_null() || value.as_str() == Some("0.0.0.0/0"))
        }
    };
    for (key, _) in before
        .at("metadata.annotations")
        .entries()
        .filter(|(key, old)| is_protection_removed(key) && annotations.get(key) != *old)
    {
        let finding = RawFinding::new(
            change,
            format!("{label} loses the protection of {}.", code(key)),
            "Check that something else provides the same protection.",
        );
        findings.push(finding.at(Path::dotted("metadata.annotations").with(key)));
    }
    findings
}

fn hosts(object: &Value) -> Vec<&Value> {
    let spec = object.get("spec");
    let mut hosts: Vec<&Value> = match object.get("kind").as_str() {
        Some("Ingress") => spec.get("rules").items().iter().map(|rule| rule.get("host")).collect(),
        _ => spec.get("hostnames").items().iter().collect(),
    };
    hosts.extend((!spec.get("defaultBackend").is_empty()).then_some(&ANY_HOST));
    hosts.dedup();
    hosts
}

fn public_hosts(object: &Value) -> Vec<&Value> {
    let says_private = |name: &Value| {
        name.as_str().is_some_and(|name| name.split(['.', '-']).any(|word| PRIVATE_WORDS.contains(&word)))
    };
    let classes =
        [object.at("spec.ingressClassName"), object.at("metadata.annotations").get("kubernetes.io/ingress.class")];
    let mut gateways = object.at("spec.parentRefs").items().iter().map(|parent| parent.get("name"));
    if super::is_internal(object) || classes.into_iter().any(says_private) || gateways.any(says_private) {
        return Vec::new();
    }
    let is_private = |host: &Value| {
        says_private(host)
            || host.as_str().and_then(|host| host.rsplit('.').next()).is_some_and(|end| PRIVATE_DOMAINS.contains(&end))
    };
    hosts(object).into_iter().filter(|host| !is_private(host) && !host.is_unknown()).collect()
}

fn has_tls(ingress: &Value, host: &Value) -> bool {
    let host = host.as_str().unwrap_or_default();
    let covers = |listed: &Value| {
        let listed = listed.as_str().unwrap_or_default();
        listed == host
            || listed
                .strip_prefix("*.")
                .is_some_and(|domain| host.split_once('.').is_some_and(|(_, own)| own == domain))
    };
    let entries = ingress.at("spec.tls");
    entries.holds_unknown()
        || entries
            .items()
            .iter()
            .any(|entry| entry.get("hosts").is_empty() || entry.get("hosts").items().iter().any(covers))
}
