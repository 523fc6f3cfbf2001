//! Validates ConfigMaps, Secrets, PersistentVolumes and their claims, and the storage classes and drivers.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use super::check::{Check, listed};
use super::cursor::Cursor;
use crate::kube::quantity::Quantity;
use crate::kube::syntax::Syntax;
use crate::objects::ProblemKind;
use crate::report::{Route, code};
use crate::value::Value;

const MAX_DATA_BYTES: usize = 1024 * 1024;

/// Checks the keys and the total size of two data fields. `encoded` holds base64, and `plain` holds text.
fn data(check: &mut Check, root: &Cursor, encoded: &str, plain: &str) {
    let mut bytes = 0;
    for (field, per_four) in [(encoded, 3), (plain, 4)] {
        for (key, entry) in root.entries(field) {
            check.key(&entry, key, Syntax::ConfigKey);
            bytes += entry.value.as_str().map_or(0, |text| text.trim_end_matches('=').len() * per_four / 4);
        }
    }
    if bytes > MAX_DATA_BYTES {
        check.refuse(&root.get("data"), "holds more than 1 MiB", "Split the data, or keep it in a volume or an image.");
    }
}

pub fn config_map(check: &mut Check, root: &Cursor) {
    data(check, root, "binaryData", "data");
    for (_, entry) in root.entries("binaryData").filter(|(key, _)| !root.value.get("data").get(key).is_null()) {
        check.refuse(&entry, "is also a key of `data`", "Keep the key in only one of `data` and `binaryData`.");
    }
}

pub fn secret(check: &mut Check, root: &Cursor) {
    data(check, root, "data", "stringData");
    let (keys, needs_all): (&[&str], _) = match root.text("type") {
        Some("kubernetes.io/tls") => (&["tls.crt", "tls.key"], true),
        Some("kubernetes.io/dockerconfigjson") => (&[".dockerconfigjson"], true),
        Some("kubernetes.io/dockercfg") => (&[".dockercfg"], true),
        Some("kubernetes.io/ssh-auth") => (&["ssh-privatekey"], true),
        Some("kubernetes.io/basic-auth") => (&["username", "password"], false),
        Some("kubernetes.io/service-account-token") => {
            if lacks_key(root.value.at("metadata.annotations"), "kubernetes.io/service-account.name") {
                let description =
                    "needs `kubernetes.io/service-account.name` in a Secret that holds a ServiceAccount token";
                check.refuse(&root.get("metadata.annotations"), description, "Add that annotation.").kind =
                    ProblemKind::Missing;
            }
            return;
        }
        _ => return,
    };
    if keys[0].starts_with(".docker") {
        registry_login(check, root, keys[0]);
    }
    let is_missing = |key: &&str| ["data", "stringData"].iter().all(|field| lacks_key(root.value.get(field), key));
    let missing: Vec<&str> = keys.iter().copied().filter(is_missing).collect();
    if missing.len() == keys.len() || needs_all && !missing.is_empty() {
        let missing = listed(&missing, if needs_all { "and" } else { "or" });
        let description = format!("needs {missing} in a Secret of type {}", code(root.value.get("type")));
        check.refuse(&root.get("data"), description, "Add the missing data, or use the type `Opaque`.").kind =
            ProblemKind::Missing;
    }
}

fn registry_login(check: &mut Check, root: &Cursor, key: &str) {
    let field = if root.value.get("stringData").get(key).is_null() { "data" } else { "stringData" };
    let Some((_, entry)) = root.entries(field).find(|(own, _)| *own == key) else { return };
    let content = entry
        .text("")
        .and_then(|text| if field == "data" { BASE64_STANDARD.decode(text).ok() } else { Some(text.into()) });
    // The helm provider puts a hash in place of a Secret's data.
    let text = content.and_then(|bytes| String::from_utf8(bytes).ok()).filter(|_| check.route != Route::Helm);
    if text.is_some_and(|text| serde_json::from_str::<serde::de::IgnoredAny>(&text).is_err()) {
        check.refuse(
            &entry,
            "is not JSON",
            "Write the value with `jsonencode`. In `kubernetes_secret`, do not encode `data` as base64, because the \
             provider does that.",
        );
    }
}

fn lacks_key(map: &Value, key: &str) -> bool {
    matches!(map, Value::Null | Value::Map(_)) && map.get(key).is_null()
}

fn size_and_modes(check: &mut Check, at: &Cursor, size: &str) {
    check.require(at, size, "");
    if Quantity::of(at.value.at(size)).is_some_and(|size| size.0 <= 0) {
        check.refuse(&at.get(size), format_args!("cannot be {}", code(at.value.at(size))), "Use a size above 0.");
    }
    let modes = || at.items("accessModes").filter_map(|mode| mode.text(""));
    if modes().any(|mode| mode == "ReadWriteOncePod") && modes().any(|mode| mode != "ReadWriteOncePod") {
        check.refuse(
            &at.get("accessModes"),
            "holds `ReadWriteOncePod` together with another mode",
            "Keep one of the modes.",
        );
    }
}

