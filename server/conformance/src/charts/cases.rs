//! Reads the cases file, and writes each side of a case as Terraform code.

use std::path::Path;

use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::pointer::merge;

/// The release's address in every plan.
pub const ADDRESS: &str = "helm_release.this";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Case {
    /// Also names the release's namespace and the recording's folder.
    pub name: String,
    /// Also names the release.
    pub chart: String,
    /// The helm provider's version.
    #[serde(default = "newest_provider")]
    pub provider: String,
    /// The attributes of the `helm_release`, with `values` as a map. Null if the change is the first install.
    before: Value,
    /// A merge patch to `before`. Null if the change is an uninstall.
    after: Value,
    /// Other resources that the change adds, by type and name.
    #[serde(default)]
    resources: serde_json::Map<String, Value>,
}

fn newest_provider() -> String {
    "3.1.2".into()
}

pub fn read(file: &Path) -> Result<Vec<Case>> {
    let reading = || format!("reading {}", file.display());
    serde_saphyr::from_str(&std::fs::read_to_string(file).with_context(reading)?).with_context(reading)
}

impl Case {
    pub fn code_before(&self, repository: &str) -> Result<String> {
        self.code(&self.before, json!({}), repository)
    }

    pub fn code_after(&self, repository: &str) -> Result<String> {
        let mut attributes = self.before.clone();
        merge(&mut attributes, &self.after);
        self.code(&attributes, self.resources.clone().into(), repository)
    }

    fn code(&self, attributes: &Value, mut resources: Value, repository: &str) -> Result<String> {
        if attributes.is_null() {
            return Ok("{}".into());
        }
        // The lab has no nodes, so nothing that is waited for would come.
        let mut release = json!({"name": self.chart, "namespace": self.name, "chart": self.chart, "wait": false});
        merge(&mut release, attributes);
        release["repository"] = json!(repository);
        if let Some(values) = attributes.get("values") {
            release["values"] = json!([serde_saphyr::to_string(values)?]);
        }
        resources["helm_release"]["this"] = release;
        Ok(json!({"resource": resources}).to_string())
    }
}
