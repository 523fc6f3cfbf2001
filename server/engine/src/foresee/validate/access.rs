//! Roles, bindings, webhooks and definitions.

use super::at::At;
use super::check::Check;
use super::syntax::Syntax;
use crate::report::code;

const RBAC: &str = "rbac.authorization.k8s.io";

pub fn binding(check: &mut Check, root: &At) {
    let is_cluster_wide = check.kind == "ClusterRoleBinding";
    check.one_of(&root.get("roleRef.kind"), if is_cluster_wide { &["ClusterRole"] } else { &["Role", "ClusterRole"] });
    for subject in root.items("subjects") {
        match subject.text("kind") {
            Some("ServiceAccount") => {
                check.forbid(&subject, "apiGroup", "for a ServiceAccount");
                check.syntax(&subject.get("name"), Syntax::DnsSubdomain);
                if is_cluster_wide {
                    check.require(&subject, "namespace", " for a ServiceAccount");
                }
            }
            Some("User" | "Group") => check.one_of(&subject.get("apiGroup"), &[RBAC]),
            _ => {}
        }
    }
}

pub fn rule(check: &mut Check, at: &At) {
    if at.lacks("nonResourceURLs") {
        check.require(at, "apiGroups", r#", with `""` for the core group"#);
        check.require(at, "resources", "");
    } else if check.kind == "Role" {
        check.forbid(at, "nonResourceURLs", "in a Role");
    } else {
        for name in ["apiGroups", "resources", "resourceNames"] {
            check.at_most_one(at, &["nonResourceURLs", name]);
        }
    }
}

pub fn webhooks(check: &mut Check, root: &At) {
    check.unique(root.items("webhooks"), "name");
    for webhook in root.items("webhooks") {
        if webhook.text("name").is_some_and(|name| name.split('.').count() < 3) {
            check.refuse(
                &webhook.get("name"),
                "must have at least three parts",
                "Use a name such as `check.example.com`.",
            );
        }
        check.one_of(&webhook.get("sideEffects"), &["None", "NoneOnDryRun"]);
        let client = webhook.get("clientConfig");
        check.exactly_one(&client, &["url", "service"]);
        if client.text("url").is_some_and(|url| !url.starts_with("https://")) {
            check.refuse(&client.get("url"), "must begin with `https://`", "Serve the webhook over TLS.");
        }
        if client.text("service.path").is_some_and(|path| !path.starts_with('/')) {
            check.refuse(&client.get("service.path"), "must be an absolute path", "Begin it with `/`.");
        }
        let mut versions = webhook.items("admissionReviewVersions");
        if webhook.has("admissionReviewVersions")
            && versions.all(|it| it.text("").is_some_and(|it| it != "v1" && it != "v1beta1"))
        {
            check.refuse(&webhook.get("admissionReviewVersions"), "has no version that the server speaks", "Add `v1`.");
        }
    }
}

pub fn webhook_rule(check: &mut Check, at: &At) {
    for list in ["apiGroups", "apiVersions", "operations"] {
        if at.items(list).count() > 1 && at.items(list).any(|item| item.text("") == Some("*")) {
            check.refuse(&at.get(list), "holds `*` beside other values", "Keep only `*`.");
        }
    }
}

pub fn definition(check: &mut Check, root: &At) {
    if let (Some(name), Some(plural), Some(group)) =
        (root.text("metadata.name"), root.text("spec.names.plural"), root.text("spec.group"))
        && name.split_once('.') != Some((plural, group))
    {
        let wanted = format!("{}.{}", root.value.at("spec.names.plural"), root.value.at("spec.group"));
        check.refuse(
            &root.get("metadata.name"),
            "must be the plural name and the group",
            format_args!("Use {}.", code(wanted)),
        );
    }
    let versions = root.items("spec.versions");
    check.unique(versions.clone(), "name");
    let is_known =
        root.has("spec.versions") && versions.clone().all(|version| !version.value.at("storage").is_unknown());
    if is_known && versions.filter(|version| version.is_true("storage")).count() != 1 {
        check.refuse(&root.get("spec.versions"), "must have exactly one version with `storage: true`", "Mark one.");
    }
}
