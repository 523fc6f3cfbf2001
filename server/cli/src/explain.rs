//! `kubeplan explain`, which prints one rule's documentation or lists all rules.

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Context;
use kubeplan_engine::rules;

#[derive(clap::Args)]
pub struct Arguments {
    /// Such as forced-replacement.
    rule: Option<String>,
}

pub fn run(arguments: &Arguments) -> anyhow::Result<ExitCode> {
    let text = match &arguments.rule {
        Some(id) => rules::find(id)
            .with_context(|| format!("there is no rule {id:?}; `kubeplan explain` lists them"))?
            .to_string(),
        None => {
            rules::all().iter().map(|rule| format!("{:<28} {:<9} {}\n", rule.id, rule.level(), rule.summary)).collect()
        }
    };
    io::stdout().write_all(text.as_bytes())?;
    Ok(ExitCode::SUCCESS)
}
