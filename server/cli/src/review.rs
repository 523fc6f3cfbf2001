//! `kubeplan review`, which reviews plans on this machine and prints the result.

use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, ensure};
use clap::ValueEnum;
use kubeplan_engine::check::{self, Conclusion, Expected, Inputs, Stack};
use kubeplan_engine::render::{self, Extent, Medium, SarifStack, StackSummary, Summary, printable};
use kubeplan_engine::report::Verdict;
use kubeplan_engine::{Config, Report};

use crate::ci::git;
use crate::reviewing::ReviewFlags;
use crate::{fail_on, plans, team_config};

#[derive(clap::Args)]
pub struct Arguments {
    /// The plans: what `terraform show -json` printed, binary plan files, folders of plans, or - for standard input.
    #[arg(value_name = "FILE|DIR", required = true)]
    plans: Vec<PathBuf>,
    /// Print text for a terminal, Markdown for a pull request, the Report as JSON, one HTML file, or SARIF.
    #[arg(long, value_enum, default_value_t = Format::Text)]
    format: Format,
    /// Print only the verdict, the findings, and the images, permissions and restarts.
    #[arg(long, group = "extent")]
    summary: bool,
    /// Print every finding and every changed field, with nothing grouped or cut.
    #[arg(long, group = "extent")]
    full: bool,
    /// Print only this object, uncut: NAME, NAMESPACE/NAME, KIND/NAME, KIND/NAMESPACE/NAME or a Terraform address.
    #[arg(long, value_name = "NAME", group = "extent")]
    object: Option<String>,
    /// Exit with status 1 if a verdict is this or worse [default: `check.fail_on`, if the configuration sets it]
    #[arg(long, value_name = "VERDICT", value_parser = fail_on::parser())]
    fail_on: Option<Verdict>,
    /// The team's settings [default: the repository's .github/kubeplan.yml]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// The stack's name, for the configuration's ignores. Several plans are named after their paths, with this name as a
    /// prefix [default: default]
    #[arg(long, value_name = "NAME")]
    stack: Option<String>,
    #[command(flatten)]
    review: ReviewFlags,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Format {
    Text,
    Markdown,
    Json,
    Html,
    Sarif,
}

struct Reviewed {
    stack: String,
    plan_file: String,
    report: Report,
}

pub fn run(arguments: &Arguments) -> anyhow::Result<ExitCode> {
    let is_text = arguments.format == Format::Text;
    ensure!(is_text || arguments.extent() == Extent::Usual, "--summary, --full and --object need --format text");
    let config = team_config::load(arguments.config.as_deref(), &arguments.plans[0])?.unwrap_or_default();
    let plans = plans::find(&arguments.plans, arguments.stack.as_deref(), false)?;
    ensure!(!plans.is_empty(), "found no plan in the given paths");
    ensure!(plans.len() == 1 || arguments.format != Format::Html, "--format html takes one plan");

    let (mut all, mut unread) = (Vec::new(), Vec::new());
    for (stack, plan) in &plans {
        match plan.json(&arguments.review.reading).and_then(|json| arguments.review.review(stack, plan, json, &config))
        {
            Ok(mut report) => {
                config.apply(&mut report, stack);
                all.push(Reviewed { stack: stack.clone(), plan_file: plan_file(&plan.path), report });
            }
            Err(error) if plans.len() == 1 => return Err(error),
            Err(error) => {
                eprintln!("kubeplan: {}: {error:#}", printable(stack));
                unread.push(stack.clone());
            }
        }
    }
    let has_failed = all.iter().any(|Reviewed { stack, report, .. }| match arguments.fail_on {
        Some(level) => report.verdict >= level,
        None => config.sets_fail_on() && fails_check(report, &config, stack),
    });
    if let Some(name) = &arguments.object {
        all.retain(|reviewed| reviewed.report.changes.iter().any(|change| change.is_named(name)));
        ensure!(!all.is_empty(), "no object that changes is named {name:?}");
    }
    match arguments.print(&all, &unread) {
        // The reader has seen enough, as `head` does.
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => {}
        printed => printed.context("cannot write the review")?,
    }
    // The process ends here, and freeing a large Report piece by piece takes a while.
    std::mem::forget(all);
    ensure!(unread.is_empty(), "{} of {} plans could not be reviewed", unread.len(), plans.len());
    Ok(ExitCode::from(u8::from(has_failed)))
}

/// SARIF takes only paths inside the repository.
fn plan_file(path: &Path) -> String {
    let in_repository = path.canonicalize().ok().and_then(|file| {
        let root = git::root_around(&file)?;
        Some(file.strip_prefix(root).ok()?.to_owned())
    });
    let path = in_repository.as_deref().unwrap_or(path);
    match path.file_name().filter(|_| path.is_absolute()).map_or(path, Path::new).display().to_string() {
        name if name == plans::STANDARD_INPUT => "standard-input".into(),
        name => name,
    }
}

/// Whether the check would fail for this plan, before anyone has acknowledged a finding.
fn fails_check(report: &Report, config: &Config, stack: &str) -> bool {
    let (stacks, expected) = (vec![Stack::sole(stack, report)], Expected::default());
    let inputs = Inputs { config, is_config_broken: false, stacks, acknowledgements: &[], expected };
    check::decide(inputs).outcome.conclusion == Conclusion::Failure
}

impl Arguments {
    fn extent(&self) -> Extent<'_> {
        match &self.object {
            Some(name) => Extent::Object(name),
            None if self.summary => Extent::Summary,
            None if self.full => Extent::Full,
            None => Extent::Usual,
        }
    }

