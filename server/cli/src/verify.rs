//! `kubeplan verify`, the gate before an apply. It compares a plan with the one that was approved.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, anyhow, ensure};
use indicatif::ProgressBar;
use kubeplan_engine::render::{self, printable};
use kubeplan_engine::report::{Match, ReadError, Verification};
use kubeplan_engine::verify::{Approval, Merge};
use kubeplan_engine::{Config, Report};
use kubeplan_environment::given;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;

use crate::ci::{self, DEFAULT_STACK, Job, TargetFlags, actions};
use crate::client::{RepositoryClient, ServerFlags};
use crate::plans::Plan;
use crate::reviewing::ReviewFlags;
use crate::{forge, team_config};

#[derive(clap::Args)]
pub struct Arguments {
    /// The plan that is about to be applied: a binary plan file, its JSON, or - for standard input.
    plan: PathBuf,
    /// The stack's name, as in the upload of its plan [default: default]
    #[arg(long, value_name = "NAME", env = "KUBEPLAN_STACK")]
    stack: Option<String>,
    /// Compare with this Report from `kubeplan review --format json`, and use no server.
    ///
    /// If earlier merges are not applied yet, repeat the flag for their Reports, newest first.
    #[arg(long, value_name = "FILE")]
    against: Vec<PathBuf>,
    /// Print the result as text, or as JSON.
    #[arg(long, value_enum, default_value_t = Format::Text)]
    format: Format,
    /// The team's settings [default: the repository's .github/kubeplan.yml]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    #[command(flatten)]
    server: ServerFlags,
    #[command(flatten)]
    target: TargetFlags,
    #[command(flatten)]
    review: ReviewFlags,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Json,
}

/// The server's answer.
#[derive(Deserialize)]
struct ApprovedPlans {
    pull: Option<u32>,
    refusal: Option<String>,
    plans: Vec<ApprovedPlan>,
}

#[derive(Deserialize)]
struct ApprovedPlan {
    pull: u32,
    merge: Merge,
    report: Box<RawValue>,
}

pub fn run(arguments: &Arguments) -> anyhow::Result<ExitCode> {
    let job = ci::detect();
    let checkout = team_config::load(arguments.config.as_deref(), &arguments.plan)?;
    let (verification, config) = if arguments.against.is_empty() {
        ensure!(
            arguments.server.is_given(),
            "there is nothing to compare the plan with; pass --server, or --against with a saved Report"
        );
        with_server(arguments, &job, checkout)?
    } else {
        let merges = [Merge::Own].into_iter().chain(std::iter::repeat(Merge::Earlier));
        let approval = |(file, merge): (&PathBuf, Merge)| Ok(Approval { report: saved_report(file)?, merge });
        let approvals = arguments.against.iter().zip(merges).map(approval).collect::<anyhow::Result<Vec<_>>>()?;
        let config = checkout.unwrap_or_default();
        (compare(arguments, &config, &approvals)?, config)
    };
    print(&verification, arguments.format, job.is_public && !config.shows_values_in_public());
    Ok(ExitCode::from(match verification.result() {
        Match::Same => 0,
        Match::Different => 1,
        Match::CannotTell => 2,
    }))
}

fn compare(arguments: &Arguments, config: &Config, approvals: &[Approval]) -> anyhow::Result<Verification> {
    let plan = Plan::at(&arguments.plan)?;
    let json = plan.json(&arguments.review.reading)?;
    Ok(kubeplan_engine::verify(&json, &arguments.review.evidence(&plan, &json, config)?, config, approvals)?)
}

fn saved_report(file: &Path) -> anyhow::Result<Report> {
    let json = fs::read(file).with_context(|| format!("cannot read {}", file.display()))?;
    Report::read(&json).map_err(|error| {
        anyhow!("{} is not a Report: {error}. Save one with `kubeplan review --format json`.", file.display())
    })
}

fn with_server(arguments: &Arguments, job: &Job, checkout: Option<Config>) -> anyhow::Result<(Verification, Config)> {
    let (flags, stack) = (&arguments.server, given(&arguments.stack).or(job.stack.as_deref()).unwrap_or(DEFAULT_STACK));
    let mut deployment = arguments.target.deployment(job)?;
    let client = RepositoryClient::new(flags.client()?, flags.retry, deployment.repository.clone());
    let config = client.configuration(&[])?.with_checkout(checkout)?;
    let mut approved: ApprovedPlans = client.get("approved-plans", &deployment.query(stack))?;
    if approved.pull.is_none() && deployment.pull.is_none() {
        deployment.pull = forge::merged_pull_if_known(&deployment, flags.plain_http, flags.retry);
        if deployment.pull.is_some() {
            approved = client.get("approved-plans", &deployment.query(stack))?;
        }
    }
    if approved.refusal.is_some() {
        approved.plans.clear();
    }
    let counting = approved.plans.iter().filter(|plan| plan.merge != Merge::Later);
    let mut numbers: Vec<String> = counting.map(|plan| format!("#{}", plan.pull)).collect();
    numbers.dedup();
    if !numbers.is_empty() {
        eprintln!("kubeplan: comparing {} with what was approved in {}", printable(stack), numbers.join(", "));
    }
    let approval =
        |plan: &ApprovedPlan| Ok(Approval { report: Report::read(plan.report.get().as_bytes())?, merge: plan.merge });
    let approvals = approved.plans.iter().map(approval).collect::<Result<Vec<_>, ReadError>>();
    let approvals =
        approvals.map_err(|error| anyhow!("cannot read an approved Report: {error}. Upgrade kubeplan in CI."))?;

    let mut verification = compare(arguments, &config, &approvals)?;
    // A plan that changes nothing needs no approval.
    if let Some(refusal) = approved.refusal.filter(|_| verification.result() != Match::Same) {
        verification = Verification::impossible(refusal);
    }
    // The gate's answer stands even if the dashboard does not hear of it.
    if let Err(error) =
        client.post::<IgnoredAny>("verifications", &deployment.query(stack), &verification, &ProgressBar::hidden())
    {
        eprintln!("kubeplan: cannot record the result on the server: {error:#}");
    }
    Ok((verification, config))
}

fn print(verification: &Verification, format: Format, withholds_values: bool) {
    let plain = render::verification_text(verification, false, withholds_values);
    let colour = anstream::AutoStream::choice(&io::stdout()) != anstream::ColorChoice::Never;
    let text = match format {
        Format::Text => render::verification_text(verification, colour, withholds_values),
        Format::Json => {
            let mut json = serde_json::to_value(verification).expect("a verification's maps have strings for keys");
            json["result"] = verification.result().as_str().into();
            format!("{json}\n")
        }
    };
    io::stdout().write_all(text.as_bytes()).ok();
    actions::set_output("verdict", verification.result().as_str());
    // An indented block shows its lines as they are.
    let lines = plain[..plain.floor_char_boundary(actions::MOST_SUMMARY_BYTES / 2)].lines();
    actions::add_summary(&lines.fold("### kubeplan verify\n\n".to_owned(), |block, line| block + "    " + line + "\n"));
}
