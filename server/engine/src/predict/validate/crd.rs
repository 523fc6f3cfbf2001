//! Validates a CustomResourceDefinition. Its schemas are validated in `structural`.

use super::check::Check;
use super::cursor::Cursor;
use super::{admission, structural};
use crate::kube::syntax::Syntax;
use crate::report::code;

const APPROVAL: &str = "api-approved.kubernetes.io";

pub fn definition(check: &mut Check, root: &Cursor) {
    let spec = root.get("spec");
    names(check, root, &spec);
    let versions = spec.items("versions");
    check.unique(versions.clone(), "name");
    let is_known = spec.has("versions") && versions.clone().all(|version| !version.value.at("storage").is_unknown());
    if is_known && versions.clone().filter(|version| version.is_true("storage")).count() != 1 {
        check.refuse(
            &spec.get("versions"),
            "must have exactly one version with `storage: true`",
            "Set `storage: true` on one version only.",
        );
    }
    if spec.is_true("preserveUnknownFields") {
        let fix = "Set `x-kubernetes-preserve-unknown-fields: true` in the schema instead.";
        check.refuse(&spec.get("preserveUnknownFields"), "cannot be `true`", fix);
    }
    for version in versions {
        check.require(&version, "schema", "");
        structural::root(check, &version.get("schema.openAPIV3Schema"));
        check.unique(version.items("selectableFields"), "jsonPath");
        check.at_most_items(&version, "selectableFields", 8);
        version.items("selectableFields").for_each(|field| path_below(check, &field.get("jsonPath"), &["."]));
        if !version.is_true("deprecated") && !version.value.get("deprecated").is_unknown() {
            check.forbid(&version, "deprecationWarning", "unless the version is `deprecated`");
        }
    }
    let conversion = spec.get("conversion");
    check.one_of(&conversion.get("strategy"), &["None", "Webhook"]);
    match conversion.text_or("strategy", "None") {
        Some("Webhook") => {
            check.require(&conversion, "webhook.clientConfig", " with the strategy `Webhook`");
            check.require(&conversion, "webhook.conversionReviewVersions", " with the strategy `Webhook`");
            admission::review_versions(check, &conversion, "webhook.conversionReviewVersions");
        }
        Some(_) => {
            check.forbid(&conversion, "webhook.clientConfig", "unless the strategy is `Webhook`");
            check.forbid(&conversion, "webhook.conversionReviewVersions", "unless the strategy is `Webhook`");
        }
        None => {}
    }
}

fn names(check: &mut Check, root: &Cursor, spec: &Cursor) {
    if let (Some(name), Some(plural), Some(group)) =
        (root.text("metadata.name"), spec.text("names.plural"), spec.text("group"))
        && name.split_once('.') != Some((plural, group))
    {
        let wanted = format!("{}.{}", spec.value.at("names.plural"), spec.value.at("group"));
        let fix = format!("Use {}.", code(wanted));
        check.refuse(&root.get("metadata.name"), "must be `spec.names.plural` and `spec.group`, joined by a dot", fix);
    }
    check.text(&spec.get("group"), |group| group.is_empty() || group.contains('.'), "a domain with at least one dot");
    for kind in ["names.kind", "names.listKind"] {
        let is_kind = |kind: &str| kind.is_empty() || Syntax::Dns1035Label.accepts(&kind.to_lowercase());
        check.text(&spec.get(kind), is_kind, "letters and digits, beginning with a letter");
    }
    if spec.text("names.listKind").is_some_and(|list| Some(list) == spec.text("names.kind")) {
        check.refuse(&spec.get("names.listKind"), "is the same as `kind`", "Remove the field.");
    }
    let is_reserved =
        |group: &str| ["k8s.io", "kubernetes.io"].iter().any(|it| format!(".{group}").ends_with(&format!(".{it}")));
    let annotations = root.value.at("metadata.annotations");
    if spec.text("group").is_some_and(is_reserved) && !annotations.is_unknown() && annotations.get(APPROVAL).is_null() {
        let description = format!("needs `{APPROVAL}`, because the CRD's group belongs to Kubernetes");
        check.refuse(&root.get("metadata.annotations"), description, "Keep the annotation that the CRD came with.");
    }
}

pub fn column(check: &mut Check, at: &Cursor) {
    ["name", "type", "jsonPath"].into_iter().for_each(|name| check.require(at, name, ""));
    check.one_of(&at.get("type"), &["boolean", "date", "integer", "number", "string"]);
    check.one_of(&at.get("format"), &["byte", "date", "date-time", "double", "float", "int32", "int64", "password"]);
    path_below(check, &at.get("jsonPath"), &["."]);
}

pub fn scale(check: &mut Check, at: &Cursor) {
    ["specReplicasPath", "statusReplicasPath"].into_iter().for_each(|name| check.require(at, name, ""));
    path_below(check, &at.get("specReplicasPath"), &[".spec."]);
    path_below(check, &at.get("statusReplicasPath"), &[".status."]);
    path_below(check, &at.get("labelSelectorPath"), &[".spec.", ".status."]);
}

fn path_below(check: &mut Check, at: &Cursor, starts: &[&str]) {
    let wanted = format!("a path that begins with {}", super::check::listed(starts, "or"));
    check.text(at, |path| path.is_empty() || starts.iter().any(|start| path.starts_with(start)), &wanted);
}
