//! Validates roles, role bindings and CertificateSigningRequests.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use super::check::Check;
use super::cursor::Cursor;
use crate::kube::syntax::Syntax;

const RBAC: &str = "rbac.authorization.k8s.io";

pub fn binding(check: &mut Check, root: &Cursor) {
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

pub fn rule(check: &mut Check, at: &Cursor) {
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

pub fn aggregation(check: &mut Check, at: &Cursor) {
    check.require(at, "clusterRoleSelectors", "");
}

pub fn signing_request(check: &mut Check, at: &Cursor) {
    check.distinct(at, "usages");
    check.within(&at.get("expirationSeconds"), 600..=i32::MAX.into());
    let is_signer = |name: &str| {
        let is_name = |(domain, path): (&str, &str)| {
            domain.contains('.') && [domain, path].iter().all(|it| Syntax::DnsSubdomain.accepts(it))
        };
        name.is_empty() || name.split_once('/').is_some_and(is_name) && name != "kubernetes.io/legacy-unknown"
    };
    check.text(&at.get("signerName"), is_signer, "a name such as `example.com/signer`");
    let is_pem = |encoded: &str| {
        BASE64_STANDARD
            .decode(encoded)
            .ok()
            .is_none_or(|bytes| String::from_utf8_lossy(&bytes).contains("BEGIN CERTIFICATE REQUEST"))
    };
    if at.text("request").is_some_and(|encoded| !is_pem(encoded)) {
        check.refuse(
            &at.get("request"),
            "is not a certificate request",
            "Use a request in PEM format, encoded as base64 exactly once.",
        );
    }
}
