//! Validates the volume sources of a pod or a PersistentVolume.

use super::check::Check;
use super::cursor::Cursor;
use super::storage::syntax_ignoring_case;
use crate::kube::syntax::Syntax;

pub fn csi(check: &mut Check, at: &Cursor) {
    const SECRETS: [&str; 4] =
        ["controllerExpandSecretRef", "controllerPublishSecretRef", "nodeExpandSecretRef", "nodePublishSecretRef"];
    syntax_ignoring_case(check, &at.get("driver"), Syntax::DnsSubdomain);
    for secret in SECRETS.into_iter().filter(|name| at.has(name)).map(|name| at.get(name)) {
        check.require(&secret, "name", "");
        check.syntax(&secret.get("name"), Syntax::DnsSubdomain);
        if at.has("volumeHandle") {
            check.require(&secret, "namespace", "");
            check.syntax(&secret.get("namespace"), Syntax::DnsLabel);
        }
    }
}

pub fn iscsi(check: &mut Check, at: &Cursor) {
    for name in [at.get("iqn"), at.get("initiatorName")] {
        if name.text("").is_some_and(|text| !["iqn.", "eui.", "naa."].iter().any(|start| text.starts_with(start))) {
            check.refuse(&name, "is not an iSCSI name", "Use a name that begins with `iqn.`, `eui.` or `naa.`.");
        }
    }
    if at.is_true("chapAuthDiscovery") || at.is_true("chapAuthSession") {
        check.require(at, "secretRef", " with CHAP");
    }
}

pub fn quobyte(check: &mut Check, at: &Cursor) {
    let has_ports = |servers: &str| servers.is_empty() || servers.split(',').all(|server| server.contains(':'));
    check.text(&at.get("registry"), has_ports, "`HOST:PORT`, or several of those with commas between them");
}

pub fn fibre_channel(check: &mut Check, at: &Cursor) {
    check.exactly_one(at, &["targetWWNs", "wwids"]);
    if at.has("targetWWNs") {
        check.require(at, "lun", " with `targetWWNs`");
        check.within(&at.get("lun"), 0..=255);
    }
}

pub fn azure_disk(check: &mut Check, at: &Cursor) {
    let start = match at.text_or("kind", "Shared") {
        Some("Managed") => "/subscriptions/",
        Some("Dedicated" | "Shared") => "https://",
        _ => return,
    };
    let wanted = format!("a URI that begins with `{start}` for this kind of disk");
    check.text(&at.get("diskURI"), |uri| uri.is_empty() || uri.starts_with(start), &wanted);
}

/// Checks the path of a file that a ConfigMap, a Secret or the downward API is mounted as.
pub fn file(check: &mut Check, at: &Cursor) {
    let is_reserved = |path: &str| path.starts_with("..") && path != ".." && !path.starts_with("../");
    check.text(&at.get("path"), |path| !is_reserved(path), "a path that does not begin with `..`");
}
