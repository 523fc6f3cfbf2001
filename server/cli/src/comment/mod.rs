//! `kubeplan comment`, which reviews the plans of a CI job and keeps one comment on the pull request, with no server.
//!
//! The comment is the only memory. `stack` is what it holds for each stack, `acknowledgements` reads the commands in the
//! other comments, `summary` draws the result, and `config` fetches the base branch's configuration.

mod acknowledgements;
mod config;
mod stack;
mod summary;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, ensure};
use chrono::Utc;
use kubeplan_engine::check::Acknowledgement;
use kubeplan_engine::render::{Medium, printable};
use kubeplan_engine::report::{Verdict, counted};
use kubeplan_engine::{Config, Report};

use crate::ci::{self, Job, TargetFlags, actions, annotations};
use crate::forge::shared_comment::{self, Entries, Entry, Settling, SharedComment, Written};
use crate::forge::{self, Access, Comments, Forge, PullRequest};
use crate::http::{PlainHttp, RetryPolicy};
use crate::plans::{self, Found, JobPlans};
use crate::reviewing::ReviewFlags;
use crate::{fail_on, team_config};
use acknowledgements::Commands;
use config::PullConfig;
use stack::{StackState, Times};
use summary::Drawing;

/// The server's comment has another marker, so neither takes the other's comment for its own.
const MARKER: &str = "<!-- kubeplan comment -->";
const READ_ONLY: &str = "This job's token cannot comment, so the review is only in the job's summary. That is usual for a \
    pull request from a fork. Otherwise, give the job the permission `pull-requests: write`.";

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    plans: JobPlans,
    /// Also exit with status 1 if any plan's verdict is this or worse, even if its findings are acknowledged.
    #[arg(long, value_name = "VERDICT", value_parser = fail_on::parser())]
    fail_on: Option<Verdict>,
    /// The team's settings [default: .github/kubeplan.yml on the pull request's base branch]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Review no plan. Carry out the /kubeplan commands, and run again each GitHub Actions job whose result they change.
    #[arg(long, conflicts_with_all = ["plans", "failed"])]
    refresh: bool,
    #[command(flatten)]
    settling: Settling,
    #[command(flatten)]
    plain_http: PlainHttp,
    #[command(flatten)]
    target: TargetFlags,
    #[command(flatten)]
    review: ReviewFlags,
    #[command(flatten)]
    retry: RetryPolicy,
}

/// Each stack's Report, or `None` if the stack has no plan that can be read.
type Reports = BTreeMap<String, Option<Report>>;

pub fn run(arguments: &Arguments) -> anyhow::Result<ExitCode> {
    let job = ci::detect();
    let found = (!arguments.refresh).then(|| arguments.plans.find(&job)).transpose()?;
    let Some(number) = arguments.target.pull(&job) else {
        let found =
            found.filter(|_| job.system.is_some()).context("cannot tell which pull request this is; pass --pull")?;
        return without_pull(arguments, &job, &found);
    };
    let number = forge::pull_number(&number)?;
    let forge =
        forge::connect(&arguments.target.repository(&job)?, Access::Comment, arguments.plain_http, arguments.retry)?;
    let pull = forge.pull(number)?;
    let config = match &arguments.config {
        Some(file) => PullConfig { config: team_config::load(Some(file), file)?.unwrap_or_default(), mistake: None },
        None => config::load(&*forge, &pull)?,
    };
    let has_stacks = config.config.expected_stacks(None).is_some();
    let files = if has_stacks { forge.changed_files(number)? } else { None };
    let blob_url = pull.blob_url();
    let drawing = Drawing {
        commit: &pull.head,
        blob_url: blob_url.as_deref(),
        config: &config.config,
        configured: config.config.expected_stacks(files.as_deref()).unwrap_or_default(),
        withholds_values: pull.is_public && !config.config.shows_values_in_public(),
    };
    let is_alone = found.as_ref().is_some_and(|found| found.is_sole);
    let comment = SharedComment {
        forge: &*forge,
        number,
        marker: MARKER,
        settling: (!is_alone).then_some(arguments.settling),
        withholds_values: drawing.withholds_values,
    };
    let commands = Commands::new(&*forge, &config.config, pull.author_id);
    let mut writer =
        Writer { forge: &*forge, pull: &pull, comment, drawing, commands, mistake: config.mistake.clone() };
    match found {
        Some(found) => writer.review(arguments, &job, &found),
        None => writer.refresh(),
    }
}

