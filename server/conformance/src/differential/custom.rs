//! Installs a CRD in the lab, so that a run edits a custom kind as well as the built-in ones.

use std::time::Duration;

use anyhow::{Context, Result, bail};
use serde::Deserialize;
use serde_json::{Value, json};
use ureq::http::Method;

use crate::api::Api;
use crate::openapi::text;

const DEFINITIONS: &str = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";

#[derive(Deserialize)]
pub struct CustomKind {
    pub definition: Value,
    specs: Vec<Value>,
}

impl CustomKind {
    /// Creates the CRD, in an API group named after the namespace, and waits until it is served.
    pub fn install(api: &Api, namespace: &str) -> Result<Self> {
        let file = include_str!("../../specimens/custom.yaml").replace("NAMESPACE", namespace);
        let kind: CustomKind = serde_saphyr::from_str(&file).context("reading the custom kind")?;
        api.send(Method::POST, DEFINITIONS, &kind.definition)?.required()?;
        for _ in 0..300 {
            if api.get(&format!("/apis/{}", kind.api_version())).is_ok() {
                return Ok(kind);
            }
            std::thread::sleep(Duration::from_millis(100));
        }
        bail!("the API server did not start to serve {}", kind.api_version())
    }

    pub fn remove(&self, api: &Api) -> Result<()> {
        api.delete(&format!("{DEFINITIONS}/{}", text(&self.definition["metadata"]["name"])))
    }

    pub fn objects(&self, namespace: &str) -> impl Iterator<Item = Value> {
        let (kind, metadata) =
            (&self.definition["spec"]["names"]["kind"], json!({"name": "custom", "namespace": namespace}));
        let object =
            move |spec| json!({"apiVersion": self.api_version(), "kind": kind, "metadata": metadata, "spec": spec});
        self.specs.iter().map(object)
    }

    fn api_version(&self) -> String {
        format!("{}/v1", text(&self.definition["spec"]["group"]))
    }
}
