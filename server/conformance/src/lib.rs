//! A developer tool that asks a real API server and real Terraform what the engine needs to know.

mod api;
mod openapi;
mod pointer;
mod specimens;
mod tables;
mod terraform;

use anyhow::Result;

/// Derives kubeplan's tables from the lab, and checks kubeplan against it.
#[derive(clap::Parser)]
#[command(name = "conformance")]
pub enum Command {
    /// Regenerate server/engine/tables.
    Tables(tables::Options),
}

impl Command {
    pub fn run(self) -> Result<()> {
        let api = api::Api::connect()?;
        let model = openapi::Model::fetch(&api)?;
        match self {
            Command::Tables(options) => tables::generate(&api, &model, &options),
        }
    }
}
