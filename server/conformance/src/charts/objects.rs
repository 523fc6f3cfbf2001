//! Finds the objects of a release, and reads them from the lab.

use std::collections::BTreeMap;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use ureq::http::Method;

use super::cases::Case;
use crate::api::Api;
use crate::openapi::{list, text};
use crate::pointer::merge;

/// The annotations that controllers write. A chart's own may be under `kubernetes.io` too.
const BOOKKEEPING: [&str; 5] =
    ["deployment.kubernetes.io/", "deprecated.", "pv.kubernetes.io/", "volume.kubernetes.io/", "volume.beta."];

pub struct Object {
    pub kind: String,
    pub name: String,
    pub url: String,
}

/// `Kind/name`, or `Kind/namespace/name` outside the release's namespace.
pub fn key(kind: &str, namespace: Option<&str>, name: &str, release_namespace: &str) -> String {
    match namespace.filter(|namespace| *namespace != release_namespace) {
        Some(namespace) => format!("{kind}/{namespace}/{name}"),
        None => format!("{kind}/{name}"),
    }
}

/// The objects that Helm rendered for a revision, by key. There are none if it never stored that revision.
pub fn of_revision(api: &Api, case: &Case, revision: u32) -> Result<BTreeMap<String, Object>> {
    let mut objects = BTreeMap::new();
    for object in manifest(case, revision)?.iter().filter(|object| object.is_object()) {
        let (kind, name) = (text(&object["kind"]), text(&object["metadata"]["name"]));
        let version = text(&object["apiVersion"]);
        let root = format!("/{}/{version}", if version.contains('/') { "apis" } else { "api" });
        let served = api.get(&root)?;
        let resource = list(&served["resources"]).find(|it| it["kind"] == *kind && !text(&it["name"]).contains('/'));
        let resource = resource.with_context(|| format!("the server has no {version} {kind}"))?;
        let namespace = object["metadata"]["namespace"].as_str().unwrap_or(&case.name);
        let namespace = (resource["namespaced"] == true).then_some(namespace);
        let scope = namespace.map(|namespace| format!("/namespaces/{namespace}")).unwrap_or_default();
        let url = format!("{root}{scope}/{}/{name}", text(&resource["name"]));
        objects.insert(key(&kind, namespace, &name, &case.name), Object { kind, name, url });
    }
    Ok(objects)
}

fn manifest(case: &Case, revision: u32) -> Result<Vec<Value>> {
    let arguments = ["get", "manifest", &case.chart, "--namespace", &case.name, "--revision", &revision.to_string()];
    let output = Command::new("helm").args(arguments).output().context("running helm")?;
    let error = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success() || error.contains("release: not found"), "helm {arguments:?}: {error}");
    serde_saphyr::from_multiple(&String::from_utf8(output.stdout)?).context("reading the release's manifest")
}

/// Those that exist, without what the server and the controllers keep for themselves.
pub fn stored(api: &Api, objects: &BTreeMap<String, Object>) -> Result<BTreeMap<String, Value>> {
    let mut all = BTreeMap::new();
    for (key, object) in objects {
        let live = api.send(Method::GET, &object.url, &Value::Null)?.accepted();
        // A finalizer can hold a deleted object for a while.
        let Some(mut live) = live.filter(|live| live["metadata"]["deletionTimestamp"].is_null()) else { continue };
        let metadata = json!({"managedFields": null, "resourceVersion": null, "generation": null, "finalizers": null});
        merge(&mut live, &json!({"status": null, "metadata": metadata}));
        if let Some(annotations) = live["metadata"]["annotations"].as_object_mut() {
            annotations.retain(|key, _| !BOOKKEEPING.iter().any(|prefix| key.starts_with(prefix)));
        }
        all.insert(key.clone(), live);
    }
    Ok(all)
}

impl Object {
    /// Helm names the object of a failed patch. For a failed create or replacement, only the server's message does.
    pub fn is_named_in(&self, error: &str) -> bool {
        let Object { kind, name, .. } = self;
        let is_kind = |before: &str| before.rsplit(' ').next().and_then(|word| word.split('.').next()) == Some(kind);
        error.contains(&format!("\"{name}\" with kind {kind}:"))
            || error.match_indices(&format!(" \"{name}\" is invalid")).any(|(at, _)| is_kind(&error[..at]))
    }
}

#[cfg(test)]
mod tests {
    use super::Object;

    #[test]
    fn an_error_names_only_its_object() {
        let names =
            |kind: &str, error| Object { kind: kind.into(), name: "a".into(), url: "".into() }.is_named_in(error);
        let patch = r#"cannot patch "a" with kind RoleBinding: forbidden"#;
        let replacement = r#"failed to replace object: RoleBinding.rbac.authorization.k8s.io "a" is invalid: roleRef"#;
        for error in [patch, replacement] {
            assert!(names("RoleBinding", error));
            assert!(!names("Role", error));
        }
    }
}
