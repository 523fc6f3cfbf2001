//! `kubeplan serve`, which sets up logging and runs the server until it is told to stop.

use std::io::{self, IsTerminal};
use std::process::ExitCode;

use anyhow::{Context, Result};
use kubeplan_service::{Options, Server, Settings};
use tokio::signal::unix::{SignalKind, signal};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

#[derive(clap::Args)]
pub struct Arguments {
    /// Serve sample pull requests from a throwaway database
    #[arg(long)]
    demo: bool,
    /// The log level or filter, such as `debug` or `warn,kubeplan=debug`
    #[arg(long, env = "KUBEPLAN_LOG", value_name = "FILTER", default_value = "warn,kubeplan=info,octocrab=off")]
    log: String,
    /// The format of log lines
    #[arg(long, env = "KUBEPLAN_LOG_FORMAT", value_enum, default_value_t = LogFormat::Text)]
    log_format: LogFormat,
    #[command(flatten)]
    options: Options,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum LogFormat {
    Text,
    Json,
}

pub fn run(arguments: Arguments) -> Result<ExitCode> {
    // mimalloc asks for huge pages, which speed up one review but add 20 MB to an idle server.
    #[cfg(target_os = "linux")]
    nix::sys::prctl::set_thp_disable(true).ok();
    let mut settings = Settings::try_from(arguments.options)?;
    settings.demo = arguments.demo;
    let filter: Targets = arguments
        .log
        .parse()
        .context("KUBEPLAN_LOG is not a valid log filter; use a value such as `debug` or `warn,kubeplan=debug`")?;
    let (filtered, log) =
        (tracing_subscriber::registry().with(filter), tracing_subscriber::fmt::layer().with_writer(io::stderr));
    match arguments.log_format {
        LogFormat::Text => filtered.with(log.with_ansi(io::stderr().is_terminal())).init(),
        LogFormat::Json => filtered.with(log.json().flatten_event(true)).init(),
    }
    let runtime = tokio::runtime::Runtime::new()?;
    runtime.block_on(serve(settings))?;
    // Dropping the runtime would wait for every review that is still running.
    runtime.shutdown_background();
    Ok(ExitCode::SUCCESS)
}

async fn serve(settings: Settings) -> Result<()> {
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    let server = Server::start(settings).await?;
    println!("kubeplan is listening on {}", server.address());
    if let Some(file) = server.admin_token_file() {
        println!("The admin token is in {}", file.display());
    }
    // Where the token was given, the output is likely a log that others read.
    match server.admin_token_file().is_some() || io::stdout().is_terminal() {
        true => println!("Sign in (this link works once): {}", server.sign_in_link().await?),
        false => println!("Sign in at {}", server.public_url()),
    }
    tokio::select! {
        _ = interrupt.recv() => {}
        _ = terminate.recv() => {}
    }
    server.stop().await;
    Ok(())
}