    fn print(&self, all: &[Reviewed], unread: &[String]) -> io::Result<()> {
        // The shape of the output depends on the command line alone, and not on how many plans a folder has today.
        let is_set = self.plans.len() > 1 || self.plans[0].is_dir();
        let colour = anstream::AutoStream::choice(&io::stdout()) != anstream::ColorChoice::Never;
        let mut out = BufWriter::with_capacity(1 << 16, io::stdout().lock());
        match self.format {
            Format::Text => {
                for (position, Reviewed { stack, report, .. }) in all.iter().enumerate() {
                    if is_set {
                        writeln!(out, "{}==> {} <==", if position > 0 { "\n" } else { "" }, printable(stack))?;
                    }
                    out.write_all(render::text_of(report, self.extent(), colour).as_bytes())?;
                }
            }
            Format::Markdown if is_set => {
                let stack = |it: &Reviewed| StackSummary { name: Some(it.stack.clone()), ..(&it.report).into() };
                let summary =
                    Summary { stacks: all.iter().map(stack).collect(), failed: unread.to_vec(), ..Summary::default() };
                out.write_all(summary.markdown(Medium::Comment).as_bytes())?;
            }
            Format::Markdown => all.iter().try_for_each(|it| out.write_all(render::markdown(&it.report).as_bytes()))?,
            Format::Html => all
                .iter()
                .try_for_each(|it| out.write_all(kubeplan_pages::file::html(&it.report, &it.stack).as_bytes()))?,
            Format::Json => {
                for Reviewed { stack, report, .. } in all {
                    match is_set {
                        true => serde_json::to_writer(&mut out, &NamedReport { stack, report })?,
                        false => serde_json::to_writer(&mut out, report)?,
                    }
                    writeln!(out)?;
                }
            }
            Format::Sarif => {
                let stacks =
                    all.iter().map(|it| SarifStack { name: &it.stack, plan_file: &it.plan_file, report: &it.report });
                writeln!(out, "{:#}", render::sarif(&stacks.collect::<Vec<_>>(), unread.is_empty()))?;
            }
        }
        out.flush()
    }
}

#[derive(serde::Serialize)]
struct NamedReport<'a> {
    stack: &'a str,
    report: &'a Report,
}
