//! Terraform, in a folder of its own.

use std::process::{Command, Output};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::openapi::{list, text};

const STATE: &str = "terraform.tfstate";

pub struct Terraform {
    folder: TempDir,
}

impl Terraform {
    /// Initialises a root module that uses this version of the kubernetes provider.
    pub fn init(kubernetes: &str) -> Result<Self> {
        let terraform = Terraform { folder: tempfile::tempdir()? };
        let providers = json!({
            "kubernetes": {"source": "hashicorp/kubernetes", "version": kubernetes},
            "kubectl": {"source": "alekc/kubectl"},
            // 3.1.2 ends every install with an inconsistent result when it renders manifests.
            "helm": {"source": "hashicorp/helm", "version": "3.0.2"},
        });
        terraform.write("versions.tf.json", &json!({"terraform": {"required_providers": providers}}).to_string())?;
        terraform.succeed(&["init", "-input=false"])?;
        Ok(terraform)
    }

    pub fn write(&self, name: &str, content: &str) -> Result<()> {
        let path = self.folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap_or(&path))?;
        Ok(std::fs::write(path, content)?)
    }

    /// Takes the named resources, which have a file each, out of the code and the state.
    pub fn forget(&self, names: &[String]) -> Result<()> {
        for name in names {
            self.write(&format!("{name}.tf.json"), "{}")?;
        }
        let Ok(state) = std::fs::read(self.folder.path().join(STATE)) else { return Ok(()) };
        let mut state: Value = serde_json::from_slice(&state)?;
        if let Some(resources) = state["resources"].as_array_mut() {
            resources.retain(|resource| names.iter().all(|name| resource["name"] != **name));
        }
        self.write(STATE, &state.to_string())
    }

    /// The names of the resources in the state.
    pub fn managed(&self) -> Result<Vec<String>> {
        let state: Value = serde_json::from_slice(&std::fs::read(self.folder.path().join(STATE))?)?;
        let exists = |resource: &&Value| list(&resource["instances"]).next().is_some();
        Ok(list(&state["resources"]).filter(exists).map(|resource| text(&resource["name"])).collect())
    }

    pub fn run(&self, arguments: &[&str]) -> Result<Output> {
        Command::new("terraform").args(arguments).current_dir(self.folder.path()).output().context("running terraform")
    }

    pub fn succeed(&self, arguments: &[&str]) -> Result<Vec<u8>> {
        let output = self.run(arguments)?;
        ensure!(output.status.success(), "terraform {arguments:?}: {}", String::from_utf8_lossy(&output.stderr));
        Ok(output.stdout)
    }

    /// The kubernetes provider's resource schemas, by type.
    pub fn resource_schemas(&self) -> Result<Value> {
        let mut all: Value = serde_json::from_slice(&self.succeed(&["providers", "schema", "-json"])?)?;
        Ok(all["provider_schemas"]["registry.terraform.io/hashicorp/kubernetes"]["resource_schemas"].take())
    }
}
