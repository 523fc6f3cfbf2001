//! Finds new references to objects that neither the plan nor the cluster has.

use super::{consequence, is_new};
use crate::graph::{self, Key, Need, Node, Reference, Relation};
use crate::objects::label;
use crate::report::{Basis, Severity};
use crate::rules::support::replicas::as_count;
use crate::rules::{Context, RawFinding};

pub fn finding<'a>(context: &Context<'a>, referrer: &Node<'a>, reference: &Reference<'a>) -> Option<RawFinding> {
    let (graph, change, target) = (context.graph(), referrer.change, reference.target);
    let is_needed = reference.need == Need::Breaks || reference.relation == Relation::PullsWith;
    let is_in_plan = || graph.before.find(target).or(graph.after.find(target)).is_some();
    if !is_needed
        || !change.is_acted_on()
        || !is_new(graph, referrer, reference)
        || is_in_plan()
        || is_made_later(referrer, reference)
    {
        return None;
    }
    let view = context.clusters.of(change)?;
    let has_it = |alias: &'a Option<String>| {
        graph.after.find(Key { cluster: alias.as_deref().unwrap_or_default(), ..target }).is_some()
    };
    if context.clusters.aliases_of(view).any(has_it) || !graph::look_up(view, reference).is_absent() {
        return None;
    }
    let what = label(&target.to_name());
    let mut message = format!(
        "{} {} {what}, which neither this plan nor the cluster has. {}",
        referrer.label(),
        reference.relation.verb(),
        consequence(referrer, reference)
    );
    let is_idle = as_count(referrer.body.at("spec.replicas")) == Some(0);
    let namespace = graph.after.find(target.cluster_scoped(("", "Namespace"), target.namespace));
    // Controllers copy Secrets into a namespace once it exists.
    let is_in_new_namespace = namespace.is_some_and(|namespace| namespace.change.old_state().is_none());
    let (severity, doubt) = match () {
        () if change.provider_facts.has_hooks => {
            (Severity::Note, " This does not happen if one of the chart's hooks creates it.")
        }
        () if graph.after.may_have_unlisted(target) || is_in_new_namespace => {
            (Severity::Warning, " This does not happen if something that the plan does not show creates it.")
        }
        () if referrer.pods.is_some() && reference.need == Need::Breaks && !is_idle => (Severity::Danger, ""),
        () => (Severity::Warning, ""),
    };
    message += doubt;
    let finding =
        RawFinding::new(change, message, "Correct the name, or create the object before this apply or in it.");
    Some(finding.severity(severity).naming([referrer.label(), what]).resting_on(Some(Basis::Cluster)))
}

/// Whether Kubernetes or a common controller creates the target because of this apply.
fn is_made_later(referrer: &Node<'_>, reference: &Reference<'_>) -> bool {
    let asks_for_certificate = || {
        let mut annotations = referrer.body.at("metadata.annotations").entries();
        annotations.any(|(key, _)| key.starts_with("cert-manager.io/") || key == "kubernetes.io/tls-acme")
    };
    matches!(
        (reference.target.kind, reference.target.name),
        ("ServiceAccount", "default") | ("ConfigMap", "kube-root-ca.crt")
    ) || reference.relation == Relation::Secures && asks_for_certificate()
}
