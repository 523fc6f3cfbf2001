//! The `kubeplan` command.

mod explain;
mod review;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

// A review makes millions of small allocations.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Tells what a Terraform plan will really do to a Kubernetes cluster.
#[derive(Parser)]
#[command(name = "kubeplan", version)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Review a plan, and print the result.
    Review(review::Arguments),
    /// Explain a rule, or list them all.
    Explain(explain::Arguments),
}

fn main() -> ExitCode {
    let outcome = match Arguments::parse().command {
        Command::Review(arguments) => review::run(&arguments),
        Command::Explain(arguments) => explain::run(&arguments),
    };
    outcome.unwrap_or_else(|error| {
        eprintln!("kubeplan: {error:#}");
        ExitCode::from(2)
    })
}
