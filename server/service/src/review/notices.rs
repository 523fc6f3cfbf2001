//! The sentences that tell a person why a check waits or fails, and what to do about it.

use std::collections::BTreeSet;

use kubeplan_engine::Config;
use kubeplan_engine::check::{Completeness, RunProgress};
use kubeplan_engine::report::code;

use super::Review;
use crate::db::plans::Plan;

/// More names than this are no line to copy.
const MOST_STACKS_IN_ADVICE: usize = 12;

impl Review {
    /// Says why the plans that this commit has do not count, as prose.
    pub fn base_notice(&self) -> Option<String> {
        let waits_for = |plan: &&Plan| self.expectation.waiting.contains(&plan.stack);
        let outdated = self.for_other_base.iter().find(waits_for)?;
        let how = match outdated.copied_from {
            Some(_) => "push a commit, or run the branch's build again",
            None => {
                "push a commit, or close and reopen the pull request. Re-running the old job does not help, because \
                 that job plans the merge into the old base"
            }
        };
        let old_base = code(outdated.base_branch.as_ref()?);
        Some(format!(
            "This commit was planned for the base {old_base}, but the pull request now has a different base branch. \
             To plan again, {how}."
        ))
    }

    /// Says what to do about a finding in the queue's own plans, as prose.
    pub(super) fn queue_notice(&self) -> Option<String> {
        let mut open =
            self.findings().filter(|(_, reviewed)| self.is_of_merge_queue && reviewed.fails_check()).peekable();
        open.peek()?;
        Some(match open.any(|(_, reviewed)| reviewed.has_hidden_changes && reviewed.hidden_values.is_none()) {
            true => "These plans were made for the merge queue. An acknowledgement of a change with hidden values \
                     applies to one plan only, so it does not carry over to these plans. To merge such a change, add \
                     an `ignore` entry for the finding on the base branch, or set `merge_queue: reuse` and upload no \
                     plans for the queue."
                .into(),
            false => "These plans were made for the merge queue, where findings cannot be acknowledged. Update the \
                      pull request from its base branch, so that its own plans have these findings too. Then \
                      acknowledge the findings there, and add the pull request to the queue again."
                .into(),
        })
    }

    /// Whether the wait is most likely just CI at work.
    pub fn is_ci_running(&self) -> bool {
        match self.expectation.completeness {
            Completeness::UntilRunsEnd { progress, .. } => progress == RunProgress::Running,
            _ => self.stacks.is_empty(),
        }
    }

    /// What a person can do about a check that may otherwise wait for ever, as prose.
    pub fn wait_notice(&self) -> Option<String> {
        let path = Config::PATH;
        let cause = match &self.expectation.completeness {
            Completeness::Complete => return None,
            Completeness::Unknown if self.stacks.is_empty() && !self.expectation.failed.is_empty() => {
                return Some(
                    "CI reported that planning failed. Fix the error that the job logged, and run the job again. The \
                     check fails until every failed stack has a plan."
                        .into(),
                );
            }
            Completeness::Unknown if self.stacks.is_empty() => {
                return Some(format!(
                    "If this commit has no stack to plan, have CI run `kubeplan upload --allow-empty`, or list the \
                     repository's `stacks` and their paths in `{path}`."
                ));
            }
            Completeness::Unknown => "kubeplan does not know whether this commit has more stacks.",
            Completeness::UntilRunsEnd { progress: RunProgress::Unsuccessful, .. } => {
                "A workflow run that sends plans failed or was cancelled, so a stack may be missing. The check \
                 passes when a re-run succeeds, or when you name the stacks to expect."
            }
            Completeness::UntilRunsEnd { progress: RunProgress::Running, .. } => {
                "The check waits for the end of every workflow run that may send plans for this commit. If such a \
                 run itself waits for an approval or for this check, name the stacks to expect."
            }
            Completeness::UntilRunsEnd { progress: RunProgress::ForOtherBase, .. } => {
                "A workflow that sends plans has not run since the base branch changed. The check passes when that \
                 workflow has run again, for example after a push, or when you name the stacks to expect."
            }
            Completeness::UntilRunsEnd { progress: RunProgress::Indirect, .. } => {
                "The workflow run that sent the plans was started on demand or by another run, so it may have \
                 planned only some of the stacks."
            }
            Completeness::UntilRunsEnd { .. } => {
                "The App cannot see whether the workflow run that sent the plans has ended. Give the App the \
                 permission `actions: read` and the event `workflow_run`, or name the stacks to expect."
            }
        };
        let planned = self.stacks.iter().map(|stack| stack.plan.stack.as_str());
        let known = planned.chain(self.expectation.waiting.iter().chain(&self.expectation.failed).map(String::as_str));
        let known: Vec<&str> = known.collect::<BTreeSet<_>>().into_iter().collect();
        let names = if known.is_empty() || known.len() > MOST_STACKS_IN_ADVICE {
            "STACK,STACK".to_owned()
        } else {
            known.join(",")
        };
        let is_one_word = names.chars().all(|c| c.is_alphanumeric() || ",-_./".contains(c));
        let names = if is_one_word { names } else { format!("'{}'", names.replace('\'', r"'\''")) };
        Some(format!(
            "{cause} To name the stacks, add {} to `kubeplan upload`, with every stack in the list, or list the \
             `stacks` in `{path}`.",
            code(format!("--expect {names}"))
        ))
    }
}
