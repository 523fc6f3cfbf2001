//! A developer tool that runs experiments in the lab, a throwaway local API server with real Terraform. `tables`
//! generates the engine's tables from the results, and `differential` checks the engine's predictions against real
//! applies.
//!
//! Both use `api` and `terraform` to reach the lab, `openapi` for its schema, and `specimens` and `pointer` to make and
//! edit objects.

mod api;
mod charts;
mod differential;
mod openapi;
mod parallel;
mod pointer;
mod policies;
mod specimens;
mod tables;
mod terraform;

use anyhow::Result;

use differential::compare;

/// Generates kubeplan's tables from the lab, a throwaway local API server, and checks kubeplan's predictions against
/// real applies in it.
#[derive(clap::Parser)]
#[command(name = "conformance")]
pub enum Command {
    /// Regenerate server/engine/tables.
    Tables(tables::Options),
    /// Record in dropped.tsv which fields the lab's version of Kubernetes does not store.
    Dropped,
    /// Plan and apply random edits, and list those whose effect kubeplan predicted wrongly.
    Differential(differential::Options),
    /// Score earlier recordings again, without the lab, and list the wrong predictions.
    Compare(compare::Options),
    /// Install admission policies, and list the objects on which kubeplan and the API server disagree.
    Policies(policies::Options),
    /// Check `kubeplan review --render` against real applies of Helm charts.
    #[command(subcommand)]
    Charts(charts::Command),
}

impl Command {
    pub fn run(self) -> Result<()> {
        match self {
            Command::Tables(options) => in_lab(|api, model| tables::generate(api, &model, &options)),
            Command::Dropped => in_lab(|api, model| tables::dropped::generate(api, &model, tables::FOLDER.as_ref())),
            Command::Differential(options) => {
                let files = in_lab(|api, model| differential::record(api, model, &options))?;
                compare::run(&compare::Options { files })
            }
            Command::Compare(options) => compare::run(&options),
            Command::Policies(options) => in_lab(|api, model| policies::run(api, model, &options)),
            Command::Charts(command) => command.run(),
        }
    }
}

fn in_lab<T>(experiment: impl FnOnce(&api::Api, openapi::Model) -> Result<T>) -> Result<T> {
    let api = api::Api::connect()?;
    experiment(&api, openapi::Model::fetch(&api)?)
}
