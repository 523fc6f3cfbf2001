//! `kubeplan review`, which reviews one plan on this machine and prints the result.

use std::fs::{self, File};
use std::io::{self, BufWriter, Read, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, ensure};
use clap::ValueEnum;
use kubeplan_engine::check::{self, Conclusion, Expected, Inputs, Stack};
use kubeplan_engine::report::Verdict;
use kubeplan_engine::{Config, Report, render};

use crate::{fail_on, rendering, team_config};

#[derive(clap::Args)]
pub struct Arguments {
    /// What `terraform show -json PLAN` printed, or - for standard input.
    file: PathBuf,
    /// Print text for a terminal, Markdown for a pull request, or the Report as JSON.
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
    /// Refuse a larger plan.
    #[arg(long, value_name = "BYTES", env = "KUBEPLAN_MAX_PLAN_BYTES", default_value_t = 256 << 20)]
    max_plan_bytes: u64,
    #[command(flatten)]
    rendering: rendering::Flags,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Text,
    Markdown,
    Json,
}

pub fn run(arguments: &Arguments) -> anyhow::Result<ExitCode> {
    let config = team_config::load(arguments.config.as_deref(), &arguments.file)?;
    let plan = read_plan(&arguments.file, arguments.max_plan_bytes)
        .with_context(|| format!("cannot read {}", arguments.file.display()))?;
    let evidence = arguments.rendering.evidence(&plan, &arguments.file, &config)?;
    let mut report = kubeplan_engine::review_with(plan, &evidence, &config)?;
    config.apply(&mut report, &arguments.stack);
    match print(&report, arguments.format) {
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

fn read_plan(path: &Path, limit: u64) -> anyhow::Result<Vec<u8>> {
    let (source, size): (Box<dyn Read>, u64) = match path == Path::new("-") {
        true => (Box::new(io::stdin().lock()), 0),
        false => (Box::new(File::open(path)?), fs::metadata(path)?.len()),
    };
    let too_large = || format!("it is larger than {limit} bytes; --max-plan-bytes raises that limit");
    ensure!(size <= limit, too_large());
    let mut plan = Vec::with_capacity(usize::try_from(size)? + 1);
    source.take(limit.saturating_add(1)).read_to_end(&mut plan)?;
    ensure!(plan.len() as u64 <= limit, too_large());
    Ok(plan)
}

fn print(report: &Report, format: Format) -> io::Result<()> {
    let colour = anstream::AutoStream::choice(&io::stdout()) != anstream::ColorChoice::Never;
    let mut out = BufWriter::with_capacity(1 << 16, io::stdout().lock());
    match format {
        Format::Text => out.write_all(render::text(report, colour).as_bytes())?,
        Format::Markdown => out.write_all(render::markdown(report).as_bytes())?,
        Format::Json => {
            serde_json::to_writer(&mut out, report)?;
            writeln!(out)?;
        }
    }
    out.flush()
}
