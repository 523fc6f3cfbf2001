//! Finds and reads the plans that a command is given. `stacks` finds them and names their stacks, and `file` reads one.

mod file;
mod stacks;

use std::collections::BTreeMap;
use std::io::Write;
use std::path::PathBuf;

use anstyle::AnsiColor;
use anyhow::ensure;
use indicatif::{ProgressBar, ProgressStyle};
use kubeplan_engine::render::printable;
use kubeplan_engine::report::Verdict;
use kubeplan_environment::given;

pub use file::{Plan, ReadFlags, STANDARD_INPUT};
pub use stacks::find;

use crate::ci::{DEFAULT_STACK, Job};

/// The plans of one CI job.
#[derive(clap::Args)]
pub struct JobPlans {
    /// The plans: JSON or binary plan files, folders of plans, or - for standard input.
    #[arg(value_name = "FILE|DIR")]
    plans: Vec<PathBuf>,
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
    /// All the stacks that this commit's jobs will plan, separated by commas.
    ///
    /// The review waits until each of these stacks has a plan. It also waits for stacks in .github/kubeplan.yml whose
    /// paths the pull request changes.
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    expect: Vec<String>,
    /// Report that planning failed for the stack in --stack, which has no plan. The check fails.
    #[arg(long, conflicts_with = "plans")]
    failed: bool,
    /// If there is no plan, report that this commit has no stacks, so that the check can pass.
    #[arg(long)]
    allow_empty: bool,
}

pub struct Found {
    /// By their stacks' names.
    pub plans: BTreeMap<String, Plan>,
    pub expected: Vec<String>,
    /// The stack that has no plan, because planning failed.
    pub failed: Option<String>,
    /// The command line names a set of stacks, and not just one plan.
    pub is_set: bool,
    /// The commit has no other plan than this one.
    pub is_sole: bool,
}

impl JobPlans {
    pub fn find(&self, job: &Job) -> anyhow::Result<Found> {
        let stack = given(&self.stack).or(job.stack.as_deref());
        let mut expected: Vec<String> = self.expect.iter().map(|name| name.trim().to_owned()).collect();
        expected.retain(|name| !name.is_empty());
        let inputs = if self.plans.is_empty() && !self.failed { job.plan.as_slice() } else { &self.plans };
        let plans = stacks::find(inputs, stack, self.by_path)?;
        if plans.is_empty() && !self.allow_empty {
            ensure!(
                self.plans.is_empty(),
                "found no plan in the given paths. If this commit has no stack to plan, pass --allow-empty."
            );
            ensure!(
                self.failed || !expected.is_empty(),
                "no plan was given; name a plan file, a folder of plans, or - for standard input"
            );
        }
        let is_one_file = matches!(&self.plans[..], [only] if !only.is_dir()) || self.plans.is_empty();
        let is_set = plans.is_empty() || !is_one_file || self.by_path || !expected.is_empty();
        Ok(Found {
            failed: self.failed.then(|| stack.unwrap_or(DEFAULT_STACK).to_owned()),
            is_sole: stack.is_none() && !is_set && !job.is_one_of_several(),
            plans,
            expected,
            is_set,
        })
    }
}

/// Drawn only on a terminal, and wiped when it is dropped.
pub fn progress(stack: &str, template: &str) -> ProgressBar {
    let style =
        ProgressStyle::with_template(&format!("{{spinner}} {{msg}}: {template}")).expect("the template is valid");
    let bar = ProgressBar::new_spinner().with_style(style).with_message(printable(stack).into_owned());
    if !bar.is_hidden() {
        bar.enable_steady_tick(std::time::Duration::from_millis(100));
    }
    bar
}

/// Prints `prod: danger` and the rest. A reader that has gone away does not stop the other plans.
pub fn print_verdict(stack: &str, verdict: Verdict, rest: &str) {
    let colour = match verdict {
        Verdict::Danger => AnsiColor::Red,
        Verdict::Warning => AnsiColor::Yellow,
        Verdict::Ok | Verdict::NoChanges => AnsiColor::Green,
    };
    let style = colour.on_default().bold();
    let line = format!("{}: {style}{}{style:#} {}", printable(stack), verdict.as_str(), printable(rest));
    writeln!(anstream::stdout(), "{}", line.trim_end()).ok();
}