pub fn claim(check: &mut Check, at: &Cursor) {
    size_and_modes(check, at, "resources.requests.storage");
    let source = at.get("dataSource");
    // The API server drops a `dataSource` of any other kind.
    if matches!(
        source.text_or("apiGroup", "").zip(source.text("kind")),
        Some(("", "PersistentVolumeClaim") | ("snapshot.storage.k8s.io", "VolumeSnapshot"))
    ) {
        check.require(&source, "name", "");
    }
    let reference = at.get("dataSourceRef");
    // The API server drops a reference that names a namespace, unless a feature gate is on.
    if reference.has("namespace") && check.kind == "PersistentVolumeClaim" {
        let fix = "Keep the source in the claim's own namespace, unless `CrossNamespaceVolumeDataSource` is on. \
            Without that feature gate, the API server drops all of `dataSourceRef`, and the volume starts empty.";
        super::dropped_fields::note_dropped(check, &reference.get("namespace"), false, fix);
    }
    if !reference.has("") || !reference.lacks("namespace") {
        return;
    }
    ["kind", "name"].into_iter().for_each(|name| check.require(&reference, name, ""));
    if reference.lacks("apiGroup") {
        check.one_of(&reference.get("kind"), &["PersistentVolumeClaim"]);
    }
    let differs = |name| at.get("dataSource").text(name).zip(reference.text(name)).is_some_and(|(old, new)| old != new);
    if differs("kind") || differs("name") {
        check.refuse(&at.get("dataSource"), "differs from `dataSourceRef`", "Keep only one of the two fields.");
    }
}

pub fn volume(check: &mut Check, at: &Cursor) {
    size_and_modes(check, at, "capacity.storage");
    for (_, other) in at.entries("capacity").filter(|(name, _)| *name != "storage") {
        check.refuse(&other, "is not a resource that a volume can have", "Set only `storage`.");
    }
    let is_source = |(name, value): &(&str, &Value)| {
        value.as_map().is_some() && !["capacity", "claimRef", "nodeAffinity"].contains(name)
    };
    let sources: Vec<&str> = at.value.entries().filter(is_source).map(|(name, _)| name).collect();
    // The server overlooks a `flexVolume` beside some other sources.
    if sources.iter().filter(|source| **source != "flexVolume").count() > 1 {
        check.at_most_one(at, &sources);
    } else if sources.is_empty() && !at.value.holds_unknown() {
        check.refuse(at, "has no volume source", "Add a source, such as `csi` or `nfs`.").kind = ProblemKind::Missing;
    }
    if at.text("hostPath.path") == Some("/") && at.text("persistentVolumeReclaimPolicy") == Some("Recycle") {
        check.refuse(
            &at.get("persistentVolumeReclaimPolicy"),
            "cannot be `Recycle` when `hostPath` is `/`",
            "Use `Retain`.",
        );
    }
    if at.has("local") {
        check.require(at, "nodeAffinity", " for a local volume");
    }
    if at.text("nfs.path").is_some_and(|path| !path.starts_with('/')) {
        check.refuse(&at.get("nfs.path"), "must be an absolute path", "Begin the path with `/`.");
    }
}

pub fn class(check: &mut Check, root: &Cursor) {
    syntax_ignoring_case(check, &root.get("provisioner"), Syntax::QualifiedName);
    check.one_of(&root.get("reclaimPolicy"), &["Delete", "Retain"]);
    parameters(check, root);
    for term in root.items("allowedTopologies") {
        check.unique(term.items("matchLabelExpressions"), "key");
        for requirement in term.items("matchLabelExpressions") {
            ["key", "values"].into_iter().for_each(|name| check.require(&requirement, name, ""));
            check.syntax(&requirement.get("key"), Syntax::QualifiedName);
            check.distinct(&requirement, "values");
        }
    }
}

pub fn syntax_ignoring_case(check: &mut Check, at: &Cursor, syntax: Syntax) {
    if at.text("").is_some_and(|text| !syntax.accepts(&text.to_lowercase())) {
        check.syntax(at, syntax);
    }
}

pub fn driver(check: &mut Check, at: &Cursor) {
    check.unique(at.items("tokenRequests"), "audience");
    for request in
        at.items("tokenRequests").filter(|it| it.number("expirationSeconds").is_some_and(|seconds| seconds < 600))
    {
        check.refuse(&request.get("expirationSeconds"), "is under 10 minutes", "Use 600 or more.");
    }
}

fn parameters(check: &mut Check, root: &Cursor) {
    for (_, unnamed) in root.entries("parameters").filter(|(key, _)| key.is_empty()) {
        check.refuse(&unnamed, "is not a valid key", "Name the parameter.");
    }
}

pub fn attributes_class(check: &mut Check, root: &Cursor) {
    syntax_ignoring_case(check, &root.get("driverName"), Syntax::QualifiedName);
    parameters(check, root);
    if root.value.get("parameters").is_empty() {
        check.refuse(&root.get("parameters"), "needs at least one entry", "Add one.").kind = ProblemKind::Missing;
    }
}

pub fn node_drivers(check: &mut Check, at: &Cursor) {
    check.unique(at.items("drivers"), "name");
    for driver in at.items("drivers") {
        syntax_ignoring_case(check, &driver.get("name"), Syntax::DnsSubdomain);
        check.distinct(&driver, "topologyKeys");
    }
}
