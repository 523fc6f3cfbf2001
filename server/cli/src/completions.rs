//! `kubeplan completions`, which prints a shell's completion script.

use std::io::{self, Write};
use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Arguments {
    /// The shell to print the script for.
    shell: clap_complete::Shell,
}

pub fn run(arguments: &Arguments, mut command: clap::Command) -> anyhow::Result<ExitCode> {
    // The generator panics when it cannot write.
    let mut script = Vec::new();
    clap_complete::generate(arguments.shell, &mut command, "kubeplan", &mut script);
    io::stdout().write_all(&script)?;
    Ok(ExitCode::SUCCESS)
}
