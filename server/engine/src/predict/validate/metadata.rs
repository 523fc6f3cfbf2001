//! Validates names, labels, annotations and label selectors.

use super::check::Check;
use super::cursor::Cursor;
use crate::kube::syntax::Syntax;
use crate::report::Route;
use crate::value::Value;

pub const ANNOTATION_BYTES: usize = 256 * 1024;

/// `namespaced` is `None` for a custom resource.
pub fn of_object(check: &mut Check, root: &Cursor, namespaced: Option<bool>) {
    let metadata = root.get("metadata");
    let name = metadata.get("name");
    let (syntax, longest) = match if namespaced.is_some() { check.kind } else { "" } {
        "Namespace" | "StatefulSet" => (Syntax::DnsLabel, 63),
        "Service" => (Syntax::Dns1035Label, 63),
        // The name, or a longer one made from it, becomes a label's value.
        "CronJob" => (Syntax::DnsSubdomain, 52),
        "Job" if root.lacks("spec.manualSelector") || root.value.at("spec.manualSelector").as_bool() == Some(false) => {
            (Syntax::DnsSubdomain, 63)
        }
        "APIService"
        | "CertificateSigningRequest"
        | "ClusterRole"
        | "ClusterRoleBinding"
        | "CSIDriver"
        | "Event"
        | "IPAddress"
        | "PodDisruptionBudget"
        | "Role"
        | "RoleBinding" => (Syntax::PathSegment, usize::MAX),
        // An aggregated API has its own rules for names.
        "" if name.text("").is_some_and(|name| name.contains(':')) => (Syntax::PathSegment, usize::MAX),
        _ => (Syntax::DnsSubdomain, 253),
    };
    match name.text("") {
        Some(text) if !syntax.accepts(text) => check.syntax(&name, syntax),
        Some(text) if text.len() > longest => {
            check.refuse(
                &name,
                format_args!("has {} characters", text.len()),
                format_args!("Use at most {longest} characters."),
            );
        }
        _ => {}
    }
    if namespaced == Some(true) {
        check.syntax(&metadata.get("namespace"), Syntax::DnsLabel);
    }
    metadata.items("finalizers").for_each(|finalizer| check.syntax(&finalizer, Syntax::QualifiedName));
    if check.route == Route::Kubectl && metadata.lacks("name") {
        check.refuse(&name, "is required, since `kubectl_manifest` cannot use `generateName`", "Set `name`.");
    }
    if namespaced.is_some() {
        finalizers_of_built_in(check, root);
        if check.kind == "IPAddress" {
            check.syntax(&name, Syntax::Ip);
        }
    }
    owners(check, &metadata);
    labels_and_annotations(check, &metadata);
}

/// Most built-in kinds take a finalizer without a domain only if it is one of Kubernetes' own.
fn finalizers_of_built_in(check: &mut Check, root: &Cursor) {
    let group = root.text("apiVersion").and_then(|version| version.rsplit_once('/')).map_or("", |(group, _)| group);
    if ["", "apps", "autoscaling", "batch", "rbac.authorization.k8s.io"].contains(&group)
        || ["Ingress", "NetworkPolicy"].contains(&check.kind)
    {
        for finalizer in root.items("metadata.finalizers").chain(root.items("spec.finalizers")) {
            let is_accepted =
                |name: &str| name.contains('/') || ["foregroundDeletion", "kubernetes", "orphan"].contains(&name);
            check.text(&finalizer, is_accepted, "a name with a domain prefix, such as `example.com/cleanup`");
        }
    }
}

fn owners(check: &mut Check, metadata: &Cursor) {
    for owner in metadata.items("ownerReferences") {
        ["apiVersion", "kind", "name", "uid"].into_iter().for_each(|name| check.require(&owner, name, ""));
    }
    if metadata.items("ownerReferences").filter(|owner| owner.is_true("controller")).count() > 1 {
        check.refuse(
            &metadata.get("ownerReferences"),
            "has more than one controller",
            "Set `controller: true` on one owner only.",
        );
    }
}

pub fn labels_and_annotations(check: &mut Check, metadata: &Cursor) {
    labels(check, metadata, "labels");
    let mut bytes = 0;
    for (key, annotation) in metadata.entries("annotations") {
        if !Syntax::QualifiedName.accepts(key) {
            check.key(&annotation, &key.to_lowercase(), Syntax::QualifiedName);
        }
        bytes += key.len() + annotation.value.as_str().map_or(0, str::len);
    }
    if bytes > ANNOTATION_BYTES {
        check.refuse(&metadata.get("annotations"), "holds more than 256 KiB", "Move the large value to a ConfigMap.");
    }
}

pub fn labels(check: &mut Check, at: &Cursor, dotted: &str) {
    for (key, label) in at.entries(dotted) {
        check.key(&label, key, Syntax::QualifiedName);
        check.syntax(&label, Syntax::LabelValue);
    }
}

pub fn selector(check: &mut Check, at: &Cursor) {
    labels(check, at, "matchLabels");
    for requirement in at.items("matchExpressions") {
        check.require(&requirement, "key", "");
        check.require(&requirement, "operator", "");
        check.syntax(&requirement.get("key"), Syntax::QualifiedName);
        check.one_of(&requirement.get("operator"), &["In", "NotIn", "Exists", "DoesNotExist"]);
        requirement.items("values").for_each(|value| check.syntax(&value, Syntax::LabelValue));
        values_fit_operator(check, &requirement);
    }
}

pub fn values_fit_operator(check: &mut Check, requirement: &Cursor) {
    match requirement.text("operator") {
        Some("In" | "NotIn") => check.require(requirement, "values", " with `In` and `NotIn`"),
        Some("Exists" | "DoesNotExist") => check.forbid(requirement, "values", "with `Exists` and `DoesNotExist`"),
        _ => {}
    }
}

/// The key on which a selector certainly misses these labels.
pub fn missed_key<'a>(match_labels: &'a Value, expressions: &'a Value, labels: &Value) -> Option<String> {
    if matches!(labels, Value::Unknown | Value::ServerSet) {
        return None;
    }
    let differs = |(key, wanted): &(&str, &Value)| match (wanted.scalar_text(), labels.get(key)) {
        (Some(_), Value::Null) => true,
        (_, label) if super::is_redacted(wanted) || super::is_redacted(label) => false,
        (wanted, label) => wanted.zip(label.scalar_text()).is_some_and(|(wanted, label)| wanted != label),
    };
    let misses = |requirement: &'a Value| {
        let key = requirement.get("key").as_str()?;
        let (label, values) = (labels.get(key), requirement.get("values"));
        let is_listed = values.items().iter().any(|value| value.plain() == label.plain());
        let is_missed = match requirement.get("operator").as_str()? {
            _ if label.is_unknown() || values.holds_unknown() => false,
            "In" => !is_listed,
            "NotIn" => is_listed,
            "Exists" => label.is_null(),
            "DoesNotExist" => !label.is_null(),
            _ => false,
        };
        is_missed.then(|| requirement.get("key").to_string())
    };
    match_labels
        .entries()
        .find(differs)
        .map(|(key, _)| key.to_owned())
        .or_else(|| expressions.items().iter().find_map(misses))
}
