//! Changes to releases of real charts, applied with the helm provider at its defaults, against what
//! `kubeplan review --render` foresaw.

mod cases;
mod claims;
mod compare;
mod objects;
mod record;
mod repository;

use anyhow::Result;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Install, plan and apply each case, and write down what happened to its objects.
    Record(record::Options),
    /// Review the recorded plans, without the lab, and list where kubeplan disagreed.
    Compare(compare::Options),
}

impl Command {
    pub fn run(self) -> Result<()> {
        match self {
            Command::Record(options) => record::run(&options),
            Command::Compare(options) => compare::run(&options),
        }
    }
}
