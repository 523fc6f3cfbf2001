//! Writes the `moved`, `removed` and `import` blocks that findings offer as snippets.

use crate::plan::Resource;
use crate::predict::PredictedChange;
use crate::report::Route;

/// `removed` takes a whole resource, never one instance.
pub fn removed(resource: &Resource) -> String {
    format!("removed {{\n  from = {}\n  lifecycle {{\n    destroy = false\n  }}\n}}\n", resource.block_address())
}

pub fn moved(from: &str, to: &str) -> String {
    format!("moved {{\n  from = {from}\n  to   = {to}\n}}\n")
}

pub fn import(change: &PredictedChange) -> String {
    let (name, api_version) = (change.name(), change.after().get("apiVersion"));
    let (kind, own) = (change.kind(), name.name.as_deref().unwrap_or_default());
    let id = match (change.route, &name.namespace) {
        (Route::Manifest, Some(namespace)) => {
            format!("apiVersion={api_version},kind={kind},namespace={namespace},name={own}")
        }
        (Route::Manifest, None) => format!("apiVersion={api_version},kind={kind},name={own}"),
        (Route::Kubectl, Some(namespace)) => format!("{api_version}//{kind}//{own}//{namespace}"),
        (Route::Kubectl, None) => format!("{api_version}//{kind}//{own}"),
        _ => name.qualified(),
    };
    format!("import {{\n  to = {}\n  id = {}\n}}\n", change.resource.address, quoted(&id))
}

/// A string literal in which nothing is interpolated.
pub fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string().replace("${", "$${").replace("%{", "%%{")
}
