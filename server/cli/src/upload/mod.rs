//! `kubeplan upload`, which reviews the plans of a CI job and sends their Reports to a server. A plan never leaves the job.

mod uploader;

use std::io::Write;
use std::process::ExitCode;

use anyhow::{Context, bail};
use kubeplan_engine::render::printable;
use kubeplan_engine::report::{Verdict, code};

use crate::ci::{self, TargetFlags, actions, annotations};
use crate::client::{RepositoryClient, ServerFlags};
use crate::plans::{self, Found, JobPlans};
use crate::reviewing::ReviewFlags;
use crate::{fail_on, http};
use uploader::{Uploaded, Uploader};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    plans: JobPlans,
    /// Exit with status 1 if any plan's verdict is this or worse.
    #[arg(long, value_name = "VERDICT", value_parser = fail_on::parser())]
    fail_on: Option<Verdict>,
    /// How to print each stack's verdict and link.
    #[arg(long, value_enum, default_value_t = Format::Text)]
    format: Format,
    #[command(flatten)]
    server: ServerFlags,
    #[command(flatten)]
    target: TargetFlags,
    #[command(flatten)]
    review: ReviewFlags,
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
    let Found { plans, mut expected, failed, is_set, is_sole } = arguments.plans.find(&job)?;
    let client = arguments.server.client()?;
    let target = arguments.target.target(&job)?;
    let uploader =
        Uploader::new(RepositoryClient::new(client, arguments.server.retry, target.repository.clone()), target);
    eprintln!("kubeplan: sending to {}", uploader.target);

    if is_set {
        // One job of a matrix knows only its own plans, unless it is told of the others.
        let is_complete = !expected.is_empty() || failed.is_none() && !job.is_one_of_several();
        expected.extend(plans.keys().cloned());
        uploader.announce(&expected, failed.as_slice(), is_complete)?;
    }

    // On a public repository the summary is public, and a plan's values are not.
    let with_markdown = actions::has_summary() && !job.is_public;
    let (mut uploads, mut failed) = (Vec::new(), Vec::new());
    for (stack, plan) in &plans {
        match uploader.upload((!is_sole).then_some(stack), plan, &arguments.review, with_markdown) {
            Ok(uploaded) => {
                print(stack, &uploaded, arguments.format);
                uploads.push((stack.as_str(), uploaded));
            }
            // Any other request with this token would be refused too.
            Err(error) if !is_set || http::has_status(&error, &[401, 403]) => return Err(error),
            Err(error) => {
                eprintln!("kubeplan: {}: {error:#}", printable(stack));
                failed.push(stack.clone());
            }
        }
    }
    if let Some(notice) = uploads.iter().find_map(|(_, uploaded)| uploaded.notice.as_ref()) {
        eprintln!("kubeplan: {}", printable(notice));
    }
    uploads.sort_by_key(|(_, uploaded)| std::cmp::Reverse(uploaded.verdict));
    tell_actions(&uploads);
    let findings = uploads.iter_mut().flat_map(|(_, uploaded)| std::mem::take(&mut uploaded.findings));
    annotations::write(findings.collect(), &uploader.target.commit, job.is_public);
    if !failed.is_empty() {
        // Else the check would wait for them for ever.
        uploader.announce(&[], &failed, false).context("cannot report the stacks that failed")?;
        bail!("{} of {} plans could not be sent", failed.len(), plans.len());
    }
    let reaches = |level| uploads.iter().any(|(_, uploaded)| uploaded.verdict >= level);
    Ok(ExitCode::from(u8::from(arguments.fail_on.is_some_and(reaches))))
}

fn print(stack: &str, Uploaded { id, url, verdict, .. }: &Uploaded, format: Format) {
    match format {
        Format::Text => plans::print_verdict(stack, *verdict, url),
        Format::Json => {
            let line = serde_json::json!({ "stack": stack, "id": id, "url": url, "verdict": verdict });
            writeln!(std::io::stdout(), "{line}").ok();
        }
    }
}

/// `uploads` come worst first.
fn tell_actions(uploads: &[(&str, Uploaded)]) {
    let Some((_, worst)) = uploads.first() else { return };
    actions::set_output("verdict", worst.verdict.as_str());
    actions::set_output("url", &worst.url);
    let mut summary = String::new();
    for (stack, Uploaded { verdict, url, markdown, .. }) in uploads {
        summary += &format!("**kubeplan** {}: {} · [Open the review]({url})\n\n", code(stack), verdict.as_str());
        if let Some(review) =
            markdown.as_ref().filter(|review| summary.len() + review.len() < actions::MOST_SUMMARY_BYTES)
        {
            summary += review;
            summary.push('\n');
        }
    }
    actions::add_summary(&summary);
}
