//! The `kubeplan` command.

mod client;
mod completions;
#[cfg(feature = "serve")]
mod doctor;
mod explain;
mod review;
#[cfg(feature = "serve")]
mod serve;
mod token;
mod upload;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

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
    /// Send plans to a server, from CI.
    Upload(Box<upload::Arguments>),
    /// Explain a rule, or list them all.
    Explain(explain::Arguments),
    /// Run the server: the API, the dashboard and the GitHub App.
    #[cfg(feature = "serve")]
    Serve(Box<serve::Arguments>),
    /// Check the server's settings, and say what to mend.
    #[cfg(feature = "serve")]
    Doctor(Box<kubeplan_service::Options>),
    /// Make, list and revoke a server's API tokens.
    Token(Box<token::Arguments>),
    /// Print a shell's completion script.
    Completions(completions::Arguments),
}

fn main() -> ExitCode {
    let outcome = match Arguments::parse().command {
        Command::Review(arguments) => review::run(&arguments),
        Command::Upload(arguments) => upload::run(&arguments),
        Command::Token(arguments) => token::run(&arguments),
        Command::Completions(arguments) => completions::run(&arguments, Arguments::command()),
        Command::Explain(arguments) => explain::run(&arguments),
        #[cfg(feature = "serve")]
        Command::Serve(arguments) => serve::run(*arguments),
        #[cfg(feature = "serve")]
        Command::Doctor(options) => doctor::run(*options),
    };
    outcome.unwrap_or_else(|error| {
        eprintln!("kubeplan: {error:#}");
        ExitCode::from(2)
    })
}
