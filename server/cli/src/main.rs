//! The `kubeplan` command. This file parses the command line, and each subcommand has a module of its own.

mod applied;
mod ci;
mod client;
mod close;
mod comment;
mod completions;
#[cfg(feature = "serve")]
mod doctor;
mod explain;
mod fail_on;
mod forge;
mod http;
mod plans;
mod policy;
mod review;
mod reviewing;
#[cfg(feature = "serve")]
mod serve;
mod source;
mod team_config;
mod token;
mod upload;
mod verify;

use std::process::ExitCode;

use clap::{Arg, CommandFactory, FromArgMatches, Parser, Subcommand};

// A review makes millions of small allocations.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Shows what a Terraform plan will do to a Kubernetes cluster.
#[derive(Parser)]
#[command(name = "kubeplan", version)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Review a plan on this machine and print the result.
    Review(Box<review::Arguments>),
    /// Review plans in a CI job, and keep one comment on the pull request. It needs no server.
    Comment(Box<comment::Arguments>),
    /// Review plans in a CI job, and send the masked Reports to a kubeplan server.
    Upload(Box<upload::Arguments>),
    /// Check that a plan makes the changes that were approved. Exits with 0 if so, 1 if not, and 2 if it cannot tell.
    Verify(Box<verify::Arguments>),
    /// Read the log of `terraform apply -json`, and report what the apply did.
    Applied(Box<applied::Arguments>),
    /// Tell a server that a pull request is closed or merged, in a repository without the GitHub App.
    Close(Box<close::Arguments>),
    /// Work with the team's own policies.
    #[command(subcommand)]
    Policy(policy::Command),
    /// Explain a rule, or list all rules.
    Explain(explain::Arguments),
    /// Run the server: the API, the dashboard and the GitHub App.
    #[cfg(feature = "serve")]
    Serve(Box<serve::Arguments>),
    /// Test the server's settings against its database and GitHub, and say what to fix.
    #[cfg(feature = "serve")]
    Doctor(Box<kubeplan_service::Options>),
    /// Create, list and revoke a server's API tokens.
    Token(Box<token::Arguments>),
    /// Print a shell's completion script.
    Completions(completions::Arguments),
}

/// CI systems and Compose set to nothing a variable that has no value.
fn default_if_empty(setting: Arg) -> Arg {
    let is_empty = setting.get_env().and_then(std::env::var_os).is_some_and(|value| value.is_empty());
    if is_empty && !setting.get_default_values().is_empty() { setting.env(None) } else { setting }
}

fn main() -> ExitCode {
    let given = Arguments::command().mut_subcommands(|command| command.mut_args(default_if_empty)).get_matches();
    let outcome = match Arguments::from_arg_matches(&given).unwrap_or_else(|error| error.exit()).command {
        Command::Review(arguments) => review::run(&arguments),
        Command::Upload(arguments) => upload::run(&arguments),
        Command::Comment(arguments) => comment::run(&arguments),
        Command::Verify(arguments) => verify::run(&arguments),
        Command::Applied(arguments) => applied::run(&arguments),
        Command::Close(arguments) => close::run(&arguments),
        Command::Token(arguments) => token::run(&arguments),
        Command::Completions(arguments) => completions::run(&arguments, Arguments::command()),
        Command::Policy(command) => policy::run(&command),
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
