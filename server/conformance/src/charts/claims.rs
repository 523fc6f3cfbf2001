//! Stands in for a storage driver. The server refuses to resize a claim that is not bound, and some charts look up
//! a claim's volume, so unbound claims would not behave as they do in a real cluster.

use std::time::Duration;

use anyhow::{Result, bail};
use serde_json::json;
use ureq::http::Method;

use crate::api::Api;
use crate::openapi::{list, text};

const CLASSES: &str = "/apis/storage.k8s.io/v1/storageclasses";
const VOLUMES: &str = "/api/v1/persistentvolumes";
const CLASS: &str = "charts";

/// Adds a default class whose volumes can grow.
pub fn add_class(api: &Api) -> Result<()> {
    let class = json!({
        "metadata": {"name": CLASS, "annotations": {"storageclass.kubernetes.io/is-default-class": "true"}},
        "provisioner": "lab.invalid/none",
        "allowVolumeExpansion": true,
    });
    // It is refused only if an interrupted run left it there.
    api.send(Method::POST, CLASSES, &class).map(drop)
}

pub fn remove_class(api: &Api) -> Result<()> {
    for volume in list(&api.get(VOLUMES)?["items"]).filter(|volume| volume["spec"]["storageClassName"] == CLASS) {
        api.delete(&format!("{VOLUMES}/{}", text(&volume["metadata"]["name"])))?;
    }
    api.delete(&format!("{CLASSES}/{CLASS}"))
}

/// Gives the claim a volume, and waits until they are bound.
pub fn bind(api: &Api, url: &str) -> Result<()> {
    let claim = api.get(url)?;
    let (metadata, spec) = (&claim["metadata"], &claim["spec"]);
    let name = format!("pvc-{}", text(&metadata["uid"]));
    let volume = json!({"metadata": {"name": name}, "spec": {
        "claimRef": {"namespace": metadata["namespace"], "name": metadata["name"], "uid": metadata["uid"]},
        "capacity": spec["resources"]["requests"],
        "accessModes": spec["accessModes"],
        "storageClassName": spec["storageClassName"],
        "csi": {"driver": "lab.invalid", "volumeHandle": name},
    }});
    api.send(Method::POST, VOLUMES, &volume)?.required()?;
    for _ in 0..600 {
        if api.get(url)?["status"]["phase"] == "Bound" {
            return Ok(());
        }
        std::thread::sleep(Duration::from_millis(100));
    }
    bail!("{url} was not bound; is the controller manager running?")
}
