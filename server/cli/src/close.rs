//! `kubeplan close`, which tells a server that a pull request has ended, where no GitHub App does.

use std::process::ExitCode;

use anyhow::Context;
use kubeplan_engine::render::printable;
use serde::de::IgnoredAny;
use serde_json::json;

use crate::ci::{self, TargetFlags};
use crate::client::{RepositoryClient, ServerFlags};

#[derive(clap::Args)]
pub struct Arguments {
    /// The pull request was merged. This cannot be undone.
    #[arg(long)]
    merged: bool,
    #[command(flatten)]
    server: ServerFlags,
    #[command(flatten)]
    target: TargetFlags,
}

pub fn run(arguments: &Arguments) -> anyhow::Result<ExitCode> {
    let job = ci::detect();
    let repository = arguments.target.repository(&job)?;
    let number = arguments.target.pull(&job).context("cannot tell which pull request to close; pass --pull")?;
    let state = if arguments.merged { "merged" } else { "closed" };
    let done = format!("{repository}#{number} is {state}");
    let client = RepositoryClient::new(arguments.server.client()?, arguments.server.retry, repository);
    client.put::<IgnoredAny>(&["pulls", &number, "state"], &[], &json!({ "state": state }))?;
    eprintln!("kubeplan: {}", printable(&done));
    Ok(ExitCode::SUCCESS)
}
