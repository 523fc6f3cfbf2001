//! `kubeplan upload`, which finds the plans of a CI job and sends them to a server.

mod actions;
mod ci;
mod git;
mod plan;
mod stacks;
mod uploader;

use std::collections::BTreeMap;
use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use anstyle::AnsiColor;
use anyhow::{Context, bail, ensure};
use kubeplan_engine::render::printable;
use kubeplan_engine::report::Verdict;
use kubeplan_environment::{given, variable};

use crate::client::credential::TokenArguments;
use crate::client::{self, ApiError, Client, Credential, RetryPolicy};
use crate::fail_on;
use plan::{Plan, ShowFlags};
use uploader::{TargetFlags, Uploaded, Uploader};

#[derive(clap::Args)]
pub struct Arguments {
    /// The plans to upload: JSON or binary plan files, folders of plans, or - for standard input.
    #[arg(value_name = "FILE|DIR")]
    plans: Vec<PathBuf>,
    /// The kubeplan server's address.
    #[arg(long, value_name = "URL", env = "KUBEPLAN_SERVER", hide_env_values = true)]
    server: Option<String>,
    /// The name of the plan's stack (its Terraform root module), such as prod.
    ///
    /// A single plan without a name is treated as the commit's only plan. Several plans are named after their paths,
    /// with this name as a prefix.
    #[arg(long, value_name = "NAME", env = "KUBEPLAN_STACK")]
    stack: Option<String>,
    /// Name each stack after its plan's path from the current folder, even if there is only one plan.
    ///
    /// Use this with a pattern such as stacks/*/tfplan, which may match one plan or several.
    #[arg(long)]
    by_path: bool,
    /// Exit with status 1 if any plan's verdict is this or worse.
    #[arg(long, value_name = "VERDICT", value_parser = fail_on::parser())]
    fail_on: Option<Verdict>,
    /// How to print each stack's verdict and link.
    #[arg(long, value_enum, default_value_t = Format::Text)]
    format: Format,
    /// All the stacks that this commit's jobs will upload, separated by commas.
    ///
    /// The check waits until each of these stacks has a plan. It also waits for stacks that other jobs announce, and
    /// for stacks in .github/kubeplan.yml whose paths the pull request changes.
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    expect: Vec<String>,
    /// Report that planning failed for the stack in --stack, and upload no plan. The check fails.
    #[arg(long, conflicts_with = "plans")]
    failed: bool,
    /// If there is no plan to upload, report that this commit has no stacks, so that the check can pass.
    #[arg(long)]
    allow_empty: bool,
    #[command(flatten)]
    token: TokenArguments,
    /// The audience of the job's OIDC token [default: the server's address]
    #[arg(long, value_name = "TEXT", env = "KUBEPLAN_OIDC_AUDIENCE")]
    audience: Option<String>,
    #[command(flatten)]
    target: TargetFlags,
    #[command(flatten)]
    show: ShowFlags,
    #[command(flatten)]
    retry: RetryPolicy,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// One line of text for each stack.
    Text,
    /// One line of JSON for each stack.
    Json,
}

