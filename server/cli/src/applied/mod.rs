//! `kubeplan applied`, which reads the log of an apply, prints it for people, and reports each resource's result.

mod comment;
mod log;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, anyhow};
use indicatif::ProgressBar;
use kubeplan_engine::Config;
use kubeplan_engine::apply_log::ApplyLog;
use kubeplan_engine::render::{AppliedStack, applies_markdown, describe_apply, printable};
use kubeplan_engine::report::Apply;
use kubeplan_environment::given;
use serde::Deserialize;

use crate::ci::{self, DEFAULT_STACK, Job, TargetFlags, actions};
use crate::client::{RepositoryClient, ServerFlags};
use crate::forge::shared_comment::Settling;
use crate::plans::{Plan, ReadFlags, STANDARD_INPUT};
use crate::{forge, team_config};

#[derive(clap::Args)]
pub struct Arguments {
    /// What `terraform apply -json` printed, or - to read it from a pipe while the apply runs.
    log: PathBuf,
    /// The plan that is applied: the binary plan file, or its JSON. Its secrets are masked in the log.
    #[arg(long, value_name = "FILE")]
    plan: PathBuf,
    /// The stack's name, as in the upload of its plan [default: default]
    #[arg(long, value_name = "NAME", env = "KUBEPLAN_STACK")]
    stack: Option<String>,
    /// The team's settings [default: the repository's .github/kubeplan.yml]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    #[command(flatten)]
    settling: Settling,
    #[command(flatten)]
    server: ServerFlags,
    #[command(flatten)]
    target: TargetFlags,
    #[command(flatten)]
    reading: ReadFlags,
}

struct Prepared {
    plan: Vec<u8>,
    checkout: Option<Config>,
}

pub fn run(arguments: &Arguments) -> anyhow::Result<ExitCode> {
    let is_piped = arguments.log == Path::new(STANDARD_INPUT);
    let source = log::Source::open(&arguments.log)?;
    let (prepared, mut reader) = match prepare(arguments) {
        Ok(prepared) => prepared,
        // To stop reading would kill Terraform in the middle of the apply.
        Err(error) if is_piped => {
            eprintln!("kubeplan: {error:#}. The apply goes on, and its messages are left out.");
            let kept = log::keep(&source.follow(&mut ApplyLog::without_plan())?)?;
            return Err(error.context(format!("the apply's log, which is not masked, is in {}", kept.display())));
        }
        Err(error) => return Err(error),
    };
    let text = source.follow(&mut reader)?;
    let apply = reader.finish()?;
    let job = ci::detect();
    let stack = given(&arguments.stack).or(job.stack.as_deref()).unwrap_or(DEFAULT_STACK);
    eprintln!("kubeplan: {}: {}", printable(stack), describe_apply(&apply));

    let config = prepared.checkout.clone().unwrap_or_default();
    let applied =
        [AppliedStack { name: stack, commit: short(job.commit.as_deref().unwrap_or("this commit")), apply: &apply }];
    let withholds_values = job.is_public && !config.shows_values_in_public();
    actions::add_summary(&applies_markdown(&applied, &[], None, withholds_values, actions::MOST_SUMMARY_BYTES));
    actions::set_output("verdict", if apply.succeeded { "applied" } else { "failed" });
    let reported = match arguments.server.is_given() {
        true => send(arguments, &job, stack, prepared, &text),
        false => comment::write(arguments, &job, stack, &apply, &config),
    };
    match reported.context("cannot report the apply") {
        // The apply's own failure matters more.
        Err(error) if !apply.succeeded => eprintln!("kubeplan: {error:#}"),
        reported => reported?,
    }
    Ok(ExitCode::from(u8::from(!apply.succeeded)))
}

fn prepare(arguments: &Arguments) -> anyhow::Result<(Prepared, ApplyLog)> {
    if arguments.plan == Path::new(STANDARD_INPUT) {
        return Err(anyhow!("--plan must name a file"));
    }
    let checkout = team_config::load(arguments.config.as_deref(), &arguments.plan)?;
    let plan = Plan::at(&arguments.plan)?.json(&arguments.reading)?;
    let reader = kubeplan_engine::apply_log_reader(&plan, &checkout.clone().unwrap_or_default())?;
    Ok((Prepared { plan, checkout }, reader))
}

/// The log is read a second time, under the server's `hide` too. Asking for that first would hold up the apply.
fn send(arguments: &Arguments, job: &Job, stack: &str, prepared: Prepared, log: &str) -> anyhow::Result<()> {
    #[derive(Deserialize)]
    struct Reported {
        url: Option<String>,
    }
    let (flags, mut deployment) = (&arguments.server, arguments.target.deployment(job)?);
    let client = RepositoryClient::new(flags.client()?, flags.retry, deployment.repository.clone());
    let mut reader = kubeplan_engine::apply_log_reader(
        &prepared.plan,
        &client.configuration(&[])?.with_checkout(prepared.checkout)?,
    )?;
    log.lines().for_each(|line| drop(reader.read(line)));
    let apply: Apply = reader.finish()?;
    if deployment.pull.is_none() {
        deployment.pull = forge::merged_pull_if_known(&deployment, flags.plain_http, flags.retry);
    }
    let Reported { url } = client.post("applies", &deployment.query(stack), &apply, &ProgressBar::hidden())?;
    match url {
        Some(url) => {
            eprintln!("kubeplan: reported to {}", printable(&url));
            actions::set_output("url", &url);
        }
        None => eprintln!("kubeplan: reported, but no merged pull request is known to have brought this commit"),
    }
    Ok(())
}

fn short(commit: &str) -> &str {
    commit.get(..7).filter(|start| start.bytes().all(|byte| byte.is_ascii_hexdigit())).unwrap_or(commit)
}
