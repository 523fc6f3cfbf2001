//! `kubeplan review`, which reviews one plan on this machine and prints the result.

use std::io::{self, BufWriter, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Context;
use clap::ValueEnum;
use kubeplan_engine::check::{self, Conclusion, Expected, Inputs, Stack};
use kubeplan_engine::report::Verdict;
use kubeplan_engine::{Config, Report, render};

use crate::plans::Plan;
use crate::reviewing::ReviewFlags;
use crate::{fail_on, team_config};

#[derive(clap::Args)]
pub struct Arguments {
    /// The plan: what `terraform show -json` printed, a binary plan file, or - for standard input.
    file: PathBuf,
    /// Print text for a terminal, Markdown for a pull request, the Report as JSON, or one HTML file.
    #[arg(long, value_enum, default_value_t = Format::Text)]
    format: Format,
    /// Exit with status 1 if the verdict is this or worse [default: `check.fail_on`, if the configuration sets it]
    #[arg(long, value_name = "VERDICT", value_parser = fail_on::parser())]
    fail_on: Option<Verdict>,
    /// The team's settings [default: the repository's .github/kubeplan.yml]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// The stack's name, for the configuration's ignores.
    #[arg(long, value_name = "NAME", default_value = "default")]
    stack: String,
    #[command(flatten)]
    review: ReviewFlags,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Text,
    Markdown,
    Json,
    Html,
}

pub fn run(arguments: &Arguments) -> anyhow::Result<ExitCode> {
    let config = team_config::load(arguments.config.as_deref(), &arguments.file)?.unwrap_or_default();
    let plan = Plan::at(&arguments.file)?;
    let mut report = arguments.review.review(&plan, plan.json(&arguments.review.reading)?, &config)?;
    config.apply(&mut report, &arguments.stack);
    match print(&report, &arguments.stack, arguments.format) {
        // The reader has seen enough, as `head` does.
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => {}
        printed => printed.context("cannot write the review")?,
    }
    let has_failed = match arguments.fail_on {
        Some(level) => report.verdict >= level,
        None => config.sets_fail_on() && fails_check(&report, &config, &arguments.stack),
    };
    // The process ends here, and freeing a large Report piece by piece takes a while.
    std::mem::forget(report);
    Ok(ExitCode::from(u8::from(has_failed)))
}

/// Whether the check would fail for this plan, before anyone has acknowledged a finding.
fn fails_check(report: &Report, config: &Config, stack: &str) -> bool {
    let (stacks, expected) = (vec![Stack::sole(stack, report)], Expected::default());
    let inputs = Inputs { config, is_config_broken: false, stacks, acknowledgements: &[], expected };
    check::decide(inputs).outcome.conclusion == Conclusion::Failure
}

fn print(report: &Report, stack: &str, format: Format) -> io::Result<()> {
    let colour = anstream::AutoStream::choice(&io::stdout()) != anstream::ColorChoice::Never;
    let mut out = BufWriter::with_capacity(1 << 16, io::stdout().lock());
    match format {
        Format::Text => out.write_all(render::text(report, colour).as_bytes())?,
        Format::Markdown => out.write_all(render::markdown(report).as_bytes())?,
        Format::Html => out.write_all(kubeplan_pages::file::html(report, stack).as_bytes())?,
        Format::Json => {
            serde_json::to_writer(&mut out, report)?;
            writeln!(out)?;
        }
    }
    out.flush()
}
