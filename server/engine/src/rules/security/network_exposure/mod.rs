//! `network-exposure`: something becomes reachable from more places. This file checks Services and Helm values, and the
//! submodules check hosts and NetworkPolicies.

mod hosts;
mod policy;

use crate::predict::PredictedChange;
use crate::report::listed;
use crate::report::{Path, Route, Severity, code};
use crate::rules::support::new_values;
use crate::rules::{Context, RawFinding, Rule};
use crate::value::Value;

pub static RULE: Rule = Rule {
    id: "network-exposure",
    severity: Severity::Warning,
    checklist: false,
    summary: "An object gains a load balancer, a node port or a public host, or loses its TLS or NetworkPolicy.",
    why: "A service that was reachable only inside the cluster can then be reached from outside, or its traffic can be \
          read in transit.",
    remedy: "Check that the service is meant to be public and requires authentication. Otherwise use an internal load \
             balancer or ingress class, or limit the source ranges.",
    acceptable: "When the service is meant to be public. Internal load balancers and hosts raise a note at most.",
    check,
};

fn check(context: &Context<'_>) -> Vec<RawFinding> {
    let check = |change: &PredictedChange| match change.kind() {
        "NetworkPolicy" => policy::opened(context.graph(), change).into_iter().collect(),
        _ if change.new.is_none() => Vec::new(),
        "Service" if change.group().is_empty() => service(change).into_iter().collect(),
        "Ingress" | "HTTPRoute" | "GRPCRoute" | "TLSRoute" => hosts::opened(change),
        _ if change.route == Route::HelmRelease && change.lacks_manifest => release(change).into_iter().collect(),
        _ => Vec::new(),
    };
    context.with_effect().flat_map(check).collect()
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Reach {
    Cluster,
    PrivateNetwork,
    Nodes,
    ListedRanges,
    Anywhere,
}

fn reach(service: &Value) -> Reach {
    let ranges = service.at("spec.loadBalancerSourceRanges");
    let is_limited =
        !ranges.is_empty() && !ranges.any_leaf(&mut |range| range.as_str().is_some_and(|range| range.ends_with("/0")));
    match service.at("spec.type").as_str() {
        Some("LoadBalancer") if is_internal(service) => Reach::PrivateNetwork,
        Some("LoadBalancer") if is_limited => Reach::ListedRanges,
        Some("LoadBalancer") => Reach::Anywhere,
        Some("NodePort") => Reach::Nodes,
        _ if !service.at("spec.externalIPs").is_empty() => Reach::Nodes,
        _ => Reach::Cluster,
    }
}

/// Each cloud has its own annotation, and all of them say `internal`, in the key or in the value.
fn is_internal(object: &Value) -> bool {
    object.at("metadata.annotations").entries().any(|(key, value)| {
        let value = value.scalar_text().unwrap_or_default().to_lowercase();
        let is_about_balancer = key.contains("load-balancer") || key.ends_with("/scheme");
        is_about_balancer
            && (key.contains("internal") && value != "false" || value == "internal" || value == "intranet")
    })
}

fn service(change: &PredictedChange) -> Option<RawFinding> {
    let (from, to) = (reach(change.before()), reach(change.after()));
    let (severity, gain, field) = match (from, to) {
        _ if to <= from => return None,
        (Reach::ListedRanges, _) => {
            (Severity::Warning, "no longer limits who can reach its load balancer", "spec.loadBalancerSourceRanges")
        }
        (Reach::PrivateNetwork, Reach::ListedRanges | Reach::Anywhere) => {
            (Severity::Warning, "swaps its internal load balancer for a public one", "metadata.annotations")
        }
        (_, Reach::Anywhere) => {
            (Severity::Warning, "becomes a `LoadBalancer`, which anyone may be able to reach", "spec.type")
        }
        (_, Reach::ListedRanges) => {
            (Severity::Warning, "becomes a `LoadBalancer`, open to its listed source ranges", "spec.type")
        }
        (_, Reach::Nodes) if change.after().at("spec.type").as_str() != Some("NodePort") => {
            (Severity::Warning, "gets `externalIPs`, reachable from outside the cluster", "spec.externalIPs")
        }
        (_, Reach::Nodes) => {
            (Severity::Warning, "becomes a `NodePort`, open to anyone who can reach a node", "spec.type")
        }
        _ => (Severity::Note, "gets an internal load balancer", "spec.type"),
    };
    let gain = if change.old.is_none() { gain.replace("becomes", "is created as") } else { gain.to_owned() };
    Some(
        RawFinding::new(change, format!("{} {gain}.", change.label()), RULE.remedy)
            .severity(severity)
            .at(Path::dotted(field)),
    )
}

/// Checks the values of a release that has no rendered manifest. Nearly every chart uses the same names for these.
fn release(change: &PredictedChange) -> Option<RawFinding> {
    let mut paths = Vec::new();
    new_values::each(change, &mut |written| {
        let mut fields = written.fields();
        let opens = match (fields.next(), fields.next()) {
            (Some("type" | "serviceType"), _) => matches!(written.value.as_str(), Some("LoadBalancer" | "NodePort")),
            (Some("enabled"), Some("ingress")) => written.value.is_true(),
            _ => false,
        };
        paths.extend(opens.then(|| written.path()));
    });
    let message = format!(
        "{} probably becomes reachable from outside the cluster, through {}.",
        change.label(),
        listed(paths.iter().map(code))
    );
    Some(RawFinding::new(change, message, RULE.remedy).at(paths.first()?.clone()))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::report::Severity::{Note, Warning};
    use crate::tests::support::{TestPlan, deployment, object, service};

    const RULE: &str = super::RULE.id;

    fn typed(fields: &str) -> String {
        service("web", "").replace("spec: {", &format!("spec: {{{fields}, "))
    }

    fn ingress(host: &str, more: &str) -> String {
        object("networking.k8s.io/v1/Ingress", "web", &format!("spec: {{rules: [{{host: {host}}}], {more}}}"))
    }

    fn policy(name: &str, spec: &str) -> String {
        object("networking.k8s.io/v1/NetworkPolicy", name, &format!("spec: {{podSelector: {{}}, {spec}}}"))
    }

    #[test]
    fn a_service_may_only_narrow() {
        let (inside, public) = (service("web", ""), typed("type: LoadBalancer"));
        let internal = public.replace(
            "namespace: shop",
            "namespace: shop, annotations: {networking.gke.io/load-balancer-type: Internal}",
        );
        let limited = typed("type: LoadBalancer, loadBalancerSourceRanges: [10.0.0.0/8]");
        TestPlan::new().update(&inside, &public).fires(RULE, Warning, "`LoadBalancer`");
        TestPlan::new().create(&typed("type: NodePort")).fires(RULE, Warning, "`NodePort`");
        TestPlan::new().update(&inside, &internal).fires(RULE, Note, "internal");
        TestPlan::new().update(&internal, &public).fires(RULE, Warning, "for a public one");
        TestPlan::new().update(&limited, &public).fires(RULE, Warning, "no longer limits");
        TestPlan::new().update(&public, &limited).quiet(RULE);
        TestPlan::new().update(&public, &public.replace("port: 80", "port: 81")).quiet(RULE);
    }

    #[test]
    fn a_new_public_host_or_lost_tls_is_named() {
        let secured = ingress("shop.example.com", "tls: [{hosts: ['*.example.com'], secretName: tls}]");
        TestPlan::new().create(&secured).fires(RULE, Warning, "`shop.example.com`");
        TestPlan::new().update(&secured, &ingress("shop.example.com", "")).fires(RULE, Warning, "without TLS");
        TestPlan::new().update(&ingress("shop.example.com", ""), &secured).quiet(RULE);
        TestPlan::new().create(&ingress("shop.corp.internal", "")).quiet(RULE);
        let classed = |class: &str| ingress("shop.example.com", &format!("ingressClassName: {class}"));
        TestPlan::new().create(&classed("nginx-internal")).quiet(RULE);
        TestPlan::new().update(&classed("nginx-internal"), &classed("nginx")).fires(
            RULE,
            Warning,
            "`shop.example.com`",
        );
    }

    #[test]
    fn a_deleted_policy_matters_unless_another_replaces_it() {
        let gone = TestPlan::new().keep(&deployment("web", "", "")).delete(&policy("deny", ""));
        gone.fires(RULE, Warning, "every pod in the namespace");
        gone.clone().create(&policy("deny-all", "policyTypes: [Ingress, Egress]")).quiet(RULE);
        gone.create(&policy("egress", "policyTypes: [Egress]")).fires(RULE, Warning, "incoming");
        TestPlan::new().update(&policy("deny", ""), &policy("deny", "ingress: [{}]")).fires(
            RULE,
            Warning,
            "from anywhere",
        );
    }

    #[test]
    fn a_charts_usual_values_count() {
        TestPlan::new().helm(json!({}), json!({"values": ["service: {type: LoadBalancer}"]})).fires(
            RULE,
            Warning,
            "`values.service.type`",
        );
    }
}
