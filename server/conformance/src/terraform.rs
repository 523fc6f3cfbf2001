//! Runs Terraform in a temporary folder, and edits its state.

use std::process::{Command, Output};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::openapi::{list, text};

pub struct Terraform {
    folder: TempDir,
}

impl Terraform {
    /// Initialises a root module that uses this version of the kubernetes provider.
    ///
    /// With a namespace, its state is kept there: a local state file is written anew after each resource, which
    /// takes most of a large apply's time.
    pub fn init(kubernetes: &str, state_namespace: Option<&str>) -> Result<Self> {
        let providers = json!({
            "kubernetes": {"source": "hashicorp/kubernetes", "version": kubernetes},
            "kubectl": {"source": "alekc/kubectl"},
            // 3.1.2 ends every install with an inconsistent result when it renders manifests.
            "helm": {"source": "hashicorp/helm", "version": "3.0.2"},
        });
        let mut settings = json!({"required_providers": providers});
        if let Some(namespace) = state_namespace {
            // The lab's certificate is self-signed, and the backend ignores what the kubeconfig says about that.
            let backend = json!({"namespace": namespace, "secret_suffix": "state", "insecure": true});
            settings["backend"] = json!({"kubernetes": backend});
        }
        Self::with_settings(&settings)
    }

    /// Initialises a root module that has this `terraform` block.
    pub fn with_settings(settings: &Value) -> Result<Self> {
        let terraform = Terraform { folder: tempfile::tempdir()? };
        terraform.write("versions.tf.json", &json!({"terraform": settings}).to_string())?;
        terraform.succeed(&["init", "-input=false"])?;
        Ok(terraform)
    }

    pub fn folder(&self) -> &std::path::Path {
        self.folder.path()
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
        self.edit_state(names, |resources| {
            resources.retain(|resource| names.iter().all(|name| resource["name"] != **name))
        })
    }

    /// Taints all the named resources in one write of the state.
    pub fn taint(&self, names: &[String]) -> Result<()> {
        self.edit_state(names, |resources| {
            let named = resources.iter_mut().filter(|resource| names.iter().any(|name| resource["name"] == **name));
            named
                .filter_map(|it| it.pointer_mut("/instances/0"))
                .for_each(|instance| instance["status"] = json!("tainted"));
        })
    }

    fn edit_state(&self, names: &[String], edit: impl FnOnce(&mut Vec<Value>)) -> Result<()> {
        let mut state = if names.is_empty() { Value::Null } else { self.state()? };
        let Some(resources) = state.get_mut("resources").and_then(Value::as_array_mut) else { return Ok(()) };
        edit(resources);
        self.write("edited-state", &state.to_string())?;
        self.succeed(&["state", "push", "-force", "edited-state"]).map(drop)
    }

    /// Null before the first apply.
    fn state(&self) -> Result<Value> {
        let state = self.succeed(&["state", "pull"])?;
        Ok(if state.trim_ascii().is_empty() { Value::Null } else { serde_json::from_slice(&state)? })
    }

    /// The names of the resources in the state.
    pub fn managed(&self) -> Result<Vec<String>> {
        let state = self.state()?;
        let exists = |resource: &&Value| list(&resource["instances"]).next().is_some();
        Ok(list(&state["resources"]).filter(exists).map(|resource| text(&resource["name"])).collect())
    }

    pub fn run(&self, arguments: &[&str]) -> Result<Output> {
        // Terraform and its providers otherwise spend much of their time collecting garbage.
        let memory = [("GOGC", "600"), ("GOMEMLIMIT", "2GiB")];
        Command::new("terraform")
            .args(arguments)
            .envs(memory)
            .current_dir(self.folder.path())
            .output()
            .context("running terraform")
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
