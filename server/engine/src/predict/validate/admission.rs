//! Validates webhook configurations, admission policies and APIServices.

use super::check::Check;
use super::cursor::Cursor;
use crate::kube::syntax::Syntax;

pub fn webhooks(check: &mut Check, root: &Cursor) {
    check.unique(root.items("webhooks"), "name");
    for webhook in root.items("webhooks") {
        if webhook.text("name").is_some_and(|name| name.split('.').count() < 3) {
            check.refuse(
                &webhook.get("name"),
                "must have at least three parts separated by dots",
                "Use a name such as `check.example.com`.",
            );
        }
        check.one_of(&webhook.get("sideEffects"), &["None", "NoneOnDryRun"]);
        review_versions(check, &webhook, "admissionReviewVersions");
        match_conditions(check, &webhook);
    }
}

pub fn review_versions(check: &mut Check, at: &Cursor, list: &str) {
    check.distinct(at, list);
    if at.has(list) && at.items(list).all(|it| it.text("").is_some_and(|it| it != "v1" && it != "v1beta1")) {
        check.refuse(&at.get(list), "has no version that the API server supports", "Add `v1`.");
    }
}

/// Checks the `clientConfig` of an admission webhook, or of a CRD's conversion webhook.
pub fn client(check: &mut Check, at: &Cursor) {
    check.exactly_one(at, &["url", "service"]);
    match at
        .text("url")
        .map(|url| url.split_at_checked(8).filter(|(scheme, _)| scheme.eq_ignore_ascii_case("https://")))
    {
        Some(None) => drop(check.refuse(&at.get("url"), "must begin with `https://`", "Serve the webhook over TLS.")),
        Some(Some((_, rest))) => {
            let host = rest.split('/').next().unwrap_or_default();
            if host.is_empty() || host.contains('@') || rest.trim_end_matches(['?', '#']).contains(['?', '#']) {
                check.refuse(
                    &at.get("url"),
                    "must have a host, and no user, query or fragment",
                    "Give only a host and a path.",
                );
            }
        }
        None => {}
    }
    match at.text("service.path").filter(|path| *path != "/").map(|path| path.strip_prefix('/')) {
        Some(None) => {
            check.refuse(&at.get("service.path"), "must be an absolute path", "Begin the path with `/`.");
        }
        Some(Some(path))
            if !path.strip_suffix('/').unwrap_or(path).split('/').all(|it| Syntax::DnsSubdomain.accepts(it)) =>
        {
            let fix = "Use only lower-case letters, digits, hyphens and dots between the slashes.";
            check.refuse(&at.get("service.path"), "has a segment that the API server does not accept", fix);
        }
        _ => {}
    }
}

pub fn rule(check: &mut Check, at: &Cursor) {
    ["apiGroups", "apiVersions", "operations"].into_iter().for_each(|list| check.wildcard_alone(at, list));
    check.distinct(at, "resourceNames");
    for item in at.items("apiVersions").chain(at.items("resources")) {
        check.text(&item, |text| !text.is_empty(), "a name, or `*`");
    }
    let resources: Vec<&str> = at.items("resources").filter_map(|item| item.text("")).collect();
    // The server looks only at the last of the resources that have no subresource.
    let is_covered = resources.len() > 1 && resources.contains(&"*/*")
        || resources.contains(&"*") && resources.iter().rfind(|it| !it.contains('/')) != Some(&"*");
    if is_covered {
        check.refuse(
            &at.get("resources"),
            "lists resources that its wildcard already covers",
            "Keep only the wildcard.",
        );
    }
}

fn match_conditions(check: &mut Check, at: &Cursor) {
    check.at_most_items(at, "matchConditions", 64);
    check.unique(at.items("matchConditions"), "name");
    for condition in at.items("matchConditions") {
        ["name", "expression"].into_iter().for_each(|name| check.require(&condition, name, ""));
        check.syntax(&condition.get("name"), Syntax::QualifiedName);
    }
}

pub fn policy(check: &mut Check, at: &Cursor) {
    check.at_least_one(at, &["validations", "auditAnnotations"]);
    match_conditions(check, at);
    check.unique(at.items("auditAnnotations"), "key");
    for annotation in at.items("auditAnnotations") {
        ["key", "valueExpression"].into_iter().for_each(|name| check.require(&annotation, name, ""));
        check.syntax(&annotation.get("key"), Syntax::LabelValue);
    }
    for variable in at.items("variables") {
        ["name", "expression"].into_iter().for_each(|name| check.require(&variable, name, ""));
        let is_identifier = |name: &str| {
            !name.starts_with(|it: char| it.is_ascii_digit())
                && name.bytes().all(|it| it.is_ascii_alphanumeric() || it == b'_')
        };
        check.text(&variable.get("name"), is_identifier, "letters, digits and `_`, and do not begin with a digit");
    }
    for validation in
        at.items("validations").filter(|it| it.text("message").is_some_and(|text| text.trim().contains('\n')))
    {
        check.refuse(&validation.get("message"), "has a line break", "Write the message on one line.");
    }
    if at.has("paramKind") {
        ["paramKind.apiVersion", "paramKind.kind"].into_iter().for_each(|name| check.require(at, name, ""));
    }
}

pub fn policy_binding(check: &mut Check, at: &Cursor) {
    check.distinct(at, "validationActions");
    if ["Deny", "Warn"].iter().all(|action| at.items("validationActions").any(|it| it.text("") == Some(action))) {
        check.refuse(&at.get("validationActions"), "holds both `Deny` and `Warn`", "Keep one of them.");
    }
    let parameters = at.get("paramRef");
    if parameters.has("") {
        check.exactly_one(&parameters, &["name", "selector"]);
        check.syntax(&parameters.get("name"), Syntax::PathSegment);
        check.require(&parameters, "parameterNotFoundAction", ", as `Allow` or `Deny`");
        check.one_of(&parameters.get("parameterNotFoundAction"), &["Allow", "Deny"]);
    }
}

pub fn api_service(check: &mut Check, root: &Cursor) {
    let spec = root.get("spec");
    check.require(&spec, "version", "");
    let parts = spec.text("version").zip(spec.text_or("group", ""));
    if root.text("metadata.name").zip(parts).is_some_and(|(name, parts)| name.split_once('.') != Some(parts)) {
        check.refuse(
            &root.get("metadata.name"),
            "must be `spec.version` and `spec.group`, joined by a dot",
            "Use a name such as `v1beta1.metrics.k8s.io`.",
        );
    }
    for (priority, most) in [("groupPriorityMinimum", 20_000), ("versionPriority", 1000)] {
        if spec.number(priority).is_some_and(|number| number > 0) {
            check.within(&spec.get(priority), 1..=most);
        }
    }
    if spec.lacks("service") {
        check.forbid(&spec, "caBundle", "without `service`");
    }
    if spec.is_true("insecureSkipTLSVerify") && (spec.lacks("service") || spec.has("caBundle")) {
        check.forbid(&spec, "insecureSkipTLSVerify", "with `caBundle`, or without `service`");
    }
}
