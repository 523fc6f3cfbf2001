//! Terraform, in a folder of its own.

use std::process::{Command, Output};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use tempfile::TempDir;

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
        });
        terraform.write("versions.tf.json", &json!({"terraform": {"required_providers": providers}}))?;
        terraform.succeed(&["init", "-input=false"])?;
        Ok(terraform)
    }

    pub fn write(&self, name: &str, content: &Value) -> Result<()> {
        Ok(std::fs::write(self.folder.path().join(name), serde_json::to_vec_pretty(content)?)?)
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