/// A job for a branch has no comment to write and nobody to acknowledge a finding, so only `--fail-on` fails it.
fn without_pull(arguments: &Arguments, job: &Job, found: &Found) -> anyhow::Result<ExitCode> {
    eprintln!("kubeplan: this job is not for a pull request, so it writes no comment");
    let config = team_config::load(arguments.config.as_deref(), Path::new("."))?.unwrap_or_default();
    let (reports, unread) = review_all(found, &arguments.review, &config);
    let commit = job.commit.as_deref().unwrap_or_default();
    let withholds_values = job.is_public && !config.shows_values_in_public();
    let drawing = Drawing { commit, blob_url: None, config: &config, configured: Vec::new(), withholds_values };
    let own = entries(reports, &drawing, job, found, &Entries::new(), Utc::now());
    let verdict = tell_job(&drawing, &own, &[], Vec::new());
    ensure!(unread == 0, "{unread} of {} plans could not be reviewed", found.plans.len());
    Ok(ExitCode::from(u8::from(arguments.fail_on.is_some_and(|level| verdict >= level))))
}

/// One plan that cannot be read does not stop the others. Returns how many could not.
fn review_all(found: &Found, flags: &ReviewFlags, config: &Config) -> (Reports, usize) {
    let review = |(stack, plan): (&String, &plans::Plan)| {
        let report = plan.json(&flags.reading).and_then(|json| flags.review(stack, plan, json, config));
        (stack.clone(), report.inspect_err(|error| eprintln!("kubeplan: {}: {error:#}", printable(stack))).ok())
    };
    let mut reports: Reports = found.plans.iter().map(review).collect();
    let unread = reports.values().filter(|report| report.is_none()).count();
    reports.extend(found.failed.clone().map(|stack| (stack, None)));
    (reports, unread)
}

fn entries(
    reports: Reports,
    drawing: &Drawing<'_>,
    job: &Job,
    found: &Found,
    previous: &Entries<StackState>,
    now: chrono::DateTime<Utc>,
) -> Entries<StackState> {
    let (id, commit) = (shared_comment::job_id(now), drawing.commit);
    let times = Times { now: now.timestamp(), pushed: job.triggered_at.map(|time| time.timestamp()) };
    let entry = |(name, report): (String, Option<Report>)| {
        let previous = previous.get(&name).map(|entry| &entry.content);
        let mut content = match report {
            Some(report) => StackState::new(&name, commit, report, drawing.config, previous, times),
            None => StackState::without_plan(commit, previous),
        };
        (content.run, content.expected, content.job_total) = (job.run.clone(), found.expected.clone(), job.total);
        (name, Entry { job: id, content })
    };
    reports.into_iter().map(entry).collect()
}

/// Prints each stack's verdict, and writes the job's summary and outputs. Returns the worst verdict.
fn tell_job(
    drawing: &Drawing<'_>,
    own: &Entries<StackState>,
    acknowledgements: &[Acknowledgement],
    notices: Vec<String>,
) -> Verdict {
    let (mut worst, mut unaccepted) = (Verdict::NoChanges, Vec::new());
    for (name, Entry { content, .. }) in own {
        let reviewed = drawing.review(name, content, acknowledgements);
        let open: Vec<_> = reviewed.findings.iter().filter(|reviewed| reviewed.fails_check()).collect();
        let (verdict, rest) = match open.len() {
            _ if content.lacks_plan || content.errored => (Verdict::Danger, "(planning failed)".into()),
            0 if reviewed.findings.iter().any(|reviewed| reviewed.needs_acknowledgement) => {
                (reviewed.verdict, "(acknowledged)".into())
            }
            0 => (reviewed.verdict, String::new()),
            count => (reviewed.verdict, format!("({} to fix or acknowledge)", counted(count, "finding"))),
        };
        plans::print_verdict(name, verdict, &rest);
        worst = worst.max(verdict);
        let shown = reviewed.findings.into_iter().filter(|it| it.acknowledgement.is_none() && !content.lacks_plan);
        unaccepted.extend(shown.map(|reviewed| reviewed.finding));
    }
    annotations::write(unaccepted, drawing.commit, drawing.withholds_values);
    notices.iter().for_each(|notice| eprintln!("kubeplan: {}", printable(notice)));
    let summary = kubeplan_engine::render::Summary { notices, ..drawing.of_stacks(own, acknowledgements) };
    actions::add_summary(&summary.markdown_within(Medium::Comment, actions::MOST_SUMMARY_BYTES));
    actions::set_output("verdict", worst.as_str());
    worst
}

struct Writer<'a> {
    forge: &'a dyn Forge,
    pull: &'a PullRequest,
    comment: SharedComment<'a>,
    drawing: Drawing<'a>,
    commands: Commands<'a>,
    mistake: Option<String>,
}