pub fn run(arguments: &Arguments) -> anyhow::Result<ExitCode> {
    let job = ci::detect();
    let stack = given(&arguments.stack).or(job.stack.as_deref());
    let mut expected: Vec<String> = arguments.expect.iter().map(|name| name.trim().to_owned()).collect();
    expected.retain(|name| !name.is_empty());
    let plans = plans(arguments, &job, stack)?;
    if plans.is_empty() && !arguments.allow_empty {
        ensure!(
            arguments.plans.is_empty(),
            "found no plan in the given paths. If this commit has no stack to plan, pass --allow-empty."
        );
        ensure!(
            arguments.failed || !expected.is_empty(),
            "no plan was given; name a plan file, a folder of plans, or - for standard input"
        );
    }
    let uploader =
        Uploader { client: client(arguments)?, retry: arguments.retry, target: arguments.target.target(&job)? };
    eprintln!("kubeplan: sending to {}", uploader.target);

    let is_one_file = matches!(&arguments.plans[..], [only] if !only.is_dir()) || arguments.plans.is_empty();
    let announces = plans.is_empty() || !is_one_file || arguments.by_path || !expected.is_empty();
    // One job of a matrix knows only its own plans, unless it is told of the others.
    let is_complete = !expected.is_empty() || !arguments.failed && !job.is_one_of_several;
    if announces {
        expected.extend(plans.keys().cloned());
        let failed = arguments.failed.then(|| stack.unwrap_or(stacks::DEFAULT_STACK).to_owned());
        uploader.announce(&expected, failed.as_slice(), is_complete)?;
    }

    // On a public repository the summary is public, and a plan's values are not.
    let with_markdown = variable(actions::SUMMARY_FILE).is_some() && !job.is_public;
    let is_named = stack.is_some() || announces || job.is_one_of_several;
    let (mut uploads, mut failed) = (Vec::new(), Vec::new());
    for (stack, plan) in &plans {
        let reading = uploader::progress(stack, "reading the plan");
        let body = plan.body(&arguments.show);
        drop(reading);
        match body.and_then(|body| uploader.upload(is_named.then_some(stack), &body, with_markdown)) {
            Ok(uploaded) => {
                print(stack, &uploaded, arguments.format);
                uploads.push((stack.as_str(), uploaded));
            }
            Err(error) if !announces || error.downcast_ref().is_some_and(ApiError::is_auth_error) => {
                return Err(error);
            }
            Err(error) => {
                eprintln!("kubeplan: {}: {error:#}", printable(stack));
                failed.push(stack.clone());
            }
        }
    }
    if let Some(notice) = uploads.iter().find_map(|(_, uploaded)| uploaded.notice.as_ref()) {
        eprintln!("kubeplan: {}", printable(notice));
    }
    actions::publish(&uploads);
    if !failed.is_empty() {
        // Else the check would wait for them for ever.
        uploader.announce(&[], &failed, false).context("cannot report the stacks that failed")?;
        bail!("{} of {} plans could not be sent", failed.len(), plans.len());
    }
    let reaches = |level| uploads.iter().any(|(_, uploaded)| uploaded.verdict >= level);
    Ok(ExitCode::from(u8::from(arguments.fail_on.is_some_and(reaches))))
}

fn plans(arguments: &Arguments, job: &ci::Job, stack: Option<&str>) -> anyhow::Result<BTreeMap<String, Plan>> {
    let inputs = if arguments.plans.is_empty() && !arguments.failed { job.plan.as_slice() } else { &arguments.plans };
    stacks::find(inputs, stack, arguments.by_path)
}

fn client(arguments: &Arguments) -> anyhow::Result<Client> {
    let server =
        given(&arguments.server).context("the server's address is missing; pass --server or set KUBEPLAN_SERVER")?;
    let server = client::server_url(server)?;
    let audience = given(&arguments.audience).unwrap_or(server.as_str().trim_end_matches('/')).to_owned();
    let credential = match arguments.token.given()? {
        Some(token) => Credential::Given(token),
        None => Credential::of_job(audience)?,
    };
    Ok(Client::new(server, credential))
}

/// A reader that has gone away does not stop the other plans.
fn print(stack: &str, uploaded: &Uploaded, format: Format) {
    let Uploaded { id, url, verdict, .. } = uploaded;
    let line = match format {
        Format::Json => serde_json::json!({ "stack": stack, "id": id, "url": url, "verdict": verdict }).to_string(),
        Format::Text => {
            let colour = match verdict {
                Verdict::Danger => AnsiColor::Red,
                Verdict::Warning => AnsiColor::Yellow,
                Verdict::Ok | Verdict::NoChanges => AnsiColor::Green,
            };
            let style = colour.on_default().bold();
            format!("{}: {style}{}{style:#} {}", printable(stack), verdict.as_str(), printable(url))
        }
    };
    writeln!(anstream::stdout(), "{line}").ok();
}
