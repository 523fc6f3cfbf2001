//! `kubeplan explain`, which prints one rule's documentation or lists all rules.

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Context;
use kubeplan_engine::rules;

#[derive(clap::Args)]
pub struct Arguments {
    /// The rule's id, such as forced-replacement. Leave it out to list all rules.
    rule: Option<String>,
}

pub fn run(arguments: &Arguments) -> anyhow::Result<ExitCode> {
    let text = match &arguments.rule {
        Some(id) => rules::find(id)
            .with_context(|| format!("there is no rule {id:?}; run `kubeplan explain` to list the rules"))?
            .to_string(),
        None => {
            rules::all().iter().map(|rule| format!("{:<28} {:<9} {}\n", rule.id, rule.level(), rule.summary)).collect()
        }
    };
    io::stdout().write_all(text.as_bytes())?;
    Ok(ExitCode::SUCCESS)
}
