//! Writes a Kubernetes object as a Terraform resource, for each of the ways in which Terraform can manage it.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::openapi::list;
use crate::pointer::merge;
use crate::tables::typed::{Attribute, Mapping};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Route {
    /// A typed resource, such as `kubernetes_deployment_v1`.
    Typed,
    /// `kubernetes_manifest`.
    Manifest,
    /// `kubectl_manifest`.
    Kubectl,
    /// `kubectl_manifest` with `server_side_apply = true`.
    KubectlServerSide,
    /// `helm_release`.
    Helm,
    /// `helm_release` with `force_update = true`.
    HelmForce,
}

impl Route {
    pub fn is_helm(self) -> bool {
        matches!(self, Route::Helm | Route::HelmForce)
    }
}

/// A chart that holds whatever object its values give.
pub const CHART: [(&str, &str); 3] = [
    // This keeps a release from being empty.
    ("chart/templates/anchor.yaml", "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {{ .Release.Name }}-anchor\n"),
    ("chart/Chart.yaml", "apiVersion: v2\nname: object\nversion: 1.0.0\n"),
    ("chart/templates/object.yaml", "{{ with .Values.object }}{{ toYaml . }}{{ end }}\n"),
];

/// The resource's type and body, or `None` if the route cannot express this object.
pub fn resource(route: Route, mapping: &Mapping, object: &Value, release_namespace: &str) -> Option<(String, Value)> {
    let (resource_type, body) = match route {
        Route::Typed => return typed(mapping, object),
        Route::Manifest => ("kubernetes_manifest", json!({"manifest": object})),
        Route::Kubectl | Route::KubectlServerSide => {
            let server_side = route == Route::KubectlServerSide;
            let body =
                json!({"yaml_body": object.to_string(), "wait_for_rollout": false, "server_side_apply": server_side});
            ("kubectl_manifest", body)
        }
        Route::Helm | Route::HelmForce => return Some(release(route, object, object, release_namespace)),
    };
    Some((resource_type.into(), body))
}

/// A release that is named after `named` and holds `object`, unless that is null.
pub fn release(route: Route, named: &Value, object: &Value, namespace: &str) -> (String, Value) {
    let (name, values) = (&named["metadata"]["name"], [json!({"object": object}).to_string()]);
    (
        "helm_release".into(),
        json!({"name": name, "namespace": namespace, "chart": "./chart", "values": values, "wait": false,
            "force_update": route == Route::HelmForce}),
    )
}

fn typed(mapping: &Mapping, object: &Value) -> Option<(String, Value)> {
    // The typed resource always waits for the pods, and the lab runs none.
    if object["kind"] == "ReplicationController" && object["spec"]["replicas"] != 0 {
        return None;
    }
    // The typed resource waits for a certificate, and the lab signs none.
    if object["kind"] == "CertificateSigningRequest" {
        return None;
    }
    // The provider crashes on exit codes without a container name, which loses the whole batch.
    let rules = ["/spec", "/spec/jobTemplate/spec"].map(|job| object.pointer(&format!("{job}/podFailurePolicy/rules")));
    let mut codes = rules.into_iter().flatten().flat_map(list).filter_map(|rule| rule.get("onExitCodes"));
    if codes.any(|codes| codes["containerName"].as_str().is_none_or(str::is_empty)) {
        return None;
    }
    let (name, resource) = mapping.resources.iter().rfind(|(name, resource)| {
        object["kind"] == *resource.kind && object["apiVersion"] == *resource.api_version && !name.contains("default")
    })?;
    let mut fields = object.clone();
    merge(&mut fields, &json!({"apiVersion": null, "kind": null}));
    let mut body = block(mapping, &resource.block, &fields)?;
    // The lab has no nodes, so any wait would time out.
    for name in mapping.blocks[&resource.block].attributes.keys() {
        match name.as_str() {
            "target_state" => body[name] = json!(["Pending"]),
            _ if name.starts_with("wait_") => body[name] = json!(false),
            _ => {}
        }
    }
    is_complete(mapping, &resource.block, &body).then(|| (name.clone(), body))
}

fn block(mapping: &Mapping, id: &str, object: &Value) -> Option<Value> {
    let attributes = &mapping.blocks[id].attributes;
    let mut body = json!({});
    if attributes.contains_key("metadata") {
        body["metadata"] = json!([{}]);
    }
    for (field, value) in object.as_object()? {
        match attributes.iter().rfind(|(_, attribute)| attribute.field == *field) {
            Some((name, attribute)) => body[name] = convert(mapping, attribute, value)?,
            None => {
                let (name, inline) = attributes.iter().find(|(_, attribute)| attribute.conversion == "inline")?;
                merge(&mut body[name], &block(mapping, &inline.inner, &json!({field: value}))?);
            }
        }
    }
    Some(body)
}

fn is_complete(mapping: &Mapping, id: &str, body: &Value) -> bool {
    mapping.blocks[id].attributes.iter().all(|(name, attribute)| match &body[name] {
        Value::Null => !attribute.required,
        _ if attribute.inner.is_empty() => true,
        Value::Array(blocks) => blocks.iter().all(|block| is_complete(mapping, &attribute.inner, block)),
        block => is_complete(mapping, &attribute.inner, block),
    })
}

fn convert(mapping: &Mapping, attribute: &Attribute, value: &Value) -> Option<Value> {
    let decode = |value: &Value| Some(json!(String::from_utf8(BASE64_STANDARD.decode(value.as_str()?).ok()?).ok()?));
    match (attribute.conversion, value) {
        ("object", _) => Some(json!([block(mapping, &attribute.inner, value)?])),
        ("objects" | "sources", _) => list(value).map(|item| block(mapping, &attribute.inner, item)).collect(),
        ("octal", _) => Some(json!(format!("0{:o}", value.as_u64()?))),
        ("base64", Value::Object(entries)) => {
            let decoded = entries.iter().map(|(key, entry)| Some((key.clone(), decode(entry)?)));
            decoded.collect::<Option<_>>().map(Value::Object)
        }
        ("base64", _) => decode(value),
        _ => Some(value.clone()),
    }
}