impl Writer<'_> {
    fn review(&mut self, arguments: &Arguments, job: &Job, found: &Found) -> anyhow::Result<ExitCode> {
        let commit = arguments.target.commit(job)?.to_lowercase();
        let (reports, unread) = review_all(found, &arguments.review, self.drawing.config);
        // A push may have come while the charts were rendered.
        let is_latest =
            self.pull.head.starts_with(&commit) && self.forge.pull(self.comment.number)?.head == self.pull.head;
        let commit = if is_latest { &self.pull.head } else { &commit };
        let drawing = Drawing { commit, configured: Vec::new(), ..self.drawing };

        let comments = self.forge.comments(self.comment.number)?;
        let mut all = self.comment.entries(&comments);
        let mut own = entries(reports, &drawing, job, found, &all, comments.read_at);
        all.extend(own.clone());
        let outcome = self.commands.carry_out(&all, &comments)?;
        for (name, Entry { content, .. }) in &mut own {
            content.has_passed = drawing.passes(name, content, &outcome.acknowledgements);
        }

        let has_news = |Entry { content, .. }: &Entry<StackState>| {
            content.has_changes || !content.has_passed || !content.findings.is_empty()
        };
        let is_worth_a_comment = own.values().any(has_news)
            || job.is_one_of_several()
            || self.mistake.is_some()
            || self.comment.exists(&comments);
        let written = (is_latest && is_worth_a_comment).then(|| self.write(&own));
        let mut notices: Vec<String> = self.mistake.iter().cloned().chain(outcome.notices).collect();
        notices.extend(matches!(written, Some(Ok(Written::NotAllowed))).then(|| READ_ONLY.to_owned()));
        notices.extend((!is_latest).then(|| {
            "This job's commit is not the pull request's latest, so the job leaves the comment alone.".to_owned()
        }));
        let verdict = tell_job(&drawing, &own, &outcome.acknowledgements, notices);
        actions::set_output("url", &self.pull.url);
        written.transpose()?;
        ensure!(unread == 0, "{unread} of {} plans could not be reviewed", found.plans.len());

        let has_failed = own.values().any(|entry| !entry.content.has_passed) || self.mistake.is_some();
        if own.values().any(|Entry { content, .. }| !content.has_passed && !content.lacks_plan && !content.errored) {
            eprintln!(
                "kubeplan: fix each finding, or comment `/kubeplan ack ID reason` and run this job again: {}",
                printable(&self.pull.url)
            );
        }
        Ok(ExitCode::from(u8::from(has_failed || arguments.fail_on.is_some_and(|level| verdict >= level))))
    }

    fn refresh(&mut self) -> anyhow::Result<ExitCode> {
        let comments = self.forge.comments(self.comment.number)?;
        let entries = self.comment.entries::<StackState>(&comments);
        if entries.is_empty() {
            eprintln!(
                "kubeplan: the pull request has no review in a comment. Run its plan job again to carry out a command."
            );
            return Ok(ExitCode::SUCCESS);
        }
        let acknowledgements = self.commands.carry_out(&entries, &comments)?.acknowledgements;
        ensure!(
            self.write(&Entries::new())? == Written::Yes,
            "this job's token cannot comment; give the job `pull-requests: write`"
        );
        // For each run, whether its failed jobs are all that has to run again.
        let mut runs: BTreeMap<&str, bool> = BTreeMap::new();
        for (name, Entry { content, .. }) in entries.iter().filter(|(_, entry)| entry.content.commit == self.pull.head)
        {
            let passes = self.drawing.passes(name, content, &acknowledgements);
            if let Some(run) = content.run.as_deref().filter(|_| passes != content.has_passed) {
                *runs.entry(run).or_insert(true) &= passes;
            }
        }
        for (run, only_failed) in runs {
            let advice = || {
                format!(
                    "cannot start workflow run {} again. That needs the permission `actions: write`, and a run that has ended",
                    printable(run)
                )
            };
            self.forge.run_again(run, only_failed).with_context(advice)?;
            eprintln!("kubeplan: started workflow run {} again", printable(run));
        }
        Ok(ExitCode::SUCCESS)
    }

    fn write(&mut self, own: &Entries<StackState>) -> anyhow::Result<Written> {
        let Writer { comment, drawing, commands, mistake, .. } = self;
        comment.update(own, |entries, comments: &Comments, room| {
            let outcome = commands.carry_out(entries, comments)?;
            let mut summary = drawing.of_pull(entries, &outcome.acknowledgements);
            summary.notices = mistake.iter().cloned().chain(outcome.notices).collect();
            Ok(summary.markdown_within(Medium::Comment, room))
        })
    }
}
