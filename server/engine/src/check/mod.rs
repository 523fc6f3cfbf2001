//! Decides whether the plans of one commit pass the check.
//!
//! [`decide`] applies the team's configuration and people's acknowledgements to each plan's findings, and works out
//! whether more plans are still to come. The server, and any command that has no server, get the same answer from it.

mod acknowledgement;
pub mod command;
mod expected;
mod stack;
#[cfg(test)]
mod tests;

pub use acknowledgement::{Acknowledgement, Seen};
pub use expected::{Announcement, Completeness, Expectation, Expected, RunProgress, RunUpload};
pub use stack::{PlanId, ReviewedFinding, ReviewedStack, RuleFinding, Stack};

use crate::config::Config;
use crate::report::{Verdict, counted};

pub struct Inputs<'a> {
    pub config: &'a Config,
    /// The configuration file has a mistake, and no good version can stand in for it.
    pub is_config_broken: bool,
    /// The latest plan of each stack.
    pub stacks: Vec<Stack>,
    /// Newest first, without those that were withdrawn.
    pub acknowledgements: &'a [Acknowledgement],
    pub expected: Expected,
}

pub struct Decision {
    pub outcome: Outcome,
    /// In the order of [`Inputs::stacks`].
    pub stacks: Vec<ReviewedStack>,
    pub expectation: Expectation,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Outcome {
    pub conclusion: Conclusion,
    /// The check's title. It holds nothing from a plan.
    pub title: String,
}

/// Best first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Conclusion {
    Success,
    Waiting,
    Failure,
}

/// A failure is final at once. A success waits for every expected stack, and for a reason to think that no other
/// stack will come.
pub fn decide(inputs: Inputs<'_>) -> Decision {
    let expectation = inputs.expected.compare_with(&inputs.stacks);
    let Expectation { waiting, failed, completeness } = &expectation;
    let errored = inputs.stacks.iter().filter(|stack| stack.errored && !failed.contains(&stack.name));
    let unplanned = failed.len() + errored.count();
    let changed = inputs.stacks.iter().filter(|stack| stack.has_changes).count();

    let review = |stack: Stack| stack.review(inputs.config, inputs.acknowledgements);
    let stacks: Vec<ReviewedStack> = inputs.stacks.into_iter().map(review).collect();
    let findings = || stacks.iter().flat_map(|stack| &stack.findings);
    let failing = findings().filter(|reviewed| reviewed.fails_check()).count();
    let acknowledged = findings().filter(|reviewed| reviewed.needs_acknowledgement).count() - failing;

    let (conclusion, title) = if inputs.is_config_broken {
        (Conclusion::Failure, "kubeplan.yml has a mistake".into())
    } else if unplanned > 0 {
        (Conclusion::Failure, format!("{} failed to plan", counted(unplanned, "stack")))
    } else if failing > 0 {
        (Conclusion::Failure, format!("{} to fix or acknowledge", counted(failing, "finding")))
    } else if !waiting.is_empty() {
        let all = counted(waiting.len() + stacks.len(), "stack");
        (Conclusion::Waiting, format!("Waiting for {} of {all}", waiting.len()))
    } else if *completeness != Completeness::Complete {
        let title = match completeness {
            _ if stacks.is_empty() => "Waiting for a plan",
            Completeness::UntilRunsEnd { progress: RunProgress::Running, .. } => "Waiting for the workflow run to end",
            _ => "Waiting to hear which stacks to expect",
        };
        (Conclusion::Waiting, title.into())
    } else if stacks.is_empty() {
        (Conclusion::Success, "No stack is affected".into())
    } else if acknowledged > 0 {
        (Conclusion::Success, format!("{} acknowledged", counted(acknowledged, "finding")))
    } else if stacks.iter().all(|stack| stack.verdict == Verdict::NoChanges) {
        (Conclusion::Success, "No changes".into())
    } else if findings().any(|reviewed| reviewed.finding.is_about_unseen_objects()) {
        (Conclusion::Success, format!("Changes in {}, Helm charts not looked at", counted(changed, "stack")))
    } else if changed == 0 {
        (Conclusion::Success, "Nothing blocking".into())
    } else {
        (Conclusion::Success, format!("Changes in {}, none blocking", counted(changed, "stack")))
    };
    Decision { outcome: Outcome { conclusion, title }, stacks, expectation }
}
